//! Alarms on metrics. No metric has points, so none ever goes off.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;

const MOST_ACTIONS: usize = 5;
const ACTIONS: [&str; 3] = ["AlarmActions", "OKActions", "InsufficientDataActions"];

#[derive(Clone, Default)]
pub struct Alarms(BTreeMap<String, Value>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Selection {
    alarm_names: Vec<String>,
    alarm_name_prefix: String,
    alarm_types: Vec<String>,
    state_value: Option<String>,
    action_prefix: Option<String>,
    children_of_alarm_name: Option<String>,
    parents_of_alarm_name: Option<String>,
    max_records: Option<usize>,
    next_token: Option<String>,
}

fn actions<'a>(alarm: &'a Value, member: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    alarm[member].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn fault_in(alarm: &Value) -> Option<&'static str> {
    let number = |member: &str| alarm[member].as_u64().unwrap_or_default();
    let faults = [
        (
            alarm["Metrics"].is_null() == alarm["MetricName"].is_null(),
            "Exactly one of MetricName and Metrics must be specified.",
        ),
        (
            ![10, 20, 30].contains(&number("Period")) && number("Period") % 60 != 0,
            "Period must be 10, 20, 30 or a multiple of 60",
        ),
        (
            number("DatapointsToAlarm") > number("EvaluationPeriods"),
            "DatapointsToAlarm must be less than or equal to EvaluationPeriods.",
        ),
        (
            ACTIONS.iter().any(|it| actions(alarm, it).count() > MOST_ACTIONS),
            "A state can have at most 5 actions.",
        ),
        (
            ACTIONS.iter().flat_map(|it| actions(alarm, it)).any(|it| !it.starts_with("arn:")),
            "Invalid arn syntax.",
        ),
    ];
    faults.into_iter().find(|(is_fault, _)| *is_fault).map(|(_, message)| message)
}

impl Alarms {
    pub fn call(&mut self, operation: &str, input: &Value, context: &Context) -> Reply {
        match operation {
            "PutMetricAlarm" => self.put(input.clone(), context),
            "DescribeAlarms" => self.describe(view(input)?, context),
            "DeleteAlarms" => {
                let Selection { alarm_names, .. } = view(input)?;
                self.0.retain(|name, _| !alarm_names.contains(name));
                Ok(json!({}))
            }
            _ => Err(Fault::unsupported(format!("cloudwatch:{operation}"))),
        }
    }

    /// Nothing of an earlier alarm of the name is kept.
    fn put(&mut self, mut alarm: Value, context: &Context) -> Reply {
        if let Some(message) = fault_in(&alarm) {
            return Err(Fault::validation(message));
        }
        let (name, now) = (view::<String>(&alarm["AlarmName"])?, context.time(context.now));
        for query in alarm["Metrics"].as_array_mut().into_iter().flatten() {
            query["ReturnData"] = (query["ReturnData"] != false).into();
        }
        for member in ACTIONS.into_iter().chain(["Dimensions"]) {
            let mut items = alarm[member].as_array().cloned().unwrap_or_default();
            items.reverse();
            alarm[member] = items.into();
        }
        alarm["ActionsEnabled"] = (alarm["ActionsEnabled"] != false).into();
        alarm["AlarmArn"] = context.identity.arn("cloudwatch", &format!("alarm:{name}")).into();
        alarm["AlarmConfigurationUpdatedTimestamp"] = now.clone().into();
        alarm["StateUpdatedTimestamp"] = now.into();
        alarm["StateValue"] = "INSUFFICIENT_DATA".into();
        alarm["StateReason"] = "Unchecked: Initial alarm creation".into();
        self.0.insert(name, alarm);
        Ok(json!({}))
    }

    fn describe(&self, asked: Selection, context: &Context) -> Reply {
        if asked.alarm_names.len() > 100 {
            return Err(Fault::validation("AlarmNames can have at most 100 items."));
        }
        // There are no composite alarms, and so no relatives.
        let is_any = asked.children_of_alarm_name.is_none()
            && asked.parents_of_alarm_name.is_none()
            && asked.alarm_types != ["CompositeAlarm"];
        let is_asked = |(name, alarm): &(&String, &Value)| {
            let mut all = ACTIONS.iter().flat_map(|it| actions(alarm, it));
            is_any
                && (asked.alarm_names.is_empty() || asked.alarm_names.contains(name))
                && name.starts_with(&asked.alarm_name_prefix)
                && asked.state_value.as_ref().is_none_or(|state| alarm["StateValue"] == **state)
                && asked
                    .action_prefix
                    .as_ref()
                    .is_none_or(|start| all.any(|it| it.starts_with(start)))
        };
        let size = asked.max_records.unwrap_or(50);
        let page = Page::open(asked.next_token.as_deref(), size, context.page_faults)
            .ok_or_else(|| Fault::new("InvalidNextToken", "The next token is not valid."))?;
        let found = self.0.iter().filter(is_asked).map(|(name, alarm)| (name.clone(), alarm));
        let (alarms, token) = page.cut(found);
        Ok(json!({"MetricAlarms": alarms, "CompositeAlarms": [], "NextToken": token}))
    }
}
