//! The `ec2_vpc_subnet` module.

use ipnet::IpNet;
use settle_engine::driver::Clue;
use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::blocks::{self, Network};
use super::{SUBNET, name_within};
use crate::ec2::filters::Filters;
use crate::ec2::holders;
use crate::ec2::resource_type::{Repeat, tagged};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_subnet",
    former_names: &[],
    summary: "Creates, changes or deletes a subnet.",
    notes: &[
        "A task names its subnet by `vpc_id` and `cidr`. Where they are left out, `map_public`, `ipv6_cidr` and `assign_instances_ipv6` go back to their defaults.",
        "A deletion waits up to 25 minutes for the network interfaces of what is being deleted, such as a load balancer's. It names any other interface in the subnet, and fails.",
    ],
    options: Options::OPTIONS,
    returns: &[("subnet", "With `state: present`: the subnet as DescribeSubnets gives it, with snake-case keys, `id`, `ipv6_cidr_block`, `ipv6_association_id`, and `tags` as a mapping. In check mode, a new one has a stand-in for its id.")],
    permissions: permissions!([
        Permission::needed(&ec2::DESCRIBE_SUBNETS, "always"),
        Permission::needed(&ec2::CREATE_SUBNET, "creating"),
        Permission::needed(&ec2::DELETE_SUBNET, "`state: absent`"),
        Permission::needed(&ec2::MODIFY_SUBNET_ATTRIBUTE, "`map_public` and `assign_instances_ipv6`"),
        Permission::needed(&ec2::ASSOCIATE_SUBNET_CIDR_BLOCK, "changing `ipv6_cidr`"),
        Permission::needed(&ec2::DISASSOCIATE_SUBNET_CIDR_BLOCK, "changing `ipv6_cidr`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
    ], holders::PERMISSIONS),
    example: "\
- amazon.aws.ec2_vpc_subnet:
    vpc_id: vpc-0123456789abcdef0
    cidr: 10.0.8.0/24
    az: us-east-1a
    map_public: true
    tags: {Name: shop-public-a}
  register: public

- amazon.aws.ec2_vpc_subnet:
    vpc_id: vpc-0123456789abcdef0
    cidr: 10.0.9.0/24
    ipv6_cidr: 2001:db8:0:9::/64
    assign_instances_ipv6: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The id of the subnet's VPC.
        vpc_id: String,
        /// The subnet's IPv4 block.
        cidr: String,
        /// Its Availability Zone, which AWS chooses otherwise. It is fixed at creation, and a task
        /// that would change it is refused.
        az: Option<String>,
        /// The ARN of its Outpost, which is fixed too. It needs `az`.
        outpost_arn: String => default(""),
        /// Its IPv6 block, out of the VPC's. If this is empty, it has none.
        ipv6_cidr: String => default(""),
        /// Whether new instances get an IPv6 address. It needs `ipv6_cidr`.
        assign_instances_ipv6: bool => default("false"),
        /// Whether new instances get a public IPv4 address.
        map_public: bool => default("false"),
        /// Whether the subnet should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The subnet's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
        /// Wait until a new subnet is available. Without it, the task returns once AWS shows it.
        wait: bool => default("true"),
        /// For how many seconds each change may take to show.
        wait_timeout: u64 => default("300"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_if(options.vpc_id.is_empty(), "`vpc_id` is empty")?;
    options.az = filled(options.az);
    options.cidr = blocks::of_version(context, "cidr", &options.cidr, 4)?;
    if options.ipv6_cidr.is_empty() {
        refuse_if(options.assign_instances_ipv6, "`assign_instances_ipv6` needs `ipv6_cidr`")?;
    } else {
        options.ipv6_cidr = blocks::of_version(context, "ipv6_cidr", &options.ipv6_cidr, 6)?;
    }
    refuse_if(!options.outpost_arn.is_empty() && options.az.is_none(), "`outpost_arn` needs `az`")?;
    drive(context, &options).await
}

impl Options {
    fn in_vpc(&self) -> Filters {
        Filters::default().and("vpc-id", [&self.vpc_id])
    }

    fn with_condition(&self, mut held: Held) -> Result<Held> {
        if self.wait || held.member("State") != "pending" {
            held.condition = held.view::<Network>()?.condition(SUBNET.noun);
        }
        Ok(held)
    }

    /// AWS refuses an overlap in the same words as the very subnet, which a stale read may have hidden.
    async fn explained(&self, reader: &Reader<'_>, refusal: Finding) -> Result<Finding> {
        let wanted = [&self.cidr, &self.ipv6_cidr].map(|it| it.parse::<IpNet>().ok());
        let overlaps = |text: &str| {
            let meets = |block: IpNet| {
                wanted.iter().flatten().any(|it| it.contains(&block) || block.contains(it))
            };
            text.parse().is_ok_and(meets)
        };
        let mut lines = Vec::new();
        for other in SUBNET.all(reader, &self.in_vpc()).await? {
            let (network, own) = (other.view::<Network>()?, text(&other.members, "CidrBlock"));
            let blocks = network.ipv6().map(|it| it.cidr_block.as_str()).chain([own]);
            let shared = blocks.filter(|it| own != self.cidr && overlaps(it));
            lines.extend(shared.map(|block| format!("{} has {block}.", other.id)));
        }
        if lines.is_empty() {
            return Ok(refusal);
        }
        let cause = format!("The subnet would overlap another in {}", self.vpc_id);
        Ok(Finding::failed(cause)
            .evidence(few(lines, 10))
            .next_step("Choose a block that is free."))
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        Description {
            creation: json!({"VpcId": self.vpc_id, "CidrBlock": self.cidr}),
            // An IPv6 block must have gone before the next can come.
            in_turn: true,
            timeout: Duration::from_secs(self.wait_timeout),
            if_fixed: "Delete the subnet first, or give the new one another `cidr`.",
            ..SUBNET.describe(&name_within(&self.vpc_id, &self.cidr), Repeat::Harmless, false)
        }
        .living(self.state, &ec2::CREATE_SUBNET, &ec2::DELETE_SUBNET)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let mut all = SUBNET.all(reader, &self.in_vpc().and("cidr-block", [&self.cidr])).await?;
        all.pop().map(|held| self.with_condition(held)).transpose()
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        SUBNET.by(reader, clue).await?.map(|held| self.with_condition(held)).transpose()
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let switch = |option, member: &str, wanted: bool| {
            Field::new(option, held.member(member) == true, Some(wanted))
                .calling(&ec2::MODIFY_SUBNET_ATTRIBUTE, json!({member: {"Value": wanted}}))
        };
        let network = held.view::<Network>()?;
        let wanted = filled(Some(self.ipv6_cidr.as_str()));
        let block = network
            .ipv6()
            .find(|it| Some(it.cidr_block.as_str()) == wanted)
            .or(network.ipv6().next());
        let shown = block.map(|it| it.cidr_block.as_str());
        let former = block.filter(|_| shown != wanted).map(|it| it.association_id.as_str());
        let mut ipv6 = vec![
            Field::new("ipv6_association_id", former, Some(Value::Null))
                .calling(&ec2::DISASSOCIATE_SUBNET_CIDR_BLOCK, json!({"AssociationId": former})),
            Field::new("ipv6_cidr", shown, wanted)
                .sent_in("Ipv6CidrBlock")
                .set_by(&ec2::ASSOCIATE_SUBNET_CIDR_BLOCK),
        ];
        // Addresses are assigned only while there is a block.
        let assigns = self.assign_instances_ipv6;
        let assignment = switch("assign_instances_ipv6", "AssignIpv6AddressOnCreation", assigns);
        ipv6.insert(if assigns { ipv6.len() } else { 0 }, assignment);
        let outpost = held.exists().then(|| text(&held.members, "OutpostArn"));
        let settings = [
            held.field("az", "AvailabilityZone", self.az.clone()),
            Field::new("outpost_arn", outpost, filled(Some(&*self.outpost_arn)))
                .sent_in("OutpostArn"),
            switch("map_public", "MapPublicIpOnLaunch", self.map_public),
            SUBNET.tags(held, self.tags.as_ref(), self.purge_tags),
        ];
        Ok(settings.into_iter().chain(ipv6).collect())
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        holders::of(reader, "subnet-id", &held.id).await
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let is_creation = write.is(&ec2::CREATE_SUBNET);
        match write.send().await {
            Err(refusal) if is_creation && refusal.has_code(&["InvalidSubnet.Conflict"]) => {
                Err(self.explained(context, refusal).await?)
            }
            // The reply about a block has the subnet's id, and nothing else of it.
            sent => Ok(sent?.filter(|_| is_creation)),
        }
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Absent || after.members.is_empty() {
            return;
        }
        let network = after.view::<Network>().unwrap_or_default();
        let (mut subnet, block) = (SUBNET.shown(after), network.ipv6().next());
        subnet.shift_remove("subnet_id");
        subnet.entry("ipv6_cidr_block").or_insert(block.map_or("", |it| &it.cidr_block).into());
        subnet
            .insert("ipv6_association_id".into(), block.map_or("", |it| &it.association_id).into());
        context.report("subnet", subnet);
    }
}
