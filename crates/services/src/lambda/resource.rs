//! A function, for the driver.

use std::cell::{Cell, RefCell};

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::lambda;

use super::code::Code;
use super::publication::{self, Standing};
use super::settings::Settings;
use super::view::{self, Configuration, Function};
use crate::subject::Kind;

const TAGGING: Tagging = Tagging { add: &lambda::TAG_RESOURCE, remove: &lambda::UNTAG_RESOURCE };

#[derive(Default)]
pub(super) struct Wanted {
    pub name: String,
    pub is_absent: bool,
    pub settings: Settings,
    /// Those that were given empty, and are not managed.
    pub blanks: Settings,
    pub code: Option<Code>,
    pub architecture: Option<String>,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    pub timeout: Duration,
    /// The digest of the wanted code, once that is known.
    pub digest: RefCell<Option<String>>,
    /// How the version stands that has that code.
    pub version: RefCell<Standing>,
    /// That version is this task's.
    pub has_published: Cell<bool>,
}

fn held(function: Function) -> Held {
    let shown = &function.configuration;
    // The reply to a write that publishes has the version's ARN.
    let arn = shown.function_arn.split(':').take(7).collect::<Vec<_>>().join(":");
    Held {
        condition: shown.condition(),
        identity: json!({"RevisionId": shown.revision_id}),
        id: arn,
        revision: Some(shown.last_modified.clone()),
        tags: Some(function.tags.clone()),
        ..Held::new(function.whole)
    }
}

fn function(held: &Held) -> Result<Option<Function>> {
    held.exists().then(|| held.view()).transpose()
}

impl Driven for Wanted {
    fn describe(&self) -> Description {
        let (name, code) = (&self.name, self.code.as_ref());
        Description {
            creation: json!({"PackageType": code.map(Code::package_type).filter(|kind| *kind != "Zip")}),
            id: "FunctionArn",
            arn: Some(("lambda", format!("function:{name}"))),
            // Lambda takes no write while it works on another.
            in_turn: true,
            timeout: self.timeout,
            awaited: Some((Kind::Function.word(), "ready")),
            ..Description::new("function", name, Thing::Function, json!({"FunctionName": name}))
        }
        .living(if self.is_absent { State::Absent } else { State::Present }, &lambda::CREATE_FUNCTION, &lambda::DELETE_FUNCTION)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let Some(function) = view::find(reader, &self.name).await? else { return Ok(None) };
        let is_planned_from = function.configuration.work().is_none() || reader.check_mode();
        if let Some(code) =
            self.code.as_ref().filter(|_| is_planned_from && !self.has_published.get())
        {
            let digest = code.digest(reader, &function).await?;
            // New code gets a version of its own.
            self.version.replace(match code.field(Some(&function), digest.as_deref()).differs() {
                true => Standing::Sound,
                false => publication::standing(reader, &function.configuration).await?,
            });
            self.digest.replace(digest);
        }
        self.with_tags(reader, held(function)).await.map(Some)
    }

    async fn find_again(
        &self,
        reader: &Reader<'_>,
        known: &Held,
        options: &[String],
    ) -> Result<Option<Held>> {
        match view::find(reader, &self.name).await?.map(held) {
            Some(held) if options.iter().any(|it| it == "tags") => {
                self.with_tags(reader, held).await.map(Some)
            }
            found => Ok(found.map(|held| Held { tags: known.tags.clone(), ..held })),
        }
    }

    fn in_reply(&self, configuration: Item) -> Result<Held> {
        Held::new(members(json!({"Configuration": configuration}))).view().map(held)
    }

    /// The settings go before the code, so that the version that is published has both.
    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let function = function(held)?;
        let shown = function.as_ref().map(|it| it.configuration.clone()).unwrap_or_default();
        self.check(function.is_some().then_some(&shown))?;
        let mut fields = self.settings.fields(&shown);
        let digest = self.digest.borrow().clone().or_else(|| self.code.as_ref()?.checksum());
        let built_for = function.as_ref().map(|_| shown.architecture());
        let mut code = vec![Field::new("architecture", built_for, self.architecture.clone())];
        code.extend(
            self.code.as_ref().map(|code| code.field(function.as_ref(), digest.as_deref())),
        );
        // After a failure, what Lambda shows need not be what runs, and only a write clears it.
        let is_stuck = shown.fault().is_some() && !fields.iter().chain(&code).any(Field::differs);
        let again = |option, is_due: bool, how| {
            let field =
                Field::new(option, "failed", (is_due && !self.has_published.get()).then_some(how));
            field.compared(|_, _| Likeness::Unknown)
        };
        let status = again("status", is_stuck, "written again").warning(self.warnings(&shown));
        fields.push(
            status.sent_as(self.settings.0.clone()).set_by(&lambda::UPDATE_FUNCTION_CONFIGURATION),
        );
        code.push(again("version", *self.version.borrow() == Standing::Failed, "published again"));
        let publishing =
            |it: Field| it.sent_as(json!({"Publish": true})).set_by(&lambda::UPDATE_FUNCTION_CODE);
        fields.extend(code.into_iter().map(publishing));
        fields.push(TAGGING.field(held, self.tags.as_ref(), self.purge_tags));
        Ok(fields)
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let (operation, old) = (write.operation, function(write.held)?);
        let code = self.code.as_ref().filter(|_| operation.input.member("Publish").is_some());
        if let Some(code) = code {
            write.input.extend(code.input(old.as_ref(), self.architecture.as_deref()));
        } else if *operation != lambda::UPDATE_FUNCTION_CONFIGURATION {
            return write.send().await.map(|_| None);
        } else if self.code.is_some() && write.options.iter().any(|it| it == "status") {
            self.version.replace(Standing::Failed);
        }
        let before = write.held.revision.clone();
        let mut reply = write.send().await.map_err(|finding| explain(finding, old.as_ref()))?;
        if let Some((code, reply)) = code.zip(reply.as_mut()) {
            let shown = reply.view::<Function>()?.configuration.clone();
            self.note_version(context, code, &shown).await?;
            // A version has a time of its own, which the function need never reach.
            if shown.version != "$LATEST" && before.is_some() {
                reply.revision = before;
            }
        }
        Ok(reply)
    }

    /// What is left is whether the function and its new version can run.
    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        let (shown, version) =
            (held.view::<Function>()?.configuration.clone(), self.version.borrow().clone());
        if shown.is_idle() {
            context.warn(shown.idleness());
        }
        match (shown.fault(), version) {
            (Some(finding), _) => Err(finding),
            (None, Standing::Pending(number)) => {
                publication::wait(context, &shown, &number, self.timeout).await
            }
            (None, _) => Ok(()),
        }
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if matches!(after.condition, Condition::Foreseen) {
            context.report(
                "configuration",
                json!({"function_name": self.name, "function_arn": after.id}),
            );
        } else if after.exists() && !self.is_absent {
            if let (Standing::Pending(number), true) =
                (&*self.version.borrow(), self.has_published.get())
            {
                after.members["Configuration"]["Version"] = number.as_str().into();
            }
            context.report_all(snake_keys(after.members, &[]));
            context.report("tags", &after.tags.unwrap_or_default());
        }
    }
}

impl Wanted {
    /// GetFunction leaves the tags out if the caller may not list them, where ListTags fails.
    async fn with_tags(&self, reader: &Reader<'_>, mut held: Held) -> Result<Held> {
        if self.tags.is_some()
            && (reader.check_mode() || !matches!(held.condition, Condition::Busy(_)))
        {
            held.tags = Some(
                reader
                    .read_member(&lambda::LIST_TAGS, json!({"Resource": held.id}), "Tags")
                    .await?,
            );
        }
        Ok(held)
    }

    /// `shown` is the reply to a write of the code, or a read after a lost one.
    async fn note_version(
        &self,
        reader: &Reader<'_>,
        code: &Code,
        shown: &Configuration,
    ) -> Result<()> {
        let (name, digest) =
            (&shown.function_name, code.checksum().unwrap_or(shown.code_sha256.clone()));
        let number = match shown.version.as_str() {
            "$LATEST" => {
                let number = publication::number_of(reader, shown, &digest);
                reader.diagnostic("name the version that it published", number).await
            }
            number => Ok(Some(Some(number.to_owned()))),
        };
        // The version is there even if the search for it is interrupted.
        reader.started(match &number {
            Ok(Some(Some(number))) => format!("version {number} of function {name}"),
            _ => format!("a version of function {name}, whose number is not known"),
        });
        let number = number?.flatten();
        self.version.replace(number.map_or(Standing::Sound, Standing::Pending));
        self.digest.replace(Some(digest));
        self.has_published.set(true);
        Ok(())
    }

    fn check(&self, shown: Option<&Configuration>) -> Result<()> {
        let (name, wanted) = (&self.name, self.code.as_ref().map_or("Zip", Code::package_type));
        let package = shown.and_then(|it| it.package_type.as_deref()).unwrap_or(wanted);
        let is_rebuilt = |it: &Configuration| {
            self.architecture.as_deref().is_some_and(|wanted| wanted != it.architecture())
        };
        if package != wanted {
            Err(Finding::refused(format!("Function {name} has the package type {package}, and Lambda cannot change that to {wanted}"))
                .next_step("Delete the function first, or give the new one another name."))
        } else if self.code.is_none() && shown.is_none() {
            Err(Finding::refused(format!(
                "Function {name} does not exist, and cannot be created without code"
            ))
            .next_step("Give `zip_file`, `s3_bucket` and `s3_key`, or `image_uri`."))
        } else if self.code.is_none() && shown.is_some_and(is_rebuilt) {
            Err(Finding::refused(
                "Another `architecture` needs the code too: `zip_file`, `s3_bucket` or `image_uri`",
            ))
        } else {
            Ok(())
        }
    }

    fn warnings(&self, shown: &Configuration) -> Vec<String> {
        let name = &self.name;
        let stays =
            !self.settings.0.contains_key("VpcConfig") && !shown.vpc_config.subnet_ids.is_empty();
        let stays = stays.then(|| format!("Function {name} stays in its VPC, since `vpc_subnet_ids` is left out. `vpc_subnet_ids: []` takes it out."));
        let kept = self.blanks.fields(shown).into_iter().filter(Field::differs);
        let kept = kept.map(|it| {
            format!(
                "Function {name} keeps its `{}`, since an empty value removes nothing.",
                it.option()
            )
        });
        stays.into_iter().chain(kept).collect()
    }
}

/// A conflict passes by itself, unless it is over a state that only an invocation ends.
fn explain(finding: Finding, before: Option<&Function>) -> Finding {
    let over_idleness = finding.refusal().is_some_and(|error| error.says("inactive"));
    match before.map(|it| &it.configuration).filter(|before| over_idleness && before.is_idle()) {
        Some(idle) => Finding::failed(finding.cause.clone())
            .evidence([idle.idleness()])
            .next_step("Invoke the function once, then run the task again."),
        None => finding,
    }
}
