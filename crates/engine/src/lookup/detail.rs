//! What a further call says about each item of a list.

use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use settle_wire::model::{Operation, Shape};

use super::{Item, side_by_side, text};
use crate::context::{Reader, unless_absent};
use crate::finding::Result;
use crate::tags::Tags;
use crate::view::members;

pub struct Detail {
    operation: &'static Operation,
    id: &'static str,
    input: Value,
    /// The member of the reply that is wanted.
    member: &'static str,
    /// Where that goes in the item. Attributes go nowhere in particular: each becomes a member.
    key: Option<&'static str>,
    inner: Vec<Detail>,
    optional: bool,
    skipped_on: Option<&'static str>,
}

impl Detail {
    /// Calls `operation` with the item's member `id`, and adds what it lists to the item.
    pub fn new(operation: &'static Operation, id: &'static str) -> Self {
        let first = || operation.output.members.first().map_or("", |member| member.name);
        let member = operation.paging.map_or_else(first, |paging| paging.items);
        Self {
            operation,
            id,
            input: json!({}),
            member,
            key: Some(member),
            inner: Vec::new(),
            optional: false,
            skipped_on: None,
        }
    }

    /// For EC2's calls that give one attribute at a time, under `member`.
    pub fn attribute(self, attribute: &str, member: &'static str) -> Self {
        Self { input: json!({"Attribute": attribute}), member, key: Some(member), ..self }
    }

    /// Adds it under another name than the reply's.
    pub fn under(self, key: &'static str) -> Self {
        Self { key: Some(key), ..self }
    }

    /// For pairs of key and value: see [`Detail::flatten`].
    pub fn flattened(self) -> Self {
        Self { key: None, ..self }
    }

    /// Adds to each thing that this detail lists, if there is a `detail`.
    pub fn detail(mut self, detail: Option<Self>) -> Self {
        self.inner.extend(detail);
        self
    }

    /// Where IAM denies the call, the detail is empty and the task warns.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// An item for which AWS answers with this code goes without the detail.
    pub fn skipped_on(self, code: &'static str) -> Self {
        Self { skipped_on: Some(code), ..self }
    }

    /// Makes each attribute a member of `item`, with underscores for the dots in its name.
    pub fn flatten(item: &mut Item, attributes: Tags) {
        let member = |(key, value): (String, String)| (key.replace('.', "_"), value.into());
        item.extend(attributes.0.into_iter().map(member));
    }

    /// The members to add to `item`, or nothing if that has been deleted.
    async fn read(&self, context: &Reader<'_>, item: &Item) -> Result<Option<Item>> {
        let (id, mut added) = (text(item, self.id), Item::new());
        let value = match self.value(context, id).await {
            Err(finding) if self.optional && finding.is_denied() => {
                // A policy may deny single resources, so the other items are still asked about.
                let action = self.operation.action();
                context
                    .warn(format!("{action} is denied for {id}, so `{}` is empty.", self.member));
                self.empty()
            }
            Err(finding) if finding.has_code(self.skipped_on.as_slice()) => return Ok(Some(added)),
            answer => match unless_absent(self.operation, answer)? {
                Some(value) => value,
                None => return Ok(None),
            },
        };
        let value = match value {
            Value::Array(items) if !self.inner.is_empty() => {
                add(context, items.into_iter().map(members).collect(), &self.inner).await?.into()
            }
            value => value,
        };
        match self.key {
            Some(key) => drop(added.insert(key.into(), value)),
            None => Self::flatten(&mut added, Tags::deserialize(value).unwrap_or_default()),
        }
        Ok(Some(added))
    }

    async fn value(&self, context: &Reader<'_>, id: &str) -> Result<Value> {
        let mut input = self.input.clone();
        input[self.id] = id.into();
        if self.operation.paging.is_some() {
            return context.read_all::<Value>(self.operation, input).await.map(Value::from);
        }
        let mut reply: Item = context.read(self.operation, input).await?;
        let value = reply.remove(self.member).unwrap_or_else(|| self.empty());
        // EC2 wraps an attribute that is a single value.
        let is_attribute = self.input.get("Attribute").is_some();
        Ok(value.get("Value").filter(|_| is_attribute).cloned().unwrap_or(value))
    }

    fn empty(&self) -> Value {
        match self.operation.output.member(self.member).map(|member| member.shape) {
            Some(Shape::List(_)) => json!([]),
            Some(Shape::Map(_)) => json!({}),
            _ => Value::Null,
        }
    }
}

/// Reads every detail of every item, side by side.
pub(super) fn add<'a>(
    context: &'a Reader<'_>,
    items: Vec<Item>,
    details: &'a [Detail],
) -> LocalBoxFuture<'a, Result<Vec<Item>>> {
    Box::pin(async move {
        let reads = items.iter().flat_map(|item| details.iter().map(|it| it.read(context, item)));
        let mut answers = side_by_side(reads.collect()).await?.into_iter();
        let complete = |mut item: Item| {
            let own: Vec<_> = answers.by_ref().take(details.len()).collect();
            for added in own {
                item.extend(added?);
            }
            Some(item)
        };
        Ok(items.into_iter().filter_map(complete).collect())
    })
}
