//! What is asked before an update: what it would change, and whether that can lose data.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_template::data::may_hold_data;
use settle_template::resource_type::STACK;

use super::differences;
use super::proposal::{self, Preview};
use crate::cloudformation::loss;
use crate::cloudformation::request::{PARAMETERS, Request, Source};
use crate::cloudformation::sides::Sides;
use crate::cloudformation::stack::{Deployed, ResourceView, Stack};

pub(super) struct Update<'a, 'c> {
    pub context: &'a Context<'c>,
    pub request: &'a Request,
    pub stack: &'a Stack,
    pub deployed: &'a Deployed<'a>,
    /// `None` if they may not be listed.
    pub resources: Option<&'a [Described<ResourceView>]>,
}

impl Update<'_, '_> {
    pub fn nests(&self) -> bool {
        self.resources.is_some() && self.may_have(|kind| kind == STACK)
    }

    fn may_have(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        self.resources.is_none_or(|all| all.iter().any(|it| is_meant(&it.resource_type)))
    }

    async fn sides(&self) -> Result<Sides> {
        let read = self.deployed.template(self.context);
        let deployed = self.context.optional("compare the templates", read).await?.flatten();
        Ok(Sides::of(self.request, self.stack, deployed))
    }

    /// CloudFormation cannot make a change set for every stack, nor every caller. The inner error
    /// is its objection.
    pub async fn preview(&self, loss: &str, nested: bool) -> Result<Result<Option<Preview>>> {
        let preview = proposal::preview(self.context, self.request, self.stack, nested);
        match self.context.optional(loss, preview).await {
            Err(finding) if !matches!(finding.verdict, Verdict::Failed | Verdict::Refused) => {
                Err(finding)
            }
            answer => Ok(answer),
        }
    }

    /// What it would do to a stack that something else created first, if that can be known.
    pub async fn of_anothers(&self) -> Result<Option<Preview>> {
        let Self { request, stack, .. } = *self;
        // A change set need not show these.
        if request.untaken(stack).iter().any(|option| *option != PARAMETERS) {
            return Ok(None);
        }
        let loss = "preview a change to the stack that was created first";
        if let Ok(Some(preview)) = self.preview(loss, self.nests()).await? {
            return Ok(Some(preview));
        }
        let is_same = matches!(request.template, Source::Body(_))
            && self.sides().await?.is_same
            && differences::between(Some(stack), None, request).is_empty();
        Ok(is_same.then(|| Preview::NoChanges("It has the same template and parameters.".into())))
    }

    /// Stops it if it can lose data that is not `allowed`. `preview` is one that the task has already.
    pub async fn obstacle(
        &self,
        preview: Option<&Preview>,
        allowed: &[String],
    ) -> Result<Option<Finding>> {
        if !self.may_have(may_hold_data) || matches!(preview, Some(Preview::NoChanges(_))) {
            return Ok(None);
        }
        let sides = self.sides().await?;
        let may_drift = sides.wanted.as_ref().is_some_and(|it| it.reads_from_outside());
        if sides.is_same && !may_drift && !self.may_have(|kind| kind == STACK) {
            return Ok(None);
        }
        let asked = match preview {
            Some(_) => Ok(None),
            None => self.preview("ask what the update would replace", false).await?,
        };
        let (changes, guess) = match preview.or(asked.iter().flatten().next()) {
            Some(Preview::NoChanges(_)) => return Ok(None),
            Some(Preview::Changes(_, changes)) => (changes.clone(), None),
            None => {
                let guess = "No change set could be made, so settle compared the templates.";
                (sides.guess(self.resources), Some(guess.to_owned()))
            }
        };
        let mut losses = loss::find(self.context, sides, &BTreeMap::new(), changes).await?;
        let names = json!(Vec::from_iter(losses.iter().map(|loss| &loss.resource)));
        losses.retain(|loss| !allowed.contains(&loss.resource));
        if losses.is_empty() {
            return Ok(None);
        }
        let leave = format!("allow_data_loss: {names}");
        let refusal = loss::refusal(&self.stack.stack_name, &losses, &leave).evidence(guess);
        // CloudFormation's own objection says more than a guess does.
        Ok(Some(asked.err().unwrap_or(refusal)))
    }
}
