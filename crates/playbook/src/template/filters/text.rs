//! Filters on text and paths.

use crate::template::function::{Call, Function, function};
use crate::template::{methods, operators, syntax::Operator};
use crate::value::{Result, Value};

pub const FILTERS: &[Function] = &[
    function("string", "", |call| call.subject.to_text().map(Value::Text)),
    function("lower", "", |call| Ok(call.subject.to_text()?.to_lowercase().into())),
    function("upper", "", |call| Ok(call.subject.to_text()?.to_uppercase().into())),
    function("capitalize", "", |call| Ok(methods::capitalized(&call.subject.to_text()?).into())),
    function("title", "", |call| {
        let text = call.subject.to_text()?;
        Ok(text
            .split_inclusive(|c: char| c.is_whitespace() || "-({[<".contains(c))
            .map(methods::capitalized)
            .collect::<String>()
            .into())
    }),
    function("trim", "chars?", |call| methods::strip(&call.subject.to_text()?, call, true, true)),
    function("replace", "old new count?", |call| {
        methods::replace(
            &call.subject.to_text()?,
            &call.text("old", "")?,
            &call.text("new", "")?,
            call.integer("count", -1)?,
        )
    }),
    function("split", "sep? maxsplit?", methods::split),
    function("format", "* **", |call| {
        let values = if call.named.is_empty() {
            Value::tuple(call.rest.clone())
        } else {
            call.named.clone().into()
        };
        operators::apply(Operator::Remainder, &Value::Text(call.subject.to_text()?), &values)
    }),
    function("indent", "width? first? blank?", indent),
    function("quote", "", quote),
    function("basename", "", |call| Ok(split_path(call.subject.as_str()?).1.into())),
    function("dirname", "", |call| {
        let folder = split_path(call.subject.as_str()?).0;
        Ok(Some(folder.trim_end_matches('/'))
            .filter(|trimmed| !trimmed.is_empty())
            .unwrap_or(folder)
            .into())
    }),
    function("splitext", "", |call| {
        let path = call.subject.as_str()?;
        let name = split_path(path).1.trim_start_matches('.');
        let (stem, extension) =
            path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot));
        Ok(Value::tuple([stem.into(), extension.into()]))
    }),
    function("path_join", "", |call| {
        let parts = call.subject.as_sequence().unwrap_or(std::slice::from_ref(&call.subject));
        let path = parts.iter().map(Value::as_str).collect::<Result<std::path::PathBuf>>()?;
        Ok(path.to_string_lossy().as_ref().into())
    }),
];

fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn indent(call: &mut Call<'_, '_>) -> Result<Value> {
    let margin = match call.given("width") {
        Some(Value::Text(margin)) => margin.clone(),
        _ => operators::apply(Operator::Multiply, &" ".into(), &call.integer("width", 4)?.into())?
            .to_text()?,
    };
    let (first, blank) = (call.flag("first", false)?, call.flag("blank", false)?);
    let lines = methods::lines(&format!("{}\n", call.subject.as_str()?))?;
    operators::text_fits(lines.len().saturating_mul(margin.len()))?;
    let indented = lines.into_iter().enumerate().map(|(index, line)| {
        let moves = if index == 0 { first } else { blank || !line.is_empty() };
        if moves { format!("{margin}{line}") } else { line }
    });
    Ok(indented.collect::<Vec<_>>().join("\n").into())
}

/// Quotes for a shell exactly as Python does, since the text may be compared with an earlier run's.
fn quote(call: &mut Call<'_, '_>) -> Result<Value> {
    let text = if call.subject == Value::Null { "".into() } else { call.subject.to_text()? };
    let safe = !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    Ok(if safe {
        Value::Text(text)
    } else {
        format!("'{}'", text.replace('\'', r#"'"'"'"#)).into()
    })
}
