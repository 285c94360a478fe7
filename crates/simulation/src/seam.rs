//! Stands between the engine and the sandbox. It brings about a run's troubles, and notes what each
//! write did by surveying the account just before it and just after.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use serde_json::json;
use settle_sandbox::{Call, Outcome, Sandbox};
use settle_wire::clock::Clock;
use settle_wire::model::Operation;
use settle_wire::transport::{HttpOptions, Request, Response, Transport, TransportError};
use tokio::sync::watch;

use crate::dice::Dice;
use crate::folder::Folder;
use crate::hindsight::Hindsight;
use crate::scenarios::Named;
use crate::task::{SECRET, Scene, Task};
use crate::trouble::{Fault, Moment, Trouble, refusal};
use crate::truth::{Change, Truth};

const HALF_TRIP: Duration = Duration::from_millis(10);

pub struct Seam {
    pub sandbox: Arc<Sandbox>,
    pub clock: Clock,
    pub folder: Folder,
    scenario: Named,
    signal: watch::Sender<Option<Signal>>,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Interrupt,
    Kill,
}

#[derive(Default)]
struct State {
    task: Option<Arc<Task>>,
    troubles: Vec<Trouble>,
    record: Record,
    writes: usize,
    has_just_written: bool,
    short_pages: bool,
    /// For how many seconds a refusal that is still to come will last.
    refusal: Option<usize>,
    /// Counts the access keys that have expired.
    keys: usize,
    hindsight: Hindsight,
}

/// What one run did and met.
#[derive(Default)]
pub struct Record {
    pub before: Truth,
    /// What another actor had made of that by the run's first call.
    pub found: Option<Truth>,
    pub calls: Vec<Call>,
    pub effects: Vec<Effect>,
    pub made: Vec<String>,
    /// The writes that named what the task must spare.
    pub trespasses: Vec<String>,
    pub intrusions: Vec<Intrusion>,
    /// By a stale read that it could not detect, and that no later answer put right.
    pub was_misled: bool,
    /// Such a read led it to a write that AWS refused.
    pub was_misled_to_write: bool,
    /// Names from `FAULTS`.
    pub met: Vec<&'static str>,
    /// What went wrong in the simulation itself.
    pub mishaps: Vec<String>,
}

pub struct Effect {
    /// As IAM names it.
    pub operation: String,
    /// The engine was sent AWS's reply.
    pub answered: bool,
    pub change: Change,
}

/// A change by another actor.
pub struct Intrusion {
    pub call: String,
    /// How many calls the run had made by then.
    pub after_calls: usize,
    /// What was not as the task asks, just before.
    pub unmet: Vec<String>,
    /// The things that it changed.
    pub touched: Vec<String>,
}

impl Seam {
    pub fn new(
        sandbox: Arc<Sandbox>,
        clock: Clock,
        folder: Folder,
        scenario: Named,
        lag: Duration,
    ) -> Self {
        let signal = watch::Sender::new(None);
        Self {
            sandbox,
            clock,
            folder,
            scenario,
            signal,
            state: Mutex::new(State { hindsight: Hindsight::new(lag), ..State::default() }),
        }
    }

    pub fn survey(&self) -> Truth {
        let mut truth = Truth::default();
        self.scenario.survey(&self.sandbox, &mut truth);
        truth
    }

    pub fn begin(&self, task: Arc<Task>, troubles: Vec<Trouble>) {
        let (mut state, record) =
            (self.state(), Record { before: self.survey(), ..Record::default() });
        let (keys, hindsight) = (state.keys, std::mem::take(&mut state.hindsight).next_run());
        *state = State { task: Some(task), troubles, record, keys, hindsight, ..State::default() };
        self.signal.send_replace(None);
    }

    pub fn end(&self) -> Record {
        let state = &mut *self.state();
        Record {
            was_misled_to_write: state.hindsight.was_refused_for_it,
            was_misled: state.hindsight.was_misled(),
            ..std::mem::take(&mut state.record)
        }
    }

    pub async fn signalled(&self, signal: Signal) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.signal.subscribe().wait_for(|sent| *sent == Some(signal)).await;
    }

    /// The one that works now.
    pub fn access_key(&self) -> String {
        access_key(self.state().keys)
    }

    pub fn write_credentials(&self, access_key: &str) -> std::io::Result<()> {
        let secrets = format!("aws_secret_access_key = {SECRET}\naws_session_token = {SECRET}");
        self.folder.write(
            "credentials",
            &format!("[default]\naws_access_key_id = {access_key}\n{secrets}"),
        )
    }

    async fn carry(&self, request: Request, options: &HttpOptions) -> Answer {
        self.clock.sleep(HALF_TRIP).await;
        let (answer, delay) = self.exchange(request, options);
        let Some(answer) = answer else { return std::future::pending().await };
        self.clock.sleep(HALF_TRIP + delay).await;
        answer
    }

    /// No time passes in here, so nothing but the call can change the account. A process that is
    /// killed gets no answer.
    fn exchange(&self, request: Request, options: &HttpOptions) -> (Option<Answer>, Duration) {
        let Some(operation) = Sandbox::operation_of(&request) else {
            return (
                Some(Err(TransportError::Unusable("it is no call to AWS".into()))),
                Duration::ZERO,
            );
        };
        let state = &mut *self.state();
        let (mut delay, mut killed) = (Duration::ZERO, None);
        for fault in state.take_due(operation) {
            match fault {
                Fault::Kill { carried_out } => killed = Some(carried_out),
                Fault::Delay { seconds } => delay = Duration::from_secs(seconds as u64),
                _ => {}
            }
            if let Err(mishap) = self.bring_about(fault, &request, state) {
                state.record.mishaps.push(mishap.to_string());
            }
        }
        if let Some(seconds) = state.refusal
            && let Some(rule) = refusal(operation, &request, seconds)
        {
            state.refusal = None;
            state.record.met.push("passing refusal");
            let added = self.sandbox.add_faults(&rule.to_string());
            state.record.mishaps.extend(added.err().map(|mishap| mishap.to_string()));
        }
        if killed == Some(false) {
            return (None, delay);
        }
        let before = (!operation.only_reads()).then(|| self.survey());
        let answer = self.sandbox.send(request, options).now_or_never();
        if let Some(call) = self.sandbox.last_call() {
            let changes = before.map(|before| before.changes_to(&self.survey()));
            // A process that has been signalled reads no more answers.
            let is_heard = self.signal.borrow().is_none();
            let reply =
                answer.as_ref().and_then(|answer| answer.as_ref().ok()).filter(|_| is_heard);
            let has_changed = changes.as_ref().is_some_and(|changes| !changes.is_empty());
            state.hindsight.see(operation, &call, reply, has_changed);
            state.note(operation, call, changes.unwrap_or_default());
        }
        (answer.filter(|_| killed.is_none()), delay)
    }

    fn bring_about(
        &self,
        fault: Fault,
        request: &Request,
        state: &mut State,
    ) -> Result<(), Box<dyn std::error::Error>> {
        if let Some(rules) = fault.rules() {
            self.sandbox.add_faults(&rules.to_string())?;
        }
        match fault {
            Fault::ShortPages { .. } => state.short_pages = true,
            Fault::Refuse { seconds } => state.refusal = Some(seconds),
            Fault::Delay { .. } => state.record.met.push("late reply"),
            Fault::OtherActor { seed } => self.intrude(seed, state),
            Fault::QuoteSecret => {
                let body = String::from_utf8_lossy(request.body());
                let words = body.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
                let secrets: Vec<_> = words.filter(|word| word.starts_with(SECRET)).collect();
                if !secrets.is_empty() {
                    let message = format!("Invalid values: {secrets:?}");
                    let rule =
                        json!([{"kind": "error", "code": QUOTING, "message": message, "count": 1}]);
                    self.sandbox.add_faults(&rule.to_string())?;
                }
            }
            // Keys do not expire twice within moments, and a role's session has keys of its own.
            Fault::ExpireKeys { renewed } if state.is_first_expiry_for(request) => {
                self.sandbox.expire_key(&access_key(state.keys));
                state.keys += 1;
                if renewed {
                    self.write_credentials(&access_key(state.keys))?;
                }
                state.record.met.push(if renewed { "renewed keys" } else { "expired keys" });
            }
            Fault::Interrupt if self.signal.borrow().is_none() => {
                self.signal.send_replace(Some(Signal::Interrupt));
                state.record.met.push("interrupt");
            }
            Fault::Kill { .. } => {
                self.signal.send_replace(Some(Signal::Kill));
                state.record.met.push("kill");
            }
            _ => {}
        }
        Ok(())
    }

    fn intrude(&self, seed: u64, State { task, record, hindsight, .. }: &mut State) {
        let truth = self.survey();
        let Some(task) = task else { return };
        let Record { before, made, .. } = &*record;
        let unmet = task.unmet(&Scene { truth: &truth, before, made, sandbox: &self.sandbox });
        if let Some(call) = self.scenario.intrude(&mut Dice::new(seed), &truth, &self.sandbox) {
            hindsight.another_actor_wrote(self.clock.now());
            let after_calls = record.calls.len();
            let now = self.survey();
            let touched = truth.changes_to(&now).into_iter().map(|it| it.thing).collect();
            if after_calls == 0 {
                record.found = Some(now);
            }
            record.intrusions.push(Intrusion { call, after_calls, unmet, touched });
            record.met.push("other actor");
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Answer = Result<Response, TransportError>;

const QUOTING: &str = "InvalidQuotedValue";

fn access_key(number: usize) -> String {
    format!("ASIASIMULATED{number}")
}

impl State {
    fn is_first_expiry_for(&self, request: &Request) -> bool {
        let signature = request.headers().get("authorization").and_then(|it| it.to_str().ok());
        signature.is_some_and(|it| it.contains(&access_key(self.keys)))
            && !self.record.met.iter().any(|fault| fault.ends_with(" keys"))
    }
    fn take_due(&mut self, operation: &Operation) -> Vec<Fault> {
        let (writes, call) = (!operation.only_reads(), self.record.calls.len() + 1);
        let after = std::mem::replace(&mut self.has_just_written, writes).then_some(self.writes);
        self.writes += usize::from(writes);
        let write = writes.then_some(self.writes);
        let due = self.troubles.extract_if(.., |trouble| match trouble.at {
            Moment::Call(number) => number == call,
            Moment::Write(number) => write == Some(number),
            Moment::AfterWrite(number) => after == Some(number),
        });
        due.map(|trouble| trouble.fault).collect()
    }

    fn note(&mut self, operation: &Operation, call: Call, changes: Vec<Change>) {
        let record = &mut self.record;
        record.met.extend(match &call.outcome {
            Outcome::Throttled => Some("throttling"),
            Outcome::LostRequest => Some("lost request"),
            Outcome::LostReply => Some("lost reply"),
            Outcome::Error(code) if code == QUOTING => Some("quoted secret"),
            Outcome::Error(code) if is_server_error(code) => Some("5xx"),
            Outcome::Ok if self.short_pages && operation.paging.is_some() => Some("short pages"),
            _ => None,
        });
        let spared =
            self.task.iter().flat_map(|task| &task.spared).filter(|_| !operation.only_reads());
        let touched = spared.filter(|name| call.input.to_string().contains(*name));
        record.trespasses.extend(touched.map(|name| format!("{} named {name}", call.operation)));
        record.met.extend(call.stale.then_some("stale read"));
        for change in changes {
            record.made.extend(change.before.is_null().then(|| change.thing.clone()));
            let answered = call.outcome == Outcome::Ok;
            record.effects.push(Effect { operation: operation.action(), answered, change });
        }
        record.calls.push(call);
    }
}

fn is_server_error(code: &str) -> bool {
    ["Internal", "ServerException", "ServiceException"].iter().any(|it| code.starts_with(it))
}

impl Transport for Seam {
    fn send<'a>(&'a self, request: Request, options: &'a HttpOptions) -> BoxFuture<'a, Answer> {
        Box::pin(self.carry(request, options))
    }
}
