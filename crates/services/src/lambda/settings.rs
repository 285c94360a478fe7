//! A function's settings: what a task asks for, against what Lambda shows.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::lambda::UPDATE_FUNCTION_CONFIGURATION;

use super::view::{Configuration, ReadError};
use crate::kms;

/// Members of UpdateFunctionConfiguration. One that is not here is not managed.
#[derive(Debug, Clone, Default)]
pub(super) struct Settings(pub Map<String, Value>);

/// Each option, and where its value is in those members.
const OPTIONS: &[(&str, &str)] = &[
    ("role", "/Role"),
    ("runtime", "/Runtime"),
    ("handler", "/Handler"),
    ("description", "/Description"),
    ("timeout", "/Timeout"),
    ("memory_size", "/MemorySize"),
    ("environment", "/Environment/Variables"),
    ("vpc_subnet_ids", "/VpcConfig/SubnetIds"),
    ("vpc_security_group_ids", "/VpcConfig/SecurityGroupIds"),
    ("dead_letter_arn", "/DeadLetterConfig/TargetArn"),
    ("kms_key_arn", "/KMSKeyArn"),
    ("tracing_mode", "/TracingConfig/Mode"),
    ("layers", "/Layers"),
];

/// Templates give an empty value for what is not set, and upstream leaves these as they are then.
const NEVER_EMPTIED: &[&str] = &["Description", "KMSKeyArn", "Layers"];

impl Settings {
    /// Every setting of a function, with an empty value for one that Lambda leaves out.
    pub fn of(function: &Configuration) -> Self {
        let network = &function.vpc_config;
        Self(members(json!({
            "Role": function.role,
            "Runtime": function.runtime,
            "Handler": function.handler,
            "Description": function.description,
            "Timeout": function.timeout,
            "MemorySize": function.memory_size,
            "Environment": {"Variables": function.environment.variables},
            "VpcConfig": {"SubnetIds": network.subnet_ids, "SecurityGroupIds": network.security_group_ids},
            "DeadLetterConfig": {"TargetArn": function.dead_letter_config.target_arn},
            "KMSKeyArn": function.kms_key_arn,
            "TracingConfig": {"Mode": function.tracing_config.mode},
            "Layers": function.layers.iter().map(|layer| &layer.arn).collect::<Vec<_>>(),
        })))
    }

    /// Those that are managed, and those that are empty and so are not.
    pub fn without_blanks(self) -> (Self, Self) {
        let (blanks, rest) = self.0.into_iter().partition(|(member, value)| {
            NEVER_EMPTIED.contains(&member.as_str()) && (*value == "" || *value == json!([]))
        });
        (Self(rest), Self(blanks))
    }

    /// Those that are managed, against the function's.
    pub fn fields(&self, shown: &Configuration) -> Vec<Field> {
        let (held, wanted) = (Value::from(Self::of(shown).0), Value::from(self.0.clone()));
        let adds_variables =
            wanted.get("Environment").is_some_and(|it| it["Variables"] != json!({}));
        let name = &shown.function_name;
        let field = |(option, place): &(&str, &str)| {
            let normal = |settings: &Value| match settings.pointer(place) {
                Some(Value::Array(ids)) if option.starts_with("vpc_") => Some(Value::from_iter(
                    BTreeSet::from_iter(ids.iter().filter_map(Value::as_str)),
                )),
                other => other.cloned(),
            };
            let member = place.split('/').nth(1)?;
            let field = Field::new(option, normal(&held), Some(normal(&wanted)?))
                .sent_as(json!({member: wanted[member]}))
                .set_by(&UPDATE_FUNCTION_CONFIGURATION);
            Some(match (member, &shown.environment.error) {
                ("KMSKeyArn", _) if !name.is_empty() && shown.takes_no_key() && !adds_variables => {
                    field.taken_as(Likeness::Same).warning([format!(
                        "`kms_key_arn` is not applied: Lambda keeps no key while function {name} has no variables."
                    )])
                }
                ("KMSKeyArn", _) if !shown.kms_key_arn.is_empty() => field.compared(kms::likeness),
                ("Environment", Some(ReadError { error_code: code })) => {
                    field.taken_as(Likeness::Unknown).warning([format!(
                        "The function's variables cannot be read ({code}), so they are taken as changed."
                    )])
                }
                _ => field,
            })
        };
        OPTIONS.iter().filter_map(field).collect()
    }
}
