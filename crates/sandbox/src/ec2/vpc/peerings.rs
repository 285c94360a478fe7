//! Peering connections between VPCs.

use serde::Deserialize;
use serde_json::{Value, json};

use super::phase::Phase;
use super::{blocks, text};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::{Ec2, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

const PENDING: &str = "pending-acceptance";

#[derive(Clone)]
pub struct Peering {
    requester: Side,
    accepter: Side,
    pub(super) phase: Phase,
}

/// An account or a region that is left out is the sandbox's own.
#[derive(Clone, Default, PartialEq)]
struct Side {
    vpc: String,
    owner: Option<String>,
    region: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PeeringEntry {
    id: String,
    from: String,
    to: String,
    /// The account that asked, if it is another.
    asked_by: Option<String>,
    #[serde(default)]
    accepted: bool,
    #[serde(default)]
    tags: Tags,
}

const PEERINGS: Kind = Kind {
    member: "VpcPeeringConnections",
    missing: ("vpcPeeringConnection ID", "InvalidVpcPeeringConnectionID.NotFound"),
    filters: &[
        ("vpc-peering-connection-id", "VpcPeeringConnectionId"),
        ("accepter-vpc-info.cidr-block", "AccepterVpcInfo.CidrBlock"),
        ("accepter-vpc-info.owner-id", "AccepterVpcInfo.OwnerId"),
        ("accepter-vpc-info.vpc-id", "AccepterVpcInfo.VpcId"),
        ("requester-vpc-info.cidr-block", "RequesterVpcInfo.CidrBlock"),
        ("requester-vpc-info.owner-id", "RequesterVpcInfo.OwnerId"),
        ("requester-vpc-info.vpc-id", "RequesterVpcInfo.VpcId"),
        ("status-code", "Status.Code"),
    ],
};

impl Side {
    fn own(vpc: &str) -> Self {
        Self { vpc: vpc.into(), ..Self::default() }
    }

    fn is_own(&self) -> bool {
        self.owner.is_none() && self.region.is_none()
    }
}

impl Peering {
    pub(super) fn joins(&self, vpc: &str) -> bool {
        self.requester.vpc == vpc || self.accepter.vpc == vpc
    }

    fn refusal(&self, id: &str, next: &str) -> Fault {
        let state = self.phase.state;
        let message = format!(
            "Invalid state transition for {id}, attempted to transition from {state} to {next}"
        );
        Fault::new("InvalidStateTransition", message)
    }
}

impl Ec2 {
    pub fn add_peering(&mut self, entry: PeeringEntry) -> Result<(), String> {
        let PeeringEntry { id, from, to, asked_by, accepted, tags } = entry;
        self.claim(&id, tags)?;
        let sides = [Side { owner: asked_by, ..Side::own(&from) }, Side::own(&to)];
        sides.iter().filter(|it| it.is_own()).for_each(|it| self.imply_vpc(&it.vpc));
        let phase = Phase::at_rest(if accepted { "active" } else { PENDING }, Moment::START);
        let [requester, accepter] = sides;
        self.peerings.insert(id, Peering { requester, accepter, phase });
        Ok(())
    }

    pub(super) fn are_peered(&self, one: &str, other: &str) -> bool {
        let mut active = self.peerings.values().filter(|it| it.phase.state == "active");
        active.any(|it| it.joins(one) && it.joins(other))
    }

    fn peering_mut(&mut self, id: &str) -> Result<&mut Peering, Fault> {
        self.peerings.get_mut(id).ok_or_else(|| not_found(PEERINGS.missing, id))
    }

    /// EC2 accepts a request for a peer that does not exist or that overlaps, and fails it later.
    pub(super) fn create_peering(&mut self, input: &Value, context: &mut Context) -> Reply {
        let foreign =
            |member, own: &str| input[member].as_str().filter(|it| *it != own).map(Into::into);
        let requester = Side::own(text(input, "VpcId"));
        let accepter = Side {
            vpc: text(input, "PeerVpcId").into(),
            owner: foreign("PeerOwnerId", &context.identity.account),
            region: foreign("PeerRegion", &context.identity.region),
        };
        let own = self.vpc(&requester.vpc)?;
        let overlaps = |cidr: &str| {
            blocks::parse(cidr).is_ok_and(|cidr| own.cidrs().any(|it| blocks::overlaps(it, &cidr)))
        };
        let is_sound = !accepter.is_own()
            || self.vpc(&accepter.vpc).is_ok_and(|peer| !peer.cidrs().any(overlaps));
        let phase = Phase::at_rest("initiating-request", context.now)
            .then(if is_sound { PENDING } else { "failed" }, self.timing.network);
        let id = self.new_id("pcx", tags::on_creation(input, "vpc-peering-connection")?, context);
        let peering = Peering { requester, accepter, phase };
        let described = self.describe_peering(&id, &peering, context);
        self.peerings.insert(id, peering);
        Ok(json!({"VpcPeeringConnection": described}))
    }

    pub(super) fn answer_peering(&mut self, id: &str, is_yes: bool, context: &Context) -> Reply {
        let takes = self.timing.network;
        let peering = self.peering_mut(id)?;
        if !peering.accepter.is_own() {
            let message = format!("User {} cannot answer peering {id}", context.identity.account);
            return Err(Fault::new("OperationNotPermitted", message));
        }
        if peering.phase.state != PENDING {
            return Err(peering.refusal(id, if is_yes { "active" } else { "rejected" }));
        }
        if !is_yes {
            peering.phase = Phase::at_rest("rejected", context.now);
            return Ok(json!({"Return": true}));
        }
        peering.phase = Phase::at_rest("provisioning", context.now).then("active", takes);
        let peering = peering.clone();
        Ok(json!({"VpcPeeringConnection": self.describe_peering(id, &peering, context)}))
    }

    pub(super) fn delete_peering(&mut self, id: &str, now: Moment) -> Reply {
        let takes = self.timing.network;
        let peering = self.peering_mut(id)?;
        if peering.phase.state == PENDING && peering.requester.owner.is_some() {
            let message = format!("Only the requester can delete {id} before it is accepted");
            return Err(Fault::new("OperationNotPermitted", message));
        }
        if !matches!(peering.phase.state, "active" | PENDING) {
            return Err(peering.refusal(id, "deleting"));
        }
        peering.phase.delete(now, takes);
        Ok(json!({"Return": true}))
    }

    pub(super) fn describe_peerings(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&PEERINGS, &self.peerings, context, |id, peering| {
            vec![self.describe_peering(id, peering, context)]
        })
    }

    fn describe_peering(&self, id: &str, peering: &Peering, context: &Context) -> Value {
        let side = |it: &Side| {
            json!({
                "VpcId": it.vpc,
                "CidrBlock": self.vpc(&it.vpc).ok().and_then(|vpc| vpc.cidrs().next()),
                "OwnerId": it.owner.as_ref().unwrap_or(&context.identity.account),
                "Region": it.region.as_ref().unwrap_or(&context.identity.region),
            })
        };
        let state = peering.phase.state;
        let message = match state {
            "failed" => {
                "Failed due to incorrect VPC-ID, Account ID, or overlapping CIDR range".into()
            }
            _ => state[..1].to_uppercase() + &state[1..].replace('-', " "),
        };
        json!({
            "VpcPeeringConnectionId": id,
            "RequesterVpcInfo": side(&peering.requester),
            "AccepterVpcInfo": side(&peering.accepter),
            "Status": {"Code": state, "Message": message},
            "Tags": self.tag_list(id).unwrap_or_else(|| json!([])),
        })
    }
}
