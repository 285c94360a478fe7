//! The `cloudwatch_metric_alarm_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::cloudwatch;
use settle_wire::{Pages, batch_size};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudwatch_metric_alarm_info",
    former_names: &[],
    summary: "Describes alarms.",
    notes: &[],
    options: Options::OPTIONS,
    returns: &[("metric_alarms", "The alarms, as DescribeAlarms gives them, with snake-case keys.")],
    permissions: &[Permission::needed(&cloudwatch::DESCRIBE_ALARMS, "always")],
    example: "\
- amazon.aws.cloudwatch_metric_alarm_info:
    alarm_name_prefix: web-
    state_value: ALARM
  register: ringing
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only the alarms of these names.
        alarm_names: Option<Vec<String>>,
        /// Only those whose names start with this. Not with `alarm_names`.
        alarm_name_prefix: Option<String>,
        /// The kind of alarm to list.
        alarm_type: String => default("MetricAlarm").choices(&["CompositeAlarm", "MetricAlarm"]),
        /// Only those that this composite alarm watches, of both kinds.
        children_of_alarm_name: Option<String>,
        /// Only the composite alarms that watch this one.
        parents_of_alarm_name: Option<String>,
        /// Only those in this state.
        state_value: Option<String> => choices(&["OK", "ALARM", "INSUFFICIENT_DATA"]),
        /// Only those with an action whose ARN starts with this.
        action_prefix: Option<String>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let (it, operation): (Options, _) = (arguments.parse()?, &cloudwatch::DESCRIBE_ALARMS);
    let (names, prefix) = (it.alarm_names.unwrap_or_default(), filled(it.alarm_name_prefix));
    let fault = "`alarm_names` and `alarm_name_prefix` cannot be combined";
    refuse_if(!names.is_empty() && prefix.is_some(), fault)?;
    let (children, parents) = (filled(it.children_of_alarm_name), filled(it.parents_of_alarm_name));
    let mut input = given(json!({
        "AlarmNamePrefix": prefix,
        // CloudWatch takes no type beside a relative.
        "AlarmTypes": (children.is_none() && parents.is_none()).then_some([it.alarm_type]),
        "ChildrenOfAlarmName": children,
        "ParentsOfAlarmName": parents,
        "StateValue": it.state_value,
        "ActionPrefix": filled(it.action_prefix),
        "MaxRecords": 100,
    }));
    let mut alarms = Vec::new();
    let batches = names.chunks(batch_size(operation)).map(Some);
    for batch in batches.chain(names.is_empty().then_some(None)) {
        input.extend(given(json!({"AlarmNames": batch})));
        let mut pages = Pages::new(operation, input.clone().into());
        while let Some(input) = pages.next_input().cloned() {
            let mut reply: Value = context.read(operation, input).await?;
            let composite = reply["CompositeAlarms"].take();
            alarms.extend(pages.accept(reply));
            alarms.extend(composite.as_array().into_iter().flatten().cloned());
        }
    }
    context.report("metric_alarms", Value::from_iter(alarms.into_iter().map(members).map(plain)));
    Ok(())
}
