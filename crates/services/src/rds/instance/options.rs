//! The options of `rds_instance`.

use settle_engine::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Goal {
    Present,
    #[serde(alias = "terminated")]
    Absent,
    #[serde(alias = "started")]
    Running,
    Stopped,
    #[serde(alias = "restarted")]
    Rebooted,
}

const STATES: &[&str] =
    &["present", "absent", "terminated", "running", "started", "stopped", "rebooted", "restarted"];

#[rustfmt::skip]
const ENGINES: &[&str] = &[
    "aurora", "aurora-mysql", "aurora-postgresql", "db2-ae", "db2-se", "mariadb", "mysql", "oracle-ee",
    "oracle-ee-cdb", "oracle-se2", "oracle-se2-cdb", "postgres", "sqlserver-ee", "sqlserver-se",
    "sqlserver-ex", "sqlserver-web",
];

options! {
    #[derive(Serialize)]
    pub(super) struct Role {
        /// What the database uses the role for, such as `s3Import`.
        pub feature_name: String,
        /// The role's ARN.
        pub role_arn: String,
    }
}

options! {
    #[derive(Serialize)]
    pub(super) struct Options {
        /// The database's name, which RDS keeps in lower case.
        pub db_instance_identifier: String => aliases(&["instance_id", "id"]),
        /// `present` leaves a stopped database stopped, and `running` or `started` starts it.
        /// `rebooted` and `restarted` act in every run. `terminated` is `absent`.
        pub state: Goal as (Kind::Text) => default("present").choices(STATES),
        /// Another name for it. Once it has that name, the task finds it there.
        pub new_db_instance_identifier: Option<String> => aliases(&["new_instance_id", "new_id"]),
        /// Make changes now, and wait for them. RDS then also makes those that were pending.
        /// Otherwise the disruptive ones wait for the maintenance window.
        pub apply_immediately: bool => default("false"),
        /// With false, return once RDS shows that it has begun the last step. The task still waits
        /// between steps.
        pub wait: bool => default("true"),
        /// Seconds that each step may take, after which the outcome is unknown.
        pub wait_timeout: u64 => default("3600").added(),

        /// The engine. It is fixed at creation.
        pub engine: Option<String> => choices(ENGINES),
        /// The engine's version. `16` is met by `16.4`, and so is `16.3`, since RDS upgrades minor
        /// versions by itself and never goes back.
        pub engine_version: Option<String>,
        /// Let `engine_version` name a later major version.
        pub allow_major_version_upgrade: Option<bool>,
        /// Whether RDS upgrades minor versions in the maintenance window.
        pub auto_minor_version_upgrade: Option<bool>,
        /// The size of its machine, such as `db.t4g.micro`.
        pub db_instance_class: Option<String> => aliases(&["class", "instance_type"]),
        /// `coreCount` and `threadsPerCore`. An empty mapping means the class's own.
        pub processor_features: Option<Tags>,
        /// The licence, such as `license-included`.
        pub license_model: Option<String>,
        /// Whether an Oracle container database can hold several tenants.
        pub multi_tenant: Option<bool>,
        /// The Aurora cluster that it is part of. It is fixed at creation.
        pub db_cluster_identifier: Option<String> => aliases(&["cluster_id"]),
        /// Its rank when an Aurora cluster picks a new writer.
        pub promotion_tier: Option<i64>,
        /// The name of a first database inside it. It is fixed at creation.
        pub db_name: Option<String>,
        /// Its character set. It is fixed at creation.
        pub character_set_name: Option<String>,
        /// Its time zone. It is fixed at creation.
        pub timezone: Option<String>,
        /// Its parameter group. Static parameters take effect at the next reboot.
        pub db_parameter_group_name: Option<String>,
        /// Its option group.
        pub option_group_name: Option<String>,

        /// The administrator's name. It is fixed at creation.
        pub master_username: Option<String> => aliases(&["username"]),
        /// The administrator's password. A database that exists, is restored from a snapshot or a
        /// time, or is a replica gets it only with `force_update_password`.
        pub master_user_password: Option<String> => aliases(&["password"]).secret(),
        /// Set `master_user_password` in every run, since a password cannot be compared.
        pub force_update_password: bool => default("false"),
        /// Whether IAM's identities can sign in.
        pub enable_iam_database_authentication: Option<bool>,
        /// The roles that the database itself may assume.
        pub iam_roles: Option<Vec<Role>>,
        /// Remove the roles that `iam_roles` does not have.
        pub purge_iam_roles: bool => default("false"),
        /// The id of the Active Directory that it joins, or `none`.
        pub domain: Option<String>,
        /// The role with which it calls that directory.
        pub domain_iam_role_name: Option<String>,
        /// In place of `domain`: the full name of an Active Directory of your own.
        pub domain_fqdn: Option<String>,
        /// The organizational unit in it.
        pub domain_ou: Option<String>,
        /// The secret that holds the credentials for joining it.
        pub domain_auth_secret_arn: Option<String>,
        /// The addresses of its two DNS servers.
        pub domain_dns_ips: Option<Vec<String>>,

        /// Its storage in GiB. A database that has more keeps it, with a warning.
        pub allocated_storage: Option<i64>,
        /// How far RDS may grow the storage by itself. The value of `allocated_storage` turns that off.
        pub max_allocated_storage: Option<i64>,
        /// The kind of storage.
        pub storage_type: Option<String> => choices(&["standard", "gp2", "gp3", "io1", "io2"]),
        /// The storage's operations a second.
        pub iops: Option<i64>,
        /// The MiB a second of `gp3` storage.
        pub storage_throughput: Option<i64>,
        /// Whether the storage is encrypted. It is fixed at creation.
        pub storage_encrypted: Option<bool>,
        /// The key for that, as an ARN, an id or `alias/NAME`. It is fixed at creation.
        pub kms_key_id: Option<String>,
        /// The ARN in a key store, for transparent data encryption.
        pub tde_credential_arn: Option<String> => aliases(&["transparent_data_encryption_arn"]),
        /// The password that goes with that ARN.
        pub tde_credential_password: Option<String> => aliases(&["transparent_data_encryption_password"]).secret(),

        /// The subnet group that it is placed in.
        pub db_subnet_group_name: Option<String> => aliases(&["subnet_group"]),
        /// The zone of a new database. Not with `multi_az: true`.
        pub availability_zone: Option<String> => aliases(&["az", "zone"]),
        /// Whether it has a standby in another zone.
        pub multi_az: Option<bool>,
        /// The ids of its security groups. An empty list changes nothing.
        pub vpc_security_group_ids: Option<Vec<String>>,
        /// The same for RDS's own security groups, outside a VPC.
        pub db_security_groups: Option<Vec<String>>,
        /// Remove the security groups that those two lists do not have.
        pub purge_security_groups: bool => default("true"),
        /// The port that it listens on. A change restarts it at once.
        pub port: Option<u16>,
        /// Whether it has a public address.
        pub publicly_accessible: Option<bool>,
        /// The authority that signs its certificate.
        pub ca_certificate_identifier: Option<String>,

        /// For how many days backups are kept. 0 turns them off.
        pub backup_retention_period: Option<i64>,
        /// When backups are made, in UTC, such as `03:00-04:00`.
        pub preferred_backup_window: Option<String> => aliases(&["backup_window"]),
        /// When pending changes are made, in UTC, such as `sun:05:00-sun:06:00`.
        pub preferred_maintenance_window: Option<String> => aliases(&["maintenance_window"]),
        /// Whether its snapshots get its tags.
        pub copy_tags_to_snapshot: Option<bool>,
        /// Whether RDS refuses to delete it. A task that deletes never turns this off.
        pub deletion_protection: Option<bool>,
        /// The snapshot that RDS takes before it deletes the database.
        pub final_db_snapshot_identifier: Option<String> => aliases(&["final_snapshot_identifier"]),
        /// Delete it without such a snapshot.
        pub skip_final_snapshot: bool => default("false"),
        /// Reboot it by failing over to its standby.
        pub force_failover: Option<bool>,

        /// The logs that go to CloudWatch Logs.
        pub enable_cloudwatch_logs_exports: Option<Vec<String>> => aliases(&["cloudwatch_log_exports"]),
        /// Stop exporting the logs that this list does not have.
        pub purge_cloudwatch_logs_exports: bool => default("true"),
        /// Seconds between the samples of enhanced monitoring. 0 turns it off.
        pub monitoring_interval: Option<i64>,
        /// The role with which RDS sends those samples.
        pub monitoring_role_arn: Option<String>,
        /// Whether Performance Insights is on.
        pub enable_performance_insights: Option<bool>,
        /// The key that encrypts its data.
        pub performance_insights_kms_key_id: Option<String>,
        /// For how many days its data is kept.
        pub performance_insights_retention_period: Option<i64>,
        /// The database's tags.
        pub tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the tags that it does not have.
        pub purge_tags: bool => default("true"),

        /// What a new database is restored from. Without it, a new one is empty.
        pub creation_source: Option<String> => choices(&["snapshot", "s3", "instance"]),
        /// With true, a new database is a read replica. With false, a replica is promoted.
        pub read_replica: Option<bool>,
        /// The database that a replica follows, or that `creation_source: instance` restores. One in
        /// another region goes by its ARN.
        pub source_db_instance_identifier: Option<String>,
        /// The region of a replica's source. It is refused between two regions of China or GovCloud.
        pub source_region: Option<String>,
        /// With `creation_source: instance`: the time to go back to, such as `2027-01-15T12:00:00Z`.
        pub restore_time: Option<String>,
        /// In place of that: the latest time that can be restored.
        pub use_latest_restorable_time: Option<bool> => aliases(&["restore_from_latest"]),
        /// With `creation_source: snapshot`: the snapshot's name or ARN.
        pub db_snapshot_identifier: Option<String> => aliases(&["snapshot_identifier", "snapshot_id"]),
        /// With `creation_source: s3`: the bucket that holds the backup.
        pub s3_bucket_name: Option<String>,
        /// What the keys of that backup start with.
        pub s3_prefix: Option<String>,
        /// The role with which RDS reads it.
        pub s3_ingestion_role_arn: Option<String>,
        /// The engine that made it.
        pub source_engine: Option<String> => choices(&["mysql"]),
        /// That engine's version.
        pub source_engine_version: Option<String>,
    }
}
