//! Stops an update that can lose data which the task has not named.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_template::data::may_hold_data;
use settle_template::{Template, Values};

use super::proposal::{self, Preview};
use crate::cloudformation::event::STACK_TYPE;
use crate::cloudformation::loss::{self, Known, Sides};
use crate::cloudformation::parameters::Parameters;
use crate::cloudformation::request::{Request, Source};
use crate::cloudformation::stack::{self, ResourceView, Stack};

pub(super) struct Update<'a> {
    pub request: &'a Request,
    pub stack: &'a Stack,
    /// `None` if they may not be listed.
    pub resources: Option<&'a [Described<ResourceView>]>,
    /// The deployed template, if the task has read it already.
    pub template: Option<&'a str>,
    pub allowed: &'a [String],
}

impl Update<'_> {
    /// `preview` is one that the task has already.
    pub async fn obstacle(
        &self,
        context: &Context<'_>,
        preview: Option<&Preview>,
    ) -> Result<Option<Finding>> {
        let Self { request, stack, resources, template, allowed } = *self;
        if !self.may_have(may_hold_data) || matches!(preview, Some(Preview::NoChanges(_))) {
            return Ok(None);
        }
        let deployed = match template {
            Some(text) => Template::parse(text, &stack.stack_id).ok(),
            None => {
                let read = stack::parsed_template(context, &stack.stack_id);
                context.optional("compare the templates", read).await?.flatten()
            }
        };
        let deployed = deployed.as_ref();
        let is_kept = matches!(request.template, Source::Previous);
        let wanted = if is_kept { deployed } else { request.parsed.as_deref() };
        let parameters = wanted.map(|it| self.parameters(it)).unwrap_or_default();
        let is_same = deployed.zip(wanted).is_some_and(|(old, new)| {
            old.text == new.text && !new.transformed && !new.reads_from_outside()
        }) && parameters.changed.is_empty()
            && parameters.uncertain.is_empty();
        if is_same && !self.may_have(|kind| kind == STACK_TYPE) {
            return Ok(None);
        }

        let (mut own, mut rejection) = (None, None);
        if preview.is_none() {
            let asked = Box::pin(proposal::preview(context, request, stack, false));
            match context.optional("ask what the update would replace", asked).await {
                Err(finding) if proposal::is_turned_down(&finding) => {
                    rejection = Some(finding);
                }
                other => own = other?,
            }
        }
        let known = match preview.or(own.as_ref()) {
            Some(Preview::NoChanges(_)) => return Ok(None),
            Some(Preview::Changes(_, listed)) => Known::Changes(listed.clone()),
            None => Known::Resources(resources),
        };
        let is_guessed = matches!(known, Known::Resources(_));
        let before = deployed.map(|it| Parameters::new(it, &BTreeMap::new(), &stack.parameters()));
        let sides = Sides {
            deployed,
            wanted,
            before: self.values(before.unwrap_or_default()),
            after: self.values(parameters),
            nested: &BTreeMap::new(),
        };
        let mut losses = loss::find(context, sides, known).await?;
        let names = json!(Vec::from_iter(losses.iter().map(|loss| &loss.resource)));
        losses.retain(|loss| !allowed.contains(&loss.resource));
        if losses.is_empty() {
            return Ok(None);
        }
        let guess = "No change set could be made, so settle compared the templates.";
        let refusal =
            loss::refusal(&stack.stack_name, &losses, &format!("allow_data_loss: {names}"));
        // CloudFormation's own objection says more than a guess does.
        Ok(rejection.or_else(|| Some(refusal.evidence(is_guessed.then(|| guess.to_owned())))))
    }

    fn may_have(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        self.resources.is_none_or(|all| all.iter().any(|it| is_meant(&it.resource_type)))
    }

    /// One that the task leaves out returns to its default.
    fn parameters(&self, wanted: &Template) -> Parameters {
        let given = wanted.parameters.iter().filter_map(|(name, declared)| {
            let value = self.request.parameters.get(name).unwrap_or(&declared.default);
            Some((name.clone(), value.clone()?))
        });
        Parameters::new(wanted, &given.collect(), &self.stack.parameters())
    }

    fn values(&self, parameters: Parameters) -> Values {
        let pseudo = Arn::read(&self.stack.stack_id).into_iter().flat_map(|arn| {
            [
                ("AWS::Partition", arn.partition),
                ("AWS::Region", arn.region),
                ("AWS::AccountId", arn.account),
                ("AWS::StackName", &self.stack.stack_name),
            ]
        });
        pseudo.map(|(name, value)| (name.into(), value.into())).chain(parameters.values).collect()
    }
}
