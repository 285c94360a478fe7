//! `state: present`: makes the requests, and gives them up in good order if they stall.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::cancel;
use super::fulfilment::{self, Fulfilment};
use super::view::{self, Request};
use crate::ec2::filters::Filters;
use crate::ec2::tag;
use crate::ec2::view::to_result;

pub(super) struct Purchase {
    pub input: Map<String, Value>,
    pub count: u32,
    pub tags: Tags,
    pub has_token: bool,
    pub persistent: bool,
    pub wait: bool,
    pub timeout: Duration,
}

#[derive(Default)]
pub(super) struct Bought {
    /// The requests that existed before. AWS does not say when it has seen a token already.
    earlier: BTreeSet<String>,
    requests: Vec<Request>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    spot_instance_requests: Vec<Request>,
}

impl Resource for Purchase {
    type Observed = Bought;
    type Step = ();

    async fn observe(&self, context: &Reader<'_>) -> Result<Bought> {
        let mut bought = Bought::default();
        if self.has_token && !context.check_mode() {
            let everything = Filters::default();
            let read = everything.read::<Request>(context, &ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS);
            let earlier =
                context.optional("tell whether `client_token` was used before", read).await?;
            bought.earlier.extend(view::ids(&earlier.unwrap_or_default()));
        }
        Ok(bought)
    }

    fn plan(&self, _: &Bought) -> Result<Plan<()>> {
        let diff = Diff::between(&Value::Null, &self.input.clone().into());
        Ok(if self.count == 0 { Plan::nothing() } else { Plan::single((), diff) })
    }

    async fn act(&self, context: &Context<'_>, (): (), bought: &mut Bought) -> Result<()> {
        let reply: Reply =
            context.write(&ec2::REQUEST_SPOT_INSTANCES, self.input.clone().into()).await?;
        bought.requests = reply.spot_instance_requests;
        let mut new = view::ids(&bought.requests);
        new.retain(|id| {
            !bought.earlier.contains(id) && context.doubts().made_as(Thing::Ec2, id).is_none()
        });
        if !new.is_empty() {
            new.iter().for_each(|id| context.doubts().made(Thing::Ec2, id, &[]));
            context.started(format!("spot requests {}", new.join(", ")));
        } else {
            context.mark_unchanged();
        }
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, bought: &mut Bought) -> Result<()> {
        if !self.wait || bought.requests.is_empty() {
            self.tag_requests(context, &mut bought.requests).await?;
            return self.read_back(&bought.requests);
        }
        let mut fulfilment = Fulfilment::new(&self.tags, &mut bought.requests);
        let Err(finding) = fulfilment.run(context, self.timeout).await else {
            return self.read_back(&bought.requests);
        };
        Err(self.give_up(&context.for_cleanup(patience::CLEAN_UP), fulfilment, finding).await)
    }

    async fn foresee(&self, context: &Context<'_>, _: &mut Bought) -> Result<()> {
        let ids = context.would_make_unnamed(Thing::Ec2, self.count as usize, 17);
        let request = |id: &String| {
            let id = format!("sir-{id}");
            context.would_make(Thing::Ec2, &[&id]);
            json!({"spot_instance_request_id": id, "tags": Value::from(&self.tags)})
        };
        let requests: Vec<Value> = ids.iter().map(request).collect();
        context.report("spot_request", requests.first().cloned());
        context.report("spot_requests", requests);
        let instances = ids.iter().filter(|_| self.wait).map(|id| format!("i-{id}"));
        context.report("instance_ids", Value::from_iter(instances));
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Bought { requests, .. }: Bought) {
        let results: Vec<Value> =
            requests.iter().map(|it| to_result(it.whole.clone(), &it.tags)).collect();
        if let Some(first) = results.first() {
            context.report("spot_request", first.clone());
        }
        if !context.check_mode() {
            context.report("spot_requests", results);
            context.report("instance_ids", view::instance_ids(&requests));
        }
    }
}

impl Purchase {
    /// Without a wait, nothing else would give the requests the tags that they did not take.
    async fn tag_requests(&self, context: &Context<'_>, requests: &mut [Request]) -> Result<()> {
        for request in requests {
            let changes = request.tags.changes_to(&self.tags, false);
            let write = tag::calls::write(context, std::slice::from_ref(&request.id), &changes);
            if context.optional("tag the requests", write).await?.is_some() {
                let tags = request.tags.after(&changes);
                request.view_mut().tags = tags;
            }
        }
        Ok(())
    }

    /// A request cannot be changed, and buying more could pay twice, so this only names the fault.
    fn read_back(&self, requests: &[Request]) -> Result<()> {
        let (made, count) = (requests.len(), self.count);
        let cause = if made != count as usize {
            format!("AWS made {made} spot requests, and `count` is {count}")
        } else if self.persistent && !requests.iter().all(|it| it.is_persistent()) {
            "AWS made one-time spot requests, and `spot_type` is persistent".into()
        } else {
            return Ok(());
        };
        Err(Finding::failed(cause).next_step(
            "Those that were made stay: ask only for the rest, or cancel them with `state: absent`.",
        ))
    }

    /// Cancels what nothing else would ever look after, and says what is left.
    async fn give_up(
        &self,
        context: &Context<'_>,
        mut fulfilment: Fulfilment<'_>,
        mut finding: Finding,
    ) -> Finding {
        // Cancelling replaces the status that says why a request was held.
        let before = fulfilment.requests.clone();
        let held = || before.iter().filter(|it| !it.is_over() && it.instance().is_none());
        let (ids, mut lines) = (view::ids(held()), Vec::new());
        if !ids.is_empty() && !self.persistent && !self.has_token {
            lines.extend(held().map(|request| request.standing()));
            match cancel::cancel(context, &ids).await {
                Ok(cancelled) => {
                    view::update(fulfilment.requests, cancelled);
                    lines.push(format!("Cancelled: {}", ids.join(", ")));
                    context.no_longer_in_flight(fulfilment::SUBJECT);
                    finding = finding.into_failure().next_step("Try another instance type, zone or `spot_price`, or a longer `wait_timeout`.");
                }
                Err(failure) => {
                    let (open, cause) = (ids.join(", "), &failure.cause);
                    lines.push(format!("May still be open, and launch instances: {open}. {cause}"));
                    finding = finding.further_step(self.how_to_go_on(context, &ids));
                }
            }
        } else if !ids.is_empty() {
            lines.extend(held().map(|request| format!("Still open: {}", request.standing())));
            finding = finding.further_step(self.how_to_go_on(context, &ids));
        } else if finding.verdict != Verdict::Failed && !self.has_token {
            finding = finding.further_step(
                "Running the task again would buy more. Tag what is missing with `ec2_tag`.",
            );
        }
        // A request may have been fulfilled since the last look, even while it was being cancelled.
        if let Err(failure) = fulfilment.tag_what_shows(context).await {
            lines.push(format!("Some tags may be missing. {}", failure.cause));
        }
        if !self.tags.0.is_empty() {
            finding = finding.midway(match self.has_token {
                true => "That wait tags nothing, and the task with the same `client_token` does.",
                false => "That wait tags nothing: give later instances their tags with `ec2_tag`.",
            });
        }
        let billing = fulfilment.billing();
        if !billing.is_empty() {
            lines.push(format!("Still billing: {}", billing.join(", ")));
        }
        super::inquiry::explain(context, finding.evidence(lines), &before)
    }

    fn how_to_go_on(&self, context: &Reader<'_>, ids: &[String]) -> String {
        let words = ["ec2", "cancel-spot-instance-requests", "--spot-instance-request-ids"];
        let words: Vec<&str> = words.into_iter().chain(ids.iter().map(String::as_str)).collect();
        let again = if self.has_token {
            "Run the task again, with the same `client_token`, to go on waiting."
        } else {
            "Running the task again would buy more."
        };
        format!("{again} To give up: {}", context.aws_command(&words))
    }
}
