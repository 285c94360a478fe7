//! A record changes whole, in one call. Route 53's word that the change is INSYNC is its read-back.

use settle_engine::context::digest;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::route53::{CHANGE_RESOURCE_RECORD_SETS, LIST_RESOURCE_RECORD_SETS};

use super::options::{Goal, Options};
use super::set;
use crate::route53::change::{Change, Reply, Waiting};
use crate::route53::{listing, name};

/// A name has at most 100 weighted records of a type. The one after them shows that they have ended.
const PAGE: &str = "101";

pub(super) struct Address<'a> {
    pub zone_id: String,
    pub options: &'a Options,
}

pub(super) struct Record<'a> {
    pub address: Address<'a>,
    /// `None` for a task that deletes it.
    pub wanted: Option<Value>,
    pub waiting: Waiting,
}

pub(super) struct Seen {
    held: Option<Value>,
    /// This task's, or an earlier one's that was not seen to be INSYNC.
    last: Option<Written>,
    has_written: bool,
}

/// What later tasks are told of a write, since Route 53 lists no changes.
#[derive(Deserialize, Serialize)]
pub(super) struct Written {
    outcome: u64,
    /// Until this second, a read may be from before it.
    lag_ends: i64,
    change: Option<Change>,
}

fn fingerprint(set: Option<&Value>) -> u64 {
    digest(set.map(|it| set::meaning(it).to_string()))
}

impl Address<'_> {
    fn subject(&self) -> String {
        let Options { record, r#type, identifier, .. } = self.options;
        let identifier = identifier.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        format!("{type} record {record}{identifier}")
    }

    /// The keys that name the zone in a result.
    pub fn zone(&self) -> Value {
        json!({"zone": self.options.zone, "hosted_zone_id": self.zone_id})
    }

    pub async fn read(&self, reader: &Reader<'_>) -> Result<Option<Value>> {
        let Options { record, r#type, identifier, state, .. } = self.options;
        let input = json!({
            "HostedZoneId": self.zone_id, "StartRecordName": record, "StartRecordType": r#type,
            "MaxItems": PAGE,
        });
        let is_alike = |it: &Value| it["Type"] == *r#type && name::is_of(record, it);
        let listed = listing::stretch(reader, &LIST_RESOURCE_RECORD_SETS, input, is_alike).await;
        let mut alike = match state {
            Goal::Absent => unless_absent(&LIST_RESOURCE_RECORD_SETS, listed)?.unwrap_or_default(),
            _ => listed?,
        };
        if identifier.is_some() {
            return Ok(alike.into_iter().find(|it| it["SetIdentifier"] == json!(identifier)));
        }
        let routed = Vec::from_iter(alike.iter().filter_map(|it| it["SetIdentifier"].as_str()));
        if routed.len() > usize::from(*state == Goal::Get) {
            let cause = format!("The {} is told apart by identifiers", self.subject());
            return Err(Finding::refused(cause)
                .evidence(few(routed.into_iter().map(str::to_owned), 10))
                .next_step("Choose one with `identifier`."));
        }
        Ok(alike.pop())
    }
}

impl Record<'_> {
    fn key(&self) -> String {
        format!("{} in {}", self.address.subject(), self.address.zone_id)
    }

    async fn send(
        &self,
        context: &Context<'_>,
        action: &str,
        set: &Value,
    ) -> Result<Option<Change>> {
        let changes = json!([{"Action": action, "ResourceRecordSet": set}]);
        let input =
            json!({"HostedZoneId": self.address.zone_id, "ChangeBatch": {"Changes": changes}});
        let effect = async || {
            let now = self.address.read(context).await?;
            Ok((fingerprint(now.as_ref()) == fingerprint(self.wanted.as_ref())).then_some(None))
        };
        let operation = &CHANGE_RESOURCE_RECORD_SETS;
        let reply: Result<Option<Reply>> = match self.wanted {
            Some(_) => context.write_once(operation, input, effect).await,
            None => context.delete_once(operation, input, effect).await,
        };
        let reply =
            reply.map_err(|it| it.conflict_if(|error| operation.facts.is_conflict(error)))?;
        Ok(reply.map(|it| it.change_info))
    }

    fn remember(&self, context: &Context<'_>, seen: &mut Seen, change: Option<Change>) {
        let lag_ends = context.clock().after(patience::STALE_READS).as_second();
        let written = Written { outcome: fingerprint(self.wanted.as_ref()), lag_ends, change };
        context.doubts().remember(&self.key(), &written);
        (seen.held, seen.last, seen.has_written) = (self.wanted.clone(), Some(written), true);
    }

    /// A task that names values deletes no record that has others.
    fn check_values(&self, held: &Value) -> Result<()> {
        let given = self.address.options.values().iter().map(String::as_str);
        let (given, shown) = (set::normal_values(held, given), set::values(held));
        if given.is_empty() || given == set::normal_values(held, shown.iter().copied()) {
            return Ok(());
        }
        let cause = format!("The {} has other values than the task's", self.address.subject());
        Err(Finding::refused(cause)
            .evidence([format!("It has: {}", shown.join(", "))])
            .next_step("To delete it whatever it holds, leave `value` out."))
    }
}

impl Resource for Record<'_> {
    type Observed = Seen;
    /// The action, and the record set that it takes.
    type Step = (&'static str, Value);

    async fn observe(&self, reader: &Reader<'_>) -> Result<Seen> {
        loop {
            let (asked, held) = (reader.clock().now(), self.address.read(reader).await?);
            match reader.doubts().recall::<Written>(&self.key()) {
                Some(last) if last.outcome == fingerprint(held.as_ref()) => {
                    return Ok(Seen { held, last: Some(last), has_written: false });
                }
                Some(last) if asked.as_second() <= last.lag_ends => {
                    reader.await_earlier_change().await?;
                }
                _ => return Ok(Seen { held, last: None, has_written: false }),
            }
        }
    }

    fn plan(&self, Seen { held, .. }: &Seen) -> Result<Plan<Self::Step>> {
        let [before, after] = [held, &self.wanted].map(|side| side.as_ref().map(set::meaning));
        let state = |side: &Option<Value>| if side.is_some() { "present" } else { "absent" };
        let mut diff = Diff::default();
        diff.add("state", state(&before), state(&after));
        diff.extend(Diff::between(&before.into(), &after.into()));
        let step = match (held, &self.wanted) {
            (None, Some(wanted)) => ("CREATE", wanted),
            (Some(held), None) => self.check_values(held).map(|()| ("DELETE", held))?,
            (Some(_), Some(wanted)) if !diff.is_empty() => ("UPSERT", wanted),
            _ => return Ok(Plan::nothing()),
        };
        if step.0 == "UPSERT" && self.address.options.overwrite != Some(true) {
            let (subject, fields) = (self.address.subject(), diff.fields().join(", "));
            let cause = format!("The {subject} already exists, and differs in: {fields}");
            return Err(Finding::refused(cause).next_step("To replace it, set `overwrite: true`."));
        }
        Ok(Plan::single((step.0, step.1.clone()), diff))
    }

    async fn act(
        &self,
        context: &Context<'_>,
        (action, set): Self::Step,
        seen: &mut Seen,
    ) -> Result<()> {
        let change = self.send(context, action, &set).await?;
        if action == "CREATE" {
            context.started(self.address.subject());
        }
        let is_nameless = change.is_none();
        self.remember(context, seen, change);
        // The change's id was lost with the reply. A change to the same values has one to wait for.
        if is_nameless && self.waiting.is_on && self.wanted.is_some() {
            let change = self.send(context, "UPSERT", &set).await?;
            self.remember(context, seen, change);
        }
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let Some(last) = seen.last.as_mut().filter(|_| self.waiting.is_on) else { return Ok(()) };
        let Some(change) = &mut last.change else {
            context
                .warn("Route 53's reply was lost, so settle could not see the change be INSYNC.");
            return Ok(());
        };
        if !change.is_in_sync() {
            let id = change.id.clone();
            self.waiting.until_in_sync(context, change).await?;
            // Another task may have changed the record meanwhile.
            let latest = context.doubts().recall::<Written>(&self.key()).and_then(|it| it.change);
            if latest.is_some_and(|it| it.id == id) {
                context.doubts().remember(&self.key(), last);
            }
        }
        Ok(())
    }

    fn missing(&self, seen: &Seen) -> Option<String> {
        (seen.held.is_none() && self.wanted.is_some()).then(|| self.key())
    }

    async fn foresee(&self, _: &Context<'_>, seen: &mut Seen) -> Result<()> {
        seen.held.clone_from(&self.wanted);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Seen { held, last, has_written }: Seen) {
        if let Some(change) = last.filter(|_| has_written).and_then(|it| it.change) {
            context.report("wait_id", change.id);
        }
        let whole = |it| snake_keys(set::with_options(it, self.address.zone()), &[]);
        context.report("resource_record_sets", Vec::from_iter(held.iter().map(whole)));
        if self.wanted.is_some() {
            let plain = held.iter().map(set::in_snake_case);
            context.report("resource_records_sets", Vec::from_iter(plain));
        }
    }
}
