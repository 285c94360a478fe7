//! Reads one log group.

use serde::Deserialize;
use serde_json::{Value, json};
use settle_engine::context::{Context, unless_absent, view};
use settle_engine::finding::Result;
use settle_engine::tags::Tags;
use settle_engine::view::Described;
use settle_wire::Pages;
use settle_wire::api::logs;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    log_group_name: String,
    pub creation_time: Option<i64>,
    pub retention_in_days: Option<i64>,
    pub kms_key_id: Option<String>,
}

#[derive(Clone)]
pub(super) struct Group {
    pub described: Described<View>,
    /// `None` if the caller may not read them.
    pub tags: Option<Tags>,
}

#[derive(Deserialize)]
struct TagList {
    #[serde(default)]
    tags: Tags,
}

/// AWS lists by prefix, in order of name, so the group comes first or not at all.
pub(super) async fn describe(context: &Context<'_>, name: &str) -> Result<Option<Described<View>>> {
    let operation = &logs::DESCRIBE_LOG_GROUPS;
    let mut pages = Pages::new(operation, json!({"logGroupNamePrefix": name}));
    while let Some(input) = pages.next_input() {
        let page = pages.accept(context.read::<Value>(operation, input.clone()).await?);
        if !page.is_empty() {
            let groups: Vec<Described<View>> = view(operation, page.into())?;
            return Ok(groups.into_iter().find(|group| group.log_group_name == name));
        }
    }
    Ok(None)
}

pub(super) async fn with_tags(context: &Context<'_>, name: &str) -> Result<Option<Group>> {
    let Some(described) = describe(context, name).await? else { return Ok(None) };
    let operation = &logs::LIST_TAGS_LOG_GROUP;
    let list = context.read::<TagList>(operation, json!({"logGroupName": name}));
    let list = unless_absent(operation, context.optional("read the log group's tags", list).await)?;
    Ok(list.map(|list| Group { described, tags: list.map(|list| list.tags) }))
}
