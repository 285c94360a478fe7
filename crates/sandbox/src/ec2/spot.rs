//! Spot requests. Their tags never reach what they launch.

use serde::Deserialize;
use serde_json::{Value, json};

use super::instance::State;
use super::launch::Launch;
use super::listing::{Kind, Listing};
use super::tags::{self, Specification};
use super::{Ec2, invalid, not_found, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

#[derive(Clone)]
pub struct Request {
    pub persistent: bool,
    terms: Terms,
    launch: Launch,
    /// As it was sent.
    specification: Value,
    created: Moment,
    /// When it is next evaluated.
    due: Moment,
    /// Its place among the requests that have wanted its type.
    place: u32,
    instance: Option<String>,
    state: &'static str,
    status: &'static str,
}

/// In the spelling of RequestSpotInstances, or of RunInstances.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Terms {
    #[serde(alias = "MaxPrice")]
    spot_price: Option<String>,
    #[serde(rename = "Type", alias = "SpotInstanceType")]
    pub kind: Option<String>,
    instance_interruption_behavior: Option<String>,
    launch_group: Option<String>,
    availability_zone_group: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Order {
    instance_count: Option<u32>,
    launch_specification: Value,
    tag_specifications: Vec<Specification>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Cancel {
    spot_instance_request_ids: Vec<String>,
}

const REQUESTS: Kind = Kind {
    member: "SpotInstanceRequests",
    missing: ("spot instance request ID", "InvalidSpotInstanceRequestID.NotFound"),
    filters: &[
        ("spot-instance-request-id", "SpotInstanceRequestId"),
        ("instance-id", "InstanceId"),
        ("launch.image-id", "LaunchSpecification.ImageId"),
        ("launch.instance-type", "LaunchSpecification.InstanceType"),
        ("state", "State"),
        ("status-code", "Status.Code"),
        ("type", "Type"),
    ],
};

fn message(status: &str) -> &'static str {
    match status {
        "pending-evaluation" => {
            "Your Spot request has been submitted for review, and is pending evaluation."
        }
        "price-too-low" => {
            "Your Spot request price is lower than the minimum required Spot request fulfillment price."
        }
        "capacity-not-available" => {
            "There is no Spot capacity available that matches your request."
        }
        "bad-parameters" => "Your Spot request failed due to bad parameters.",
        "fulfilled" => "Your spot request is fulfilled.",
        "canceled-before-fulfillment" => "Your Spot request was canceled before it was fulfilled.",
        "request-canceled-and-instance-running" => {
            "Your Spot request is canceled, but the instance is still running."
        }
        _ => "Your Spot instance was terminated.",
    }
}

impl Ec2 {
    fn is_too_low(&self, terms: &Terms, instance_type: &str) -> Result<bool, Fault> {
        let Some(price) = &terms.spot_price else { return Ok(false) };
        let bid: f64 =
            price.parse().map_err(|_| invalid(format!("Invalid spot price '{price}'")))?;
        Ok(self.capacity_of(instance_type).is_some_and(|capacity| bid < capacity.spot_price))
    }

    /// RunInstances fails where a request would be held.
    pub(super) fn require_price(&self, terms: &Terms, instance_type: &str) -> Result<(), Fault> {
        match self.is_too_low(terms, instance_type)? {
            true => Err(Fault::new("SpotMaxPriceTooLow", message("price-too-low"))),
            false => Ok(()),
        }
    }

    fn add_request(
        &mut self,
        terms: &Terms,
        launch: &Launch,
        specification: Value,
        tags: Tags,
        context: &mut Context,
    ) -> String {
        let id = self.new_id("sir", tags, context);
        let rivals =
            self.requests.values().filter(|it| it.launch.instance_type() == launch.instance_type());
        let request = Request {
            persistent: terms.kind.as_deref() == Some("persistent"),
            terms: terms.clone(),
            launch: launch.clone(),
            specification,
            created: context.now,
            due: context.now + self.timing.fulfil,
            place: rivals.count() as u32,
            instance: None,
            state: "open",
            status: "pending-evaluation",
        };
        self.requests.insert(id.clone(), request);
        id
    }

    pub(super) fn add_fulfilled_request(
        &mut self,
        instance: &str,
        terms: &Terms,
        launch: &Launch,
        tags: Tags,
        context: &mut Context,
    ) -> Result<(), Fault> {
        let specification =
            json!({"ImageId": launch.image_id, "InstanceType": launch.instance_type});
        let id = self.add_request(terms, launch, specification, tags, context);
        self.fulfil(&id, instance)
    }

    fn fulfil(&mut self, id: &str, instance: &str) -> Result<(), Fault> {
        self.instance_mut(instance)?.spot_request = Some(id.into());
        if let Some(request) = self.requests.get_mut(id) {
            (request.instance, request.state, request.status) =
                (Some(instance.into()), "active", "fulfilled");
        }
        Ok(())
    }

    pub(super) fn request_spot(&mut self, input: &Value, context: &mut Context) -> Reply {
        let ids = match self.replayed(input)? {
            Some(ids) => ids,
            None => self.request_anew(input, context)?,
        };
        let describe =
            |id: &String| Some(self.describe_request(id, self.requests.get(id)?, context));
        Ok(json!({"SpotInstanceRequests": ids.iter().filter_map(describe).collect::<Value>()}))
    }

    fn request_anew(&mut self, input: &Value, context: &mut Context) -> Result<Vec<String>, Fault> {
        let (order, terms): (Order, Terms) = (view(input)?, view(input)?);
        let count = order.instance_count.unwrap_or(1);
        if !(1..=1000).contains(&count) {
            return Err(invalid("InstanceCount must be from 1 to 1000"));
        }
        let terminates =
            terms.instance_interruption_behavior.as_deref().is_none_or(|it| it == "terminate");
        if !terminates && terms.kind.as_deref() != Some("persistent") {
            return Err(Fault::new(
                "InvalidParameterCombination",
                "Only a persistent request can stop or hibernate.",
            ));
        }
        tags::allow_only(&order.tag_specifications, &["spot-instances-request"])?;
        let tags = tags::specified(&order.tag_specifications, "spot-instances-request")?;
        let launch = self.checked(view(&order.launch_specification)?, count, context)?;
        self.is_too_low(&terms, launch.instance_type())?;
        let mut specification = order.launch_specification;
        if let Some(members) = specification.as_object_mut() {
            members.retain(|member, _| {
                !["SecurityGroupIds", "SecurityGroups"].contains(&member.as_str())
            });
        }
        let ids: Vec<String> = (0..count)
            .map(|_| {
                self.add_request(&terms, &launch, specification.clone(), tags.clone(), context)
            })
            .collect();
        self.remember_token(input, &ids);
        Ok(ids)
    }

    /// Returns whether it launched anything.
    pub(super) fn advance_requests(&mut self, to: Moment, context: &mut Context) -> bool {
        for request in self.requests.values_mut() {
            let state =
                |id: &String| self.instances.get(id).map_or(State::Terminated, |it| it.state);
            if request.instance.as_ref().is_some_and(|id| state(id) == State::Terminated) {
                request.status = "instance-terminated-by-user";
                if request.state == "active" && request.persistent {
                    (request.state, request.instance, request.due) =
                        ("open", None, to + self.timing.fulfil);
                } else if request.state == "active" {
                    request.state = "closed";
                }
            }
        }
        let due = self.requests.iter().filter(|(_, it)| it.state == "open" && it.due <= to);
        let (due, mut launched): (Vec<_>, _) =
            (due.map(|(id, it)| (id.clone(), it.clone())).collect(), false);
        for (id, request) in due {
            let outcome = self.evaluate(&id, &request, to, context);
            launched |= outcome.is_ok();
            if let (Err((state, status)), Some(request)) = (outcome, self.requests.get_mut(&id)) {
                (request.state, request.status) = (state, status);
            }
        }
        launched
    }

    /// Launches, or gives the request's state and status.
    fn evaluate(
        &mut self,
        id: &str,
        request: &Request,
        to: Moment,
        context: &mut Context,
    ) -> Result<(), (&'static str, &'static str)> {
        let kind = request.launch.instance_type();
        if self.is_too_low(&request.terms, kind) == Ok(true) {
            return Err(("open", "price-too-low"));
        }
        let has_place =
            self.capacity_of(kind).is_some_and(|capacity| request.place < capacity.spot_instances);
        let from = if has_place { Some(request.due) } else { self.capacity_from(kind) };
        let at = from.filter(|from| *from <= to).ok_or(("open", "capacity-not-available"))?;
        let now = std::mem::replace(&mut context.now, at.max(request.due));
        let built = self
            .build(None, &request.launch, context)
            .and_then(|instance| self.fulfil(id, &instance));
        context.now = now;
        built.map_err(|_| ("failed", "bad-parameters"))
    }

    /// Instances go on running. A stopped one is terminated.
    pub(super) fn cancel_requests(
        &mut self,
        Cancel { spot_instance_request_ids: ids }: Cancel,
        context: &Context,
    ) -> Reply {
        if let Some(id) = ids.iter().find(|id| !self.requests.contains_key(*id)) {
            return Err(not_found(REQUESTS.missing, id));
        }
        let mut instances = Vec::new();
        for (_, request) in self
            .requests
            .iter_mut()
            .filter(|(id, it)| ids.contains(id) && matches!(it.state, "open" | "active"))
        {
            instances.extend(request.instance.clone());
            request.state = "cancelled";
            request.status = match request.instance {
                Some(_) => "request-canceled-and-instance-running",
                None => "canceled-before-fulfillment",
            };
        }
        self.send(&instances, &[State::Stopped], State::ShuttingDown, context.now)?;
        let cancelled =
            ids.iter().map(|id| json!({"SpotInstanceRequestId": id, "State": "cancelled"}));
        Ok(json!({"CancelledSpotInstanceRequests": cancelled.collect::<Value>()}))
    }

    pub(super) fn describe_requests(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&REQUESTS, &self.requests, context, |id, it| {
            vec![self.describe_request(id, it, context)]
        })
    }

    fn describe_request(&self, id: &str, request: &Request, context: &Context) -> Value {
        let terms = &request.terms;
        json!({
            "SpotInstanceRequestId": id,
            "State": request.state,
            "Status": {"Code": request.status, "Message": message(request.status)},
            "Type": if request.persistent { "persistent" } else { "one-time" },
            "SpotPrice": terms.spot_price,
            "InstanceInterruptionBehavior": terms.instance_interruption_behavior,
            "LaunchGroup": terms.launch_group,
            "AvailabilityZoneGroup": terms.availability_zone_group,
            "LaunchSpecification": request.specification,
            "CreateTime": context.time(request.created),
            "InstanceId": request.instance,
            "ProductDescription": "Linux/UNIX",
            "Tags": self.tag_list(id),
        })
    }
}
