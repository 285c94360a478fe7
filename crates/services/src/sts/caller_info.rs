//! The `aws_caller_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::{iam, sts};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.aws_caller_info",
    former_names: &["aws_caller_facts"],
    summary: "Tells whose credentials are in use, and in which account.",
    notes: &["It needs no region and no permission."],
    options: &[],
    returns: &[
        ("account", "The account's id."),
        ("account_alias", "The account's alias, or empty text if it has none. Left out if it cannot be read."),
        ("arn", "The ARN of the user or of the role's session."),
        ("user_id", "The unique id of that user or session."),
    ],
    permissions: &[
        Permission::needed(&sts::GET_CALLER_IDENTITY, "always; AWS allows it to every caller"),
        Permission::optional(&iam::LIST_ACCOUNT_ALIASES, "`account_alias`"),
    ],
    example: "\
- amazon.aws.aws_caller_info:
  register: caller
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options {} = arguments.parse()?;
    let identity = context.read(&sts::GET_CALLER_IDENTITY, json!({})).await?;
    context.report_all(snake_keys(identity, &[]));
    // IAM can also be out of reach, as it is from a VPC that has an endpoint for STS alone.
    let alias = context.diagnostic("read the account's alias", alias(context)).await?;
    alias.into_iter().flatten().for_each(|alias| context.report("account_alias", alias));
    Ok(())
}

/// `None` if IAM denies it. Most deployment roles lack the permission, so that draws no warning.
async fn alias(context: &Reader<'_>) -> Result<Option<String>> {
    match context.read_all::<String>(&iam::LIST_ACCOUNT_ALIASES, json!({})).await {
        Ok(aliases) => Ok(Some(aliases.into_iter().next().unwrap_or_default())),
        Err(finding) if finding.is_denied() => Ok(None),
        Err(finding) => Err(finding),
    }
}
