//! The `ec2_tag` module.

pub(super) mod calls;
pub(crate) mod info;

use std::collections::BTreeMap;

use serde_json::Value;
use settle_engine::context::Context;
use settle_engine::converge::{Plan, Resource, converge};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, State, coerce, options};
use settle_engine::patience::READ_BACK;
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::wait::{Status, Wait, Watch};
use settle_wire::api::ec2;

/// Marks an instance that a resize stopped and could not start again.
pub(super) const LEFT_DOWN: &str = "settle:left-down";

/// No purge takes [`LEFT_DOWN`] away.
pub(super) fn changes(current: &Tags, wanted: &Tags, purge: bool) -> TagChanges {
    let mut changes = current.changes_to(wanted, purge);
    changes.remove.retain(|key| key != LEFT_DOWN);
    changes
}

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_tag",
    former_names: &[],
    summary: "Sets or removes tags on any EC2 resource.",
    notes: &["It returns when AWS shows the new tags. Numbers and booleans become text in the same way whether they are set or removed."],
    options: Options::OPTIONS,
    returns: &[
        ("tags", "All of the resource's tags. In check mode, as they are."),
        ("added_tags", "With `state: present`: the tags that were set."),
        ("removed_tags", "The tags that were removed. With `state: present`, only if there are any."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_TAGS, "always"),
        Permission::needed(&ec2::CREATE_TAGS, "setting tags"),
        Permission::needed(&ec2::DELETE_TAGS, "removing tags"),
    ],
    example: "\
- amazon.aws.ec2_tag:
    resource: vol-0123456789abcdef0
    tags: {team: payments, shard: 12}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The resource's id.
        resource: String,
        /// The tags. With `state: absent`, a tag goes only if its value is the one given; a key
        /// with no value goes whatever it holds.
        tags: BTreeMap<String, Value> as (Kind::Mapping),
        /// Whether the resource should have these tags.
        state: State => default("present").choices(&["present", "absent"]),
        /// With `state: present`, remove the tags that `tags` does not have.
        purge_tags: bool => default("false"),
    }
}

struct Tagging {
    resource: String,
    tags: BTreeMap<String, Option<String>>,
    state: State,
    purge: bool,
}

struct Seen {
    first: Tags,
    latest: Tags,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { resource, tags, state, purge_tags: purge } = arguments.parse()?;
    let tag = |(key, value): (String, Value)| match coerce::text(&value) {
        None if !value.is_null() => {
            let found = coerce::type_of(&value);
            Err(Finding::refused(format!("`tags.{key}` must be text, not {found}")))
        }
        text => Ok((key, text)),
    };
    let tags = tags.into_iter().map(tag).collect::<Result<_>>()?;
    if purge && state == State::Absent {
        context.warn("`purge_tags` has no effect with `state: absent`.");
    }
    converge(context, Tagging { resource, tags, state, purge }).await
}

async fn tags_of(context: &Context<'_>, resource: &str) -> Result<Tags> {
    if resource.trim().is_empty() {
        return Err(Finding::refused("`resource` is empty"));
    }
    Ok(calls::read(context, &[resource.to_owned()]).await?.remove(resource).unwrap_or_default())
}

impl Tagging {
    fn changes(&self, current: &Tags) -> TagChanges {
        if self.state == State::Present {
            let tag = |(key, value): (String, Option<String>)| (key, value.unwrap_or_default());
            let wanted = Tags(self.tags.clone().into_iter().map(tag).collect());
            return changes(current, &wanted, self.purge);
        }
        let goes = |(key, value): &(&String, &String)| {
            self.tags.get(*key).is_some_and(|given| given.as_ref().is_none_or(|it| it == *value))
        };
        let remove = current.0.iter().filter(goes).map(|(key, _)| key.clone()).collect();
        TagChanges { set: Tags::default(), remove }
    }
}

impl Resource for Tagging {
    type Observed = Seen;
    type Step = TagChanges;

    async fn observe(&self, context: &Context<'_>) -> Result<Seen> {
        let tags = tags_of(context, &self.resource).await?;
        Ok(Seen { first: tags.clone(), latest: tags })
    }

    fn plan(&self, seen: &Seen) -> Result<Plan<TagChanges>> {
        let (changes, mut diff) = (self.changes(&seen.first), Diff::default());
        diff.add("tags", &seen.first, &seen.first.after(&changes));
        Ok(if changes.is_empty() { Plan::nothing() } else { Plan::single(changes, diff) })
    }

    async fn act(&self, context: &Context<'_>, changes: TagChanges, _: &mut Seen) -> Result<()> {
        calls::write(context, std::slice::from_ref(&self.resource), &changes).await
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let changes = self.changes(&seen.first);
        if !changes.is_empty() {
            let wait = Wait::new(format!("the tags of {}", self.resource), READ_BACK);
            seen.latest = wait.run(context, &mut Shown(&self.resource, changes)).await?;
        }
        Ok(())
    }

    fn has_missed_a_change(&self, seen: &Seen) -> bool {
        !self.changes(&seen.latest).is_empty()
    }

    fn report(&self, context: &Context<'_>, Seen { first, latest }: Seen) {
        let (changes, mut removed) = (self.changes(&first), first);
        removed.0.retain(|key, _| changes.remove.contains(key));
        if self.state == State::Absent || !removed.0.is_empty() {
            context.report("removed_tags", &removed);
        }
        if self.state == State::Present {
            context.report("added_tags", &changes.set);
        }
        context.report("tags", &latest);
    }
}

struct Shown<'a>(&'a str, TagChanges);

impl Watch for Shown<'_> {
    type Observation = Tags;
    type Done = Tags;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Tags> {
        tags_of(context, self.0).await
    }

    fn judge(&self, tags: Tags) -> Status<Tags> {
        if self.1.shown_in(&tags) {
            Status::Done(tags)
        } else {
            Status::Waiting("AWS does not show the new tags yet".into())
        }
    }
}
