//! `compose`, `groups` and `keyed_groups`, which make variables and groups of what a plugin found.

use crate::load::Loader;
use crate::refusal::{Place, suggestion};
use crate::template::{Evaluation, Template};
use crate::value::{Fault, Map, Result, Value, fail};
use crate::variables::Variables;
use crate::yaml::Node;

pub const OPTIONS: [&str; 6] =
    ["compose", "groups", "keyed_groups", "strict", "leading_separator", "use_extra_vars"];

const OF_A_KEY: [&str; 6] =
    ["key", "prefix", "separator", "parent_group", "default_value", "trailing_separator"];

pub struct Rules {
    compose: Vec<(String, Template)>,
    groups: Vec<(String, Template)>,
    keyed: Vec<Keyed>,
    /// A rule that cannot be evaluated for a host is an error, and is not passed over.
    is_strict: bool,
    has_leading_separator: bool,
    sees_extra_variables: bool,
}

struct Keyed {
    key: Template,
    prefix: String,
    separator: String,
    parent: Option<Value>,
    default: Option<String>,
    has_trailing_separator: bool,
}

impl Loader<'_> {
    pub(super) fn rules(&mut self, file: &Node) -> Rules {
        let given = |key| file.get(key).filter(|node| !node.is_null());
        let mut switch = |key, default| given(key).map_or(default, |it| self.plain_switch(it));
        let mut rules = Rules {
            is_strict: switch("strict", false),
            has_leading_separator: switch("leading_separator", true),
            sees_extra_variables: switch("use_extra_vars", false),
            compose: Vec::new(),
            groups: Vec::new(),
            keyed: Vec::new(),
        };
        for (name, node) in
            given("compose").map(|it| self.entries(it, "'compose'")).unwrap_or_default()
        {
            let name = name.data().as_written();
            self.defined.insert(name.clone());
            rules.compose.extend(self.expression(node).map(|template| (name, template)));
        }
        for (name, node) in
            given("groups").map(|it| self.entries(it, "'groups'")).unwrap_or_default()
        {
            let test = self.compiled(Template::condition(&node.data().as_written(), &node.place));
            rules.groups.extend(test.map(|test| (name.data().as_written(), test)));
        }
        for node in
            given("keyed_groups").map(|it| self.list(it, "'keyed_groups'")).unwrap_or_default()
        {
            rules.keyed.extend(self.keyed(node));
        }
        rules
    }

    fn expression(&mut self, node: &Node) -> Option<Template> {
        self.compiled(Template::expression(&node.data().as_written(), &node.place))
    }

    fn keyed(&mut self, node: &Node) -> Option<Keyed> {
        for (key, _) in self.entries(node, "an entry of 'keyed_groups'") {
            let name = key.data().as_written();
            if !OF_A_KEY.contains(&name.as_str()) {
                let nearest = suggestion(&name, OF_A_KEY);
                self.warnings.push(format!("{}: '{name}' has no effect here{nearest}", key.place));
            }
        }
        let given = |key| node.get(key).filter(|node| !node.is_null());
        let text = |key| given(key).map(|node| node.data().as_written());
        let Some(key) = given("key") else {
            return self.refuse(node.place.invalid("an entry of 'keyed_groups' needs 'key'"));
        };
        if given("default_value").and(given("trailing_separator")).is_some() {
            self.invalid(&node.place, "give 'default_value' or 'trailing_separator', not both");
        }
        Some(Keyed {
            key: self.expression(key)?,
            prefix: text("prefix").unwrap_or_default(),
            separator: text("separator").unwrap_or_else(|| "_".into()),
            parent: given("parent_group").map(|node| self.value(node)),
            default: text("default_value"),
            has_trailing_separator: given("trailing_separator")
                .is_none_or(|it| self.plain_switch(it)),
        })
    }
}

impl Rules {
    pub fn composing(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.compose.iter().map(|(name, template)| (name.as_str(), &template.place))
    }

    /// The composed variables that are the same for every host.
    pub fn constants(&self, variables: Variables<'_>) -> Map {
        let constant = |(name, template): &(String, Template)| {
            Some((name.as_str().into(), Evaluation::new(variables).constant(template)?))
        };
        variables.store.plugins.looking_ahead(|| self.compose.iter().filter_map(constant).collect())
    }

    pub fn composed(&self, own: &Map, variables: Variables<'_>) -> Result<Map> {
        let own = self.seen(own, variables);
        let variables = Variables { own: Some(&own), ..variables };
        let mut composed = Map::new();
        for (name, template) in &self.compose {
            let value = self.evaluate(template, variables)?.filter(|it| *it != Value::Omit);
            composed.extend(value.map(|value| (name.as_str().into(), value)));
        }
        Ok(composed)
    }

    /// Puts a host in the groups that its variables call for.
    pub fn group(
        &self,
        host: &str,
        own: &Map,
        keeps_dashes: bool,
        variables: Variables<'_>,
    ) -> Result<()> {
        let (own, inventory) = (self.seen(own, variables), &variables.store.inventory);
        let variables = Variables { own: Some(&own), ..variables };
        for (name, test) in &self.groups {
            match self.evaluate(test, variables)? {
                Some(Value::Boolean(true)) => {
                    inventory.borrow_mut().join(host, &group_name(name, keeps_dashes));
                }
                None | Some(Value::Boolean(false)) => {}
                Some(_) => {
                    let message = "a condition must be true or false; compare it, or add '| bool'";
                    self.unless_strict::<()>(Err(Fault::new(message).at(&test.place)), variables)?;
                }
            }
        }
        for keyed in &self.keyed {
            let Some(key) = self.evaluate(&keyed.key, variables)? else { continue };
            let names = keyed.names(&key, self.is_strict).map_err(|it| it.at(&keyed.key.place))?;
            let parent = variables.keyword(keyed.parent.as_ref());
            let Some(parent) = self.unless_strict(parent, variables)? else { continue };
            let parent = parent.map(|it| group_name(&it.as_written(), keeps_dashes));
            let is_bare = keyed.prefix.is_empty() && !self.has_leading_separator;
            let separator = if is_bare { "" } else { &keyed.separator };
            for name in names {
                let name = group_name(&format!("{}{separator}{name}", keyed.prefix), keeps_dashes);
                let mut inventory = inventory.borrow_mut();
                inventory.join(host, &name);
                if let Some(parent) = parent.as_ref().filter(|parent| !parent.is_empty()) {
                    inventory.add_child(parent, &name)?;
                }
            }
        }
        Ok(())
    }

    /// A host's variables, with `-e` laid over them or else kept out.
    fn seen(&self, own: &Map, variables: Variables<'_>) -> Map {
        let mut seen = own.clone();
        for name in variables.store.extra.get().into_iter().flat_map(Map::keys) {
            if self.sees_extra_variables {
                seen.swap_remove(name);
            } else if !seen.contains_key(name) {
                seen.insert(
                    name.clone(),
                    Value::undefined(format!("{} is undefined", name.quoted())),
                );
            }
        }
        seen
    }

    fn evaluate(&self, template: &Template, variables: Variables<'_>) -> Result<Option<Value>> {
        self.unless_strict(Evaluation::new(variables).finish_template(template), variables)
    }

    fn unless_strict<T>(&self, result: Result<T>, variables: Variables<'_>) -> Result<Option<T>> {
        match result {
            Err(fault) if self.is_strict => {
                let host = variables.host.map_or("", |host| &host.name);
                Err(Fault { message: format!("for the host '{host}': {}", fault.message), ..fault })
            }
            result => Ok(result.ok()),
        }
    }
}

impl Keyed {
    /// What follows the prefix, for each group that a key's value gives.
    fn names(&self, key: &Value, is_strict: bool) -> Result<Vec<String>> {
        let is_blank =
            |value: &Value| *value == Value::Null || value.as_str().is_ok_and(str::is_empty);
        let text = |value: &Value| match &self.default {
            Some(default) if is_blank(value) => default.clone(),
            _ => value.as_str().map_or_else(|_| value.quoted(), str::to_owned),
        };
        let pair = |(name, value): (&Value, &Value)| match self.has_trailing_separator {
            false if is_blank(value) => name.as_written(),
            _ => format!("{}{}{}", name.as_written(), self.separator, text(value)),
        };
        match key {
            Value::List(items) => Ok(items.iter().map(text).collect()),
            Value::Map(entries) => Ok(entries.iter().map(pair).collect()),
            _ if is_blank(key) && self.default.is_some() => Ok(vec![text(key)]),
            _ if !key.truthy()? && is_strict => fail("this key is empty for a host"),
            _ if !key.truthy()? => Ok(Vec::new()),
            Value::Text(name) => Ok(vec![name.to_string()]),
            _ => key.expected("text, a list or a dictionary as a key"),
        }
    }
}

/// With `_` for each character that a variable's name could not have there.
pub fn group_name(name: &str, keeps_dashes: bool) -> String {
    let fits = |position: usize, character: char| match keeps_dashes {
        true => character.is_ascii_alphanumeric() || character == '-',
        false => character.is_alphabetic() || (position > 0 && character.is_numeric()),
    };
    name.char_indices()
        .map(|(at, character)| if fits(at, character) { character } else { '_' })
        .collect()
}
