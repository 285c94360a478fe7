//! The security groups that let a load balancer reach its targets, or do not.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Elb;

/// Every load balancer's.
pub const SECURITY_GROUP: &str = "sg-0a1b0a1b0a1b0a1b0";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ingress {
    port: u16,
    /// A security group's id, or a range of addresses.
    from: String,
}

impl Ingress {
    fn is_range(&self) -> bool {
        self.from.contains('/')
    }

    /// A group that the world gives no rules admits everything.
    pub fn describe(rules: Option<&[Self]>) -> Value {
        let one = |rule: &Self| {
            let groups = Vec::from_iter((!rule.is_range()).then(|| json!({"GroupId": rule.from})));
            let ranges = Vec::from_iter(rule.is_range().then(|| json!({"CidrIp": rule.from})));
            json!({
                "IpProtocol": "tcp",
                "FromPort": rule.port,
                "ToPort": rule.port,
                "UserIdGroupPairs": groups,
                "IpRanges": ranges,
            })
        };
        let open = json!([{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]);
        rules.map_or(open, |rules| rules.iter().map(one).collect())
    }
}

impl Elb {
    pub fn reaches(&self, groups: &[String], port: u16) -> bool {
        let admits =
            |rule: &Ingress| rule.port == port && (rule.is_range() || rule.from == SECURITY_GROUP);
        let open =
            |id: &String| self.firewalls.get(id).is_none_or(|rules| rules.iter().any(admits));
        groups.is_empty() || groups.iter().any(open)
    }
}
