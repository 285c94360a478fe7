//! `state: present`: the function exists as asked, and Lambda has finished with it.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use settle_engine::context::{Context, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::finding::{Finding, Result};
use settle_engine::naming::snake_keys;
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::view::given;
use settle_engine::wait::Wait;
use settle_wire::AwsError;
use settle_wire::api::lambda;
use settle_wire::model::Operation;

use super::code::Code;
use super::publication::{self, Standing};
use super::readiness::Quiet;
use super::settings::Settings;
use super::view::{self, Configuration, Function};
use super::written::{self, Tagged, Write, Written};

pub(super) struct Wanted {
    pub name: String,
    pub settings: Settings,
    /// Those that were given empty, and are not managed.
    pub blanks: Settings,
    pub code: Option<Code>,
    pub architecture: Option<String>,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    pub timeout: Duration,
    /// The version that this task made. It outlives a conflict.
    pub published: Mutex<Option<String>>,
    /// The digest of the code that this task created the function with.
    pub created: OnceLock<String>,
}

pub(super) struct Observed {
    function: Option<Function>,
    tags: Tags,
    /// Of the wanted code.
    digest: Option<String>,
    version: Standing,
}

pub(super) enum Step {
    Create,
    Configure(Settings),
    Deploy,
    Tag(TagChanges),
}

pub(super) fn is_conflict(error: &AwsError) -> bool {
    ["ResourceConflictException", "PreconditionFailedException"].contains(&error.code.as_str())
}

impl Resource for Wanted {
    type Observed = Observed;
    type Step = Step;

    /// An update in flight may yet be undone, so the plan is made once it has ended.
    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        let mut function = view::find(context, &self.name).await?;
        if !context.check_mode()
            && function.as_ref().is_some_and(|it| it.configuration.work().is_some())
        {
            function = self.waiting().run(context, &mut Quiet(&self.name)).await?;
        }
        if function.is_none() && self.code.is_none() {
            context.unless_foreseen(Thing::Function, &self.name)?;
        }
        let tags = match (&function, &self.tags) {
            (Some(function), Some(_)) => {
                written::tags(context, &function.configuration.function_arn).await?
            }
            (Some(function), None) => function.tags.clone(),
            (None, _) => Tags::default(),
        };
        let digest = match (&self.code, self.created.get()) {
            (Some(Code::Object(_) | Code::Image(_)), Some(digest)) => Some(digest.clone()),
            (Some(code), _) => code.digest(context, function.as_ref()).await?,
            (None, _) => None,
        };
        // New code gets a version of its own, and the one that this task published is waited for.
        let keeps_code = |function: &&Function| {
            let is_same =
                |code: &Code| code.diff_from(Some(*function), digest.as_deref()).is_empty();
            self.code.as_ref().is_some_and(is_same) && self.published().is_none()
        };
        let version = match function.as_ref().filter(keeps_code) {
            Some(function) => publication::standing(context, &function.configuration).await?,
            None => Standing::Sound,
        };
        Ok(Observed { function, tags, digest, version })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let function = observed.function.as_ref();
        let mut plan = match function {
            Some(function) => self.plan_update(function, observed.digest.as_deref())?,
            None => self.plan_creation(observed.digest.as_deref())?,
        };
        if observed.version == Standing::Failed
            && !plan.steps.iter().any(|it| matches!(it, Step::Deploy))
        {
            plan.steps.push(Step::Deploy);
            plan.diff.add("version", "failed", "published again");
        }
        if let Some(wanted) = &self.tags {
            let changes = observed.tags.changes_to(wanted, self.purge_tags);
            plan.diff.add("tags", &observed.tags, &observed.tags.after(&changes));
            if function.is_some() && !changes.is_empty() {
                plan.steps.push(Step::Tag(changes));
            }
        }
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let code = || self.code.as_ref().map(Code::members).unwrap_or_default();
        let architectures = self.architecture.as_ref().map(|architecture| [architecture]);
        match step {
            Step::Create => {
                let settings = self.settings.for_creation();
                let mut input = given(json!({
                    "Publish": true,
                    "PackageType": self.code.as_ref().map(Code::package_type).filter(|kind| *kind != "Zip"),
                    "Architectures": architectures,
                    "Tags": self.tags.as_ref().filter(|tags| !tags.0.is_empty()),
                }));
                input.insert("Code".into(), code().into());
                self.write(context, &lambda::CREATE_FUNCTION, input, &settings, observed).await
            }
            Step::Configure(settings) => {
                self.write(
                    context,
                    &lambda::UPDATE_FUNCTION_CONFIGURATION,
                    Map::new(),
                    &settings,
                    observed,
                )
                .await
            }
            Step::Deploy => {
                let current = observed.function.as_ref().map(|it| &it.configuration.architectures);
                let kept = current.and_then(|current| current.first()).map(|first| [first]);
                // Without its key, Lambda would put the new zip under a key of AWS's own.
                let key = observed.function.as_ref().map(|it| &it.code.source_kms_key_arn);
                let mut input = given(json!({
                    "Publish": true,
                    "Architectures": architectures.or(kept),
                    "SourceKMSKeyArn": key,
                }));
                input.extend(code());
                self.write(
                    context,
                    &lambda::UPDATE_FUNCTION_CODE,
                    input,
                    &Settings::default(),
                    observed,
                )
                .await
            }
            Step::Tag(changes) => {
                let arn =
                    observed.function.as_ref().map_or("", |it| &it.configuration.function_arn);
                retag(context, arn, &changes)
                    .await
                    .map_err(|finding| finding.conflict_if(is_conflict))?;
                observed.tags =
                    self.waiting().run(context, &mut Tagged { arn, changes: &changes }).await?;
                Ok(())
            }
        }
    }

    /// Each write has been waited for. What is left is whether the function and its new version can run.
    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let Some(shown) = observed.function.as_ref().map(|it| &it.configuration) else {
            return Ok(());
        };
        if shown.is_idle() {
            context.warn(shown.idleness());
        }
        if let Some(finding) = shown.fault() {
            return Err(finding.scrubbed(|text| context.scrub(text)));
        }
        let published = self.published().clone();
        match (&published, &observed.version) {
            (Some(number), _) | (None, Standing::Pending(number)) => {
                publication::wait(context, shown, number, self.timeout).await
            }
            (None, _) => Ok(()),
        }
    }

    fn has_missed_a_change(&self, observed: &Observed) -> bool {
        let changes = |wanted| observed.tags.changes_to(wanted, self.purge_tags);
        self.tags.as_ref().is_some_and(|wanted| !changes(wanted).is_empty())
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        observed.function.is_none().then(|| format!("function {}", self.name))
    }

    fn can_show(&self, observed: &Observed, step: &Step) -> bool {
        match (step, &observed.function) {
            (Step::Configure(settings), Some(function)) => {
                !settings.disproved_by(&function.configuration).is_empty()
            }
            _ => true,
        }
    }

    async fn foresee(&self, context: &Context<'_>, observed: &Observed) -> Result<()> {
        if observed.function.is_none() {
            let arn = match self.name.starts_with("arn:") {
                true => self.name.clone(),
                false => context.would_be_arn("lambda", &format!("function:{}", self.name)).await?,
            };
            context.would_make(Thing::Function, &[&self.name, &arn]);
            context
                .report("configuration", json!({"function_name": self.name, "function_arn": arn}));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        let Some(function) = observed.function else { return };
        let mut whole = function.whole;
        if let Some((configuration, version)) =
            whole.get_mut("Configuration").zip(self.published().clone())
        {
            configuration["Version"] = version.into();
        }
        context.report_all(snake_keys(whole, &[]));
        context.report("tags", &observed.tags);
    }
}

impl Wanted {
    fn published(&self) -> MutexGuard<'_, Option<String>> {
        self.published.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn waiting(&self) -> Wait {
        Wait::new(format!("function {}", self.name), self.timeout)
    }

    /// Makes one write and waits for its end, since Lambda takes no other until then.
    async fn write(
        &self,
        context: &Context<'_>,
        operation: &'static Operation,
        mut input: Map<String, Value>,
        settings: &Settings,
        observed: &mut Observed,
    ) -> Result<()> {
        let before = observed.function.as_ref().map(|function| function.configuration.clone());
        let revision = before.as_ref().and_then(|before| before.revision_id.as_deref());
        input.extend(given(json!({"FunctionName": self.name, "RevisionId": revision})));
        input.extend(settings.0.clone());
        let writes_code = *operation != lambda::UPDATE_FUNCTION_CONFIGURATION;
        let is_zip = writes_code && matches!(self.code, Some(Code::Zip { .. }));
        let checksum = observed.digest.as_deref().filter(|_| is_zip);
        let write =
            Write { name: &self.name, before: before.as_ref(), settings, writes_code, checksum };
        let reply = context.write_once(operation, input.into(), write).await;
        let reply = reply.map_err(|finding| explain_refusal(finding, before.as_ref()))?;
        if before.is_none() {
            context.made(Thing::Function, &reply.function_arn, &[&reply.function_name, &self.name]);
            context.started(format!("function {}", reply.function_name));
        }
        if reply.version != "$LATEST" {
            *self.published() = Some(reply.version.clone());
            context
                .started(format!("version {} of function {}", reply.version, reply.function_name));
        }
        let function = self.waiting().run(context, &mut Written { write, reply: &reply }).await?;
        if before.is_none() {
            observed.tags = self.tags.clone().unwrap_or_default();
            if let Some(code) = &self.code {
                self.created.get_or_init(|| code.digest_in(&function).to_owned());
            }
        }
        let shown = &observed.function.insert(function).configuration;
        if let Some(finding) = shown.failed_update() {
            return Err(finding.scrubbed(|text| context.scrub(text)));
        }
        let mut different = settings.disproved_by(shown).diff_from(&Settings::of(shown));
        if let Some(wanted) = self.architecture.as_deref().filter(|_| writes_code) {
            different.add("architecture", shown.architecture(), wanted);
        }
        // What a new function did not take is planned again.
        if different.is_empty() || before.is_none() {
            return Ok(());
        }
        let fields = different.fields().join(", ");
        Err(Finding::failed(format!(
            "Lambda accepted the change to function {}, but shows other values for: {fields}",
            self.name
        )))
    }
}

/// A conflict passes by itself, unless it is over a state that only an invocation ends.
fn explain_refusal(finding: Finding, before: Option<&Configuration>) -> Finding {
    let over_idleness = finding.refusal().is_some_and(|error| error.says("inactive"));
    match before.filter(|before| over_idleness && before.is_idle()) {
        Some(idle) => finding
            .evidence([idle.idleness()])
            .next_step("Invoke the function once, then run the task again."),
        None => finding.conflict_if(is_conflict),
    }
}

/// Removals go first, so that the limit of 50 tags is not passed on the way.
async fn retag(context: &Context<'_>, arn: &str, changes: &TagChanges) -> Result<()> {
    if !changes.remove.is_empty() {
        let input = json!({"Resource": arn, "TagKeys": changes.remove});
        context.write::<IgnoredAny>(&lambda::UNTAG_RESOURCE, input).await?;
    }
    if !changes.set.0.is_empty() {
        let input = json!({"Resource": arn, "Tags": changes.set});
        context.write::<IgnoredAny>(&lambda::TAG_RESOURCE, input).await?;
    }
    Ok(())
}
