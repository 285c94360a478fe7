//! The `cloudwatch_metric_alarm` module.

use settle_engine::context::READ_ACCOUNT;
use settle_engine::naming::{pascal_keys, snake_keys};
use settle_engine::prelude::*;
use settle_wire::api::cloudwatch;

use super::query::Query;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudwatch_metric_alarm",
    former_names: &["ec2_metric_alarm"],
    summary: "Creates, changes or deletes an alarm on a metric or on an expression.",
    notes: &["A task describes the whole alarm, so an option that is left out is removed from it. What has no option here stays as it is: an alarm whose actions were turned off remains so."],
    options: Options::OPTIONS,
    returns: &[
        ("alarm_arn", "With `state: present`: its ARN."),
        ("name", "Its name. Every other option comes back too, as CloudWatch shows it."),
        ("actions_enabled", "Whether its actions are turned on."),
        ("state_value", "`OK`, `ALARM` or `INSUFFICIENT_DATA`."),
        ("state_reason", "Why it is in that state."),
        ("last_updated", "When it was last changed."),
    ],
    permissions: &[
        Permission::needed(&cloudwatch::DESCRIBE_ALARMS, "always"),
        Permission::needed(&cloudwatch::PUT_METRIC_ALARM, "creating and changing"),
        Permission::needed(&cloudwatch::DELETE_ALARMS, "`state: absent`"),
        READ_ACCOUNT,
    ],
    example: "\
- amazon.aws.cloudwatch_metric_alarm:
    name: web-is-busy
    namespace: AWS/ECS
    metric_name: CPUUtilization
    dimensions: {ClusterName: shop, ServiceName: web}
    statistic: Average
    period: 60
    evaluation_periods: 5
    comparison: GreaterThanThreshold
    threshold: 80
    alarm_actions: [\"arn:aws:sns:us-east-1:123456789012:pager\"]

- amazon.aws.cloudwatch_metric_alarm:
    name: worker-is-idle
    namespace: AWS/ECS
    metric_name: MemoryUtilization
    dimensions: {ClusterName: shop, ServiceName: worker}
    statistic: Maximum
    period: 300
    evaluation_periods: 12
    comparison: LessThanThreshold
    threshold: 2.5
    alarm_actions: [\"arn:aws:sns:us-east-1:123456789012:chat\"]
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The alarm's name.
        name: String,
        /// Whether the alarm should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// What the alarm means.
        description: Option<String>,
        /// The metric's namespace, such as `AWS/ECS`.
        namespace: Option<String>,
        /// The metric to watch. An alarm needs this or `metrics`.
        metric_name: Option<String> => aliases(&["metric"]),
        /// All of the metric's dimensions, by name.
        dimensions: Option<Tags>,
        /// How the points of one period are summed up.
        statistic: Option<String>
            => choices(&["SampleCount", "Average", "Sum", "Minimum", "Maximum"]),
        /// In place of `statistic`, one such as `p99`.
        extended_statistic: Option<String>,
        /// Seconds in a period.
        period: Option<u32>,
        /// Only the points that have this unit, such as `Percent`.
        unit: Option<String>,
        /// Metrics and expressions on them, in place of the seven options from `namespace` to `unit`.
        metrics: Option<Vec<Query>>,
        /// How a value that breaches stands to `threshold`. An alarm needs it.
        comparison: Option<String> => choices(&[
            "GreaterThanOrEqualToThreshold", "GreaterThanThreshold", "LessThanThreshold",
            "LessThanOrEqualToThreshold"
        ]),
        /// The limit. An alarm needs it.
        threshold: Option<f64>,
        /// How many of the latest periods are looked at. An alarm needs it.
        evaluation_periods: Option<u32>,
        /// How many of those must breach. Otherwise all of them.
        datapoints_to_alarm: Option<u32>,
        /// What a period without points counts as.
        treat_missing_data: String
            => default("missing").choices(&["breaching", "notBreaching", "ignore", "missing"]),
        /// Whether a percentile of very few points can change the state.
        evaluate_low_sample_count_percentile: Option<String> => choices(&["ignore", "evaluate"]),
        /// The ARNs of what to do when it goes off.
        alarm_actions: Option<Vec<String>>,
        /// The same for when it is well again.
        ok_actions: Option<Vec<String>>,
        /// The same for when it has too few points.
        insufficient_data_actions: Option<Vec<String>>,
    }
}

/// Each option, and its member of an alarm.
const MEMBERS: &[(&str, &str)] = &[
    ("description", "AlarmDescription"),
    ("namespace", "Namespace"),
    ("metric_name", "MetricName"),
    ("dimensions", "Dimensions"),
    ("statistic", "Statistic"),
    ("extended_statistic", "ExtendedStatistic"),
    ("period", "Period"),
    ("unit", "Unit"),
    ("metrics", "Metrics"),
    ("comparison", "ComparisonOperator"),
    ("threshold", "Threshold"),
    ("evaluation_periods", "EvaluationPeriods"),
    ("datapoints_to_alarm", "DatapointsToAlarm"),
    ("treat_missing_data", "TreatMissingData"),
    ("evaluate_low_sample_count_percentile", "EvaluateLowSampleCountPercentile"),
    ("alarm_actions", "AlarmActions"),
    ("ok_actions", "OKActions"),
    ("insufficient_data_actions", "InsufficientDataActions"),
];

/// PutMetricAlarm replaces the whole alarm, so it must be given these again.
const WITHOUT_OPTIONS: &[&str] =
    &["ActionsEnabled", "ActionConfiguration", "EvaluationWindow", "WarmUpConfiguration"];

struct Alarm {
    name: String,
    state: State,
    /// As PutMetricAlarm takes it.
    wanted: Map<String, Value>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let it: Options = arguments.parse()?;
    refuse_if(it.name.is_empty(), "`name` is empty")?;
    let queries = it.metrics.iter().flatten().map(|query| pascal_keys(members(json!(query))));
    let mut wanted = members(json!({
        "AlarmDescription": it.description,
        "Namespace": it.namespace,
        "MetricName": it.metric_name,
        "Dimensions": it.dimensions.map(|it| it.to_pairs("Name", "Value")),
        "Statistic": it.statistic,
        "ExtendedStatistic": it.extended_statistic,
        "Period": it.period,
        "Unit": it.unit,
        "Metrics": Vec::from_iter(queries),
        "ComparisonOperator": it.comparison,
        "Threshold": it.threshold,
        "EvaluationPeriods": it.evaluation_periods,
        "DatapointsToAlarm": it.datapoints_to_alarm,
        "TreatMissingData": it.treat_missing_data,
        "EvaluateLowSampleCountPercentile": it.evaluate_low_sample_count_percentile,
        "AlarmActions": it.alarm_actions,
        "OKActions": it.ok_actions,
        "InsufficientDataActions": it.insufficient_data_actions,
    }));
    wanted.retain(|_, value| !is_empty(value));
    if it.state == State::Present {
        check(&wanted)?;
    }
    drive(context, &Alarm { name: it.name, state: it.state, wanted }).await
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || *value == json!([])
}

fn check(wanted: &Map<String, Value>) -> Result<()> {
    let has = |member: &str| wanted.contains_key(member);
    let fault = "An alarm needs `comparison`, `threshold` and `evaluation_periods`";
    refuse_if(
        !["ComparisonOperator", "Threshold", "EvaluationPeriods"].into_iter().all(has),
        fault,
    )?;
    if has("Metrics") {
        let misfit = MEMBERS[1..8].iter().find(|(_, member)| has(member));
        return misfit.map_or(Ok(()), |(option, _)| {
            Err(Finding::refused(format!("`metrics` and `{option}` cannot be combined")))
        });
    }
    let fault = "An alarm needs `metrics`, or else `namespace`, `metric_name` and `period`";
    refuse_if(!["Namespace", "MetricName", "Period"].into_iter().all(has), fault)?;
    let fault = "An alarm on one metric needs either `statistic` or `extended_statistic`";
    refuse_if(has("Statistic") == has("ExtendedStatistic"), fault)
}

/// By option, without order and without CloudWatch's defaults.
fn meaning(alarm: &Map<String, Value>) -> Map<String, Value> {
    let is_default = |member: &str, value: &Value| match member {
        "DatapointsToAlarm" => alarm.get("EvaluationPeriods") == Some(value),
        "TreatMissingData" => value == "missing",
        _ => is_empty(value),
    };
    let shown = |(option, member): &(&str, &str)| {
        let value = alarm.get(*member).filter(|value| !is_default(member, value))?;
        let value = if *member == "Threshold" { value.as_f64().into() } else { normal(value) };
        Some(((*option).to_owned(), value))
    };
    MEMBERS.iter().filter_map(shown).collect()
}

fn normal(value: &Value) -> Value {
    match value {
        Value::Array(items) => unordered(items.iter().map(normal).collect()).into(),
        Value::Object(members) => (members.iter())
            .filter(|(key, value)| !is_empty(value) && (*key != "ReturnData" || **value != true))
            .map(|(key, value)| (key.clone(), normal(value)))
            .collect(),
        _ => value.clone(),
    }
}

impl Driven for Alarm {
    fn describe(&self) -> Description {
        let name = &self.name;
        let identity = json!({"AlarmName": name, "AlarmNames": [name]});
        Description {
            id: "AlarmArn",
            arn: Some(("cloudwatch", format!("alarm:{name}"))),
            ..Description::new("alarm", name, Thing::Alarm, identity)
        }
        .living(self.state, &cloudwatch::PUT_METRIC_ALARM, &cloudwatch::DELETE_ALARMS)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let input = json!({"AlarmNames": [self.name]});
        let listed: Vec<Item> = reader.read_all(&cloudwatch::DESCRIBE_ALARMS, input).await?;
        Ok(listed.into_iter().next().map(Held::new))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let kept = held.members.iter().filter(|(member, _)| WITHOUT_OPTIONS.contains(&&***member));
        let mut input = self.wanted.clone();
        input.extend(kept.map(|(member, value)| (member.clone(), value.clone())));
        let field = Field::several("alarm", meaning(&held.members), meaning(&self.wanted));
        Ok(vec![field.sent_as(input).set_by(&cloudwatch::PUT_METRIC_ALARM)])
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Absent || after.members.is_empty() {
            return;
        }
        let more = [
            ("name", "AlarmName"),
            ("metric", "MetricName"),
            ("alarm_arn", "AlarmArn"),
            ("actions_enabled", "ActionsEnabled"),
            ("last_updated", "AlarmConfigurationUpdatedTimestamp"),
            ("state_value", "StateValue"),
            ("state_reason", "StateReason"),
        ];
        for (key, member) in MEMBERS.iter().chain(&more) {
            context.report(key, after.member(member).clone());
        }
        let queries = after.member("Metrics").as_array().into_iter().flatten();
        let queries = queries.map(|query| snake_keys(members(query.clone()), &[]));
        context.report("metrics", Value::from_iter(queries));
    }
}
