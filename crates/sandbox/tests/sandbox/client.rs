//! A bare client. Its requests go to the sandbox in process, and nowhere else.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use settle_sandbox::{Sandbox, World};
use settle_wire::clock::Clock;
use settle_wire::transport::{HttpOptions, Request, Transport, TransportError};

/// A steady service `web` on revision 1, with `example/web:2` and `:3` to deploy.
pub const SHOP: &str = "
clusters: [{name: default, instances: 3}]
target_groups: [{name: web}, {name: other}, {name: idle, load_balancer: false}]
task_definitions: [{family: web, revisions: 3}]
services: [{name: web, cluster: default, task_definition: 'web:1', desired_count: 2, target_groups: [web]}]
";

pub struct Client {
    pub sandbox: Arc<Sandbox>,
    pub clock: Clock,
    pub key: &'static str,
}

pub fn group_arn(name: &str) -> String {
    format!(
        "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/{name}/0123456789abcdef"
    )
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// The text at `pointer` in each item of a list.
pub fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    items(list).iter().map(|it| it.pointer(pointer).and_then(Value::as_str).unwrap_or("")).collect()
}

impl Client {
    pub fn new(world: &str) -> Self {
        Self::with_speed(world, 1.0)
    }

    pub fn with_speed(world: &str, speed: f64) -> Self {
        let clock = Clock::simulated("2026-01-31T09:00:00Z".parse().unwrap(), 1.0);
        let world = World::parse("world.yml", world).unwrap();
        Self { sandbox: Sandbox::with_speed(world, clock, speed), clock, key: "AKIATEST" }
    }

    pub fn shop(more: &str) -> Self {
        Self::new(&format!("{SHOP}{more}"))
    }

    pub async fn pass(&self, seconds: u64) {
        self.clock.sleep(Duration::from_secs(seconds)).await;
    }

    pub fn request(&self, service: &str, target: Option<&str>, body: String) -> Request {
        let scope = format!("{}/20260131/eu-west-1/{service}/aws4_request", self.key);
        let mut request = http::Request::post("http://127.0.0.1/")
            .header("authorization", format!("AWS4-HMAC-SHA256 Credential={scope}, Signature=0"));
        if let Some(target) = target {
            request = request.header("x-amz-target", target);
        }
        request.body(body.into()).unwrap()
    }

    pub async fn send(&self, request: Request) -> Result<(u16, String), TransportError> {
        let response = self.sandbox.send(request, &HttpOptions::default()).await?;
        Ok((response.status().as_u16(), String::from_utf8(response.body().to_vec()).unwrap()))
    }

    /// The reply, or else the error's code or `lost`.
    pub async fn ecs(&self, operation: &str, input: Value) -> Result<Value, String> {
        let target = format!("AmazonEC2ContainerServiceV20141113.{operation}");
        let sent = self.send(self.request("ecs", Some(&target), input.to_string())).await;
        let (status, body) = sent.map_err(|_| "lost")?;
        let body: Value = body.parse().unwrap();
        if status == 200 { Ok(body) } else { Err(body["__type"].as_str().unwrap().into()) }
    }

    pub async fn elb(&self, parameters: &str) -> (u16, String) {
        let body = format!("Version=2015-12-01&Action={parameters}");
        self.send(self.request("elasticloadbalancing", None, body)).await.unwrap()
    }

    #[track_caller]
    pub fn ask(&self, operation: &str, input: Value) -> Value {
        self.sandbox.ask(operation, input).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, operation: &str, input: Value, words: &str) {
        let fault = self.sandbox.ask(operation, input).unwrap_err().to_string();
        assert!(fault.contains(words), "{fault}");
    }

    /// Updates `web`, and gives its primary deployment's id.
    pub fn update(&self, mut changes: Value) -> String {
        changes["service"] = "web".into();
        let reply = self.ask("UpdateService", changes);
        reply["service"]["deployments"][0]["id"].as_str().unwrap_or("").into()
    }

    pub fn web(&self) -> Value {
        self.ask("DescribeServices", json!({"services": ["web"]}))["services"][0].take()
    }

    pub fn rollout_states(&self) -> Vec<String> {
        each(&self.web()["deployments"], "/rolloutState").into_iter().map(String::from).collect()
    }

    pub fn has_event(&self, words: &str) -> bool {
        each(&self.web()["events"], "/message").iter().any(|message| message.contains(words))
    }

    pub fn tasks(&self, desired_status: &str) -> Value {
        let arns =
            self.ask("ListTasks", json!({"desiredStatus": desired_status}))["taskArns"].take();
        if arns == json!([]) {
            arns
        } else {
            self.ask("DescribeTasks", json!({"tasks": arns}))["tasks"].take()
        }
    }

    pub fn targets(&self, group: &str) -> Value {
        let input = json!({"TargetGroupArn": group_arn(group)});
        self.ask("DescribeTargetHealth", input)["TargetHealthDescriptions"].take()
    }

    /// Each target's reason, or `healthy`, sorted.
    pub fn health(&self, group: &str) -> Vec<String> {
        let targets = self.targets(group);
        let word = |reason: &str| if reason.is_empty() { "healthy" } else { reason }.to_owned();
        let mut words: Vec<_> =
            each(&targets, "/TargetHealth/Reason").into_iter().map(word).collect();
        words.sort();
        words
    }
}
