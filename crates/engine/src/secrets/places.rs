//! The places in a call, a result or a diff that hold secrets.

use serde_json::Value;
use settle_wire::MASK;
use settle_wire::api::SECRET_NAMES;
use settle_wire::facts::Secrecy;
use settle_wire::model::Operation;

/// Log drivers and FireLens take credentials among their `options`, under any name, so only the
/// options that start with one of these are shown.
const HARMLESS_OPTIONS: &[&str] =
    &["awslogs", "mode", "max", "name", "host", "port", "region", "loggroup", "logstream"];
const OPTIONS: &str = "options";

/// Results and options spell AWS's names in snake case.
fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}

/// How secret the member `key` of `parent` is, whatever is around that.
pub fn secrecy_of(parent: &str, key: &str, value: &Value) -> Option<Secrecy> {
    // A presigned link lets whoever reads it download an object, or a function's code.
    if value.as_str().is_some_and(|it| it.starts_with("http") && it.contains("X-Amz-Signature=")) {
        return Some(Secrecy::Secret);
    }
    if parent == OPTIONS {
        let starts = |start: &&str| letters(key).take(start.len()).eq(start.bytes());
        return (!HARMLESS_OPTIONS.iter().any(starts)).then_some(Secrecy::Withheld);
    }
    let is_named = |name: &str| name.len() <= key.len() && letters(key).eq(name.bytes());
    let (name, secrecy) = SECRET_NAMES.iter().find(|(name, _)| is_named(name))?;
    // Variables come as a list or a mapping. A tag called Environment is none.
    let is_many = value.is_array() || value.is_object();
    (*name != OPTIONS && (is_many || *secrecy == Secrecy::Secret)).then_some(*secrecy)
}

/// A copy, with every text masked that is at least that secret.
pub fn mask(value: &Value, least: Secrecy) -> Value {
    let mut copy = value.clone();
    mask_in_place(&mut copy, least);
    copy
}

pub(super) fn mask_in_place(value: &mut Value, least: Secrecy) {
    visit("", value, None, &mut |secrecy, text| {
        if secrecy >= least {
            *text = MASK.into();
        }
    });
}

/// Each text of a call's input or reply that the operation's model marks.
pub(super) fn in_call(operation: &Operation, value: &Value, found: &mut impl FnMut(Secrecy, &str)) {
    for (path, secrecy) in operation.facts.secrets {
        let mut places = vec![value];
        for key in path.split('.') {
            let members = places.into_iter().flat_map(|it| match it {
                Value::Array(items) => items.as_slice(),
                one => std::slice::from_ref(one),
            });
            places = members.filter_map(|it| it.get(key)).collect();
        }
        let key = path.rsplit('.').next().unwrap_or_default();
        let secrecy = (key != OPTIONS).then_some(*secrecy);
        for place in places {
            visit(key, &mut place.clone(), secrecy, &mut |secrecy, text| found(secrecy, text));
        }
    }
}

fn visit(
    name: &str,
    value: &mut Value,
    secrecy: Option<Secrecy>,
    found: &mut impl FnMut(Secrecy, &mut String),
) {
    match value {
        Value::Object(members) => members.iter_mut().for_each(|(key, value)| {
            visit(key, value, secrecy.max(secrecy_of(name, key, value)), found);
        }),
        // In a list, `name` names a variable. In a mapping it is a variable like any other.
        Value::Array(items) if secrecy.is_some() && items.iter().all(Value::is_object) => {
            let members = items.iter_mut().filter_map(Value::as_object_mut).flatten();
            members
                .filter(|(key, _)| *key != "name")
                .for_each(|(key, value)| visit(key, value, secrecy, found));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit(name, item, secrecy, found)),
        Value::String(text) => secrecy.into_iter().for_each(|secrecy| found(secrecy, text)),
        _ => {}
    }
}
