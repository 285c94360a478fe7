//! `configparser`, as Ansible reads `ansible.cfg` with it and botocore reads AWS's files.

use std::collections::BTreeMap;
use std::fmt;

/// What this section sets holds in each of the others.
const EVERY_SECTION: &str = "DEFAULT";

type Entries = BTreeMap<String, Entry>;

#[derive(Default)]
pub struct Config {
    defaults: Entries,
    sections: Vec<(String, Entries)>,
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub name: &'a str,
    own: &'a Entries,
    defaults: &'a Entries,
}

pub struct Entry {
    /// It includes the lines below that are indented deeper than its key.
    pub value: String,
    pub line: usize,
}

/// A line that starts with `#` or `;` is always a comment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    WholeLines,
    /// So is a `;` after white space, with the rest of its line.
    AfterValues,
}

/// It holds no text of the file's, since any line may be a secret.
#[derive(Debug, PartialEq, Eq)]
pub struct ConfigError {
    pub line: usize,
    pub problem: ConfigProblem,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ConfigProblem {
    NoSection,
    NoSetting,
    RepeatedSection { first: usize },
    RepeatedKey { first: usize },
}

impl Config {
    /// Only `\n` ends a line. Keys are put in lower case, and the names of sections are not.
    pub fn parse(text: &str, comments: Comments) -> Result<Self, ConfigError> {
        let mut config = Self::default();
        let mut headers = BTreeMap::new();
        let (mut section, mut key, mut depth) = (None, None::<String>, 0);
        for (line, whole) in (1..).zip(text.split('\n')) {
            let fail = |problem| Err(ConfigError { line, problem });
            let comment = comment_start(whole, comments);
            let content = strip(&whole[..comment.unwrap_or(whole.len())]);
            let indent = whole.chars().take_while(|letter| is_space(*letter)).count();
            let entries = match section {
                Some(EVERY_SECTION) => Some(&mut config.defaults),
                _ => config.sections.last_mut().map(|(_, entries)| entries),
            };
            if content.is_empty() && comment.is_some() {
                continue;
            }
            if content.is_empty() || (key.is_some() && indent > depth) {
                if let Some(entry) = entries.zip(key.as_ref()).and_then(|(it, key)| it.get_mut(key))
                {
                    entry.value.extend(["\n", content]);
                }
                continue;
            }
            depth = indent;
            if let Some(name) = header(content) {
                (section, key) = (Some(name), None);
                if name != EVERY_SECTION {
                    if let Some(first) = headers.insert(name, line) {
                        return fail(ConfigProblem::RepeatedSection { first });
                    }
                    config.sections.push((name.to_owned(), Entries::new()));
                }
                continue;
            }
            let Some(entries) = entries else { return fail(ConfigProblem::NoSection) };
            let setting = content.split_once(['=', ':']).filter(|(name, _)| !name.is_empty());
            let Some((name, value)) = setting else { return fail(ConfigProblem::NoSetting) };
            let name = key.insert(strip(name).to_lowercase()).clone();
            if let Some(first) = entries.insert(name, Entry { value: strip(value).into(), line }) {
                return fail(ConfigProblem::RepeatedKey { first: first.line });
            }
        }
        let all = config.sections.iter_mut().map(|(_, it)| it).chain([&mut config.defaults]);
        for Entry { value, .. } in all.flat_map(BTreeMap::values_mut) {
            value.truncate(value.trim_end_matches('\n').len());
        }
        Ok(config)
    }

    /// In the file's order, and without `[DEFAULT]`.
    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        self.sections.iter().map(|(name, own)| Section { name, own, defaults: &self.defaults })
    }

    pub fn section(&self, name: &str) -> Option<Section<'_>> {
        self.sections().find(|section| section.name == name)
    }
}

impl<'a> Section<'a> {
    pub fn get(self, key: &str) -> Option<&'a Entry> {
        self.own.get(key).or_else(|| self.defaults.get(key))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let inherited = self.defaults.iter().filter(|(key, _)| !self.own.contains_key(*key));
        self.own.iter().chain(inherited).map(|(key, entry)| (key.as_str(), entry))
    }
}

/// `str.strip`.
pub fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

fn comment_start(line: &str, comments: Comments) -> Option<usize> {
    if strip(line).starts_with(['#', ';']) {
        return Some(0);
    }
    let mut offsets = line.match_indices(';').map(|(offset, _)| offset);
    offsets.find(|offset| comments == Comments::AfterValues && line[..*offset].ends_with(is_space))
}

/// The name runs to the line's last `]`, and whatever follows that is dropped.
fn header(content: &str) -> Option<&str> {
    let (name, _) = content.strip_prefix('[')?.rsplit_once(']')?;
    Some(name).filter(|name| !name.is_empty())
}

impl fmt::Display for ConfigProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSection => write!(formatter, "expected a section"),
            Self::NoSetting => write!(formatter, "expected `key = value`, a section or a comment"),
            Self::RepeatedSection { first } => {
                write!(formatter, "this section is already on line {first}; keep one of the two")
            }
            Self::RepeatedKey { first } => {
                write!(formatter, "this key is already set on line {first}; keep one of the two")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, comments: Comments) -> Vec<String> {
        let config = Config::parse(text, comments).unwrap();
        let shown = config.sections().flat_map(|section| {
            let name = section.name;
            section.entries().map(move |(key, it)| format!("{name}|{key}|{}|{}", it.value, it.line))
        });
        shown.collect()
    }

    #[test]
    fn a_line_continues_a_value_only_if_it_is_indented_deeper_than_its_key() {
        let text = "[a]\n  One = 1\n  two: 2\n\n# note\n   [b]\n\n three=x=y:z\r\n";
        let expected = ["a|one|1|2", "a|three|x=y:z|8", "a|two|2\n\n[b]|3"];
        assert_eq!(read(text, Comments::WholeLines), expected);
    }

    #[test]
    fn the_default_section_holds_in_every_other_wherever_it_stands() {
        let text = "[DEFAULT]\nx = 1\n[a]\nx = 2\n[default]\n[DEFAULT]\ny = 3";
        let expected = ["a|x|2|4", "a|y|3|7", "default|x|1|2", "default|y|3|7"];
        assert_eq!(read(text, Comments::WholeLines), expected);
    }

    #[test]
    fn a_comment_follows_a_value_only_where_that_is_asked_for() {
        let text = "[a] ; [b]\nx = 1;2 # 3 ; 4";
        assert_eq!(read(text, Comments::WholeLines), ["a] ; [b|x|1;2 # 3 ; 4|2"]);
        assert_eq!(read(text, Comments::AfterValues), ["a|x|1;2 # 3|2"]);
    }

    #[test]
    fn what_python_refuses_is_refused_with_its_line() {
        for (text, line, problem) in [
            ("\nx = 1", 2, ConfigProblem::NoSection),
            ("[a]\nx", 2, ConfigProblem::NoSetting),
            ("[a]\n = 1", 2, ConfigProblem::NoSetting),
            ("[a]\n[]", 2, ConfigProblem::NoSetting),
            ("[a]\n[b]\n[a]", 3, ConfigProblem::RepeatedSection { first: 1 }),
            ("[a]\nx = 1\nX = 1", 3, ConfigProblem::RepeatedKey { first: 2 }),
            ("[DEFAULT]\nx=1\n[a]\n[DEFAULT]\nx=2", 5, ConfigProblem::RepeatedKey { first: 2 }),
        ] {
            let error = Config::parse(text, Comments::WholeLines).err();
            assert_eq!(error, Some(ConfigError { line, problem }), "{text}");
        }
    }
}
