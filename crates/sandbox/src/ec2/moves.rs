//! StartInstances, StopInstances and TerminateInstances. Where AWS's rule is unknown, they refuse.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::instance::{BY_USER, State};
use super::launch::no_capacity;
use super::{Ec2, invalid};
use crate::fault::{Fault, Reply};
use crate::time::Moment;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Ids {
    pub instance_ids: Vec<String>,
}

fn protected(id: &str, verb: &str, attribute: &str) -> Fault {
    let message = format!(
        "The instance '{id}' may not be {verb}. Modify its '{attribute}' instance attribute and try again."
    );
    Fault::new("OperationNotPermitted", message)
}

impl Ec2 {
    pub(super) fn start(&mut self, Ids { instance_ids: ids }: Ids, now: Moment) -> Reply {
        for id in &ids {
            let instance = self.instance(id)?;
            instance.require(id, &[State::Pending, State::Running, State::Stopped])?;
            if instance.state == State::Stopped {
                if instance.retyped.is_some_and(|known| now < known) {
                    return Err(invalid("LaunchPlan instance type does not match attribute value"));
                }
                self.require_capacity(&instance.instance_type, now)?;
                self.require_room(&instance.instance_type, &ids)?;
            }
        }
        for id in &ids {
            let capacity = self.capacity_of(&self.instance(id)?.instance_type);
            let dies = capacity.and_then(|capacity| capacity.dies.clone());
            let instance = self.instance_mut(id)?;
            if instance.state == State::Stopped {
                instance.quirks.dies_once = dies;
            }
        }
        Ok(json!({"StartingInstances": self.send(&ids, &[State::Stopped], State::Pending, now)?}))
    }

    fn require_room(&self, instance_type: &str, starting: &[String]) -> Result<(), Fault> {
        let Some(most) = self.capacity_of(instance_type).and_then(|it| it.starts) else {
            return Ok(());
        };
        let up = self.instances.iter().filter(|(id, it)| {
            it.instance_type == instance_type
                && (starting.contains(id) || matches!(it.state, State::Pending | State::Running))
        });
        if up.count() > most { Err(no_capacity(instance_type)) } else { Ok(()) }
    }

    pub(super) fn stop(&mut self, Ids { instance_ids: ids }: Ids, now: Moment) -> Reply {
        for id in &ids {
            let instance = self.instance(id)?;
            instance.require(id, &[State::Running, State::Stopping, State::Stopped])?;
            if instance.stop_protection {
                return Err(protected(id, "stopped", "disableApiStop"));
            }
            let request = instance.spot_request.as_ref().and_then(|id| self.requests.get(id));
            if request.is_some_and(|request| !request.persistent) {
                let message = format!(
                    "You can't stop the Spot Instance '{id}' because it is associated with a one-time Spot Instance request."
                );
                return Err(Fault::new("UnsupportedOperation", message));
            }
        }
        Ok(json!({"StoppingInstances": self.send(&ids, &[State::Running], State::Stopping, now)?}))
    }

    /// Protection fails the instances of its own zone. Those in other zones are terminated.
    pub(super) fn terminate(&mut self, Ids { instance_ids: mut ids }: Ids, now: Moment) -> Reply {
        let (mut refusal, mut spared) = (None, BTreeSet::new());
        for id in &ids {
            let instance = self.instance(id)?;
            if instance.termination_protection {
                refusal.get_or_insert_with(|| protected(id, "terminated", "disableApiTermination"));
                spared.insert(self.zone_of(&instance.subnet));
            }
        }
        ids.retain(|id| {
            self.instance(id).is_ok_and(|it| !spared.contains(&self.zone_of(&it.subnet)))
        });
        let alive = [State::Pending, State::Running, State::Stopping, State::Stopped];
        let changes = self.send(&ids, &alive, State::ShuttingDown, now)?;
        refusal.map_or(Ok(json!({"TerminatingInstances": changes})), Err)
    }

    pub(super) fn send(&mut self, ids: &[String], from: &[State], to: State, now: Moment) -> Reply {
        if ids.len() > 1000 {
            return Err(invalid("A call may name at most 1000 instances"));
        }
        let (lasts, reason) = match to {
            State::Pending => (self.timing.start, None),
            State::Stopping => (self.timing.stop, Some(BY_USER)),
            _ => (self.timing.terminate, Some(BY_USER)),
        };
        let change = |id: &String| -> Result<Value, Fault> {
            let instance = self.instance_mut(id)?;
            let before = instance.state;
            if from.contains(&before) {
                instance.enter(to, now, lasts, reason);
            }
            let after = instance.state.describe();
            Ok(json!({"InstanceId": id, "PreviousState": before.describe(), "CurrentState": after}))
        };
        ids.iter().map(change).collect()
    }
}
