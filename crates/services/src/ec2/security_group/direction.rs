//! The inbound or the outbound rules of a group, and the calls that change them.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::rule::{Entry, Rule, Rules};

/// How many rules a group may have in one direction, unless the account's quota was raised.
const USUAL_QUOTA: usize = 60;

pub(super) struct Direction {
    pub option: &'static str,
    member: &'static str,
    way: &'static str,
    pub add: &'static Operation,
    describe: &'static Operation,
    remove: &'static Operation,
}

pub(super) static INBOUND: Direction = Direction {
    option: "rules",
    member: "IpPermissions",
    way: "from",
    add: &ec2::AUTHORIZE_SECURITY_GROUP_INGRESS,
    describe: &ec2::UPDATE_SECURITY_GROUP_RULE_DESCRIPTIONS_INGRESS,
    remove: &ec2::REVOKE_SECURITY_GROUP_INGRESS,
};

pub(super) static OUTBOUND: Direction = Direction {
    option: "rules_egress",
    member: "IpPermissionsEgress",
    way: "to",
    add: &ec2::AUTHORIZE_SECURITY_GROUP_EGRESS,
    describe: &ec2::UPDATE_SECURITY_GROUP_RULE_DESCRIPTIONS_EGRESS,
    remove: &ec2::REVOKE_SECURITY_GROUP_EGRESS,
};

/// What a task asks of one direction.
pub(super) struct Wanted {
    pub direction: &'static Direction,
    pub rules: Rules,
    pub purge: bool,
}

/// Each list is a call's `IpPermissions`.
pub(super) struct Changes {
    direction: &'static Direction,
    /// For the diff.
    sides: [Vec<String>; 2],
    added: Vec<Value>,
    described: Vec<Value>,
    /// With their descriptions, so that they can be put back.
    pub removed: Vec<Value>,
}

impl Wanted {
    /// `names` are groups' ids by name.
    pub fn changes(&self, held: &Held, names: &BTreeMap<String, String>) -> Result<Changes> {
        let direction = self.direction;
        let as_created = json!({
            OUTBOUND.member: [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}],
        });
        let member = direction.member;
        let now =
            Rule::all_in(if held.exists() { held.member(member) } else { &as_created[member] })?;
        let mut then = if self.purge { Rules::new() } else { now.clone() };
        then.extend(self.rules.iter().map(|(rule, entry)| rule.resolved(entry, names)));

        let only_in = |these: &Rules, those: &Rules| {
            let rules = these.iter().filter(|(rule, _)| !those.contains_key(rule));
            rules.map(|(rule, entry)| rule.permission(entry)).collect()
        };
        let described = now.iter().filter_map(|(rule, old)| {
            let new = then.get(rule).filter(|new| new.description() != old.description())?;
            Some(rule.permission(&Entry { description: new.description.clone(), ..old.clone() }))
        });
        let lines = |rules: &Rules| {
            let line = |(rule, entry): (&Rule, &Entry)| rule.line(entry, direction.way, names);
            let mut lines = Vec::from_iter(rules.iter().map(line));
            lines.sort();
            lines
        };
        Ok(Changes {
            direction,
            sides: [lines(&now), lines(&then)],
            added: only_in(&then, &now),
            described: described.collect(),
            removed: only_in(&now, &then),
        })
    }
}

impl Changes {
    /// Whether the group has room for the rules that it ends with, once the others have gone.
    pub fn fits_after_removal(&self) -> bool {
        let [now, then] = &self.sides;
        !self.removed.is_empty() && then.len() <= now.len().max(USUAL_QUOTA)
    }

    /// Those that add, describe and remove. Each call has a field of its own, so that a read can
    /// tell whether that call was carried out. The diff shows them as one.
    pub fn fields(&self) -> [Field; 3] {
        let Direction { option, add, describe, remove, .. } = *self.direction;
        [(add, &self.added), (describe, &self.described), (remove, &self.removed)].map(
            |(operation, permissions)| {
                let [now, then] = self.sides.each_ref().map(|lines| json!({option: lines}));
                Field::several(operation.name, now, then)
                    .taken_as(Likeness::of(permissions.is_empty()))
                    .listing(operation, "IpPermissions", permissions)
            },
        )
    }
}
