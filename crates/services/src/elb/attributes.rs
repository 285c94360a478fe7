//! The attributes of load balancers and target groups: text under keys with dots.

use settle_engine::prelude::*;

/// `modify` takes them as `Attributes`.
pub(super) fn field(held: &Held, shown: &Tags, wanted: &Tags, modify: &'static Operation) -> Field {
    let mut lacking = shown.changes_to(wanted, false).set;
    // A switch that this kind of thing does not have is off.
    lacking.0.retain(|key, value| value != "false" || shown.0.contains_key(key) || !held.exists());
    let side = |of: &Tags| -> Value {
        lacking.0.keys().map(|key| (key.replace('.', "_"), json!(of.0.get(key)))).collect()
    };
    Field::several("attributes", side(shown), side(&lacking))
        .calling(modify, json!({"Attributes": lacking.to_pairs("Key", "Value")}))
}
