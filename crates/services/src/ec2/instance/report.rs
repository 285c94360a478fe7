//! The result of `ec2_instance`.

use settle_engine::prelude::*;

use super::fleet::Fleet;
use super::options::Quantity;
use super::plan::Outline;
use super::settings::Goal;
use crate::ec2::lifecycle::Target;
use crate::ec2::view;

pub(super) fn write(context: &Context<'_>, mut fleet: Fleet<'_>) {
    let wanted = fleet.wanted;
    // What a new plan would still leave undone, or in check mode what the plan would do.
    let outline = wanted.outline(&fleet).unwrap_or_default();
    if context.check_mode() {
        fleet.roster.log.moved.extend(outline.moves.iter().cloned());
        outline.changes().for_each(|change| fleet.record.note(&change.id, change));
    }
    let (record, ids) = (&fleet.record, fleet.record.ids());
    if let Some(specification) = &record.specification {
        context.report("spec", specification.clone());
    }
    if !fleet.roster.log.troubles.is_empty() || !ids.is_empty() {
        context.report("instance_results", each_instance(&fleet, &ids));
    }
    if ids.is_empty() && record.specification.is_some() {
        if context.check_mode() {
            context.report("msg", "Instances would be launched");
            let ids = context.would_make_unnamed(Thing::Ec2, outline.launch, 17);
            context
                .report("instance_ids", Value::from_iter(ids.iter().map(|id| format!("i-{id}"))));
        }
        return;
    }
    context.report("instance_ids", ids.clone());
    if wanted.wait || record.launched.is_empty() {
        let results =
            fleet.pick(&ids).into_iter().map(|it| view::to_result(it.whole.clone(), &it.tags));
        context.report("instances", Value::from_iter(results));
    }
    if ids.is_empty() {
        return context.report("msg", "No matching instances found");
    }
    if !record.matched.is_empty() && !record.launched.is_empty() {
        context.report("changed_ids", record.launched.clone());
    }
    if wanted.goal != Goal::Terminated {
        let terminated = moved(&fleet, Target::Terminated);
        if matches!(wanted.quantity, Quantity::Exactly(_)) && !terminated.is_empty() {
            context.report("msg", "Surplus instances terminated");
            context.report("terminated_ids", terminated);
        }
        context.report("changes", record.attributes.clone());
        context.report("unapplied", unapplied(&fleet, &outline));
    }
    if !record.matched.is_empty() {
        movements(context, wanted.goal, &fleet);
    }
}

fn moved(fleet: &Fleet<'_>, target: Target) -> Vec<String> {
    let log = &fleet.roster.log;
    let succeeded = |id: &&String| log.has_moved(target, id) && !log.stuck.contains(*id);
    fleet.record.matched.iter().filter(succeeded).cloned().collect()
}

fn movements(context: &Reader<'_>, goal: Goal, fleet: &Fleet<'_>) {
    let (prefixes, done): (&[&str], _) = match goal {
        Goal::Present => return,
        Goal::Running | Goal::Started => (&["start", "reboot"], "started"),
        Goal::Rebooted | Goal::Restarted => (&["reboot"], "restarted"),
        Goal::Stopped => (&["stop"], "stopped"),
        Goal::Terminated => (&["terminate"], "terminated"),
    };
    context.report("msg", format!("Instances {done}"));
    for prefix in prefixes {
        context.report(&format!("{prefix}_success"), moved(fleet, goal.target()));
        context.report(&format!("{prefix}_failed"), json!(fleet.roster.log.stuck));
    }
}

fn unapplied(fleet: &Fleet<'_>, outline: &Outline) -> Value {
    let entry = |id: &str, option: &str, reason: &str| json!({"instance_id": id, "option": option, "reason": reason});
    let planned = outline.unapplied.iter().map(|(it, reason)| entry(&it.id, &it.option, reason));
    let refused =
        fleet.record.abandoned.iter().map(|(id, option)| entry(id, option, "AWS refused it"));
    planned.chain(refused).collect()
}

fn each_instance(fleet: &Fleet<'_>, ids: &[String]) -> Value {
    let (record, log) = (&fleet.record, &fleet.roster.log);
    let unusable = log.troubles.keys().filter(|id| !fleet.roster.instances.contains_key(*id));
    let entry = |id: &String| {
        let (first, instance) = (record.first_states.get(id), fleet.roster.instances.get(id));
        let launched = first.is_none() && instance.is_some();
        let moved = [Target::Running, Target::Stopped, Target::Terminated]
            .iter()
            .any(|to| log.has_moved(*to, id));
        let errors = log.troubles.get(id).into_iter().flatten();
        json!({
            "instance_id": id,
            "previous_state": first.map(|state| state.name()),
            "state": instance.map(|instance| instance.state().name()),
            "changed": launched || moved || record.modified.contains(id),
            "errors": errors.map(|finding| &finding.cause).collect::<Vec<_>>(),
        })
    };
    ids.iter().chain(unusable).map(entry).collect()
}
