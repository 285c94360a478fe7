//! Which resources an update can touch.

use std::collections::HashSet;

use crate::{Error, Evaluator, Resource, Template, Truth, Values};

/// The resources of `new` that an update from `old` may create or modify. Each template comes with
/// its known values; `uncertain` names the parameters that may differ without that showing.
pub fn changed_resources(
    (old, old_values): (&Template, &Values),
    (new, new_values): (&Template, &Values),
    uncertain: &HashSet<String>,
) -> Result<HashSet<String>, Error> {
    let (before, after) = (Evaluator::new(old, old_values), Evaluator::new(new, new_values));
    let rules_may_differ = !uncertain.is_empty() || old.conditions != new.conditions;
    let mut changed = HashSet::new();
    for name in after.dependencies()?.into_keys() {
        let resource = &new.resources[&name];
        let exists = after.holds(resource.condition.as_deref());
        let mut undecided = exists == Truth::Unknown;
        let values = Resource { depends_on: Vec::new(), ..resource.clone() };
        let mentions = values.mentions(&mut |condition| {
            undecided |= after.condition(condition) == Truth::Unknown;
            after.condition(condition)
        });
        let is_same = old.resources.get(&name).is_some_and(|previous| {
            previous.kind == resource.kind
                && before.holds(previous.condition.as_deref()) == exists
                && before.resolve(&previous.properties) == after.resolve(&resource.properties)
        });
        let inputs_move = mentions.keys().any(|it| changed.contains(it) || uncertain.contains(it));
        if !is_same || inputs_move || (undecided && rules_may_differ) || new.transformed {
            changed.insert(name);
        }
    }
    Ok(changed)
}
