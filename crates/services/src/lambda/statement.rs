//! A statement of a function's policy, in the terms of the call that adds one.

use settle_engine::prelude::*;

const SOURCE_ARN: &str = "aws:SourceArn";
const SOURCE_ACCOUNT: &str = "aws:SourceAccount";
const TOKEN: &str = "lambda:EventSourceToken";

#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Statement {
    pub action: String,
    pub principal: String,
    pub source_arn: Option<String>,
    pub source_account: Option<String>,
    pub event_source_token: Option<String>,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Each key with its value, under whichever operator.
fn conditions(statement: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let operators = statement["Condition"].as_object().into_iter().flat_map(Map::values);
    operators.filter_map(Value::as_object).flatten()
}

impl Statement {
    /// From a statement as GetPolicy shows it, or null.
    pub fn shown(statement: &Value) -> Option<Self> {
        let principal = statement.as_object()?.get("Principal").unwrap_or(&Value::Null);
        let inner = principal.as_object().and_then(|it| it.values().next());
        let condition = |key: &str| {
            conditions(statement).find(|(it, _)| it.eq_ignore_ascii_case(key)).map(|it| text(it.1))
        };
        let shown = Self {
            action: text(&statement["Action"]),
            principal: text(inner.unwrap_or(principal)),
            source_arn: condition(SOURCE_ARN),
            source_account: condition(SOURCE_ACCOUNT),
            event_source_token: condition(TOKEN),
        };
        Some(shown.normal())
    }

    /// The keys of its conditions that no option stands for.
    pub fn other_conditions(statement: &Value) -> Vec<&String> {
        let is_other = |key: &&String| {
            ![SOURCE_ARN, SOURCE_ACCOUNT, TOKEN].iter().any(|it| it.eq_ignore_ascii_case(key))
        };
        conditions(statement).map(|(key, _)| key).filter(is_other).collect()
    }

    /// Lambda stores an account's id as the ARN of its root.
    pub fn normal(&self) -> Self {
        let root = Arn::read(&self.principal).filter(|arn| arn.resource == "root");
        let principal = root.map_or(self.principal.as_str(), |arn| arn.account).to_owned();
        Self { principal, ..self.clone() }
    }

    pub fn input(&self, id: &str) -> Value {
        json!({
            "StatementId": id,
            "Action": self.action,
            "Principal": self.principal,
            "SourceArn": self.source_arn,
            "SourceAccount": self.source_account,
            "EventSourceToken": self.event_source_token,
        })
    }
}
