//! The calls that change, cycle or delete a database.

use serde_json::{Map, Value, json};

use super::creation::{check, check_name, stored};
use super::database::{Database, Turn};
use super::world::Work;
use super::{Rds, combination, invalid, name_in, text};
use crate::context::Context;
use crate::ec2::Ec2;
use crate::fault::{Fault, Reply};

/// These wait for the maintenance window, which never comes, unless they are applied at once.
#[rustfmt::skip]
const DEFERRED: &[&str] = &[
    "DBInstanceClass", "AllocatedStorage", "BackupRetentionPeriod", "MultiAZ", "EngineVersion", "LicenseModel",
    "Iops", "StorageThroughput", "DBInstanceIdentifier", "StorageType", "CACertificateIdentifier",
    "DBSubnetGroupName", "ProcessorFeatures", "MultiTenant", "EnableIAMDatabaseAuthentication",
];
/// These take time, and never wait. Any other change is in force at once.
const PROMPT: &[&str] = &["MasterUserPassword", "PendingCloudwatchLogsExports", "Port"];

fn wrong_state(database: &Database) -> Fault {
    let message = match database.status.as_str() {
        "deleting" => format!("Instance {} is already being deleted.", database.name()),
        _ => format!("Instance {} is not in available state.", database.name()),
    };
    Fault::new("InvalidDBInstanceState", message)
}

/// A modification, under the names of a database's settings.
fn changes_in(input: &Value, context: &Context) -> Result<Map<String, Value>, Fault> {
    let mut changes = Map::new();
    for (member, value) in input.as_object().into_iter().flatten() {
        let (member, value) = match member.as_str() {
            "DBInstanceIdentifier" | "ApplyImmediately" | "AllowMajorVersionUpgrade" => continue,
            "NewDBInstanceIdentifier" => {
                ("DBInstanceIdentifier", text(value).to_lowercase().into())
            }
            "DBPortNumber" => ("Port", value.clone()),
            "UseDefaultProcessorFeatures" => ("ProcessorFeatures", json!([])),
            "CloudwatchLogsExportConfiguration" => {
                let (on, off) = (&value["EnableLogTypes"], &value["DisableLogTypes"]);
                (
                    "PendingCloudwatchLogsExports",
                    json!({"LogTypesToEnable": on, "LogTypesToDisable": off}),
                )
            }
            member => (member, stored(member, value, context)?),
        };
        changes.insert(member.into(), value);
    }
    if changes.is_empty() {
        Err(combination("No modifications were requested"))
    } else {
        Ok(changes)
    }
}

/// Storage only grows, and by at least a tenth.
fn resize(old: &Value, changes: &mut Map<String, Value>) -> Result<(), Fault> {
    let held = old["AllocatedStorage"].as_u64().unwrap_or_default();
    let Some(size) = changes.get("AllocatedStorage").and_then(Value::as_u64) else { return Ok(()) };
    if size < held {
        return Err(combination(format!(
            "Invalid storage size for engine name {}: {size}",
            text(&old["Engine"])
        )));
    }
    if size > held {
        changes["AllocatedStorage"] = size.max((held * 11).div_ceil(10)).into();
    }
    Ok(())
}

fn check_upgrade(old: &Value, new: &Value, input: &Value) -> Result<(), Fault> {
    let [from, to] = [old, new].map(|it| text(&it["EngineVersion"]));
    let [low, high] =
        [from, to].map(|it| Vec::from_iter(it.split('.').map_while(|it| it.parse::<u32>().ok())));
    if high < low {
        return Err(combination(format!(
            "Cannot upgrade {} from {from} to {to}",
            text(&old["Engine"])
        )));
    }
    if high.first() != low.first() && input["AllowMajorVersionUpgrade"] != true {
        return Err(combination(
            "The AllowMajorVersionUpgrade flag must be present when upgrading to a new major version.",
        ));
    }
    Ok(())
}

impl Rds {
    pub(super) fn modify(
        &mut self,
        input: &Value,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Result<usize, Fault> {
        let position = self.position(&input["DBInstanceIdentifier"])?;
        let database = &self.databases[position];
        let can_be_mended =
            matches!(database.status.as_str(), "storage-full" | "incompatible-parameters");
        if !(database.is_available() || can_be_mended) {
            return Err(wrong_state(database));
        }
        let (old, mut changes) = (&database.settings, changes_in(input, context)?);
        resize(old, &mut changes)?;
        let mut new = old.clone();
        changes.iter().for_each(|(member, value)| new[member] = value.clone());
        if new["DBInstanceIdentifier"] != old["DBInstanceIdentifier"] {
            self.check_unused(text(&new["DBInstanceIdentifier"]))?;
        }
        check(&new).and(check_upgrade(old, &new, input))?;
        self.check_network(&new, ec2, context)?;

        let database = &mut self.databases[position];
        for (member, value) in changes {
            let old = &database.settings[&member];
            let only_moves_retention = member == "BackupRetentionPeriod" && value != 0 && *old != 0;
            let is_deferred =
                DEFERRED.contains(&&*member) && *old != value && !only_moves_retention;
            database.needs_reboot |= member == "DBParameterGroupName" && *old != value;
            if is_deferred || PROMPT.contains(&&*member) {
                database.pending.insert(member, value);
            } else {
                database.pending.shift_remove(&member);
                database.apply(&member, value);
            }
        }
        let is_due = |member: &&String| {
            input["ApplyImmediately"] == true || PROMPT.contains(&member.as_str())
        };
        let due = Vec::from_iter(database.pending.keys().filter(is_due).cloned());
        if due.is_empty() {
            return Ok(position);
        }
        let has = |member: &str| due.iter().any(|it| it == member);
        let status = match () {
            () if has("EngineVersion") => "upgrading",
            () if has("DBInstanceIdentifier") => "renaming",
            () if due == ["MasterUserPassword"] => "resetting-master-credentials",
            () => "modifying",
        };
        let begins = context.now + self.behaviour.react;
        database.plan(begins, [Turn::Status(status.into())]);
        let ends = begins + self.behaviour.modify;
        match self.behaviour.failure(database.name(), Work::Modify) {
            Some(failure) => {
                database.plan(ends, [Turn::Drop(due)].into_iter().chain(failure.turns()))
            }
            None => {
                let told =
                    Turn::Tell("configuration change", "Finished applying modification".into());
                database.plan(ends, [Turn::Apply(due), Turn::Status("available".into()), told]);
            }
        }
        Ok(position)
    }

    pub(super) fn cycle(
        &mut self,
        operation: &str,
        input: &Value,
        context: &Context,
    ) -> Result<usize, Fault> {
        let position = self.position(&input["DBInstanceIdentifier"])?;
        let (database, times, now) = (&mut self.databases[position], &self.behaviour, context.now);
        let is_ready = match operation {
            "StartDBInstance" => {
                database.status == "stopped" || database.status.ends_with("-recoverable")
            }
            "RebootDBInstance" => {
                database.is_available() || database.status == "incompatible-parameters"
            }
            "PromoteReadReplica" => database.is_available() && database.source.is_some(),
            _ => database.is_available(),
        };
        if !is_ready || !database.agenda.is_empty() {
            return Err(wrong_state(database));
        }
        if input["ForceFailover"] == true && database.settings["MultiAZ"] != true {
            return Err(combination(
                "ForceFailover cannot be specified since the instance is not configured for MultiAZ.",
            ));
        }
        let (statuses, time, message) = match operation {
            "StartDBInstance" => (["starting", "available"], times.start, "DB instance started"),
            "RebootDBInstance" => {
                (["rebooting", "available"], times.reboot, "DB instance restarted")
            }
            "StopDBInstance" => (["stopping", "stopped"], times.stop, "DB instance stopped"),
            _ => {
                database.plan(now + times.modify, [Turn::Promoted]);
                (
                    ["modifying", "available"],
                    times.modify,
                    "Promoted Read Replica to a stand-alone database instance.",
                )
            }
        };
        database.needs_reboot = false;
        let failure =
            times.failure(database.name(), Work::Start).filter(|_| operation == "StartDBInstance");
        database.pass_through(statuses, (now, time), ("notification", message), failure);
        Ok(position)
    }

    pub(super) fn on_role(&mut self, is_added: bool, input: &Value, context: &Context) -> Reply {
        let position = self.position(&input["DBInstanceIdentifier"])?;
        let database = &mut self.databases[position];
        let (feature, arn) = (text(&input["FeatureName"]), text(&input["RoleArn"]));
        if !database.is_available() {
            return Err(wrong_state(database));
        }
        match (is_added, database.roles.get(feature).map(|it| it.0 == arn)) {
            (true, None) => drop(
                database
                    .roles
                    .insert(feature.into(), (arn.into(), context.now + self.behaviour.react)),
            ),
            (false, Some(true)) => drop(database.roles.remove(feature)),
            (true, Some(true)) => {
                return Err(Fault::new(
                    "DBInstanceRoleAlreadyExists",
                    format!("{arn} is already associated."),
                ));
            }
            (true, _) => {
                return Err(invalid(format!(
                    "Only one role can be associated with the feature {feature}."
                )));
            }
            (false, _) => {
                return Err(Fault::new(
                    "DBInstanceRoleNotFound",
                    format!("{arn} is not associated."),
                )
                .with_status(404));
            }
        }
        Ok(json!({}))
    }

    pub(super) fn delete(&mut self, input: &Value, context: &Context) -> Result<usize, Fault> {
        let position = self.position(&input["DBInstanceIdentifier"])?;
        let database = &mut self.databases[position];
        let snapshot = input.get("FinalDBSnapshotIdentifier").map(name_in);
        if database.status == "deleting" {
            return Err(wrong_state(database));
        }
        if database.settings["DeletionProtection"] == true {
            return Err(combination(
                "Cannot delete protected DB Instance, please disable deletion protection and try again.",
            ));
        }
        if snapshot.is_some() == (input["SkipFinalSnapshot"] == true) {
            return Err(combination(
                "FinalDBSnapshotIdentifier is required unless SkipFinalSnapshot is specified, and cannot be given with it.",
            ));
        }
        let ends = context.now + self.behaviour.delete;
        if let Some(name) = snapshot {
            check_name(&name)?;
            if database.source.is_some() {
                return Err(combination(
                    "FinalDBSnapshotIdentifier can not be specified when deleting a replica instance",
                ));
            }
            if !database.is_available() && database.status != "stopped" {
                return Err(wrong_state(database));
            }
            if self.snapshots.contains_key(&name) {
                let message = format!(
                    "Cannot create the snapshot because a snapshot with the identifier {name} already exists."
                );
                return Err(Fault::new("DBSnapshotAlreadyExists", message));
            }
            self.snapshots.insert(name, (ends, database.settings.clone()));
        }
        database.agenda.clear();
        database.status = "deleting".into();
        database.plan(ends, [Turn::Tell("deletion", "DB instance deleted".into()), Turn::Gone]);
        Ok(position)
    }
}
