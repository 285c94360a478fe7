//! The check of a playbook, as text.

use settle_playbook::refusal::{OTHER_RUNNER, Refusal};
use settle_playbook::survey::ListedTask;

use super::checks::counted;
use super::{Line, Tone};
use crate::readiness::Readiness;

pub fn lines(report: &Readiness) -> Vec<Line> {
    let refusals = |all: &[Refusal]| all.iter().map(Refusal::to_string).collect();
    let unfollowed =
        report.unfollowed.iter().map(|it| format!("{}: {}: {}", it.place, it.module, it.reason));
    let sections: [(Tone, &str, Vec<String>); 8] = [
        (Tone::Good, "AWS tasks that settle serves, under Ansible too:", tasks(&report.served)),
        (Tone::Warning, "AWS tasks that stay upstream's:", tasks(&report.upstream)),
        (Tone::Plain, "IAM actions that settle's tasks may need:", actions(report, false)),
        (Tone::Plain, "Optional IAM actions, for checks and causes:", actions(report, true)),
        (
            Tone::Skipped,
            "Not supported, but not reached with these hosts, tags and variables:",
            refusals(&report.unreached),
        ),
        (Tone::Warning, "Not followed, so checked only during the run:", unfollowed.collect()),
        (Tone::Warning, "Warnings:", report.warnings.clone()),
        (Tone::Bad, "Refused by `settle run`:", refusals(&report.refusals)),
    ];
    let mut lines = Vec::new();
    for (tone, heading, entries) in sections.iter().filter(|(.., entries)| !entries.is_empty()) {
        lines.push(Line::new(*tone, heading));
        lines.extend(entries.iter().map(|entry| Line::new(Tone::Plain, format!("  {entry}"))));
        lines.push(Line::blank());
    }
    lines.extend(verdict(report));
    lines
}

fn verdict(report: &Readiness) -> Vec<Line> {
    let playbook = &report.playbook;
    if report.would_run {
        let caveat = if report.unfollowed.is_empty() { "" } else { ", as far as it was followed" };
        let (tone, skipped) = match report.skipped_plays {
            0 => (Tone::Good, String::new()),
            count => (Tone::Warning, format!(", and skip {} with no host", counted(count, "play"))),
        };
        return vec![Line::new(
            tone,
            format!("`settle run` would take {playbook}{caveat}{skipped}."),
        )];
    }
    let reasons = counted(report.refusals.len(), "reason");
    let refusal = format!("`settle run` would refuse {playbook}, for {reasons}.");
    let way_out = format!("To run what is not supported here, use `{OTHER_RUNNER}`.");
    let has_way_out = report.refusals.iter().any(|refusal| refusal.unsupported);
    let way_out = has_way_out.then(|| Line::new(Tone::Plain, way_out));
    [Line::new(Tone::Bad, refusal)].into_iter().chain(way_out).collect()
}

fn tasks(tasks: &[ListedTask]) -> Vec<String> {
    let line = |task: &ListedTask| {
        let name = task.name.as_ref().map(|name| format!(" ({})", name.trim())).unwrap_or_default();
        format!("{}: {}{name}", task.place, task.full_name.as_ref().unwrap_or(&task.module))
    };
    tasks.iter().map(line).collect()
}

fn actions(report: &Readiness, optional: bool) -> Vec<String> {
    let chosen = || report.iam_actions.iter().filter(|(_, need)| need.optional == optional);
    let width = chosen().map(|(action, _)| action.len()).max().unwrap_or_default();
    chosen()
        .map(|(action, need)| {
            format!("{action:width$}  {}", Vec::from_iter(need.modules.keys().copied()).join(", "))
        })
        .collect()
}
