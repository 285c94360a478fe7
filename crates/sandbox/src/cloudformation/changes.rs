//! What a revision would change in a stack, worked out without touching it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::revision::{Revision, Wish};
use super::stack::{Resource, STACK_TYPE, Stack};
use super::{CloudFormation, Neighbours};
use crate::context::Identity;
use crate::fault::Fault;

/// CloudFormation has no stated limit, but a template that nests itself must end somewhere.
pub const DEEPEST: usize = 10;

#[derive(Default)]
pub struct Changes {
    pub resources: Vec<Change>,
    /// Tags, outputs or the like differ.
    other: bool,
    /// What early validation finds, as DescribeEvents gives it.
    pub invalid: Vec<Value>,
    /// The change set of a nested stack cannot be made.
    pub nested_failed: bool,
}

pub struct Change {
    pub description: Value,
    /// A nested stack's name, ARN, revision and changes, if they were asked for.
    pub nested: Option<(String, String, Arc<Revision>, Changes)>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty() && !self.other
    }
}

impl CloudFormation {
    /// Unless it looks `depth` levels into them, every nested stack counts as changed.
    pub(super) fn changes(
        &self,
        stack: &Stack,
        revision: &Revision,
        depth: usize,
        neighbours: &Neighbours,
        identity: &Identity,
    ) -> Result<Changes, Fault> {
        let mut scope = self.scope(stack, revision, identity);
        let order =
            scope.evaluator().dependencies().map_err(|error| Fault::validation(error.message))?;
        let other =
            stack.revision.as_ref().is_none_or(|current| current.has_other_settings(revision));
        let mut changes = Changes { other, ..Changes::default() };
        for name in order.keys() {
            let wanted = scope.wanted(name);
            let current = stack.resources.get(name).filter(|it| it.status != "CREATE_FAILED");
            let rules = self.behaviour.rules(name, &wanted.kind, &wanted.properties);
            changes.invalid.extend(rules.filter_map(|rule| rule.invalid.as_ref()).map(|reason| json!({
                "EventType": "VALIDATION_ERROR", "LogicalResourceId": name, "ResourceType": wanted.kind,
                "ValidationName": "PROPERTY_VALIDATION", "ValidationStatus": "FAILED", "ValidationFailureMode": "FAIL",
                "ValidationStatusReason": reason, "ValidationPath": format!("/Resources/{name}/Properties"),
            })));
            let mut nested = None;
            if wanted.kind == STACK_TYPE && depth > 0 {
                let unborn =
                    Stack { resources: Default::default(), revision: None, ..stack.clone() };
                let child = current
                    .and_then(|it| self.find(&it.id).ok())
                    .map_or(&unborn, |at| &self.stacks[at]);
                let revised =
                    Wish::nested(&wanted.properties, revision).revise(None, neighbours)?;
                let inner = self.changes(child, &revised, depth - 1, neighbours, identity)?;
                let mut rules = self.behaviour.rules(name, &wanted.kind, &wanted.properties);
                changes.nested_failed |=
                    inner.nested_failed || rules.any(|rule| rule.fails_change_set);
                nested = Some((child.name.clone(), child.id.clone(), revised, inner));
            }
            let inner_changes = nested.as_ref().is_none_or(|(.., inner)| !inner.is_empty());
            let description = match current {
                None => describe("Add", name, &wanted),
                Some(current) => {
                    let same =
                        !current.differs_from(&wanted) && current.policies == wanted.policies;
                    if same
                        && current.status != "UPDATE_FAILED"
                        && !(wanted.kind == STACK_TYPE && inner_changes)
                    {
                        continue;
                    }
                    let replacement = current.replacement(name, &wanted, &self.behaviour);
                    if replacement != "False" {
                        scope.replaced.insert(name.clone());
                    }
                    modification(name, current, &wanted, replacement)
                }
            };
            changes.resources.push(Change { description, nested });
        }
        for (name, gone) in stack.resources.iter().filter(|(name, _)| !order.contains_key(*name)) {
            let mut description = describe("Remove", name, gone);
            description["PolicyAction"] =
                json!(if gone.is_retained("DeletionPolicy") { "Retain" } else { "Delete" });
            changes.resources.push(Change { description, nested: None });
        }
        Ok(changes)
    }
}

fn describe(action: &str, name: &str, resource: &Resource) -> Value {
    json!({
        "Action": action,
        "LogicalResourceId": name,
        "PhysicalResourceId": Some(&resource.id).filter(|id| !id.is_empty()),
        "ResourceType": resource.kind,
        "Scope": [],
        "Details": [],
    })
}

fn modification(name: &str, current: &Resource, wanted: &Resource, replacement: &str) -> Value {
    let detail = |key: &String| {
        let known = settle_template::is_known(&wanted.properties[key]);
        json!({
            "Target": {"Attribute": "Properties", "Name": key},
            "Evaluation": if known { "Static" } else { "Dynamic" },
            "ChangeSource": if known { "DirectModification" } else { "ResourceReference" },
        })
    };
    let mut description = describe("Modify", name, current);
    description["Replacement"] = replacement.into();
    description["Scope"] = json!(["Properties"]);
    description["Details"] = current.changed_properties(wanted).iter().map(detail).collect();
    if replacement == "True" {
        let kept = wanted.is_retained("UpdateReplacePolicy");
        description["PolicyAction"] =
            json!(if kept { "ReplaceAndRetain" } else { "ReplaceAndDelete" });
    }
    description
}
