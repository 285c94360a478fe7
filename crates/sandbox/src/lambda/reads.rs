//! Describing functions and what belongs to them.

use serde_json::{Value, json};

use super::aliases::Alias;
use super::function::Function;
use super::{Lambda, Request, invalid, not_found};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;

impl Lambda {
    pub(super) fn read(&mut self, operation: &str, request: &Request, context: &Context) -> Reply {
        let page = |member: &str, items: Vec<Value>| {
            let page = Page::open(request.marker.as_deref(), 50, context.page_faults);
            let numbered =
                items.into_iter().enumerate().map(|(at, item)| (format!("{at:08}"), item));
            let (items, marker) =
                page.ok_or_else(|| invalid("The marker is not valid."))?.cut(numbered);
            Ok(json!({member: items, "NextMarker": marker}))
        };
        match operation {
            "ListFunctions" => page(
                "Functions",
                self.functions.values().map(|it| it.configuration.clone()).collect(),
            ),
            "ListLayerVersions" => {
                let name = request.layer_name.rsplit(':').next().unwrap_or_default();
                let version = |number| {
                    let arn = context.identity.arn("lambda", &format!("layer:{name}:{number}"));
                    json!({"LayerVersionArn": arn, "Version": number})
                };
                let count = self.layers.get(name).map_or(0, |count| count.0);
                page("LayerVersions", (1..=count).rev().map(version).collect())
            }
            "GetFunction" => {
                let function = self.find(request)?;
                Ok(json!({
                    "Configuration": function.version(request.qualifier.as_deref())?,
                    "Code": function.code,
                    "Tags": Some(&function.tags).filter(|tags| !tags.is_empty()),
                    "Concurrency": function.reserved.map(|count| json!({"ReservedConcurrentExecutions": count})),
                }))
            }
            "GetFunctionConfiguration" => {
                self.find(request)?.version(request.qualifier.as_deref()).cloned()
            }
            "ListTags" => Ok(json!({"Tags": self.find(request)?.tags})),
            "ListVersionsByFunction" => {
                let function = self.find(request)?;
                let mut latest = function.configuration.clone();
                latest["FunctionArn"] = function.arn_with("$LATEST").into();
                page("Versions", [latest].into_iter().chain(function.versions.clone()).collect())
            }
            "ListAliases" => {
                let function = self.find(request)?;
                let alias = |(name, alias): (&String, &Alias)| alias.describe(name, function);
                page("Aliases", function.aliases.iter().map(alias).collect())
            }
            "ListEventSourceMappings" => {
                let function = self.find(request)?;
                let wanted =
                    |arn: &&String| request.event_source_arn.as_ref().is_none_or(|it| it == *arn);
                let mapping = |arn| json!({"EventSourceArn": arn, "FunctionArn": function.configuration["FunctionArn"], "State": "Enabled"});
                page(
                    "EventSourceMappings",
                    function.event_sources.iter().filter(wanted).map(mapping).collect(),
                )
            }
            _ => Err(Fault::unsupported(format!("lambda:{operation}"))),
        }
    }
}

impl Function {
    pub(super) fn version(&self, qualifier: Option<&str>) -> Result<&Value, Fault> {
        let Some(qualifier) = qualifier else { return Ok(&self.configuration) };
        let number = self.aliases.get(qualifier).map_or(qualifier, |it| &it.version);
        let mut versions = self.versions.iter().chain([&self.configuration]);
        let found = versions.find(|version| version["Version"] == number);
        found.ok_or_else(|| not_found(format!("Function not found: {}", self.arn_with(qualifier))))
    }

    pub(super) fn arn_with(&self, qualifier: &str) -> String {
        format!("{}:{qualifier}", self.configuration["FunctionArn"].as_str().unwrap_or_default())
    }
}
