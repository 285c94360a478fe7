//! Reads how a load balancer checks its targets, and what lets it reach them.

use settle_engine::prelude::*;
use settle_wire::api::{ec2, elbv2};

use crate::ec2::security_groups;
use crate::ecs::task_view::{self, Task};

pub(crate) const READ_HEALTH_CHECK: Permission =
    Permission::optional(&elbv2::DESCRIBE_TARGET_GROUPS, "a failing health check's path and port");
pub(crate) const READ_BALANCER: Permission =
    Permission::optional(&elbv2::DESCRIBE_LOAD_BALANCERS, "why a health check times out");
pub(crate) const READ_FIREWALL: Permission =
    Permission::optional(&ec2::DESCRIBE_SECURITY_GROUPS, "why a health check times out");
pub(crate) const READ_HOST: Permission =
    Permission::optional(&ec2::DESCRIBE_INSTANCES, "why a health check of an instance times out");

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct HealthCheck {
    pub health_check_protocol: String,
    /// A number, or `traffic-port`.
    pub health_check_port: String,
    pub health_check_path: String,
    pub health_check_interval_seconds: u64,
    pub health_check_timeout_seconds: u64,
    pub healthy_threshold_count: u64,
    pub unhealthy_threshold_count: u64,
    pub matcher: Matcher,
    load_balancer_arns: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Matcher {
    pub http_code: Option<String>,
}

/// A target outside `awsvpc` mode: an EC2 instance, and a port of its own.
#[derive(Debug, Deserialize)]
pub(super) struct Host {
    pub id: String,
    pub port: i64,
}

#[derive(Debug, Deserialize)]
pub(super) struct Firewall {
    /// The load balancer's security groups. A Network Load Balancer may have none.
    pub balancer: Vec<String>,
    pub tasks: Vec<SecurityGroup>,
    /// Set when the groups are those of the tasks' instance.
    pub host: Option<Host>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct SecurityGroup {
    pub group_id: String,
    ip_permissions: Vec<Ingress>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Ingress {
    ip_protocol: String,
    from_port: i64,
    to_port: i64,
    user_id_group_pairs: Vec<SecurityGroup>,
    ip_ranges: Vec<IgnoredAny>,
    ipv6_ranges: Vec<IgnoredAny>,
    prefix_list_ids: Vec<IgnoredAny>,
}

impl Firewall {
    /// The load balancer's addresses are not known, so any range of addresses may hold them.
    pub fn may_admit(&self, port: i64) -> bool {
        self.tasks.iter().flat_map(|group| &group.ip_permissions).any(|rule| {
            let open = match rule.ip_protocol.as_str() {
                "-1" => true,
                "tcp" | "6" => (rule.from_port..=rule.to_port).contains(&port),
                _ => false,
            };
            let ranges = rule.ip_ranges.len() + rule.ipv6_ranges.len() + rule.prefix_list_ids.len();
            let named = |source: &SecurityGroup| self.balancer.contains(&source.group_id);
            open && (ranges > 0 || rule.user_id_group_pairs.iter().any(named))
        })
    }
}

pub(super) async fn health_check(context: &Reader<'_>, group: &str) -> Result<Option<HealthCheck>> {
    let read =
        context.find_all(&elbv2::DESCRIBE_TARGET_GROUPS, json!({"TargetGroupArns": [group]}));
    let groups = context.diagnostic("read the health check", read).await?;
    Ok(groups.flatten().into_iter().flatten().next())
}

/// `None` unless every group that bears on the matter could be read.
pub(super) async fn firewall(
    context: &Reader<'_>,
    check: &HealthCheck,
    groups: &[String],
) -> Result<Option<Firewall>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Balancer {
        #[serde(default)]
        security_groups: Vec<String>,
    }
    if groups.is_empty() || check.load_balancer_arns.is_empty() {
        return Ok(None);
    }
    let reads = async {
        let input = json!({"LoadBalancerArns": check.load_balancer_arns});
        let balancers =
            context.find_all::<Balancer>(&elbv2::DESCRIBE_LOAD_BALANCERS, input).await?;
        let input = json!({"GroupIds": groups});
        let tasks =
            context.find_all::<SecurityGroup>(&ec2::DESCRIBE_SECURITY_GROUPS, input).await?;
        Ok(balancers.zip(tasks).map(|(balancers, tasks)| Firewall {
            balancer: balancers.into_iter().flat_map(|it| it.security_groups).collect(),
            tasks,
            host: None,
        }))
    };
    let firewall = context.diagnostic("check the security groups", reads).await?.flatten();
    Ok(firewall.filter(|firewall| firewall.tasks.len() == groups.len()))
}

/// Where a task is a target, by its own port bindings.
pub(super) async fn host_of(context: &Reader<'_>, task: &Task, port: i64) -> Result<Option<Host>> {
    let mut bindings = task.containers.iter().flat_map(|container| &container.network_bindings);
    let binding = bindings.find(|binding| binding.container_port == port);
    let (Some(binding), Some(arn), Some(cluster)) = (binding, task.host(), task.cluster()) else {
        return Ok(None);
    };
    let read = task_view::ec2_ids(context, cluster, std::slice::from_ref(arn));
    let found = context.diagnostic("find the tasks' instance", read).await?;
    Ok(found.into_iter().flatten().next().map(|(_, id)| Host { id, port: binding.host_port }))
}

pub(super) async fn host_firewall(
    context: &Reader<'_>,
    check: &HealthCheck,
    host: Host,
) -> Result<Option<Firewall>> {
    let read = security_groups::of_instance(context, &host.id);
    let groups = context.diagnostic("read the instance's security groups", read).await?;
    let firewall = firewall(context, check, &groups.unwrap_or_default()).await?;
    Ok(firewall.map(|firewall| Firewall { host: Some(host), ..firewall }))
}
