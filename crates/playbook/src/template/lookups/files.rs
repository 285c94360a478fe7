//! The lookups that read or find files.

use std::path::Path;

use crate::load::files;
use crate::refusal::Place;
use crate::template::Syntax;
use crate::template::function::{Call, Function, worldly};
use crate::value::{Fault, Map, Result, Value, fail};

pub const LOOKUPS: &[Function] = &[
    worldly("file", "* lstrip? rstrip?", |call| {
        let (start, end) = (call.flag("lstrip", false)?, call.flag("rstrip", true)?);
        each_file(call, |text| {
            let text = if start { text.trim_start() } else { text };
            if end { text.trim_end() } else { text }
        })
    }),
    worldly("unvault", "*", |call| each_file(call, |text| text)),
    worldly(
        "template",
        "* template_vars? convert_data? trim_blocks? variable_start_string? variable_end_string? comment_start_string? comment_end_string?",
        template,
    ),
    worldly("fileglob", "*", file_glob),
    worldly("first_found", "* files? paths? skip?", first_found).tolerating(),
];

fn each_file(call: &Call<'_, '_>, trimmed: impl Fn(&str) -> &str) -> Result<Value> {
    let read = |term: &Value| {
        let path = call.evaluation.find(term.as_str()?, "files")?;
        Ok(Value::from(trimmed(
            &call.store().read_text(&path, &Place::whole(&files::shown(&path)))?,
        )))
    };
    call.rest.iter().map(read).collect()
}

/// `convert_data` is still accepted by Ansible, where it does nothing either.
fn template(call: &mut Call<'_, '_>) -> Result<Value> {
    let options: Map = Syntax::OPTIONS
        .into_iter()
        .filter_map(|name| Some((name.into(), call.optional(name)?.clone())))
        .collect();
    let extra =
        call.optional("template_vars").map(Value::as_map).transpose()?.cloned().unwrap_or_default();
    call.rest
        .iter()
        .map(|term| call.evaluation.render_file(term.as_str()?, &options, extra.clone()))
        .collect()
}

/// The files that match a pattern, by name. Python lists them in the order of the disk.
pub fn matching_files(pattern: &Path) -> Result<Vec<Value>> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(&pattern.to_string_lossy().replace("**", "*"), options)
        .map_err(|error| Fault::new(error.msg))?;
    Ok(paths
        .flatten()
        .filter(|path| path.is_file())
        .map(|path| path.to_string_lossy().as_ref().into())
        .collect())
}

fn file_glob(call: &mut Call<'_, '_>) -> Result<Value> {
    let mut found = Vec::new();
    for term in &call.rest {
        let (folders, name) = match term.as_str()?.rsplit_once('/') {
            Some((folder, name)) => {
                (Vec::from_iter(call.evaluation.locate(&format!("{folder}/"), "files")), name)
            }
            None => (call.evaluation.variables.scope.lookup_path("files"), term.as_str()?),
        };
        for folder in folders {
            let matched = matching_files(
                &Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name),
            )?;
            if !matched.is_empty() {
                found.extend(matched);
                break;
            }
        }
    }
    Ok(found.into())
}

fn first_found(call: &mut Call<'_, '_>) -> Result<Value> {
    let given = ["files", "paths", "skip"]
        .into_iter()
        .filter_map(|name| Some((name.into(), call.optional(name)?.clone())));
    let mut options: Map = given.collect();
    let terms = if call.rest.is_empty() { vec![call.value("files")] } else { call.rest.clone() };
    let mut names = Vec::new();
    candidates(&terms, &mut options, &mut names)?;
    match names.iter().find_map(|name| call.evaluation.locate(name, call.evaluation.searched)) {
        Some(path) => Ok(vec![path.to_string_lossy().as_ref().into()].into()),
        None if options.get("skip").map_or(Ok(false), Value::switch)? => Ok(Vec::new().into()),
        None => fail(format!("none of these files is there: {}", names.join(", "))),
    }
}

/// A term is a name, a list of terms, or a dictionary of options, which then stay in force.
fn candidates(terms: &[Value], options: &mut Map, names: &mut Vec<String>) -> Result<()> {
    for term in terms {
        let files = match term {
            Value::Undefined(_) | Value::Null => continue,
            Value::List(terms) | Value::Tuple(terms) => {
                candidates(terms, options, names)?;
                continue;
            }
            Value::Map(entries) => {
                *options = Map::clone(entries);
                parts(entries.get("files"), &[',', ';'])?
            }
            name => parts(Some(name), &[',', ';'])?,
        };
        let paths = parts(options.get("paths"), &[',', ':', ';'])?;
        if paths.is_empty() {
            names.extend(files.iter().cloned());
        }
        names.extend(paths.iter().flat_map(|path| {
            files.iter().map(move |file| Path::new(path).join(file).to_string_lossy().into_owned())
        }));
    }
    Ok(())
}

fn parts(value: Option<&Value>, separators: &[char]) -> Result<Vec<String>> {
    match value {
        None | Some(Value::Undefined(_) | Value::Null) => Ok(Vec::new()),
        Some(Value::List(items)) => Ok(items
            .iter()
            .map(|item| parts(Some(item), separators))
            .collect::<Result<Vec<_>>>()?
            .concat()),
        Some(text) => Ok(text.as_str()?.split(separators).map(str::to_owned).collect()),
    }
}
