//! Shows a selftest, and asks its question.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use settle_selftest::{Belief, Ending, Event, Leftover, Operator, Plan, Standing, Why};

use super::terminal::{has_a_person, is_answered_yes};
use super::{Console, Line, Tone};

pub struct Screen {
    json: bool,
    is_simulated: bool,
    console: Mutex<Console>,
}

impl Screen {
    pub fn new(json: bool, is_simulated: bool) -> Self {
        Self { json, is_simulated, console: Mutex::new(Console::new()) }
    }

    /// `report` is the file that was written.
    pub fn end(&self, ending: &Ending, report: Option<&Path>) {
        if self.json {
            return self.console().event(ending);
        }
        let mut lines = ending.report.as_ref().map(|it| beliefs(&it.beliefs)).unwrap_or_default();
        if !ending.left.is_empty() {
            lines.push(Line::new(Tone::Bad, "These could not be removed:"));
            lines.extend(ending.left.iter().flat_map(leftover).map(|it| Line::new(Tone::Bad, it)));
        } else if ending.report.is_some() || ending.message.is_none() {
            lines.push(plain("Nothing that it made or set out to remove is left."));
        }
        lines.extend(report.map(|path| {
            plain(format!(
                "The report is in {}. It names no account, user or role.",
                path.display()
            ))
        }));
        let message = ending.message.iter().flat_map(|message| message.lines());
        lines.extend(message.map(|line| Line::aside(Tone::Bad, line)));
        self.console().print(&lines);
    }

    fn console(&self) -> MutexGuard<'_, Console> {
        self.console.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Operator for Screen {
    fn tell(&self, event: Event) {
        match &event {
            _ if self.json => self.console().event(&event),
            Event::Progress { message } => self.console().progress(message),
            // With the question, on stderr, so that nobody agrees to a plan that went to a file.
            Event::Plan(it) => {
                let lines: Vec<_> = plan(it, self.is_simulated)
                    .iter()
                    .map(|it| Line::aside(Tone::Plain, it))
                    .collect();
                self.console().print(&lines);
            }
        }
    }

    fn can_ask(&self) -> bool {
        !self.json && has_a_person()
    }

    fn agrees(&self) -> BoxFuture<'_, bool> {
        self.console().prompt("Go on? [y/N] ");
        Box::pin(is_answered_yes())
    }
}

fn plain(text: impl AsRef<str>) -> Line {
    Line::new(Tone::Plain, text)
}

fn plan(plan: &Plan, is_simulated: bool) -> Vec<String> {
    let Plan { account, caller, region, name, tag, .. } = plan;
    let mut lines = vec![format!("Account {account}, region {region}, as {caller}")];
    lines.extend(match is_simulated {
        true => Some("This is the sandbox. Nothing reaches AWS.".to_owned()),
        false => plan.endpoint.as_ref().map(|url| format!("Endpoint {url}")),
    });
    let mut section = |heading: &str, items: Vec<String>| {
        lines.extend((!items.is_empty()).then(|| heading.to_owned()).into_iter().chain(items));
    };
    let mut makes: Vec<_> = plan.makes.iter().map(|it| format!("  {it}")).collect();
    if !makes.is_empty() {
        makes.push(
            "All of that is free, except for requests to S3 that cost under one US cent.".into(),
        );
    }
    section(
        &format!("It will make, change and delete these, named {name} and tagged {tag}:"),
        makes,
    );
    let skips = plan.skips.iter().map(|(kind, why)| format!("  {kind}: {why}"));
    section("It will skip:", skips.collect());
    let removes = plan.removes.iter().map(|it| format!("  {it}"));
    section("It will remove what earlier selftests left:", removes.collect());
    section("It will leave these alone:", plan.keeps.iter().flat_map(leftover).collect());
    lines
}

fn leftover(Leftover { kind, name, reason, commands }: &Leftover) -> Vec<String> {
    let commands = commands.iter().map(|command| format!("    To remove it: {command}"));
    [format!("  {kind} {name}: {reason}")].into_iter().chain(commands).collect()
}

fn beliefs(beliefs: &[Belief]) -> Vec<Line> {
    let (mut lines, mut held, mut differ) = (Vec::new(), 0, 0);
    let mut untried: BTreeMap<Why, Vec<&str>> = BTreeMap::new();
    for Belief { subject, claim, standing, .. } in beliefs {
        match standing {
            Standing::Held { .. } => held += 1,
            Standing::NotTried { why, detail } => untried.entry(*why).or_default().push(detail),
            Standing::Differs { expected, came } => {
                differ += 1;
                lines.push(Line::new(Tone::Bad, format!("differs: {subject}: {claim}")));
                lines.push(plain(format!("  expected: {expected}")));
                lines.push(plain(format!("  came:     {came}")));
            }
        }
    }
    let rest = beliefs.len() - held - differ;
    let summary = format!("Beliefs: {held} held, {differ} differed, {rest} not tried");
    lines.push(Line::new(if differ == 0 { Tone::Good } else { Tone::Bad }, summary));
    for (why, mut details) in untried {
        let count = details.len();
        details.sort_unstable();
        details.dedup();
        let reason = match why {
            Why::Denied | Why::NoAnswer | Why::Stopped | Why::NeedsRole => details.join("; "),
            Why::CostsMoney => "it would cost money".into(),
            Why::CannotBeProvoked => "it cannot be provoked".into(),
            Why::NoCheck => "there is no check for it".into(),
        };
        lines.push(Line::new(Tone::Skipped, format!("  {count} not tried: {reason}")));
    }
    lines
}
