//! The attributes of load balancers and target groups: text under keys with dots. They are held and
//! reported as members, with underscores for the dots.

use settle_engine::prelude::*;

pub(super) async fn read(
    reader: &Reader<'_>,
    describe: &'static Operation,
    input: Value,
) -> Result<Item> {
    let mut members = Item::new();
    Detail::flatten(&mut members, reader.read_member(describe, input, "Attributes").await?);
    Ok(members)
}

/// As AWS would show them, with `true` and `false` as JSON spells them.
pub(super) fn shown(wanted: &Item) -> Item {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    wanted.iter().map(|(key, value)| (key.replace('.', "_"), text(value).into())).collect()
}

/// `modify` takes them as `Attributes`.
pub(super) fn field(held: &Held, wanted: &Item, modify: &'static Operation) -> Field {
    let (mut before, mut after, mut pairs) = (Item::new(), Item::new(), Vec::new());
    for (key, (member, value)) in wanted.keys().zip(shown(wanted)) {
        let current = held.member(&member);
        // A switch that this kind of thing does not have is off.
        if *current != value && !(held.exists() && current.is_null() && value == "false") {
            pairs.push(json!({"Key": key, "Value": value}));
            before.insert(member.clone(), current.clone());
            after.insert(member, value);
        }
    }
    Field::several("attributes", before, after).calling(modify, json!({"Attributes": pairs}))
}
