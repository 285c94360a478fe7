//! Whether a new version would differ from the latest one.

use settle_engine::naming::{snake_case, snake_keys};
use settle_engine::prelude::*;

const PROFILE: &str = "IamInstanceProfile";

/// Both sides of a comparison, under the options' names.
pub(super) struct Sides {
    pub held: Item,
    pub wanted: Item,
    pub warnings: Vec<String>,
}

/// The `latest` version's settings, against those of `source` with the `asked` laid over them.
pub(super) fn compare(latest: &Item, source: &Item, asked: &Item) -> Sides {
    let (mut held, mut wanted, mut warnings) = (Item::new(), Item::new(), Vec::new());
    let of = |data: &Item, member: &str| normal(data.get(member).cloned().unwrap_or_default());
    for member in asked.keys().chain(source.keys()).chain(latest.keys()) {
        let (shown, inherited) = (of(latest, member), of(source, member));
        // A request cannot carry an empty list or mapping, so the source's stays.
        let own = asked.get(member).filter(|it| it.is_string() || !of(asked, member).is_null());
        let (shown, own) = match own {
            Some(_) if member == PROFILE => profiles(&shown, &of(asked, member)),
            Some(_) => {
                let own = of(asked, member);
                (narrowed(shown, &own), own)
            }
            None => (without_snapshots(shown), without_snapshots(inherited)),
        };
        if asked.contains_key(member) && of(asked, member).is_null() && !own.is_null() {
            let warning = format!(
                "`{}` is empty, but a new version takes it from its source. To drop it, set `source_version: \"\"` and give every setting.",
                snake_case(member)
            );
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }
        if shown != own {
            held.insert(member.clone(), shown);
            wanted.insert(member.clone(), own);
        }
    }
    Sides { held: snake_keys(held, &[]), wanted: snake_keys(wanted, &[]), warnings }
}

/// With lists in one order, and without what is empty.
fn normal(value: Value) -> Value {
    match value {
        Value::Array(items) if !items.is_empty() => {
            unordered(items.into_iter().map(normal).collect()).into()
        }
        Value::Object(all) => {
            // `NoDevice` says what it does by being there, and is empty text.
            let entry = |(key, value): (String, Value)| {
                let value = if key == "NoDevice" { true.into() } else { normal(value) };
                (key, value)
            };
            let all = given(all.into_iter().map(entry).collect());
            (!all.is_empty()).then_some(all).into()
        }
        Value::Array(_) => Value::Null,
        text if text == "" => Value::Null,
        scalar => scalar,
    }
}

/// Of a mapping, only the keys that `asked` has.
fn narrowed(shown: Value, asked: &Value) -> Value {
    match (shown, asked) {
        (Value::Object(shown), Value::Object(asked)) => {
            let kept = |(key, value): (String, Value)| {
                asked.get(&key).map(|inner| narrowed(value, inner)).map(|value| (key, value))
            };
            shown.into_iter().filter_map(kept).collect()
        }
        (shown, _) => shown,
    }
}

/// A profile's name and its ARN mean the same.
fn profiles(shown: &Value, asked: &Value) -> (Value, Value) {
    let text = |it: &Value| it["Arn"].as_str().or(it["Name"].as_str()).map(str::to_owned);
    let are_arns = shown["Arn"].is_string() && asked["Arn"].is_string();
    let short = |it: String| if are_arns { it } else { name_in(&it).to_owned() };
    (text(shown).map(short).into(), text(asked).map(short).into())
}

/// A new version does not take its source's snapshots.
fn without_snapshots(mut setting: Value) -> Value {
    let devices = setting.as_array_mut().into_iter().flatten();
    for volume in devices.filter_map(|it| it.get_mut("Ebs")?.as_object_mut()) {
        volume.shift_remove("SnapshotId");
    }
    normal(setting)
}
