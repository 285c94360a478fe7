//! A function, as a world gives it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::lambda::CREATE_FUNCTION;

use super::aliases::Alias;
use crate::account::Account;
use crate::fault::Fault;
use crate::paging::PageFaults;
use crate::protocol::check_input;
use crate::world::yaml::{Count, Tags, names};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunctionEntry {
    name: String,
    count: Option<Count>,
    #[serde(default)]
    code: String,
    image: Option<String>,
    image_digest: Option<String>,
    /// The reason code with which it is inactive.
    inactive: Option<String>,
    reserved_concurrency: Option<u32>,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    aliases: Tags,
    policy: Option<Value>,
    #[serde(default)]
    event_sources: Vec<String>,
    #[serde(default)]
    with: Map<String, Value>,
}

impl FunctionEntry {
    pub fn create(self, account: &mut Account) -> Result<(), Fault> {
        for name in names(&self.name, self.count) {
            let mut input = match &self.image {
                Some(uri) => json!({"PackageType": "Image", "Code": {"ImageUri": uri}}),
                None => json!({
                    "Runtime": "python3.13",
                    "Handler": "main.handle",
                    "Code": {"ZipFile": STANDARD.encode(&self.code)},
                }),
            };
            input["FunctionName"] = name.as_str().into();
            input["Role"] = account.identity.arn("iam", "role/lambda").into();
            input["Publish"] = true.into();
            for (member, value) in &self.with {
                input[member] = value.clone();
            }
            account.call(
                &CREATE_FUNCTION,
                &check_input(&CREATE_FUNCTION, input)?,
                PageFaults::default(),
            )?;
            let lambda = &mut account.services.lambda;
            let Some(function) = lambda.functions.get_mut(&name) else { continue };
            function.advance(account.now + lambda.pending + lambda.publishing);
            if let Some((uri, digest)) = self.image.as_ref().zip(self.image_digest.as_ref()) {
                function.load_image(uri, digest);
            }
            if let Some(code) = &self.inactive {
                function.set_state("Inactive", Some((code, "The function is inactive.")));
            }
            function.reserved = self.reserved_concurrency;
            function.tags = self.tags.clone();
            let alias = |(name, version): (&String, &String)| (name.clone(), Alias::of(version));
            function.aliases = self.aliases.iter().map(alias).collect();
            function.policies.extend(self.policy.clone().map(|it| (String::new(), it)));
            function.event_sources = self.event_sources.clone();
        }
        Ok(())
    }
}
