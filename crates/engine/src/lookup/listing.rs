//! Reads a whole list: every page, of every batch of ids, with each thing once.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};
use settle_wire::batch_size;
use settle_wire::model::{Operation, Shape};

use super::{Item, text};
use crate::context::{Reader, unless_absent};
use crate::finding::Result;
use crate::view::members;

const EC2_PAGE_SIZE: u32 = 1000;

pub(super) struct Listing {
    pub operation: &'static Operation,
    pub id: &'static str,
    pub inputs: Vec<Value>,
    pub wanted: Option<Wanted>,
    pub fatal_code: Option<&'static str>,
}

pub(super) struct Wanted {
    pub member: &'static str,
    pub ids: Vec<String>,
    pub plural: &'static str,
}

impl Listing {
    pub async fn read(&self, context: &Reader<'_>) -> Result<Vec<Item>> {
        let mut replies = Vec::new();
        match &self.wanted {
            Some(wanted) => replies = self.existing(context, wanted).await?,
            None => {
                for input in &self.inputs {
                    replies.extend(context.read_all(self.operation, self.paged(input)).await?);
                }
            }
        }
        let mut seen = HashSet::new();
        let items = replies.into_iter().flat_map(|reply| self.items_in(reply));
        // Things that lack the id are not thereby the same thing.
        let mut is_new = |id: &str| id.is_empty() || seen.insert(id.to_owned());
        Ok(items.filter(|item| is_new(text(item, self.id))).collect())
    }

    /// Unless asked for pages, EC2 sends everything at once, and throttles such calls sooner. A
    /// filtered list is left whole, since its pages can be many and nearly empty.
    fn paged(&self, input: &Value) -> Value {
        let mut input = input.clone();
        let unfiltered = input == json!({"Filters": []});
        if unfiltered && self.operation.paging.is_some() {
            input["MaxResults"] = EC2_PAGE_SIZE.into();
        }
        input
    }

    /// A paged operation gives its items one by one. Any other has them in its first member.
    fn items_in(&self, mut reply: Item) -> Vec<Item> {
        if self.operation.paging.is_some() {
            return vec![reply];
        }
        match self.operation.output.members.first().and_then(|first| reply.remove(first.name)) {
            Some(Value::Array(items)) => items.into_iter().map(members).collect(),
            other => other.map(members).into_iter().collect(),
        }
    }

    /// One unknown id fails its whole batch, often without being named, so such a batch is halved.
    async fn existing(&self, context: &Reader<'_>, wanted: &Wanted) -> Result<Vec<Item>> {
        let operation = self.operation;
        let member = operation.input.member(wanted.member);
        let takes_many = member.is_some_and(|member| matches!(member.shape, Shape::List(_)));
        let mut seen = HashSet::new();
        let ids: Vec<&String> = wanted.ids.iter().filter(|id| seen.insert(*id)).collect();
        // An earlier task may just have made an id that AWS chose. A name may be a question.
        let mut patient = operation.facts.missing.iter().any(|(_, it)| it.identity().is_chosen);
        let (mut found, mut unknown) = (Vec::new(), BTreeSet::new());
        for input in &self.inputs {
            let size = if takes_many { batch_size(operation) } else { 1 };
            let mut batches: Vec<&[&String]> = ids.chunks(size).rev().collect();
            while let Some(batch) = batches.pop() {
                let mut input = input.clone();
                input[wanted.member] = if takes_many { json!(batch) } else { json!(batch[0]) };
                let answer = match patient || self.fatal_code.is_some() {
                    true => match context.read_all(operation, input).await {
                        Err(finding) if finding.has_code(self.fatal_code.as_slice()) => {
                            return Err(finding);
                        }
                        answer => unless_absent(operation, answer)?,
                    },
                    false => context.find_all(operation, input).await?,
                };
                patient &= answer.is_some();
                match (answer, batch) {
                    (Some(items), _) => found.extend(items),
                    (None, [id]) => drop(unknown.insert(id.as_str())),
                    (None, _) => {
                        let (first, second) = batch.split_at(batch.len() / 2);
                        batches.extend([second, first]);
                    }
                }
            }
        }
        // An empty result speaks for itself; a short one may pass for whole.
        if !found.is_empty() && !unknown.is_empty() {
            let unknown = Vec::from_iter(unknown).join(", ");
            context.warn(format!("These {} do not exist: {unknown}.", wanted.plural));
        }
        Ok(found)
    }
}
