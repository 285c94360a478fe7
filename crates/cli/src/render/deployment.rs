//! A deployment's events, as text. Only its results go to stdout.

use settle_stacks::deploy::{Action, Change, Deployed, Ending, Event, Preview, StackOutcome};

use super::checks::{self, counted};
use super::{Line, Tone};

pub fn event(event: &Event) -> Vec<Line> {
    let lines = match event {
        Event::Finished(outcome) => return finished(outcome),
        Event::Progress { .. } => Vec::new(),
        Event::Checked(report) => checks::before_deployment(report),
        Event::Proposed(preview) => proposed(preview),
        Event::Joined { stack, status } => {
            vec![Line::new(Tone::Changed, format!("{stack} is {status}: joining that operation"))]
        }
        Event::RolledBack { stack, evidence } => {
            let head = format!(
                "The last creation of {stack} was rolled back, so the stack must be deleted first."
            );
            let details = evidence.iter().map(|line| Line::new(Tone::Plain, format!("  {line}")));
            [Line::blank(), Line::new(Tone::Warning, head)].into_iter().chain(details).collect()
        }
    };
    lines.iter().map(|line| Line::aside(line.tone, line.text())).collect()
}

fn proposed(preview: &Preview) -> Vec<Line> {
    let Preview { stack, environment, changes, settings, .. } = preview;
    let verb = if preview.creates { "Create" } else { "Update" };
    let mut lines =
        vec![Line::blank(), Line::new(Tone::Plain, format!("{verb} {stack} in {environment}:"))];
    lines.extend(
        settings.iter().map(|it| Line::new(Tone::Changed, format!("  ~ set          {it}"))),
    );
    lines.extend(changes.iter().map(change));
    if lines.len() == 2 {
        lines.push(Line::new(
            Tone::Plain,
            "  no resource changes; the template's outputs or other sections do",
        ));
    }
    let count =
        |actions: &[Action]| changes.iter().filter(|it| actions.contains(&it.action)).count();
    let (replaced, deleted) =
        (count(&[Action::Replace, Action::MayReplace]), count(&[Action::Delete]));
    if replaced + deleted > 0 {
        let (replaced, deleted) = (counted(replaced, "resource"), counted(deleted, "resource"));
        lines.push(Line::new(
            Tone::Bad,
            format!("This can replace {replaced}, and removes {deleted}."),
        ));
    }
    lines.extend(preview.losses.iter().map(|loss| Line::new(Tone::Bad, format!("Data: {loss}."))));
    lines
}

fn change(change: &Change) -> Line {
    let (tone, mark) = match change.action {
        Action::Add => (Tone::Good, "+ add"),
        Action::Import => (Tone::Good, "+ import"),
        Action::Modify => (Tone::Changed, "~ modify"),
        Action::MayReplace => (Tone::Bad, "! MAY REPLACE"),
        Action::Replace => (Tone::Bad, "! REPLACE"),
        Action::Delete => (Tone::Bad, "- DELETE"),
    };
    let retained = if change.retained { "; the old resource is retained" } else { "" };
    Line::new(tone, format!("  {mark:<14} {} ({}){retained}", change.resource, change.kind))
}

pub fn headline(outcome: &StackOutcome) -> Line {
    let (tone, word) = match outcome.ending {
        Ending::Created => (Tone::Changed, "created"),
        Ending::Updated => (Tone::Changed, "updated"),
        Ending::Unchanged => (Tone::Good, "no changes"),
        Ending::Failed => (Tone::Bad, "not deployed"),
        Ending::Unknown => (Tone::Warning, "outcome unknown"),
        Ending::NotStarted => (Tone::Skipped, "not started"),
    };
    Line::new(tone, format!("{}: {word}", outcome.stack))
}

fn finished(outcome: &StackOutcome) -> Vec<Line> {
    let output = |(name, value)| Line::new(Tone::Plain, format!("  {name} = {value}"));
    [headline(outcome)].into_iter().chain(outcome.shown_outputs.iter().map(output)).collect()
}

pub fn ending(deployed: &Deployed) -> Vec<Line> {
    let (begun, waiting): (Vec<_>, Vec<_>) =
        deployed.stacks.iter().partition(|it| it.ending != Ending::NotStarted);
    let mut lines: Vec<Line> =
        waiting.into_iter().filter(|_| !begun.is_empty()).flat_map(finished).collect();
    lines.extend(
        deployed.warnings.iter().map(|it| Line::aside(Tone::Warning, format!("warning: {it}"))),
    );
    let Some(first) = &deployed.finding else { return lines };
    let others = begun
        .iter()
        .filter_map(|stack| stack.finding.as_ref())
        .filter(|it| it.cause != first.cause);
    for finding in [first].into_iter().chain(others) {
        lines.push(Line::aside(Tone::Plain, ""));
        lines.extend(checks::finding(finding));
    }
    lines.extend(
        deployed.started.iter().map(|it| Line::aside(Tone::Plain, format!("This run made: {it}"))),
    );
    lines.extend(
        deployed
            .in_flight
            .iter()
            .map(|it| Line::aside(Tone::Warning, format!("Still in flight: {it}"))),
    );
    lines
}
