//! The deployments that a service has had, and their revisions.

use serde::Deserialize;
use serde_json::{Value, json};

use super::revision::Revision;
use super::service::Service;
use crate::context::Context;
use crate::ecs::{Ecs, PageRequest, merged, short_name};
use crate::fault::{Reply, require, view};
use crate::time::Moment;

/// A rollback by ECS has none of its own, and shows in the status of the one that it undoes.
#[derive(Clone)]
pub struct Record {
    /// That of its deployment, after `ecs-svc/`.
    pub number: String,
    pub revision: Revision,
    pub created: Moment,
    pub status: &'static str,
}

#[derive(Deserialize)]
struct Request {
    cluster: Option<String>,
    service: String,
    #[serde(flatten)]
    page: PageRequest,
}

impl Service {
    /// Moves the newest record on, if it has the status `from`.
    pub(super) fn record(&mut self, from: &str, to: &'static str) {
        if let Some(newest) = self.history.last_mut().filter(|it| it.status == from) {
            newest.status = to;
        }
    }
}

impl Ecs {
    pub(in crate::ecs) fn list_deployments(&self, input: &Value, context: &Context) -> Reply {
        let Request { cluster, service, page } = view(input)?;
        let cluster = self.cluster(cluster.as_deref())?;
        let service = cluster.services.get(short_name(&service)).ok_or_else(super::not_found)?;
        let shown = service.history.iter().rev().map(|record| {
            let arn = |kind| {
                cluster.arn_of(kind, &format!("{}/{}", service.name, record.number), context)
            };
            json!({
                "serviceDeploymentArn": arn("service-deployment"),
                "serviceArn": service.arn,
                "createdAt": context.time(record.created),
                "targetServiceRevisionArn": arn("service-revision"),
                "status": record.status,
            })
        });
        let (shown, token) = page.open(20, context)?.in_order(shown.collect());
        Ok(json!({"serviceDeployments": shown, "nextToken": token}))
    }

    pub(in crate::ecs) fn describe_revisions(&self, input: &Value) -> Reply {
        let arns: Vec<String> = view(&input["serviceRevisionArns"])?;
        require(arns.len() <= 20, "serviceRevisionArns can have at most 20 items.")?;
        let (mut found, mut failures) = (Vec::new(), Vec::new());
        for arn in arns {
            match self.revision(&arn) {
                Some(it) => {
                    let own =
                        json!({"serviceRevisionArn": arn, "taskDefinition": it.definition.arn});
                    found.push(merged(it.members.clone(), own));
                }
                None => failures.push(json!({"arn": arn, "reason": "MISSING"})),
            }
        }
        Ok(json!({"serviceRevisions": found, "failures": failures}))
    }

    fn revision(&self, arn: &str) -> Option<&Revision> {
        let [_, cluster, service, number] = Vec::from_iter(arn.split('/'))[..] else { return None };
        let service = self.clusters.get(cluster)?.services.get(service)?;
        let listed = service.deployments.iter().find(|it| short_name(&it.id) == number);
        let recorded = service.history.iter().find(|it| it.number == number);
        listed.map(|it| &it.revision).or(recorded.map(|it| &it.revision))
    }
}
