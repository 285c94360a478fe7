//! NAT gateways.

use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::{Value, json};

use super::addresses::Association;
use super::phase::Phase;
use super::{text, within_quota};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::{Ec2, Occupant, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::time::{Moment, Seconds};
use crate::world::yaml::{Problem, Tags};

/// How long a gateway that cannot work is pending.
const TO_FAIL: Seconds = Seconds::new(10);

#[derive(Clone)]
pub struct NatGateway {
    subnet: String,
    vpc: String,
    pub(super) interface: String,
    private: String,
    /// Its allocation's id, and that address.
    public: Option<(String, Ipv4Addr)>,
    created: Moment,
    pub(super) phase: Phase,
    /// A code and a message.
    failure: Option<(&'static str, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NatEntry {
    id: String,
    subnet: String,
    address: Option<String>,
    #[serde(default)]
    pending_for: Seconds,
    #[serde(default)]
    tags: Tags,
}

const GATEWAYS: Kind = Kind {
    member: "NatGateways",
    missing: ("NAT gateway", "NatGatewayNotFound"),
    filters: &[
        ("nat-gateway-id", "NatGatewayId"),
        ("state", "State"),
        ("subnet-id", "SubnetId"),
        ("vpc-id", "VpcId"),
    ],
};

impl NatGateway {
    pub(super) fn has_interface(&self) -> bool {
        !self.phase.has_ended() && self.failure.is_none()
    }

    pub(super) fn occupant(&self, id: &str) -> Option<Occupant> {
        self.has_interface().then(|| Occupant {
            id: self.interface.clone(),
            subnet: self.subnet.clone(),
            description: format!("Interface for NAT Gateway {id}"),
            kind: Some("nat_gateway"),
            address: Some(self.private.clone()),
            is_public: self.public.is_some(),
            ..Occupant::default()
        })
    }
}

impl Ec2 {
    pub fn add_nat_gateway(&mut self, entry: NatEntry) -> Result<(), Problem> {
        let NatEntry { id, subnet, address, pending_for, tags } = entry;
        let place = (subnet.as_str(), address.as_deref());
        let gateway = self.new_nat_gateway(&id, place, Moment::START, pending_for)?;
        self.claim(&id, tags)?;
        self.nat_gateways.insert(id, gateway);
        Ok(())
    }

    /// EC2 accepts a gateway whose address is taken or whose VPC has no way out, and fails it later.
    fn new_nat_gateway(
        &mut self,
        id: &str,
        (subnet, allocation): (&str, Option<&str>),
        now: Moment,
        takes: Seconds,
    ) -> Result<NatGateway, Fault> {
        let vpc = self.subnet(subnet)?.vpc.clone();
        let has_way_out = self.has_internet_gateway(&vpc);
        let (interface, private) = (id.replacen("nat-", "eni-of-nat-", 1), self.new_address());
        let (mut public, mut failure) = (None, None);
        if let Some(allocation) = allocation {
            let address = self.address_mut(allocation)?;
            public = Some((allocation.to_owned(), address.ip));
            if address.association.is_some() {
                let message = format!("Elastic IP address [{allocation}] is already associated");
                failure = Some(("Resource.AlreadyAssociated", message));
            } else if !has_way_out {
                let message = format!("Network {vpc} has no Internet gateway attached");
                failure = Some(("Gateway.NotAttached", message));
            } else {
                address.association = Some(Association {
                    id: id.replacen("nat-", "eipassoc-of-nat-", 1),
                    interface: interface.clone(),
                    private: private.clone(),
                });
            }
        }
        let (end, after) =
            if failure.is_some() { ("failed", TO_FAIL) } else { ("available", takes) };
        let (phase, subnet) = (Phase::at_rest("pending", now).then(end, after), subnet.into());
        Ok(NatGateway { subnet, vpc, interface, private, public, created: now, phase, failure })
    }

    pub(super) fn create_nat_gateway(&mut self, input: &Value, context: &mut Context) -> Reply {
        let id = match self.replayed(input)?.and_then(|mut ids| ids.pop()) {
            Some(id) => id,
            None => self.begin_nat_gateway(input, context)?,
        };
        let gateway = self.nat_gateways.get(&id).ok_or_else(|| not_found(GATEWAYS.missing, &id))?;
        let described = self.describe_nat_gateway(&id, gateway, context);
        Ok(json!({"NatGateway": described, "ClientToken": input["ClientToken"]}))
    }

    fn begin_nat_gateway(&mut self, input: &Value, context: &mut Context) -> Result<String, Fault> {
        let (subnet, allocation) = (text(input, "SubnetId"), input["AllocationId"].as_str());
        if (input["ConnectivityType"] == "private") == allocation.is_some() {
            return Err(invalid(
                "A public NAT gateway needs an AllocationId, and no other has one.",
            ));
        }
        let zone = &self.subnet(subnet)?.zone;
        let counts = |it: &&NatGateway| !it.phase.has_ended() && self.zone_of(&it.subnet) == *zone;
        let count = self.nat_gateways.values().filter(counts).count();
        within_quota(count, self.quotas.nat_gateways, "NatGatewayLimitExceeded", "NAT gateways")?;
        let (tags, id) =
            (tags::on_creation(input, "natgateway")?, format!("nat-0{}", context.hex(16)));
        let takes = self.timing.nat_gateway;
        let gateway = self.new_nat_gateway(&id, (subnet, allocation), context.now, takes)?;
        self.tags.insert(id.clone(), tags);
        self.nat_gateways.insert(id.clone(), gateway);
        self.remember_token(input, std::slice::from_ref(&id));
        Ok(id)
    }

    pub(super) fn delete_nat_gateway(&mut self, id: &str, now: Moment) -> Reply {
        let gateway =
            self.nat_gateways.get_mut(id).ok_or_else(|| not_found(GATEWAYS.missing, id))?;
        gateway.phase.delete(now, self.timing.nat_gateway);
        Ok(json!({"NatGatewayId": id}))
    }

    pub(super) fn describe_nat_gateways(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&GATEWAYS, &self.nat_gateways, context, |id, gateway| {
            vec![self.describe_nat_gateway(id, gateway, context)]
        })
    }

    fn describe_nat_gateway(&self, id: &str, gateway: &NatGateway, context: &Context) -> Value {
        let NatGateway { phase, public, failure, .. } = gateway;
        let failure = failure.as_ref().filter(|_| phase.state == "failed");
        let is_set_up = phase.state != "pending" && gateway.failure.is_none();
        json!({
            "NatGatewayId": id,
            "SubnetId": gateway.subnet,
            "VpcId": gateway.vpc,
            "State": phase.state,
            "ConnectivityType": if public.is_some() { "public" } else { "private" },
            "CreateTime": context.time(gateway.created),
            "DeleteTime": phase.has_ended().then(|| context.time(phase.since)),
            "FailureCode": failure.map(|it| it.0),
            "FailureMessage": failure.map(|it| &it.1),
            "NatGatewayAddresses": [{
                "AllocationId": public.as_ref().map(|it| &it.0),
                "PublicIp": public.as_ref().filter(|_| is_set_up).map(|it| it.1),
                "PrivateIp": is_set_up.then_some(&gateway.private),
                "NetworkInterfaceId": is_set_up.then_some(&gateway.interface),
                "IsPrimary": true,
            }],
            "Tags": self.tag_list(id),
        })
    }
}
