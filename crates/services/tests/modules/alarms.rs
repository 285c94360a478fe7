use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "cloudwatch_metric_alarm";

fn busy(more: Value) -> Value {
    let alarm = json!({
        "name": "busy", "namespace": "AWS/ECS", "metric": "CPUUtilization", "statistic": "Average",
        "dimensions": {"ClusterName": "shop", "Shard": 12}, "period": 60, "evaluation_periods": 3,
        "comparison": "GreaterThanThreshold", "threshold": "80",
        "alarm_actions": ["arn:aws:sns:us-east-1:123456789012:a", "arn:aws:sns:us-east-1:123456789012:b"],
    });
    with(alarm, more)
}

#[tokio::test(start_paused = true)]
async fn an_alarm_is_created_changed_and_deleted() {
    let account = Account::new("{}");
    let ran = account.converges(MODULE, busy(json!({"unit": "Percent"}))).await;
    assert_eq!(ran["alarm_arn"], "arn:aws:cloudwatch:us-east-1:123456789012:alarm:busy");
    let ran = account.converges(MODULE, busy(json!({"threshold": 90.5}))).await;
    assert_eq!(ran["diff"]["before"], json!({"unit": "Percent", "threshold": 80.0}));
    assert_eq!((&ran["threshold"], &ran["unit"]), (&json!(90.5), &Value::Null));
    let before = account.count("DescribeAlarms");
    account
        .run(MODULE, busy(json!({"threshold": 90.5, "datapoints_to_alarm": 3})))
        .await
        .unchanged();
    assert_eq!(account.count("DescribeAlarms"), before + 1);
    account.converges(MODULE, json!({"name": "busy", "state": "absent"})).await;
    assert_eq!(account.writes(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_change_does_not_turn_a_silenced_alarms_actions_on() {
    let account = Account::new("{}");
    let silenced = json!({
        "AlarmName": "busy", "MetricName": "Old", "ActionsEnabled": false, "EvaluationPeriods": 1,
    });
    account.ask("PutMetricAlarm", silenced);
    assert_eq!(account.converges(MODULE, busy(json!({}))).await["actions_enabled"], false);
}

#[tokio::test(start_paused = true)]
async fn an_alarm_on_an_expression_is_compared_without_cloudwatchs_defaults() {
    let account = Account::new("{}");
    let metric = json!({"metric": {"namespace": "Shop", "metric_name": "Failed"}, "period": 60, "stat": "Sum"});
    let metrics = json!([
        {"id": "rate", "expression": "failed * 100"},
        {"id": "failed", "metric_stat": metric, "return_data": false},
    ]);
    let alarm = json!({
        "name": "errors", "comparison": "GreaterThanThreshold", "threshold": 0,
        "evaluation_periods": 1, "metrics": metrics,
    });
    assert_eq!(account.converges(MODULE, alarm.clone()).await["metrics"][0]["return_data"], true);
    let ran = account.run(MODULE, with(alarm, json!({"period": 60}))).await;
    ran.ends(Verdict::Refused, &["`metrics` and `period` cannot be combined"]);
}

#[tokio::test(start_paused = true)]
async fn more_alarms_are_listed_than_one_call_takes() {
    let (account, names) =
        (Account::new("{}"), Vec::from_iter((0..130).map(|it| format!("a{it}"))));
    for name in &names {
        account.ask("PutMetricAlarm", json!({"AlarmName": name, "MetricName": "Load"}));
    }
    for arguments in [json!({"alarm_names": names}), json!({"alarm_name_prefix": "a"})] {
        let ran = account.run("cloudwatch_metric_alarm_info", arguments).await.unchanged();
        assert_eq!(ran["metric_alarms"].as_array().unwrap().len(), 130);
    }
    assert_eq!(account.count("DescribeAlarms"), 4);
}
