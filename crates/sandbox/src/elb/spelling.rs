//! Actions and conditions, in the words in which ELB stores them.

use serde_json::{Value, json};

use crate::fault::Fault;

const OIDC: &str = "AuthenticateOidcConfig";
/// The conditions whose values ELB takes in either of two places, and shows in both.
const TWICE: [(&str, &str); 2] =
    [("host-header", "HostHeaderConfig"), ("path-pattern", "PathPatternConfig")];

fn fill(given: &mut Value, defaults: Value) {
    for (key, value) in defaults.as_object().into_iter().flatten() {
        if given[key].is_null() {
            given[key] = value.clone();
        }
    }
}

/// With ELB's defaults, and without its secret.
pub fn action(mut action: Value) -> Value {
    let session = json!({
        "OnUnauthenticatedRequest": "authenticate",
        "Scope": "openid",
        "SessionCookieName": "AWSELBAuthSessionCookie",
        "SessionTimeout": 7 * 24 * 3600,
    });
    match action["Type"].as_str().unwrap_or_default() {
        "forward" => {
            let lone = json!([{"TargetGroupArn": action["TargetGroupArn"]}]);
            let config = &mut action["ForwardConfig"];
            fill(
                config,
                json!({"TargetGroups": lone, "TargetGroupStickinessConfig": {"Enabled": false}}),
            );
            let groups = config["TargetGroups"].as_array_mut().into_iter().flatten();
            groups.for_each(|group| fill(group, json!({"Weight": 1})));
            if config["TargetGroups"][1].is_null() {
                action["TargetGroupArn"] = config["TargetGroups"][0]["TargetGroupArn"].clone();
            }
        }
        "redirect" => fill(
            &mut action["RedirectConfig"],
            json!({"Host": "#{host}", "Path": "/#{path}", "Port": "#{port}", "Protocol": "#{protocol}", "Query": "#{query}"}),
        ),
        "authenticate-cognito" => fill(&mut action["AuthenticateCognitoConfig"], session),
        "authenticate-oidc" => {
            fill(&mut action[OIDC], session);
            let config = action[OIDC].as_object_mut().into_iter();
            config.for_each(|it| it.retain(|key, _| !key.ends_with("ClientSecret")));
        }
        _ => {}
    }
    action
}

/// `before` are the actions that they replace.
pub fn actions(given: Vec<Value>, before: &[Value]) -> Result<Vec<Value>, Fault> {
    let is_last = |it: &&Value| {
        matches!(it["Type"].as_str(), Some("forward" | "redirect" | "fixed-response"))
    };
    if given.iter().filter(is_last).count() != 1 {
        let message = "Exactly one forward, redirect or fixed-response action must be specified";
        return Err(Fault::new("InvalidLoadBalancerAction", message));
    }
    if given.len() > 1 && given.iter().any(|it| it["Order"].is_null()) {
        return Err(Fault::validation("An order must be specified for each of several actions"));
    }
    for config in given.iter().filter_map(|it| it.get(OIDC)) {
        let keeps = config["UseExistingClientSecret"] == true;
        if keeps == config["ClientSecret"].is_string()
            || (keeps && before.iter().all(|it| it[OIDC].is_null()))
        {
            let message = "You must either specify a client secret or use the existing one";
            return Err(Fault::new("InvalidLoadBalancerAction", message));
        }
    }
    Ok(given.into_iter().map(action).collect())
}

pub fn condition(mut condition: Value) -> Value {
    if let Some((_, config)) = TWICE.iter().find(|(field, _)| condition["Field"] == *field) {
        let values = condition.get("Values").unwrap_or(&condition[config]["Values"]).clone();
        (condition[config]["Values"], condition["Values"]) = (values.clone(), values);
    }
    condition
}

pub fn conditions(given: Vec<Value>) -> Result<Vec<Value>, Fault> {
    let is_twice = |it: &Value| {
        it["Values"].is_array() && TWICE.iter().any(|(_, config)| it[config]["Values"].is_array())
    };
    if given.iter().any(is_twice) {
        return Err(Fault::validation("A condition cannot have both Values and a Config"));
    }
    let stored = Vec::from_iter(given.into_iter().map(condition));
    let configs = stored.iter().filter_map(Value::as_object).flat_map(|it| it.values());
    if configs.filter_map(|it| it["Values"].as_array()).map(Vec::len).sum::<usize>() > 5 {
        return Err(Fault::validation("A rule can only have '5' condition values"));
    }
    Ok(stored)
}

/// The ARNs of the groups that stored actions forward to.
pub fn target_groups(actions: &[Value]) -> impl Iterator<Item = &str> {
    let lists = actions.iter().filter_map(|it| it["ForwardConfig"]["TargetGroups"].as_array());
    lists.flatten().filter_map(|it| it["TargetGroupArn"].as_str())
}
