//! A wait's picture as a tree that fits the terminal.

use std::time::Duration;

use settle_engine::picture::{Mark, Row};

use super::line::{Line, Tone, harmless};

const MESSAGE_LINES: usize = 3;

pub fn lines(message: &str, rows: &[&Row], width: usize, height: usize) -> Vec<Line> {
    let width = width.saturating_sub(1);
    let message = folded(message, width, (height / 4).clamp(1, MESSAGE_LINES));
    // Besides the rows: the message, and the count of what is left out.
    let height = height.saturating_sub(message.len());
    let room = if rows.len() <= height { rows.len() } else { height.saturating_sub(1) };
    let shown = most_telling(rows, room);
    let labels: Vec<String> = (0..shown.len()).map(|at| label(&shown, at)).collect();
    let column = labels.iter().map(|it| it.chars().count()).max().unwrap_or(0).min(width / 2);
    let is_timed = shown.iter().any(|row| row.elapsed.is_some());
    let mut lines = Vec::new();
    for (row, label) in shown.iter().zip(labels) {
        let (label, time) = (cut(&label, column), row.elapsed.map(clock).unwrap_or_default());
        let time = if is_timed { format!(" {time:>6}") } else { time };
        let head = format!("{label:column$}{time}  ");
        // Of a failure, every letter helps.
        let shorten = if row.mark == Mark::Failed { cut } else { abridged };
        let state = shorten(&harmless(&row.state), width.saturating_sub(head.chars().count()));
        lines.push(Line::aside(look(row.mark).1, cut((head + &state).trim_end(), width)));
    }
    if let Some(count) = left_out(rows, &shown).filter(|_| height > 0) {
        lines.push(Line::aside(Tone::Plain, cut(&format!("  and {count} more"), width)));
    }
    lines.extend(message.iter().map(|line| Line::aside(Tone::Plain, cut(line, width))));
    lines
}

/// The last of at most `most` lines holds all that is left.
fn folded(message: &str, width: usize, most: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .subsequent_indent("  ")
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = harmless(&format!("waiting: {message}"));
    let mut lines: Vec<String> =
        textwrap::wrap(&text, options).into_iter().map(String::from).collect();
    let rest = lines.split_off(most.min(lines.len()));
    if let Some(last) = lines.last_mut() {
        last.extend(rest.iter().flat_map(|line| [" ", line.trim_start()]));
    }
    lines
}

/// How many rows are missing at the highest level that misses any: services, say, not their tasks.
fn left_out(rows: &[&Row], shown: &[&Row]) -> Option<usize> {
    let count = |rows: &[&Row], depth| rows.iter().filter(|row| row.depth == depth).count();
    let deepest = rows.iter().map(|row| row.depth).max()?;
    (0..=deepest).map(|depth| count(rows, depth) - count(shown, depth)).find(|count| *count > 0)
}

fn look(mark: Mark) -> (char, Tone) {
    match mark {
        Mark::Failed => ('✗', Tone::Bad),
        Mark::Working => ('•', Tone::Changed),
        Mark::Leaving => ('-', Tone::Skipped),
        Mark::Done => ('✓', Tone::Good),
    }
}

/// At most `room` rows, in their order: failures first, and never a row without those above it.
fn most_telling<'a>(rows: &[&'a Row], room: usize) -> Vec<&'a Row> {
    let mut ranks: Vec<(Mark, usize, usize)> = Vec::new();
    let mut above: Vec<usize> = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        above.truncate(row.depth);
        above.iter().for_each(|parent| ranks[*parent].0 = ranks[*parent].0.min(row.mark));
        above.push(at);
        ranks.push((row.mark, row.depth, at));
    }
    ranks.sort_unstable();
    ranks.truncate(room);
    ranks.sort_unstable_by_key(|(.., at)| *at);
    ranks.into_iter().map(|(.., at)| rows[at]).collect()
}

fn label(rows: &[&Row], at: usize) -> String {
    let row = rows[at];
    let goes_on = |depth| {
        rows[at + 1..].iter().find(|it| it.depth <= depth).is_some_and(|it| it.depth == depth)
    };
    let branch = |depth| match (depth == row.depth, goes_on(depth)) {
        (true, true) => "├ ",
        (true, false) => "└ ",
        (false, true) => "│ ",
        (false, false) => "  ",
    };
    let branches: String = (1..=row.depth).map(branch).collect();
    format!("{branches}{} {}", look(row.mark).0, harmless(&row.name))
}

fn clock(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn cut(text: &str, width: usize) -> String {
    match text.chars().count() > width {
        true => text.chars().take(width.saturating_sub(1)).chain(['…']).collect(),
        false => text.to_owned(),
    }
}

/// Cuts at the end of a word, where that loses little.
fn abridged(text: &str, width: usize) -> String {
    let short = cut(text, width);
    let kept: String = text.chars().take(width).collect();
    match kept.rfind([' ', '_']).filter(|at| short != text && *at >= kept.len() / 2) {
        Some(at) => format!("{}…", &kept[..at]),
        None => short,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(width: usize, height: usize) -> Vec<String> {
        let timed = |row, seconds| Row { elapsed: Some(Duration::from_secs(seconds)), ..row };
        let rows = [
            timed(Row::new(0, Mark::Working, "shop", "CREATE_IN_PROGRESS"), 3700),
            timed(Row::new(1, Mark::Done, "Bucket", "CREATE_COMPLETE"), 4),
            timed(Row::new(1, Mark::Done, "Network", "CREATE_COMPLETE"), 75),
            timed(Row::new(2, Mark::Failed, "Gateway", "no room\n\x1b[2J"), 70),
            Row::new(2, Mark::Done, "Subnet", "CREATE_COMPLETE"),
            Row::new(1, Mark::Working, "Service", "CREATE_IN_PROGRESS"),
        ];
        let lines = lines("2 done", &Vec::from_iter(&rows), width, height);
        lines.iter().map(|line| line.text().to_owned()).collect()
    }

    #[test]
    fn a_small_terminal_keeps_the_failure_and_the_way_to_it() {
        insta::assert_snapshot!([drawn(80, 24).join("\n"), drawn(30, 5).join("\n")].join("\n\n"));
    }

    #[test]
    fn a_narrow_terminal_counts_names_and_folds_the_message() {
        let service = |number| {
            let name = format!("shop/web-{number}");
            [
                Row::new(0, Mark::Working, name, "0 of 2 targets healthy"),
                Row::new(1, Mark::Working, "new", ""),
            ]
        };
        let rows: Vec<Row> = (1..=30).flat_map(service).collect();
        let message = "0 of 30 stable; shop/web-1: 0 of 2 targets healthy";
        let lines = lines(message, &Vec::from_iter(&rows), 40, 8);
        assert_eq!(
            Vec::from_iter(lines[4..].iter().map(Line::text)),
            [
                "• shop/web-5  0 of 2 targets healthy",
                "  and 25 more",
                "waiting: 0 of 30 stable; shop/web-1: 0",
                "  of 2 targets healthy"
            ]
        );
    }

    #[test]
    fn nothing_is_wider_or_higher_than_the_terminal() {
        for (width, height) in (2..50).flat_map(|width| (1..10).map(move |height| (width, height)))
        {
            let lines = drawn(width, height);
            assert!(lines.len() <= height && lines.iter().all(|it| it.chars().count() < width));
        }
    }
}
