//! Python's regular expressions, and the filters and tests that take one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::Regex;

use super::function::{Call, Function, function};
use super::operators;
use crate::value::{Fault, Result, Value, fail};

pub const FILTERS: &[Function] = &[
    function(
        "regex_replace",
        "pattern replacement? ignorecase? multiline? count? mandatory_count?",
        replace,
    ),
    function("regex_search", "regex * ignorecase? multiline?", search),
    function("regex_findall", "regex multiline? ignorecase?", find_all),
    function("regex_escape", "", |call| {
        let special = |character: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character);
        let text = call.subject.to_text()?;
        Ok(text
            .chars()
            .flat_map(|c| special(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
            .into())
    }),
];

pub const TESTS: &[Function] = &[
    function("match", "pattern ignorecase? multiline?", |call| test(call, "match")),
    function("search", "pattern ignorecase? multiline?", |call| test(call, "search")),
    function("regex", "pattern ignorecase? multiline? match_type?", |call| {
        test(call, &call.text("match_type", "search")?)
    }),
];

/// The byte range of each group of one match.
type Groups = Vec<Option<std::ops::Range<usize>>>;

pub fn check(pattern: &str) -> Result<()> {
    compiled(translate(pattern, false)?).map(drop)
}

pub fn starts_with_match(pattern: &str, text: &str) -> Result<bool> {
    let regex = compiled(format!(r"\A(?:{})", translate(pattern, false)?))?;
    Ok(!matches(&regex, text, 1)?.is_empty())
}

pub fn is_found(pattern: &str, text: &str) -> Result<bool> {
    Ok(!matches(&*compiled(translate(pattern, false)?)?, text, 1)?.is_empty())
}

/// Respells what means something else, or nothing, in Rust's syntax.
fn translate(pattern: &str, multiline: bool) -> Result<String> {
    let flags = pattern.strip_prefix("(?").unwrap_or_default();
    let multiline =
        multiline || flags.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm');
    let mut translated = String::new();
    let mut class_start = None;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character, class_start) {
            ('\\', _) => match characters.next() {
                Some('Z') => translated.push_str(r"\z"),
                Some(plain @ ('<' | '>')) => translated.push(plain),
                Some(letter)
                    if letter.is_ascii_alphabetic() && !"AbBdDsSwWafnrtvxuU".contains(letter) =>
                {
                    return fail(format!(
                        "the regular expression has the unknown escape '\\{letter}'"
                    ));
                }
                other => translated.extend(['\\'].into_iter().chain(other)),
            },
            ('[', None) => {
                translated.push('[');
                class_start = Some(translated.len());
            }
            (']', Some(start)) if !matches!(&translated[start..], "" | "^") => {
                translated.push(']');
                class_start = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => translated.extend(['\\', character]),
            ('$', None) if !multiline => translated.push_str(r"(?=\n?\z)"),
            _ => translated.push(character),
        }
    }
    Ok(translated)
}

fn compiled(pattern: String) -> Result<Rc<Regex>> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        if let Some(regex) = known.get(&pattern) {
            return Ok(regex.clone());
        }
        let regex =
            Rc::new(Regex::new(&pattern).map_err(|error| {
                Fault::new(format!("cannot use the regular expression: {error}"))
            })?);
        if known.len() >= 256 {
            known.clear();
        }
        known.insert(pattern, regex.clone());
        Ok(regex)
    })
}

fn regex(call: &Call<'_, '_>, before: &str, after: &str) -> Result<Rc<Regex>> {
    let pattern = call.given("pattern").or(call.given("regex")).cloned().unwrap_or_default();
    let multiline = call.flag("multiline", false)?;
    let ignore_case = if call.flag("ignorecase", false)? { "(?i)" } else { "" };
    let lines = if multiline { "(?m)" } else { "" };
    compiled(format!(
        "{ignore_case}{lines}{before}{}{after}",
        translate(pattern.as_str()?, multiline)?
    ))
}

/// Unlike Rust's iterator, Python's also yields an empty match right after another match.
fn matches(regex: &Regex, text: &str, most: usize) -> Result<Vec<Groups>> {
    let (mut all, mut position) = (Vec::new(), 0);
    while position <= text.len() && all.len() < most {
        let found = regex
            .captures_from_pos(text, position)
            .map_err(|error| Fault::new(error.to_string()))?;
        let Some(found) = found else { break };
        let groups: Groups =
            (0..found.len()).map(|index| found.get(index).map(|group| group.range())).collect();
        let whole = groups.first().cloned().flatten().unwrap_or_default();
        position = whole.end
            + if whole.is_empty() {
                text[whole.end..].chars().next().map_or(1, char::len_utf8)
            } else {
                0
            };
        all.push(groups);
        operators::list_fits(all.len())?;
    }
    Ok(all)
}

fn group<'t>(text: &'t str, groups: &Groups, index: usize) -> Option<&'t str> {
    groups.get(index)?.clone().map(|range| &text[range])
}

fn group_index(regex: &Regex, name: &str) -> Result<usize> {
    let index = name.parse().ok().filter(|index| *index < regex.captures_len());
    index
        .or_else(|| regex.capture_names().position(|known| known == Some(name)))
        .ok_or_else(|| Fault::new(format!("there is no group '{name}'")))
}

fn test(call: &Call<'_, '_>, match_type: &str) -> Result<Value> {
    let regex = match match_type {
        "search" => regex(call, "", ""),
        "match" => regex(call, r"\A(?:", ")"),
        "fullmatch" => regex(call, r"\A(?:", r")\z"),
        _ => fail("match_type is search, match or fullmatch"),
    }?;
    Ok((!matches(&regex, &call.subject.to_text()?, 1)?.is_empty()).into())
}

fn search(call: &mut Call<'_, '_>) -> Result<Value> {
    let (regex, text) = (regex(call, "", "")?, call.subject.to_text()?);
    let Some(groups) = matches(&regex, &text, 1)?.pop() else { return Ok(Value::Null) };
    let value = |index| group(&text, &groups, index).map(Value::from).unwrap_or_default();
    if call.rest.is_empty() {
        return Ok(value(0));
    }
    let wanted = |reference: &Value| {
        let reference = reference.as_str()?;
        let name = reference
            .strip_prefix("\\g<")
            .and_then(|rest| rest.strip_suffix('>'))
            .or(reference.strip_prefix('\\'));
        group_index(&regex, name.ok_or_else(|| Fault::new("name a group as '\\1' or '\\g<name>'"))?)
            .map(value)
    };
    call.rest.iter().map(wanted).collect()
}

fn find_all(call: &mut Call<'_, '_>) -> Result<Value> {
    let (regex, text) = (regex(call, "", "")?, call.subject.to_text()?);
    let found = matches(&regex, &text, usize::MAX)?.into_iter().map(|groups| {
        let value = |index| Value::from(group(&text, &groups, index).unwrap_or_default());
        if groups.len() <= 2 {
            value(groups.len() - 1)
        } else {
            Value::tuple((1..groups.len()).map(value))
        }
    });
    Ok(found.collect())
}

fn replace(call: &mut Call<'_, '_>) -> Result<Value> {
    let (regex, text) = (regex(call, "", "")?, call.subject.to_text()?);
    let replacement = call.given("replacement").map_or(Ok(""), Value::as_str)?;
    let most = match call.integer("count", 0)? {
        0 => usize::MAX,
        count => usize::try_from(count).unwrap_or(0),
    };
    let (mut replaced, mut copied) = (String::new(), 0);
    let found = matches(&regex, &text, most)?;
    if ![0, found.len() as i64].contains(&call.integer("mandatory_count", 0)?) {
        return fail(format!(
            "the pattern matches {} times, which is not its mandatory_count",
            found.len()
        ));
    }
    for groups in found {
        let whole = groups.first().cloned().flatten().unwrap_or_default();
        replaced.push_str(&text[copied..whole.start]);
        expand(replacement, &mut replaced, |name| {
            Ok(group(&text, &groups, group_index(&regex, name)?).unwrap_or_default())
        })?;
        operators::text_fits(replaced.len())?;
        copied = whole.end;
    }
    replaced.push_str(&text[copied..]);
    Ok(replaced.into())
}

fn expand<'t>(
    replacement: &str,
    output: &mut String,
    group: impl Fn(&str) -> Result<&'t str>,
) -> Result<()> {
    let mut rest = replacement;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        output.push_str(plain);
        let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
        let named = escaped.strip_prefix("g<").and_then(|tail| tail.split_once('>'));
        let (text, tail) = match (escaped.chars().next(), named) {
            (_, Some((name, tail))) => (group(name)?, tail),
            (Some('1'..='9'), _) if digits <= 2 => (group(&escaped[..digits])?, &escaped[digits..]),
            (Some('n'), _) => ("\n", &escaped[1..]),
            (Some('r'), _) => ("\r", &escaped[1..]),
            (Some('t'), _) => ("\t", &escaped[1..]),
            (Some('\\'), _) => ("\\", &escaped[1..]),
            (Some(other), _) if !other.is_ascii_alphanumeric() => ("\\", escaped),
            _ => return fail("the replacement has an escape that is not supported"),
        };
        output.push_str(text);
        rest = tail;
    }
    output.push_str(rest);
    Ok(())
}
