//! Bounds lines of progress, and the message of a failed task. The result's `finding` keeps the whole.

use crate::finding::Finding;

/// In characters, as are the other lengths.
const LONGEST_LINE: usize = 600;
/// The lines of evidence share this length.
const ALL_EVIDENCE: usize = 4000;
const FIRST_LINES: usize = 10;
/// A log comes last, and its end says the most.
const LAST_LINES: usize = 20;

/// The next steps stay whole, since they hold commands to copy.
pub(crate) fn abridged(finding: &Finding) -> Finding {
    let mut evidence = finding.evidence.clone();
    let (head, tail) = (FIRST_LINES, evidence.len().saturating_sub(LAST_LINES));
    if tail > head + 1 {
        let gap = format!("[{} more lines are in `finding.evidence`, which -v shows]", tail - head);
        evidence.splice(head..tail, [gap]);
    }
    let longest = share(&evidence);
    let evidence = evidence.iter().map(|line| clipped(line, longest)).collect();
    finding.clone().scrubbed(short).with_evidence(evidence)
}

pub(crate) fn short(line: &str) -> String {
    clipped(line, LONGEST_LINE)
}

/// The greatest length of a line at which all of them fit.
fn share(lines: &[String]) -> usize {
    let lengths: Vec<usize> = lines.iter().map(|line| line.chars().count()).collect();
    let total = |most: usize| lengths.iter().map(|length| most.min(*length)).sum::<usize>();
    (0..=LONGEST_LINE).rfind(|most| total(*most) <= ALL_EVIDENCE).unwrap_or(0)
}

/// Keeps both ends, since AWS often puts the root cause last. It cuts only between words: half an
/// id would mislead, and half a secret would escape the masking of a playbook's output.
fn clipped(line: &str, most: usize) -> String {
    if line.chars().count() <= most {
        return line.to_owned();
    }
    let letters = || line.char_indices().map(|(at, _)| at);
    let head = &line[..letters().nth(most * 2 / 3).unwrap_or(0)];
    let tail = &line[letters().nth_back(most / 3).unwrap_or(0)..];
    let head = head.trim_end_matches(|letter: char| !letter.is_whitespace());
    let tail = tail.trim_start_matches(|letter: char| !letter.is_whitespace());
    format!("{head}[...]{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_keeps_whole_words_from_both_ends() {
        assert_eq!(clipped("één twee drie vier vijf zes", 18), "één twee [...] zes");
        assert_eq!(clipped("één twee drie", 13), "één twee drie");
        assert_eq!(clipped("key: unbroken-and-very-long", 12), "key: [...]");
    }

    #[test]
    fn short_lines_leave_their_room_to_a_long_one() {
        let lines = ["word ".repeat(100)].into_iter().chain((0..29).map(|it| it.to_string()));
        let finding = Finding::failed("It failed").evidence(lines);
        assert_eq!(abridged(&finding).to_string(), finding.to_string());
    }

    #[test]
    fn any_amount_of_evidence_is_bounded_and_the_next_step_is_whole() {
        let (words, step) = ("word ".repeat(1000), "i-0123 ".repeat(200));
        let lines = (0..500).map(|number| format!("line {number}: {words}"));
        let text = abridged(&Finding::failed(&words).evidence(lines).next_step(&step)).to_string();
        assert!(text.len() - step.len() < 5000, "{}", text.len());
        for part in ["line 9:", "[470 more lines", "line 480:", "line 499:", &step] {
            assert!(text.contains(part), "{part}");
        }
    }
}
