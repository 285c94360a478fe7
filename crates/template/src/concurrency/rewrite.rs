//! The templates that carry a schedule's edges.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Edge, Schedule};
use crate::assembly::FileAsset;
use crate::graph::Id;
use crate::syntax::edit::{self, Edits};
use crate::{Error, Template};

/// The key in a stack's `Metadata` that lists the added edges, so that a later run can tell them
/// from those that the author has since removed.
const RECORD: &str = "SettlePacing";

/// For each resource, by its logical ids from the stack down, the siblings that it waits for.
type Record = BTreeMap<String, Vec<String>>;

#[derive(Debug, Default)]
pub struct Paced {
    /// `None` when the stack has no added edge, and its template goes as it is.
    pub text: Option<String>,
    /// Nested templates that differ from their files, each with a key of its own.
    pub nested: Vec<(FileAsset, String)>,
}

impl FileAsset {
    /// The destination for other content: beside this asset, under that content's hash.
    pub fn for_content(&self, text: &str) -> Self {
        let name = self.key.rsplit('/').next().unwrap_or_default();
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        let folder = &self.key[..self.key.len() - name.len()];
        Self {
            key: format!("{folder}{}{extension}", hex::encode(Sha256::digest(text))),
            ..self.clone()
        }
    }
}

impl Schedule<'_> {
    /// Takes over the edges that an earlier run added to a stack, where they still apply.
    pub fn keep(&mut self, stack: Id, deployed: &Template) {
        for (path, others) in Record::deserialize(&deployed.metadata[RECORD]).unwrap_or_default() {
            let node = self.graph.find(stack, &path);
            let Some((node, parent)) = node.and_then(|id| Some((id, self.graph.nodes[id].parent?)))
            else {
                continue;
            };
            for after in others.iter().filter_map(|name| self.graph.member(parent, name)) {
                self.try_add(Edge { node, after });
            }
        }
    }

    pub fn templates(&self, stack: Id) -> Result<Paced, Error> {
        let mut record = Record::new();
        for edge in &self.edges {
            if edge.node != stack && self.graph.nodes[edge.node].stack == stack {
                let others =
                    record.entry(self.graph.logical_path(edge.node).join("/")).or_default();
                others.push(self.graph.nodes[edge.after].name.clone());
            }
        }
        let mut paced = Paced::default();
        if !record.is_empty() {
            let edits = Edits { metadata: Some((RECORD, json!(record))), ..Edits::default() };
            paced.text = self.rewrite(stack, edits, &mut paced.nested)?;
        }
        Ok(paced)
    }

    fn rewrite(
        &self,
        id: Id,
        mut edits: Edits,
        nested: &mut Vec<(FileAsset, String)>,
    ) -> Result<Option<String>, Error> {
        let nodes = &self.graph.nodes;
        let Some(level) = &nodes[id].level else { return Ok(None) };
        for (member, (name, resource)) in level.members.clone().zip(&level.template.resources) {
            let added = self.added(member).map(|after| nodes[after].name.clone());
            let added: Vec<String> = added.filter(|it| !resource.depends_on.contains(it)).collect();
            if !added.is_empty() {
                edits
                    .depends_on
                    .push((name.clone(), [resource.depends_on.clone(), added].concat()));
            }
            if let Some(asset) = nodes[member].level.as_ref().and_then(|it| it.asset.as_ref())
                && let Some(text) = self.rewrite(member, Edits::default(), nested)?
            {
                let moved = asset.for_content(&text);
                edits.keys.push((name.clone(), asset.key.clone(), moved.key.clone()));
                nested.push((moved, text));
            }
        }
        (!edits.is_empty()).then(|| edit::apply(&level.template, &edits)).transpose()
    }
}
