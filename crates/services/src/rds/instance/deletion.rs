//! What keeps a database's data from being lost by a deletion.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::rds::DESCRIBE_DB_SNAPSHOTS;

use super::options::Options;
use crate::rds::view::View;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Snapshot {
    status: String,
}

pub(super) fn snapshot(options: &Options) -> Option<&str> {
    filled(options.final_db_snapshot_identifier.as_deref())
}

/// The data of a cluster's member stays with the cluster.
pub(super) fn check(options: &Options, database: &View) -> Result<()> {
    let (name, has_own_data) = (&database.name, database.cluster.is_none());
    let skip = "To delete it without one, set `skip_final_snapshot: true`.";
    let (fault, step) = match (snapshot(options), options.skip_final_snapshot) {
        (Some(_), true) => {
            let fault = "Give only one of `final_db_snapshot_identifier` and `skip_final_snapshot`";
            return Err(Finding::refused(fault));
        }
        _ if database.deletion_protection && has_own_data => (
            "has deletion protection",
            "Turn that off first, in a task with `state: present` and `deletion_protection: false`.",
        ),
        (_, false) if database.source.is_some() => {
            ("is a read replica, of which RDS takes no final snapshot", skip)
        }
        (Some(_), false) if !has_own_data => (
            "is part of a cluster, and has no snapshots of its own",
            "Leave `final_db_snapshot_identifier` out.",
        ),
        (None, false) if has_own_data => {
            ("needs a `final_db_snapshot_identifier` to be deleted", skip)
        }
        _ => return Ok(()),
    };
    Err(Finding::refused(format!("Database {name} {fault}")).next_step(step))
}

pub(super) fn input(options: &Options, database: &View) -> Map<String, Value> {
    given(json!({
        "SkipFinalSnapshot": database.cluster.is_none().then_some(options.skip_final_snapshot),
        "FinalDBSnapshotIdentifier": snapshot(options),
    }))
}

pub(super) async fn await_snapshot(
    reader: &Reader<'_>,
    name: &str,
    timeout: Duration,
) -> Result<()> {
    let look = ["rds", "describe-db-snapshots", "--db-snapshot-identifier", name];
    let wait = Wait::new(format!("snapshot {name}"), timeout).resume(format!(
        "The database is deleted. See its snapshot: {}",
        reader.aws_command(&look)
    ));
    wait.until(reader, async |reader, poll| {
        let read = reader.find_all::<Described<Snapshot>>(
            &DESCRIBE_DB_SNAPSHOTS,
            json!({"DBSnapshotIdentifier": name}),
        );
        let Some(found) = reader.optional("check the final snapshot", read).await? else {
            return Ok(Status::Done(()));
        };
        let snapshot = found.into_iter().flatten().next();
        if let Some(snapshot) = &snapshot {
            reader.report("final_snapshot", snake_keys(snapshot.whole.clone(), &[]));
        }
        Ok(match snapshot.as_ref().map_or("missing", |it| it.status.as_str()) {
            "available" => Status::Done(()),
            status if status == "creating" || poll.may_lag => {
                Status::Waiting(format!("it is {status}"))
            }
            status => Status::Failed(Finding::failed(format!(
                "The database is deleted, and its final snapshot {name} is {status}"
            ))),
        })
    })
    .await
}
