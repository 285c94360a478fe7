//! A family's revisions. Those that a world gives are made from one template when asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::spec::Spec;
use super::stored_form::stored_form;
use crate::context::Context;
use crate::ecs::items;
use crate::ecs::tags::{TagList, Tags};
use crate::ecs::{members, merged};
use crate::fault::{Fault, view};
use crate::time::Moment;

pub struct Definition {
    pub arn: String,
    pub revision: u32,
    pub spec: Spec,
    document: Value,
    registered: Moment,
}

/// A request that has been checked, and may stand for many revisions.
pub struct Template {
    pub spec: Spec,
    document: Value,
    tags: Tags,
    images: Vec<String>,
    revisions: u32,
    registered: Moment,
}

#[derive(Clone, Default)]
pub struct Family {
    pub latest: u32,
    template: Option<Arc<Template>>,
    stored: BTreeMap<u32, Arc<Definition>>,
    tags: BTreeMap<u32, Tags>,
    pub deregistered: BTreeMap<u32, Moment>,
    /// They stay DELETE_IN_PROGRESS.
    pub deleted: BTreeSet<u32>,
}

pub fn arn(family: &str, revision: u32, context: &Context) -> String {
    context.identity.arn("ecs", &format!("task-definition/{family}:{revision}"))
}

impl Template {
    pub fn new(
        request: &Value,
        images: Vec<String>,
        revisions: u32,
        registered: Moment,
    ) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Tagged {
            #[serde(default)]
            tags: TagList,
        }
        let document = stored_form(request);
        if document.to_string().len() > 65536 {
            return Err(Fault::new(
                "ClientException",
                "Actual length exceeds the 65536 byte limit.",
            ));
        }
        let spec: Spec = view(&document)?;
        spec.check()?;
        let tags = Tags::new(view::<Tagged>(request)?.tags)?;
        Ok(Self { spec, document, tags, images, revisions, registered })
    }

    fn as_given(&self, revision: u32, context: &Context) -> Definition {
        Definition {
            arn: arn(&self.spec.family, revision, context),
            revision,
            spec: self.spec.clone(),
            document: self.document.clone(),
            registered: self.registered,
        }
    }

    fn numbered(&self, revision: u32, context: &Context) -> Definition {
        let mut definition = self.as_given(revision, context);
        let documents = items(&mut definition.document, "containerDefinitions");
        let mut listed = self.images.get(revision as usize - 1);
        for (container, document) in definition.spec.containers.iter_mut().zip(documents) {
            let image = listed.take().unwrap_or(&container.image);
            container.image = image.replace("{revision}", &revision.to_string());
            document["image"] = container.image.clone().into();
        }
        definition
    }
}

impl Family {
    pub fn generated(template: Template, inactive: &[u32]) -> Self {
        Self {
            latest: template.revisions,
            deregistered: inactive.iter().map(|number| (*number, template.registered)).collect(),
            template: Some(Arc::new(template)),
            ..Self::default()
        }
    }

    pub fn push(&mut self, template: Template, context: &Context) -> Arc<Definition> {
        self.latest += 1;
        let definition = Arc::new(template.as_given(self.latest, context));
        self.stored.insert(self.latest, definition.clone());
        self.tags.insert(self.latest, template.tags);
        definition
    }

    pub fn is_active(&self, revision: u32) -> bool {
        !self.deregistered.contains_key(&revision)
    }

    pub fn get(&self, revision: u32, context: &Context) -> Option<Arc<Definition>> {
        match &self.template {
            Some(template) if (1..=template.revisions).contains(&revision) => {
                Some(Arc::new(template.numbered(revision, context)))
            }
            _ => self.stored.get(&revision).cloned(),
        }
    }

    pub fn tags(&self, revision: u32) -> Tags {
        let inherited = self.template.as_ref().map(|template| &template.tags);
        self.tags.get(&revision).or(inherited).cloned().unwrap_or_default()
    }

    pub fn tags_mut(&mut self, revision: u32) -> &mut Tags {
        let tags = self.tags(revision);
        self.tags.entry(revision).or_insert(tags)
    }

    pub fn describe(&self, definition: &Definition, context: &Context) -> Value {
        let Definition { arn, revision, spec, document, registered } = definition;
        let fargate = spec.fargate_objection().is_none();
        let compatibilities = if fargate { &["EC2", "FARGATE"][..] } else { &["EC2"] };
        let status = match (self.is_active(*revision), self.deleted.contains(revision)) {
            (true, _) => "ACTIVE",
            (false, false) => "INACTIVE",
            (false, true) => "DELETE_IN_PROGRESS",
        };
        let response_only = json!({
            "taskDefinitionArn": arn,
            "revision": revision,
            "status": status,
            "requiresAttributes": [{"name": "com.amazonaws.ecs.capability.docker-remote-api.1.21"}],
            "compatibilities": compatibilities,
            "registeredAt": context.time(*registered),
            "deregisteredAt": context.past(self.deregistered.get(revision).copied()),
            "registeredBy": context.identity.caller(),
        });
        merged(members(document), response_only)
    }
}
