//! What a deployment runs. A change to it starts a new deployment.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::settings::{Balancer, Settings};
use crate::ecs::definitions::{Definition, NetworkMode};
use crate::ecs::launch::Launch;
use crate::ecs::tags::Tags;
use crate::ecs::tasks::Route;
use crate::elb::{Elb, TargetType};
use crate::fault::{Fault, require};

/// The members, besides the task definition and the launch settings, that belong to a revision.
const MEMBERS: [&str; 7] = [
    "gatewayConnectors",
    "monitoring",
    "loadBalancers",
    "serviceRegistries",
    "serviceConnectConfiguration",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
];

#[derive(Clone)]
pub struct Revision {
    pub definition: Arc<Definition>,
    pub definition_tags: Tags,
    pub launch: Launch,
    pub routes: Vec<Route>,
    pub members: Map<String, Value>,
}

impl Revision {
    /// `serving` holds the routes that carry traffic now, which a blue/green deployment avoids.
    pub fn new(
        (definition, definition_tags): (Arc<Definition>, Tags),
        settings: &Settings,
        serving: &[Route],
        elb: &Elb,
    ) -> Result<Self, Fault> {
        let mut routes = Vec::new();
        for balancer in &settings.load_balancers {
            check_port(balancer, &definition)?;
            let Some(arn) = &balancer.target_group_arn else { continue };
            let main = route(arn, balancer, &definition, elb)?;
            if !settings.rollout.is_blue_green() {
                routes.push(main);
                continue;
            }
            let alternate = balancer.advanced_configuration.alternate_target_group_arn.as_ref();
            let alternate = alternate.ok_or_else(|| {
                Fault::invalid("This deployment strategy needs an alternateTargetGroupArn.")
            })?;
            let alternate = route(alternate, balancer, &definition, elb)?;
            let main_serves = serving.iter().any(|route| route.group.arn == *arn);
            routes.push(if main_serves { alternate } else { main });
        }
        for route in &mut routes {
            let port = route.group.health_check.port.unwrap_or(route.port);
            route.is_blocked = !elb.reaches(settings.launch.security_groups(), port);
        }
        let members = (MEMBERS.iter())
            .filter_map(|name| Some(((*name).into(), settings.document.get(name)?.clone())))
            .collect();
        Ok(Self { definition, definition_tags, launch: settings.launch.clone(), routes, members })
    }

    /// The first member of `other` that calls for a deployment, as AWS's refusals name it.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.definition.arn != other.definition.arn, "task definition"),
            (self.launch.network != other.launch.network, "network parameters"),
            (self.launch.platform_version != other.launch.platform_version, "platform version"),
            (self.members != other.members, "load balancers"),
        ];
        differences.iter().find(|(differs, _)| *differs).map(|(_, name)| *name)
    }

    /// Puts a service's settings back to this revision's.
    pub fn restore(&self, settings: &mut Settings) {
        let mut document = crate::ecs::members(&settings.document);
        document.retain(|name, _| !MEMBERS.contains(&&**name));
        document.extend(self.members.clone());
        document.insert("taskDefinition".into(), json!(self.definition.arn));
        if let Ok(restored) = Settings::read(document.into()) {
            *settings = restored;
        }
        settings.set_launch(self.launch.clone());
    }
}

impl Settings {
    /// Keeps launch settings as they were resolved, so that a cluster's later default has no say.
    pub fn set_launch(&mut self, launch: Launch) {
        if let (Value::Object(document), Value::Object(resolved)) =
            (&mut self.document, json!(launch))
        {
            document.shift_remove("capacityProviderStrategy");
            document.extend(resolved);
        }
        self.launch = launch;
    }
}

fn check_port(balancer: &Balancer, definition: &Definition) -> Result<(), Fault> {
    let Balancer { container_name: name, container_port: port, .. } = balancer;
    require(
        balancer.target_group_arn.is_some() != balancer.load_balancer_name.is_some(),
        "Specify exactly one of loadBalancerName and targetGroupArn.",
    )?;
    let container = definition.spec.containers.iter().find(|container| container.name == *name);
    let container = container.ok_or_else(|| {
        Fault::invalid(format!("The container {name} does not exist in the task definition."))
    })?;
    require(
        container.maps(*port),
        format!("The container {name} did not have a container port {port} defined."),
    )
}

fn route(
    arn: &str,
    balancer: &Balancer,
    definition: &Definition,
    elb: &Elb,
) -> Result<Route, Fault> {
    let group = elb.find(arn).map_err(|_| {
        Fault::missing(
            "InvalidParameterException",
            format!("The target group {arn} does not exist."),
        )
    })?;
    let mode = definition.spec.network_mode;
    let (kind, mode_name) = (json!(group.target_type), json!(mode));
    require(
        (group.target_type == TargetType::Ip) == (mode == NetworkMode::Awsvpc),
        format!(
            "The provided target group {arn} has target type {}, which is incompatible with the {} \
             network mode specified in the task definition.",
            kind.as_str().unwrap_or_default(),
            mode_name.as_str().unwrap_or_default(),
        ),
    )?;
    let container = balancer.container_name.clone();
    Ok(Route { group: group.clone(), container, port: balancer.container_port, is_blocked: false })
}
