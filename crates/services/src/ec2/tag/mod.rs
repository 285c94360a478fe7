//! The `ec2_tag` module.

pub(super) mod calls;
pub(crate) mod info;

use settle_engine::prelude::*;
use settle_engine::tag_edit::TagEdit;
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
        tags: Map<String, Value>,
        /// Whether the resource should have these tags.
        state: State => default("present").choices(&["present", "absent"]),
        /// With `state: present`, remove the tags that `tags` does not have.
        purge_tags: bool => default("false"),
    }
}

struct Retagging {
    options: Options,
    edit: TagEdit,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let is_present = options.state == State::Present;
    if options.purge_tags && !is_present {
        context.warn("`purge_tags` has no effect with `state: absent`.");
    }
    let edit = TagEdit::new(&options.tags, options.state, options.purge_tags && is_present)?;
    drive(context, &Retagging { options, edit }).await
}

async fn tags_of(reader: &Reader<'_>, resource: &str) -> Result<Tags> {
    if resource.trim().is_empty() {
        return Err(Finding::refused("`resource` is empty"));
    }
    Ok(calls::read(reader, &[resource.to_owned()]).await?.remove(resource).unwrap_or_default())
}

impl Retagging {
    fn changes(&self, held: &Held) -> TagChanges {
        let mut changes = self.edit.changes(&held.tags.clone().unwrap_or_default());
        changes.remove.retain(|key| key != LEFT_DOWN || self.options.state == State::Absent);
        changes
    }
}

impl Driven for Retagging {
    fn describe(&self) -> Description {
        let id = &self.options.resource;
        Description::new("the tags of", id, Thing::Ec2, json!({"Resources": [id]}))
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let tags = Some(tags_of(reader, &self.options.resource).await?);
        Ok(Some(Held { tags, ..Held::new(Map::new()) }))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        Ok(vec![calls::TAGGING.changing(held, &self.changes(held))])
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let changes = self.changes(before);
        let removed = changes.removed_from(&before.tags.clone().unwrap_or_default());
        if self.options.state == State::Absent || !removed.0.is_empty() {
            context.report("removed_tags", &removed);
        }
        if self.options.state == State::Present {
            context.report("added_tags", &changes.set);
        }
        context.report("tags", &after.tags.unwrap_or_default());
    }
}
