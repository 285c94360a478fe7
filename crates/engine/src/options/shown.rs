//! A task's arguments in a form that is safe to print.

use serde_json::{Map, Value};
use settle_wire::{Environment, MASK};

use super::{Arguments, Opt, validate};
use crate::module::Module;
use crate::secrets::Secrets;

/// Every option under its own name, with defaults filled in and secrets masked. Arguments that are
/// not valid give nothing, since a secret could be anywhere in them.
pub fn shown(module: &Module, given: Map<String, Value>) -> Option<Map<String, Value>> {
    let mut arguments = validate(module, given, &Environment::default()).ok()?.0;
    each_secret(&mut arguments, module.all_options(), &mut |value| *value = MASK.into());
    Some(Secrets::default().shown(&arguments))
}

impl Arguments {
    /// The text of the options that are secret.
    pub fn secrets(&mut self, module: &Module) -> Secrets {
        let mut secrets = Secrets::default();
        each_secret(&mut self.0, module.options, &mut |value| {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog;
    use crate::view::members;

    #[test]
    fn secrets_are_masked_however_they_are_given() {
        let module = catalog::find("settle.aws.ecs_taskdefinition").unwrap();
        let container = r#"{"name": "web", "environment": [{"name": "A", "value": "hunter2"}]}"#;
        let mut given = members(json!({
            "state": "present",
            "aws_access_key": "hunter2",
            "security_token": "hunter2",
            "aws_config": {"proxies": {"https": "http://me:hunter2@proxy"}},
            "containers": [container],
        }));
        let masked = Value::from(shown(module, given.clone()).unwrap());
        assert_eq!(masked["containers"][0]["environment"][0], json!({"name": "A", "value": MASK}));
        assert!(!masked.to_string().contains("hunter2"), "{masked}");

        given.insert("secret_kye".into(), "hunter2".into());
        assert_eq!(shown(module, given), None);
    }
}
