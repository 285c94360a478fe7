//! A change on its way to Route 53's name servers: for the modules, `settle wait` and `settle why`.

use settle_engine::prelude::*;
use settle_wire::api::route53::GET_CHANGE;

use crate::subject::{Kind, again, answer, missing};

pub(super) const PERMISSION: Permission = Permission::optional(
    &GET_CHANGE,
    "waiting until a change is INSYNC; with `wait: true` it is needed",
);

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Change {
    /// With `/change/` in front.
    pub id: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Reply {
    pub change_info: Change,
}

/// A task's `wait` and `wait_timeout`.
#[derive(Clone, Copy)]
pub(super) struct Waiting {
    pub is_on: bool,
    is_demanded: bool,
    timeout: Duration,
}

impl Change {
    pub fn is_in_sync(&self) -> bool {
        self.status == "INSYNC"
    }

    fn standing(&self) -> Status<String> {
        let done = self.is_in_sync().then(|| "is INSYNC".to_owned());
        Status::of(done, format!("it is {}, so not every name server has it yet", self.status))
    }
}

impl Waiting {
    pub fn new(reader: &Reader<'_>, wait: Option<bool>, seconds: u64) -> Result<Self> {
        let is_on = wait.or(reader.switch("SETTLE_VERIFY")?).unwrap_or(true);
        Ok(Self { is_on, is_demanded: wait == Some(true), timeout: Duration::from_secs(seconds) })
    }

    /// Brings `change` up to date.
    pub async fn until_in_sync(self, reader: &Reader<'_>, change: &mut Change) -> Result<()> {
        if !self.is_on || change.is_in_sync() {
            return Ok(());
        }
        let id = name_in(&change.id).to_owned();
        reader.saw(Thing::DnsChange, &[&id]);
        let wait = Wait::new(format!("DNS change {id}"), self.timeout).awaiting(awaited(&id));
        let waited = wait.until(reader, async |reader, _| {
            *change = reader.read::<Reply>(&GET_CHANGE, json!({"Id": id})).await?.change_info;
            Ok(change.standing())
        });
        match self.is_demanded {
            true => waited.await.map(drop),
            false => reader.optional("see that the change is INSYNC", waited).await.map(drop),
        }
    }
}

fn awaited(id: &str) -> Awaited {
    Awaited::new(Kind::DnsChange, [id.to_owned()], "insync")
}

async fn find(reader: &Reader<'_>, id: &str) -> Result<Option<Change>> {
    Ok(reader.find::<Reply>(&GET_CHANGE, json!({"Id": id})).await?.map(|it| it.change_info))
}

fn unknown(id: &str) -> Finding {
    missing("DNS change", id).next_step("Check the id and the account.")
}

pub(crate) async fn why(reader: &Reader<'_>, id: &str) -> Result<String> {
    let unknown = || unknown(id).left_open(again(reader, Kind::DnsChange, id));
    answer(reader, &awaited(id), find(reader, id).await?.ok_or_else(unknown)?.standing())
}

pub(crate) struct Changes;

impl Group for Changes {
    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        for id in standings.open() {
            let status = match find(reader, &id).await? {
                Some(change) => change.standing(),
                None => standings.unseen(reader, "Route 53", unknown(&id)),
            };
            standings.set(&id, status);
        }
        Ok(())
    }

    fn goal(&self, _: &'static str) -> &'static str {
        "INSYNC"
    }
}
