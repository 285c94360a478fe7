//! Waits until running instances pass EC2's status checks.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use super::{Roster, resumable};
use crate::ec2::checks::Checks;
use crate::ec2::view::{self, Instance, State, some_of};

/// Those that have not passed, each with how it stands.
type Open = BTreeMap<String, String>;

impl Roster {
    pub async fn await_checks(
        &mut self,
        context: &Reader<'_>,
        ids: &[String],
        timeout: Duration,
    ) -> Result<()> {
        let ids = ids.iter().filter(|id| !self.log.stuck.contains(*id));
        let unseen = |id: &String| (id.clone(), "its status checks are not shown".into());
        let mut open: Open = ids.map(unseen).collect();
        let wait = Wait::new("status checks", timeout).until(context, async |context, _| {
            self.read_checks(context, &mut open).await?;
            let lines = Vec::from_iter(open.iter().map(|(id, it)| format!("{id}: {it}")));
            Ok(Status::of(open.is_empty().then_some(()), some_of(&lines)))
        });
        let Err(finding) = wait.await else { return Ok(()) };
        let finding = resumable(context, finding, open.keys().cloned().collect(), "ok");
        if !finding.is_timeout() {
            return Err(finding);
        }
        for (id, standing) in open {
            let cause = format!("it is running, but after {} s {standing}", timeout.as_secs());
            self.log.give_up(&id, finding.clone().with_cause(cause));
        }
        Ok(())
    }

    async fn read_checks(&mut self, context: &Reader<'_>, open: &mut Open) -> Result<()> {
        let (ids, mut fallen) = (Vec::from_iter(open.keys().cloned()), Vec::new());
        for batch in ids.chunks(batch_size(&ec2::DESCRIBE_INSTANCE_STATUS)) {
            let input = json!({"InstanceIds": batch, "IncludeAllInstances": true});
            for seen in context.read_all::<Checks>(&ec2::DESCRIBE_INSTANCE_STATUS, input).await? {
                if !seen.instance_state.name.is_up() {
                    fallen.push(seen.instance_id);
                } else if seen.instance_state.name == State::Running && seen.is_reachable() {
                    open.remove(&seen.instance_id);
                } else if let Some(standing) = open.get_mut(&seen.instance_id) {
                    *standing = seen.standing();
                }
            }
        }
        // A stale status may show an earlier stop, so the instance's own description decides.
        for instance in view::with_ids(context, &fallen).await? {
            let same_run = |known: &Instance| known.launch_time <= instance.launch_time;
            if !instance.state().is_up() && self.instances.get(&instance.id).is_some_and(same_run) {
                open.remove(&instance.id);
                let cause = format!("it was running, and is now {}", instance.standing());
                self.lose(context, &instance, cause);
                self.update(vec![instance]);
            }
        }
        Ok(())
    }
}
