//! The shared config and credentials files, read as botocore reads them.
//!
//! Other rules for quotes, indentation, comments or `[DEFAULT]` could lead to another account.

use std::collections::BTreeMap;
use std::path::Path;

use settle_python::{Comments, Config, ConfigProblem, LINE_BREAKS, expand, split_words, strip};

use super::settings::{Environment, Sourced};

type Sections = BTreeMap<String, Section>;

#[derive(Default)]
pub(super) struct SharedFiles {
    /// The profiles of the config file, and those of the credentials file.
    configured: Sections,
    saved: Sections,
    pub sso_sessions: Sections,
    pub services: Sections,
    /// Why a file that is there could not be read.
    pub unreadable: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Section {
    /// As in messages: "profile `prod`".
    title: String,
    values: BTreeMap<String, Sourced<String>>,
}

/// A profile's settings. Its keys are never put together from both files.
#[derive(Default)]
pub(super) struct Profile {
    pub name: String,
    /// Both files' settings, of which the credentials file's win.
    pub settings: Section,
    pub configured: Section,
    pub saved: Section,
}

pub(super) enum Flaw {
    /// botocore takes such a file for an empty one.
    Unreadable(String),
    Invalid(String),
}

impl SharedFiles {
    pub fn read(environment: &Environment) -> Result<Self, String> {
        let mut files = Self::default();
        let mut sections = |variable: &str, usual: &str| {
            let path = environment.0.get(variable).map_or(usual, String::as_str);
            match read_sections(path, environment) {
                Ok(sections) => Ok(sections),
                Err(Flaw::Invalid(reason)) => Err(reason),
                Err(Flaw::Unreadable(reason)) => {
                    files.unreadable = Some(reason);
                    Ok(Vec::new())
                }
            }
        };
        let config = sections("AWS_CONFIG_FILE", "~/.aws/config")?;
        let credentials = sections("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?;
        for (header, section) in config {
            // Of two headers that come to one name, the later replaces the whole of the earlier.
            let kinds = [
                ("profile", &mut files.configured),
                ("sso-session", &mut files.sso_sessions),
                ("services", &mut files.services),
            ];
            let header = if header == "default" { "profile default" } else { &header };
            if let Some((kind, all)) = kinds.into_iter().find(|(kind, _)| header.starts_with(kind))
                && let Some([_, name]) = split_words(header).as_deref()
            {
                all.insert(name.clone(), section.titled(kind, name));
            }
        }
        for (name, section) in credentials {
            files.saved.insert(name.clone(), section.titled("profile", &name));
        }
        Ok(files)
    }

    pub fn profile(&self, name: &str) -> Option<Profile> {
        let (configured, saved) = (self.configured.get(name), self.saved.get(name));
        let mut settings = configured.or(saved)?.clone();
        let [configured, saved] = [configured, saved].map(|it| it.cloned().unwrap_or_default());
        settings.values.extend(saved.values.clone());
        Some(Profile { name: name.to_owned(), settings, configured, saved })
    }

    /// The end of a sentence about a profile that is missing.
    pub fn absence(&self) -> String {
        let cause = self.unreadable.as_ref().map(|reason| format!(" ({reason})"));
        format!("is not in the AWS config or credentials file{}", cause.unwrap_or_default())
    }
}

impl Section {
    fn titled(self, kind: &str, name: &str) -> Self {
        Self { title: format!("{kind} `{name}`"), ..self }
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Sourced<String>)> {
        self.values.iter()
    }

    /// A value that may run over several lines, and so must never be quoted.
    pub fn lines(&self, key: &str) -> Option<&Sourced<String>> {
        self.values.get(key)
    }

    /// A value of one line. An empty one counts as none.
    pub fn get(&self, key: &str) -> Result<Option<Sourced<String>>, String> {
        match self.lines(key) {
            Some(Sourced { value, source }) if value.contains('\n') => Err(format!(
                "{source} runs on into the lines below it, since they are indented deeper; give \
                 every key of the section the same indentation"
            )),
            found => Ok(found.filter(|found| !found.value.is_empty()).cloned()),
        }
    }

    pub fn required(&self, key: &str) -> Result<Sourced<String>, String> {
        self.get(key)?.ok_or_else(|| match self.lines(key) {
            Some(empty) => format!("{} is empty", empty.source),
            None => format!("{} has no `{key}`", self.title),
        })
    }

    /// A value that may be left out, but not left empty.
    pub fn optional(&self, key: &str) -> Result<Option<Sourced<String>>, String> {
        self.has(key).then(|| self.required(key)).transpose()
    }

    /// A setting in the indented block under `key`.
    pub fn nested(&self, key: &str, inner: &str) -> Result<Option<Sourced<String>>, String> {
        let Some(Sourced { value, source }) = self.lines(key) else { return Ok(None) };
        let mut block = block(value)
            .ok_or_else(|| format!("{source} must have its settings on indented lines below it"))?;
        let found = block.remove(inner).filter(|value| !value.is_empty());
        Ok(found.map(|value| Sourced::new(value.to_owned(), format!("`{inner}` under {source}"))))
    }
}

/// The sections of one file, each with its header. A path that is no regular file has none.
pub(super) fn read_sections(
    path: &str,
    environment: &Environment,
) -> Result<Vec<(String, Section)>, Flaw> {
    let path = expand(path, |name| environment.0.get(name));
    if !Path::new(&path).is_file() {
        return Ok(Vec::new());
    }
    let bytes = std::fs::read(&path)
        .map_err(|error| Flaw::Unreadable(format!("cannot read {path}: {error}")))?;
    let invalid = |line: usize, problem: &str| Flaw::Invalid(format!("{path}:{line}: {problem}"));
    let text = std::str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        invalid(line, "this is not UTF-8 text; save the file with the UTF-8 encoding")
    })?;
    if text.starts_with('\u{feff}') {
        return Err(invalid(1, "AWS's tools take no byte-order mark; save the file without one"));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let config =
        Config::parse(&text, Comments::WholeLines).map_err(|error| match error.problem {
            ConfigProblem::NoSection => {
                invalid(error.line, "expected a section, such as [default]")
            }
            problem => invalid(error.line, &problem.to_string()),
        })?;
    let mut sections = Vec::new();
    for section in config.sections() {
        let mut values = BTreeMap::new();
        for (key, entry) in section.entries() {
            if entry.value.starts_with('\n') && block(&entry.value).is_none() {
                let problem = "each indented line below this one must be `key = value`";
                return Err(invalid(entry.line, problem));
            }
            let source = format!("`{key}` at {path}:{}", entry.line);
            values.insert(key.to_owned(), Sourced::new(entry.value.clone(), source));
        }
        let title = format!("[{}] in {path}", section.name);
        sections.push((section.name.to_owned(), Section { title, values }));
    }
    Ok(sections)
}

/// The settings of a value that starts on the line below its key.
fn block(value: &str) -> Option<BTreeMap<&str, &str>> {
    let lines = value.strip_prefix('\n')?.split(LINE_BREAKS).filter(|it| !strip(it).is_empty());
    lines.map(|line| line.split_once('=').map(|(key, value)| (strip(key), strip(value)))).collect()
}
