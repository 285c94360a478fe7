//! The instances of one run of `ec2_instance`, and what it has done to them.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;
use settle_wire::MASK;
use settle_wire::api::ec2;

use super::changes::{self, Call, Change};
use super::details::Details;
use super::options::{Quantity, Wanted};
use crate::ec2::lifecycle::{Journey, Roster, Target};
use crate::ec2::view::{Instance, State};

pub(super) struct Fleet<'w> {
    pub wanted: &'w Wanted,
    pub roster: Roster,
    pub details: Details,
    pub record: Record,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    /// In AWS's order.
    pub matched: Vec<String>,
    pub first_states: BTreeMap<String, State>,
    pub launched: Vec<String>,
    pub specification: Option<Map<String, Value>>,
    /// Those that `exact_count` or `state` set out to terminate.
    pub doomed: BTreeSet<String>,
    pub modified: BTreeSet<String>,
    /// The inputs of ModifyInstanceAttribute.
    pub attributes: Vec<Value>,
    /// Each instance and option that AWS or IAM would not change.
    pub abandoned: BTreeSet<(String, String)>,
    /// For each instance that has begun a cycle, the changes that would put it back.
    pub undo: BTreeMap<String, Vec<Change>>,
    /// Those that an earlier task stopped for a new type, and did not start again.
    pub left_down: BTreeSet<String>,
    /// Those that a cycle never came to, since an earlier batch failed.
    pub spared: Vec<String>,
}

impl Fleet<'_> {
    pub fn pick<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Vec<&Instance> {
        ids.into_iter().filter_map(|id| self.roster.instances.get(id)).collect()
    }

    /// The matches that the task looks after. With `count` they are only reported.
    pub fn managed(&self) -> Vec<&Instance> {
        let manages = !matches!(self.wanted.quantity, Quantity::More(_));
        let is_managed = |id: &&String| manages && !self.record.doomed.contains(*id);
        self.pick(self.record.matched.iter().filter(is_managed))
    }

    /// Something else may have terminated a match since the first plan.
    pub fn give_up_on_the_lost(&mut self) {
        let lost = self.managed().into_iter().filter(|it| !it.state().is_alive());
        let lost: Vec<_> = lost.map(|it| (it.id.clone(), it.standing())).collect();
        for (id, standing) in lost {
            self.roster.log.give_up(&id, Finding::failed(format!("it is {standing}")));
        }
    }

    pub fn launched(&self) -> Vec<&Instance> {
        let mut launched = self.pick(&self.record.launched);
        launched.retain(|instance| instance.state().is_alive());
        launched
    }

    /// Looks up the task's security groups in the VPCs of the new instances.
    pub async fn resolve_new_groups(&mut self, context: &Reader<'_>) -> Result<()> {
        let known = self.record.launched.iter().filter_map(|id| self.roster.instances.get(id));
        let alive = Vec::from_iter(known.filter(|instance| instance.state().is_alive()));
        self.details.resolve_groups(context, &self.wanted.settings, &alive).await
    }

    /// What the launch has left undone.
    pub fn after_launch(&self) -> Vec<Change> {
        let undone = |it| changes::after_launch(&self.wanted.settings, it, &self.details);
        self.launched().into_iter().flat_map(undone).collect()
    }

    /// Brings instances to a state, within `wait_timeout`.
    pub async fn bring(&mut self, context: &Context<'_>, to: Target, ids: &[String]) -> Result<()> {
        let journey = Journey { target: to, await_arrival: true, timeout: self.wanted.timeout };
        journey.run(context, &mut self.roster, ids).await
    }
}

impl Record {
    pub fn ids(&self) -> Vec<String> {
        [&self.matched[..], &self.launched].concat()
    }

    pub fn note(&mut self, id: &str, change: &Change) {
        self.modified.insert(id.to_owned());
        if let Some(Call::Single(operation, input, _)) = &change.call
            && **operation == ec2::MODIFY_INSTANCE_ATTRIBUTE
        {
            let secret = input.get("UserData").is_some();
            let input = if secret { json!({"UserData": {"Value": MASK}}) } else { input.clone() };
            if !self.attributes.contains(&input) {
                self.attributes.push(input);
            }
        }
    }
}
