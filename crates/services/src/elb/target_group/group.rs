//! A target group, for the driver.

use std::cell::Cell;
use std::collections::BTreeSet;

use futures_util::future::try_join3;
use settle_engine::lookup::text;
use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::elbv2;

use super::options::Options;
use super::targets::{self, Target, Targets};
use crate::elb::target_group_info::{flattened, stand_in, would_be};
use crate::elb::{attributes, tags};
use crate::subject::Kind;

struct TargetGroup {
    options: Options,
    is_new: Cell<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct View {
    load_balancer_arns: Vec<String>,
    attributes: Tags,
    targets: Vec<Target>,
}

pub(super) async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    drive(context, &TargetGroup { options: arguments.parse()?, is_new: Cell::new(false) }).await
}

pub(super) async fn find(reader: &Reader<'_>, name: &str) -> Result<Option<Held>> {
    let member = if name.starts_with("arn:") { "TargetGroupArns" } else { "Names" };
    let found = reader.find_all(&elbv2::DESCRIBE_TARGET_GROUPS, json!({member: [name]})).await?;
    Ok(found.into_iter().flatten().next().map(held))
}

fn held(group: Item) -> Held {
    let id = text(&group, "TargetGroupArn").to_owned();
    Held { identity: json!({"TargetGroupArn": id, "ResourceArns": [id]}), id, ..Held::new(group) }
}

impl Driven for TargetGroup {
    fn describe(&self) -> Description {
        let Options { name, state, .. } = &self.options;
        Description {
            creation: json!({"TargetType": "instance"}),
            arn: Some(stand_in(name)),
            awaited: Some((Kind::TargetGroup.word(), "")),
            if_fixed: "Create a group with another name, and move the listeners to it.",
            ..Description::new("target group", name, Thing::LoadBalancing, json!({"Name": name}))
        }
        .living(*state, &elbv2::CREATE_TARGET_GROUP, &elbv2::DELETE_TARGET_GROUP)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let mut found = find(reader, &self.options.name).await?;
        if let Some(held) = found.as_mut().filter(|_| self.options.state == State::Present) {
            let (arn, are_managed) = (&held.id, self.targets(held)?.is_some());
            let input = json!({"TargetGroupArn": arn});
            let (attributes, tags, listed) = try_join3(
                reader.read_member::<Value>(
                    &elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES,
                    input,
                    "Attributes",
                ),
                tags::of(reader, arn),
                async {
                    if are_managed { targets::read(reader, arn).await } else { Ok(Vec::new()) }
                },
            )
            .await?;
            let registered =
                listed.iter().filter(|it| it.is_registered()).map(|it| json!(it.target));
            held.members.extend(given(
                json!({"Attributes": attributes, "Targets": Value::from_iter(registered)}),
            ));
            held.tags = Some(tags);
        }
        Ok(found)
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (options, view, settings) =
            (&self.options, held.view::<View>()?, self.options.settings());
        let after: Item = held.members.clone().into_iter().chain(settings.clone()).collect();
        if let Some(fault) = options.fault(&after, !held.exists()) {
            return Err(Finding::refused(format!("Target group {}: {fault}", options.name)));
        }
        let setting = |(member, wanted): (String, Value)| {
            let field = held.field(&snake_case(&member), &member, Some(wanted));
            if member.contains("ealth") { field.set_by(&elbv2::MODIFY_TARGET_GROUP) } else { field }
        };
        let mut fields: Vec<Field> = settings.into_iter().map(setting).collect();
        let kind = if text(&after, "ProtocolVersion") == "GRPC" { "GrpcCode" } else { "HttpCode" };
        let codes = options.successful_response_codes.as_ref().map(|it| it.replace(' ', ""));
        let set = |list: &Value| {
            BTreeSet::from_iter(list.as_str().unwrap_or_default().split(',').map(str::to_owned))
        };
        fields.extend([
            Field::new(
                "successful_response_codes",
                held.member("Matcher")[kind].clone(),
                codes.clone(),
            )
            .compared(|wanted, held| Likeness::of(set(wanted) == set(held)))
            .sent_as(json!({"Matcher": {kind: codes}}))
            .set_by(&elbv2::MODIFY_TARGET_GROUP),
            attributes::field(
                held,
                &view.attributes,
                &options.attributes(),
                &elbv2::MODIFY_TARGET_GROUP_ATTRIBUTES,
            ),
            tags::TAGGING.field(held, options.tags.as_ref(), options.purge_tags),
        ]);
        if let Some(wanted) = self.targets(held)? {
            let mut current = targets::by_name(&view.targets, None)?;
            // ELB answers a creation with the same group, if somebody else has just made it.
            current.retain(|name, _| options.modify_targets || wanted.contains_key(name));
            fields.push(targets::field(current, &wanted));
        }
        Ok(fields)
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if *write.operation == elbv2::CREATE_TARGET_GROUP {
            let made = write.send_and_read(|mut reply: Value| {
                Some(held(members(reply["TargetGroups"][0].take())))
            });
            return made.await.inspect(|_| self.is_new.set(true));
        }
        if *write.operation == elbv2::DEREGISTER_TARGETS
            && write.held.member("TargetType") != "lambda"
        {
            self.await_targets(context, write.held, false).await?;
        }
        let users = write.held.view::<View>()?.load_balancer_arns;
        write.send().await.map_err(|finding| match finding.has_code(&["ResourceInUse"]) {
            true => (finding.evidence(users.iter().map(|user| format!("It is used by {user}"))))
                .next_step("Remove the listeners and rules that forward to it first.")
                .conflict_if(|_| users.is_empty()),
            false => finding,
        })
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        self.await_targets(context, held, true).await
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        let (options, mut attributes) =
            (&self.options, after.view::<View>().unwrap_or_default().attributes);
        if matches!(after.condition, Condition::Foreseen) {
            after.members.extend(would_be(&after.id, &options.name));
            (attributes, after.tags) = (options.attributes(), options.tags.clone());
        }
        after.members.retain(|member, _| !["Name", "Attributes", "Targets"].contains(&&**member));
        if options.state == State::Present && !after.id.is_empty() {
            context.report_all(flattened(
                after.members,
                attributes,
                &after.tags.unwrap_or_default(),
            ));
        }
    }
}

impl TargetGroup {
    /// The wanted ones, if the task manages them.
    fn targets(&self, held: &Held) -> Result<Option<Targets>> {
        let Options { targets, modify_targets, port, .. } = &self.options;
        let port = port.or(u16::deserialize(held.member("Port")).ok());
        let wanted = targets.as_deref().map(|given| targets::by_name(given, port)).transpose()?;
        Ok(wanted.filter(|_| *modify_targets || !held.exists() || self.is_new.get()))
    }

    async fn await_targets(&self, reader: &Reader<'_>, held: &Held, drained: bool) -> Result<()> {
        let Options { name, wait, wait_timeout, .. } = &self.options;
        let Some(wanted) = self.targets(held)?.filter(|_| *wait) else { return Ok(()) };
        let wanted: Vec<String> = wanted.into_keys().collect();
        let state = match (wanted.is_empty(), drained) {
            (true, false) => return Ok(()),
            (true, true) => "drained",
            (false, false) => "healthy",
            (false, true) => "steady",
        };
        Wait::new(format!("the targets of {name}"), Duration::from_secs(*wait_timeout))
            .awaiting(
                Awaited::new(Kind::TargetGroup, [name.clone()], state).pinned("target", &wanted),
            )
            .resume(reader.rerun().steps())
            .until(reader, async |reader, poll| {
                Ok(targets::serving(
                    &targets::read(reader, &held.id).await?,
                    &wanted,
                    drained,
                    poll.elapsed,
                ))
            })
            .await
            .map_err(|finding| if drained { finding } else { finding.midway(&reader.steps_left()) })
    }
}
