//! Databases that someone else changes: `settle why` and `settle wait`.

use jiff::SignedDuration;
use settle_engine::prelude::*;
use settle_engine::wait::never_seen;

use super::events::Events;
use super::view::{self, Phase, View};
use crate::subject::{Kind, again, missing, under_way};

const LOOK_BACK: SignedDuration = SignedDuration::from_hours(1);

/// `may_lag`: a start may have been accepted that this read does not show.
fn standing(database: &View, state: &str, may_lag: bool) -> Status<String> {
    let View { name, status, .. } = database;
    let waiting = || Status::Waiting(format!("it is {status}"));
    let stuck = || Finding::failed(format!("Database {name} is {status}"));
    match (state, database.phase()) {
        ("deleted", _) => waiting(),
        (_, Phase::Going) => Status::Failed(stuck()),
        (_, Phase::Broken(_)) if may_lag && !database.pending.is_empty() => waiting(),
        (_, Phase::Broken(step)) => Status::Failed(stuck().next_step(step)),
        ("stopped", Phase::Stopped) => Status::Done("stopped".into()),
        ("stopped", _) => waiting(),
        (_, Phase::Stopped) if may_lag => waiting(),
        (_, Phase::Stopped) => Status::Failed(stuck().next_step("Start it with `state: running`.")),
        _ => match (database.work(), database.awaited_changes()) {
            (Some(work), _) => Status::Waiting(work),
            (None, Some(changes)) if state == "applied" => {
                Status::Waiting(format!("changes are pending: {changes}"))
            }
            (None, Some(changes)) => {
                Status::Done(format!("{status}, with changes pending: {changes}"))
            }
            (None, None) => Status::Done(status.clone()),
        },
    }
}

pub(crate) async fn why(reader: &Reader<'_>, name: &str) -> Result<String> {
    let unknown = || missing("database", name).left_open(again(reader, Kind::Database, name));
    let database = view::find(reader, name).await?.ok_or_else(unknown)?;
    let events = Events::read(reader, &database.name).await?;
    let state = match database.phase() {
        Phase::Going => "deleted",
        _ if matches!(database.status.as_str(), "stopped" | "stopping") => "stopped",
        _ => "available",
    };
    let summary = match standing(&database, state, false) {
        Status::Done(summary) => summary,
        Status::Failed(finding) => return Err(events.explain(reader, finding)),
        Status::Waiting(work) => {
            let awaited = Awaited::new(Kind::Database, [name.to_owned()], state);
            let finding = under_way(reader, format!("Database {name}: {work}"), &awaited);
            return Err(events.explain(reader, finding));
        }
    };
    let is_broken = |status: &str| matches!(status, "error" | "terminated");
    if let Some(link) = database.status_infos.iter().find(|it| is_broken(&it.status)) {
        let cause = format!("Database {name} is {summary}, but no longer follows its source");
        let finding = Finding::failed(cause).evidence([reader.scrub(&link.message)]);
        return Err(events.explain(reader, finding));
    }
    let now = reader.clock().now();
    let recent = events.since(now.checked_sub(LOOK_BACK).unwrap_or(now));
    if recent.has_failure() {
        let cause = format!("Database {name} is {summary}, but had a failure in the last hour");
        return Err(recent.explain(reader, Finding::failed(cause)));
    }
    Ok(format!("database {name} is {summary}"))
}

/// With the state that they are to reach.
pub(crate) struct Databases {
    state: &'static str,
    has_looked: bool,
}

impl Databases {
    pub fn new(state: &'static str) -> Self {
        Self { state, has_looked: false }
    }
}

impl Group for Databases {
    fn goal(&self, state: &'static str) -> &'static str {
        if state == "applied" { "available with no change pending" } else { state }
    }

    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let found = view::matching(reader, "db-instance-id", &standings.open()).await?;
        let is_first_look = !std::mem::replace(&mut self.has_looked, true);
        for name in standings.open() {
            let mut status = match found.iter().find(|it| it.name == name) {
                Some(it) => standing(it, self.state, standings.may_be_stale(reader)),
                None if self.state != "deleted" => {
                    standings.unseen(reader, "RDS", missing("database", &name))
                }
                None if is_first_look => never_seen(reader, &name),
                None => Status::Done("deleted".into()),
            };
            // A change that fails leaves the database available, with nothing pending.
            if self.state == "applied"
                && !is_first_look
                && matches!(status, Status::Done(_))
                && Events::read(reader, &name).await?.since(standings.began).has_failure()
            {
                let cause = format!("RDS could not apply the changes to database {name}");
                status = Status::Failed(Finding::failed(cause));
            }
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, reader: &Reader<'_>, name: &str, finding: Finding) -> Finding {
        match Events::read(reader, name).await {
            Ok(events) => events.explain(reader, finding),
            Err(_) => finding,
        }
    }
}
