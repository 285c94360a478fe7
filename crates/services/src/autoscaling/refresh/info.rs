//! The `autoscaling_instance_refresh_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::Pages;
use settle_wire::api::autoscaling::DESCRIBE_INSTANCE_REFRESHES;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.autoscaling_instance_refresh_info",
    former_names: &["ec2_asg_instance_refresh_info"],
    summary: "Describes the instance refreshes of an Auto Scaling group, newest first.",
    notes: &["It gives one page of them. AWS keeps those of the last six weeks."],
    options: Options::OPTIONS,
    returns: &[
        ("instance_refreshes", "The refreshes, with snake-case keys."),
        ("next_token", "What gives the next page, or empty text."),
    ],
    permissions: &[Permission::needed(&DESCRIBE_INSTANCE_REFRESHES, "always")],
    example: "\
- amazon.aws.autoscaling_instance_refresh_info:
    name: web
    max_records: 1
  register: latest
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The group's name.
        name: String => aliases(&["group_name"]),
        /// Only these refreshes.
        ids: Option<Vec<String>> => narrows(),
        /// The most to give, up to 100. Otherwise 50.
        max_records: Option<u32>,
        /// From an earlier result.
        next_token: Option<String>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { name, ids, max_records, next_token } = arguments.parse()?;
    context.unless_foreseen(Thing::AutoScalingGroup, &name)?;
    let input = given(json!({
        "AutoScalingGroupName": name, "InstanceRefreshIds": ids,
        "MaxRecords": max_records, "NextToken": filled(next_token),
    }));
    let (mut pages, mut page) =
        (Pages::new(&DESCRIBE_INSTANCE_REFRESHES, input.into()), Vec::new());
    while let Some(input) = pages.next_input().filter(|_| page.is_empty()).cloned() {
        page = pages.accept(context.read(&DESCRIBE_INSTANCE_REFRESHES, input).await?);
    }
    let token = pages.next_input().and_then(|it| it["NextToken"].as_str()).unwrap_or_default();
    let shown = page.into_iter().map(|it| snake_keys(members(it), &[]));
    context.report("instance_refreshes", shown.collect::<Value>());
    context.report("next_token", token);
    Ok(())
}
