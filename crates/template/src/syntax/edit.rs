//! Writes a template again with a few changes. Every other value keeps its spelling, since
//! CloudFormation may read `1.10` or `012` otherwise than a parser here would.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::yaml::{self, Kind, Node};
use super::{Format, without_mark};
use crate::{Error, Template};

#[derive(Default)]
pub struct Edits {
    /// A resource, and its whole new `DependsOn`.
    pub depends_on: Vec<(String, Vec<String>)>,
    /// A nested stack, and the old and the new object key in its `TemplateURL`.
    pub keys: Vec<(String, String, String)>,
    /// An entry for the top-level `Metadata`.
    pub metadata: Option<(&'static str, Value)>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.depends_on.is_empty() && self.keys.is_empty() && self.metadata.is_none()
    }
}

pub fn apply(template: &Template, edits: &Edits) -> Result<String, Error> {
    let text = without_mark(&template.text);
    let broken =
        || Error::new(&template.file, None, "the pacing cannot be written into this template");
    let mut root = match template.format {
        Format::Json => serde_json::from_str(text).ok().and_then(from_json).ok_or_else(broken)?,
        Format::Yaml => yaml::parse(text, &template.file)?,
    };
    let mut set = |path: &[&str], value: Value| {
        let raw = serde_json::value::to_raw_value(&value).ok()?;
        *entry(&mut root, path)? = from_json(&raw)?;
        Some(())
    };
    for (resource, names) in &edits.depends_on {
        set(&["Resources", resource, "DependsOn"], names.clone().into()).ok_or_else(broken)?;
    }
    if let Some((key, value)) = &edits.metadata {
        set(&["Metadata", key], value.clone()).ok_or_else(broken)?;
    }
    for (resource, old, new) in &edits.keys {
        let url = entry(&mut root, &["Resources", resource, "Properties", "TemplateURL"]);
        if !url.is_some_and(|url| replace(url, old, new)) {
            return Err(broken());
        }
    }
    let mut written = String::new();
    match template.format {
        Format::Json => write_json(&root, &mut written),
        Format::Yaml => write_yaml(&root, 0, &mut written),
    }
    Ok(written.trim_start().to_owned() + "\n")
}

fn from_json(raw: &RawValue) -> Option<Node> {
    let text = raw.get();
    let kind = match text.bytes().next()? {
        b'{' => {
            let entries: super::json::RawObject = serde_json::from_str(text).ok()?;
            let entries = entries.into_iter().map(|(key, raw)| Some((key, (0, from_json(raw)?))));
            Kind::Map(entries.collect::<Option<_>>()?)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            Kind::List(items.into_iter().map(from_json).collect::<Option<_>>()?)
        }
        b'"' => Kind::Quoted(serde_json::from_str(text).ok()?),
        _ => Kind::Plain(text.into()),
    };
    Some(Node { tag: None, kind })
}

/// The node at a path, made if it is not there.
fn entry<'a>(root: &'a mut Node, path: &[&str]) -> Option<&'a mut Node> {
    path.iter().try_fold(root, |node, key| {
        if matches!(&node.kind, Kind::Plain(text) if yaml::scalar(text).is_null()) {
            node.kind = Kind::Map(IndexMap::new());
        }
        let Kind::Map(map) = &mut node.kind else { return None };
        let null = || (0, Node { tag: None, kind: Kind::Plain("null".into()) });
        Some(&mut map.entry((*key).into()).or_insert_with(null).1)
    })
}

fn replace(node: &mut Node, old: &str, new: &str) -> bool {
    match &mut node.kind {
        Kind::Plain(text) | Kind::Quoted(text) if text.contains(old) => {
            *text = text.replace(old, new);
            true
        }
        Kind::List(items) => items.iter_mut().rev().any(|item| replace(item, old, new)),
        Kind::Map(map) => map.values_mut().any(|(_, item)| replace(item, old, new)),
        _ => false,
    }
}

/// A string that both JSON and YAML read.
fn quoted(text: &str) -> String {
    let escape = |mut all: String, character: char| {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => {
                let _ = write!(all, "\\u{:04x}", u32::from(character));
            }
            _ => all.push(character),
        }
        all
    };
    Value::from(text).to_string().chars().fold(String::new(), escape)
}

fn write_json(node: &Node, into: &mut String) {
    let comma = |at: usize| if at == 0 { "" } else { "," };
    match &node.kind {
        Kind::Plain(text) => into.push_str(text),
        Kind::Quoted(text) => into.push_str(&quoted(text)),
        Kind::List(items) => {
            into.push('[');
            for (at, item) in items.iter().enumerate() {
                into.push_str(comma(at));
                write_json(item, into);
            }
            into.push(']');
        }
        Kind::Map(map) => {
            into.push('{');
            for (at, (key, (_, item))) in map.iter().enumerate() {
                into.extend([comma(at), &quoted(key), ":"]);
                write_json(item, into);
            }
            into.push('}');
        }
    }
}

/// Writes what follows a key's colon or an item's dash.
fn write_yaml(node: &Node, depth: usize, into: &mut String) {
    into.extend(node.tag.iter().flat_map(|tag| [" ", tag]));
    let indentation = "  ".repeat(depth);
    match &node.kind {
        Kind::Plain(text) if !text.contains('\n') => into.extend([" ", text]),
        Kind::Plain(text) | Kind::Quoted(text) => into.extend([" ", &quoted(text)]),
        Kind::List(items) if items.is_empty() => into.push_str(" []"),
        Kind::Map(map) if map.is_empty() => into.push_str(" {}"),
        Kind::List(items) => items.iter().for_each(|item| {
            into.extend(["\n", &indentation, "-"]);
            write_yaml(item, depth + 1, into);
        }),
        Kind::Map(map) => map.iter().for_each(|(key, (_, item))| {
            let is_word = key.len() > 1 && key.bytes().all(|byte| byte.is_ascii_alphabetic());
            let key =
                if is_word && yaml::scalar(key).is_string() { key.clone() } else { quoted(key) };
            into.extend(["\n", &indentation, &key, ":"]);
            write_yaml(item, depth + 1, into);
        }),
    }
}
