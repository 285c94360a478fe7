//! What a stack is asked to be, checked as CloudFormation checks a call.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use settle_template::{Template, Values, limits};

use super::Neighbours;
use crate::fault::Fault;

pub struct Revision {
    pub template: Arc<Template>,
    /// As given, defaults included.
    pub parameters: BTreeMap<String, String>,
    /// What `Ref` gives for each.
    pub values: Values,
    pub capabilities: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub topics: Vec<String>,
    pub role: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Wish {
    pub template_body: Option<String>,
    #[serde(rename = "TemplateURL")]
    pub template_url: Option<String>,
    pub use_previous_template: bool,
    pub parameters: Vec<Parameter>,
    pub capabilities: Vec<String>,
    pub tags: Option<Vec<Tag>>,
    #[serde(rename = "NotificationARNs")]
    pub topics: Option<Vec<String>>,
    #[serde(rename = "RoleARN")]
    pub role: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Parameter {
    parameter_key: String,
    parameter_value: Option<String>,
    use_previous_value: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tag {
    key: String,
    value: String,
}

fn refuse_unless(condition: bool, message: impl FnOnce() -> String) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault::validation(message())) }
}

impl Wish {
    /// What a parent asks of a nested stack. A value that is not known yet stands as its function.
    pub fn nested(properties: &Value, parent: &Revision) -> Self {
        let given = properties["Parameters"].as_object().into_iter().flatten();
        let parameter = |(key, value): (&String, &Value)| Parameter {
            parameter_key: key.clone(),
            parameter_value: Some(
                settle_template::text(value).unwrap_or_else(|| value.to_string()),
            ),
            use_previous_value: false,
        };
        let tag = |(key, value): (&String, &String)| Tag { key: key.clone(), value: value.clone() };
        Self {
            template_url: properties["TemplateURL"].as_str().map(String::from),
            parameters: given.map(parameter).collect(),
            capabilities: parent.capabilities.clone(),
            tags: Some(parent.tags.iter().map(tag).collect()),
            role: parent.role.clone(),
            ..Self::default()
        }
    }

    pub fn revise(
        self,
        previous: Option<&Revision>,
        neighbours: &Neighbours,
    ) -> Result<Arc<Revision>, Fault> {
        let template = self.template(previous, neighbours)?;
        self.check_capabilities(&template)?;
        let parameters = self.parameters(&template, previous)?;
        let mut values = Values::new();
        for (key, declared) in &template.parameters {
            let mut value = &parameters[key];
            if declared.is_looked_up() {
                value = neighbours.ssm.plain(value).ok_or_else(|| {
                    let words = "from parameter store for this account";
                    Fault::validation(format!("Unable to fetch parameters [{value}] {words}."))
                })?;
            }
            values.insert(key.clone(), declared.value(value));
        }
        let tags = self.tags.map(|tags| tags.into_iter().map(|tag| (tag.key, tag.value)).collect());
        Ok(Arc::new(Revision {
            template,
            parameters,
            values,
            capabilities: self.capabilities,
            tags: tags.or_else(|| previous.map(|it| it.tags.clone())).unwrap_or_default(),
            topics: self
                .topics
                .or_else(|| previous.map(|it| it.topics.clone()))
                .unwrap_or_default(),
            role: self.role.or_else(|| previous?.role.clone()),
        }))
    }

    fn template(
        &self,
        previous: Option<&Revision>,
        neighbours: &Neighbours,
    ) -> Result<Arc<Template>, Fault> {
        let previous = previous.filter(|_| self.use_previous_template);
        let (text, limit) = match (&self.template_body, &self.template_url, previous) {
            (Some(body), None, None) => (body.as_str().into(), limits::INLINE_BYTES),
            (None, Some(url), None) => {
                let missing = || Fault::validation("S3 error: The specified key does not exist.");
                let object = neighbours.s3.object_at(url).ok_or_else(missing)?;
                (String::from_utf8_lossy(object), limits::TEMPLATE_BYTES)
            }
            (None, None, Some(previous)) => return Ok(previous.template.clone()),
            _ => {
                return Err(Fault::validation(
                    "Either Template URL or Template Body must be specified.",
                ));
            }
        };
        refuse_unless(text.len() <= limit, || {
            format!("Template may not exceed {limit} bytes in size.")
        })?;
        let template = Template::parse(&text, "template").map_err(|error| {
            Fault::validation(format!("Template format error: {}", error.message))
        })?;
        let count = template.resources.len();
        refuse_unless(count <= limits::RESOURCES, || {
            format!(
                "Template format error: Number of resources, {count}, is greater than maximum allowed, 500"
            )
        })?;
        Ok(Arc::new(template))
    }

    fn check_capabilities(&self, template: &Template) -> Result<(), Fault> {
        let has = |capability: &str| self.capabilities.iter().any(|given| given == capability);
        for resource in template.resources.values() {
            let Some(kind) = resource.kind.strip_prefix("AWS::IAM::") else { continue };
            let named =
                kind != "Policy" && resource.properties.get(format!("{kind}Name")).is_some();
            let needed = if named { "CAPABILITY_NAMED_IAM" } else { "CAPABILITY_IAM" };
            if !has(needed) && !has("CAPABILITY_NAMED_IAM") {
                let message = format!("Requires capabilities : [{needed}]");
                return Err(Fault::new("InsufficientCapabilitiesException", message));
            }
        }
        Ok(())
    }

    fn parameters(
        &self,
        template: &Template,
        previous: Option<&Revision>,
    ) -> Result<BTreeMap<String, String>, Fault> {
        let mut values = BTreeMap::new();
        for Parameter { parameter_key: key, parameter_value, use_previous_value } in
            &self.parameters
        {
            refuse_unless(template.parameters.contains_key(key), || {
                format!("Parameters: [{key}] do not exist in the template")
            })?;
            let earlier = previous.and_then(|previous| previous.parameters.get(key));
            let value = match (parameter_value, use_previous_value, earlier) {
                (Some(value), false, _) | (None, true, Some(value)) => value,
                _ => {
                    return Err(Fault::validation(format!(
                        "Invalid input for parameter key {key}."
                    )));
                }
            };
            values.insert(key.clone(), value.clone());
        }
        for (key, declared) in &template.parameters {
            let value = values.get(key).or(declared.default.as_ref()).cloned();
            let value = value.ok_or_else(|| {
                Fault::validation(format!("Parameters: [{key}] must have values"))
            })?;
            let free = declared.allowed_values.is_empty() || declared.is_list();
            refuse_unless(free || declared.allowed_values.contains(&value), || {
                format!("Parameter '{key}' must be one of AllowedValues")
            })?;
            values.insert(key.clone(), value);
        }
        Ok(values)
    }
}

/// CloudFormation keeps a text whole, and shows only its ASCII.
pub fn echoed(text: &str) -> String {
    text.replace(|it: char| !it.is_ascii(), "?")
}

impl Revision {
    /// Whether the two differ in something that is no resource, yet counts as an update.
    pub fn has_other_settings(&self, other: &Self) -> bool {
        let settings =
            |it: &'_ Self| (it.values.clone(), it.tags.clone(), it.topics.clone(), it.role.clone());
        settings(self) != settings(other) || self.template.outputs != other.template.outputs
    }

    pub fn describe_parameters(&self) -> Value {
        let describe = |(key, declared): (&String, &settle_template::Parameter)| {
            let value = if declared.no_echo { "****" } else { &self.parameters[key] };
            let value = echoed(value);
            let resolved = self.values[key].as_str().filter(|_| declared.is_looked_up());
            json!({"ParameterKey": key, "ParameterValue": value, "ResolvedValue": resolved})
        };
        let all: Vec<Value> = self.template.parameters.iter().map(describe).collect();
        json!(Some(all).filter(|all| !all.is_empty()))
    }

    pub fn describe_tags(&self) -> Value {
        self.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
    }
}
