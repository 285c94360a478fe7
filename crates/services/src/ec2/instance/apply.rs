//! Makes changes to instances, and reads them back.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::changes::{self, Call, Change, Needs};
use super::details::Details;
use super::fleet::Fleet;
use super::settings::Settings;
use crate::ec2::batches::{STATE_CONFLICTS, in_batches};
use crate::ec2::filters::Filters;
use crate::ec2::tag;
use crate::ec2::view::{self, Instance, Reason, distinct, parts, some_of};

/// Upstream's module never makes these calls, so roles that were written for it lack them.
const OPTIONAL: [&Operation; 6] = [
    &ec2::MONITOR_INSTANCES,
    &ec2::UNMONITOR_INSTANCES,
    &ec2::MODIFY_INSTANCE_CREDIT_SPECIFICATION,
    &ec2::MODIFY_INSTANCE_CPU_OPTIONS,
    &ec2::MODIFY_INSTANCE_PLACEMENT,
    &ec2::MODIFY_NETWORK_INTERFACE_ATTRIBUTE,
];

parts! {
    Association { association_id: String, state: String }
    Reply { unsuccessful_instance_credit_specifications: Vec<Unsuccessful> }
    Unsuccessful { error: Reason }
}

/// A change that AWS refuses is logged against its instance, and the others go on.
pub(super) async fn run(
    context: &Context<'_>,
    settings: &Settings,
    fleet: &mut Fleet<'_>,
    changes: Vec<Change>,
) -> Result<()> {
    let mut sent = BTreeMap::new();
    for (change, ids) in grouped(changes) {
        let (option, log) = (&change.option, &mut fleet.roster.log);
        let not_applied = format!("`{option}` was not applied");
        if change.needs() != Needs::Nothing && log.stuck.contains(&change.id) {
            log.trouble(&change.id, Finding::unknown(not_applied, context.rerun()));
            continue;
        }
        let write = async |batch: &[String]| {
            let answer = send(context, settings, &fleet.details, &change, batch).await;
            answer.map_err(|it| it.conflict_if(|error| STATE_CONFLICTS.contains(&&*error.code)))?;
            batch.iter().for_each(|id| fleet.record.note(id, &change));
            sent.extend(batch.iter().map(|id| ((id.clone(), option.clone()), change.call.clone())));
            Ok(())
        };
        for (id, finding) in in_batches(&ec2::CREATE_TAGS, &ids, write).await? {
            fleet.record.abandoned.insert((id.clone(), option.clone()));
            let action = finding.action.as_deref().unwrap_or_default();
            if finding.is_denied() && OPTIONAL.iter().any(|it| it.action() == action) {
                context.warn(format!("{action} is denied, so settle could not change `{option}`."));
            } else {
                let cause = format!("{not_applied}. {}", finding.cause);
                log.trouble(&id, finding.with_cause(cause));
            }
        }
    }
    confirm(context, settings, fleet, sent).await
}

/// Equal changes go together where one call takes many instances.
fn grouped(changes: Vec<Change>) -> Vec<(Change, Vec<String>)> {
    let (mut shared, mut single) = (Vec::<(Change, Vec<String>)>::new(), Vec::new());
    for change in changes {
        let id = change.id.clone();
        if matches!(change.call, Some(Call::Single(..))) {
            single.push((change, vec![id]));
        } else if let Some((_, ids)) = shared.iter_mut().find(|(it, _)| it.call == change.call) {
            ids.push(id);
        } else {
            shared.push((change, vec![id]));
        }
    }
    shared.extend(single);
    shared
}

async fn send(
    context: &Context<'_>,
    settings: &Settings,
    details: &Details,
    change: &Change,
    ids: &[String],
) -> Result<()> {
    let (operation, mut input) = match &change.call {
        None => return Ok(()),
        Some(Call::Tags(changes)) => return tag::calls::write(context, ids, changes).await,
        Some(Call::Switch(operation)) => (*operation, json!({"InstanceIds": ids})),
        Some(Call::Single(operation, input, _)) => (*operation, input.clone()),
    };
    if operation.input.member("InstanceId").is_some() {
        input["InstanceId"] = json!(change.id);
    } else if operation.input.member("AssociationId").is_some() {
        input["AssociationId"] = association(context, &change.id).await?.into();
    }
    let is_changed = |instance: &&Instance| {
        changes::of(settings, instance, details).iter().all(|it| it.option != change.option)
    };
    let effect = async || {
        let changed = view::with_ids(context, ids).await?.iter().filter(is_changed).count();
        Ok((changed == ids.len()).then(Reply::default))
    };
    let reply = context.write_once(operation, input, effect).await?;
    // The call for credits reports a refusal inside a successful reply.
    match reply.unsuccessful_instance_credit_specifications.first().map(|it| &it.error) {
        Some(Reason { code, message }) => Err(Finding::failed(format!("{code}: {message}"))),
        None => Ok(()),
    }
}

async fn association(context: &Reader<'_>, id: &str) -> Result<String> {
    let filters = Filters::default().and("instance-id", [id]);
    let all: Vec<Association> =
        filters.read(context, &ec2::DESCRIBE_IAM_INSTANCE_PROFILE_ASSOCIATIONS).await?;
    let current = all.into_iter().find(|it| matches!(&*it.state, "associated" | "associating"));
    let none = || Finding::failed("AWS shows no association to replace");
    Ok(current.ok_or_else(none)?.association_id)
}

/// `unseen` has each instance and option that still differs, with the call that was to change it.
async fn confirm(
    context: &Reader<'_>,
    settings: &Settings,
    fleet: &mut Fleet<'_>,
    mut unseen: BTreeMap<(String, String), Option<Call>>,
) -> Result<()> {
    let wait = Wait::new("changes to show", patience::READ_BACK);
    let wait = wait.until(context, async |context, _| {
        let instances = view::with_ids(context, &distinct(unseen.keys().map(|(id, _)| id))).await?;
        fleet.details.read(context, settings, &Vec::from_iter(&instances)).await?;
        for instance in &instances {
            let changes = changes::of(settings, instance, &fleet.details);
            let differs = |option: &String| {
                changes.iter().any(|change| change.option == *option)
                    || (option == "metadata_options" && instance.is_applying_metadata_options())
            };
            unseen.retain(|(id, option), call| match call {
                _ if *id != instance.id => true,
                // Tags that the first read hid are for the next plan.
                Some(Call::Tags(sent)) => !sent.shown_in(&instance.tags) && differs(option),
                _ => differs(option),
            });
        }
        fleet.roster.update(instances);
        let lines = Vec::from_iter(unseen.keys().map(|(id, option)| format!("`{option}` of {id}")));
        let reason = format!("AWS does not show {} yet", some_of(&lines));
        Ok(Status::of(unseen.is_empty().then_some(()), reason))
    });
    match wait.await {
        Err(finding) if finding.is_timeout() => {
            for (id, option) in unseen.into_keys() {
                let cause = format!("AWS accepted the new `{option}`, but does not show it");
                fleet.roster.log.trouble(&id, finding.clone().with_cause(cause));
            }
            Ok(())
        }
        ending => ending,
    }
}
