//! Makes changes to instances, and reads them back.

use std::collections::BTreeSet;

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;
use settle_wire::MASK;
use settle_wire::api::ec2;

use super::changes::{self, Call, Change, Needs};
use super::fleet::{Fleet, Record};
use super::launch::profile;
use super::options::Settings;
use crate::ec2::batches::Batches;
use crate::ec2::filters::Filters;
use crate::ec2::lifecycle::is_state_conflict;
use crate::ec2::tag;
use crate::ec2::view::{self, Instance, Reason, distinct, parts, some_of};

parts! {
    Association { association_id: String, state: String }
    CreditsReply { unsuccessful_instance_credit_specifications: Vec<Unsuccessful> }
    Unsuccessful { error: Reason }
}

/// A change that AWS refuses is logged against its instance, and the others go on.
pub(super) async fn run(
    context: &Context<'_>,
    settings: &Settings,
    fleet: &mut Fleet,
    changes: Vec<(String, Change)>,
) -> Result<()> {
    let mut sent = BTreeSet::new();
    for (change, mut ids) in grouped(changes) {
        let Some(call) = &change.call else { continue };
        let option = &change.option;
        for id in ids
            .extract_if(.., |id| {
                change.needs != Needs::Nothing && fleet.roster.log.stuck.contains(id)
            })
            .collect::<Vec<_>>()
        {
            fleet.roster.log.trouble(
                &id,
                Finding::unknown(format!("`{option}` was not applied"), context.rerun()),
            );
        }
        let mut batches = Batches::new(&ec2::CREATE_TAGS, &ids);
        while let Some(batch) = batches.next() {
            match send(context, call, &batch).await {
                Ok(()) => {
                    batch.iter().for_each(|id| fleet.record.note(id, &change));
                    sent.extend(batch.into_iter().map(|id| (id, option.clone())));
                }
                Err(finding) if finding.refusal().is_some_and(is_state_conflict) => {
                    return Err(finding.conflict_if(is_state_conflict));
                }
                Err(finding) if finding.error.is_none() && finding.verdict == Verdict::Failed => {
                    batches.refused.extend(batch.into_iter().map(|id| (id, finding.clone())));
                }
                Err(finding) => batches.split(batch, finding)?,
            }
        }
        for (id, finding) in batches.refused {
            fleet.record.abandoned.insert((id.clone(), option.clone()));
            if finding.is_denied() && is_optional(call) {
                let action = finding.action.as_deref().unwrap_or_default();
                context.warn(format!("{action} is denied, so settle could not change `{option}`."));
            } else {
                let cause = format!("`{option}` was not applied. {}", finding.cause);
                fleet.roster.log.trouble(&id, finding.with_cause(cause));
            }
        }
    }
    confirm(context, Applied { settings, fleet, unseen: sent }).await
}

impl Record {
    pub fn note(&mut self, id: &str, change: &Change) {
        self.modified.insert(id.to_owned());
        if let Some(Call::Modify(operation, input)) = &change.call
            && **operation == ec2::MODIFY_INSTANCE_ATTRIBUTE
        {
            let secret = input.contains_key("UserData");
            let input = if secret { json!({"UserData": {"Value": MASK}}) } else { json!(input) };
            if !self.attributes.contains(&input) {
                self.attributes.push(input);
            }
        }
    }
}

/// Equal changes go together where one call takes many instances.
fn grouped(changes: Vec<(String, Change)>) -> Vec<(Change, Vec<String>)> {
    let (mut shared, mut single) = (Vec::<(Change, Vec<String>)>::new(), Vec::new());
    for (id, change) in changes {
        if !matches!(change.call, Some(Call::Tags(_) | Call::Monitoring(_))) {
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

/// Upstream's module never makes these calls, so roles that were written for it lack them.
fn is_optional(call: &Call) -> bool {
    match call {
        Call::Monitoring(_) | Call::Credits(_) | Call::Interface(_) => true,
        Call::Modify(operation, _) => {
            [&ec2::MODIFY_INSTANCE_CPU_OPTIONS, &ec2::MODIFY_INSTANCE_PLACEMENT].contains(operation)
        }
        _ => false,
    }
}

async fn send(context: &Context<'_>, call: &Call, ids: &[String]) -> Result<()> {
    let id = ids.first().map(String::as_str).unwrap_or_default();
    let (operation, input) = match call {
        Call::Tags(changes) => return tag::calls::write(context, ids, changes).await,
        Call::Credits(credits) => return set_credits(context, id, credits).await,
        Call::Monitoring(true) => (&ec2::MONITOR_INSTANCES, json!({"InstanceIds": ids})),
        Call::Monitoring(false) => (&ec2::UNMONITOR_INSTANCES, json!({"InstanceIds": ids})),
        Call::Interface(input) => (&ec2::MODIFY_NETWORK_INTERFACE_ATTRIBUTE, input.clone()),
        Call::Modify(operation, input) => {
            let mut input = input.clone();
            input.insert("InstanceId".into(), id.into());
            (*operation, input.into())
        }
        Call::Attach { interface, index } => {
            let input =
                json!({"InstanceId": id, "NetworkInterfaceId": interface, "DeviceIndex": index});
            (&ec2::ATTACH_NETWORK_INTERFACE, input)
        }
        Call::AddProfile(name) => {
            let input = json!({"InstanceId": id, "IamInstanceProfile": profile(name)});
            (&ec2::ASSOCIATE_IAM_INSTANCE_PROFILE, input)
        }
        Call::ReplaceProfile(name) => {
            let input = json!({"AssociationId": association(context, id).await?, "IamInstanceProfile": profile(name)});
            (&ec2::REPLACE_IAM_INSTANCE_PROFILE_ASSOCIATION, input)
        }
    };
    context
        .write_once(operation, input, async || Effect { id, call }.read_back(context).await)
        .await
        .map(drop)
}

async fn association(context: &Reader<'_>, id: &str) -> Result<String> {
    let filters = Filters::default().and("instance-id", [id]);
    let all: Vec<Association> =
        filters.read(context, &ec2::DESCRIBE_IAM_INSTANCE_PROFILE_ASSOCIATIONS).await?;
    let current =
        all.into_iter().find(|it| matches!(it.state.as_str(), "associated" | "associating"));
    current
        .map(|it| it.association_id)
        .ok_or_else(|| Finding::failed("AWS shows no association to replace"))
}

/// This call reports a refusal inside a successful reply.
async fn set_credits(context: &Context<'_>, id: &str, credits: &str) -> Result<()> {
    let input: Value =
        json!({"InstanceCreditSpecifications": [{"InstanceId": id, "CpuCredits": credits}]});
    let reply: CreditsReply =
        context.write(&ec2::MODIFY_INSTANCE_CREDIT_SPECIFICATION, input).await?;
    match reply.unsuccessful_instance_credit_specifications.first() {
        Some(Unsuccessful { error }) => {
            Err(Finding::failed(format!("{}: {}", error.code, error.message)))
        }
        None => Ok(()),
    }
}

/// For the calls that fail when repeated.
struct Effect<'a> {
    id: &'a str,
    call: &'a Call,
}

impl Effect<'_> {
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<IgnoredAny>> {
        let shows = |instance: &Instance| match self.call {
            Call::Attach { interface, .. } => {
                instance.network_interfaces.iter().any(|it| it.network_interface_id == *interface)
            }
            Call::AddProfile(name) | Call::ReplaceProfile(name) => {
                name_in(&instance.iam_instance_profile.arn) == name_in(name)
            }
            _ => false,
        };
        Ok(view::with_ids(context, &[self.id.to_owned()])
            .await?
            .iter()
            .any(shows)
            .then_some(IgnoredAny))
    }
}

async fn confirm(context: &Reader<'_>, mut applied: Applied<'_>) -> Result<()> {
    match Wait::new("changes to show", READ_BACK).run(context, &mut applied).await {
        Err(finding) if finding.is_timeout() => {
            for (id, option) in applied.unseen {
                let cause = format!("AWS accepted the new `{option}`, but does not show it");
                applied.fleet.roster.log.trouble(&id, finding.clone().with_cause(cause));
            }
            Ok(())
        }
        ending => ending,
    }
}

struct Applied<'a> {
    settings: &'a Settings,
    fleet: &'a mut Fleet,
    /// Each instance and option that still differs.
    unseen: BTreeSet<(String, String)>,
}

impl Watch for Applied<'_> {
    type Observation = Vec<String>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Vec<String>> {
        let ids = distinct(self.unseen.iter().map(|(id, _)| id.clone()).collect());
        let instances = view::with_ids(context, &ids).await?;
        let details = &mut self.fleet.details;
        details.read(context, self.settings, &instances.iter().collect::<Vec<_>>()).await?;
        let mut differing = BTreeSet::new();
        for instance in &instances {
            let changes = changes::of(self.settings, instance, details);
            differing
                .extend(changes.into_iter().map(|change| (instance.id.clone(), change.option)));
            if instance.is_applying_metadata_options() {
                differing.insert((instance.id.clone(), "metadata_options".into()));
            }
        }
        let shown: BTreeSet<&String> = instances.iter().map(|instance| &instance.id).collect();
        self.unseen.retain(|entry| !shown.contains(&entry.0) || differing.contains(entry));
        self.fleet.roster.update(instances);
        Ok(self.unseen.iter().map(|(id, option)| format!("`{option}` of {id}")).collect())
    }

    fn judge(&self, unseen: Vec<String>) -> Status<()> {
        if unseen.is_empty() {
            Status::Done(())
        } else {
            Status::Waiting(format!("AWS does not show {} yet", some_of(&unseen)))
        }
    }
}
