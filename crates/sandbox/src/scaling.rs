//! Application Auto Scaling. Policies are kept and never act, but an ECS service is moved to within
//! its target's limits when they are set.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::ecs::Ecs;
use crate::elb::Elb;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;

const MOST_POLICIES: usize = 50;

/// By resource and dimension.
#[derive(Clone, Default)]
pub struct Scaling(BTreeMap<(String, String), Target>);

#[derive(Clone)]
struct Target {
    shown: Value,
    policies: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    service_namespace: String,
    resource_id: String,
    resource_ids: Vec<String>,
    scalable_dimension: String,
    policy_name: String,
    policy_names: Vec<String>,
    min_capacity: Option<u64>,
    max_capacity: Option<u64>,
    next_token: Option<String>,
}

impl Request {
    fn key(&self) -> (String, String) {
        (self.resource_id.clone(), self.scalable_dimension.clone())
    }

    fn selects(&self, (resource, dimension): &(String, String)) -> bool {
        dimension.split(':').next() == Some(&self.service_namespace)
            && ["", resource].contains(&&*self.resource_id)
            && (self.resource_ids.is_empty() || self.resource_ids.contains(resource))
            && ["", dimension].contains(&&*self.scalable_dimension)
    }

    fn not_found(&self, what: &str) -> Fault {
        let Self { service_namespace: space, resource_id: id, scalable_dimension: scaled, .. } =
            self;
        let message = format!(
            "No {what} for service namespace: {space}, resource ID: {id}, scalable dimension: {scaled}"
        );
        Fault::missing("ObjectNotFoundException", message)
    }

    fn page(&self, member: &str, items: Vec<&Value>, context: &Context) -> Reply {
        let page = Page::open(self.next_token.as_deref(), 50, context.page_faults)
            .ok_or_else(|| Fault::new("InvalidNextTokenException", "The token is not valid."))?;
        let (items, token) = page.in_order(items);
        Ok(json!({member: items, "NextToken": token}))
    }
}

fn invalid(message: impl Into<String>) -> Fault {
    Fault::new("ValidationException", message)
}

impl Scaling {
    pub fn call(
        &mut self,
        operation: &str,
        input: &Value,
        ecs: (&mut Ecs, &Elb),
        context: &mut Context,
    ) -> Reply {
        let asked: Request = view(input)?;
        let selected = self.0.iter().filter(|(key, _)| asked.selects(key)).map(|(_, it)| it);
        match operation {
            "DescribeScalableTargets" => {
                asked.page("ScalableTargets", selected.map(|it| &it.shown).collect(), context)
            }
            "DescribeScalingPolicies" => {
                let names = &asked.policy_names;
                let policies = selected.flat_map(|target| &target.policies);
                let named = policies.filter(|(name, _)| names.is_empty() || names.contains(name));
                asked.page("ScalingPolicies", named.map(|(_, it)| it).collect(), context)
            }
            "RegisterScalableTarget" => self.register(&asked, ecs, context),
            "DeregisterScalableTarget" => (self.0.remove(&asked.key()).map(|_| json!({})))
                .ok_or_else(|| asked.not_found("scalable target found")),
            "PutScalingPolicy" => self.put(&asked, input.clone(), context),
            "DeleteScalingPolicy" => (self.0.get_mut(&asked.key()))
                .and_then(|target| target.policies.remove(&asked.policy_name).map(|_| json!({})))
                .ok_or_else(|| asked.not_found("scaling policy found")),
            _ => Err(Fault::unsupported(format!("application-autoscaling:{operation}"))),
        }
    }

    fn register(
        &mut self,
        asked: &Request,
        (ecs, elb): (&mut Ecs, &Elb),
        context: &mut Context,
    ) -> Reply {
        let old = self.0.get(&asked.key()).cloned();
        let held = |member: &str| old.as_ref().and_then(|it| it.shown[member].as_u64());
        let limits = asked.min_capacity.or(held("MinCapacity"));
        let (least, most) =
            limits.zip(asked.max_capacity.or(held("MaxCapacity"))).ok_or_else(|| {
                invalid(
                    "MinCapacity and MaxCapacity are required to register a new scalable target",
                )
            })?;
        if least > most {
            return Err(invalid("Maximum capacity cannot be less than minimum capacity"));
        }
        if asked.service_namespace == "ecs" {
            hold_within(&asked.resource_id, (least, most), (ecs, elb), context)?;
        }
        let resource = format!("scalable-target/{}", context.hex(36));
        let role = "role/aws-service-role/application-autoscaling.amazonaws.com/AWSServiceRole";
        let shown = json!({
            "ServiceNamespace": asked.service_namespace,
            "ResourceId": asked.resource_id,
            "ScalableDimension": asked.scalable_dimension,
            "RoleARN": context.identity.arn("iam", role),
            "CreationTime": context.time(context.now),
            "ScalableTargetARN": context.identity.arn("application-autoscaling", &resource),
        });
        let mut target = old.unwrap_or(Target { shown, policies: BTreeMap::new() });
        (target.shown["MinCapacity"], target.shown["MaxCapacity"]) = (least.into(), most.into());
        let reply = json!({"ScalableTargetARN": target.shown["ScalableTargetARN"]});
        self.0.insert(asked.key(), target);
        Ok(reply)
    }

    fn put(&mut self, asked: &Request, mut policy: Value, context: &mut Context) -> Reply {
        let target = self.0.get_mut(&asked.key());
        let target = target.ok_or_else(|| asked.not_found("scalable target registered"))?;
        let (name, old) = (&asked.policy_name, target.policies.get(&asked.policy_name));
        if old.is_none() && target.policies.len() >= MOST_POLICIES {
            let message = "A scalable target can have at most 50 scaling policies.";
            return Err(Fault::new("LimitExceededException", message));
        }
        if let Some(steps) = policy["StepScalingPolicyConfiguration"].as_object_mut() {
            steps.entry("MetricAggregationType").or_insert("Average".into());
        }
        let (space, id) = (&asked.service_namespace, &asked.resource_id);
        let resource =
            format!("scalingPolicy:{}:resource/{space}/{id}:policyName/{name}", context.uuid());
        let new = json!({
            "PolicyARN": context.identity.arn("autoscaling", &resource),
            "CreationTime": context.time(context.now),
        });
        for member in ["PolicyARN", "CreationTime"] {
            policy[member] = old.unwrap_or(&new)[member].clone();
        }
        policy["Alarms"] = json!([]);
        let reply = json!({"PolicyARN": policy["PolicyARN"], "Alarms": []});
        target.policies.insert(name.clone(), policy);
        Ok(reply)
    }
}

fn hold_within(
    resource: &str,
    (least, most): (u64, u64),
    (ecs, elb): (&mut Ecs, &Elb),
    context: &mut Context,
) -> Result<(), Fault> {
    let ["service", cluster, name] = Vec::from_iter(resource.split('/'))[..] else {
        return Err(invalid("Unsupported service namespace, resource type or scalable dimension"));
    };
    let input = json!({"cluster": cluster, "services": [name]});
    let reply = ecs.call("DescribeServices", &input, elb, context).unwrap_or_default();
    let service = Some(&reply["services"][0]).filter(|it| it["status"] == "ACTIVE");
    let count = service.and_then(|it| it["desiredCount"].as_u64()).ok_or_else(|| {
        Fault::missing("ValidationException", format!("ECS service doesn't exist: {resource}"))
    })?;
    if !(least..=most).contains(&count) {
        let input =
            json!({"cluster": cluster, "service": name, "desiredCount": count.clamp(least, most)});
        ecs.call("UpdateService", &input, elb, context)?;
    }
    Ok(())
}
