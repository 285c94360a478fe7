//! The five ways in which a database comes to be.

use settle_engine::prelude::*;
use settle_wire::api::rds;

use super::options::Options;

pub(super) struct Origin {
    pub create: &'static Operation,
    /// The options without which that call cannot be made.
    pub needs: &'static [&'static str],
    /// Its members that are no setting of the database.
    pub members: Map<String, Value>,
}

impl Origin {
    pub fn of(options: &Options, name: &str, region: Option<&str>) -> Result<Self> {
        let (create, needs): (_, &[_]) = match options.creation_source.as_deref() {
            None | Some("instance") if options.read_replica == Some(true) => {
                check_source_region(options, region.unwrap_or_default())?;
                (&rds::CREATE_DB_INSTANCE_READ_REPLICA, &["source_db_instance_identifier"])
            }
            _ if options.read_replica == Some(true) => {
                return Err(Finding::refused(
                    "A read replica needs `creation_source: instance`, or none",
                ));
            }
            Some("snapshot") => {
                (&rds::RESTORE_DB_INSTANCE_FROM_DB_SNAPSHOT, &["db_snapshot_identifier"])
            }
            Some("instance") => {
                (&rds::RESTORE_DB_INSTANCE_TO_POINT_IN_TIME, &["source_db_instance_identifier"])
            }
            Some(_) => (&rds::RESTORE_DB_INSTANCE_FROM_S3, FOR_BACKUP),
            None => (&rds::CREATE_DB_INSTANCE, &["engine", "db_instance_class"]),
        };
        let is_latest = options.use_latest_restorable_time == Some(true);
        let time = filled(options.restore_time.as_deref());
        refuse_if(
            is_latest && time.is_some(),
            "Give only one of `restore_time` and `use_latest_restorable_time`",
        )?;
        refuse_if(
            time.is_some_and(|it| it.parse::<Timestamp>().is_err()),
            "`restore_time` is not a time such as 2027-01-15T12:00:00Z",
        )?;
        let mut members = given(json!({
            "TargetDBInstanceIdentifier": name,
            "MasterUserPassword": options.master_user_password,
            "TdeCredentialPassword": options.tde_credential_password,
            "SourceDBInstanceIdentifier": options.source_db_instance_identifier,
            "RestoreTime": time,
            "UseLatestRestorableTime": is_latest.then_some(true),
            "DBSnapshotIdentifier": options.db_snapshot_identifier,
            "S3BucketName": options.s3_bucket_name,
            "S3Prefix": options.s3_prefix,
            "S3IngestionRoleArn": options.s3_ingestion_role_arn,
            "SourceEngine": options.source_engine,
            "SourceEngineVersion": options.source_engine_version,
        }));
        members.retain(|name, value| create.input.member(name).is_some() && *value != "");
        Ok(Self { create, needs, members })
    }

    /// Whether a new database takes its engine, its users and its encryption from another.
    pub fn is_copy(&self) -> bool {
        self.create.input.member("MasterUsername").is_none()
    }
}

const FOR_BACKUP: &[&str] = &[
    "engine",
    "db_instance_class",
    "s3_bucket_name",
    "s3_ingestion_role_arn",
    "source_engine",
    "source_engine_version",
];

/// RDS takes the region from the source's ARN. Only China and GovCloud need a signed URL as well.
fn check_source_region(options: &Options, own: &str) -> Result<()> {
    let Some(region) = filled(options.source_region.as_deref()).filter(|it| *it != own) else {
        return Ok(());
    };
    refuse_if(
        own.starts_with("cn-") || own.starts_with("us-gov-"),
        "`source_region` is not supported in China or GovCloud. Hand the module to upstream with SETTLE_UPSTREAM",
    )?;
    let source = options.source_db_instance_identifier.as_deref().and_then(Arn::read);
    refuse_if(
        source.is_none_or(|arn| arn.region != region),
        "With another `source_region`, `source_db_instance_identifier` must be an ARN in that region",
    )
}
