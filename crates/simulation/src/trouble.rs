//! What can go wrong in one run, and at which call.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use settle_wire::api::Thing;
use settle_wire::model::Operation;
use settle_wire::transport::Request;

use crate::dice::Dice;

/// The names under which faults that were really met are counted.
pub const FAULTS: &[&str] = &[
    "5xx",
    "deadline",
    "expired keys",
    "interrupt",
    "kill",
    "late reply",
    "lost reply",
    "lost request",
    "other actor",
    "passing refusal",
    "quoted secret",
    "renewed keys",
    "respelled values",
    "short pages",
    "slow transition",
    "stale read",
    "throttling",
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub at: Moment,
    pub fault: Fault,
}

/// Counted from 1, within the run. Most calls are polls, so writes have a count of their own.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Call(usize),
    Write(usize),
    /// The call that follows this write.
    AfterWrite(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Throttle {
        seconds: usize,
    },
    ServerError {
        calls: usize,
        carried_out: bool,
    },
    LoseRequest {
        calls: usize,
    },
    LoseReply {
        calls: usize,
    },
    Delay {
        seconds: usize,
    },
    /// From here on, pages hold one item, and perhaps follow an empty one.
    ShortPages {
        empty: bool,
    },
    /// From here on, the first call that the table of operations knows a passing refusal for gets it.
    Refuse {
        seconds: usize,
    },
    /// AWS refuses the call, and quotes the secrets in it.
    QuoteSecret,
    /// Somebody else makes a call that this seed chooses.
    OtherActor {
        seed: u64,
    },
    ExpireKeys {
        renewed: bool,
    },
    Interrupt,
    Kill {
        carried_out: bool,
    },
}

impl Trouble {
    pub fn new(dice: &mut Dice) -> Self {
        // Twelve in a row outlast the retries of one call.
        let calls = dice.pick([1, 1, 1, 1, 2, 3, 12]);
        let fault = match dice.number(0..=20) {
            0 | 1 => Fault::Throttle { seconds: dice.pick([1, 5, 40]) },
            2 | 3 => Fault::ServerError { calls, carried_out: dice.one_in(2) },
            4 => Fault::LoseRequest { calls },
            5..=7 => Fault::LoseReply { calls },
            8 => Fault::Delay { seconds: dice.pick([1, 8, 40]) },
            9 => Fault::ShortPages { empty: dice.one_in(2) },
            10 => return Self { at: Moment::Write(1), fault: Fault::QuoteSecret },
            11..=13 => Fault::OtherActor { seed: dice.number(0..=9999) as u64 },
            14 | 15 => Fault::ExpireKeys { renewed: dice.one_in(2) },
            16 => Fault::Interrupt,
            19 | 20 => {
                let fault = Fault::Refuse { seconds: dice.pick([1, 4, 9]) };
                return Self { at: Moment::Call(1), fault };
            }
            _ => Fault::Kill { carried_out: dice.one_in(2) },
        };
        let (write, latest) = (dice.pick([1, 1, 1, 2, 2, 3]), dice.pick([3, 8, 24]));
        let call = Moment::Call(dice.number(1..=latest));
        let write =
            dice.pick([Moment::Write(write), Moment::Write(write), Moment::AfterWrite(write)]);
        Self { at: dice.pick([call, write]), fault }
    }
}

impl Fault {
    /// The sandbox's rules that bring it about, if it has them.
    pub fn rules(self) -> Option<Value> {
        Some(match self {
            Self::Throttle { seconds } => json!([{"kind": "throttle", "until": seconds}]),
            Self::ServerError { calls, carried_out } => {
                json!([{"kind": "server_error", "count": calls, "carried_out": carried_out}])
            }
            Self::LoseRequest { calls } => json!([{"kind": "lose_request", "count": calls}]),
            Self::LoseReply { calls } => json!([{"kind": "lose_reply", "count": calls}]),
            Self::ShortPages { empty: false } => json!([{"kind": "short_pages"}]),
            Self::ShortPages { empty: true } => {
                json!([{"kind": "short_pages"}, {"kind": "empty_pages"}])
            }
            _ => return None,
        })
    }
}

/// The sandbox's rule for a refusal of this write that passes, if the table of operations has one.
/// A role that is new is one too.
pub fn refusal(operation: &Operation, request: &Request, seconds: usize) -> Option<Value> {
    let (facts, body) = (&operation.facts, String::from_utf8_lossy(request.body()));
    let names_role = body.contains(":role/") || body.contains("InstanceProfile");
    let roles = facts.missing.iter().filter(|(_, thing)| names_role && *thing == Thing::Role);
    let passing = facts.passing.iter().filter(|(_, _, after)| after.is_empty());
    let mut all: Vec<_> = roles.map(|it| &it.0).chain(passing.map(|it| &it.0)).collect();
    all.retain(|_| !facts.reads);
    let (code, message) = all.get(seconds.checked_rem(all.len())?)?.example();
    let name = format!("{}:{}", operation.service.name, operation.name);
    Some(
        json!([{"kind": "error", "operation": name, "code": code, "message": message, "until": seconds}]),
    )
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = match self.at {
            Moment::Call(number) => format!("at call {number}"),
            Moment::Write(number) => format!("at write {number}"),
            Moment::AfterWrite(number) => format!("after write {number}"),
        };
        write!(formatter, "{at}, {:?}", self.fault)
    }
}
