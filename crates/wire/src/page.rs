//! What to quote of a reply that is not AWS's.

use crate::secret::MASK;

const QUOTED_CHARACTERS: usize = 200;
/// A page can start with a long style sheet or an inline image.
const READ_BYTES: usize = 1 << 18;

pub(crate) fn is_html(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(512)]).to_ascii_lowercase();
    start.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && ["<!doctype html", "<html", "<head>", "<body>", "<title>"]
            .iter()
            .any(|tag| start.contains(tag))
}

/// The start of its text, on one line. A proxy's page may repeat the request, so `secrets` are
/// taken out, and no word is cut in two.
pub(crate) fn start(body: &[u8], secrets: &[&str]) -> String {
    let raw = String::from_utf8_lossy(&body[..body.len().min(READ_BYTES)]).into_owned();
    let text = Some(&raw).filter(|_| is_html(body)).map(|html| without_markup(html));
    let text = text.filter(|text| !text.trim().is_empty()).unwrap_or(raw);
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    let text = secrets.fold(text, |text, secret| text.replace(secret, MASK));
    let mut quoted = String::new();
    for word in text.split(|it: char| it.is_whitespace() || it.is_control()) {
        if quoted.len() + word.len() > QUOTED_CHARACTERS {
            return quoted + "...";
        }
        quoted.extend([word, if word.is_empty() { "" } else { " " }]);
    }
    quoted.trim_end().to_owned()
}

fn without_markup(html: &str) -> String {
    let (lower, mut text, mut at) = (html.to_ascii_lowercase(), String::new(), 0);
    while let Some(tag) = lower[at..].find('<').map(|found| at + found) {
        text.extend([&html[at..tag], " "]);
        let hidden = [("<style", "</style>"), ("<script", "</script>"), ("<!--", "-->")];
        let end = hidden.iter().find(|it| lower[tag..].starts_with(it.0)).map_or(">", |it| it.1);
        at = lower[tag..].find(end).map_or(html.len(), |found| tag + found + end.len());
    }
    text + &html[at..]
}
