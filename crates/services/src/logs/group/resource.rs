//! Takes a log group from what it is to what a task wants.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_engine::context::{Context, ReadBack, Thing, unless_absent};
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::lookup::with_tags;
use settle_engine::options::State;
use settle_engine::patience::{READ_BACK, STALE_READS};
use settle_engine::tags::TagChanges;
use settle_engine::view::given;
use settle_engine::wait::{Status, Wait, Watch};
use settle_wire::api::logs;
use settle_wire::model::Operation;

use super::Options;
use super::view::{self, Group, View};
use crate::kms;

pub(super) struct LogGroup {
    options: Options,
    /// However often it plans again, `overwrite` deletes no group that was made after its first try.
    deleted: OnceLock<Option<i64>>,
    has_created: AtomicBool,
}

#[derive(Clone)]
pub(super) struct Seen {
    group: Option<Group>,
    may_overwrite: bool,
    /// The creation time of the group that this task deleted.
    deleted: Option<i64>,
    /// There was no group.
    is_new: bool,
    wrote: bool,
}

pub(super) enum Step {
    Delete,
    Create,
    Retain(Option<i64>),
    Encrypt,
    Retag(TagChanges),
}

/// The task's key is an alias that KMS did not resolve, and the group has some key.
fn may_be_key(options: &Options, group: &View) -> bool {
    options.kms_key_id.as_deref().is_some_and(kms::is_alias) && group.kms_key_id.is_some()
}

impl LogGroup {
    pub fn new(options: Options) -> Self {
        Self { options, deleted: OnceLock::new(), has_created: AtomicBool::new(false) }
    }

    fn name(&self) -> &str {
        &self.options.log_group_name
    }

    /// What an existing group needs.
    fn changes(&self, group: &Group) -> Plan<Step> {
        let (options, now, mut plan) = (&self.options, &group.described, Plan::nothing());
        let manages_retention = options.retention.is_some() || options.purge_retention_policy;
        if manages_retention && options.retention != now.retention_in_days {
            plan.diff.add("retention", now.retention_in_days, options.retention);
            plan.steps.push(Step::Retain(options.retention));
        }
        if options.kms_key_id.is_some() && options.kms_key_id != now.kms_key_id {
            plan.diff.add("kms_key_id", now.kms_key_id.clone(), options.kms_key_id.clone());
            plan.steps.push(Step::Encrypt);
        }
        let tags = group.tags.clone().unwrap_or_default();
        let changes = options.tags.as_ref().map(|it| tags.changes_to(it, options.purge_tags));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            plan.diff.add("tags", &tags, &tags.after(&changes));
            plan.steps.push(Step::Retag(changes));
        }
        plan
    }

    fn would_show(&self, group: &Group, step: &Step) -> bool {
        match step {
            Step::Retag(_) => group.tags.is_some(),
            Step::Encrypt => !may_be_key(&self.options, &group.described),
            _ => true,
        }
    }

    fn input(&self, mut members: Value) -> Value {
        members["logGroupName"] = self.name().into();
        given(members).into()
    }

    async fn write(
        &self,
        context: &Context<'_>,
        operation: &'static Operation,
        members: Value,
    ) -> Result<()> {
        context.write::<IgnoredAny>(operation, self.input(members)).await.map(drop)
    }

    async fn carry_out(&self, context: &Context<'_>, step: Step, seen: &mut Seen) -> Result<()> {
        let (name, options) = (self.name(), &self.options);
        match step {
            Step::Delete => {
                let old = seen.group.as_ref().and_then(|group| group.described.creation_time);
                let (operation, effect) = (&logs::DELETE_LOG_GROUP, Effect::Gone(options, old));
                let answer = context.write_once(operation, self.input(json!({})), effect).await;
                unless_absent(operation, answer)?;
                self.deleted.get_or_init(|| old);
                context.unmade(Thing::LogGroup, name);
                (seen.group, seen.deleted) = (None, old);
            }
            Step::Create => {
                let tags = options.tags.as_ref().filter(|tags| !tags.0.is_empty());
                let input = self.input(json!({"kmsKeyId": options.kms_key_id, "tags": tags}));
                let effect = match seen.deleted {
                    None => Effect::Fresh(options),
                    Some(deleted) => Effect::Remade(name, deleted),
                };
                context.write_once(&logs::CREATE_LOG_GROUP, input, effect).await?;
                self.has_created.store(true, Ordering::Relaxed);
                context.made(Thing::LogGroup, name, &[]);
                context.started(format!("log group {name}"));
            }
            Step::Retain(None) => {
                self.write(context, &logs::DELETE_RETENTION_POLICY, json!({})).await?
            }
            Step::Retain(days) => {
                self.write(context, &logs::PUT_RETENTION_POLICY, json!({"retentionInDays": days}))
                    .await?;
            }
            Step::Encrypt => {
                let key = json!({"kmsKeyId": options.kms_key_id});
                // A key that is missing, or whose policy leaves the group out, is a denial too.
                self.write(context, &logs::ASSOCIATE_KMS_KEY, key).await?;
            }
            Step::Retag(TagChanges { set, remove }) => {
                // Removal comes first, to make room under the limit of 50.
                if !remove.is_empty() {
                    self.write(context, &logs::UNTAG_LOG_GROUP, json!({"tags": remove})).await?;
                }
                if !set.0.is_empty() {
                    self.write(context, &logs::TAG_LOG_GROUP, json!({"tags": set})).await?;
                }
            }
        }
        Ok(())
    }
}

impl Resource for LogGroup {
    type Observed = Seen;
    type Step = Step;
    const WAITS_ONLY_TO_READ_BACK: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Seen> {
        let group = loop {
            let group = view::with_tags(context, self.name()).await?;
            if group.is_some() || !context.doubts_absence(Thing::LogGroup, self.name()).await? {
                break group;
            }
        };
        let created = group.as_ref().and_then(|group| group.described.creation_time);
        let may_overwrite = self.options.overwrite
            && !self.has_created.load(Ordering::Relaxed)
            && self.deleted.get().is_none_or(|old| created <= *old);
        Ok(Seen { is_new: group.is_none(), group, may_overwrite, deleted: None, wrote: false })
    }

    fn plan(&self, seen: &Seen) -> Result<Plan<Step>> {
        let options = &self.options;
        let old = match (&seen.group, options.state) {
            (Some(group), State::Present) if !seen.may_overwrite => return Ok(self.changes(group)),
            (group, _) => group.as_ref(),
        };
        let mut steps = Vec::from_iter(old.map(|_| Step::Delete));
        let before = old.map(|Group { described, tags }| {
            let (retention, key) = (described.retention_in_days, &described.kms_key_id);
            json!({"state": "present", "retention": retention, "kms_key_id": key, "tags": tags})
        });
        let mut after = json!({"state": "absent"});
        if options.state == State::Present {
            steps.push(Step::Create);
            steps.extend(options.retention.map(|days| Step::Retain(Some(days))));
            after = json!({
                "state": if old.is_some() { "created again, empty" } else { "present" },
                "retention": options.retention,
                "kms_key_id": options.kms_key_id,
                "tags": options.tags,
            });
        }
        let diff = Diff::between(&before.unwrap_or(json!({"state": "absent"})), &after);
        Ok(Plan { steps, diff, warnings: Vec::new() })
    }

    async fn act(&self, context: &Context<'_>, step: Step, seen: &mut Seen) -> Result<()> {
        seen.wrote = true;
        // Lambda and ECS create a missing group themselves, at any moment.
        let conflicts = ["ResourceAlreadyExistsException", "OperationAbortedException"];
        let ending = self.carry_out(context, step, seen).await;
        ending.map_err(|finding| finding.conflict_if(|error| conflicts.contains(&&*error.code)))
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        if seen.wrote {
            let wait = Wait::new(format!("log group {}", self.name()), READ_BACK);
            let lag_ends = context.clock().after(STALE_READS);
            let mut shown = Shown { wanted: self, seen: seen.clone(), lag_ends, may_lag: true };
            seen.group = wait.run(context, &mut shown).await?;
        }
        Ok(())
    }

    fn missing(&self, seen: &Seen) -> Option<String> {
        let is_missing = self.options.state == State::Present && seen.group.is_none();
        is_missing.then(|| format!("log group {}", self.name()))
    }

    fn can_show(&self, seen: &Seen, step: &Step) -> bool {
        seen.group.as_ref().is_none_or(|group| self.would_show(group, step))
    }

    fn report(&self, context: &Context<'_>, seen: Seen) {
        if self.options.state == State::Present {
            let group = seen.group.map(|Group { mut described, tags }| {
                described.whole.insert("tags".into(), (&tags.unwrap_or_default()).into());
                with_tags(described.whole)
            });
            context.report_all(group.clone().unwrap_or_default());
            context.report("log_groups", Vec::from_iter(group));
        }
    }
}

enum Effect<'a> {
    /// With the group's creation time, since a later group of that name is another's.
    Gone(&'a Options, Option<i64>),
    /// With the creation time of the group that this task deleted.
    Remade(&'a str, i64),
    /// A group that has anything but what the call gave it is not this task's.
    Fresh(&'a Options),
}

impl ReadBack for Effect<'_> {
    type Reply = IgnoredAny;

    fn is_absence(&self) -> bool {
        // `overwrite` finds out when it creates the group.
        matches!(self, Self::Gone(options, _) if options.state == State::Absent)
    }

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<IgnoredAny>> {
        let shows = match *self {
            Self::Gone(options, old) => {
                let group = view::describe(context, &options.log_group_name).await?;
                group.is_none_or(|it| it.creation_time > old)
            }
            Self::Remade(name, old) => {
                view::describe(context, name).await?.is_some_and(|it| it.creation_time > Some(old))
            }
            Self::Fresh(options) => {
                let group = view::with_tags(context, &options.log_group_name).await?;
                // It may be this task's all the same, which something else has changed since.
                group.iter().for_each(|_| context.mark_changed());
                group.is_some_and(|Group { described, tags }| {
                    described.retention_in_days.is_none()
                        && (described.kms_key_id == options.kms_key_id
                            || may_be_key(options, &described))
                        && tags.is_none_or(|it| it == options.tags.clone().unwrap_or_default())
                })
            }
        };
        Ok(shows.then_some(IgnoredAny))
    }
}

struct Shown<'a> {
    wanted: &'a LogGroup,
    seen: Seen,
    lag_ends: Timestamp,
    may_lag: bool,
}

impl Watch for Shown<'_> {
    type Observation = Option<Group>;
    type Done = Option<Group>;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Group>> {
        self.may_lag = context.clock().now() < self.lag_ends;
        view::with_tags(context, self.wanted.name()).await
    }

    fn judge(&self, group: Option<Group>) -> Status<Option<Group>> {
        let Self { wanted, seen, .. } = self;
        let waiting = |reason: &str| Status::Waiting(reason.into());
        let is_old =
            |group: &Group| seen.deleted.is_some() && group.described.creation_time <= seen.deleted;
        match (wanted.options.state, group) {
            (_, Some(group)) if is_old(&group) => waiting("AWS still shows the deleted group"),
            (State::Absent, None) => Status::Done(None),
            (State::Absent, Some(_)) if self.may_lag => {
                waiting("AWS still shows a group of that name")
            }
            (State::Absent, Some(_)) => Status::Failed(
                Finding::failed(format!(
                    "Log group {} was deleted, and something has created it again",
                    wanted.name()
                ))
                .next_step("Stop the function or service that logs to it, and run the task again."),
            ),
            (State::Present, None) => waiting("AWS does not show the group yet"),
            (State::Present, Some(group)) => {
                let steps = wanted.changes(&group).steps;
                // What a new group did not take is then planned again.
                let may_show = self.may_lag || !seen.is_new;
                if may_show && steps.iter().any(|step| wanted.would_show(&group, step)) {
                    waiting("AWS does not show the new settings yet")
                } else {
                    Status::Done(Some(group))
                }
            }
        }
    }
}
