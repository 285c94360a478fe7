//! Whether the provider framework may ask Lambda about its handler.

use serde_json::Value;
use wildmatch::WildMatch;

use super::{Graph, Id, ending};
use crate::Truth;
use crate::evaluate::{call, items};

const ACTION: &str = "lambda:getfunction";
/// AWS's own policies that are usual on a function's role and allow no call to Lambda.
const WITHOUT_IT: &[&str] = &[
    "/AWSLambdaBasicExecutionRole",
    "/AWSLambdaVPCAccessExecutionRole",
    "/AWSXRayDaemonWriteAccess",
    "/CloudWatchLambdaInsightsExecutionRolePolicy",
];

/// IAM takes one value wherever it takes a list.
fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn any(truths: impl IntoIterator<Item = Truth>) -> Truth {
    truths.into_iter().max().unwrap_or(Truth::False)
}

impl Graph<'_> {
    /// The framework's role, if the templates show that it lacks lambda:GetFunction on the handler.
    pub fn role_without_get_function(&self, function: Id, handler: Option<Id>) -> Option<Id> {
        let role = self.target(self.nodes[function].property("Role"))?;
        let node = Some(&self.nodes[role]).filter(|node| node.kind == "AWS::IAM::Role")?;
        let allows = |holder: &Value| self.allows(&holder["PolicyDocument"], handler);
        let inline = one_or_many(node.property("Policies")).iter().map(allows);
        let managed = one_or_many(node.property("ManagedPolicyArns")).iter().map(|arn| {
            let is_plain = |name: &str| WITHOUT_IT.iter().any(|known| name.ends_with(known));
            match (self.target(arn), ending(arn)) {
                (Some(policy), _) => allows(&self.nodes[policy].properties),
                (None, Some(name)) if is_plain(name) => Truth::False,
                _ => Truth::Unknown,
            }
        });
        let attachments = [
            ("AWS::IAM::Policy", "Roles"),
            ("AWS::IAM::ManagedPolicy", "Roles"),
            ("AWS::IAM::RolePolicy", "RoleName"),
        ];
        let attached = attachments.into_iter().flat_map(|(kind, roles)| {
            self.of_kind(kind).filter(move |it| self.targets(it.property(roles)).contains(&role))
        });
        let attached = attached.map(|policy| allows(&policy.properties));
        (any(inline.chain(managed).chain(attached)) == Truth::False).then_some(role)
    }

    fn allows(&self, document: &Value, handler: Option<Id>) -> Truth {
        let Some(statements) = document.get("Statement") else { return Truth::Unknown };
        any(one_or_many(statements).iter().map(|statement| {
            if call(statement).is_some() || statement.get("NotAction").is_some() {
                return Truth::Unknown;
            }
            let names_it = any(one_or_many(&statement["Action"]).iter().map(|action| {
                let matches = |name: &str| WildMatch::new(&name.to_lowercase()).matches(ACTION);
                action.as_str().map_or(Truth::Unknown, |name| matches(name).into())
            }));
            let covers = |resource: &Value| match (self.target(resource), handler) {
                (Some(named), Some(handler)) => (named == handler).into(),
                _ => Truth::Unknown,
            };
            let on_handler = match &statement["Resource"] {
                list @ Value::Array(_) => any(items(list).iter().map(covers)),
                one => covers(one),
            };
            Truth::from(statement["Effect"] != "Deny").min(names_it).min(on_handler)
        }))
    }
}
