//! CloudFormation shows an output in the clear, even if it holds a `NoEcho` value.

use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_template::Template;
use settle_template::secrecy::secret_outputs;

use super::stack::{self, Stack};

/// Keeps such outputs out of the printed result. `sent` is the task's own template, which may not
/// be the one that the outputs come from. If that cannot be read, all of them are kept out.
pub(super) async fn conceal(
    context: &Context<'_>,
    stack: &Stack,
    sent: Option<&Template>,
) -> Result<()> {
    let outputs = stack.outputs();
    let is_in_doubt = !outputs.is_empty() && stack.hidden_parameters().next().is_some();
    let mut read = Ok(None);
    if is_in_doubt {
        let template = Box::pin(stack::parsed_template(context, &stack.stack_id));
        read = context.diagnostic("tell which outputs are secret", template).await;
    }
    let deployed = read.iter().flatten().flatten().next();
    let templates = deployed.into_iter().chain(sent);
    let secret: Vec<_> = templates.flat_map(|it| secret_outputs(it, &|_| None)).collect();
    for (name, value) in outputs {
        if secret.contains(&name) || (is_in_doubt && deployed.is_none()) {
            context.conceal(value);
        }
    }
    read.map(drop)
}
