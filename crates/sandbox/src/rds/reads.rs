//! What RDS shows of its databases, groups, snapshots and events.

use serde_json::{Value, json};

use super::database::Database;
use super::{Rds, invalid, items, name_in, not_found, pairs, text};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;
use crate::time::Seconds;

/// The settings that are shown under the name that they were given by.
#[rustfmt::skip]
const SHOWN: &[&str] = &[
    "DBInstanceIdentifier", "DBInstanceClass", "Engine", "EngineVersion", "MasterUsername", "DBName",
    "AllocatedStorage", "PreferredBackupWindow", "BackupRetentionPeriod", "AvailabilityZone",
    "PreferredMaintenanceWindow", "MultiAZ", "AutoMinorVersionUpgrade", "LicenseModel", "Iops",
    "StorageThroughput", "CharacterSetName", "PubliclyAccessible", "StorageType", "TdeCredentialArn",
    "StorageEncrypted", "KmsKeyId", "CACertificateIdentifier", "CopyTagsToSnapshot", "MonitoringInterval",
    "MonitoringRoleArn", "Timezone", "PerformanceInsightsKMSKeyId", "PerformanceInsightsRetentionPeriod",
    "ProcessorFeatures", "DeletionProtection", "MultiTenant",
];

fn paged(
    member: &str,
    all: impl Iterator<Item = (String, Value)>,
    input: &Value,
    context: &Context,
) -> Reply {
    let page = Page::open(input["Marker"].as_str(), 100, context.page_faults);
    let (listed, marker) = page.ok_or_else(|| invalid("Invalid marker."))?.cut(all);
    Ok(json!({member: listed, "Marker": marker}))
}

fn passes(database: &Database, filter: &Value) -> Result<bool, Fault> {
    let own = match text(&filter["Name"]) {
        "db-instance-id" => database.name(),
        "dbi-resource-id" => &database.id,
        "engine" => text(&database.settings["Engine"]),
        "domain" => text(&database.settings["Domain"]),
        "db-cluster-id" => return Ok(false),
        other => return Err(invalid(format!("Unrecognized filter name: {other}"))),
    };
    Ok(items(&filter["Values"]).any(|it| name_in(it).eq_ignore_ascii_case(own)))
}

impl Rds {
    pub(super) fn describe(&self, database: &Database, context: &Context) -> Value {
        let (Database { id, settings, .. }, name) = (database, database.name());
        let group = text(&settings["DBSubnetGroupName"]);
        let address = format!("{name}.sandbox.{}.rds.amazonaws.com", context.identity.region);
        let active = |list: &str, member: &str| -> Value {
            items(&settings[list]).map(|it| json!({member: it, "Status": "active"})).collect()
        };
        let roles = database.roles.iter().map(|(feature, (arn, ready))| {
            let status = if *ready <= context.now { "ACTIVE" } else { "PENDING" };
            json!({"RoleArn": arn, "FeatureName": feature, "Status": status})
        });
        let pending = database.pending.iter().map(|(member, value)| {
            (
                member
                    .replace("EnableIAMDatabaseAuthentication", "IAMDatabaseAuthenticationEnabled"),
                value.clone(),
            )
        });
        let replicas = self.databases.iter().filter(|it| it.source.as_ref() == Some(id));
        let source = self.databases.iter().find(|it| Some(&it.id) == database.source.as_ref());
        let domain = settings["Domain"].as_str().or(settings["DomainFqdn"].as_str());
        let domain = domain.filter(|it| *it != "none").map(|it| {
            json!({
                "Domain": it, "Status": "joined", "IAMRoleName": settings["DomainIAMRoleName"],
                "FQDN": settings["DomainFqdn"], "OU": settings["DomainOu"],
                "AuthSecretArn": settings["DomainAuthSecretArn"], "DnsIps": settings["DomainDnsIps"],
            })
        });
        let ceiling = &settings["MaxAllocatedStorage"];
        let parameters = if database.needs_reboot { "pending-reboot" } else { "in-sync" };
        let mut shown = json!({
            "DBInstanceStatus": database.status,
            "DBInstanceArn": context.identity.arn("rds", &format!("db:{name}")),
            "DbiResourceId": id,
            "InstanceCreateTime": context.past(database.created),
            "Endpoint": database.created.map(|_| json!({"Address": address, "Port": settings["Port"]})),
            "PendingModifiedValues": pending.collect::<Value>(),
            "DBSubnetGroup": self.groups.get(group).map(|it| it.describe(group, context)),
            "VpcSecurityGroups": active("VpcSecurityGroupIds", "VpcSecurityGroupId"),
            "DBSecurityGroups": active("DBSecurityGroups", "DBSecurityGroupName"),
            "DBParameterGroups": [{"DBParameterGroupName": settings["DBParameterGroupName"], "ParameterApplyStatus": parameters}],
            "OptionGroupMemberships": [{"OptionGroupName": settings["OptionGroupName"], "Status": "in-sync"}],
            "DomainMemberships": Vec::from_iter(domain),
            "AssociatedRoles": roles.collect::<Value>(),
            "ReadReplicaSourceDBInstanceIdentifier": source.map(Database::name),
            "ReadReplicaDBInstanceIdentifiers": replicas.map(Database::name).collect::<Value>(),
            "IAMDatabaseAuthenticationEnabled": settings["EnableIAMDatabaseAuthentication"],
            "PerformanceInsightsEnabled": settings["EnablePerformanceInsights"],
            "EnabledCloudwatchLogsExports": settings["EnableCloudwatchLogsExports"],
            "MaxAllocatedStorage": (*ceiling != settings["AllocatedStorage"]).then_some(ceiling),
            "TagList": pairs(&database.tags),
        });
        SHOWN.iter().for_each(|member| shown[*member] = settings[*member].clone());
        shown
    }

    pub(super) fn describe_databases(&self, input: &Value, context: &Context) -> Reply {
        let named = input.get("DBInstanceIdentifier").map(|it| self.position(it)).transpose()?;
        let mut listed = Vec::new();
        for database in named.map_or(&self.databases[..], |it| &self.databases[it..=it]) {
            let passed = items(&input["Filters"]).map(|it| passes(database, it));
            if !passed.collect::<Result<Vec<_>, _>>()?.contains(&false) {
                listed.push((database.name().to_owned(), self.describe(database, context)));
            }
        }
        paged("DBInstances", listed.into_iter(), input, context)
    }

    pub(super) fn describe_groups(&self, input: &Value, context: &Context) -> Reply {
        let named = input.get("DBSubnetGroupName").map(name_in);
        named.as_deref().map(|name| self.group(name)).transpose()?;
        let chosen = self.groups.iter().filter(|it| named.as_ref().is_none_or(|name| name == it.0));
        paged(
            "DBSubnetGroups",
            chosen.map(|(name, it)| (name.clone(), it.describe(name, context))),
            input,
            context,
        )
    }

    pub(super) fn describe_snapshots(&self, input: &Value, context: &Context) -> Reply {
        let named = input.get("DBSnapshotIdentifier").map(name_in);
        if let Some(name) = named.as_ref().filter(|name| !self.snapshots.contains_key(*name)) {
            return Err(not_found("DBSnapshotNotFound", format!("DBSnapshot {name} not found.")));
        }
        let chosen =
            self.snapshots.iter().filter(|it| named.as_ref().is_none_or(|name| name == it.0));
        let described = chosen.map(|(name, (ready, settings))| {
            let snapshot = json!({
                "DBSnapshotIdentifier": name,
                "DBInstanceIdentifier": settings["DBInstanceIdentifier"],
                "Status": if *ready <= context.now { "available" } else { "creating" },
            });
            (name.clone(), snapshot)
        });
        paged("DBSnapshots", described, input, context)
    }

    pub(super) fn describe_events(&self, input: &Value, context: &Context) -> Reply {
        let minutes =
            input["Duration"].as_u64().and_then(|it| u32::try_from(it).ok()).unwrap_or(60);
        let (since, named) =
            (context.now - Seconds::new(60) * minutes, input.get("SourceIdentifier").map(name_in));
        let all = self.events.iter().enumerate();
        let chosen = all
            .filter(|(_, it)| it.at >= since && named.as_ref().is_none_or(|name| *name == it.name));
        let described = chosen.map(|(position, it)| {
            let event = json!({
                "SourceIdentifier": it.name, "SourceType": "db-instance", "Message": it.message,
                "EventCategories": [it.category], "Date": context.time(it.at),
            });
            (format!("{position:08}"), event)
        });
        paged("Events", described, input, context)
    }
}
