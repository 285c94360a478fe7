//! The parser's errors, with the likely cause.

use granit_parser::ScanError;

use crate::refusal::{Place, Refusal};

pub fn refusal(text: &str, file: &Place, error: &ScanError) -> Refusal {
    let number = error.marker().line();
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    let mut lines = text.lines().skip(number.saturating_sub(2)).take(2);
    let indentation = &line[..line.len() - line.trim_start().len()];
    let hint = if indentation.contains('\t') {
        "; indent with spaces, not tabs"
    } else if lines.any(|line| line.contains('\u{a0}')) {
        "; a line here has a no-break space, which YAML does not take for a space"
    } else if text.starts_with("```") {
        "; remove the Markdown fence around the file"
    } else if text.lines().take(number).any(|line| line.trim_start().starts_with("//")) {
        "; '//' starts no comment in JSON or YAML"
    } else if line.contains(": {{") || line.contains("- {{") {
        "; put a value that starts with '{{' in quotes"
    } else if !error.info().contains("escape")
        && ["flow", "quoted"].iter().any(|word| error.info().contains(word))
    {
        "; is a bracket or a quote left open?"
    } else {
        ""
    };
    file.at(number).invalid(format!("broken YAML: {}{hint}", error.info()))
}
