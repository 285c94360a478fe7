//! PyYAML ignores indentation inside brackets and quotes, and playbooks rely on that, most often
//! by closing a bracket at its key's margin. The parser follows YAML 1.2, which forbids it.

use saphyr_parser::ScanError;

/// The text with the lines that `error` objects to moved right, which keeps their meaning.
pub fn mended(text: &str, error: &ScanError) -> Option<String> {
    let first = error.marker().line().checked_sub(1)?;
    let lines = match error.info() {
        "invalid indentation" | "invalid indentation in flow construct" => first..=first,
        "invalid indentation in quoted scalar" => {
            let from_line = text.split_inclusive('\n').skip(first).flat_map(str::chars);
            first + 1..=first + line_breaks_in_quotes(from_line.skip(error.marker().col()))?
        }
        _ => return None,
    };
    let margin =
        |number| if lines.contains(&number) { "                                " } else { "" };
    Some(
        text.split_inclusive('\n')
            .enumerate()
            .flat_map(|(number, line)| [margin(number), line])
            .collect(),
    )
}

fn line_breaks_in_quotes(characters: impl Iterator<Item = char>) -> Option<usize> {
    let mut characters = characters.peekable();
    let quote = characters.next()?;
    let mut breaks = 0;
    loop {
        let character = match characters.next()? {
            '\\' if quote == '"' => characters.next()?,
            '\'' if quote == '\'' && characters.next_if_eq(&'\'').is_some() => continue,
            closing if closing == quote => return Some(breaks),
            other => other,
        };
        breaks += usize::from(character == '\n');
    }
}
