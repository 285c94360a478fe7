//! A stack, as logic reads it.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;
use settle_template::Template;
use settle_wire::api::cloudformation;

use super::status::{Phase, StackStatus};
use crate::subject::Kind;

/// What CloudFormation shows in place of a `NoEcho` parameter's value.
pub const HIDDEN: &str = "****";

/// Whether a text that shows as `shown` may be `value`, though the two differ.
/// CloudFormation shows a question mark for each character outside ASCII.
pub fn may_echo(shown: &str, value: &str) -> bool {
    !value.is_ascii() && value.replace(|it: char| !it.is_ascii(), "?") == shown
}

const REVIEW_DOUBT: Duration = Duration::from_secs(10);

pub type Stack = Described<StackView>;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct StackView {
    pub stack_id: String,
    pub stack_name: String,
    #[serde(rename = "StackStatus")]
    pub status: StackStatus,
    #[serde(rename = "StackStatusReason")]
    pub reason: Option<String>,
    #[serde(default)]
    creation_time: Moment,
    pub last_updated_time: Option<Moment>,
    deletion_time: Option<Moment>,
    #[serde(default)]
    parameters: Vec<Parameter>,
    #[serde(default)]
    outputs: Vec<Output>,
    #[serde(default)]
    pub tags: Tags,
    #[serde(rename = "RoleARN")]
    pub role_arn: Option<String>,
    #[serde(rename = "NotificationARNs", default)]
    pub notification_arns: Vec<String>,
    #[serde(rename = "EnableTerminationProtection", default)]
    pub termination_protection: bool,
    #[serde(default)]
    last_operations: Vec<LastOperation>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Parameter {
    parameter_key: String,
    parameter_value: String,
    /// What SSM holds under the name that is given as the value.
    resolved_value: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Output {
    output_key: String,
    output_value: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct LastOperation {
    operation_id: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct ResourceView {
    pub logical_resource_id: String,
    pub physical_resource_id: Option<String>,
    pub resource_type: String,
    pub resource_status: String,
    pub resource_status_reason: Option<String>,
    pub last_updated_timestamp: Option<String>,
}

impl StackView {
    /// A `NoEcho` parameter's value is [`HIDDEN`].
    pub fn parameters(&self) -> BTreeMap<String, String> {
        let pair = |one: &Parameter| (one.parameter_key.clone(), one.parameter_value.clone());
        self.parameters.iter().map(pair).collect()
    }

    /// What the template gets for these parameters.
    pub fn values_of(&self, names: &BTreeSet<String>) -> impl Iterator<Item = &String> {
        let named = self.parameters.iter().filter(|one| names.contains(&one.parameter_key));
        named.map(|one| one.resolved_value.as_ref().unwrap_or(&one.parameter_value))
    }

    /// The names of its `NoEcho` parameters.
    pub fn hidden_parameters(&self) -> impl Iterator<Item = &String> {
        let hidden = self.parameters.iter().filter(|one| one.parameter_value == HIDDEN);
        hidden.map(|one| &one.parameter_key)
    }

    pub fn outputs(&self) -> BTreeMap<String, String> {
        let pair = |one: &Output| (one.output_key.clone(), one.output_value.clone());
        self.outputs.iter().map(pair).collect()
    }

    /// When its latest operation began.
    pub fn touched(&self) -> Moment {
        self.last_updated_time.max(self.deletion_time).unwrap_or_default().max(self.creation_time)
    }

    pub fn knows_operation(&self, id: &str) -> bool {
        self.last_operations.iter().any(|operation| operation.operation_id == id)
    }
}

/// The stack of that name or ARN, unless there is none or it is deleted.
pub async fn find(context: &Reader<'_>, name: &str) -> Result<Option<Stack>> {
    let mut stack = describe(context, name).await?;
    // Only its ARN can tell a new stack that AWS does not show yet from one that is gone again.
    if stack.is_none()
        && let Some(id) = context.doubts().made_as(Thing::Stack, &alias(name))
    {
        stack = describe(context, &id).await?;
    }
    Ok(stack.filter(|stack| !stack.status.is_deleted()))
}

/// A deleted stack answers too, but only to its ARN.
pub async fn describe(context: &Reader<'_>, name: &str) -> Result<Option<Stack>> {
    let stacks = context.find_all(&cloudformation::DESCRIBE_STACKS, json!({"StackName": name}));
    Ok(stacks.await?.into_iter().flatten().next())
}

/// Remembers a new stack, which AWS may deny for a while.
pub(super) fn made(context: &Reader<'_>, id: &str, name: &str) {
    context.doubts().made(Thing::Stack, id, &[&alias(name)]);
}

/// No stack can have this name.
const ANY: &str = "*";

/// Tells later tasks in check mode that a stack would be created or updated.
pub(super) fn would_change(context: &Reader<'_>) {
    context.would_make(Thing::Stack, &[ANY]);
}

/// Whether an earlier task in check mode would change a stack, which may make anything.
pub(crate) fn is_change_foreseen(context: &Reader<'_>) -> bool {
    context.foreseen(Thing::Stack, ANY).is_some()
}

/// Not the bare name, which would make every call that names a deleted stack wait for it.
fn alias(name: &str) -> String {
    format!("stack/{name}")
}

pub async fn resources(context: &Reader<'_>, id: &str) -> Result<Vec<Described<ResourceView>>> {
    context.read_all(&cloudformation::LIST_STACK_RESOURCES, json!({"StackName": id})).await
}

/// The template as it was sent, before any transform. A stack under review has none.
pub async fn template(context: &Reader<'_>, id: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        template_body: Option<String>,
    }
    let input = json!({"StackName": id, "TemplateStage": "Original"});
    let reply: Option<Reply> = context.find(&cloudformation::GET_TEMPLATE, input).await?;
    Ok(reply.and_then(|reply| reply.template_body).filter(|body| !body.is_empty()))
}

/// The same, as settle reads it, if it can.
pub async fn parsed_template(context: &Reader<'_>, id: &str) -> Result<Option<Template>> {
    Ok(template(context, id).await?.and_then(|text| Template::parse(&text, id).ok()))
}

/// Finds a stack, and believes that it is under review only if it stays so.
pub async fn find_past_review(context: &Reader<'_>, name: &str) -> Result<Option<Stack>> {
    let mut stack = find(context, name).await?;
    // Just after a change set is executed, a stale read still says that it is under review.
    let doubt_ends = context.clock().after(REVIEW_DOUBT);
    while stack.as_ref().is_some_and(|stack| stack.status.phase == Phase::Review)
        && context.clock().now() < doubt_ends
    {
        context.pause(REVIEW_DOUBT / 4).await?;
        stack = find(context, name).await?;
    }
    Ok(stack)
}

/// Finds a stack once no operation is under way on it, however that operation ends.
pub async fn find_idle(
    context: &Reader<'_>,
    name: &str,
    timeout: Duration,
) -> Result<Option<Stack>> {
    match find_past_review(context, name).await? {
        Some(stack) if stack.status.is_busy() => {
            let subject = format!("another operation on stack {}", stack.stack_name);
            Wait::new(subject, timeout).run(context, &mut Idle(name)).await
        }
        idle => Ok(idle),
    }
}

/// For a stack that holds nothing, whose deletion cannot fail.
pub(super) async fn until_gone(context: &Reader<'_>, id: &str, timeout: Duration) -> Result<()> {
    Wait::new("the deletion of an empty stack", timeout).run(context, &mut Gone(id)).await
}

struct Gone<'a>(&'a str);

impl Watch for Gone<'_> {
    type Observation = Option<Stack>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Option<Stack>> {
        describe(context, self.0).await
    }

    fn judge(&self, stack: Option<Stack>) -> Status<()> {
        match stack.filter(|stack| !stack.status.is_deleted()) {
            Some(stack) => Status::Waiting(format!("it is {}", stack.status)),
            None => Status::Done(()),
        }
    }
}

struct Idle<'a>(&'a str);

impl Watch for Idle<'_> {
    type Observation = Option<Stack>;
    type Done = Option<Stack>;

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Option<Stack>> {
        find(context, self.0).await
    }

    fn judge(&self, stack: Option<Stack>) -> Status<Option<Stack>> {
        match stack {
            Some(stack) if stack.status.is_busy() => {
                Status::Waiting(format!("{} is busy: {}", stack.stack_name, stack.status))
            }
            idle => Status::Done(idle),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Stack, [self.0.to_owned()], "complete"))
    }
}
