//! Which resources an update can touch.

use std::collections::HashSet;

use crate::template::names_outside_value;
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
    let (mut changed, mut same) = (uncertain.clone(), Vec::new());
    for name in after.dependencies()?.into_keys() {
        let resource = &new.resources[&name];
        let exists = after.holds(resource.condition.as_deref());
        let mut undecided = exists == Truth::Unknown;
        let values = Resource { depends_on: Vec::new(), ..resource.clone() };
        let inputs = values.mentions(&mut |condition| {
            undecided |= after.condition(condition) == Truth::Unknown;
            after.condition(condition)
        });
        let properties = after.resolve(&resource.properties);
        let looks_the_same = old.resources.get(&name).is_some_and(|previous| {
            previous.kind == resource.kind
                && before.holds(previous.condition.as_deref()) == exists
                && before.resolve(&previous.properties) == properties
        });
        let may_differ = new.transformed
            || (undecided && rules_may_differ)
            || names_outside_value(&properties.to_string());
        if looks_the_same && !may_differ {
            same.push((name, inputs));
        } else {
            changed.insert(name);
        }
    }
    // A change passes on to whatever reads the resource's values.
    while let Some(at) =
        same.iter().position(|(_, inputs)| inputs.keys().any(|it| changed.contains(it)))
    {
        changed.insert(same.remove(at).0);
    }
    Ok(changed)
}
