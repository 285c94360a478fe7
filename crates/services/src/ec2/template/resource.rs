//! A launch template, for the driver.

use futures_util::future::try_join;
use settle_engine::lookup::with_tags;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::data::{self, Sides};
use super::options::Options;
use super::view::{self, Named, Summary, Version};
use crate::ec2::tag::calls::{TAGGING, on_creation};

const VERSIONS: &str = "Versions";
const LATEST: &str = "LatestVersionNumber";

pub(super) struct Template {
    options: Options,
    named: Named,
    data: Item,
    source: Choice,
    default: Choice,
}

/// The version that an option names.
#[derive(Clone, Copy)]
enum Choice {
    Nothing,
    Latest,
    Number(u64),
}

impl Choice {
    fn read(option: &str, text: &str) -> Result<Self> {
        match text {
            "" => Ok(Self::Nothing),
            "latest" | "$Latest" => Ok(Self::Latest),
            _ => text.parse().map(Self::Number).map_err(|_| {
                Finding::refused(format!("`{option}` must be a number or `latest`, not {text:?}"))
            }),
        }
    }
}

fn versions(held: &Held) -> Vec<Version> {
    Vec::deserialize(held.member(VERSIONS)).unwrap_or_default()
}

fn default_of(versions: &[Version]) -> Option<u64> {
    versions.iter().find(|it| it.default_version).map(|it| it.version_number)
}

fn default_field(versions: &[Version], wanted: Option<u64>) -> Field {
    // A new template's first version is its default.
    Field::new("default_version", default_of(versions).unwrap_or(1), wanted)
        .sent_as(json!({"DefaultVersion": wanted.map(|it| it.to_string())}))
        .set_by(&ec2::MODIFY_LAUNCH_TEMPLATE)
}

impl Template {
    pub fn new(options: Options) -> Result<Self> {
        let named = Named::of(options.template_id.as_ref(), options.template_name.as_ref())
            .ok_or_else(|| Finding::refused("Give `template_name` or `template_id`"))?;
        let source = Choice::read("source_version", &options.source_version)?;
        let default = Choice::read("default_version", &options.default_version)?;
        Ok(Self { data: options.data(), options, named, source, default })
    }

    /// For a task that deletes only versions.
    fn unwanted(&self) -> Option<&[u64]> {
        self.options.versions_to_delete.as_deref().filter(|_| self.options.state == State::Absent)
    }

    fn no_version(&self, option: &str, number: u64) -> Finding {
        let name = self.named.text();
        Finding::refused(format!("`{option}` is {number}, and {name} has no such version"))
    }

    fn version_field(&self, versions: &[Version]) -> Result<Field> {
        let (latest, nothing) = (versions.last(), Version::default());
        let source = match self.source {
            Choice::Number(number) if latest.is_some() => {
                let found = versions.iter().find(|it| it.version_number == number);
                Some(found.ok_or_else(|| self.no_version("source_version", number))?)
            }
            Choice::Nothing => None,
            _ => latest,
        };
        let (latest, inherited) =
            (latest.unwrap_or(&nothing), &source.unwrap_or(&nothing).launch_template_data);
        let Sides { mut held, mut wanted, warnings } =
            data::compare(&latest.launch_template_data, inherited, &self.data);
        refuse_if(
            source.is_none() && self.data.is_empty(),
            "A version that has no source needs at least one setting, such as `image_id`",
        )?;
        let description = filled(self.options.version_description.as_deref());
        if let Some(description) = description {
            held.insert(
                "version_description".into(),
                filled(Some(&*latest.version_description)).into(),
            );
            wanted.insert("version_description".into(), description.into());
        }
        let mut data = self.data.clone();
        if data.is_empty() {
            // EC2 takes no version without a setting, so one of the source's is said again.
            let plain = inherited.iter().find(|(_, it)| it.is_string() || it.is_boolean());
            data.extend(plain.map(|(member, value)| (member.clone(), value.clone())));
        }
        let input = json!({
            "LaunchTemplateData": data,
            "VersionDescription": description.unwrap_or_default(),
            "SourceVersion": source.map(|it| it.version_number.to_string()),
        });
        let field = Field::several("version", held, wanted).sent_as(given(input));
        Ok(field.set_by(&ec2::CREATE_LAUNCH_TEMPLATE_VERSION).warning(warnings))
    }

    /// EC2 does not delete the default version, so another becomes that first.
    fn pruning(&self, versions: &[Version], unwanted: &[u64]) -> Result<Vec<Field>> {
        let (going, staying): (Vec<u64>, Vec<u64>) =
            versions.iter().map(|it| it.version_number).partition(|it| unwanted.contains(it));
        let loses_default = default_of(versions).is_some_and(|it| going.contains(&it));
        let successor = match self.default {
            _ if !loses_default => None,
            _ if staying.is_empty() => {
                let step = "To delete the template itself, leave `versions_to_delete` out.";
                return Err(
                    Finding::refused("`versions_to_delete` has every version").next_step(step)
                );
            }
            Choice::Latest => staying.last().copied(),
            Choice::Number(number) if staying.contains(&number) => Some(number),
            _ => {
                let cause = "`versions_to_delete` has the default version, and `default_version` names none that stays";
                return Err(Finding::refused(cause));
            }
        };
        let texts = Vec::from_iter(going.iter().map(|it| json!(it.to_string())));
        let deletion = Field::new("versions_to_delete", going, Some(json!([]))).listing(
            &ec2::DELETE_LAUNCH_TEMPLATE_VERSIONS,
            VERSIONS,
            &texts,
        );
        Ok(vec![default_field(versions, successor), deletion])
    }

    fn report_deletion(&self, context: &Context<'_>, before: &Held, after: &Held) {
        let (left, summary) = (versions(after), before.view::<Summary>().unwrap_or_default());
        let Summary { launch_template_id: id, launch_template_name: name, .. } = &summary;
        let is_deleted = |it: &Version| match self.unwanted() {
            Some(unwanted) if context.check_mode() => unwanted.contains(&it.version_number),
            Some(_) => left.iter().all(|other| other.version_number != it.version_number),
            None => !it.default_version && (context.check_mode() || !after.exists()),
        };
        let deleted = versions(before).into_iter().filter(is_deleted).map(|it| {
            json!({"launch_template_id": id, "launch_template_name": name, "version_number": it.version_number})
        });
        context.report("deleted_versions", deleted.collect::<Value>());
        let is_gone = self.unwanted().is_none() && (context.check_mode() || !after.exists());
        let mut template = if is_gone { before.members.clone() } else { Item::new() };
        template.retain(|member, _| member != VERSIONS && member != "Tags");
        context.report("deleted_template", snake_keys(template, &[]));
    }
}

impl Driven for Template {
    fn describe(&self) -> Description {
        let name = self.named.text();
        let about = Description {
            id: "LaunchTemplateId",
            creation: json!({"LaunchTemplateName": name}),
            // Only a version that exists can become the default.
            in_turn: true,
            if_fixed: "Give only one of `template_id` and `template_name`.",
            ..Description::new("launch template", name, Thing::LaunchTemplate, Value::Null)
        };
        if self.unwanted().is_some() {
            return about;
        }
        about.living(self.options.state, &ec2::CREATE_LAUNCH_TEMPLATE, &ec2::DELETE_LAUNCH_TEMPLATE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let (found, listed) =
            try_join(self.named.find(reader), self.named.versions(reader)).await?;
        let Some(mut members) = found else { return Ok(None) };
        members.insert(VERSIONS.into(), listed.into());
        let mut held = self.in_reply(members)?;
        let (summary, all) = (held.view::<Summary>()?, versions(&held));
        let latest = all.last().map_or(0, |it| it.version_number);
        if summary.latest_version_number < latest
            || default_of(&all) != Some(summary.default_version_number)
        {
            held.condition = Condition::Busy("EC2 does not show all of its versions yet".into());
        }
        Ok(Some(held))
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        let mut held = Held::new(members);
        let latest = versions(&held).last().map(|it| it.version_number);
        let latest = latest.or(held.member(LATEST).as_u64()).filter(|_| self.unwanted().is_none());
        held.revision = latest.map(|number| format!("{number:020}"));
        held.born = Moment::deserialize(held.member("CreateTime")).ok().map(|it| it.0.as_second());
        held.tags = Some(Tags::deserialize(held.member("Tags")).unwrap_or_default());
        Ok(held)
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (options, all) = (&self.options, versions(held));
        if let Some(unwanted) = self.unwanted() {
            return self.pruning(&all, unwanted);
        }
        if let (Named::Id(id), false) = (&self.named, held.exists()) {
            let cause = format!("There is no launch template {id}");
            return Err(
                Finding::refused(cause).next_step("To create one, give `template_name` alone.")
            );
        }
        let version = self.version_field(&all)?;
        let latest = all.last().map_or(0, |it| it.version_number) + u64::from(version.differs());
        let default = match self.default {
            Choice::Nothing => None,
            Choice::Latest => Some(latest.max(1)),
            Choice::Number(it)
                if it == latest || all.iter().any(|own| own.version_number == it) =>
            {
                Some(it)
            }
            Choice::Number(number) => return Err(self.no_version("default_version", number)),
        };
        let tags = options.tags.as_ref();
        let created = tags.and_then(|tags| on_creation(tags, &["launch-template"]));
        let name = filled(options.template_name.as_deref()).filter(|_| held.exists());
        Ok(vec![
            Field::new("template_name", held.member("LaunchTemplateName").clone(), name),
            version,
            default_field(&all, default),
            (TAGGING.field(held, tags, options.purge_tags))
                .sent_as(json!({"TagSpecifications": created})),
        ])
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let (before, is_creation) = (write.held, write.is(&ec2::CREATE_LAUNCH_TEMPLATE));
        let Some(reply) = write.send().await? else { return Ok(None) };
        if is_creation || reply.members.contains_key(VERSIONS) {
            return Ok(Some(reply));
        }
        let (number, error) = (reply.member("VersionNumber"), reply.member("ResponseError"));
        if !error.is_null() && error["Code"] != "launchTemplateVersionDoesNotExist" {
            let reason = error["Message"].as_str().unwrap_or_default();
            return Err(Finding::failed(format!("EC2 did not delete version {number}: {reason}")));
        }
        // The other replies show too little of the template to stand for it.
        if !reply.members.contains_key("LaunchTemplateData") {
            return Ok(None);
        }
        context.started(format!("version {number} of launch template {}", self.named.text()));
        let mut members = before.members.clone();
        if let Some(Value::Array(all)) = members.get_mut(VERSIONS) {
            all.push(reply.members.into());
        }
        Ok(Some(Held { id: reply.id, ..self.in_reply(members)? }))
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        if let Some(latest) = versions(held).last() {
            context.doubts().remember(&view::record(&held.id), &latest.version_number);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, before: &Held, mut after: Held) {
        if self.options.state == State::Absent {
            return self.report_deletion(context, before, &after);
        }
        if matches!(after.condition, Condition::Foreseen) {
            let id = context.would_make_unnamed(Thing::LaunchTemplate, 1, 17).concat();
            let template = json!({"launch_template_id": format!("lt-{id}"), "launch_template_name": self.named.text()});
            let result = json!({"template": template, "latest_version": 1, "default_version": 1});
            return context.report_all(members(result));
        } else if !after.exists() {
            return;
        }
        let (all, summary) = (versions(&after), after.view::<Summary>().unwrap_or_default());
        let latest = all.last().map_or(summary.latest_version_number, |it| it.version_number);
        if context.check_mode() && self.version_field(&all).is_ok_and(|it| it.differs()) {
            let names = [&*summary.launch_template_id, &*summary.launch_template_name];
            let next = u32::try_from(latest + 1).unwrap_or(u32::MAX);
            context.would_make_revision(Thing::LaunchTemplate, &names, next);
        }
        let listed = after.members.shift_remove(VERSIONS).unwrap_or_else(|| json!([]));
        let shown = snake_keys(members(json!({VERSIONS: listed})), &[]);
        let numbered = |number: u64| {
            let mut all = shown["versions"].as_array().into_iter().flatten();
            all.find(|it| it["version_number"] == number).cloned()
        };
        context.report_all(given(json!({
            "template": with_tags(after.members),
            "default_template": numbered(summary.default_version_number),
            "latest_template": numbered(latest),
            "default_version": summary.default_version_number,
            "latest_version": latest,
        })));
        context.report_all(shown);
    }
}
