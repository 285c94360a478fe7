//! How a later run, on any machine, knows that a stopped instance was not meant to stay down.
//!
//! AWS shows that only after a start that failed on its way. So an instance that a cycle leaves down
//! gets a tag. A note on this machine covers a task that is killed, or that may not tag.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::fleet::Fleet;
use super::options::{Goal, Wanted};
use crate::ec2::lifecycle::Target;
use crate::ec2::tag::LEFT_DOWN;
use crate::ec2::view::Instance;

const NOTE_LIFE: Duration = Duration::from_secs(24 * 3600);
/// How long the tagging may take, even after Ctrl-C.
const TAGGING: Duration = Duration::from_secs(30);
const NO_CAPACITY: &str = "Server.InsufficientInstanceCapacity";

/// The tag and the note both hold this, so the instance's next start ends them, whoever makes it.
fn last_start(instance: &Instance) -> String {
    instance.launch_time.0.to_string()
}

fn note(instance: &Instance) -> String {
    format!("outage of {} since {}", instance.id, last_start(instance))
}

fn is_tagged(instance: &Instance) -> bool {
    instance.tags.0.get(LEFT_DOWN) == Some(&last_start(instance))
}

/// Those that an earlier task's cycle left down. A task that wants them stopped settles that.
pub(super) fn left_down(
    context: &Reader<'_>,
    wanted: &Wanted,
    instances: &[Instance],
) -> BTreeSet<String> {
    let is_marked = |it: &&Instance| {
        it.state_reason.code == NO_CAPACITY
            || is_tagged(it)
            || context.doubts().is_claimed(&note(it))
    };
    let marked = instances.iter().filter(|it| it.state().is_down()).filter(is_marked);
    if wanted.goal != Goal::Stopped {
        let resumed = marked.filter(|_| wanted.settings.instance_type.is_some());
        return resumed.map(|it| it.id.clone()).collect();
    }
    if !context.check_mode() {
        marked.for_each(|it| context.doubts().claim_for(&note(it), Duration::ZERO));
    }
    BTreeSet::new()
}

/// Before a batch is stopped. Gives the notes for [`end`].
pub(super) fn begin(context: &Reader<'_>, fleet: &Fleet, ids: &[String]) -> Vec<String> {
    let notes: Vec<String> = fleet.pick(ids).into_iter().map(note).collect();
    notes.iter().for_each(|note| context.doubts().claim_for(note, NOTE_LIFE));
    notes
}

/// After a batch, however it ended.
pub(super) async fn end(
    context: &Context<'_>,
    fleet: &Fleet,
    ids: &[String],
    notes: Vec<String>,
    ending: &Result<()>,
) {
    let (log, mut untagged) = (&fleet.roster.log, Vec::new());
    for (instance, first_note) in fleet.pick(ids).into_iter().zip(notes) {
        let (id, is_down) = (&instance.id, instance.state().is_down());
        let was_started = log.has_moved(Target::Running, id);
        let is_stopping = log.has_moved(Target::Stopped, id) && !was_started;
        if is_down {
            context.doubts().claim_for(&note(instance), NOTE_LIFE);
        } else if ending.is_ok() && !is_stopping {
            context.doubts().claim_for(&first_note, Duration::ZERO);
        }
        let stays_down = is_stopping || (is_down && (!was_started || log.stuck.contains(id)));
        untagged.extend((stays_down && !is_tagged(instance)).then_some(instance));
    }
    // After a conflict the task plans again, and goes on with these first.
    if ending.as_ref().is_err_and(|finding| finding.conflict) {
        return;
    }
    let context = &context.for_cleanup(TAGGING);
    for instance in untagged {
        let tag = json!({"Key": LEFT_DOWN, "Value": last_start(instance)});
        let input = json!({"Resources": [instance.id], "Tags": [tag]});
        if let Err(finding) = context.write_draft::<IgnoredAny>(&ec2::CREATE_TAGS, input).await {
            context.warn(format!(
                "{} could not be tagged as left down, so a run on another machine may need `state: running` to start it. {}",
                instance.id, finding.cause
            ));
        }
    }
}

/// Takes the tag off those that are up again, or are meant to be stopped. That is no change.
pub(super) async fn clear(context: &Context<'_>, wanted: &Wanted, fleet: &mut Fleet) -> Result<()> {
    let is_over = |it: &&Instance| {
        let has_started = !is_tagged(it) || fleet.roster.log.has_moved(Target::Running, &it.id);
        it.tags.0.contains_key(LEFT_DOWN)
            && (wanted.goal == Goal::Stopped || (it.state().is_up() && has_started))
    };
    let over = fleet.managed(wanted).into_iter().filter(is_over);
    for id in Vec::from_iter(over.map(|it| it.id.clone())) {
        let input = json!({"Resources": [id], "Tags": [{"Key": LEFT_DOWN}]});
        let removal = context.write_draft::<IgnoredAny>(&ec2::DELETE_TAGS, input);
        if context.diagnostic(&format!("remove the tag {LEFT_DOWN}"), removal).await?.is_some()
            && let Some(instance) = fleet.roster.instances.get_mut(&id)
        {
            instance.view_mut().tags.0.remove(LEFT_DOWN);
        }
    }
    Ok(())
}
