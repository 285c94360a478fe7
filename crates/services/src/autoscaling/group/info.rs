//! The `autoscaling_group_info` module.

use fancy_regex::Regex;
use settle_engine::arn::target_group_in;
use settle_engine::lookup::side_by_side;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::autoscaling::{DESCRIBE_AUTO_SCALING_GROUPS, DESCRIBE_LIFECYCLE_HOOKS};

use crate::autoscaling::view::Fleet;

/// The most that a call gives.
const PAGE_SIZE: u32 = 100;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.autoscaling_group_info",
    former_names: &["ec2_asg_info", "ec2_asg_facts"],
    summary: "Describes Auto Scaling groups.",
    notes: &["AWS does the search for a whole name that ends in `$`, and for `tags`. Any other `name` takes a call for every 100 groups in the region. Each group that is found takes one more, for its lifecycle hooks."],
    options: Options::OPTIONS,
    returns: &[("results", "The groups, as DescribeAutoScalingGroups gives them, with snake-case keys, `target_group_names` and `lifecycle_hooks`.")],
    permissions: &[
        Permission::needed(&DESCRIBE_AUTO_SCALING_GROUPS, "always"),
        Permission::optional(&DESCRIBE_LIFECYCLE_HOOKS, "`lifecycle_hooks`"),
    ],
    example: "\
- amazon.aws.autoscaling_group_info:
    name: web$
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// A regular expression that the start of a group's name must match.
        name: Option<String> => aliases(&["group_name"]).narrows(),
        /// Tags that a group must have.
        tags: Option<Tags> => narrows(),
    }
}

/// The one name that an expression matches, if it is that plain.
fn whole_name(expression: &str) -> Option<&str> {
    let name = expression.trim_start_matches('^').strip_suffix('$')?;
    filled(Some(name))
        .filter(|name| name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)))
}

async fn described(reader: &Reader<'_>, fleet: Described<Fleet>) -> Result<Option<Item>> {
    let input = json!({"AutoScalingGroupName": fleet.name});
    let Some(hooks) = reader
        .part::<Value>("return the lifecycle hooks", &DESCRIBE_LIFECYCLE_HOOKS, input)
        .await?
    else {
        return Ok(None);
    };
    let names: Value = fleet.target_groups.iter().map(|arn| target_group_in(arn)).collect();
    let configuration = fleet.launch_configuration_name.clone();
    let mut group = snake_keys(fleet.whole, &[]);
    group.extend(configuration.map(|name| ("launch_config_name".to_owned(), name.into())));
    group.insert("target_group_names".into(), names);
    // These keep AWS's own keys.
    let hooks = hooks.and_then(|mut reply| reply.get_mut("LifecycleHooks").map(Value::take));
    group.insert("lifecycle_hooks".into(), hooks.unwrap_or(json!([])));
    Ok(Some(group))
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { name, tags } = arguments.parse()?;
    let (name, tags) = (name.unwrap_or_default(), tags.unwrap_or_default().0);
    let pattern = Regex::new(&format!("^{name}")).map_err(|error| {
        Finding::refused(format!("`name` is not a regular expression: {error}"))
    })?;
    let input = match (whole_name(&name), tags.iter().find(|(_, value)| !value.is_empty())) {
        (Some(name), _) => json!({"AutoScalingGroupNames": [name]}),
        (None, Some((key, value))) => {
            json!({"Filters": [{"Name": format!("tag:{key}"), "Values": [value]}], "MaxRecords": PAGE_SIZE})
        }
        (None, None) => json!({"MaxRecords": PAGE_SIZE}),
    };
    let mut fleets: Vec<Described<Fleet>> =
        context.read_all(&DESCRIBE_AUTO_SCALING_GROUPS, input).await?;
    fleets.retain(|fleet| {
        let has = |(key, value): (&String, &String)| {
            fleet.tags.iter().any(|it| it.key == *key && it.value == *value)
        };
        pattern.is_match(&fleet.name).unwrap_or(false) && tags.iter().all(has)
    });
    let groups =
        side_by_side(fleets.into_iter().map(|it| described(context, it)).collect()).await?;
    context.report("results", groups.into_iter().flatten().collect::<Value>());
    Ok(())
}
