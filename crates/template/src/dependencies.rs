//! Which resources of one template wait for which.

use indexmap::IndexMap;
use serde_json::Value;

use crate::evaluate::{attribute_parts, call, items, substitution};
use crate::{Error, Evaluator, Resource, Template, Truth};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub on: String,
    /// False when the reference is in one branch of a `Fn::If` whose condition is unknown.
    pub certain: bool,
}

/// Every resource whose condition is not false, each after all that it certainly depends on.
pub type Dependencies = IndexMap<String, Vec<Dependency>>;

/// Names that are referred to, and whether certainly.
type Mentions = IndexMap<String, bool>;

fn mention(mentions: &mut Mentions, name: &str, certain: bool) {
    *mentions.entry(name.to_owned()).or_default() |= certain;
}

fn collect(value: &Value, decide: &mut dyn FnMut(&str) -> Truth, into: &mut Mentions) {
    match (call(value), value) {
        (Some(("Ref", Value::String(name))), _) => mention(into, name, true),
        (Some(("Fn::GetAtt", argument)), _) => {
            if let Some((resource, _)) = attribute_parts(argument) {
                mention(into, resource, true);
            }
            collect(argument, decide, into);
        }
        (Some(("Fn::Sub", argument)), _) => {
            let pieces = substitution(argument).unwrap_or_default();
            pieces.iter().for_each(|piece| collect(piece, decide, into));
        }
        (Some(("Fn::If", argument)), _) => {
            let [Value::String(condition), yes, no] = items(argument) else { return };
            match decide(condition) {
                Truth::True => collect(yes, decide, into),
                Truth::False => collect(no, decide, into),
                Truth::Unknown => {
                    let (mut if_yes, mut if_no) = (Mentions::new(), Mentions::new());
                    collect(yes, decide, &mut if_yes);
                    collect(no, decide, &mut if_no);
                    for name in if_yes.keys().chain(if_no.keys()) {
                        let certain = |branch: &Mentions| branch.get(name) == Some(&true);
                        mention(into, name, certain(&if_yes) && certain(&if_no));
                    }
                }
            }
        }
        (_, Value::Array(items)) => items.iter().for_each(|item| collect(item, decide, into)),
        (_, Value::Object(map)) => map.values().for_each(|item| collect(item, decide, into)),
        _ => {}
    }
}

impl Resource {
    pub(crate) fn mentions(&self, decide: &mut dyn FnMut(&str) -> Truth) -> Mentions {
        let mut mentions = self.depends_on.iter().map(|name| (name.clone(), true)).collect();
        for value in [&self.properties, &self.metadata].into_iter().chain(self.attributes.values())
        {
            collect(value, decide, &mut mentions);
        }
        mentions
    }
}

impl Template {
    pub(crate) fn check_names(&self) -> Result<(), Error> {
        if self.transformed {
            return Ok(());
        }
        for (name, resource) in &self.resources {
            let refuse = |fault: String| self.error("Resources", name, format!("{name} {fault}"));
            let mut waits_for = resource.depends_on.iter();
            if let Some(missing) = waits_for.find(|other| !self.resources.contains_key(*other)) {
                return Err(refuse(format!("depends on {missing}, which is not a resource")));
            }
            self.check_mentions(resource.condition.as_ref(), |decide| resource.mentions(decide))
                .map_err(refuse)?;
        }
        for (name, output) in &self.outputs {
            self.check_mentions(output.condition.as_ref(), |decide| {
                let mut mentions = Mentions::new();
                collect(&output.value, decide, &mut mentions);
                mentions
            })
            .map_err(|fault| self.error("Outputs", name, format!("the output {name} {fault}")))?;
        }
        Ok(())
    }

    fn check_mentions(
        &self,
        condition: Option<&String>,
        find: impl FnOnce(&mut dyn FnMut(&str) -> Truth) -> Mentions,
    ) -> Result<(), String> {
        let mut conditions: Vec<String> = condition.into_iter().cloned().collect();
        let mentions = find(&mut |name| {
            conditions.push(name.into());
            Truth::Unknown
        });
        if let Some(name) = conditions.iter().find(|name| !self.conditions.contains_key(*name)) {
            return Err(format!("uses the condition {name}, which is not in Conditions"));
        }
        // A module's resources are named after the module's own logical id.
        let in_module = |name: &str| {
            let mut modules = self.resources.iter().filter(|(_, it)| it.kind.ends_with("::MODULE"));
            modules.any(|(module, _)| name.starts_with(module))
        };
        let exists = |name: &str| {
            name.starts_with("AWS::")
                || self.resources.contains_key(name)
                || self.parameters.contains_key(name)
                || in_module(name)
        };
        // CloudFormation may never look into a branch that is not taken.
        match mentions.iter().find(|(name, certain)| **certain && !exists(name)) {
            Some((name, _)) => Err(format!("refers to {name}, which is no resource or parameter")),
            None => Ok(()),
        }
    }
}

impl Evaluator<'_> {
    /// From DependsOn, Ref, GetAtt and Sub. A cycle is refused, with its members in order.
    pub fn dependencies(&self) -> Result<Dependencies, Error> {
        let resources = &self.template.resources;
        let exists = |resource: &Resource| self.holds(resource.condition.as_deref());
        let mut unordered = Dependencies::new();
        for (name, resource) in resources.iter().filter(|(_, it)| exists(it) != Truth::False) {
            let mentions = resource.mentions(&mut |condition| self.condition(condition));
            let dependencies = mentions
                .into_iter()
                .filter(|(on, _)| resources.get(on).is_some_and(|it| exists(it) != Truth::False))
                .map(|(on, certain)| Dependency { on, certain });
            unordered.insert(name.clone(), dependencies.collect());
        }
        let edges: Vec<Vec<usize>> = unordered
            .values()
            .map(|all| {
                all.iter()
                    .filter(|it| it.certain)
                    .filter_map(|it| unordered.get_index_of(&it.on))
                    .collect()
            })
            .collect();
        let names: Vec<String> = unordered.keys().cloned().collect();
        match in_order(&edges) {
            Ok(order) => Ok(order
                .iter()
                .map(|at| (names[*at].clone(), std::mem::take(&mut unordered[*at])))
                .collect()),
            Err(cycle) => {
                let members: Vec<&str> = cycle.iter().map(|at| names[*at].as_str()).collect();
                let message =
                    format!("resources depend on each other in a cycle: {}", members.join(" -> "));
                Err(self.template.error("Resources", members[0], message))
            }
        }
    }
}

/// Puts each node after those it points to, or gives a cycle with its first node repeated last.
pub(crate) fn in_order(edges: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done,
    }
    let mut visits = vec![Visit::New; edges.len()];
    let mut order = Vec::with_capacity(edges.len());
    for start in 0..edges.len() {
        if visits[start] != Visit::New {
            continue;
        }
        visits[start] = Visit::Open;
        let mut path = vec![(start, edges[start].iter())];
        while let Some((node, rest)) = path.last_mut() {
            match rest.next().map(|next| (*next, visits[*next])) {
                None => {
                    visits[*node] = Visit::Done;
                    order.push(*node);
                    path.pop();
                }
                Some((next, Visit::New)) => {
                    visits[next] = Visit::Open;
                    path.push((next, edges[next].iter()));
                }
                Some((next, Visit::Open)) => {
                    let nodes = path.iter().map(|(node, _)| *node);
                    return Err(nodes.skip_while(|node| *node != next).chain([next]).collect());
                }
                Some((_, Visit::Done)) => {}
            }
        }
    }
    Ok(order)
}
