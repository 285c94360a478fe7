//! What the names in a stack's template stand for.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_template::{Bindings, Evaluator, Truth, text};

use super::CloudFormation;
use super::revision::Revision;
use super::stack::{Output, Resource, STACK_TYPE, Stack};
use crate::context::Identity;

pub struct Scope<'a> {
    all: &'a CloudFormation,
    stack: &'a Stack,
    revision: &'a Revision,
    identity: &'a Identity,
    /// The resources that a change set would replace, whose ids nobody knows yet.
    pub replaced: BTreeSet<String>,
    /// The exports that evaluation has asked for.
    pub imports: RefCell<BTreeSet<String>>,
}

impl CloudFormation {
    pub(super) fn scope<'a>(
        &'a self,
        stack: &'a Stack,
        revision: &'a Revision,
        identity: &'a Identity,
    ) -> Scope<'a> {
        Scope {
            all: self,
            stack,
            revision,
            identity,
            replaced: BTreeSet::new(),
            imports: RefCell::default(),
        }
    }

    /// The stack that exports a name, and the value.
    pub(super) fn export(&self, name: &str) -> Option<(&Stack, &String)> {
        self.stacks.iter().filter(|stack| !stack.is_deleted()).find_map(|stack| {
            let output =
                stack.outputs.iter().find(|output| output.export.as_deref() == Some(name))?;
            Some((stack, &output.value))
        })
    }

    pub(super) fn importer(&self, export: &str) -> Option<&Stack> {
        self.stacks.iter().find(|stack| !stack.is_deleted() && stack.imports.contains(export))
    }
}

impl Scope<'_> {
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.revision.template, self)
    }

    /// A resource as the template wants it now, without an id.
    pub fn wanted(&self, name: &str) -> Resource {
        let (declared, evaluator) = (&self.revision.template.resources[name], self.evaluator());
        let policy = |(key, value): (&String, &Value)| (key.clone(), evaluator.resolve(value));
        Resource {
            kind: declared.kind.clone(),
            properties: evaluator.resolve(&declared.properties),
            metadata: evaluator.resolve(&declared.metadata),
            policies: declared.attributes.iter().map(policy).collect(),
            ..Resource::default()
        }
    }

    pub fn outputs(&self) -> Vec<Output> {
        let evaluator = self.evaluator();
        let resolve = |value: &Value| {
            let value = evaluator.resolve(value);
            text(&value).unwrap_or_else(|| value.to_string())
        };
        (self.revision.template.outputs.iter())
            .filter(|(_, output)| evaluator.holds(output.condition.as_deref()) != Truth::False)
            .map(|(key, output)| Output {
                key: key.clone(),
                value: resolve(&output.value),
                description: output.description.clone(),
                export: output.export_name.as_ref().map(resolve),
            })
            .collect()
    }

    fn resource(&self, name: &str) -> Option<&Resource> {
        self.stack.resources.get(name).filter(|_| !self.replaced.contains(name)).map(AsRef::as_ref)
    }
}

impl Bindings for Scope<'_> {
    fn reference(&self, name: &str) -> Option<Value> {
        let partition = self.stack.id.split(':').nth(1)?;
        Some(match name {
            "AWS::AccountId" => json!(self.identity.account),
            "AWS::Region" => json!(self.identity.region),
            "AWS::Partition" => json!(partition),
            "AWS::URLSuffix" if partition == "aws-cn" => json!("amazonaws.com.cn"),
            "AWS::URLSuffix" => json!("amazonaws.com"),
            "AWS::StackName" => json!(self.stack.name),
            "AWS::StackId" => json!(self.stack.id),
            "AWS::NotificationARNs" => json!(self.revision.topics),
            _ => match self.revision.values.get(name) {
                Some(value) => value.clone(),
                None => json!(self.resource(name)?.id),
            },
        })
    }

    fn attribute(&self, name: &str, attribute: &str) -> Option<Value> {
        let resource = self.resource(name)?;
        let made_up =
            || (resource.kind != STACK_TYPE).then(|| json!(format!("{}-{attribute}", resource.id)));
        resource.attributes.get(attribute).cloned().or_else(made_up)
    }

    fn function(&self, name: &str, argument: &Value) -> Option<Value> {
        match name {
            "Fn::GetAZs" => {
                Some(json!(["a", "b", "c"].map(|zone| format!("{}{zone}", self.identity.region))))
            }
            "Fn::ImportValue" => {
                let export = argument.as_str()?;
                self.imports.borrow_mut().insert(export.into());
                self.all.export(export).map(|(_, value)| json!(value))
            }
            _ => None,
        }
    }
}
