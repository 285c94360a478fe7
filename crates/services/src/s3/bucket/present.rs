//! `state: present`: the bucket exists, and shows every setting that the task gives.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_engine::context::{Context, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::{READ_BACK, STALE_READS};
use settle_engine::view::members;
use settle_engine::wait::{Status, Wait, Watch};
use settle_wire::api::s3;
use settle_wire::model::Operation;

use super::options::Options;
use super::setting::{KINDS, Kind, OWNERSHIP, POLICY, PUBLIC_ACCESS, Setting};
use super::{Existence, exists};
use crate::s3::locate::FIRST_REGION;
use crate::s3::{has_code, is_not_offered, is_unavailable};

/// Other writes are under way, or one whose reply was lost has been carried out.
const MOVED: &[&str] = &["OperationAborted", "BucketAlreadyOwnedByYou", "NoSuchConfiguration"];
/// The refusals of a public access block and of enforced ownership.
const GUARDED: &[&str] = &["AccessDenied", "AccessControlListNotSupported"];
const GUARD_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Bucket<'a> {
    options: &'a Options,
    /// By this task. It outlives a conflict.
    is_written: AtomicBool,
}

#[derive(Default)]
pub(super) struct Observed {
    exists: bool,
    /// Those that could be read, by name.
    settings: BTreeMap<&'static str, Box<dyn Setting>>,
    /// When this task changed a guard, which S3 may go on enforcing for a while.
    guard_changed: Option<Timestamp>,
}

pub(super) enum Step {
    Create,
    Set(&'static Kind),
}

impl Resource for Bucket<'_> {
    type Observed = Observed;
    type Step = Step;
    const READS_BACK_ITS_CREATION: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        match exists(context, &self.options.name).await? {
            true => self.read_settings(context).await,
            false => Ok(Observed::default()),
        }
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let (options, mut plan) = (self.options, Plan::nothing());
        if !observed.exists {
            plan.steps.push(Step::Create);
            plan.diff.add("state", "absent", "present");
        }
        let mut asked: Vec<&Kind> = KINDS.iter().filter(|kind| (kind.is_asked)(options)).collect();
        // S3 turns ACLs off only once they grant nothing.
        if options.turns_acls_off() {
            asked.sort_by_key(|kind| kind.name != "ACL");
        }
        for kind in asked {
            let change = match observed.settings.get(kind.name) {
                Some(setting) => setting.admit(options).and_then(|()| setting.change(options))?,
                None => kind.unset()?.change(options)?,
            };
            // What a new bucket starts with is known only once it exists.
            if !change.diff.is_empty() || !observed.exists {
                plan.steps.push(Step::Set(kind));
                plan.diff.extend(change.diff);
                plan.warnings.extend(change.doubt.map(str::to_owned));
            }
        }
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let done = match step {
            Step::Create => self.create(context, observed).await,
            Step::Set(kind) => self.set(context, kind, observed).await,
        };
        done.map_err(|finding| finding.conflict_if(|error| MOVED.contains(&error.code.as_str())))
    }

    /// Each step has waited, since the next may depend on it.
    async fn wait(&self, _: &Context<'_>, _: &mut Observed) -> Result<()> {
        Ok(())
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        (!observed.exists).then(|| format!("bucket {}", self.options.name))
    }

    async fn foresee(&self, context: &Context<'_>, observed: &Observed) -> Result<()> {
        if !observed.exists {
            context.would_make(Thing::Bucket, &[&self.options.name]);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        context.report("name", self.options.name.as_str());
        for kind in &KINDS {
            let setting = observed.settings.get(kind.name);
            context.report_all(setting.map_or_else(|| kind.unknown(), |it| members(it.report())));
        }
    }
}

impl<'a> Bucket<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, is_written: false.into() }
    }

    async fn read_settings(&self, context: &Context<'_>) -> Result<Observed> {
        let reads: Vec<_> = KINDS.iter().map(|kind| self.read(context, kind)).collect();
        let read = KINDS.iter().zip(try_join_all(reads).await?);
        let settings = read.filter_map(|(kind, setting)| Some((kind.name, setting?))).collect();
        Ok(Observed { exists: true, settings, guard_changed: None })
    }

    async fn read(&self, context: &Context<'_>, kind: &Kind) -> Result<Option<Box<dyn Setting>>> {
        match kind.read(context, &self.options.name).await {
            Err(finding) if !(kind.is_asked)(self.options) && is_unavailable(&finding) => {
                context.go_without(&format!("report the bucket's {}", kind.name), &finding);
                Ok(None)
            }
            // Of a policy, S3 says the same to a caller from another account.
            Err(finding) if is_not_offered(&finding) && kind.name != POLICY => {
                self.off(kind, finding).map(Some)
            }
            read => read.map(Some),
        }
    }

    /// What cannot be on is off.
    fn off(&self, kind: &Kind, refusal: Finding) -> Result<Box<dyn Setting>> {
        let unset = kind.unset()?;
        let diff = unset.change(self.options)?.diff;
        let Some(field) = diff.fields().first().copied() else { return Ok(unset) };
        let (name, said) = (&self.options.name, refusal.cause.clone());
        Err(refusal
            .with_cause(format!("S3 does not offer {} for bucket {name}", kind.name))
            .evidence([said])
            .next_step(format!("Leave `{field}` out, or use a region that offers it.")))
    }

    async fn create(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let name = self.options.name.as_str();
        let region = context.region().filter(|region| *region != FIRST_REGION);
        let input = json!({
            "Bucket": name,
            "CreateBucketConfiguration": region.map(|region| json!({"LocationConstraint": region})),
            "ObjectLockEnabledForBucket": self.options.object_lock_enabled.filter(|on| *on),
        });
        let existence = Existence { name, wanted: true };
        self.is_written.store(true, Ordering::Relaxed);
        context.write_once(&s3::CREATE_BUCKET, input, existence).await?;
        context.made(Thing::Bucket, name, &[]);
        context.started(format!("bucket {name}"));
        existence.wait(context).await?;
        *observed = self.read_settings(context).await?;
        Ok(())
    }

    async fn set(
        &self,
        context: &Context<'_>,
        kind: &'static Kind,
        observed: &mut Observed,
    ) -> Result<()> {
        let Some(setting) = observed.settings.get(kind.name) else { return Ok(()) };
        setting.admit(self.options)?;
        let change = setting.change(self.options)?;
        if change.diff.is_empty() {
            return Ok(());
        }
        let before = change.doubt.map(|_| setting.report());
        let is_only_write = !self.is_written.swap(true, Ordering::Relaxed);
        for (operation, mut input) in change.writes {
            input["Bucket"] = self.options.name.as_str().into();
            write(context, operation, input, observed.guard_changed).await?;
        }
        let subject = format!("the {} of bucket {}", kind.name, self.options.name);
        let lag_ends = context.clock().after(STALE_READS);
        let mut shown = Shown { kind, options: self.options, before, lag_ends, may_lag: true };
        let setting = Wait::new(subject, READ_BACK).run(context, &mut shown).await?;
        if is_only_write && shown.before == Some(setting.report()) {
            context.mark_unchanged();
        }
        observed.settings.insert(kind.name, setting);
        if [PUBLIC_ACCESS, OWNERSHIP].contains(&kind.name) {
            observed.guard_changed = Some(context.clock().now());
        }
        Ok(())
    }
}

async fn write(
    context: &Context<'_>,
    operation: &'static Operation,
    input: Value,
    guard_changed: Option<Timestamp>,
) -> Result<()> {
    loop {
        let may_lag = guard_changed.is_some_and(|at| context.clock().since(at) < STALE_READS);
        match context.write_repeated::<IgnoredAny>(operation, input.clone()).await {
            // Its reply was lost, and the next attempt refused: another look tells what it did.
            Err(doubt) if doubt.is_unanswered_write() => {
                context.mark_changed();
                return Err(doubt.into_conflict());
            }
            Err(finding) if may_lag && has_code(&finding, GUARDED) => {
                context.progress("S3 may still enforce the bucket's earlier settings");
                context.pause(GUARD_PAUSE).await?;
            }
            written => return written.map(drop),
        }
    }
}

struct Shown<'a> {
    kind: &'static Kind,
    options: &'a Options,
    /// What S3 showed before the write, if that may have been what is wanted.
    before: Option<Value>,
    lag_ends: Timestamp,
    may_lag: bool,
}

impl Watch for Shown<'_> {
    type Observation = Box<dyn Setting>;
    type Done = Box<dyn Setting>;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Box<dyn Setting>> {
        self.may_lag = context.clock().now() < self.lag_ends;
        self.kind.read(context, &self.options.name).await
    }

    fn judge(&self, setting: Box<dyn Setting>) -> Status<Box<dyn Setting>> {
        match setting.change(self.options) {
            Ok(change) if change.diff.is_empty() => Status::Done(setting),
            Ok(change) if change.doubt.is_some() => {
                match self.may_lag && self.before == Some(setting.report()) {
                    true => Status::Waiting("S3 shows what it did before the write".into()),
                    false => Status::Done(setting),
                }
            }
            Ok(change) => {
                Status::Waiting(format!("S3 shows another {}", change.diff.fields().join(", ")))
            }
            Err(finding) => Status::Failed(finding),
        }
    }
}
