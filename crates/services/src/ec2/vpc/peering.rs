//! The `ec2_vpc_peering` module.

use settle_engine::driver::{Clue, Intent};
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::PEERING;
use super::standing::{self, of_peering, peering_status};
use crate::ec2::filters::Filters;
use crate::ec2::resource_type::{Repeat, tagged};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_peering",
    former_names: &["ec2_vpc_peer"],
    summary: "Requests, accepts, rejects or deletes a peering connection between two VPCs.",
    notes: &[
        "A task names its connection by `peering_id`, or else by its two VPCs, whichever of them asked.",
        "A request returns when it awaits acceptance, and an acceptance when the connection is active. A request that fails, as for CIDR blocks that overlap, does so with EC2's reason.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("peering_id", "The connection's id. In check mode, a new one has a stand-in."),
        ("vpc_peering_connection", "Unless `state` is `absent`: the connection, as DescribeVpcPeeringConnections gives it, with snake-case keys and `tags` as a mapping."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_VPC_PEERING_CONNECTIONS, "always"),
        Permission::needed(&ec2::CREATE_VPC_PEERING_CONNECTION, "requesting"),
        Permission::needed(&ec2::ACCEPT_VPC_PEERING_CONNECTION, "`state: accept`"),
        Permission::needed(&ec2::REJECT_VPC_PEERING_CONNECTION, "`state: reject`"),
        Permission::needed(&ec2::DELETE_VPC_PEERING_CONNECTION, "`state: absent`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`; other tasks only mark a request as unfinished, and warn if they cannot"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`; other tasks only remove that mark, and warn if they cannot"),
    ],
    example: "\
- amazon.aws.ec2_vpc_peering:
    vpc_id: vpc-0123456789abcdef0
    peer_vpc_id: vpc-0123456789abcdef1
    tags: {Name: shop-to-office}
  register: request

- amazon.aws.ec2_vpc_peering:
    peering_id: \"{{ request.peering_id }}\"
    state: accept
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Goal {
    Present,
    Absent,
    Accept,
    Reject,
}

options! {
    struct Options {
        /// `present` requests the connection. The peer's account and region `accept` or `reject` it.
        state: Goal as (Kind::Text) => default("present").choices(&["present", "absent", "accept", "reject"]),
        /// The id of a connection that exists.
        peering_id: Option<String>,
        /// The VPC that asks.
        vpc_id: Option<String>,
        /// The VPC that is asked.
        peer_vpc_id: Option<String>,
        /// That VPC's account, if it is another.
        peer_owner_id: Option<String>,
        /// That VPC's region, if it is another.
        peer_region: Option<String>,
        /// With false, return as soon as EC2 shows that it has begun.
        wait: Option<bool>,
        /// The connection's tags. Each account and region has its own.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    let Options { peering_id, vpc_id, peer_vpc_id, peer_owner_id, peer_region, .. } = &mut options;
    for text in [peering_id, vpc_id, peer_vpc_id, peer_owner_id, peer_region] {
        *text = filled(text.take());
    }
    if options.peering_id.is_none() {
        let is_unnamed = options.vpcs().len() < 2;
        refuse_if(is_unnamed, "The task needs `peering_id`, or `vpc_id` and `peer_vpc_id`")?;
        refuse_if(options.vpc_id == options.peer_vpc_id, "A VPC cannot be its own peer")?;
    }
    drive(context, &options).await
}

impl Options {
    /// In one order, whichever of them asks.
    fn vpcs(&self) -> Vec<&str> {
        let mut vpcs = Vec::from_iter(
            [&self.vpc_id, &self.peer_vpc_id].into_iter().flatten().map(String::as_str),
        );
        vpcs.sort_unstable();
        vpcs
    }

    fn name(&self) -> String {
        self.peering_id.clone().unwrap_or_else(|| format!("between {}", self.vpcs().join(" and ")))
    }

    fn joins_vpcs(&self, held: &Held) -> bool {
        let sides = ["RequesterVpcInfo", "AccepterVpcInfo"].map(|side| &held.member(side)["VpcId"]);
        self.vpcs().iter().all(|vpc| sides.iter().any(|side| *side == vpc))
    }

    fn check_vpcs(&self, held: &Held) -> Result<()> {
        refuse_if(
            !self.joins_vpcs(held),
            &format!("{} joins other VPCs than the task gives", held.id),
        )
    }

    async fn between_vpcs(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let filters = (Filters::default().and("requester-vpc-info.vpc-id", self.vpcs()))
            .and("accepter-vpc-info.vpc-id", self.vpcs());
        let mut all = PEERING.all(reader, &filters).await?;
        all.retain(|it| self.joins_vpcs(it));
        let is_live =
            |it: &Held| !matches!(of_peering(it), Condition::Missing | Condition::Failed(_));
        if self.state == Goal::Reject && !all.iter().any(is_live) {
            return Ok(all.into_iter().find(|it| peering_status(it) == "rejected"));
        }
        all.retain(is_live);
        PEERING.one_of(all, "Give the `peering_id` of the one that you mean.")
    }

    fn seen(&self, reader: &Reader<'_>, found: Option<Held>) -> Option<Held> {
        let held = standing::judged(reader, found?, of_peering, self.wait != Some(false))?;
        match (self.state, &held.condition) {
            // EC2 lets nobody delete one that has ended, and removes it by itself.
            (Goal::Absent, Condition::Failed(_)) => None,
            (Goal::Reject, _) if peering_status(&held) == "rejected" => {
                Some(Held { condition: Condition::Ready, ..held })
            }
            _ => Some(held),
        }
    }

    fn answer(&self, held: &Held) -> Result<Option<Field>> {
        let status = peering_status(held).replace("provisioning", "active");
        let (wanted, operation) = match self.state {
            Goal::Accept => ("active", &ec2::ACCEPT_VPC_PEERING_CONNECTION),
            Goal::Reject if status == "active" => {
                let cause = format!("{} is active, so it can no longer be rejected", held.id);
                return Err(Finding::refused(cause).next_step("Delete it with `state: absent`."));
            }
            Goal::Reject => ("rejected", &ec2::REJECT_VPC_PEERING_CONNECTION),
            Goal::Present | Goal::Absent => return Ok(None),
        };
        Ok(Some(Field::new("status", status, Some(wanted)).calling(operation, json!({}))))
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let about = Description {
            creation: json!({
                "VpcId": self.vpc_id,
                "PeerVpcId": self.peer_vpc_id,
                "PeerOwnerId": self.peer_owner_id,
                "PeerRegion": self.peer_region,
            }),
            ..PEERING.describe(&self.name(), Repeat::Marked { purpose: None }, false)
        };
        let intent = match self.state {
            Goal::Present => Intent::Present,
            Goal::Absent => Intent::Absent,
            Goal::Accept | Goal::Reject => return about,
        };
        about.living(
            intent,
            &ec2::CREATE_VPC_PEERING_CONNECTION,
            &ec2::DELETE_VPC_PEERING_CONNECTION,
        )
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match &self.peering_id {
            Some(id) => PEERING.given(reader, id, self.state != Goal::Absent).await?,
            None => self.between_vpcs(reader).await?,
        };
        Ok(self.seen(reader, found))
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        Ok(self.seen(reader, PEERING.by(reader, clue).await?))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let tags = PEERING.tags(held, self.tags.as_ref(), self.purge_tags);
        match &held.condition {
            Condition::Failed(finding) => Err(finding.clone()),
            _ if held.exists() => {
                self.check_vpcs(held)?;
                Ok([tags].into_iter().chain(self.answer(held)?).collect())
            }
            _ if self.state == Goal::Present && self.peering_id.is_none() => Ok(vec![tags]),
            _ => Err(PEERING.missing(&self.name())),
        }
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        self.check_vpcs(held).map(|()| Vec::new())
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if write.is(&ec2::REJECT_VPC_PEERING_CONNECTION) {
            context.doubts().unmade(Thing::Ec2, &write.held.id);
        }
        // The reply to an acceptance may still show the request.
        let is_request = write.is(&ec2::CREATE_VPC_PEERING_CONNECTION);
        Ok(write.send().await?.filter(|_| is_request))
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let ids = [Some(&after.id), Some(&before.id), self.peering_id.as_ref()];
        context.report("peering_id", ids.into_iter().find_map(filled).cloned());
        if self.state != Goal::Absent && after.exists() {
            let mut shown = PEERING.shown(after);
            shown.shift_remove("id");
            context.report("vpc_peering_connection", shown);
        }
    }
}
