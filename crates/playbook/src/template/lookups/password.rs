//! The `password` lookup: a random password that is kept in a file from its first use on.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::load::files;
use crate::refusal::Place;
use crate::template::filters::drawn;
use crate::template::function::Call;
use crate::template::list_fits;
use crate::value::{Fault, Map, Result, Value, fail};

const OPTIONS: [&str; 3] = ["length", "chars", "seed"];
/// The file of a password that is not kept.
const NOWHERE: &str = "/dev/null";

pub fn password(call: &mut Call<'_, '_>) -> Result<Value> {
    let (store, folder) = (call.store(), &call.evaluation.variables.scope.play.folder);
    store.require_run()?;
    let one = |term: &Value| -> Result<Value> {
        let given =
            OPTIONS.iter().filter_map(|it| Some(((*it).into(), call.optional(it)?.clone())));
        let mut options: Map = given.collect();
        let name = split(term.as_str()?, &mut options)?;
        let path = files::absolute(&folder.join(store.expand(name)));
        let password = if path == Path::new(NOWHERE) {
            made(&options)?
        } else {
            if !path.exists() {
                keep(&path, &made(&options)?).map_err(|error| {
                    Fault::new(format!("cannot write {}: {error}", files::shown(&path)))
                })?;
            }
            let kept = store.read_text(&path, &Place::whole(&files::shown(&path)))?;
            let kept = kept.trim_ascii_end();
            kept.rsplit_once(" salt=").map_or(kept, |(password, _)| password).to_owned()
        };
        store.secrets.learn(&password);
        let password = Value::from(password);
        store.secrets.flows.conceal(&password, |_| true);
        Ok(password)
    };
    call.rest.iter().map(one).collect()
}

/// Returns the file's name. What follows it as `key=value` goes to `options`.
fn split<'t>(term: &'t str, options: &mut Map) -> Result<&'t str> {
    let starts_a_pair = |(at, _): &(usize, &str)| {
        term[at + 1..].split(' ').next().is_some_and(|word| word.contains('='))
    };
    let Some((end, _)) = term.match_indices(' ').find(starts_a_pair) else { return Ok(term) };
    let words = settle_python::split_words(&term[end..]);
    for word in words.ok_or_else(|| Fault::new("a quote is not closed"))? {
        let (name, value) = match word.split_once('=') {
            // Two commas stand for one among the characters.
            Some(("chars", sets)) => {
                let comma = sets.contains(",,").then_some(",");
                ("chars", comma.into_iter().chain(sets.split(',')).collect())
            }
            Some((name, value)) if OPTIONS.contains(&name) => (name, Value::from(value)),
            Some((name, _)) => return fail(format!("the option '{name}' is not supported")),
            None => return fail("only key=value pairs may follow the file's name"),
        };
        options.insert(name.into(), value);
    }
    Ok(term[..end].trim_end())
}

fn made(options: &Map) -> Result<String> {
    let length = options.get("length").map_or(Ok(20.0), Value::quantity);
    let length = length.map_err(|fault| fault.within("length"))?;
    if length < 1.0 || length.fract() != 0.0 {
        return fail("'length' must be a whole number above 0");
    }
    list_fits(length as usize)?;
    let sets: Value = match options.get("chars") {
        None => ["ascii_letters", "digits", ".,:-_"].into_iter().collect(),
        Some(Value::Text(sets)) => sets.split(',').map(str::trim).collect(),
        Some(sets) => sets.clone(),
    };
    let mut characters = Vec::new();
    for set in sets.items()?.iter() {
        characters.extend(members(&set.to_text()?).chars().filter(|it| !matches!(it, '"' | '\'')));
    }
    let seed = options.get("seed").map(|seed| seed.to_text().map(Value::Text)).transpose()?;
    Ok(drawn(&characters, length as usize, seed.as_ref())?.into_iter().collect())
}

/// A constant of Python's `string` module. Any other text stands for its own characters.
fn members(set: &str) -> String {
    let joined = |sets: &[&str]| sets.iter().map(|set| members(set)).collect();
    match set {
        "ascii_lowercase" => ('a'..='z').collect(),
        "ascii_uppercase" => ('A'..='Z').collect(),
        "digits" => ('0'..='9').collect(),
        "octdigits" => ('0'..='7').collect(),
        "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
        "whitespace" => " \t\n\r\x0b\x0c".into(),
        "ascii_letters" => joined(&["ascii_lowercase", "ascii_uppercase"]),
        "hexdigits" => joined(&["digits", "abcdefABCDEF"]),
        "printable" => joined(&["digits", "ascii_letters", "punctuation", "whitespace"]),
        _ => set.into(),
    }
}

/// The file appears whole, for this user alone. If another run gets there first, its password stands.
fn keep(path: &Path, password: &str) -> io::Result<()> {
    let folder = files::folder_of(path);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{password}")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
