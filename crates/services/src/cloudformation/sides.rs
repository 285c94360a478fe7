//! A stack before and after an update, as far as its templates and their values are at hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::{Template, Values};

use super::parameters::{Parameters, pseudo};
use super::request::{Request, Source};
use super::stack::Stack;

#[derive(Default)]
pub struct Sides {
    pub deployed: Option<Arc<Template>>,
    pub wanted: Option<Arc<Template>>,
    pub before: Values,
    pub after: Values,
    /// The templates say the same, and no parameter shows a new value.
    pub matches: bool,
    /// They match, and no parameter can have changed unseen.
    pub is_same: bool,
}

impl Sides {
    /// `parameters` are those of `wanted`, and `pseudo` is the same on both sides.
    pub fn new(
        stack: Option<&Stack>,
        (deployed, wanted): (Option<Arc<Template>>, Option<Arc<Template>>),
        parameters: &Parameters,
        pseudo: Values,
    ) -> Self {
        let (mut before, mut after) = (pseudo.clone(), pseudo);
        if let Some((stack, deployed)) = stack.zip(deployed.as_ref()) {
            before.extend(Parameters::new(deployed, &BTreeMap::new(), &stack.parameters()).values);
        }
        after.extend(parameters.values.clone());
        let both = deployed.as_ref().zip(wanted.as_ref());
        let matches = parameters.changed.is_empty()
            && both.is_some_and(|(old, new)| new.says_the_same_as(old));
        let is_same = matches && parameters.uncertain.is_empty();
        Self { deployed, wanted, before, after, matches, is_same }
    }

    /// A parameter that the request leaves out returns to its default.
    pub(super) fn of(request: &Request, stack: &Stack, deployed: Option<Arc<Template>>) -> Self {
        let is_kept = matches!(request.template, Source::Previous);
        let wanted = if is_kept { deployed.clone() } else { request.parsed.clone() };
        let parameters = wanted.as_ref().map(|wanted| {
            let given = wanted.parameters.iter().filter_map(|(name, declared)| {
                let value = request.parameters.get(name).unwrap_or(&declared.default);
                Some((name.clone(), value.clone()?))
            });
            Parameters::new(wanted, &given.collect(), &stack.parameters())
        });
        let (account, region) =
            Arn::read(&stack.stack_id).map(|it| (it.account, it.region)).unzip();
        let pseudo = pseudo(account, region, Some(&stack.stack_name));
        Self::new(Some(stack), (deployed, wanted), &parameters.unwrap_or_default(), pseudo)
    }
}
