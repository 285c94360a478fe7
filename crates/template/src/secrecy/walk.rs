//! Visits each value in a resource's properties, with how secret its place is.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::Value;

use super::Secrecy;

/// By type: its entries, as `PARENT/NAME`, with a `!` before a secret's.
static TYPES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("properties.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
});

/// A scalar or a list of them, and where it stands.
pub struct Site<'a> {
    /// Keys and positions. An item that has a name and a value goes by its name.
    pub path: &'a [String],
    pub value: &'a Value,
    pub secrecy: Option<Secrecy>,
    /// The intrinsic function that it is an argument of.
    pub function: Option<&'a str>,
}

impl Site<'_> {
    /// It says where a value is to be found, and is not that value.
    pub fn is_reference(&self) -> bool {
        let is_dynamic = |text: &str| {
            text.strip_prefix("{{resolve:")
                .is_some_and(|it| it.find("}}") == it.len().checked_sub(2))
        };
        matches!(self.function, Some("Ref" | "Fn::GetAtt" | "Fn::ImportValue"))
            || self.value.as_str().is_some_and(is_dynamic)
    }

    /// The property that holds it, without positions or what is inside a function. A value has the
    /// same before and after CloudFormation resolves it.
    pub fn property(&self) -> Vec<&str> {
        let keys = self.path.iter().map(String::as_str).take_while(|key| !is_function(key));
        keys.filter(|key| key.parse::<usize>().is_err()).collect()
    }
}

fn is_function(key: &str) -> bool {
    key == "Ref" || key.starts_with("Fn::")
}

pub(super) fn of_property(kind: &str, parent: &str, name: &str) -> Option<Secrecy> {
    let Some(entries) = TYPES.get(kind) else {
        return (name != "ServiceToken" && parent.is_empty()).then_some(Secrecy::Withheld);
    };
    entries.split(' ').find_map(|entry| {
        let (secrecy, entry) = match entry.strip_prefix('!') {
            Some(entry) => (Secrecy::Secret, entry),
            None => (Secrecy::Withheld, entry),
        };
        (entry.split_once('/') == Some((parent, name))).then_some(secrecy)
    })
}

/// `kind` is the resource's type, if `value` is its properties.
pub fn walk(kind: Option<&str>, value: &Value, visit: &mut dyn FnMut(Site)) {
    Walk { kind, path: Vec::new(), visit }.descend(value, "", None, None);
}

struct Walk<'a> {
    kind: Option<&'a str>,
    path: Vec<String>,
    visit: &'a mut dyn FnMut(Site),
}

impl Walk<'_> {
    fn descend(
        &mut self,
        value: &Value,
        parent: &str,
        secrecy: Option<Secrecy>,
        function: Option<&str>,
    ) {
        match value {
            Value::Null => {}
            Value::Object(members) => members.iter().for_each(|(key, inner)| {
                self.member(key, inner, parent, secrecy);
            }),
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                let names = secrecy.and_then(|_| names_of(items));
                for (at, item) in items.iter().enumerate() {
                    self.path
                        .push(names.as_ref().map_or_else(|| at.to_string(), |it| it[at].into()));
                    match item.as_object().filter(|_| names.is_some()) {
                        Some(members) => members
                            .iter()
                            .filter(|(key, _)| *key != "Name")
                            .for_each(|(key, inner)| self.member(key, inner, parent, secrecy)),
                        None => self.descend(item, parent, secrecy, function),
                    }
                    self.path.pop();
                }
            }
            _ => {
                let secrecy = secrecy.filter(|_| !value.is_boolean());
                (self.visit)(Site { path: &self.path, value, secrecy, function });
            }
        }
    }

    fn member(&mut self, key: &str, value: &Value, parent: &str, secrecy: Option<Secrecy>) {
        self.path.push(key.to_owned());
        match is_function(key) {
            true => self.descend(value, parent, secrecy, Some(key)),
            false => {
                let own = self.kind.and_then(|kind| of_property(kind, parent, key));
                self.descend(value, key, secrecy.max(own), None);
            }
        }
        self.path.pop();
    }
}

/// For a list of variables, each with a name of its own.
fn names_of(items: &[Value]) -> Option<Vec<&str>> {
    let names = items.iter().map(|item| item.get("Value").and(item["Name"].as_str()));
    let names: Vec<&str> = names.collect::<Option<_>>()?;
    (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
}
