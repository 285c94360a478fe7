//! What ECS left out of something that cannot be changed once it is made.

use settle_engine::prelude::*;

/// Fails if `held` lacks any of `asked`, and names the fields. ECS may add to both lists and
/// structures, and may change the case of a keyword.
pub(super) fn refuse_untaken(subject: &str, asked: &Value, held: &Value) -> Result<()> {
    let fields = untaken("", asked, held);
    if fields.is_empty() {
        return Ok(());
    }
    let fields = fields.join(", ");
    Err(Finding::failed(format!("ECS accepted {subject}, but shows other values for: {fields}")))
}

fn untaken(field: &str, asked: &Value, held: &Value) -> Vec<String> {
    let is_taken = match (asked, held) {
        (Value::Object(members), _) => {
            let inner = |(key, asked): (&String, &Value)| {
                let field = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
                untaken(&field, asked, &held[key])
            };
            return members.iter().flat_map(inner).collect();
        }
        (Value::Array(items), _) => items.iter().all(|item| {
            held.as_array().into_iter().flatten().any(|it| untaken("", item, it).is_empty())
        }),
        (Value::String(asked), Value::String(held)) => asked.eq_ignore_ascii_case(held),
        (Value::String(asked), Value::Null) => asked.is_empty(),
        _ => asked.is_null() || asked == held,
    };
    Vec::from_iter((!is_taken).then(|| field.to_owned()))
}
