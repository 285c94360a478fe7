//! The metrics and expressions that an alarm computes its value from.

use settle_engine::prelude::*;

options! {
    #[derive(Serialize)]
    pub(super) struct Query {
        /// The name by which expressions refer to it.
        id: String,
        /// A metric, and how its points are summed up. Not with `expression`.
        metric_stat: Option<Statistic>,
        /// Metric math, or a Metrics Insights query.
        expression: Option<String>,
        /// Its name in graphs.
        label: Option<String>,
        /// Whether the alarm watches this one. It does if this is left out.
        return_data: Option<bool>,
        /// Seconds for each point of an expression.
        period: Option<u32>,
        /// The account that has the metric.
        account_id: Option<String>,
    }
}

options! {
    #[derive(Serialize)]
    struct Statistic {
        /// The metric.
        metric: Option<Metric>,
        /// Seconds for each point.
        period: u32,
        /// Such as `Sum` or `p99`.
        stat: String,
        /// Only the points that have this unit.
        unit: Option<String>,
    }
}

options! {
    #[derive(Serialize)]
    struct Metric {
        /// Such as `AWS/ECS`.
        namespace: Option<String>,
        /// The metric's name.
        metric_name: String,
        /// All of the metric's dimensions.
        dimensions: Option<Vec<Dimension>>,
    }
}

options! {
    #[derive(Serialize)]
    struct Dimension {
        /// Such as `ServiceName`.
        name: String,
        /// Its value.
        value: String,
    }
}
