//! A function's throttles, which outlast it, and the quota behind them.

use settle_engine::prelude::*;
use settle_wire::api::{cloudwatch, lambda};

pub const READ_QUOTA: Permission = Permission::optional(
    &lambda::GET_ACCOUNT_SETTINGS,
    "the account's concurrency, after a throttle",
);
pub const READ_THROTTLES: Permission =
    Permission::optional(&cloudwatch::GET_METRIC_STATISTICS, "whether a function was throttled");

/// Service Quotas takes only a value above the default of 1,000, even from an account that has less.
#[rustfmt::skip]
pub const MORE_QUOTA: &[&str] = &[
    "service-quotas", "request-service-quota-increase", "--service-code", "lambda",
    "--quota-code", "L-B99A9384", "--desired-value", "1001",
];

/// CloudWatch keeps old data only in periods of an hour.
const PERIOD: u32 = 3600;

pub type Span = (Timestamp, Timestamp);

/// As evidence, which a finding can do without.
pub async fn unreserved_concurrency(context: &Reader<'_>) -> Result<Option<u32>> {
    context.diagnostic("read the account's concurrency", read_quota(context)).await
}

/// The executions that no function has reserved.
pub async fn read_quota(context: &Reader<'_>) -> Result<u32> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        account_limit: Limit,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Limit {
        unreserved_concurrent_executions: u32,
    }
    let reply: Reply = context.read(&lambda::GET_ACCOUNT_SETTINGS, json!({})).await?;
    Ok(reply.account_limit.unreserved_concurrent_executions)
}

/// `None` if it could not be read, or if CloudWatch may not have it yet.
pub async fn throttles(
    context: &Reader<'_>,
    function: &str,
    (start, end): Span,
) -> Result<Option<u64>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Point {
        sum: f64,
    }
    /// How long a metric may take to show.
    const LAG: Duration = Duration::from_secs(300);
    let input = json!({
        "Namespace": "AWS/Lambda",
        "MetricName": "Throttles",
        "Dimensions": [{"Name": "FunctionName", "Value": function}],
        "StartTime": start.to_string(),
        "EndTime": end.to_string(),
        "Period": PERIOD,
        "Statistics": ["Sum"],
    });
    let read =
        context.read_member::<Vec<Point>>(&cloudwatch::GET_METRIC_STATISTICS, input, "Datapoints");
    let points = context.diagnostic("read the Throttles metric", read).await?;
    let count = points.map(|points| points.iter().map(|point| point.sum as u64).sum());
    Ok(count.filter(|count| *count > 0 || context.clock().since(start) >= LAG))
}
