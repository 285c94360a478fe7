//! The snapshots of an image that was deregistered.

use settle_engine::prelude::*;
use settle_wire::api::ec2::{DELETE_SNAPSHOT, DESCRIBE_SNAPSHOTS};

use crate::ec2::filters::Filters;
use crate::ec2::view::parts;

parts! {
    Snapshot { snapshot_id: String }
}

async fn left(reader: &Reader<'_>, ids: &[String]) -> Result<Vec<String>> {
    let filters = Filters::default().and("snapshot-id", ids);
    let found: Vec<Snapshot> = filters.read(reader, &DESCRIBE_SNAPSHOTS).await?;
    Ok(found.into_iter().map(|it| it.snapshot_id).collect())
}

/// DeregisterImage succeeds even where it could not delete them, so those that it left are deleted
/// here, which also brings out EC2's reason. `ending` is that of the deregistration.
pub(super) async fn delete(
    context: &Context<'_>,
    ids: &[String],
    ending: Result<()>,
) -> Result<()> {
    if ids.is_empty() {
        return ending;
    }
    let ending = match ending {
        Ok(()) if !context.check_mode() => outlast(context, ids).await,
        other => other,
    };
    // A second run finds no image, and so none of its snapshots.
    ending.map_err(|finding| {
        let filter = format!("Name=snapshot-id,Values={}", ids.join(","));
        let command = context.aws_command(&["ec2", "describe-snapshots", "--filters", &filter]);
        finding.further_step(format!("See which of the image's snapshots are left: {command}"))
    })?;
    context.report("snapshots_deleted", ids);
    Ok(())
}

async fn outlast(context: &Context<'_>, ids: &[String]) -> Result<()> {
    for id in left(context, ids).await? {
        let one = std::slice::from_ref(&id);
        let is_gone = async || Ok(left(context, one).await?.is_empty().then_some(Value::Null));
        let sent = context.write_once(&DELETE_SNAPSHOT, json!({"SnapshotId": id}), is_gone).await;
        unless_absent(&DELETE_SNAPSHOT, sent)?;
    }
    Wait::new("the deletion of the image's snapshots", patience::READ_BACK)
        .resume("Running the task again does not delete them.")
        .until(context, async |reader, _| {
            let left = left(reader, ids).await?;
            Ok(Status::of(
                left.is_empty().then_some(()),
                format!("EC2 still shows {}", left.join(", ")),
            ))
        })
        .await
}
