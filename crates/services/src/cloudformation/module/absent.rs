//! `state: absent`.

use settle_engine::prelude::*;

use super::options::Options;
use super::{RESUME, result};
use crate::cloudformation::operation::Operation;
use crate::cloudformation::stack::{self, Stack};
use crate::cloudformation::status::{Action, Phase};

pub(super) struct Absence(pub Options);

pub(super) struct Observed {
    stack: Option<Stack>,
    operation: Option<Operation>,
}

pub(super) enum Step {
    Delete,
    /// Someone is deleting it already.
    Join,
}

impl Resource for Absence {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let mut stack = stack::find(context, &self.0.stack_name).await?;
        // A deletion may cut a creation short, and has to wait for anything else.
        let in_the_way = |stack: &Stack| {
            let running = |action| stack.status.is(action, Phase::Running);
            stack.status.is_busy() && !running(Action::Create) && !running(Action::Delete)
        };
        if stack.as_ref().is_some_and(in_the_way) && !context.check_mode() {
            stack = stack::find_idle(context, &self.0.stack_name, self.0.timeout()).await?;
        }
        Ok(Observed { stack, operation: None })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let Some(stack) = &observed.stack else { return Ok(Plan::nothing()) };
        if stack.termination_protection {
            let cause = format!("Stack {} has termination protection", stack.stack_name);
            return Err(Finding::refused(cause).next_step(
                "Lift it first, with `state: present` and `termination_protection: false`.",
            ));
        }
        let mut diff = Diff::default();
        diff.add("stack", stack.stack_name.as_str(), Value::Null);
        let deleting = stack.status.is(Action::Delete, Phase::Running);
        Ok(Plan::single(if deleting { Step::Join } else { Step::Delete }, diff))
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let Some(stack) = &observed.stack else { return Ok(()) };
        observed.operation = Some(match step {
            Step::Delete => Operation::delete(context, stack, self.0.role().as_deref()).await?,
            Step::Join => Operation::latest(stack),
        });
        context.mark_changed();
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let Some(operation) = &mut observed.operation else { return Ok(()) };
        let followed = operation.follow(context, self.0.timeout(), RESUME).await;
        // A failed creation that deletes its own stack ends as this task wants, too.
        if !operation.ending().is_some_and(|status| status.is_deleted()) {
            return followed;
        }
        for line in operation.retained() {
            context.warn(format!("Its deletion policy kept {line}."));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Observed { stack, operation }: Observed) {
        result::report_events(context, operation.as_ref(), self.0.events_limit);
        if context.check_mode() {
            let said =
                if stack.is_some() { "Stack would be deleted" } else { "Stack doesn't exist" };
            context.report("msg", said);
            context.report("meta", json!([]));
        } else if let Some(operation) = &operation {
            context.report("output", result::output(operation));
        } else if stack.is_none() {
            context.report("output", "Stack not found.");
        }
    }
}
