//! The `cloudformation` module.

mod absent;
mod differences;
mod options;
mod present;
mod proposal;
mod result;
mod update;

use settle_engine::prelude::*;
use settle_wire::api::cloudformation;

use super::operation;
use absent::Absence;
use options::Options;
use present::Presence;

const RESUME: &str =
    "Or run the task again: it waits for the operation in flight. `wait_timeout` allows more time.";

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudformation",
    former_names: &[],
    summary: "Creates, updates or deletes a CloudFormation stack, and waits for the result.",
    notes: &[
        "The template is sent exactly as it is given. The verdict comes from the events of this task's own operation, never from a status that an earlier one left. A failure leads with the earliest resource that failed, at any depth of nested stacks.",
        "A stack that is busy is waited for. One that cannot be updated is refused, with the command that frees it; the task never deletes a stack to make room.",
        "An update that can lose data, such as one that replaces a table, is refused until `allow_data_loss` names the resource. On a stack that holds data, a change set tells that first.",
        "Check mode asks CloudFormation through a change set, which it deletes again. So does every run on a stack with nested stacks, which an update would always count as changed.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("output", "What happened, such as `Stack CREATE complete` or `Stack is already up-to-date.`"),
        ("events", "This operation's events, newest first, each as a line."),
        ("log", "The failures among them, with their reasons."),
        ("stack_outputs", "The outputs, by name. With `state: present`, if the stack exists."),
        ("stack_resources", "Each resource's `logical_resource_id`, `physical_resource_id`, `resource_type`, `status`, `status_reason` and `last_updated_time`."),
        ("change_set_id", "The change set's ARN, with `create_changeset`."),
        ("meta", "In check mode: the changes as DescribeChangeSet gives them, or why there are none."),
    ],
    permissions: permissions!([
        Permission::needed(&cloudformation::DESCRIBE_STACKS, "always"),
        Permission::needed(&cloudformation::CREATE_STACK, "a new stack"),
        Permission::needed(&cloudformation::UPDATE_STACK, "an existing stack"),
        Permission::needed(&cloudformation::DELETE_STACK, "`state: absent`"),
        Permission::needed(&cloudformation::CREATE_CHANGE_SET, "check mode, `create_changeset`, and a stack that holds data"),
        Permission::needed(&cloudformation::DESCRIBE_CHANGE_SET, "check mode, `create_changeset`, and a stack that holds data"),
        Permission::needed(&cloudformation::DELETE_CHANGE_SET, "check mode, `create_changeset`, and a stack that holds data"),
        Permission::needed(&cloudformation::LIST_CHANGE_SETS, "`create_changeset`"),
        Permission::needed(&cloudformation::UPDATE_TERMINATION_PROTECTION, "changing `termination_protection`"),
        Permission::needed(&cloudformation::SET_STACK_POLICY, "changing the stack policy"),
        Permission::implied("iam:PassRole", "`role_arn`"),
        Permission::optional(&cloudformation::GET_STACK_POLICY, "noticing that only the policy differs"),
    ], operation::PERMISSIONS),
    example: "\
- amazon.aws.cloudformation:
    stack_name: network
    template: network.yml
    template_parameters:
      Cidr: 10.0.0.0/16
  register: network
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    // DescribeStacks takes an empty name for "every stack".
    if options.stack_name.trim().is_empty() {
        return Err(Finding::refused("`stack_name` is empty"));
    }
    let context = &context.through(context.at_least_as_patient_as(options.backoff()));
    match options.state {
        State::Present => converge(context, Presence::new(options)?).await,
        State::Absent => converge(context, Absence(options)).await,
    }
}
