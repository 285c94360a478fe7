//! On GitHub Actions: an error annotation, and a section of the step's summary.

use std::fs::OpenOptions;

use super::line::harmless;
use super::output::{to_stderr, write_to};

pub struct Notice<'a> {
    pub title: &'a str,
    pub text: &'a str,
    pub failed: bool,
    /// A file and a line to pin the annotation to.
    pub place: Option<(&'a str, usize)>,
}

impl Notice<'_> {
    /// Does nothing anywhere else. The runner reads commands from stderr too, which leaves stdout
    /// to `--json`.
    pub fn post(&self) {
        if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
            return;
        }
        if self.failed {
            to_stderr(&self.annotation());
        }
        let path = std::env::var_os("GITHUB_STEP_SUMMARY");
        if let Some(Ok(file)) =
            path.map(|path| OpenOptions::new().create(true).append(true).open(path))
        {
            write_to("GITHUB_STEP_SUMMARY", file, &self.summary());
        }
    }

    fn body(&self) -> String {
        self.text.lines().map(harmless).collect::<Vec<_>>().join("\n")
    }

    fn annotation(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
        let property = |text: &str| data(&harmless(text)).replace(':', "%3A").replace(',', "%2C");
        let place = self.place.map(|(file, line)| format!("file={},line={line},", property(file)));
        format!(
            "::error {}title={}::{}\n",
            place.unwrap_or_default(),
            property(self.title),
            data(&self.body())
        )
    }

    /// All outside text is in a code block, whose fence is longer than any that the text holds.
    fn summary(&self) -> String {
        let block = format!("{}\n\n{}", harmless(self.title), self.body());
        let longest = block.split(|it| it != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let heading = if self.failed { "❌ Not settled" } else { "✅ Settled" };
        format!("\n### {heading}\n\n{fence}text\n{block}\n{fence}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_inside_the_annotation_and_the_code_block() {
        let text = "100%0A\r\n::add-mask::x\n````\n<img src=x> ##[error]y";
        let notice = Notice { title: "a::b,c\nd", text, failed: true, place: Some(("a,b.yml", 3)) };
        insta::assert_snapshot!(notice.annotation() + &notice.summary());
    }
}
