//! A finding for a person to read: the chain, the evidence, how sure it is, and what to do.

use settle_engine::finding::{Confidence, Details};

use super::{Line, Tone};

/// `gaps` are the reads that could not be made. With a `width`, prose is wrapped.
pub fn lines(finding: &Details, gaps: &[String], width: Option<usize>) -> Vec<Line> {
    let prose = |tone, lead: &str, text: &str| -> Vec<Line> {
        let indent = " ".repeat(lead.chars().count().max(2) + if lead == "  " { 2 } else { 0 });
        // An ARN or an id stays in one piece, for copying.
        let options = textwrap::Options::new(width.unwrap_or(usize::MAX))
            .initial_indent(lead)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(text, options).iter().map(|line| Line::new(tone, line)).collect()
    };
    let failed = finding.verdict == settle_engine::Verdict::Failed;
    let mut lines = prose(if failed { Tone::Bad } else { Tone::Warning }, "", &finding.cause);
    for (depth, link) in finding.because.iter().enumerate() {
        let lead = format!("{}└ ", "  ".repeat(depth));
        lines.extend(prose(Tone::Changed, &lead, &format!("because {}", link.statement)));
    }
    let mut section = |title: &str, body: Vec<Line>| {
        if !body.is_empty() {
            lines.extend([Line::blank(), Line::new(Tone::Skipped, title)].into_iter().chain(body));
        }
    };
    let listed =
        |texts: &[String]| texts.iter().flat_map(|it| prose(Tone::Plain, "  ", it)).collect();
    section("Evidence", listed(&finding.evidence));
    section("Not read", listed(gaps));
    let sureness = match finding.confidence {
        Confidence::Certain => "Certain: AWS says so.",
        Confidence::Likely => "Likely: it is inferred from the evidence.",
        Confidence::Unclear => "Unclear: the evidence singles out no cause.",
    };
    section("Confidence", if failed { listed(&[sureness.into()]) } else { Vec::new() });
    let steps = finding.next_step.iter().flat_map(|steps| steps.lines()).flat_map(|step| {
        // A command gets a line of its own, and is never wrapped.
        match [": aws ", ": settle "].iter().filter_map(|start| step.find(start)).min() {
            Some(at) => {
                let command = Line::new(Tone::Good, format!("    {}", &step[at + 2..]));
                [prose(Tone::Plain, "  ", &step[..=at]), vec![command]].concat()
            }
            None => prose(Tone::Plain, "  ", step),
        }
    });
    section("Next", steps.collect());
    lines
}
