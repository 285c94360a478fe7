//! A database as RDS describes it, and what its status means.

use settle_engine::lookup::with_tags;
use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::rds::DESCRIBE_DB_INSTANCES;

pub(super) type Database = Described<View>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct View {
    #[serde(rename = "DBInstanceIdentifier")]
    pub name: String,
    #[serde(rename = "DBInstanceArn")]
    pub arn: String,
    #[serde(rename = "DBInstanceStatus")]
    pub status: String,
    #[serde(rename = "PendingModifiedValues")]
    pub pending: Map<String, Value>,
    #[serde(rename = "DBClusterIdentifier")]
    pub cluster: Option<String>,
    #[serde(rename = "ReadReplicaSourceDBInstanceIdentifier")]
    pub source: Option<String>,
    #[serde(rename = "DBSubnetGroup")]
    pub subnet_group: Membership,
    #[serde(rename = "DBParameterGroups")]
    pub parameter_groups: Vec<Membership>,
    #[serde(rename = "DBSecurityGroups")]
    pub classic_groups: Vec<Membership>,
    pub vpc_security_groups: Vec<Membership>,
    pub option_group_memberships: Vec<Membership>,
    pub associated_roles: Vec<Role>,
    pub status_infos: Vec<Replication>,
    pub deletion_protection: bool,
    pub tag_list: Tags,
}

/// A group of any kind that a database is in, or is entering or leaving.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Membership {
    #[serde(alias = "DBSubnetGroupName", alias = "DBParameterGroupName")]
    #[serde(
        alias = "DBSecurityGroupName",
        alias = "VpcSecurityGroupId",
        alias = "OptionGroupName"
    )]
    pub name: String,
    #[serde(alias = "Status", alias = "ParameterApplyStatus")]
    pub status: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Role {
    pub role_arn: String,
    pub feature_name: String,
    status: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Replication {
    pub status: String,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Available,
    Stopped,
    Working,
    Going,
    /// Waiting does not mend it. With the way out.
    Broken(&'static str),
}

impl View {
    pub fn phase(&self) -> Phase {
        Phase::Broken(match self.status.as_str() {
            // The database serves as usual through these two, which can last for hours.
            "available" | "storage-optimization" | "storage-initialization" => {
                return Phase::Available;
            }
            "stopped" => return Phase::Stopped,
            "deleting" | "delete-precheck" => return Phase::Going,
            "storage-full" => "Raise `allocated_storage`, with `apply_immediately: true`.",
            "incompatible-parameters" => {
                "Correct its parameter group or give it another, and reboot it."
            }
            "incompatible-option-group" => "Correct its option group, or give it another.",
            "incompatible-network" => {
                "Check that its subnets and security groups exist, and that the subnets have free addresses."
            }
            "inaccessible-encryption-credentials-recoverable" => {
                "Let RDS use its KMS key again, and start it with `state: running`."
            }
            "insufficient-capacity" => {
                "Delete it, and create it later or with another class or zone."
            }
            "incompatible-create" | "incompatible-restore" | "restore-error" => {
                "Remove the cause, delete it, and create it again."
            }
            "failed" | "upgrade-failed" | "inaccessible-encryption-credentials" => {
                "Restore it from a snapshot or to a point in time."
            }
            _ => return Phase::Working,
        })
    }

    /// What RDS is still doing. The status stays `available` while groups and roles change.
    pub fn work(&self) -> Option<String> {
        let phase = self.phase();
        if matches!(phase, Phase::Working | Phase::Going) {
            return Some(format!("it is {}", self.status));
        }
        let moving = ["adding", "removing", "applying", "pending-apply", "pending-removal"];
        let groups = (self.vpc_security_groups.iter().chain(&self.classic_groups))
            .chain(self.parameter_groups.iter().chain(&self.option_group_memberships))
            .filter(|it| moving.contains(&it.status.as_str()))
            .map(|it| format!("its group {} is {}", it.name, it.status));
        let roles = self.associated_roles.iter().filter(|it| it.status == "PENDING");
        let roles = roles.map(|it| format!("its role {} is pending", it.role_arn));
        groups.chain(roles).next().filter(|_| phase == Phase::Available)
    }

    pub fn fault(&self) -> Option<Finding> {
        let Phase::Broken(step) = self.phase() else { return None };
        Some(Finding::failed(format!("Database {} is {}", self.name, self.status)).next_step(step))
    }

    /// The changes that RDS has accepted and not made, in a result's words.
    pub fn awaited_changes(&self) -> Option<String> {
        let names = Vec::from_iter(self.pending.keys().map(|name| snake_case(name)));
        (!names.is_empty()).then(|| names.join(", "))
    }
}

/// Those that have any of these values. A filter, unlike a name, may match nothing.
pub(super) async fn matching(
    reader: &Reader<'_>,
    filter: &str,
    values: &[String],
) -> Result<Vec<Database>> {
    let mut found = Vec::new();
    for batch in values.chunks(DESCRIBE_DB_INSTANCES.facts.batch) {
        let input = json!({"Filters": [{"Name": filter, "Values": batch}]});
        found.extend(reader.read_all(&DESCRIBE_DB_INSTANCES, input).await?);
    }
    Ok(found)
}

pub(super) async fn find(reader: &Reader<'_>, name: &str) -> Result<Option<Database>> {
    let input = json!({"DBInstanceIdentifier": name});
    let listed = reader.find_all(&DESCRIBE_DB_INSTANCES, input).await?;
    Ok(listed.into_iter().flatten().next())
}

/// In the form of a result.
pub(super) fn shaped(mut database: Item) -> Item {
    if let Some(tags) = database.shift_remove("TagList") {
        database.insert("Tags".into(), tags);
    }
    with_tags(database)
}
