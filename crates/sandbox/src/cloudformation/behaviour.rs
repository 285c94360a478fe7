//! What a world says of stacks: which exist, and how their resources behave.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_template::text;
use settle_wire::api::cloudformation;
use wildmatch::WildMatch;

use crate::account::Account;
use crate::paging::PageFaults;
use crate::time::Seconds;
use crate::world::yaml::Tags;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Behaviour {
    pub(super) timing: Timing,
    resources: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Timing {
    pub resource: Seconds,
    pub custom_resource: Seconds,
    pub provider: Seconds,
    pub change_set: Seconds,
    pub service: Seconds,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            resource: Seconds::new(5),
            custom_resource: Seconds::new(10),
            provider: Seconds::new(90),
            change_set: Seconds::new(3),
            service: Seconds::HOUR * 3,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Occasion {
    Create,
    Update,
    Delete,
    /// The update that undoes a failed one.
    Rollback,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rule {
    name: Option<String>,
    r#type: Option<String>,
    with: Tags,
    during: Option<Vec<Occasion>>,
    pub takes: Option<Seconds>,
    pub fails: Option<String>,
    pub invalid: Option<String>,
    pub fails_change_set: bool,
    pub handler_pending: bool,
    pub replaced_by: Vec<String>,
    pub attributes: Map<String, Value>,
}

impl Behaviour {
    /// The rules about a resource, in the world's order.
    pub(super) fn rules<'a>(
        &'a self,
        name: &'a str,
        kind: &'a str,
        properties: &'a Value,
    ) -> impl Iterator<Item = &'a Rule> {
        let fits = |pattern: &Option<String>, text| {
            pattern.as_ref().is_none_or(|pattern| WildMatch::new(pattern).matches(text))
        };
        let has =
            move |(key, value): (&String, &String)| text(&properties[key]).as_ref() == Some(value);
        self.resources.iter().filter(move |rule| {
            fits(&rule.name, name) && fits(&rule.r#type, kind) && rule.with.iter().all(has)
        })
    }
}

impl Rule {
    pub fn applies(&self, occasion: Occasion) -> bool {
        self.during.as_deref().unwrap_or(&[Occasion::Create, Occasion::Update]).contains(&occasion)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StackEntry {
    name: String,
    /// Text, or a mapping.
    template: Value,
    #[serde(default)]
    parameters: Tags,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    termination_protection: bool,
}

impl StackEntry {
    pub fn create(self, account: &mut Account) -> Result<(), String> {
        let pairs = |entries: &Tags, key: &str, value: &str| -> Value {
            entries.iter().map(|entry| json!({key: entry.0, value: entry.1})).collect()
        };
        let input = json!({
            "StackName": self.name,
            "TemplateBody": text(&self.template).unwrap_or_else(|| self.template.to_string()),
            "Parameters": pairs(&self.parameters, "ParameterKey", "ParameterValue"),
            "Tags": pairs(&self.tags, "Key", "Value"),
            "Capabilities": ["CAPABILITY_NAMED_IAM"],
            "EnableTerminationProtection": self.termination_protection,
        });
        let reply = account.call(&cloudformation::CREATE_STACK, &input, PageFaults::default());
        reply.map(drop).map_err(|fault| fault.message)
    }
}
