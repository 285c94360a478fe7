//! The `elb_target_group_info` module.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::elbv2;
use settle_wire::batch_size;

use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::module::{Module, Permission};
use crate::naming::snake_keys;
use crate::options::{Arguments, Kind, Opt};
use crate::tags::Tags;
use crate::view::Described;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_target_group_info",
    former_names: &["elb_target_group_facts"],
    summary: "Describes target groups, with their attributes, their tags and the health of their targets.",
    notes: &[
        "Give at most one of `load_balancer_arn`, `target_group_arns` and `names`. With none, it describes every group in the region.",
        "A group that does not exist is left out, and the others are returned. A load balancer that does not exist fails the task.",
    ],
    options: &[
        Opt::new("load_balancer_arn", Kind::Text, "Only the groups behind this load balancer."),
        Opt::new("target_group_arns", Kind::List(&Kind::Text), "Only these groups, by ARN."),
        Opt::new("names", Kind::List(&Kind::Text), "Only these groups, by name."),
        Opt::new("collect_targets_health", Kind::Boolean, "Whether to add `targets_health_description` to each group.").default("false"),
    ],
    returns: &[
        ("target_groups", "The groups, with snake-case keys. Each has what DescribeTargetGroups gives, its attributes as text under names such as `deregistration_delay_timeout_seconds`, and `tags` as a mapping."),
    ],
    permissions: &[
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUPS, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES, "always"),
        Permission::needed(&elbv2::DESCRIBE_TAGS, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_HEALTH, "`collect_targets_health`"),
    ],
    example: "\
- community.aws.elb_target_group_info:
    names: [storefront]
    collect_targets_health: true
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    load_balancer_arn: Option<String>,
    target_group_arns: Option<Vec<String>>,
    names: Option<Vec<String>>,
    collect_targets_health: bool,
}

type Group = Described<GroupView>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GroupView {
    target_group_arn: String,
}

/// What the calls about a group reply. Each fills one field.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Details {
    /// Pairs of key and value, as tags are.
    attributes: Tags,
    tag_descriptions: Vec<TagDescription>,
    target_health_descriptions: Vec<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagDescription {
    resource_arn: String,
    #[serde(default)]
    tags: Tags,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let groups = options.select(context).await?;
    let arns: Vec<String> = groups.iter().map(|group| group.target_group_arn.clone()).collect();
    let mut tags = tags_of(context, &arns).await?;
    let mut described = Vec::new();
    for group in groups {
        // A group that has been deleted since, has no entry.
        let Some(tags) = tags.remove(&group.target_group_arn) else { continue };
        let whole = describe(context, group, &tags, options.collect_targets_health).await;
        described.extend(unless_deleted(whole)?);
    }
    context.report("target_groups", described);
    Ok(())
}

impl Options {
    async fn select(&self, context: &Context<'_>) -> Result<Vec<Group>> {
        let balancer = self.load_balancer_arn.as_deref().filter(|arn| !arn.is_empty());
        let arns = self.target_group_arns.as_deref().unwrap_or_default();
        let input = match (balancer, arns, self.names.as_deref().unwrap_or_default()) {
            (None, [], []) => json!({}),
            (Some(arn), [], []) => json!({"LoadBalancerArn": arn}),
            (None, arns, []) => return existing(context, "TargetGroupArns", arns).await,
            (None, [], names) => return existing(context, "Names", names).await,
            _ => {
                return Err(Finding::refused(
                    "Give only one of `load_balancer_arn`, `target_group_arns` and `names`",
                ));
            }
        };
        context.read_all(&elbv2::DESCRIBE_TARGET_GROUPS, input).await
    }
}

/// One unknown group fails its whole batch without being named, so such a batch is halved.
async fn existing(context: &Context<'_>, member: &str, ids: &[String]) -> Result<Vec<Group>> {
    let operation = &elbv2::DESCRIBE_TARGET_GROUPS;
    let mut seen = HashSet::new();
    let ids: Vec<&str> = ids.iter().map(String::as_str).filter(|id| seen.insert(*id)).collect();
    let mut batches: Vec<&[&str]> = ids.chunks(batch_size(operation)).rev().collect();
    let (mut groups, mut unknown) = (Vec::new(), Vec::new());
    while let Some(batch) = batches.pop() {
        match (context.find_all(operation, json!({member: batch})).await?, batch) {
            (Some(found), _) => groups.extend(found),
            (None, [id]) => unknown.push(*id),
            (None, _) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
        }
    }
    // An empty result speaks for itself; a short one may pass for whole.
    if !groups.is_empty() && !unknown.is_empty() {
        context.warn(format!("These target groups do not exist: {}.", unknown.join(", ")));
    }
    Ok(groups)
}

async fn tags_of(context: &Context<'_>, arns: &[String]) -> Result<HashMap<String, Tags>> {
    let read = |arns: &[String]| {
        context.read::<Details>(&elbv2::DESCRIBE_TAGS, json!({"ResourceArns": arns}))
    };
    let mut replies = Vec::new();
    for batch in arns.chunks(batch_size(&elbv2::DESCRIBE_TAGS)) {
        match unless_deleted(read(batch).await)? {
            Some(reply) => replies.push(reply),
            None => {
                for one in batch.chunks(1) {
                    replies.extend(unless_deleted(read(one).await)?);
                }
            }
        }
    }
    let described = replies.into_iter().flat_map(|reply| reply.tag_descriptions);
    Ok(described.map(|entry| (entry.resource_arn, entry.tags)).collect())
}

async fn describe(context: &Context<'_>, group: Group, tags: &Tags, health: bool) -> Result<Value> {
    let input = json!({"TargetGroupArn": group.target_group_arn});
    let Details { attributes, .. } =
        context.read(&elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES, input.clone()).await?;
    let mut whole = flattened(group.whole, attributes, tags);
    if health {
        let Details { target_health_descriptions: targets, .. } =
            context.read(&elbv2::DESCRIBE_TARGET_HEALTH, input).await?;
        let targets = targets.into_iter().map(|target| snake_keys(target, &[]));
        whole.insert("targets_health_description".into(), targets.collect());
    }
    Ok(whole.into())
}

/// A group as results have it.
pub(super) fn flattened(
    mut group: Map<String, Value>,
    attributes: Tags,
    tags: &Tags,
) -> Map<String, Value> {
    group.extend(attributes.0.into_iter().map(|(key, text)| (key.replace('.', "_"), text.into())));
    let mut group = snake_keys(group, &[]);
    group.insert("tags".into(), tags.into());
    group
}

/// Somebody may delete a group between the calls that describe it.
fn unless_deleted<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(finding) if finding.refusal().is_some_and(|it| it.code == "TargetGroupNotFound") => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
