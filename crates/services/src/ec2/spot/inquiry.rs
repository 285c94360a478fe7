//! Spot requests that someone else made: `settle why` and `settle wait`.

use std::collections::HashMap;

use settle_engine::prelude::*;

use super::view::{self, Request, State};
use crate::ec2::causes;
use crate::subject::{Kind, again, under_way};

fn missing(id: &str) -> Finding {
    Finding::failed(format!("There is no spot request {id}"))
        .next_step("Check the region. EC2 forgets a request four hours after it ends.")
}

/// Adds why the first of them is held or has ended, if a rule knows its status.
pub(super) fn explain<'a>(
    context: &Reader<'_>,
    finding: Finding,
    requests: impl IntoIterator<Item = &'a Request>,
) -> Finding {
    match requests.into_iter().find_map(|request| causes::of_spot_status(&request.status.code)) {
        Some(cause) => cause.explain(context, finding),
        None => finding,
    }
}

fn trouble(request: &Request) -> Finding {
    Finding::failed(format!("Spot request {}", request.standing()))
        .evidence([format!("{} it was made", request.create_time)])
}

fn has_instance(request: &Request) -> Option<&String> {
    let codes = ["fulfilled", "request-canceled-and-instance-running"];
    request.instance().filter(|_| codes.contains(&request.status.code.as_str()))
}

pub(crate) async fn why(context: &Reader<'_>, id: &str) -> Result<String> {
    let request = view::with_ids(context, &[id.to_owned()]).await?.pop();
    let request = request.ok_or_else(|| missing(id).left_open(again(context, Kind::Spot, id)))?;
    let code = request.status.code.as_str();
    if let Some(instance) = has_instance(&request) {
        Ok(format!("spot request {id} has the instance {instance}"))
    } else if code.starts_with("pending-") || code == "not-scheduled-yet" {
        let awaited = Awaited::new(Kind::Spot, [id.to_owned()], "fulfilled");
        Err(under_way(context, format!("Spot request {}", request.standing()), &awaited))
    } else if code.ends_with("-by-user") || code == "canceled-before-fulfillment" {
        Ok(format!("spot request {id} is {code}, as somebody asked"))
    } else {
        Err(explain(context, trouble(&request), [&request]))
    }
}

pub(crate) struct Requests {
    state: &'static str,
    seen: HashMap<String, Request>,
}

impl Requests {
    pub fn new(state: &'static str) -> Self {
        Self { state, seen: HashMap::new() }
    }

    fn status(&self, request: &Request) -> Status<String> {
        match (self.state, has_instance(request)) {
            ("fulfilled", Some(instance)) => Status::Done(format!("fulfilled by {instance}")),
            ("fulfilled", None) if request.is_over() || request.state == State::Disabled => {
                Status::Failed(trouble(request))
            }
            ("cancelled", _) if request.is_over() => Status::Done(request.status.code.clone()),
            _ => Status::Waiting(request.standing()),
        }
    }
}

impl Group for Requests {
    async fn look(&mut self, context: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let open = standings.open();
        let requests = view::with_ids(context, &open).await?;
        self.seen.extend(requests.into_iter().map(|it| (it.id.clone(), it)));
        for id in open {
            let status = match self.seen.get(&id) {
                Some(request) => self.status(request),
                None => standings.unseen(context, "EC2", missing(&id)),
            };
            standings.set(&id, status);
        }
        Ok(())
    }

    async fn explain(&mut self, context: &Reader<'_>, id: &str, finding: Finding) -> Finding {
        explain(context, finding, self.seen.get(id))
    }
}
