//! Lambda's `Throttles` metric, from the world and from custom resources.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Reply, require, view};
use crate::time::{Moment, Seconds};

/// How long a throttle takes to show.
const LAG: Seconds = Seconds::new(60);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ThrottleEntry {
    function: String,
    #[serde(default)]
    at: Seconds,
    count: u32,
}

#[derive(Clone)]
pub struct Throttle {
    /// Its name or its ARN.
    pub function: String,
    pub at: Moment,
    pub count: u32,
}

impl From<ThrottleEntry> for Throttle {
    fn from(ThrottleEntry { function, at, count }: ThrottleEntry) -> Self {
        Self { function, at: Moment::START + at, count }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Request {
    namespace: String,
    metric_name: String,
    #[serde(default)]
    dimensions: Vec<Dimension>,
    start_time: Value,
    end_time: Value,
    period: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Dimension {
    name: String,
    value: String,
}

fn second(time: &Value) -> i64 {
    let spelled = || Some(time.as_str()?.parse::<Timestamp>().ok()?.as_second());
    time.as_f64().map(|it| it as i64).or_else(spelled).unwrap_or_default()
}

pub fn statistics<'a>(
    input: &Value,
    throttles: impl Iterator<Item = &'a Throttle>,
    context: &Context,
) -> Reply {
    let Request { namespace, metric_name, dimensions, start_time, end_time, period } = view(input)?;
    require(period > 0 && period % 60 == 0, "The parameter Period must be a multiple of 60.")?;
    let (start, end) = (second(&start_time), second(&end_time));
    require(start < end, "The parameter StartTime must be less than parameter EndTime.")?;
    let is_throttles = namespace == "AWS/Lambda" && metric_name == "Throttles";
    let mut sums = BTreeMap::<i64, f64>::new();
    for throttle in throttles.filter(|it| is_throttles && it.at + LAG <= context.now) {
        let (name, at) = (
            throttle.function.rsplit(':').next(),
            context.timeline.timestamp(throttle.at).as_second(),
        );
        let asked =
            dimensions.iter().all(|it| it.name == "FunctionName" && Some(&*it.value) == name);
        if asked && (start..end).contains(&at) {
            *sums.entry(at - (at - start) % period).or_default() += f64::from(throttle.count);
        }
    }
    let point = |(at, sum)| json!({"Timestamp": Timestamp::from_second(at).ok().map(|it| it.to_string()), "Sum": sum, "Unit": "Count"});
    Ok(json!({"Label": metric_name, "Datapoints": sums.into_iter().map(point).collect::<Value>()}))
}
