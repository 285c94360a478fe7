//! A wait's picture as a tree that fits the terminal.

use std::time::Duration;

use settle_engine::picture::{Mark, Row};

use super::line::{Line, Tone, harmless};

pub fn lines(message: &str, rows: &[&Row], width: usize, height: usize) -> Vec<Line> {
    // Besides the rows: the message, and the count of what is left out.
    let room = if rows.len() < height { rows.len() } else { height.saturating_sub(2) };
    let (shown, width) = (most_telling(rows, room), width.saturating_sub(1));
    let labels: Vec<String> = (0..shown.len()).map(|at| label(&shown, at)).collect();
    let column = labels.iter().map(|it| it.chars().count()).max().unwrap_or(0).min(width / 2);
    let mut lines = Vec::new();
    for (row, label) in shown.iter().zip(labels) {
        let (label, time) = (cut(&label, column), row.elapsed.map(clock).unwrap_or_default());
        let text = format!("{label:column$} {time:>6}  {}", harmless(&row.state));
        lines.push(Line::aside(look(row.mark).1, cut(text.trim_end(), width)));
    }
    if shown.len() < rows.len() && height > 1 {
        lines.push(Line::aside(
            Tone::Plain,
            cut(&format!("  and {} more", rows.len() - shown.len()), width),
        ));
    }
    lines.push(Line::aside(Tone::Plain, cut(&harmless(&format!("waiting: {message}")), width)));
    lines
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
    fn nothing_is_wider_or_higher_than_the_terminal() {
        for (width, height) in (2..50).flat_map(|width| (1..10).map(move |height| (width, height)))
        {
            let lines = drawn(width, height);
            assert!(lines.len() <= height && lines.iter().all(|it| it.chars().count() < width));
        }
    }
}
