//! What a listener or a rule does with a request: as a task gives it, as ELB takes it, and what it
//! means.
#![allow(non_snake_case, reason = "playbooks spell these options as AWS does")]

use std::collections::BTreeMap;

use settle_engine::arn::target_group_in;
use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::elbv2::CREATE_RULE;

const OIDC: &str = "AuthenticateOidcConfig";
const SECRET: &str = "ClientSecret";
const KEEPS_SECRET: &str = "UseExistingClientSecret";

/// The ARNs of target groups, by name.
pub(super) type Groups = BTreeMap<String, String>;

/// A member of the call that creates a rule.
pub(super) const fn member(path: &'static str) -> Kind {
    Kind::Aws(&CREATE_RULE, path)
}

options! {
    #[derive(Serialize)]
    pub(super) struct Action {
        /// What it does, such as `forward`, `redirect`, `fixed-response` or `authenticate-oidc`.
        Type: String,
        /// The target group that `forward` sends to.
        TargetGroupArn: Option<String>,
        /// The same, by name.
        TargetGroupName: Option<String>,
        /// For `forward` to several groups, or with stickiness.
        ForwardConfig: Option<Forward>,
        /// For `redirect`. A part of the URL that is left out stays as it was.
        RedirectConfig: Option<Item> as (member("Actions.RedirectConfig")),
        /// For `fixed-response`.
        FixedResponseConfig: Option<Item> as (member("Actions.FixedResponseConfig")),
        /// For `authenticate-oidc`. Its `ClientSecret` is never printed.
        AuthenticateOidcConfig: Option<Item> as (member("Actions.AuthenticateOidcConfig")),
        /// For `authenticate-cognito`.
        AuthenticateCognitoConfig: Option<Item> as (member("Actions.AuthenticateCognitoConfig")),
        /// For `jwt-validation`.
        JwtValidationConfig: Option<Item> as (member("Actions.JwtValidationConfig")),
        /// Its place among the actions. Otherwise its place in the list.
        Order: Option<u16>,
    }
}

options! {
    #[derive(Serialize)]
    struct Forward {
        /// The groups that share the requests.
        TargetGroups: Option<Vec<Share>>,
        /// Whether a client stays with one group, and for how long.
        TargetGroupStickinessConfig: Option<Item> as (member("Actions.ForwardConfig.TargetGroupStickinessConfig")),
    }
}

options! {
    #[derive(Serialize)]
    struct Share {
        /// The target group.
        TargetGroupArn: Option<String>,
        /// The same, by name.
        TargetGroupName: Option<String>,
        /// Its share of the requests, from 0 to 999. Otherwise 1.
        Weight: Option<u16>,
    }
}

impl Action {
    /// The ARN and the name in each place that takes a target group.
    fn destinations(&self) -> impl Iterator<Item = (Option<&String>, Option<&String>)> {
        let shares = self.ForwardConfig.iter().flat_map(|it| it.TargetGroups.iter().flatten());
        let shares = shares.map(|it| (it.TargetGroupArn.as_ref(), it.TargetGroupName.as_ref()));
        shares.chain([(self.TargetGroupArn.as_ref(), self.TargetGroupName.as_ref())])
    }

    pub fn group_names(&self) -> impl Iterator<Item = &String> {
        self.destinations().filter_map(|(_, name)| name)
    }
}

/// `place` names the list in a message.
pub(super) fn check(actions: &[Action], place: &str) -> Result<()> {
    refuse_if(actions.is_empty(), &format!("{place} has no action"))?;
    for action in actions {
        refuse_if(
            action.destinations().any(|(arn, name)| arn.is_some() && name.is_some()),
            &format!("{place} has both `TargetGroupArn` and `TargetGroupName`"),
        )?;
        refuse_if(
            action.Type == "forward" && action.destinations().all(|it| it == (None, None)),
            &format!("{place} forwards to no target group"),
        )?;
    }
    Ok(())
}

/// A task's actions, with ARNs for the names of groups.
pub(super) struct Actions(Vec<Value>);

impl Actions {
    pub fn new(actions: &[Action], groups: &Groups) -> Self {
        let one = |(place, action): (u16, &Action)| {
            let mut spelled = json!(action);
            // ELB wants each of several actions numbered.
            spelled["Order"] = action.Order.or((actions.len() > 1).then_some(place)).into();
            name_by_arn(&mut spelled, groups);
            pruned(spelled)
        };
        Self((1..).zip(actions).map(one).collect())
    }

    pub fn meaning(&self) -> Value {
        meaning(&json!(self.0))
    }

    /// As a call takes them, in place of the actions that are `held`. ELB takes either a secret or
    /// the word that it is to keep the one that it has.
    pub fn sent(&self, held: &Value) -> Value {
        let has_secret = items(held).iter().any(|it| it[OIDC].is_object());
        let mut actions = self.0.clone();
        for config in actions.iter_mut().filter_map(|it| it.get_mut(OIDC)?.as_object_mut()) {
            let keeps = has_secret && config.get(KEEPS_SECRET) == Some(&Value::Bool(true));
            config.shift_remove(if keeps { SECRET } else { KEEPS_SECRET });
        }
        actions.into()
    }

    /// The field of the listener or the rule that has them. A secret cannot be compared, so one that
    /// is to replace ELB's is always written.
    pub fn field(&self, option: &str, held: Value, mut wanted: Value) -> Field {
        let mut configs = self.0.iter().map(|it| &it[OIDC]);
        let replacing = configs.find(|it| it[SECRET].is_string() && it[KEEPS_SECRET] != true);
        let Some(config) = replacing.filter(|_| held == wanted) else {
            return Field::new(option, held, Some(wanted));
        };
        wanted[SECRET] = config[SECRET].clone();
        Field::new(option, held, Some(wanted)).taken_as(Likeness::Unknown).warning([format!(
            "AWS does not show the `{SECRET}` of {option}, so every run writes it. To keep the one that AWS has, add `{KEEPS_SECRET}: true`."
        )])
    }
}

fn name_by_arn(value: &mut Value, groups: &Groups) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| name_by_arn(it, groups)),
        Value::Object(members) => {
            if let Some(Value::String(name)) = members.shift_remove("TargetGroupName") {
                members.insert("TargetGroupArn".into(), json!(groups.get(&name)));
            }
            members.values_mut().for_each(|it| name_by_arn(it, groups));
        }
        _ => {}
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Without the members that are null or hold nothing, at any depth.
pub(super) fn pruned(value: Value) -> Value {
    let is_empty = |it: &Value| it.is_null() || *it == json!([]) || *it == json!({});
    match value {
        Value::Array(items) => items.into_iter().map(pruned).collect(),
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, it)| (key, pruned(it)));
            members.filter(|(_, it)| !is_empty(it)).collect()
        }
        scalar => scalar,
    }
}

/// The ARNs of the groups that ELB's form of an action forwards to, with their weights.
pub(super) fn shares(action: &Value) -> BTreeMap<&str, u64> {
    let listed = items(&action["ForwardConfig"]["TargetGroups"]);
    let all = if listed.is_empty() { std::slice::from_ref(action) } else { listed };
    (all.iter())
        .filter_map(|it| Some((it["TargetGroupArn"].as_str()?, it["Weight"].as_u64().unwrap_or(1))))
        .collect()
}

/// One form for all the spellings of the same actions: in their order, with groups by name, and
/// without AWS's defaults and secrets.
pub(super) fn meaning(actions: &Value) -> Value {
    let mut actions = Vec::from_iter(items(actions));
    actions.sort_by_key(|it| it["Order"].as_u64());
    actions.into_iter().map(meaning_of_one).collect()
}

fn meaning_of_one(action: &Value) -> Value {
    let session = json!({
        "SessionCookieName": "AWSELBAuthSessionCookie",
        "Scope": "openid",
        "SessionTimeout": 604_800,
        "OnUnauthenticatedRequest": "authenticate",
    });
    let (member, defaults) = match action["Type"].as_str().unwrap_or_default() {
        "forward" => return forwarding(action),
        "redirect" => (
            "RedirectConfig",
            json!({"Protocol": "#{protocol}", "Host": "#{host}", "Port": "#{port}", "Path": "/#{path}", "Query": "#{query}"}),
        ),
        "fixed-response" => {
            ("FixedResponseConfig", json!({"ContentType": "text/plain", "MessageBody": ""}))
        }
        "authenticate-oidc" => (OIDC, session),
        "authenticate-cognito" => ("AuthenticateCognitoConfig", session),
        _ => ("JwtValidationConfig", Value::Null),
    };
    let mut config = members(action[member].clone());
    if text(&config, "Protocol").to_ascii_lowercase().starts_with("http") {
        config["Protocol"] = text(&config, "Protocol").to_ascii_uppercase().into();
    }
    config.retain(|key, it| key != SECRET && key != KEEPS_SECRET && defaults[key] != *it);
    pruned(json!({"Type": action["Type"], member: config}))
}

fn forwarding(action: &Value) -> Value {
    let shares = shares(action);
    let stickiness = &action["ForwardConfig"]["TargetGroupStickinessConfig"];
    // A lone group gets every request, whatever its weight, unless that is 0.
    let most = if shares.len() == 1 { 1 } else { u64::MAX };
    let share = |(arn, weight): (&str, u64)| (target_group_in(arn).into(), weight.min(most).into());
    pruned(json!({
        "Type": "forward",
        "TargetGroups": Item::from_iter(shares.into_iter().map(share)),
        "TargetGroupStickinessConfig": (stickiness["Enabled"] == true).then_some(stickiness),
    }))
}
