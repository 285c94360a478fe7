//! CloudFormation shows outputs, parameters and the ids of resources in the clear, even those that
//! hold a secret.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_engine::secrets::Secrets;
use settle_template::Template;
use settle_template::secrecy::{secret_inputs, secret_outputs, secretly_named};

use super::stack::{self, Deployed, Stack};

/// Keeps those out of the printed result. `sent` is a template at hand, which may not be the one
/// that they come from. If a stack with `NoEcho` values cannot be read, all outputs are kept out.
pub(super) async fn conceal(
    context: &Reader<'_>,
    stack: &Stack,
    deployed: &Deployed<'_>,
    sent: Option<&Template>,
) -> Result<()> {
    let (outputs, parameters) = (stack.outputs(), stack.parameters());
    let is_in_doubt = !outputs.is_empty() && stack.hidden_parameters().next().is_some();
    let mut read = Ok(None);
    if is_in_doubt || (sent.is_none() && !parameters.is_empty()) {
        read = deployed.evidence(context, "tell which outputs are secret").await;
    }
    let deployed = read.as_ref().ok().and_then(Option::as_deref);
    let (mut secret, mut inputs, mut named) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for template in deployed.into_iter().chain(sent) {
        secret.extend(secret_outputs(template, &|_| None));
        inputs.extend(secret_inputs(template));
        named.extend(secretly_named(template));
    }
    let mut secrets = Secrets::default();
    stack.values_of(&inputs).for_each(|value| secrets.add(value));
    context.keep_secrets(secrets);
    for (name, value) in outputs {
        let is_known = context.scrub(&value) != value;
        if is_known || secret.contains(&name) || (is_in_doubt && deployed.is_none()) {
            context.conceal(value);
        }
    }
    read?;
    if !named.is_empty() {
        let listed = stack::resources(context, &stack.stack_id);
        let listed = context.diagnostic("list the resources", listed).await?.unwrap_or_default();
        for resource in listed.iter().filter(|it| named.contains(&it.logical_resource_id)) {
            context.conceal(resource.physical_resource_id.as_deref().unwrap_or_default());
        }
    }
    Ok(())
}
