//! Tags on ECS's resources.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Ecs, short_name};
use crate::context::Context;
use crate::fault::{Fault, Reply, require};

#[derive(Clone, Default)]
pub struct Tags(pub BTreeMap<String, String>);

#[derive(Default, Deserialize)]
pub struct TagList(Vec<Tag>);

#[derive(Deserialize)]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

/// The optional parts of a description that a caller asks for.
#[derive(Default, Deserialize)]
pub struct Include(Vec<String>);

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Propagation {
    TaskDefinition,
    Service,
    #[default]
    None,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    resource_arn: String,
    #[serde(default)]
    tags: TagList,
    #[serde(default)]
    tag_keys: Vec<String>,
}

impl Include {
    pub fn of(parts: &[&str]) -> Self {
        Self(parts.iter().map(|part| (*part).into()).collect())
    }

    pub fn has(&self, part: &str) -> bool {
        self.0.iter().any(|included| included == part)
    }
}

fn check_key(key: &str) -> Result<(), Fault> {
    require((1..=128).contains(&key.chars().count()), "Tag keys are 1 to 128 characters long.")?;
    require(!key.to_lowercase().starts_with("aws:"), "Tag keys cannot start with 'aws:'.")
}

impl Tags {
    pub fn new(list: TagList) -> Result<Self, Fault> {
        Self::default().with(list)
    }

    pub fn with(&self, TagList(list): TagList) -> Result<Self, Fault> {
        let mut added = BTreeMap::new();
        for Tag { key, value } in list {
            check_key(&key)?;
            require(value.chars().count() <= 256, "Tag values are at most 256 characters long.")?;
            require(added.insert(key, value).is_none(), "Multiple tags contain the same key.")?;
        }
        let mut tags = self.0.clone();
        tags.append(&mut added);
        require(tags.len() <= 50, "A resource can have at most 50 tags.")?;
        Ok(Self(tags))
    }

    pub fn describe(&self) -> Value {
        self.0.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
    }
}

impl Ecs {
    fn tags_of(&mut self, arn: &str, context: &Context) -> Result<&mut Tags, Fault> {
        let resource = arn.strip_prefix(&context.identity.arn("ecs", ""));
        let (kind, path) = (resource.and_then(|resource| resource.split_once('/')))
            .ok_or_else(|| Fault::invalid("The ARN provided is invalid."))?;
        if kind == "task-definition" {
            return self.families.tags_mut(path, context);
        }
        let long = kind == "cluster" || path.contains('/');
        require(long, "Long arn format must be used for tagging operations.")?;
        let cluster = self.cluster_mut(path.split('/').next())?;
        let name = short_name(path);
        let tags = match kind {
            "cluster" => Some(&mut cluster.tags),
            "service" => {
                cluster.services.get_mut(name).filter(|it| it.is_active()).map(|it| &mut it.tags)
            }
            "task" => cluster.tasks_mut().find(|task| task.id() == name).map(|it| &mut it.tags),
            "container-instance" => {
                cluster.fleet.instances.iter_mut().find(|it| it.id() == name).map(|it| &mut it.tags)
            }
            _ => return Err(Fault::unsupported(format!("tags on a {kind}"))),
        };
        let message = format!("The specified {kind} could not be found.");
        tags.ok_or_else(|| Fault::missing("ResourceNotFoundException", message))
    }

    pub(super) fn tag(&mut self, request: Request, context: &Context) -> Reply {
        require(!request.tags.0.is_empty(), "Tags cannot be empty.")?;
        let tags = self.tags_of(&request.resource_arn, context)?;
        *tags = tags.with(request.tags)?;
        Ok(json!({}))
    }

    pub(super) fn untag(&mut self, request: Request, context: &Context) -> Reply {
        require(!request.tag_keys.is_empty(), "Tag keys cannot be empty.")?;
        request.tag_keys.iter().try_for_each(|key| check_key(key))?;
        let tags = self.tags_of(&request.resource_arn, context)?;
        tags.0.retain(|key, _| !request.tag_keys.contains(key));
        Ok(json!({}))
    }

    pub(super) fn list_tags(&mut self, request: Request, context: &Context) -> Reply {
        // Unlike the calls that write tags, this one has no ResourceNotFoundException.
        let tags =
            self.tags_of(&request.resource_arn, context).map_err(|fault| match &*fault.code {
                "ResourceNotFoundException" => {
                    Fault::missing("InvalidParameterException", fault.message)
                }
                _ => fault,
            })?;
        Ok(json!({"tags": tags.describe()}))
    }
}
