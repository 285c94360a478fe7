//! A database, for the driver.

use std::cell::{Cell, RefCell};

use settle_engine::prelude::*;
use settle_wire::api::rds;

use super::deletion;
use super::options::{Goal, Options};
use super::origin::Origin;
use super::settings::Comparison;
use crate::rds::TAGGING;
use crate::rds::events::Events;
use crate::rds::view::{self, Database, Phase, View};
use crate::subject::Kind;

const PASSWORD: &str = "master_user_password";
/// RDS makes these changes without waiting for the maintenance window.
const PROMPT: &[&str] = &["MasterUserPassword", "PendingCloudwatchLogsExports", "Port"];
/// The statuses in which RDS makes pending changes.
const APPLYING: &[&str] = &["creating", "modifying", "renaming", "upgrading"];

pub(super) struct Wanted {
    pub options: Options,
    /// Those that were given, and are not empty.
    pub asked: Map<String, Value>,
    /// Its name, and the one that it is to have, if that is another.
    pub names: Vec<String>,
    pub origin: Origin,
    pub progress: Progress,
}

/// What this task has set going. RDS shows no trace of some of it once it is done.
#[derive(Default)]
pub(super) struct Progress {
    last: RefCell<Option<Sent>>,
    /// The fields of all its changes.
    written: RefCell<Vec<String>>,
    has_created: Cell<bool>,
    has_set_password: Cell<bool>,
    has_rebooted: Cell<bool>,
    pub has_deleted: Cell<bool>,
}

#[derive(Clone)]
struct Sent {
    operation: &'static Operation,
    options: Vec<String>,
    at: Timestamp,
    /// When RDS was known to have accepted it.
    accepted: Option<Timestamp>,
    /// What was pending then.
    pending: Option<Value>,
}

impl Wanted {
    fn is_immediate(&self) -> bool {
        self.options.apply_immediately || self.progress.has_created.get()
    }

    fn has_just_sent(&self, operation: &Operation) -> bool {
        self.progress.last.borrow().as_ref().is_some_and(|it| it.operation == operation)
    }

    /// Whether a change that this task has asked for, and that RDS makes now, is still pending.
    /// One that somebody else has left for the maintenance window is not waited for.
    fn is_on_its_way(&self, database: &View) -> bool {
        let last = self.progress.last.borrow();
        let sent = last.as_ref().filter(|it| *it.operation == rds::MODIFY_DB_INSTANCE);
        let Some(Sent { pending, .. }) = sent else { return false };
        database.phase() != Phase::Stopped
            && database.pending.iter().any(|(name, value)| {
                (self.is_immediate() || PROMPT.contains(&name.as_str()))
                    && pending.as_ref().is_none_or(|own| own[name] == *value)
            })
    }

    fn beside<'a>(&'a self, held: &'a Held, database: &'a View) -> Comparison<'a> {
        // In both cases the database is busy, and is compared again afterwards.
        let is_coming =
            self.is_on_its_way(database) || APPLYING.contains(&database.status.as_str());
        let counts_pending = !self.is_immediate() || is_coming;
        Comparison { asked: &self.asked, held, database, counts_pending }
    }

    fn condition(&self, database: &View) -> Condition {
        let awaited = database.awaited_changes().filter(|_| self.is_on_its_way(database));
        match (database.work(), awaited, database.fault()) {
            (Some(work), ..) if database.phase() == Phase::Going => Condition::Going(work),
            (Some(work), ..) => Condition::Busy(work),
            (_, Some(changes), _) => Condition::Busy(format!("changes are pending: {changes}")),
            // The reboot that follows may mend it.
            (.., Some(finding)) if !self.is_reboot_due() => Condition::Failed(finding),
            _ => Condition::Ready,
        }
    }

    fn is_reboot_due(&self) -> bool {
        let Progress { has_created, has_rebooted, .. } = &self.progress;
        self.options.state == Goal::Rebooted && !has_rebooted.get() && !has_created.get()
    }

    async fn look(&self, reader: &Reader<'_>, known: Option<&Held>) -> Result<Option<Database>> {
        let mut found = match (&self.names[..], known) {
            ([name], _) => return view::find(reader, name).await,
            // For a moment of a renaming, neither name finds it.
            (_, Some(known)) => {
                view::matching(reader, "dbi-resource-id", std::slice::from_ref(&known.id)).await?
            }
            (names, None) => view::matching(reader, "db-instance-id", names).await?,
        };
        found.retain(|it| self.names.contains(&it.name));
        if found.len() > 1 {
            let cause = format!(
                "Databases {} both exist, so one cannot take the other's name",
                self.names.join(" and ")
            );
            return Err(Finding::refused(cause)
                .next_step("Leave `new_db_instance_identifier` out, or give another."));
        }
        Ok(found.pop())
    }

    async fn examine(&self, reader: &Reader<'_>, known: Option<&Held>) -> Result<Option<Held>> {
        let Some(database) = self.look(reader, known).await? else { return Ok(None) };
        let mut held = self.in_reply(database.whole.clone())?;
        if self.options.state == Goal::Absent {
            return Ok(Some(held).filter(|_| self.options.wait || database.phase() != Phase::Going));
        }
        if let Some(finding) = self.setback(reader, &held, &database).await? {
            held.condition = Condition::Failed(finding);
        } else if let Condition::Failed(finding) = held.condition.clone() {
            let events = Events::read(reader, &database.name).await?;
            held.condition = Condition::Failed(events.explain(reader, finding));
        }
        Ok(Some(held))
    }

    /// A change that fails leaves the database as it was, and only an event says so.
    async fn setback(
        &self,
        reader: &Reader<'_>,
        held: &Held,
        database: &View,
    ) -> Result<Option<Finding>> {
        let last = self.progress.last.borrow().clone();
        let Some(Sent { options, at, accepted: Some(accepted), .. }) = last else {
            return Ok(None);
        };
        if database.work().is_some() || matches!(held.condition, Condition::Failed(_)) {
            return Ok(None);
        }
        let (fields, written) = (self.fields(held)?, self.progress.written.borrow().clone());
        let lacking = fields.iter().filter(|it| it.differs()).map(Field::option);
        let lacking =
            Vec::from_iter(lacking.filter(|it| written.iter().any(|option| option == it)));
        let is_pending = matches!(held.condition, Condition::Busy(_));
        if lacking.is_empty() && !is_pending {
            return Ok(None);
        }
        let events = Events::read(reader, &database.name).await?.since(at);
        let is_overdue = !is_pending && reader.clock().since(accepted) >= patience::STALE_READS;
        let what = if lacking.is_empty() { options.join(", ") } else { lacking.join(", ") };
        let View { name, status, .. } = database;
        let cause = format!("RDS accepted a change to database {name} and did not make it: {what}");
        let mut finding = Finding::failed(cause).evidence([format!("The database is {status}.")]);
        if !events.has_failure() {
            finding =
                finding.next_step("No event says why. Find out whether something else changes it.");
        }
        Ok((events.has_failure() || is_overdue).then(|| events.explain(reader, finding)))
    }

    fn start(&self, database: &View) -> Field {
        let is_off = matches!(
            database.status.as_str(),
            "stopped" | "stopping" | "inaccessible-encryption-credentials-recoverable"
        );
        let is_due = is_off && matches!(self.options.state, Goal::Running | Goal::Rebooted);
        let wanted = if self.options.state == Goal::Rebooted { "started" } else { "running" };
        Field::new("state", "stopped", is_due.then_some(wanted)).set_by(&rds::START_DB_INSTANCE)
    }

    fn promotion(&self, database: &View) -> Field {
        let is_under_way =
            self.has_just_sent(&rds::PROMOTE_READ_REPLICA) && database.work().is_some();
        let is_due =
            database.source.is_some() && self.options.read_replica == Some(false) && !is_under_way;
        Field::new("read_replica", database.source.is_some(), is_due.then_some(false))
            .set_by(&rds::PROMOTE_READ_REPLICA)
    }

    fn name(&self, comparison: &Comparison<'_>) -> Field {
        let (database, wanted) = (comparison.database, self.names.get(1));
        let sides = (json!(database.name), database.pending.get("DBInstanceIdentifier").cloned());
        let held = comparison.in_effect(sides, |it| it.as_str() == wanted.map(String::as_str));
        Field::new("db_instance_identifier", held, wanted.cloned())
            .sent_in("NewDBInstanceIdentifier")
            .set_by(&rds::MODIFY_DB_INSTANCE)
    }

    /// The password itself joins the call in `write`, so that no diff can hold it.
    fn password(&self) -> Field {
        let is_due = self.options.force_update_password
            && self.asked.contains_key(PASSWORD)
            && !self.progress.has_set_password.get();
        Field::new("force_update_password", "as it was", is_due.then_some("set again"))
            .set_by(&rds::MODIFY_DB_INSTANCE)
    }

    fn ending(&self, held: &Held, database: &View) -> [Field; 2] {
        let is_off = matches!(database.status.as_str(), "stopped" | "stopping");
        let stops = self.options.state == Goal::Stopped && !is_off;
        let failover = given(json!({"ForceFailover": self.options.force_failover}));
        [
            Field::new("rebooted", false, (held.exists() && self.is_reboot_due()).then_some(true))
                .sent_as(failover)
                .set_by(&rds::REBOOT_DB_INSTANCE),
            Field::new("stopped", held.exists().then_some(is_off), stops.then_some(true))
                .set_by(&rds::STOP_DB_INSTANCE),
        ]
    }

    fn prepare(&self, write: &mut Write<'_>, database: &View) {
        if write.input.contains_key("ResourceName") {
            write.input.insert("ResourceName".into(), database.arn.as_str().into());
        }
        if !write.is(&rds::MODIFY_DB_INSTANCE) {
            return;
        }
        self.beside(write.held, database).complete(&mut write.input);
        let with =
            |member, option| self.asked.get(option).filter(|_| write.input.contains_key(member));
        let more = given(json!({
            "ApplyImmediately": self.is_immediate(),
            "MasterUserPassword": self.asked.get(PASSWORD).filter(|_| self.password().differs()),
            "AllowMajorVersionUpgrade": with("EngineVersion", "allow_major_version_upgrade"),
            "TdeCredentialPassword": with("TdeCredentialArn", "tde_credential_password"),
        }));
        write.input.extend(more);
    }
}

/// Such a refusal would otherwise be taken for a state that passes.
fn explain(finding: Finding, database: &View) -> Finding {
    let step = match database.phase() {
        Phase::Stopped => "Start it first, with `state: running`.",
        Phase::Broken(step) => step,
        _ => return finding,
    };
    if !finding.has_code(&["InvalidDBInstanceState"]) {
        return finding;
    }
    let cause =
        format!("Database {} is {}, and RDS refuses the change", database.name, database.status);
    Finding::failed(cause).evidence([finding.cause.clone()]).next_step(step)
}

impl Driven for Wanted {
    fn describe(&self) -> Description {
        let (options, last) = (&self.options, self.names.last().cloned().unwrap_or_default());
        let name = if options.apply_immediately { &last } else { &options.db_instance_identifier };
        let ready = match options.state {
            Goal::Stopped => "stopped",
            _ if options.apply_immediately => "applied",
            _ => "available",
        };
        let state = if options.state == Goal::Absent { State::Absent } else { State::Present };
        Description {
            // Unlike its ARN, this outlasts a renaming and tells it from an earlier one of its name.
            id: "DbiResourceId",
            creation: self.origin.members.clone().into(),
            in_turn: true,
            timeout: Duration::from_secs(options.wait_timeout),
            awaited: Some((Kind::Database.word(), ready)),
            if_fixed: "Leave that option out, or move the data to a new database that has it.",
            ..Description::new(
                "database",
                name,
                Thing::Database,
                json!({"DBInstanceIdentifier": last}),
            )
        }
        .living(state, self.origin.create, &rds::DELETE_DB_INSTANCE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        self.examine(reader, None).await
    }

    async fn find_again(
        &self,
        reader: &Reader<'_>,
        known: &Held,
        _: &[String],
    ) -> Result<Option<Held>> {
        self.examine(reader, Some(known)).await
    }

    fn in_reply(&self, members: Item) -> Result<Held> {
        let mut held = Held::new(members);
        let database: View = held.view()?;
        // After a lost reply, these are all that shows that the call was carried out.
        if database.status == "rebooting" && self.has_just_sent(&rds::REBOOT_DB_INSTANCE) {
            self.progress.has_rebooted.set(true);
        }
        let is_resetting = database.pending.contains_key("MasterUserPassword")
            || database.status == "resetting-master-credentials";
        if is_resetting && self.has_just_sent(&rds::MODIFY_DB_INSTANCE) {
            self.progress.has_set_password.set(true);
        }
        held.identity = json!({"DBInstanceIdentifier": database.name});
        held.tags = Some(database.tag_list.clone());
        held.condition = self.condition(&database);
        if !self.options.wait
            && matches!(held.condition, Condition::Busy(_))
            && !self.fields(&held)?.iter().any(Field::differs)
        {
            held.condition = Condition::Ready;
        }
        Ok(held)
    }

    /// A stopped database is started before anything else, and it is stopped last.
    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (options, database) = (&self.options, held.view::<View>()?);
        let lacking = self.origin.needs.iter().filter(|it| !self.asked.contains_key(**it));
        let lacking = Vec::from_iter(lacking.map(|it| format!("`{it}`")));
        if !held.exists() && !lacking.is_empty() {
            let (name, lacking) = (&options.db_instance_identifier, lacking.join(", "));
            let cause =
                format!("Database {name} does not exist, and cannot be created without {lacking}");
            return Err(Finding::refused(cause));
        }
        let comparison = self.beside(held, &database);
        let mut fields = comparison.fixed(self.origin.is_copy());
        if held.exists() {
            fields.extend([self.start(&database), self.promotion(&database)]);
            fields.extend([self.name(&comparison), self.password()]);
        }
        fields.extend(comparison.changing().into_iter().chain(comparison.sets(options)));
        fields.extend(comparison.roles(options));
        fields.push(TAGGING.field(held, options.tags.as_ref(), options.purge_tags));
        fields.extend(self.ending(held, &database));
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        deletion::check(&self.options, &held.view()?).map(|()| Vec::new())
    }

    /// RDS takes a final snapshot only once it has finished what it is doing.
    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        let work = self.look(reader, Some(held)).await?.and_then(|it| it.work());
        let holder = |work| Holder { name: format!("RDS, since {work}"), is_leaving: true };
        Ok(Vec::from_iter(work.map(holder)))
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let (operation, progress) = (write.operation, &self.progress);
        let database: View = write.held.view()?;
        if write.is(&rds::DELETE_DB_INSTANCE) {
            write.input.extend(deletion::input(&self.options, &database));
            return write.send().await.inspect(|_| progress.has_deleted.set(true));
        }
        self.prepare(&mut write, &database);
        let sets_password = write.input.contains_key("MasterUserPassword");
        let (options, at) = (write.options.to_vec(), context.clock().now());
        let sent = Sent { operation, options, at, accepted: None, pending: None };
        let creates = operation == self.origin.create;
        progress.last.replace(Some(sent.clone()).filter(|_| !creates));
        let reply = write.send().await.map_err(|finding| {
            progress.last.take();
            explain(finding, &database)
        })?;
        progress.written.borrow_mut().extend(sent.options.iter().filter(|_| !creates).cloned());
        let pending = reply.as_ref().map(|it| it.member("PendingModifiedValues").clone());
        let sent = Sent { accepted: Some(context.clock().now()), pending, ..sent };
        progress.last.replace(Some(sent).filter(|_| !creates));
        let note = |done: &Cell<bool>, is_done: bool| done.set(done.get() || is_done);
        note(&progress.has_created, creates);
        note(&progress.has_set_password, sets_password);
        note(&progress.has_rebooted, *operation == rds::REBOOT_DB_INSTANCE);
        Ok(reply)
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        let database: View = held.view()?;
        let name = &database.name;
        // The plan for a new database could not know these.
        if held.is_new {
            let excuses = self.beside(held, &database).excuses(self.origin.is_copy());
            excuses.into_iter().for_each(|it| context.warn(it));
        }
        if let Some(changes) = database.awaited_changes().filter(|_| self.options.wait) {
            context.warn(format!(
                "Database {name} has changes that wait for its maintenance window: {changes}."
            ));
        }
        if database.parameter_groups.iter().any(|it| it.status == "pending-reboot") {
            context
                .warn(format!("Database {name} takes up its parameters only at its next reboot."));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if matches!(after.condition, Condition::Foreseen) {
            let name = self.names.last().cloned().unwrap_or_default();
            after.members.retain(|member, _| !member.ends_with("Password"));
            let port = after.members.shift_remove("Port");
            let endpoint = given(json!({"Address": format!("{name}.rds.invalid"), "Port": port}));
            after
                .members
                .extend(members(json!({"DBInstanceIdentifier": name, "Endpoint": endpoint})));
        }
        if self.options.state != Goal::Absent && !after.members.is_empty() {
            context.report_all(view::shaped(after.members));
        }
    }
}
