//! The `rds_instance` module.

mod deletion;
mod options;
mod origin;
mod resource;
mod sets;
mod settings;

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::rds;

use super::events;
use crate::kms;
use options::{Goal, Options};
use origin::Origin;
use resource::{Progress, Wanted};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.rds_instance",
    former_names: &[],
    summary: "Creates, restores, changes, starts, stops or deletes a database in RDS.",
    notes: &[
        "It returns when the database is available, or stopped, and shows what the task asks for. With `apply_immediately`, and for a new database, every change must be in force. Without it, a change that is pending counts as asked, and the task warns that it waits for the maintenance window.",
        "If RDS accepts a change and then gives it up, or the database is in a state such as `storage-full`, the task fails with RDS's events.",
        "A deletion needs `final_db_snapshot_identifier` or `skip_final_snapshot: true`, and ends when the snapshot is available. The member of a cluster needs neither.",
        "A task that differs in what is fixed at creation is refused. It only warns of another zone, and of what a database has from its source or its cluster.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("db_instance_identifier", "The database's name. Every other member of DescribeDBInstances is returned too, in snake case. A deletion returns none of them."),
        ("db_instance_status", "Such as `available`."),
        ("endpoint", "Its `address` and `port`. In check mode, a new database has a stand-in that ends in `.invalid`."),
        ("pending_modified_values", "The changes that RDS has accepted and not yet made."),
        ("final_snapshot", "After a deletion that took one and waited: the snapshot as DescribeDBSnapshots gives it, in snake case."),
        ("tags", "Its tags, as a mapping."),
    ],
    permissions: &[
        Permission::needed(&rds::DESCRIBE_DB_INSTANCES, "always"),
        Permission::needed(&rds::CREATE_DB_INSTANCE, "creating"),
        Permission::needed(&rds::CREATE_DB_INSTANCE_READ_REPLICA, "`read_replica: true`"),
        Permission::needed(&rds::RESTORE_DB_INSTANCE_FROM_DB_SNAPSHOT, "`creation_source: snapshot`"),
        Permission::needed(&rds::RESTORE_DB_INSTANCE_FROM_S3, "`creation_source: s3`"),
        Permission::needed(&rds::RESTORE_DB_INSTANCE_TO_POINT_IN_TIME, "`creation_source: instance`"),
        Permission::needed(&rds::MODIFY_DB_INSTANCE, "changing settings"),
        Permission::needed(&rds::PROMOTE_READ_REPLICA, "`read_replica: false`"),
        Permission::needed(&rds::START_DB_INSTANCE, "starting"),
        Permission::needed(&rds::STOP_DB_INSTANCE, "`state: stopped`"),
        Permission::needed(&rds::REBOOT_DB_INSTANCE, "`state: rebooted`"),
        Permission::needed(&rds::DELETE_DB_INSTANCE, "`state: absent`"),
        Permission::implied("rds:CreateDBSnapshot", "`final_db_snapshot_identifier`"),
        Permission::optional(&rds::DESCRIBE_DB_SNAPSHOTS, "checking the final snapshot"),
        Permission::needed(&rds::ADD_ROLE_TO_DB_INSTANCE, "`iam_roles`"),
        Permission::needed(&rds::REMOVE_ROLE_FROM_DB_INSTANCE, "`purge_iam_roles`, and another role for a feature"),
        Permission::implied("iam:PassRole", "an option that names a role"),
        Permission::needed(&rds::ADD_TAGS_TO_RESOURCE, "`tags`"),
        Permission::needed(&rds::REMOVE_TAGS_FROM_RESOURCE, "`tags`"),
        events::PERMISSION,
        kms::PERMISSION,
    ],
    example: "\
- amazon.aws.rds_instance:
    db_instance_identifier: shop
    engine: postgres
    db_instance_class: db.t4g.micro
    allocated_storage: 20
    storage_encrypted: true
    master_username: shop
    master_user_password: \"{{ database_password }}\"
    backup_retention_period: 7
    copy_tags_to_snapshot: true
    tags: {team: shop}

- amazon.aws.rds_instance:
    db_instance_identifier: shop
    db_instance_class: db.m7g.large
    multi_az: true
    enable_cloudwatch_logs_exports: [postgresql]
    apply_immediately: true

- amazon.aws.rds_instance:
    db_instance_identifier: shop
    state: absent
    final_db_snapshot_identifier: shop-final
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

fn check(options: &Options) -> Result<()> {
    refuse_if(options.db_instance_identifier.is_empty(), "`db_instance_identifier` is empty")?;
    refuse_if(
        options.multi_az == Some(true) && filled(options.availability_zone.as_ref()).is_some(),
        "`availability_zone` cannot be given with `multi_az: true`",
    )?;
    let sets_password = options.force_update_password && options.state != Goal::Absent;
    refuse_if(
        sets_password && filled(options.master_user_password.as_ref()).is_none(),
        "`force_update_password` needs a `master_user_password` that is not empty",
    )?;
    let mut features = BTreeSet::new();
    let is_repeated =
        options.iam_roles.iter().flatten().any(|it| !features.insert(&it.feature_name));
    refuse_if(is_repeated, "`iam_roles` names a feature twice, and RDS gives each only one role")
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    check(&options)?;
    options.db_instance_identifier.make_ascii_lowercase();
    let mut names = vec![options.db_instance_identifier.clone()];
    if options.state != Goal::Absent {
        names.extend(
            filled(options.new_db_instance_identifier.as_ref()).map(|it| it.to_lowercase()),
        );
        names.dedup();
        for key in [&mut options.kms_key_id, &mut options.performance_insights_kms_key_id]
            .into_iter()
            .flatten()
        {
            *key = kms::resolve(context, key).await?;
        }
    }
    let mut asked = given(json!(options));
    asked.retain(|_, value| *value != "" && *value != json!([]));
    let origin = Origin::of(&options, &names[names.len() - 1], context.region())?;
    let wanted = Wanted { options, asked, names, origin, progress: Progress::default() };
    let ending = drive(context, &wanted).await;
    let options = &wanted.options;
    let Some(snapshot) = deletion::snapshot(options).filter(|_| wanted.progress.has_deleted.get())
    else {
        return ending;
    };
    context.started(format!("snapshot {snapshot}"));
    if ending.is_err() || !options.wait {
        return ending;
    }
    deletion::await_snapshot(context, snapshot, Duration::from_secs(options.wait_timeout)).await
}
