//! Finds what selftests have made, and removes it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use settle_engine::context::{Context, unless_absent};
use settle_engine::finding::{Finding, Result};
use settle_engine::{Verdict, patience};
use settle_wire::Pages;
use settle_wire::clock::later;
use settle_wire::model::Operation;

use crate::exercise::{Bench, Exercise};
use crate::marks::{self, PREFIX};
use crate::network::{self, NETWORK};

/// In place of a pointer, for an item whose name is its `Name` tag.
pub const NAME_TAG: &str = "tag:Name";

/// A call, with its input made from one text.
pub type Call = (&'static Operation, fn(&str) -> Value);

pub struct Search {
    /// It gets the region, and may list other things too.
    pub list: Call,
    /// If there are any, each gets each item of `list`, and their items take its place.
    pub within: &'static [Call],
    /// Where an item has its name, and its id. An empty pointer is the item itself.
    pub name: &'static str,
    pub id: &'static str,
    /// It gets the id. Without it, the item holds the tags.
    pub read_tags: Option<Call>,
    pub tags: &'static str,
}

pub struct Removal {
    pub module: &'static str,
    pub arguments: fn(&Found) -> Value,
    /// It gets the id, and removes what AWS keeps after the module's deletion.
    pub purge: Option<Call>,
    /// The same for the AWS CLI, with `{name}` and `{id}`.
    pub commands: &'static [&'static str],
}

#[derive(Clone, PartialEq)]
pub struct Found {
    /// The run's name, and a revision if the thing has one.
    pub name: String,
    pub id: String,
}

/// What an exercise knows of its own things.
#[derive(Default)]
pub struct Trail {
    pub made: Vec<Found>,
    pub removed: Vec<Found>,
    pub last_write: Option<Timestamp>,
    /// A step did not settle, so there may be more than it has reported.
    pub is_in_doubt: bool,
}

/// Something that stays in the account.
#[derive(Debug, Clone, Serialize)]
pub struct Leftover {
    pub kind: &'static str,
    pub name: String,
    pub reason: String,
    /// Together they remove it.
    pub commands: Vec<String>,
}

impl Found {
    pub fn made(run: &str, id: &str) -> Self {
        let name = Some(name_in(id)).filter(|name| name.starts_with(run)).unwrap_or(run);
        Self { name: name.to_owned(), id: id.to_owned() }
    }

    pub fn run(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }
}

fn name_in(text: &str) -> &str {
    text.rsplit_once('/').filter(|_| text.starts_with("arn:")).map_or(text, |(_, name)| name)
}

async fn items(context: &Context<'_>, (operation, input): Call, text: &str) -> Result<Vec<Value>> {
    let (mut pages, mut items) = (Pages::new(operation, input(text)), Vec::new());
    while let Some(input) = pages.next_input() {
        let reply = context.probe(operation, input).await?;
        match operation.paging {
            Some(_) => items.extend(pages.accept(reply)),
            None => {
                let mut members = reply.as_object().into_iter().flat_map(|reply| reply.values());
                return Ok(members.find_map(Value::as_array).cloned().unwrap_or_default());
            }
        }
    }
    Ok(items)
}

impl Search {
    /// Everything that is named as a selftest names things, each with its item of the list.
    pub async fn named(&self, context: &Context<'_>) -> Result<Vec<(Found, Value)>> {
        let mut listed = items(context, self.list, context.region().unwrap_or_default()).await?;
        if !self.within.is_empty() {
            let groups = std::mem::take(&mut listed);
            for group in groups.iter().filter_map(Value::as_str).filter(|it| it.starts_with(PREFIX))
            {
                for call in self.within {
                    listed.extend(items(context, *call, group).await?);
                }
            }
        }
        let found = listed.into_iter().filter_map(|item| {
            let name = match self.name {
                NAME_TAG => {
                    &item["Tags"].as_array()?.iter().find(|it| it["Key"] == "Name")?["Value"]
                }
                pointer => item.pointer(pointer)?,
            };
            let name = name_in(name.as_str()?).to_owned();
            let found = Found { name, id: item.pointer(self.id)?.as_str()?.to_owned() };
            marks::is_name(found.run()).then_some((found, item))
        });
        Ok(found.collect())
    }

    /// The tags, unless the thing has gone. Those that AWS refuses to show count as none.
    pub async fn tags(
        &self,
        context: &Context<'_>,
        found: &Found,
        item: Value,
    ) -> Result<Option<Value>> {
        let holder = match self.read_tags {
            None => Some(item),
            Some((operation, input)) => {
                match unless_absent(operation, context.probe(operation, &input(&found.id)).await) {
                    Err(finding) if finding.refusal().is_some() => Some(Value::Null),
                    answer => answer?,
                }
            }
        };
        Ok(holder.map(|it| it.pointer(self.tags).cloned().unwrap_or_default()))
    }
}

impl Removal {
    pub async fn purge(&self, context: &Context<'_>, found: &Found) -> Result<()> {
        let Some((operation, input)) = self.purge else { return Ok(()) };
        let reply = context.probe(operation, &input(&found.id)).await?;
        match reply.pointer("/failures/0/reason").and_then(Value::as_str) {
            Some(reason) => Err(Finding::failed(format!("{operation:?} failed: {reason}"))),
            None => Ok(()),
        }
    }
}

impl Exercise {
    pub fn leftover(&self, context: &Context<'_>, found: &Found, reason: &str) -> Leftover {
        let command = |pattern: &&str| {
            let fill = |word: &str| word.replace("{name}", &found.name).replace("{id}", &found.id);
            let words: Vec<String> = pattern.split(' ').map(fill).collect();
            context.aws_command(&words.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let commands = self.removal.commands.iter().map(command).collect();
        Leftover { kind: self.noun, name: found.name.clone(), reason: reason.into(), commands }
    }

    /// Says whether there was anything to remove.
    pub async fn remove(
        &self,
        bench: &Bench<'_>,
        found: &Found,
    ) -> std::result::Result<bool, Leftover> {
        bench.say(self.noun, &format!("removing {}", found.name));
        if std::ptr::eq(self, &NETWORK) {
            // The VPC's own deletion names whatever these cannot remove.
            for (module, arguments) in network::parts(&found.name, &found.id) {
                bench.run(bench.engine, module, &arguments, false).await;
            }
        }
        let arguments = (self.removal.arguments)(found);
        let outcome = bench.run(bench.engine, self.removal.module, &arguments, false).await;
        let shown = Value::from(outcome.shown);
        let reason = match outcome.verdict {
            Verdict::Settled => match self.removal.purge(&bench.context, found).await {
                Ok(()) => return Ok(shown["changed"] == true || self.removal.purge.is_some()),
                Err(finding) => finding.cause.clone(),
            },
            Verdict::Interrupted => "Its removal had not finished at the time limit".to_owned(),
            _ => shown["finding"]["cause"].as_str().unwrap_or_default().to_owned(),
        };
        Err(self.leftover(&bench.context, found, &reason))
    }

    /// Removes what this run's exercise has not. A stale list can hide a new thing, so it looks at
    /// once, and again when no read can be from before the last write.
    pub async fn tidy(&self, bench: &Bench<'_>, run: &str, trail: &mut Trail) -> Vec<Leftover> {
        let Some(written) = trail.last_write.filter(|_| trail.is_in_doubt) else {
            return Vec::new();
        };
        let (clock, lag_ends) = (bench.engine.clock(), later(written, patience::STALE_READS));
        loop {
            let is_last = clock.now() >= lag_ends;
            let left = self.tidy_once(bench, run, trail).await;
            if is_last {
                return left;
            }
            bench.say(self.noun, "looking once more, when AWS is sure to show all that was made");
            clock.sleep(clock.until(lag_ends)).await;
        }
    }

    async fn tidy_once(&self, bench: &Bench<'_>, run: &str, trail: &mut Trail) -> Vec<Leftover> {
        let mut left = Vec::new();
        match self.search.named(&bench.context).await {
            Ok(listed) => {
                let is_new = |it: &Found| it.run() == run && !trail.made.contains(it);
                let new: Vec<_> = listed.into_iter().map(|(it, _)| it).filter(is_new).collect();
                trail.made.extend(new);
            }
            // A kind with revisions may have one more than is known.
            Err(finding) if trail.made.is_empty() || !self.search.within.is_empty() => {
                left.push(Leftover {
                    kind: self.noun,
                    name: run.to_owned(),
                    reason: format!("It may exist, and could not be looked for. {}", finding.cause),
                    commands: vec![
                        bench.context.settle_command(&["selftest", "--clean", "--ended", run]),
                    ],
                });
            }
            Err(_) => {}
        }
        for found in &trail.made {
            if !trail.removed.contains(found) {
                match self.remove(bench, found).await {
                    Ok(true) => trail.removed.push(found.clone()),
                    Ok(false) => {}
                    Err(leftover) => left.push(leftover),
                }
            }
        }
        left
    }
}
