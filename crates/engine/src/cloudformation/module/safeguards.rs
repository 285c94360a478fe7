//! Termination protection and the stack policy. CloudFormation counts neither as an update.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_wire::api::cloudformation;

use crate::cloudformation::policy;
use crate::cloudformation::stack::{self, Stack};
use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::wait::{READ_BACK, Status, Wait, Watch};

pub(crate) struct Safeguards {
    pub termination_protection: Option<bool>,
    pub policy: Option<Policy>,
}

pub(crate) struct Policy {
    pub body: String,
    pub document: Value,
}

impl Policy {
    pub fn parse(origin: &str, body: String) -> Result<Self> {
        let document = serde_json::from_str(&body).map_err(|error| {
            Finding::refused(format!("The stack policy in {origin} is not JSON: {error}"))
        })?;
        Ok(Self { body, document })
    }
}

impl Safeguards {
    /// `None` if the task gives no policy, or IAM does not allow reading it.
    pub async fn read_policy(&self, context: &Context<'_>, stack: &Stack) -> Result<Option<Value>> {
        if self.policy.is_none() {
            return Ok(None);
        }
        context.optional("compare the stack policy", policy::read(context, &stack.stack_id)).await
    }

    pub async fn protect(&self, context: &Context<'_>, stack: &Stack) -> Result<()> {
        let input = json!({"StackName": stack.stack_id, "EnableTerminationProtection": self.termination_protection});
        context.write::<IgnoredAny>(&cloudformation::UPDATE_TERMINATION_PROTECTION, input).await?;
        self.until_shown(context, stack, Safeguard::Protection).await
    }

    /// Unless an update has just carried it along.
    pub async fn set_policy(&self, context: &Context<'_>, stack: &Stack) -> Result<()> {
        let Some(wanted) = &self.policy else { return Ok(()) };
        if policy::read(context, &stack.stack_id).await? == wanted.document {
            return Ok(());
        }
        let input = json!({"StackName": stack.stack_id, "StackPolicyBody": wanted.body});
        context.write::<IgnoredAny>(&cloudformation::SET_STACK_POLICY, input).await?;
        self.until_shown(context, stack, Safeguard::Policy(&wanted.document)).await
    }

    async fn until_shown(
        &self,
        context: &Context<'_>,
        stack: &Stack,
        what: Safeguard<'_>,
    ) -> Result<()> {
        let mut watch =
            Shown { stack_id: &stack.stack_id, protection: self.termination_protection, what };
        Wait::new(format!("stack {}", stack.stack_name), READ_BACK).run(context, &mut watch).await
    }
}

enum Safeguard<'a> {
    Protection,
    Policy(&'a Value),
}

struct Shown<'a> {
    stack_id: &'a str,
    protection: Option<bool>,
    what: Safeguard<'a>,
}

impl Watch for Shown<'_> {
    type Observation = bool;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<bool> {
        Ok(match self.what {
            Safeguard::Protection => {
                let stack = stack::describe(context, self.stack_id).await?;
                stack.map(|stack| stack.termination_protection) == self.protection
            }
            Safeguard::Policy(wanted) => policy::read(context, self.stack_id).await? == *wanted,
        })
    }

    fn judge(&self, shown: bool) -> Status<()> {
        match (shown, &self.what) {
            (true, _) => Status::Done(()),
            (_, Safeguard::Policy(_)) => Status::Waiting("the new policy does not show yet".into()),
            _ => Status::Waiting("the new termination protection does not show yet".into()),
        }
    }
}
