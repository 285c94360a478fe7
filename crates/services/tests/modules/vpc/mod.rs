mod gateways;
mod nets;
mod route_tables;
mod subnets;

use serde_json::{Value, json};

use crate::account::Account;

/// The operations that clients have called since there were `skipped` calls.
fn calls(account: &Account, skipped: usize) -> Vec<&'static str> {
    account.sandbox.calls().iter().skip(skipped).map(|call| call.operation).collect()
}

/// The same for writes.
fn writes(account: &Account, skipped: usize) -> Vec<&'static str> {
    calls(account, skipped).into_iter().filter(|it| !it.starts_with("Describe")).collect()
}

/// All of one kind in the account, such as `Vpcs`.
fn all(account: &Account, kind: &str) -> Vec<Value> {
    account.ask(&format!("Describe{kind}"), json!({}))[kind].as_array().unwrap().clone()
}

fn lose_first_replies(account: &Account, operations: &[&str]) {
    let lost =
        operations.iter().map(|it| json!({"kind": "lose_reply", "operation": it, "count": 1}));
    account.sandbox.add_faults(&Value::from_iter(lost).to_string()).unwrap();
}
