//! One parameter, with its versions.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::context::Context;
use crate::fault::Fault;
use crate::tag_lists::{self, Tags};
use crate::time::{Moment, Seconds};

const SECURE: &str = "SecureString";
const OWN_KEY: &str = "alias/aws/ssm";
const STANDARD_BYTES: usize = 4096;
const ADVANCED_BYTES: usize = 8192;

#[derive(Clone)]
pub struct Parameter {
    name: String,
    /// The oldest first.
    values: Vec<String>,
    kind: String,
    key: Option<String>,
    description: Option<String>,
    is_advanced: bool,
    changed: Moment,
    pub tags: Tags,
}

pub fn invalid(message: &str) -> Fault {
    Fault::new("ValidationException", message)
}

fn check_name(name: &str) -> Result<(), Fault> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
    let path = name.strip_prefix('/').unwrap_or(name);
    if !path.split('/').all(|it| !it.is_empty() && it.chars().all(is_allowed)) {
        return Err(invalid(
            "Parameter name: each sub-path can be a mix of letters, numbers and .-_",
        ));
    }
    if name.contains('/') && !name.starts_with('/') {
        return Err(invalid("Parameter name must be a fully qualified name."));
    }
    match ["aws", "ssm"].iter().any(|it| path.to_lowercase().starts_with(it)) {
        true => Err(invalid("Parameter name: can't be prefixed with \"aws\" or \"ssm\".")),
        false => Ok(()),
    }
}

impl Parameter {
    pub fn new(name: &str, value: String, is_secure: bool) -> Self {
        Self {
            name: name.into(),
            values: vec![value],
            kind: if is_secure { SECURE } else { "String" }.into(),
            key: is_secure.then(|| OWN_KEY.into()),
            description: None,
            is_advanced: false,
            changed: Moment::START - Seconds::HOUR,
            tags: Tags::new(),
        }
    }

    /// What PutParameter makes of `old`.
    pub fn put(old: Option<&Self>, input: &Value, context: &Context) -> Result<Self, Fault> {
        let given = |member: &str| input[member].as_str().map(str::to_owned);
        let (name, value) = (given("Name").unwrap_or_default(), given("Value").unwrap_or_default());
        check_name(&name)?;
        let (overwrites, bytes) = (input["Overwrite"] == true, value.len());
        let mut new = match old {
            _ if overwrites && !input["Tags"].is_null() => {
                return Err(invalid("Invalid request: tags and overwrite can't be used together."));
            }
            Some(_) if !overwrites => {
                let message = "The parameter already exists. To overwrite this value, set the \
                    overwrite option in the request to true.";
                return Err(Fault::new("ParameterAlreadyExists", message));
            }
            Some(old) => Self { values: [old.values.clone(), vec![value]].concat(), ..old.clone() },
            None if input["Type"].is_null() => {
                return Err(invalid("A parameter type is required."));
            }
            None => Self::new(&name, value, false),
        };
        new.is_advanced = match input["Tier"].as_str() {
            Some("Standard") if new.is_advanced => {
                return Err(invalid(
                    "You can't downgrade a parameter from the advanced-parameter tier.",
                ));
            }
            Some("Intelligent-Tiering") => new.is_advanced || bytes > STANDARD_BYTES,
            tier => new.is_advanced || tier == Some("Advanced"),
        };
        let most = if new.is_advanced { ADVANCED_BYTES } else { STANDARD_BYTES };
        if !(1..=most).contains(&bytes) {
            return Err(invalid(&format!("This tier supports values of 1 to {most} characters.")));
        }
        new.kind = given("Type").unwrap_or(new.kind);
        new.key = match (new.kind == SECURE, given("KeyId")) {
            (false, Some(_)) => {
                return Err(invalid("KeyId is required for SecureString type parameter only."));
            }
            (is_secure, key) => is_secure.then(|| key.unwrap_or(OWN_KEY.into())),
        };
        new.description = given("Description").or(new.description).filter(|it| !it.is_empty());
        tag_lists::change(&mut new.tags, &input["Tags"], &Value::Null, "TooManyTagsError")?;
        Ok(Self { changed: context.now, ..new })
    }

    pub fn plain(&self) -> Option<&String> {
        self.values.last().filter(|_| self.kind != SECURE)
    }

    fn summary(&self, context: &Context) -> Value {
        let resource = format!("parameter/{}", self.name.trim_start_matches('/'));
        json!({
            "Name": self.name, "ARN": context.identity.arn("ssm", &resource), "Type": self.kind,
            "Version": self.values.len(), "LastModifiedDate": context.time(self.changed),
            "DataType": "text",
        })
    }

    pub fn shown(
        &self,
        version: Option<usize>,
        decrypts: bool,
        context: &Context,
    ) -> Option<Value> {
        let (mut shown, number) = (self.summary(context), version.unwrap_or(self.values.len()));
        let value = self.values.get(number.checked_sub(1)?)?;
        shown["Value"] = match self.kind == SECURE && !decrypts {
            true => format!("AQICAH{}", hex::encode(Sha256::digest(value))).into(),
            false => json!(value),
        };
        shown["Version"] = number.into();
        shown["Selector"] = version.map(|it| format!(":{it}")).into();
        Some(shown)
    }

    pub fn metadata(&self, context: &Context) -> Value {
        let mut shown = self.summary(context);
        (shown["KeyId"], shown["Description"]) = (json!(self.key), json!(self.description));
        shown["Tier"] = if self.is_advanced { "Advanced" } else { "Standard" }.into();
        (shown["LastModifiedUser"], shown["Policies"]) =
            (context.identity.caller().into(), json!([]));
        shown
    }
}
