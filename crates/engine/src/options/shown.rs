//! A task's arguments in a form that is safe to print.

use serde_json::{Map, Value};
use settle_wire::MASK;

use super::{Arguments, Opt};
use crate::secrets::Secrets;

impl Arguments {
    pub fn shown(mut self, options: &[&Opt]) -> Map<String, Value> {
        each_secret(&mut self.0, options.iter().copied(), &mut |value| *value = MASK.into());
        Secrets::default().shown(&self.0)
    }

    /// The text of the options that are secret.
    pub fn secrets(&mut self, options: &[Opt]) -> Secrets {
        let mut secrets = Secrets::default();
        each_secret(&mut self.0, options, &mut |value| {
            value.as_str().into_iter().for_each(|text| secrets.add(text));
        });
        secrets
    }
}

fn each_secret<'a>(
    values: &mut Map<String, Value>,
    options: impl IntoIterator<Item = &'a Opt>,
    found: &mut dyn FnMut(&mut Value),
) {
    for option in options {
        let inner = option.kind.suboptions();
        match values.get_mut(option.name) {
            None | Some(Value::Null) => {}
            Some(value) if option.secret => found(value),
            Some(Value::Object(members)) => each_secret(members, inner, found),
            Some(Value::Array(items)) => {
                let items = items.iter_mut().filter_map(Value::as_object_mut);
                items.for_each(|item| each_secret(item, inner, found));
            }
            Some(_) => {}
        }
    }
}
