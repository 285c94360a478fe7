//! The module's two uses of change sets: check mode's question, and `create_changeset`.

use settle_engine::prelude::*;
use sha2::{Digest, Sha256};

use crate::cloudformation::change_set::{self, ChangeSet, Proposal, Summary};
use crate::cloudformation::changes::{self, Change};
use crate::cloudformation::request::Request;
use crate::cloudformation::stack::Stack;

/// Leads the description of a change set, so that a later run can tell what it was made from.
const MARK: &str = "settle ";

pub(super) enum Preview {
    /// As DescribeChangeSet gives them, and through the nested stacks.
    Changes(Vec<Value>, Vec<Change>),
    NoChanges(String),
}

/// Asks what an update would do, and leaves nothing behind.
pub(super) async fn preview(
    context: &Context<'_>,
    request: &Request,
    stack: &Stack,
    nested: bool,
) -> Result<Preview> {
    // IAM policies that were written for upstream may hold change sets to this prefix.
    let name = named(stack, &context.token());
    let more = json!({"IncludeNestedStacks": nested.then_some(true)});
    Ok(match ChangeSet::propose(context, request, Some(stack), &name, more).await? {
        Proposal::NoChanges(reason) => Preview::NoChanges(reason),
        Proposal::Changes(change_set) => {
            let listed = changes::list(context, &change_set).await;
            change_set.discard(context).await;
            let whole = change_set.changes.into_iter().map(|one| one.whole.into());
            Preview::Changes(whole.collect(), listed?)
        }
    })
}

fn named(stack: &Stack, ending: &str) -> String {
    // A name has at most 128 characters.
    format!("Ansible-{:.79}-{ending}", stack.stack_name)
}

/// The change set that `create_changeset` asks for.
pub(super) struct Wanted {
    pub name: String,
    description: String,
    pub existing: Option<Summary>,
}

impl Wanted {
    pub async fn look_for(
        context: &Reader<'_>,
        request: &Request,
        stack: &Stack,
        name: Option<&str>,
    ) -> Result<Self> {
        let digest = Sha256::digest(Value::from(request.input(json!({}))).to_string());
        let digest: String = digest[..20].iter().map(|byte| format!("{byte:02x}")).collect();
        let name = name.map_or_else(|| named(stack, &digest), str::to_owned);
        let mut listed = change_set::list(context, &stack.stack_id).await?.into_iter();
        let existing = listed.find(|one| one.change_set_name == name);
        Ok(Self { name, description: format!("{MARK}{digest}"), existing })
    }

    /// Whether it is there already. One of the same name that is something else is refused, since
    /// someone may be about to execute it.
    pub fn is_in_place(&self) -> Result<bool> {
        let Some(existing) = &self.existing else { return Ok(false) };
        let problem = if existing.status == "FAILED" || existing.execution_status == "OBSOLETE" {
            "cannot be executed"
        } else if existing.description.starts_with(MARK) && existing.description != self.description
        {
            "was made from another template or other settings"
        } else {
            return Ok(true);
        };
        let cause = format!("Change set {} exists already, and {problem}", self.name);
        let step = format!("Give another `changeset_name`, or delete {}", existing.change_set_id);
        Err(Finding::refused(cause).next_step(step))
    }

    /// Whether settle cannot tell what the one in place holds.
    pub fn is_foreign(&self) -> bool {
        self.existing.as_ref().is_some_and(|existing| !existing.description.starts_with(MARK))
    }

    /// Gives its ARN, unless there is nothing to change.
    pub async fn create(
        &self,
        context: &Context<'_>,
        request: &Request,
        stack: &Stack,
    ) -> Result<Option<String>> {
        let more = json!({"Description": self.description});
        let proposal = ChangeSet::propose(context, request, Some(stack), &self.name, more).await;
        let proposal = proposal
            .map_err(|finding| finding.conflict_if(|error| error.code == "AlreadyExistsException"));
        let Proposal::Changes(change_set) = proposal? else { return Ok(None) };
        let id = change_set.id;
        context.mark_changed();
        context.started(format!("change set {id}"));
        let execute = ["cloudformation", "execute-change-set", "--change-set-name", &id];
        let command = context.aws_command(&execute);
        context
            .warn(format!("The stack stays as it is until the change set is executed: {command}"));
        Ok(Some(id))
    }
}
