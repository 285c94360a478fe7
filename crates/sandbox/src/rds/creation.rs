//! New databases: empty, restored or replicas.

use serde_json::{Value, json};

use super::database::{Database, Turn};
use super::world::Work;
use super::{Rds, combination, invalid, name_in, not_found, tags_in, text};
use crate::context::Context;
use crate::ec2::Ec2;
use crate::fault::Fault;
use crate::kms::key_arn;

/// An engine's family, its usual port and its usual version.
const ENGINES: &[(&str, u16, &str)] = &[
    ("postgres", 5432, "16.4"),
    ("mysql", 3306, "8.0.39"),
    ("mariadb", 3306, "11.4.3"),
    ("oracle", 1521, "19.0.0.0.ru-2024-07.rur-2024-07.r1"),
    ("sqlserver", 1433, "16.00.4135.4.v1"),
    ("db2", 50000, "11.5.9.0.sb00000000.r1"),
];

#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "Engine", "EngineVersion", "DBInstanceClass", "AllocatedStorage", "MasterUsername", "DBName", "Port",
    "StorageEncrypted", "KmsKeyId", "CharacterSetName", "Timezone",
];

const LOWER_CASE: &[&str] =
    &["DBSubnetGroupName", "DBParameterGroupName", "OptionGroupName", "PreferredMaintenanceWindow"];

pub(super) fn check_name(name: &str) -> Result<(), Fault> {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric());
    if name.len() <= 63
        && name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.split('-').all(is_word)
    {
        return Ok(());
    }
    Err(invalid(format!(
        "{name} is not a valid identifier. Identifiers must begin with a letter; must contain only \
         ASCII letters, digits, and hyphens; and must not end with a hyphen or contain two \
         consecutive hyphens."
    )))
}

/// A value as RDS stores it.
pub(super) fn stored(member: &str, value: &Value, context: &Context) -> Result<Value, Fault> {
    let word = text(value);
    Ok(match member {
        "MasterUserPassword" if word.len() < 8 || word.contains(['/', '"', '@']) => {
            return Err(invalid("The parameter MasterUserPassword is not a valid password."));
        }
        "MasterUserPassword" | "TdeCredentialPassword" => "****".into(),
        "KmsKeyId" | "PerformanceInsightsKMSKeyId" => key_arn(word, context).into(),
        "DBInstanceClass" if !word.starts_with("db.") => {
            return Err(invalid(format!("Invalid DB Instance class: {word}")));
        }
        // A family stands for one of its versions.
        "EngineVersion" if !word.contains('.') => format!("{word}.4").into(),
        _ if LOWER_CASE.contains(&member) => word.to_lowercase().into(),
        _ => value.clone(),
    })
}

/// The rules between settings.
pub(super) fn check(settings: &Value) -> Result<(), Fault> {
    if settings["MonitoringInterval"] != 0 && settings["MonitoringRoleArn"].is_null() {
        return Err(combination(
            "A MonitoringRoleARN value is required if you specify a MonitoringInterval value other than 0.",
        ));
    }
    if text(&settings["StorageType"]).starts_with("io") && settings["Iops"].is_null() {
        return Err(combination("The storage type io1 or io2 requires iops to be specified."));
    }
    Ok(())
}

impl Rds {
    pub(super) fn check_unused(&self, name: &str) -> Result<(), Fault> {
        check_name(name)?;
        match self.databases.iter().any(|it| it.name() == name) {
            true => Err(Fault::new("DBInstanceAlreadyExists", "DB instance already exists")),
            false => Ok(()),
        }
    }

    /// The settings of what it is made from, and the id of the database that it follows.
    fn origin(
        &self,
        operation: &str,
        input: &Value,
        context: &Context,
    ) -> Result<(&Value, Option<String>), Fault> {
        if operation == "RestoreDBInstanceFromDBSnapshot" {
            let name = name_in(&input["DBSnapshotIdentifier"]);
            return match self.snapshots.get(&name) {
                Some((ready, settings)) if *ready <= context.now => Ok((settings, None)),
                Some(_) => Err(Fault::new(
                    "InvalidDBSnapshotState",
                    format!("Snapshot {name} is being created."),
                )),
                None => {
                    Err(not_found("DBSnapshotNotFound", format!("DBSnapshot not found: {name}")))
                }
            };
        }
        let is_replica = operation == "CreateDBInstanceReadReplica";
        if !is_replica && operation != "RestoreDBInstanceToPointInTime" {
            if input["MasterUsername"].is_null() || input["MasterUserPassword"].is_null() {
                return Err(invalid(
                    "The parameters MasterUsername and MasterUserPassword must be provided.",
                ));
            }
            return Ok((&Value::Null, None));
        }
        let source = &self.databases[self.position(&input["SourceDBInstanceIdentifier"])?];
        match (is_replica, source.settings["BackupRetentionPeriod"] == 0) {
            (true, true) => Err(Fault::new(
                "InvalidDBInstanceState",
                "Automated backups are not enabled for this database instance.",
            )),
            (true, _) if !source.is_available() => {
                Err(Fault::new("InvalidDBInstanceState", "DB Instance is not in available state."))
            }
            (false, true) => Err(Fault::new(
                "PointInTimeRestoreNotEnabled",
                "Point-in-time restore is not enabled.",
            )),
            (false, _)
                if input["RestoreTime"].is_null() && input["UseLatestRestorableTime"] != true =>
            {
                Err(combination(
                    "If UseLatestRestoreTime is not true, RestoreTime must be specified.",
                ))
            }
            _ => Ok((&source.settings, is_replica.then(|| source.id.clone()))),
        }
    }

    fn settings(
        &self,
        name: &str,
        input: &Value,
        origin: &Value,
        context: &Context,
    ) -> Result<Value, Fault> {
        let engine = input["Engine"].as_str().unwrap_or(text(&origin["Engine"]));
        if engine.starts_with("aurora") || !input["DBClusterIdentifier"].is_null() {
            return Err(Fault::unsupported("database clusters"));
        }
        let known = ENGINES.iter().find(|it| engine.starts_with(it.0));
        let (_, port, version) = known.ok_or_else(|| invalid("Invalid DB engine"))?;
        let mut settings = json!({
            "EngineVersion": version, "Port": port, "StorageType": "gp2", "StorageEncrypted": false,
            "BackupRetentionPeriod": 1, "PreferredBackupWindow": "03:00-03:30",
            "PreferredMaintenanceWindow": "sun:05:00-sun:05:30", "MultiAZ": false,
            "AutoMinorVersionUpgrade": true, "PubliclyAccessible": false, "CopyTagsToSnapshot": false,
            "MonitoringInterval": 0, "DeletionProtection": false, "EnablePerformanceInsights": false,
            "EnableIAMDatabaseAuthentication": false, "CACertificateIdentifier": "rds-ca-rsa2048-g1",
            "DBParameterGroupName": format!("default.{engine}"), "OptionGroupName": format!("default:{engine}"),
        });
        INHERITED
            .iter()
            .filter(|it| !origin[**it].is_null())
            .for_each(|it| settings[*it] = origin[*it].clone());
        for (member, value) in input.as_object().into_iter().flatten().filter(|it| !it.1.is_null())
        {
            settings[member] = stored(member, value, context)?;
        }
        settings["DBInstanceIdentifier"] = name.into();
        if settings["AllocatedStorage"].as_i64().is_none_or(|size| size < 5) {
            return Err(combination(format!(
                "Invalid storage size for engine name {engine} and storage type gp2"
            )));
        }
        if settings["StorageEncrypted"] == true && settings["KmsKeyId"].is_null() {
            settings["KmsKeyId"] = key_arn("alias/aws/rds", context).into();
        }
        if settings["AvailabilityZone"].is_null() {
            let group = self.groups.get(text(&settings["DBSubnetGroupName"]));
            let zone = group.and_then(|it| it.subnets.values().min().cloned());
            settings["AvailabilityZone"] =
                zone.unwrap_or_else(|| format!("{}a", context.identity.region)).into();
        }
        check(&settings).map(|()| settings)
    }

    pub(super) fn create(
        &mut self,
        operation: &str,
        input: &Value,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Result<usize, Fault> {
        let name =
            input.get("TargetDBInstanceIdentifier").unwrap_or(&input["DBInstanceIdentifier"]);
        let name = text(name).to_lowercase();
        self.check_unused(&name)?;
        let (origin, source) = self.origin(operation, input, context)?;
        let settings = self.settings(&name, input, origin, context)?;
        self.check_network(&settings, ec2, context)?;
        if self.databases.len() >= self.behaviour.quota {
            let message = format!("Cannot create more than {} DB instances", self.behaviour.quota);
            return Err(Fault::new("InstanceQuotaExceeded", message));
        }
        let id = format!("db-{}", context.hex(26).to_uppercase());
        let mut database =
            Database { id, settings, source, tags: tags_in(input), ..Database::default() };
        let (now, time) = (context.now, self.behaviour.create);
        if !input["MasterUserPassword"].is_null() {
            database.pending.insert("MasterUserPassword".into(), "****".into());
        }
        database.plan(now + time, [Turn::Created, Turn::Drop(vec!["MasterUserPassword".into()])]);
        let failure = self.behaviour.failure(&name, Work::Create);
        if failure.is_none() && database.settings["BackupRetentionPeriod"] != 0 {
            database.pass_through(
                ["creating", "backing-up"],
                (now, time),
                ("creation", "DB instance created"),
                None,
            );
            database.plan(now + time + self.behaviour.react, [Turn::Status("available".into())]);
        } else {
            database.pass_through(
                ["creating", "available"],
                (now, time),
                ("creation", "DB instance created"),
                failure,
            );
        }
        self.databases.push(database);
        Ok(self.databases.len() - 1)
    }
}
