//! A listener's rules: which stay, move, change, come and go.
#![allow(non_snake_case, reason = "playbooks spell these options as AWS does")]

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::elbv2::{CREATE_RULE, DELETE_RULE, MODIFY_RULE, SET_RULE_PRIORITIES};

use super::actions::{self, Action, Actions, Groups, items, member, pruned};
use super::listeners::Changes;

options! {
    pub(super) struct Rule {
        /// From 1 to 50000. The lowest that matches a request decides.
        pub Priority: u16,
        /// What a request must match, as CreateRule takes it.
        pub Conditions: Vec<Value> as (member("Conditions")),
        /// What is done with such a request.
        pub Actions: Vec<Action>,
        /// How its host or URL is rewritten first, as CreateRule takes it.
        Transforms: Option<Vec<Value>> as (member("Transforms")) => added(),
    }
}

/// ELB shows a host or a path both beside the condition's `Config` and in it, and takes either.
fn condition_meaning(condition: &Value) -> Value {
    let mut flat = Item::new();
    for (key, value) in members(pruned(condition.clone())) {
        match value {
            Value::Object(config) => flat.extend(config),
            value => drop(flat.insert(key, value)),
        }
    }
    let is_host = condition["Field"] == "host-header";
    let lowered = |it: &mut Value| *it = json!(it.as_str().map(str::to_ascii_lowercase));
    for (key, value) in &mut flat {
        match value {
            Value::Array(values) => {
                values.iter_mut().filter(|_| is_host && key == "Values").for_each(lowered);
                *values = unordered(std::mem::take(values));
            }
            name if key == "HttpHeaderName" => lowered(name),
            _ => {}
        }
    }
    flat.into()
}

fn conditions_meaning(conditions: &[Value]) -> Vec<Value> {
    unordered(conditions.iter().map(condition_meaning).collect())
}

/// Transforms count only where a task gives them.
fn meaning(held: &Value, with_transforms: bool) -> Value {
    pruned(json!({
        "Conditions": conditions_meaning(items(&held["Conditions"])),
        "Actions": actions::meaning(&held["Actions"]),
        "Transforms": with_transforms.then(|| unordered(items(&held["Transforms"]).to_vec())),
    }))
}

/// `None` for a listener's default rule.
pub(super) fn priority(held: &Value) -> Option<u16> {
    held["Priority"].as_str()?.parse().ok()
}

struct Wanted<'a> {
    rule: &'a Rule,
    actions: Actions,
    meaning: Value,
}

impl<'a> Wanted<'a> {
    fn new(rule: &'a Rule, groups: &Groups) -> Self {
        let actions = Actions::new(&rule.Actions, groups);
        let meaning = pruned(json!({
            "Conditions": conditions_meaning(&rule.Conditions),
            "Actions": actions.meaning(),
            "Transforms": rule.Transforms.clone().map(unordered),
        }));
        Self { rule, actions, meaning }
    }

    fn shown(&self, held: &Value) -> Value {
        meaning(held, self.rule.Transforms.is_some())
    }

    fn is(&self, held: &Value) -> bool {
        self.shown(held) == self.meaning
    }

    /// `held` is the rule that has its priority, or null.
    fn input(&self, held: &Value) -> Value {
        let transforms = self.rule.Transforms.as_ref();
        let resets = !held.is_null() && transforms.is_some_and(Vec::is_empty);
        json!({
            "RuleArn": held["RuleArn"],
            "Priority": held.is_null().then_some(self.rule.Priority),
            "Conditions": self.rule.Conditions,
            "Actions": self.actions.sent(&held["Actions"]),
            "Transforms": transforms.filter(|it| !it.is_empty()),
            "ResetTransforms": resets.then_some(true),
        })
    }
}

/// From old priorities to new ones. A rule that is wanted elsewhere moves there, and the rule in its
/// way takes a priority that comes free. Overwriting each in turn would leave some requests
/// unserved meanwhile, and for good if a write were refused.
fn moves(
    held: &BTreeMap<u16, &Value>,
    wanted: &BTreeMap<u16, Wanted>,
    purge: bool,
) -> BTreeMap<u16, u16> {
    let stays = |at: &u16| match (held.get(at), wanted.get(at)) {
        (Some(rule), Some(wanted)) => wanted.is(rule),
        (Some(_), None) => !purge,
        (None, _) => false,
    };
    let mut moves = BTreeMap::new();
    for (to, wanted) in wanted.iter().filter(|(at, _)| !stays(at)) {
        let is_free = |from: &u16| !moves.contains_key(from) && !stays(from);
        let found = held.iter().find(|(from, rule)| is_free(from) && wanted.is(rule));
        moves.extend(found.map(|(from, _)| (*from, *to)));
    }
    let in_the_way = moves.values().filter(|to| held.contains_key(to) && !moves.contains_key(to));
    let freed = moves.keys().filter(|from| !moves.values().any(|to| to == *from));
    let parked = Vec::from_iter(in_the_way.copied().zip(freed.copied()));
    moves.extend(parked);
    moves
}

/// `listener` is null if it does not exist yet, and `option` is its name in the diff.
pub(super) fn plan(
    changes: &mut Changes,
    (option, listener): (&str, &Value),
    rules: &[Rule],
    groups: &Groups,
    purge: bool,
) {
    let held = items(&listener["Rules"]).iter().filter_map(|it| Some((priority(it)?, it)));
    let held = BTreeMap::from_iter(held);
    let wanted = BTreeMap::from_iter(rules.iter().map(|it| (it.Priority, Wanted::new(it, groups))));
    let moves = moves(&held, &wanted, purge);
    if !moves.is_empty() {
        let pair = |(from, to)| json!({"RuleArn": held[from]["RuleArn"], "Priority": to});
        let input = json!({"RulePriorities": Vec::from_iter(moves.iter().map(pair))});
        let (from, to): (Vec<u16>, Vec<u16>) = moves.iter().map(|(from, to)| (*from, *to)).unzip();
        let field = Field::new(&format!("{option}.priorities"), from, Some(to));
        changes.added.push(field.calling(&SET_RULE_PRIORITIES, input));
    }
    let moved = held.iter().map(|(at, rule)| (*moves.get(at).unwrap_or(at), *rule));
    let mut left = BTreeMap::from_iter(moved);
    let option = |at: u16| format!("{option}.rules.{at}");
    for (at, wanted) in &wanted {
        let held = left.remove(at);
        let shown = held.map(|it| wanted.shown(it)).into();
        let field = wanted.actions.field(&option(*at), shown, wanted.meaning.clone());
        let mut input = wanted.input(held.unwrap_or(&Value::Null));
        match held {
            Some(_) => changes.changed.push(field.calling(&MODIFY_RULE, input)),
            None => {
                input["ListenerArn"] = listener["ListenerArn"].clone();
                changes.added.push(field.calling(&CREATE_RULE, input));
            }
        }
    }
    for (at, rule) in left.into_iter().filter(|_| purge) {
        let field = Field::new(&option(at), meaning(rule, true), Some(Value::Null));
        changes.removed.push(field.calling(&DELETE_RULE, json!({"RuleArn": rule["RuleArn"]})));
    }
}
