//! The `cloudformation_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_template::{Template, secrecy};
use settle_wire::api::cloudformation;

use super::stack::{self, Deployed, Stack};
use super::{change_set, outputs, policy};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudformation_info",
    former_names: &["cloudformation_facts"],
    summary: "Describes CloudFormation stacks.",
    notes: &["A stack that does not exist gives an empty result. Any other error fails the task."],
    options: Options::OPTIONS,
    returns: &[
        ("cloudformation", "By stack name: `stack_description`, `stack_outputs`, `stack_parameters`, `stack_tags`, and what the options add."),
    ],
    permissions: &[
        Permission::needed(&cloudformation::DESCRIBE_STACKS, "always"),
        Permission::implied("cloudformation:ListStacks", "no `stack_name`"),
        Permission::needed(&cloudformation::DESCRIBE_STACK_EVENTS, "`stack_events`"),
        Permission::needed(&cloudformation::GET_TEMPLATE, "`stack_template`, and telling which parameters and outputs are secret; without it, the outputs of a stack with `NoEcho` parameters are all masked in print"),
        Permission::needed(&cloudformation::LIST_STACK_RESOURCES, "`stack_resources`"),
        Permission::needed(&cloudformation::GET_STACK_POLICY, "`stack_policy`"),
        Permission::needed(&cloudformation::LIST_CHANGE_SETS, "`stack_change_sets`"),
        Permission::needed(&cloudformation::DESCRIBE_CHANGE_SET, "`stack_change_sets`"),
    ],
    example: "\
- amazon.aws.cloudformation_info:
    stack_name: network
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

/// Their keys are the user's own names.
const VERBATIM: &[&str] = &[
    "stack_outputs",
    "stack_parameters",
    "stack_policy",
    "stack_resources",
    "stack_tags",
    "stack_template",
];

options! {
    struct Options {
        /// A stack's name or ARN; a deleted stack answers to its ARN. Without it, every stack.
        stack_name: Option<String>,
        /// Everything that the options below add.
        all_facts: bool => default("false"),
        /// Adds `stack_events`, newest first.
        stack_events: bool => default("false"),
        /// Adds `stack_template`: a mapping if the template is JSON, and text otherwise.
        stack_template: bool => default("false"),
        /// Adds `stack_resource_list`, and `stack_resources`, from logical to physical ids.
        stack_resources: bool => default("false"),
        /// Adds `stack_policy`.
        stack_policy: bool => default("false"),
        /// Adds `stack_change_sets`, each with its changes.
        stack_change_sets: bool => default("false"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let stacks: Vec<Stack> = match filled(options.stack_name.as_deref()) {
        Some(arn) if arn.starts_with("arn:") => {
            Vec::from_iter(stack::describe(context, arn).await?)
        }
        Some(name) => Vec::from_iter(stack::find(context, name).await?),
        None => context.read_all(&cloudformation::DESCRIBE_STACKS, json!({})).await?,
    };
    let mut found = Map::new();
    for stack in stacks {
        let facts = facts(context, &options, &stack).await?;
        found.insert(stack.stack_name.clone(), snake_keys(facts, VERBATIM).into());
    }
    context.report("cloudformation", found);
    Ok(())
}

/// By ARN, so that a stack that is deleted meanwhile still answers.
async fn facts(
    context: &Reader<'_>,
    options: &Options,
    stack: &Stack,
) -> Result<Map<String, Value>> {
    let (id, deployed) = (&stack.stack_id, Deployed::of(&stack.stack_id));
    let body = match options.all_facts || options.stack_template {
        true => Some(deployed.text(context).await?.unwrap_or_default()),
        false => None,
    };
    let parsed = body.and_then(|body| Template::parse(body, id).ok());
    outputs::conceal(context, stack, &deployed, parsed.as_ref()).await?;
    let mut facts = members(json!({
        "stack_description": stack.whole,
        "stack_outputs": stack.outputs(),
        "stack_parameters": stack.parameters(),
        "stack_tags": Value::from(&stack.tags),
    }));
    if options.all_facts || options.stack_resources {
        let resources = stack::resources(context, id).await?;
        let ids =
            resources.iter().map(|it| (&it.logical_resource_id, it.physical_resource_id.clone()));
        facts.insert("stack_resources".into(), ids.collect());
        let list = resources.into_iter().map(|one| one.whole);
        facts.insert("stack_resource_list".into(), list.collect());
    }
    if let Some(body) = body {
        let is_secret = parsed.as_ref().is_none_or(secrecy::hides_anything);
        let template: Value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        if is_secret {
            context.conceal(template.clone());
        }
        facts.insert("stack_template".into(), template);
    }
    if options.all_facts || options.stack_policy {
        facts.insert("stack_policy".into(), members(policy::read(context, id).await?).into());
    }
    if options.all_facts || options.stack_events {
        let call = &cloudformation::DESCRIBE_STACK_EVENTS;
        let events: Vec<Value> = context.read_all(call, json!({"StackName": id})).await?;
        facts.insert("stack_events".into(), events.into());
    }
    if options.all_facts || options.stack_change_sets {
        facts.insert("stack_change_sets".into(), change_sets(context, id).await?.into());
    }
    Ok(facts)
}

async fn change_sets(context: &Reader<'_>, stack_id: &str) -> Result<Vec<Map<String, Value>>> {
    let mut described = Vec::new();
    for summary in change_set::list(context, stack_id).await? {
        let (call, id) = (&cloudformation::DESCRIBE_CHANGE_SET, &summary.change_set_id);
        // One that was executed or deleted since it was listed is gone.
        let found = context.find::<Map<String, Value>>(call, json!({"ChangeSetName": id})).await?;
        let Some(mut description) = found else { continue };
        // Upstream gives every field, with null for those that AWS leaves out.
        for member in call.output.members {
            description.entry(member.name).or_insert(Value::Null);
        }
        if description.shift_remove("NextToken").is_some_and(|token| !token.is_null()) {
            let changes = change_set::changes(context, id).await?;
            description
                .insert("Changes".into(), changes.into_iter().map(|one| one.whole).collect());
        }
        described.push(description);
    }
    Ok(described)
}
