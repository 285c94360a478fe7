//! Health checks, which a world only names, and which always pass.

use serde_json::{Value, json};

use super::{Route53, marked_page, no_such, text};
use crate::context::Context;
use crate::fault::{Fault, Reply};

fn describe(id: &str) -> Value {
    let config = json!({
        "Type": "HTTP", "IPAddress": "192.0.2.1", "Port": 80, "RequestInterval": 30,
        "FailureThreshold": 3,
    });
    json!({"Id": id, "CallerReference": id, "HealthCheckConfig": config, "HealthCheckVersion": 1})
}

impl Route53 {
    pub(super) fn check(&self, id: &str) -> Reply {
        match self.health_checks.iter().any(|it| it == id) {
            true => Ok(describe(id)),
            false => Err(no_such("NoSuchHealthCheck", "health check", id)),
        }
    }

    pub(super) fn on_checks(&self, operation: &str, input: &Value, context: &Context) -> Reply {
        let named = self.check(text(input, "HealthCheckId"));
        match operation {
            "GetCheckerIpRanges" => Ok(json!({"CheckerIpRanges": ["198.51.100.0/26"]})),
            "GetHealthCheckCount" => Ok(json!({"HealthCheckCount": self.health_checks.len()})),
            "ListHealthChecks" => {
                let all = self.health_checks.iter().map(|id| describe(id)).collect();
                marked_page("HealthChecks", all, input, context)
            }
            "GetHealthCheck" => Ok(json!({"HealthCheck": named?})),
            "GetHealthCheckLastFailureReason" => named.map(|_| json!({"HealthCheckObservations": []})),
            "GetHealthCheckStatus" => named.map(|_| {
                let status = "Success: HTTP Status Code 200, OK";
                let report = json!({"Status": status, "CheckedTime": context.time(context.now)});
                let seen = json!({"Region": "us-east-1", "IPAddress": "198.51.100.1", "StatusReport": report});
                json!({"HealthCheckObservations": [seen]})
            }),
            _ => Err(Fault::unsupported(format!("route53:{operation}"))),
        }
    }
}
