//! Calls that no module makes on purpose. A probe holds only the question. The answer that it
//! expects is the table's.

use serde_json::{Value, json};
use settle_engine::context::{Context, Thing};
use settle_engine::finding::Result;
use settle_engine::patience;
use settle_wire::api::{
    cloudformation, ec2, ecr, ecs, elbv2, iam, lambda, logs, route53, s3, secretsmanager, ssm,
};
use settle_wire::model::Operation;

use crate::belief::{Beliefs, Claim, Kind, Standing, refusal_in};
use crate::scene::Scene;
use crate::table;

pub enum Probe {
    /// A call about a thing that does not exist.
    Missing(Thing, &'static Operation, fn(&Scene) -> Value),
    /// A call with as many names as the table allows. Nothing has any of them.
    Batch(&'static Operation, fn(&Scene, Vec<String>) -> Value),
    /// A create of the exercise's thing, with other settings.
    Duplicate(&'static Operation, fn(&Scene) -> Value),
}

use Probe::{Batch, Duplicate, Missing};

/// The reads that need nothing to be made.
#[rustfmt::skip]
pub static READS: &[Probe] = &[
    Missing(Thing::Stack, &cloudformation::DESCRIBE_STACKS, |it| json!({"StackName": it.absent()})),
    Missing(Thing::Ec2, &ec2::DESCRIBE_KEY_PAIRS, |it| json!({"KeyNames": [it.absent()]})),
    Missing(Thing::Repository, &ecr::DESCRIBE_IMAGES, |it| json!({"repositoryName": it.absent()})),
    Missing(Thing::Cluster, &ecs::LIST_SERVICES, |it| json!({"cluster": it.absent()})),
    Missing(Thing::TaskDefinition, &ecs::DESCRIBE_TASK_DEFINITION, |it| json!({"taskDefinition": it.absent()})),
    Missing(Thing::LoadBalancing, &elbv2::DESCRIBE_TARGET_GROUPS, |it| json!({"Names": [it.absent()]})),
    Missing(Thing::LoadBalancer, &elbv2::DESCRIBE_LOAD_BALANCERS, |it| json!({"Names": [it.absent()]})),
    Missing(Thing::Role, &iam::GET_ROLE, |it| json!({"RoleName": it.absent()})),
    Missing(Thing::Function, &lambda::GET_FUNCTION, |it| json!({"FunctionName": it.absent()})),
    Missing(Thing::FunctionPolicy, &lambda::GET_POLICY, |it| json!({"FunctionName": it.absent()})),
    Missing(Thing::LogGroup, &logs::LIST_TAGS_LOG_GROUP, |it| json!({"logGroupName": it.absent()})),
    Missing(Thing::Bucket, &s3::HEAD_BUCKET, |it| json!({"Bucket": it.absent()})),
    Missing(Thing::Bucket, &s3::GET_BUCKET_TAGGING, |it| json!({"Bucket": it.absent()})),
    Missing(Thing::HostedZone, &route53::GET_HOSTED_ZONE, |_| json!({"Id": "Z00000000000000000000"})),
    Missing(Thing::Secret, &secretsmanager::DESCRIBE_SECRET, |it| json!({"SecretId": it.absent()})),
    Missing(Thing::Parameter, &ssm::GET_PARAMETER, |it| json!({"Name": format!("/{}", it.absent())})),
    Batch(&ec2::DESCRIBE_INSTANCES, |_, names| json!({"Filters": [{"Name": "tag:Name", "Values": names}]})),
    Batch(&ec2::DESCRIBE_TAGS, |_, names| json!({"Filters": [{"Name": "key", "Values": names}]})),
    Batch(&ecs::DESCRIBE_CLUSTERS, |_, names| json!({"clusters": names})),
    Batch(&elbv2::DESCRIBE_TARGET_GROUPS, |_, names| json!({"Names": names})),
];

impl Probe {
    /// Says why it was not made.
    pub fn excuse(&self, standing: &Standing, beliefs: &Beliefs) {
        match *self {
            Missing(thing, operation, _) => {
                for (refusal, _) in operation.facts.missing.iter().filter(|(_, it)| *it == thing) {
                    beliefs.record(table::missing(operation, refusal, thing), standing.clone());
                }
            }
            Batch(operation, _) => beliefs.record(table::batch(operation), standing.clone()),
            Duplicate(operation, _) => record_conflicts(operation, standing, beliefs),
        }
    }

    pub async fn make(&self, context: &Context<'_>, scene: &Scene, beliefs: &Beliefs) {
        let (operation, input) = match *self {
            Missing(_, operation, input) | Duplicate(operation, input) => (operation, input(scene)),
            Batch(operation, input) => {
                (operation, input(scene, scene.many_absent(operation.facts.batch)))
            }
        };
        let answer = self.ask(context, operation, &input).await;
        let refusal = match answer.as_ref().err().map(refusal_in).transpose() {
            Ok(refusal) => refusal,
            Err(excuse) => return self.excuse(&excuse, beliefs),
        };
        let came = refusal.map_or_else(|| "success".to_owned(), ToString::to_string);
        let facts = &operation.facts;
        match *self {
            Missing(thing, ..) => {
                // The first fact that fits is the one that the engine goes by.
                let fact = refusal.and_then(|error| facts.missing.iter().find(|it| it.0.is(error)));
                if let Some((fact, _)) = fact.filter(|(_, it)| *it == thing) {
                    let claim = table::missing(operation, fact, thing);
                    return beliefs.record(claim, Standing::held(came));
                }
                let expected = facts.missing.iter().filter(|(_, it)| *it == thing);
                let expected: Vec<_> = expected.map(|(it, _)| it.to_string()).collect();
                let text = format!("a missing {thing:?} gets a refusal that the table knows");
                let claim = Claim::new(Kind::Missing, table::name(operation), text);
                beliefs.record(claim, Standing::differs(expected.join(", or "), came));
            }
            Batch(..) => {
                let standing = match refusal.is_none_or(|error| facts.missing(error).is_some()) {
                    true => Standing::held(refusal.map_or("success", |error| error.code.as_str())),
                    false => Standing::differs("success, or that they do not exist", came),
                };
                beliefs.record(table::batch(operation), standing);
            }
            Duplicate(..) => judge_duplicate(operation, &answer, beliefs),
        }
    }

    /// Asks again while AWS denies the new cluster or bucket in which the missing thing would be.
    async fn ask(
        &self,
        context: &Context<'_>,
        operation: &'static Operation,
        input: &Value,
    ) -> Result<Value> {
        let lag_ends = context.clock().after(patience::STALE_READS);
        loop {
            let answer = context.probe(operation, input).await;
            let refusal = answer.as_ref().err().and_then(|finding| finding.refusal());
            let denied = refusal.and_then(|error| operation.facts.missing(error));
            let is_stale = matches!((self, denied), (Missing(asked, ..), Some(it)) if it != *asked);
            if !is_stale || context.clock().now() >= lag_ends {
                return answer;
            }
            context.pause(patience::LOOK_AGAIN).await?;
        }
    }
}

pub fn record_conflicts(operation: &Operation, standing: &Standing, beliefs: &Beliefs) {
    for refusal in operation.facts.conflicts {
        beliefs.record(table::conflict(operation, refusal), standing.clone());
    }
}

/// Judges the answer to a create of something that exists.
pub fn judge_duplicate(operation: &Operation, answer: &Result<Value>, beliefs: &Beliefs) {
    let conflicts = operation.facts.conflicts;
    let came = match answer.as_ref().map_err(refusal_in) {
        Ok(_) => "success".to_owned(),
        Err(Err(excuse)) => return record_conflicts(operation, &excuse, beliefs),
        Err(Ok(error)) => match conflicts.iter().find(|refusal| refusal.is(error)) {
            Some(it) => {
                return beliefs.record(table::conflict(operation, it), Standing::held(error));
            }
            None => error.to_string(),
        },
    };
    let expected: Vec<_> = conflicts.iter().map(ToString::to_string).collect();
    let claim = Claim::new(Kind::Conflict, table::name(operation), "a duplicate is a conflict");
    beliefs.record(claim, Standing::differs(expected.join(", or "), came));
}
