//! `state: present`: the group exists as asked, and reads show it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use settle_engine::context::{Context, Thing};
use settle_engine::converge::{Plan, Resource, keeps_changing};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::{READ_BACK, STALE_READS};
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::wait::{Status, Wait, Watch};
use settle_wire::api::elbv2;
use settle_wire::batch_size;
use settle_wire::model::Operation;

use super::health::Serving;
use super::view::{self, Group, Listed, Reply, Target};
use crate::elb::target_group_info::{flattened, would_be};

pub(super) struct Wanted {
    pub name: String,
    /// The members of CreateTargetGroup that no call can change.
    pub fixed: Map<String, Value>,
    pub health_check: Map<String, Value>,
    pub codes: Option<String>,
    pub attributes: Tags,
    pub targets: Option<Vec<Target>>,
    pub modify_targets: bool,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    pub wait: Option<Duration>,
    /// By this task. It outlives a conflict.
    pub created: AtomicBool,
}

#[derive(Default)]
pub(super) struct Observed {
    pub group: Option<Group>,
    pub attributes: Tags,
    pub tags: Tags,
    /// Read only if the task manages them.
    pub targets: Vec<Listed>,
    /// A write has been made since this was read.
    outdated: bool,
}

pub(super) enum Step {
    Create(Map<String, Value>),
    Modify(Map<String, Value>),
    SetAttributes,
    Tag(TagChanges),
    Register(Vec<Target>),
    Deregister(Vec<Target>),
}

impl Observed {
    fn arn(&self) -> &str {
        self.group.as_ref().map_or("", |group| &group.target_group_arn)
    }
}

impl Resource for Wanted {
    type Observed = Observed;
    type Step = Step;
    const READS_BACK_ITS_CREATION: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        let Some(group) = view::find(context, &self.name).await? else {
            if self.steps(&Observed::default()).is_err() {
                context.unless_foreseen(Thing::LoadBalancing, &self.name)?;
            }
            return Ok(Observed::default());
        };
        let arn = &group.target_group_arn;
        let (attributes, tags) =
            (view::attributes(context, arn).await?, view::tags(context, arn).await?);
        let targets = if self.manages_targets(Some(&group)) {
            view::targets(context, arn).await?
        } else {
            Vec::new()
        };
        Ok(Observed { group: Some(group), attributes, tags, targets, outdated: false })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        self.steps(observed)
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        observed.outdated = true;
        let arn = observed.arn().to_owned();
        match step {
            Step::Create(input) => self.create(context, input, observed).await,
            Step::Modify(input) => modify(context, &arn, input).await,
            Step::SetAttributes => {
                let attributes =
                    self.attributes_lacking_in(&observed.attributes).to_pairs("Key", "Value");
                if attributes.is_empty() {
                    return Ok(());
                }
                let input = json!({"TargetGroupArn": arn, "Attributes": attributes});
                write(context, &elbv2::MODIFY_TARGET_GROUP_ATTRIBUTES, input).await
            }
            Step::Tag(TagChanges { set, remove }) => {
                for keys in remove.chunks(batch_size(&elbv2::REMOVE_TAGS)) {
                    write(
                        context,
                        &elbv2::REMOVE_TAGS,
                        json!({"ResourceArns": [arn], "TagKeys": keys}),
                    )
                    .await?;
                }
                for tags in set.to_pairs("Key", "Value").chunks(batch_size(&elbv2::ADD_TAGS)) {
                    write(context, &elbv2::ADD_TAGS, json!({"ResourceArns": [arn], "Tags": tags}))
                        .await?;
                }
                Ok(())
            }
            Step::Register(targets) => {
                write_targets(context, &elbv2::REGISTER_TARGETS, &arn, &targets).await
            }
            Step::Deregister(mut targets) => {
                // A function, which has no port, must leave before its successor can come.
                if targets.iter().all(|target| target.port.is_some()) {
                    self.await_targets(context, observed, false).await?;
                }
                // ELB shows every address's zone, but takes one only for an address outside the VPC.
                for target in &mut targets {
                    target.availability_zone.take_if(|zone| zone != "all");
                }
                write_targets(context, &elbv2::DEREGISTER_TARGETS, &arn, &targets).await
            }
        }
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if observed.outdated {
            let subject = format!("target group {}", self.name);
            let (planned, lag_ends) =
                (self.steps(observed)?.diff, context.clock().after(STALE_READS));
            let mut shown = Shown { wanted: self, planned, lag_ends, may_lag: true };
            *observed = Wait::new(subject, READ_BACK).run(context, &mut shown).await?;
        }
        self.await_targets(context, observed, true).await
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        observed.group.is_none().then(|| format!("target group {}", self.name))
    }

    async fn foresee(&self, context: &Context<'_>, observed: &Observed) -> Result<()> {
        if observed.group.is_none() {
            let (arn, mut group) = would_be(context, &self.name).await?;
            context.would_make(Thing::LoadBalancing, &[&self.name, &arn]);
            group.extend(self.fixed.clone().into_iter().chain(self.health_check.clone()));
            let tags = self.tags.clone().unwrap_or_default();
            context.report_all(flattened(group, self.attributes.clone(), &tags));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        if let Some(group) = observed.group {
            context.report_all(flattened(group.whole, observed.attributes, &observed.tags));
        }
    }
}

impl Wanted {
    pub(super) fn manages_targets(&self, group: Option<&Group>) -> bool {
        self.targets.is_some()
            && (self.modify_targets || group.is_none() || self.created.load(Ordering::Relaxed))
    }

    async fn create(
        &self,
        context: &Context<'_>,
        input: Map<String, Value>,
        observed: &mut Observed,
    ) -> Result<()> {
        let reply = context.write::<Reply>(&elbv2::CREATE_TARGET_GROUP, input.into()).await;
        let reply = reply.map_err(|finding| {
            finding.conflict_if(|error| error.code == "DuplicateTargetGroupName")
        })?;
        observed.group = reply.target_groups.into_iter().next();
        self.created.store(true, Ordering::Relaxed);
        context.made(Thing::LoadBalancing, observed.arn(), &[&self.name]);
        context.started(format!("target group {}", observed.arn()));
        observed.attributes = view::attributes(context, observed.arn()).await?;
        let untaken = self.plan_health_check(observed.group.as_ref(), &mut Plan::nothing());
        if !untaken.is_empty() {
            modify(context, observed.arn(), untaken).await?;
        }
        Ok(())
    }

    async fn await_targets(
        &self,
        context: &Context<'_>,
        observed: &Observed,
        drained: bool,
    ) -> Result<()> {
        let Some((timeout, wanted)) = self.wait.zip(self.targets_in(observed.group.as_ref()))
        else {
            return Ok(());
        };
        let mut watch = Serving {
            name: &self.name,
            arn: observed.arn(),
            wanted,
            drained,
            started: context.clock().now(),
        };
        Wait::new(format!("the targets of {}", self.name), timeout)
            .resume(context.rerun().steps())
            .run(context, &mut watch)
            .await
    }
}

async fn modify(context: &Context<'_>, arn: &str, mut input: Map<String, Value>) -> Result<()> {
    input.insert("TargetGroupArn".into(), arn.into());
    write(context, &elbv2::MODIFY_TARGET_GROUP, input.into()).await
}

async fn write(context: &Context<'_>, operation: &'static Operation, input: Value) -> Result<()> {
    context.write::<IgnoredAny>(operation, input).await.map(drop)
}

async fn write_targets(
    context: &Context<'_>,
    operation: &'static Operation,
    arn: &str,
    targets: &[Target],
) -> Result<()> {
    for batch in targets.chunks(batch_size(operation)) {
        write(context, operation, json!({"TargetGroupArn": arn, "Targets": batch})).await?;
    }
    Ok(())
}

/// Waits until planning again finds nothing to do.
struct Shown<'a> {
    wanted: &'a Wanted,
    planned: Diff,
    lag_ends: Timestamp,
    may_lag: bool,
}

impl Watch for Shown<'_> {
    type Observation = Observed;
    type Done = Observed;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Observed> {
        self.may_lag = context.clock().now() < self.lag_ends;
        self.wanted.observe(context).await
    }

    fn judge(&self, observed: Observed) -> Status<Observed> {
        if observed.group.is_none() {
            let cause =
                format!("Target group {} was deleted while it was being changed", self.wanted.name);
            return Status::Failed(Finding::failed(cause));
        }
        match self.wanted.steps(&observed) {
            Ok(plan) if plan.steps.is_empty() => Status::Done(observed),
            // The plan missed somebody else's change.
            Ok(plan) if !self.may_lag && plan.diff != self.planned => {
                Status::Failed(keeps_changing())
            }
            Ok(plan) if !self.may_lag && self.wanted.created.load(Ordering::Relaxed) => {
                let (name, fields) = (&self.wanted.name, plan.diff.fields().join(", "));
                Status::Failed(Finding::failed(format!(
                    "ELB accepted target group {name} and a change to it, but shows other values for: {fields}"
                )))
            }
            Ok(plan) => Status::Waiting(format!(
                "ELB does not show the new {} yet",
                plan.diff.fields().join(", ")
            )),
            Err(finding) => Status::Failed(finding),
        }
    }
}
