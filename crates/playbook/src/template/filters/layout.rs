//! Filters that lay text out for people: comments, wrapping, sizes and markup.

use crate::template::function::{Call, Function, function};
use crate::template::{methods, text_methods};
use crate::value::{Result, Value, fail};

const UNITS: &str = "BKMGTPEZY";

pub const FILTERS: &[Function] = &[
    function("center", "width?", |call| {
        text_methods::padded(&call.subject.to_text()?, call.integer("width", 80)?, " ", None)
    }),
    function(
        "comment",
        "style? decoration? beginning? end? prefix? postfix? prefix_count? postfix_count?",
        comment,
    ),
    function("truncate", "length? killwords? end? leeway?", truncate),
    function("wordcount", "", |call| {
        Ok(call
            .subject
            .to_text()?
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .count()
            .into())
    }),
    function("wordwrap", "width? break_long_words? wrapstring? break_on_hyphens?", wrap),
    function("forceescape", "", |call| Ok(escaped(&call.subject.to_text()?).into())),
    function("escape e", "", |call| Ok(escaped(&call.subject.to_text()?).into())),
    function("safe", "", |call| call.subject.to_text().map(Value::Text)),
    function("xmlattr", "autospace?", |call| {
        let mut text = String::new();
        for (name, value) in call
            .subject
            .as_map()?
            .iter()
            .filter(|(_, value)| !matches!(value, Value::Null | Value::Undefined(_)))
        {
            if name.as_str()?.contains(|c: char| c.is_ascii_whitespace() || "/>=".contains(c)) {
                return fail(format!("{} cannot be the name of an attribute", name.quoted()));
            }
            text += &format!(" {}=\"{}\"", escaped(name.as_str()?), escaped(&value.to_text()?));
        }
        Ok(if call.flag("autospace", true)? { &text } else { text.trim_start() }.into())
    }),
    function("filesizeformat", "binary?", |call| {
        let (size, binary) = (call.subject.quantity()?, call.flag("binary", false)?);
        let base: f64 = if binary { 1024.0 } else { 1000.0 };
        let power = (1..8).find(|power| size < base.powi(power + 1)).unwrap_or(8);
        let letter = &if binary { UNITS } else { "BkMGTPEZY" }[power as usize..][..1];
        Ok(match size {
            1.0 => "1 Byte".into(),
            _ if size < base => format!("{} Bytes", size as i64).into(),
            _ => {
                format!("{:.1} {letter}{}B", size / base.powi(power), if binary { "i" } else { "" })
                    .into()
            }
        })
    }),
    function("human_readable", "isbits? unit?", |call| {
        let (size, bits) = (call.subject.number()?, call.flag("isbits", false)?);
        let power = match call.optional("unit") {
            Some(unit) => UNITS.find(unit.as_str()?.to_uppercase().as_str()).unwrap_or(0),
            None => (1..9).rev().find(|power| size >= 1024_f64.powi(*power)).unwrap_or(0) as usize,
        };
        let word = if bits { "bits" } else { "Bytes" };
        let unit =
            if power == 0 { word.to_owned() } else { [&UNITS[power..=power], &word[..1]].concat() };
        Ok(format!("{:.2} {unit}", size / 1024_f64.powi(power as i32)).into())
    }),
    function("human_to_bytes", "default_unit? isbits?", to_bytes),
];

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&#34;")
        .replace('\'', "&#39;")
}

fn to_bytes(call: &mut Call<'_, '_>) -> Result<Value> {
    let text = call.subject.to_text()?;
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let default = call.optional("default_unit").map_or(Ok("B"), Value::as_str)?;
    let mut unit = Some(unit.trim()).filter(|unit| !unit.is_empty()).unwrap_or(default).chars();
    let power = unit.next().and_then(|letter| UNITS.find(letter.to_ascii_uppercase()));
    let (letter, word) = if call.flag("isbits", false)? { ("b", "bit") } else { ("B", "byte") };
    let is_known = matches!(unit.as_str(), "" | "yte" | "it")
        || unit.as_str() == letter
        || unit.as_str().ends_with(word);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power))
            if is_known
                && number >= 0.0
                && number * 1024_f64.powi(power as i32) < i64::MAX as f64 =>
        {
            Ok(((number * 1024_f64.powi(power as i32)).round_ties_even() as i64).into())
        }
        _ => fail(format!("expected a size such as '2 M{letter}'")),
    }
}

fn comment(call: &mut Call<'_, '_>) -> Result<Value> {
    let (beginning, decoration, end) = match &*call.text("style", "plain")? {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        _ => return fail("the style is plain, erlang, c, cblock or xml"),
    };
    let decoration = call.text("decoration", decoration)?;
    let margin = |name: &str| -> Result<Vec<String>> {
        let count =
            usize::try_from(call.integer(&format!("{name}_count"), 1)?).unwrap_or(0).min(1000);
        Ok(vec![call.text(name, decoration.trim_end())?.to_string(); count])
    };
    let edge = |name, default| {
        Ok::<_, crate::value::Fault>(
            Some(call.text(name, default)?.to_string()).filter(|text| !text.is_empty()),
        )
    };
    let body =
        format!("{decoration}{}", call.subject.as_str()?.replace('\n', &format!("\n{decoration}")));
    let mut lines = Vec::from_iter(edge("beginning", beginning)?);
    lines.extend(
        margin("prefix")?
            .into_iter()
            .filter(|line| !line.is_empty())
            .map(|line| if line == "\n" { String::new() } else { line }),
    );
    lines.push(body.replace(&format!("{decoration}\n"), &format!("{}\n", decoration.trim_end())));
    lines.extend(margin("postfix")?);
    lines.extend(edge("end", end)?);
    Ok(lines.join("\n").into())
}

fn truncate(call: &mut Call<'_, '_>) -> Result<Value> {
    let (text, end, length) =
        (call.subject.as_str()?, call.text("end", "...")?, call.integer("length", 255)?);
    let Ok(room) = usize::try_from(length.saturating_sub(end.chars().count() as i64)) else {
        return fail("the length is less than that of the ending");
    };
    if text.chars().count() as i64 <= length.saturating_add(call.integer("leeway", 5)?) {
        return Ok(call.subject.clone());
    }
    let kept: String = text.chars().take(room).collect();
    let whole_words =
        kept.rsplit_once(' ').filter(|_| !call.flag("killwords", false).unwrap_or(false));
    Ok(format!("{}{end}", whole_words.map_or(kept.as_str(), |(words, _)| words)).into())
}

fn wrap(call: &mut Call<'_, '_>) -> Result<Value> {
    let (text, width) =
        (call.subject.as_str()?, usize::try_from(call.integer("width", 79)?).unwrap_or(0));
    if width == 0 {
        return fail("the width must be at least 1");
    }
    let mut lines = Vec::new();
    for paragraph in methods::lines(text)? {
        let characters: Vec<_> = paragraph.chars().collect();
        if characters.len() > width
            && characters.contains(&'-')
            && call.flag("break_on_hyphens", true)?
        {
            return fail("breaking at hyphens is not supported; give break_on_hyphens=false");
        }
        let (first, mut line) = (lines.len(), Vec::new());
        let mut finish = |line: &mut Vec<char>| {
            lines.extend(
                Some(line.drain(..).collect::<String>().trim_end().to_owned())
                    .filter(|line| !line.is_empty()),
            );
        };
        let mut has_wrapped = false;
        for mut chunk in
            characters.chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace())
        {
            while line.len() + chunk.len() > width {
                if chunk.len() > width && call.flag("break_long_words", true)? {
                    let (head, tail) = chunk.split_at(width.saturating_sub(line.len()));
                    line.extend(head);
                    chunk = tail;
                } else if line.is_empty() {
                    break;
                }
                finish(&mut line);
                has_wrapped = true;
            }
            if !(line.is_empty() && has_wrapped && chunk.iter().all(char::is_ascii_whitespace)) {
                line.extend(chunk);
            }
        }
        finish(&mut line);
        lines.resize(lines.len().max(first + 1), String::new());
    }
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    methods::join(&lines, call.optional("wrapstring").map_or(Ok("\n"), Value::as_str)?)
}
