//! Change sets that someone else made: `settle why` and `settle wait`.

use settle_engine::prelude::*;
use settle_wire::api::cloudformation;

use super::change_set::{self, Summary, says_no_changes};
use super::operation::causes;
use super::stack::Stack;
use crate::subject::{Kind, again, under_way};

/// The name of every change set of `cdk deploy`, whose deploy role may not list them.
const CDK_NAME: &str = "cdk-deploy-change-set";

/// By its ARN, or as `STACK/NAME`.
async fn find(context: &Reader<'_>, name: &str) -> Result<Option<Summary>> {
    let input = match name.rsplit_once('/').filter(|_| !name.contains(":changeSet/")) {
        Some((stack, name)) => json!({"StackName": stack, "ChangeSetName": name}),
        None => json!({"ChangeSetName": name}),
    };
    context.find(&cloudformation::DESCRIBE_CHANGE_SET, input).await
}

fn missing(name: &str) -> Finding {
    Finding::failed(format!("There is no change set {name}")).next_step(
        "Check the name and the region. An operation on a stack deletes its change sets.",
    )
}

/// The newest change set since the stack's last operation. It leaves no event on the stack.
pub(super) async fn latest_change(context: &Reader<'_>, stack: &Stack) -> Result<Option<Summary>> {
    let listed = change_set::list(context, &stack.stack_id);
    let latest = match context.diagnostic("look for rejected change sets", listed).await? {
        Some(listed) => listed.into_iter().max_by_key(|it| it.creation_time),
        None => {
            let name = format!("{}/{CDK_NAME}", stack.stack_id);
            context.diagnostic("read the CDK's change set", find(context, &name)).await?.flatten()
        }
    };
    Ok(latest.filter(|it| it.creation_time >= stack.touched()))
}

/// Why CloudFormation rejected it, if it did.
pub(super) async fn rejection(
    context: &Reader<'_>,
    change: &Summary,
    stack: Option<&Stack>,
) -> Result<Option<Finding>> {
    let Summary { stack_name, change_set_name: name, status_reason: reason, .. } = change;
    if change.status != "FAILED" || says_no_changes(reason) {
        return Ok(None);
    }
    let (cause, standing) = match stack {
        Some(stack) => (
            format!("CloudFormation rejected the last change to {}: {reason}", stack.stack_name),
            format!("; the stack is {}", stack.status),
        ),
        None => {
            (format!("CloudFormation rejected the change to {stack_name}: {reason}"), String::new())
        }
    };
    let made = format!("{} change set {name} was made{standing}", change.creation_time);
    let mut finding = Finding::failed(cause).evidence([made]);
    let subject = json!({"ChangeSetName": change.change_set_id});
    let errors = change_set::validation_errors(context, reason, subject).await?;
    if let Some(cause) = errors.first().and_then(|error| causes::of_resource(error)) {
        finding = cause.explain(context, finding);
    }
    let delete =
        ["cloudformation", "delete-change-set", "--change-set-name", &change.change_set_id];
    let delete = context.aws_command(&delete);
    let step = format!("Deploy a corrected template, or withdraw the change: {delete}");
    Ok(Some(finding.evidence(errors).further_step(step)))
}

async fn status(context: &Reader<'_>, change: &Summary) -> Result<Status<String>> {
    if let Some(finding) = rejection(context, change, None).await? {
        return Ok(Status::Failed(finding));
    }
    Ok(match (change.status.as_str(), change.execution_status.as_str()) {
        _ if change.is_pending() => {
            Status::Waiting("CloudFormation is working out the changes".into())
        }
        ("FAILED", _) => Status::Done("holds no change".into()),
        ("CREATE_COMPLETE", "AVAILABLE") => Status::Done("is ready to be executed".into()),
        ("CREATE_COMPLETE", execution) if !matches!(execution, "OBSOLETE" | "EXECUTE_FAILED") => {
            Status::Done(format!("was made, and its execution is {execution}"))
        }
        (status, execution) => Status::Failed(Finding::failed(format!(
            "Change set {} is {status}, and its execution is {execution}",
            change.change_set_name
        ))),
    })
}

pub async fn why(context: &Reader<'_>, name: &str) -> Result<String> {
    let change = find(context, name).await?;
    let change =
        change.ok_or_else(|| missing(name).left_open(again(context, Kind::ChangeSet, name)))?;
    match status(context, &change).await? {
        Status::Done(summary) => Ok(format!("change set {name} {summary}")),
        Status::Failed(finding) => Err(finding),
        Status::Waiting(reason) => {
            Err(under_way(context, reason, &Awaited::new(Kind::ChangeSet, [name.into()], "ready")))
        }
    }
}

pub struct ChangeSets;

impl Group for ChangeSets {
    async fn look(&mut self, context: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        for name in standings.open() {
            let status = match find(context, &name).await? {
                Some(change) => status(context, &change).await?,
                None => standings.unseen(context, "CloudFormation", missing(&name)),
            };
            standings.set(&name, status);
        }
        Ok(())
    }
}
