//! EC2's filters: every filter must match, by any of its values.

use serde::Deserialize;
use wildmatch::WildMatchPattern;

use crate::fault::Fault;
use crate::world::yaml::Tags;

/// Stand-ins for the wildcards, so that an escaped `*` or `?` can be itself.
const ANY_TEXT: char = '\u{1}';
const ANY_CHARACTER: char = '\u{2}';

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Filter {
    name: String,
    #[serde(default)]
    values: Vec<String>,
}

/// A filter's name, and how to read what it matches.
pub type Field<T> = (&'static str, fn(&T) -> &str);

fn pattern(value: &str) -> WildMatchPattern<ANY_TEXT, ANY_CHARACTER> {
    let mut characters = value.chars();
    let translated: String = std::iter::from_fn(|| match characters.next()? {
        '\\' => characters.next().or(Some('\\')),
        '*' => Some(ANY_TEXT),
        '?' => Some(ANY_CHARACTER),
        other => Some(other),
    })
    .collect();
    WildMatchPattern::new(&translated)
}

pub fn apply<T>(
    filters: &[Filter],
    items: &mut Vec<&T>,
    fields: &[Field<T>],
    tags: fn(&T) -> &Tags,
) -> Result<(), Fault> {
    if filters.iter().map(|filter| filter.values.len()).sum::<usize>() > 200 {
        let message = "The maximum number of filter values specified on a single call is 200";
        return Err(Fault::new("FilterLimitExceeded", message));
    }
    for Filter { name, values } in filters {
        if values.iter().any(|value| value.chars().count() > 255) {
            let message = "The maximum length for a filter value is 255 characters";
            return Err(Fault::new("FilterLimitExceeded", message));
        }
        let patterns: Vec<_> = values.iter().map(|value| pattern(value)).collect();
        let matches = |text: &str| patterns.iter().any(|pattern| pattern.matches(text));
        match (name.strip_prefix("tag:"), fields.iter().find(|(known, _)| known == name)) {
            (Some(key), _) => {
                items.retain(|item| tags(item).get(key).is_some_and(|it| matches(it)))
            }
            (None, Some((_, field))) => items.retain(|item| matches(field(item))),
            (None, None) => return Err(Fault::unsupported(format!("the filter '{name}'"))),
        }
    }
    Ok(())
}
