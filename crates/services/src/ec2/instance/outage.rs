//! How a later run, on any machine, knows that a stopped instance was not meant to stay down.
//!
//! AWS shows that only after a start that failed on its way. So an instance that a cycle leaves down
//! gets a tag. A note on this machine covers a task that is killed, or that may not tag.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::fleet::Fleet;
use super::options::Wanted;
use super::settings::Goal;
use crate::ec2::lifecycle::Target;
use crate::ec2::tag::LEFT_DOWN;
use crate::ec2::view::{Instance, ids_of};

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
    if wanted.goal == Goal::Stopped {
        // One that runs may have a note too, from a task that was killed just before its stop.
        let notes = instances.iter().map(note).filter(|note| context.doubts().is_claimed(note));
        for note in notes.filter(|_| !context.check_mode()) {
            context.doubts().claim_for(&note, Duration::ZERO);
        }
        return BTreeSet::new();
    }
    let is_marked = |it: &&Instance| {
        it.state_reason.code == NO_CAPACITY
            || is_tagged(it)
            || context.doubts().is_claimed(&note(it))
    };
    let resumes = |it: &&Instance| it.state().is_down() && wanted.settings.instance_type.is_some();
    instances.iter().filter(resumes).filter(is_marked).map(|it| it.id.clone()).collect()
}

/// Before a batch is stopped. Gives the notes for [`end`].
pub(super) fn begin(context: &Reader<'_>, fleet: &Fleet<'_>, ids: &[String]) -> Vec<String> {
    let notes: Vec<String> = fleet.pick(ids).into_iter().map(note).collect();
    notes.iter().for_each(|note| context.doubts().claim_for(note, patience::DAY));
    notes
}

/// After a batch, however it ended.
pub(super) async fn end(
    context: &Context<'_>,
    fleet: &Fleet<'_>,
    ids: &[String],
    notes: Vec<String>,
    ending: &Result<()>,
) {
    let (log, mut untagged) = (&fleet.roster.log, Vec::new());
    // A note that outlived a stop which never happened would undo somebody's own stop, for a day.
    let is_open = |it: &Finding| it.verdict == Verdict::Interrupted || it.is_unanswered_write();
    let may_hide_a_stop = ending.as_ref().is_err_and(is_open);
    for (instance, first_note) in fleet.pick(ids).into_iter().zip(notes) {
        let (id, is_down) = (&instance.id, instance.state().is_down());
        let was_started = log.has_moved(Target::Running, id);
        let is_stopping = log.has_moved(Target::Stopped, id) && !was_started;
        if is_down {
            context.doubts().claim_for(&note(instance), patience::DAY);
        } else if !may_hide_a_stop && !is_stopping {
            context.doubts().claim_for(&first_note, Duration::ZERO);
        }
        let stays_down = is_stopping || (is_down && (!was_started || log.stuck.contains(id)));
        untagged.extend((stays_down && !is_tagged(instance)).then_some(instance));
    }
    // After a conflict the task plans again, and goes on with these first.
    if ending.as_ref().is_err_and(|finding| finding.conflict) {
        return;
    }
    let context = &context.for_cleanup(patience::CLEAN_UP);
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
pub(super) async fn clear(context: &Context<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    let is_over = |it: &&Instance| {
        let has_started = !is_tagged(it) || fleet.roster.log.has_moved(Target::Running, &it.id);
        it.tags.0.contains_key(LEFT_DOWN)
            && (fleet.wanted.goal == Goal::Stopped || (it.state().is_up() && has_started))
    };
    for id in ids_of(fleet.managed().into_iter().filter(is_over)) {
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
