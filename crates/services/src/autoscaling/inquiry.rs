//! Groups and instance refreshes that someone else started: `settle why` and `settle wait`.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_engine::wait::never_seen;

use super::capacity::Capacity;
use super::refresh::progress::Progress;
use super::view::{self, NOUN};
use crate::subject::{Kind, again, answer, missing};

/// With one look, a failure on record is the answer, although a later launch may yet succeed.
fn judged(
    reader: &Reader<'_>,
    capacity: &Capacity,
    subject: &str,
    status: Status<String>,
) -> Status<String> {
    match (status, capacity.activities.cause(reader)) {
        (Status::Waiting(why), Some(cause)) => {
            Status::Failed(cause.explain(reader, Finding::failed(format!("{subject}: {why}"))))
        }
        (status, _) => status,
    }
}

pub(crate) async fn why_group(reader: &Reader<'_>, name: &str) -> Result<String> {
    let unknown = || missing(NOUN, name).left_open(again(reader, Kind::AutoscalingGroup, name));
    let (fleet, mut capacity) =
        (view::find(reader, name).await?.ok_or_else(unknown)?, Capacity::default());
    let status = capacity.look(reader, &fleet, false).await?.map(|it| format!("has {it}"));
    let awaited = Awaited::new(Kind::AutoscalingGroup, [name.to_owned()], "healthy");
    answer(reader, &awaited, judged(reader, &capacity, &format!("{NOUN} {name}"), status))
}

pub(crate) async fn why_refresh(reader: &Reader<'_>, name: &str) -> Result<String> {
    let mut progress = Progress::of(name, "successful");
    let Some(status) = progress.look(reader, false).await? else {
        return Err(missing("instance refresh of", name).left_open(again(
            reader,
            Kind::InstanceRefresh,
            name,
        )));
    };
    let status = judged(
        reader,
        &progress.capacity,
        &progress.subject(),
        status.map(|it| format!("is {it}")),
    );
    answer(reader, &progress.awaited(), status)
}

pub(crate) struct Groups {
    state: &'static str,
    seen: BTreeMap<String, Capacity>,
}

impl Groups {
    pub fn new(state: &'static str) -> Self {
        Self { state, seen: BTreeMap::new() }
    }
}

impl Group for Groups {
    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let open = standings.open();
        let fleets = view::read(reader, &open).await?;
        for name in open {
            let status = match (fleets.iter().find(|it| it.name == name), self.state) {
                (Some(fleet), state) => {
                    let capacity = self.seen.entry(name.clone()).or_default();
                    match state {
                        "deleted" => Status::Waiting(format!(
                            "it still exists, with {} instances",
                            fleet.instances.len()
                        )),
                        _ => capacity.look(reader, fleet, standings.may_be_stale(reader)).await?,
                    }
                }
                (None, "deleted") if self.seen.contains_key(&name) => {
                    Status::Done("deleted".into())
                }
                (None, "deleted") => never_seen(reader, &name),
                (None, _) => standings.unseen(reader, "Auto Scaling", missing(NOUN, &name)),
            };
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, reader: &Reader<'_>, name: &str, finding: Finding) -> Finding {
        match self.seen.get(name) {
            Some(capacity) if finding.is_timeout() => capacity.activities.explain(reader, finding),
            _ => finding,
        }
    }
}

pub(crate) struct Refreshes(BTreeMap<String, Progress>);

impl Refreshes {
    pub fn new(Awaited { names, state, .. }: &Awaited) -> Self {
        Self(names.iter().map(|name| (name.clone(), Progress::of(name, state))).collect())
    }
}

impl Group for Refreshes {
    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        for name in standings.open() {
            let Some(progress) = self.0.get_mut(&name) else { continue };
            let status = progress.look(reader, standings.may_be_stale(reader)).await?;
            let unseen =
                || standings.unseen(reader, "Auto Scaling", missing("instance refresh of", &name));
            let status = status.unwrap_or_else(unseen);
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, reader: &Reader<'_>, name: &str, finding: Finding) -> Finding {
        match self.0.get(name) {
            Some(it) if finding.is_timeout() => it.capacity.activities.explain(reader, finding),
            _ => finding,
        }
    }

    fn pinned(&self, name: &str) -> Option<Awaited> {
        self.0.get(name).map(Progress::awaited)
    }
}
