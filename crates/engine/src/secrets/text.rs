//! Takes known values out of text.

use serde_json::Value;
use settle_wire::MASK;

/// A value this long is masked even in the middle of a word.
const UNMISTAKABLE: usize = 12;
/// A value this short is left alone inside a name such as `us-east-1`, too.
const TINY: usize = 3;

pub(super) fn without_any<'a>(text: &str, secrets: impl IntoIterator<Item = &'a String>) -> String {
    let mut secrets: Vec<&String> = secrets.into_iter().collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| {
        without(text, secret, |before, after| {
            secret.len() >= UNMISTAKABLE
                || !(goes_on(before.chars().rev(), secret) || goes_on(after.chars(), secret))
        })
    })
}

/// As in `NAME=value` and `"NAME": "value"`.
pub(super) fn without_named(text: &str, name: &str, value: &str) -> String {
    without(text.to_owned(), value, |before, _| {
        let bare = before.trim_end_matches(['"', '\'', '\\', ':', '=', ' ']);
        bare.ends_with(name) && before[bare.len()..].contains([':', '='])
    })
}

/// Whether the word that a secret stands in goes on with these letters.
fn goes_on(letters: impl Iterator<Item = char>, secret: &str) -> bool {
    let mut letters = letters.peekable();
    letters.next_if(|letter| secret.len() <= TINY && "-_.".contains(*letter));
    letters.next().is_some_and(char::is_alphanumeric)
}

/// `counts` takes the text before and after a match.
fn without(text: String, secret: &str, counts: impl Fn(&str, &str) -> bool) -> String {
    if secret.len() > text.len() {
        return text;
    }
    // AWS quotes requests as JSON, so the escaped form is a secret too.
    let quoted = Value::from(secret).to_string();
    [secret, &quoted[1..quoted.len() - 1]].into_iter().fold(text, |text, spelling| {
        let (mut clean, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(spelling) {
            let end = start + spelling.len();
            if counts(&text[..start], &text[end..]) {
                clean.extend([&text[done..start], MASK]);
                done = end;
            }
        }
        clean + &text[done..]
    })
}
