//! A function's settings: what a task asks for, against what Lambda shows.

use serde_json::{Map, Value, json};
use settle_engine::diff::{Diff, unordered};
use settle_engine::view::members;

use super::view::Configuration;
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that are managed, and those that are empty and so are not.
    pub fn without_blanks(self) -> (Self, Self) {
        let (blanks, rest) = self.0.into_iter().partition(|(member, value)| {
            NEVER_EMPTIED.contains(&member.as_str()) && (*value == "" || *value == json!([]))
        });
        (Self(rest), Self(blanks))
    }

    /// These settings, without a key that the function would have no use for.
    pub fn taken_by(&self, shown: &Configuration) -> Self {
        let mut taken = self.clone();
        let adds_variables =
            self.0.get("Environment").is_some_and(|it| it["Variables"] != json!({}));
        if shown.takes_no_key() && !adds_variables {
            taken.0.shift_remove("KMSKeyArn");
        }
        taken
    }

    /// Those of these settings that the function is known not to have. Its variables may be
    /// unreadable, and any key may be that of an alias which KMS did not resolve.
    pub fn disproved_by(&self, shown: &Configuration) -> Self {
        let mut lacking = self.taken_by(shown).lacking_in(&Self::of(shown));
        lacking.0.retain(|member, value| match member.as_str() {
            "Environment" => shown.environment.error.is_none(),
            "KMSKeyArn" => {
                shown.kms_key_arn.is_empty() || !value.as_str().is_some_and(kms::is_alias)
            }
            _ => true,
        });
        lacking
    }

    /// Those of these settings that `current` does not have.
    pub fn lacking_in(&self, current: &Self) -> Self {
        let lacking = |(member, value): &(String, Value)| {
            let alone = Self(Map::from_iter([(member.clone(), value.clone())]));
            !alone.diff_from(current).is_empty()
        };
        Self(self.0.clone().into_iter().filter(lacking).collect())
    }

    /// The same, for a function that does not exist yet: an empty setting is one that it lacks.
    pub fn for_creation(&self) -> Self {
        self.lacking_in(&Self::of(&Configuration::default()))
    }

    pub fn diff_from(&self, current: &Self) -> Diff {
        let (before, after) = (Value::from(current.0.clone()), Value::from(self.0.clone()));
        let mut diff = Diff::default();
        for (option, place) in OPTIONS {
            let normal = |settings: &Value| match settings.pointer(place) {
                Some(Value::Array(ids)) if option.starts_with("vpc_") => {
                    let mut ids = unordered(ids.clone());
                    ids.dedup();
                    Some(ids.into())
                }
                other => other.cloned(),
            };
            if let Some(wanted) = normal(&after) {
                diff.add(option, normal(&before), wanted);
            }
        }
        diff
    }
}
