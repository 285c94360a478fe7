//! A task's arguments in a form that is safe to print.

use serde_json::{Map, Value};
use settle_wire::{Environment, MASK};

use super::{Opt, validate};
use crate::module::Module;
use crate::secrets;

/// Every option under its own name, with defaults filled in and secrets masked. Arguments that are
/// not valid give nothing, since a secret could be anywhere in them.
pub fn shown(module: &Module, given: Map<String, Value>) -> Option<Map<String, Value>> {
    let mut arguments = validate(module, given, &Environment::default()).ok()?.0;
    mask(&mut arguments, module.all_options());
    Some(secrets::masked(&arguments))
}

fn mask<'a>(values: &mut Map<String, Value>, options: impl IntoIterator<Item = &'a Opt>) {
    for option in options {
        let inner = option.kind.suboptions();
        match values.get_mut(option.name) {
            None | Some(Value::Null) => {}
            Some(value) if option.secret => *value = MASK.into(),
            Some(Value::Object(members)) => mask(members, inner),
            Some(Value::Array(items)) => {
                items.iter_mut().filter_map(Value::as_object_mut).for_each(|it| mask(it, inner));
            }
            Some(_) => {}
        }
    }
}
