//! Task definitions.

mod family;
mod spec;
mod stored_form;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::tags::{Include, Tags};
use super::{PageRequest, short_name};
use crate::context::Context;
use crate::fault::{Fault, Reply, require};
use family::Family;
pub use family::{Definition, Template};
pub use spec::{ContainerSpec, NetworkMode, Transport, units};

pub const MOST_REVISIONS: u32 = 1_000_000;

#[derive(Clone, Default)]
pub struct Families(BTreeMap<String, Family>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    task_definition: String,
    #[serde(default)]
    include: Include,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    family_prefix: Option<String>,
    #[serde(default)]
    status: Status,
    #[serde(default)]
    sort: Order,
    #[serde(flatten)]
    page: PageRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListFamilies {
    #[serde(default)]
    family_prefix: String,
    status: Option<String>,
    #[serde(flatten)]
    page: PageRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delete {
    task_definitions: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    #[default]
    Active,
    Inactive,
    DeleteInProgress,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Order {
    #[default]
    Asc,
    Desc,
}

fn unknown(message: &str) -> Fault {
    Fault::missing("ClientException", message)
}

impl Families {
    /// A bare family means its latest active revision.
    fn find(&self, reference: &str, context: &Context) -> Option<(&Family, Arc<Definition>)> {
        let reference = short_name(reference);
        let (name, number) = reference.split_once(':').unzip();
        let family = self.0.get(name.unwrap_or(reference))?;
        let revision = match number {
            Some(number) => number.parse().ok()?,
            None => (1..=family.latest).rev().find(|revision| family.is_active(*revision))?,
        };
        Some((family, family.get(revision, context)?))
    }

    /// A revision that new tasks and deployments may use.
    pub fn usable(&self, reference: &str, context: &Context) -> Result<Arc<Definition>, Fault> {
        let (family, definition) =
            self.find(reference, context).ok_or_else(|| unknown("TaskDefinition not found."))?;
        if !family.is_active(definition.revision) {
            return Err(Fault::new("ClientException", "TaskDefinition is inactive"));
        }
        Ok(definition)
    }

    pub fn tags(&self, definition: &Definition) -> Tags {
        let family = self.0.get(&definition.spec.family);
        family.map(|family| family.tags(definition.revision)).unwrap_or_default()
    }

    fn numbered(
        &mut self,
        reference: &str,
        context: &Context,
    ) -> Result<(&mut Family, Arc<Definition>), Fault> {
        require(short_name(reference).contains(':'), "Revision is missing")?;
        let definition = self.find(reference, context).map(|(_, definition)| definition);
        (definition.and_then(|it| Some((self.0.get_mut(&it.spec.family)?, it))))
            .ok_or_else(|| unknown("The specified task definition does not exist."))
    }

    pub fn tags_mut(&mut self, reference: &str, context: &Context) -> Result<&mut Tags, Fault> {
        let (family, definition) = self.numbered(reference, context)?;
        Ok(family.tags_mut(definition.revision))
    }

    pub fn generate(&mut self, template: Template, inactive: &[u32]) -> Result<(), String> {
        let name = template.spec.family.clone();
        match self.0.insert(name.clone(), Family::generated(template, inactive)) {
            Some(_) => Err(format!("there is already a family `{name}`")),
            None => Ok(()),
        }
    }

    pub fn register(&mut self, request: &Value, context: &Context) -> Reply {
        let template = Template::new(request, Vec::new(), 1, context.now)?;
        let family = self.0.entry(template.spec.family.clone()).or_default();
        if family.latest >= MOST_REVISIONS {
            return Err(Fault::new("ClientException", "The family has too many revisions."));
        }
        let definition = family.push(template, context);
        let tags = request.get("tags").map(|_| family.tags(definition.revision).describe());
        Ok(json!({"taskDefinition": family.describe(&definition, context), "tags": tags}))
    }

    pub fn deregister(&mut self, request: Request, context: &Context) -> Reply {
        let (family, definition) = self.numbered(&request.task_definition, context)?;
        family.deregistered.entry(definition.revision).or_insert(context.now);
        Ok(json!({"taskDefinition": family.describe(&definition, context)}))
    }

    pub fn delete(&mut self, request: Delete, context: &Context) -> Reply {
        require(
            request.task_definitions.len() <= 10,
            "taskDefinitions can have at most 10 items.",
        )?;
        let (mut deleted, mut failures) = (Vec::new(), Vec::new());
        for arn in &request.task_definitions {
            match self.numbered(arn, context) {
                Ok((family, definition)) if !family.is_active(definition.revision) => {
                    family.deleted.insert(definition.revision);
                    deleted.push(family.describe(&definition, context));
                }
                Ok(_) => {
                    let reason = "The specified task definition is still in ACTIVE status.";
                    failures.push(json!({"arn": arn, "reason": reason}));
                }
                Err(fault) => failures.push(json!({"arn": arn, "reason": fault.message})),
            }
        }
        Ok(json!({"taskDefinitions": deleted, "failures": failures}))
    }

    pub fn list_families(&self, request: ListFamilies, context: &Context) -> Reply {
        let is_wanted = |family: &Family| {
            let is_active = family.deregistered.len() < family.latest as usize;
            match request.status.as_deref() {
                Some("ACTIVE") => is_active,
                Some("INACTIVE") => !is_active,
                _ => true,
            }
        };
        let names = (self.0.iter())
            .filter(|(name, family)| name.starts_with(&request.family_prefix) && is_wanted(family))
            .map(|(name, _)| (name.clone(), name));
        let (names, token) = request.page.open(100, context)?.cut(names);
        Ok(json!({"families": names, "nextToken": token}))
    }

    pub fn describe(&self, request: Request, context: &Context) -> Reply {
        let (family, definition) = (self.find(&request.task_definition, context))
            .ok_or_else(|| unknown("Unable to describe task definition."))?;
        let tags = request.include.has("TAGS").then(|| family.tags(definition.revision));
        Ok(json!({
            "taskDefinition": family.describe(&definition, context),
            "tags": tags.unwrap_or_default().describe(),
        }))
    }

    pub fn list(&self, request: List, context: &Context) -> Reply {
        let page = request.page.open(100, context)?;
        let from = page.from.split_once(':').and_then(|(name, at)| Some((name, at.parse().ok()?)));
        let ascending = request.sort == Order::Asc;
        // Despite its name, the prefix is a whole family name.
        let mut families: Vec<_> = (self.0.iter())
            .filter(|(name, _)| request.family_prefix.as_ref().is_none_or(|only| only == *name))
            .collect();
        if !ascending {
            families.reverse();
        }
        let revisions = (families.into_iter())
            .skip_while(|(name, _)| from.is_some_and(|(first, _)| first != *name))
            .flat_map(|(name, family)| {
                let first: Option<u32> = from.filter(|(it, _)| it == name).map(|(_, at)| at);
                let numbers: Box<dyn Iterator<Item = u32>> = match ascending {
                    true => Box::new(first.unwrap_or(1)..=family.latest),
                    false => Box::new((1..=first.unwrap_or(u32::MAX).min(family.latest)).rev()),
                };
                let wanted = move |number: &u32| match request.status {
                    Status::Active => family.is_active(*number),
                    Status::Inactive => {
                        !family.is_active(*number) && !family.deleted.contains(number)
                    }
                    Status::DeleteInProgress => family.deleted.contains(number),
                };
                (numbers.filter(wanted))
                    .map(move |it| (format!("{name}:{it}"), family::arn(name, it, context)))
            });
        let (arns, token) = page.fill(revisions);
        Ok(json!({"taskDefinitionArns": arns, "nextToken": token}))
    }
}
