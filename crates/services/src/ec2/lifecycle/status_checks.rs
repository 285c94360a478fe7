//! Waits until running instances pass EC2's status checks.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use super::Roster;
use crate::ec2::checks::Checks;
use crate::ec2::view::{self, Instance, State, some_of};
use crate::subject::Kind;

pub(in crate::ec2) async fn await_passing(
    context: &Reader<'_>,
    roster: &mut Roster,
    ids: &[String],
    timeout: Duration,
) -> Result<()> {
    let ids = ids.iter().filter(|id| !roster.log.stuck.contains(*id));
    let open = ids.map(|id| (id.clone(), "its status checks are not shown".into())).collect();
    let mut checks = Passing { roster, open };
    match Wait::new("status checks", timeout).run(context, &mut checks).await {
        Err(finding) if finding.is_timeout() => {
            for (id, standing) in checks.open {
                let cause = format!("it is running, but after {} s {standing}", timeout.as_secs());
                checks.roster.log.give_up(&id, finding.clone().with_cause(cause));
            }
            Ok(())
        }
        ending => ending,
    }
}

struct Passing<'a> {
    roster: &'a mut Roster,
    /// Those that have not passed, each with how it stands.
    open: BTreeMap<String, String>,
}

impl Passing<'_> {
    /// A stale status may show an earlier stop, so the instance's own description decides.
    async fn drop_fallen(&mut self, context: &Reader<'_>, ids: &[String]) -> Result<()> {
        for instance in view::with_ids(context, ids).await? {
            let id = instance.id.clone();
            let same_run = |known: &Instance| known.launch_time <= instance.launch_time;
            if !instance.state().is_up() && self.roster.instances.get(&id).is_some_and(same_run) {
                let cause = format!("it was running, and is now {}", instance.standing());
                self.open.remove(&id);
                self.roster.log.give_up(
                    &id,
                    crate::ec2::inquiry::explain(context, Finding::failed(cause), &instance),
                );
                self.roster.update(vec![instance]);
            }
        }
        Ok(())
    }
}

impl Watch for Passing<'_> {
    type Observation = Vec<String>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Vec<String>> {
        let (ids, mut fallen) = (self.open.keys().cloned().collect::<Vec<_>>(), Vec::new());
        for batch in ids.chunks(batch_size(&ec2::DESCRIBE_INSTANCE_STATUS)) {
            let input = json!({"InstanceIds": batch, "IncludeAllInstances": true});
            for seen in context.read_all::<Checks>(&ec2::DESCRIBE_INSTANCE_STATUS, input).await? {
                if !seen.instance_state.name.is_up() {
                    fallen.push(seen.instance_id);
                } else if seen.instance_state.name == State::Running && seen.is_reachable() {
                    self.open.remove(&seen.instance_id);
                } else if let Some(standing) = self.open.get_mut(&seen.instance_id) {
                    *standing = seen.standing();
                }
            }
        }
        self.drop_fallen(context, &fallen).await?;
        Ok(self.open.iter().map(|(id, standing)| format!("{id}: {standing}")).collect())
    }

    fn judge(&self, open: Vec<String>) -> Status<()> {
        if open.is_empty() { Status::Done(()) } else { Status::Waiting(some_of(&open)) }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Instance, self.open.keys().cloned(), "ok"))
    }
}
