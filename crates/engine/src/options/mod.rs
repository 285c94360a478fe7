//! Options: declared once, then validated and coerced as Ansible does it.

pub mod coerce;
pub mod connection;
mod declare;
mod shape;
mod shown;
mod validate;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use settle_wire::model::{Operation, Shape};

use crate::finding::{Finding, Result};
pub use crate::options;
pub use declare::Typed;
pub use validate::{Problem, check, validate};

/// Templates give '' for a value that is not set.
pub fn filled<Text: AsRef<str>>(text: Option<Text>) -> Option<Text> {
    text.filter(|text| !text.as_ref().is_empty())
}

/// The usual choices of `state`.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Present,
    Absent,
}

#[derive(Clone, Copy)]
pub struct Opt {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub kind: Kind,
    pub required: bool,
    /// As a user would write it; it is coerced like any other value.
    pub default: Option<&'static str>,
    pub choices: &'static [&'static str],
    /// Its value is never printed.
    pub secret: bool,
    /// Upstream's module does not have it.
    pub added: bool,
    /// It narrows what a task finds, so null is refused: it must not pass for "everything".
    pub narrows: bool,
    pub help: &'static str,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// Text in which `~` and variables are expanded.
    Path,
    /// Text as it is, or a mapping or list, which becomes JSON text.
    Json,
    Integer,
    /// An integer that is not negative.
    Count,
    Float,
    Boolean,
    /// Passed on as it is given.
    Anything,
    /// A mapping of anything.
    Mapping,
    /// A mapping whose values become text, as tags do.
    TextMap,
    List(&'static Kind),
    /// A mapping with options of its own.
    Options(&'static [Opt]),
    /// A member of an AWS operation's input, or a dotted path to one. Its keys may be in AWS's
    /// spelling or in snake case, and come out in AWS's; its values are coerced to the
    /// model's types.
    Aws(&'static Operation, &'static str),
}

/// A task's arguments after validation: every option, under its own name, and null if left out.
pub struct Arguments(Map<String, Value>);

impl Opt {
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            aliases: &[],
            kind,
            required: false,
            default: None,
            choices: &[],
            secret: false,
            added: false,
            narrows: false,
            help,
        }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub const fn added(self) -> Self {
        Self { added: true, ..self }
    }

    pub const fn narrows(self) -> Self {
        Self { narrows: true, ..self }
    }

    /// The default, in the option's own type.
    pub fn default_value(&self) -> Option<Value> {
        validate::default_of(self)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }
}

impl Kind {
    /// Its name in Ansible's documentation, and that of its elements if it is a list.
    pub fn ansible_type(&self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Text => ("str", None),
            Self::Json => ("json", None),
            Self::Anything => ("raw", None),
            Self::Path => ("path", None),
            Self::Integer | Self::Count => ("int", None),
            Self::Float => ("float", None),
            Self::Boolean => ("bool", None),
            Self::Mapping | Self::TextMap | Self::Options(_) => ("dict", None),
            Self::List(element) => ("list", Some(element.ansible_type().0)),
            Self::Aws(operation, member) => match shape::of(operation, member) {
                Shape::List(item) => ("list", Some(shape::kind_of(item.shape).ansible_type().0)),
                other => shape::kind_of(other).ansible_type(),
            },
        }
    }

    /// The options inside it, or inside each of its elements.
    pub fn suboptions(&self) -> &'static [Opt] {
        match self {
            Self::Options(options) => options,
            Self::List(element) => element.suboptions(),
            _ => &[],
        }
    }
}

impl Arguments {
    /// `T` must deny unknown fields, so that no option can be declared and then ignored.
    pub fn parse<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_value(self.0.into())
            .map_err(|error| Finding::refused(format!("The options cannot be read: {error}")))
    }

    fn split_off(&mut self, options: &[Opt]) -> Self {
        Self(options.iter().filter_map(|option| self.0.shift_remove_entry(option.name)).collect())
    }
}
