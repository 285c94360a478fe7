//! The `ec2_vpc_net` module.

use std::cell::Cell;

use futures_util::future::{try_join, try_join5};
use settle_engine::driver::{Clue, MARK};
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::blocks::{self, Network};
use super::route_table::Table;
use super::{GATEWAY, ROUTE_TABLE, SUBNET, VPC};
use crate::ec2::filters::Filters;
use crate::ec2::holders;
use crate::ec2::resource_type::{Repeat, tagged};
use crate::ec2::selectors::refuse_empty;
use crate::ec2::view::parts;

const HOLDERS: &str = "naming what holds up a deletion";

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_net",
    former_names: &[],
    summary: "Creates, changes or deletes a VPC.",
    notes: &[
        "A task names its VPC by `vpc_id`, or by `name` and `cidr_block` together. It is refused if two match. It returns when the VPC and its blocks are available.",
        "A new VPC has the tag `settle-unfinished` until it is as asked, so that a lost reply never makes a second one.",
        "A deletion removes nothing inside the VPC. It waits for what is on its way out, and names what else is left.",
    ],
    options: Options::OPTIONS,
    returns: &[("vpc", "The VPC as DescribeVpcs gives it, with snake-case keys, `id`, `name`, and `tags` as a mapping. It is empty with `state: absent`. In check mode, a new one has a stand-in for its id.")],
    permissions: permissions!([
        Permission::needed(&ec2::DESCRIBE_VPCS, "always"),
        Permission::needed(&ec2::CREATE_VPC, "creating"),
        Permission::needed(&ec2::DELETE_VPC, "`state: absent`"),
        Permission::needed(&ec2::DESCRIBE_VPC_ATTRIBUTE, "creating, `dns_support` and `dns_hostnames`"),
        Permission::needed(&ec2::MODIFY_VPC_ATTRIBUTE, "creating, `dns_support` and `dns_hostnames`"),
        Permission::needed(&ec2::ASSOCIATE_VPC_CIDR_BLOCK, "more blocks in `cidr_block`, and `ipv6_cidr`"),
        Permission::needed(&ec2::DISASSOCIATE_VPC_CIDR_BLOCK, "`purge_cidrs` and `ipv6_cidr: false`"),
        Permission::needed(&ec2::ASSOCIATE_DHCP_OPTIONS, "`dhcp_opts_id`"),
        Permission::needed(&ec2::CREATE_TAGS, "creating, `name` and `tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "creating, and `purge_tags`"),
        Permission::optional(&ec2::DESCRIBE_SUBNETS, HOLDERS),
        Permission::optional(&ec2::DESCRIBE_INTERNET_GATEWAYS, HOLDERS),
        Permission::optional(&ec2::DESCRIBE_ROUTE_TABLES, HOLDERS),
        Permission::optional(&ec2::DESCRIBE_SECURITY_GROUPS, HOLDERS),
    ], holders::PERMISSIONS),
    example: "\
- amazon.aws.ec2_vpc_net:
    name: shop
    cidr_block: 10.20.0.0/16
    dns_hostnames: true
    tags: {team: shop}
  register: network

- amazon.aws.ec2_vpc_net:
    name: shop
    cidr_block: [10.20.0.0/16, 10.21.0.0/16]
    dns_hostnames: false
    ipv6_cidr: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The VPC's `Name` tag, which outranks one in `tags`. A new VPC needs it.
        name: Option<String> => narrows(),
        /// The VPC's id. With it, `name` renames the VPC.
        vpc_id: Option<String> => narrows(),
        /// Its IPv4 blocks. The first is the primary block of a new VPC. Without `vpc_id`, the
        /// VPC is the one of that `name` whose primary block is among these.
        cidr_block: Option<Vec<String>>,
        /// Remove the blocks that `cidr_block` does not list.
        purge_cidrs: bool => default("false"),
        /// Whether it has an IPv6 block from Amazon's pool.
        ipv6_cidr: Option<bool>,
        /// The tenancy of a new VPC's instances.
        tenancy: String => default("default").choices(&["default", "dedicated"]),
        /// Whether Amazon's DNS server answers in it. A new VPC has that on.
        dns_support: Option<bool>,
        /// Whether its instances get DNS names. A new VPC has that on.
        dns_hostnames: Option<bool>,
        /// The id of its DHCP options, or `default` for none.
        dhcp_opts_id: Option<String>,
        /// Create one more VPC in each run, even if one has this name and block.
        multi_ok: bool => default("false"),
        /// Whether the VPC should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The VPC's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that neither `tags` nor `name` gives, if `tags` is there.
        purge_tags: bool => default("true"),
    }
}

parts! {
    Group { group_id: String, group_name: String }
}

struct Vpc {
    options: Options,
    blocks: Vec<String>,
    has_created: Cell<bool>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    refuse_empty(&[("vpc_id", &options.vpc_id)])?;
    let mut blocks = Vec::new();
    for text in options.cidr_block.iter().flatten() {
        let block = blocks::of_version(context, "cidr_block", text, 4)?;
        if !blocks.contains(&block) {
            blocks.push(block);
        }
    }
    let is_unnamed = options.vpc_id.is_none() && (options.name.is_none() || blocks.is_empty());
    refuse_if(is_unnamed, "Give `vpc_id`, or both `name` and `cidr_block`")?;
    drive(context, &Vpc { options, blocks, has_created: Cell::new(false) }).await
}

impl Vpc {
    fn is_present(&self) -> bool {
        self.options.state == State::Present
    }

    fn is_another(&self) -> bool {
        self.options.multi_ok && self.options.vpc_id.is_none() && self.is_present()
    }

    /// Adds its condition, and the DNS settings that the task manages.
    async fn completed(&self, reader: &Reader<'_>, found: Option<Held>) -> Result<Option<Held>> {
        let Some(mut held) = found else { return Ok(None) };
        held.condition = held.view::<Network>()?.condition(VPC.noun);
        let is_new = self.has_created.get() || held.tags.iter().any(|it| it.0.contains_key(MARK));
        let read = async |wanted: Option<bool>, attribute: &str| {
            if !self.is_present() || (wanted.is_none() && !is_new) {
                return Ok(Some(Value::Null));
            }
            let input = json!({"VpcId": held.id, "Attribute": attribute});
            reader.find::<Value>(&ec2::DESCRIBE_VPC_ATTRIBUTE, input).await
        };
        let Options { dns_support, dns_hostnames, .. } = self.options;
        let both = try_join(
            read(dns_support, "enableDnsSupport"),
            read(dns_hostnames, "enableDnsHostnames"),
        );
        let (Some(support), Some(hostnames)) = both.await? else { return Ok(None) };
        let dns = json!({
            "EnableDnsSupport": support["EnableDnsSupport"]["Value"],
            "EnableDnsHostnames": hostnames["EnableDnsHostnames"]["Value"],
        });
        held.members.extend(given(dns));
        Ok(Some(held))
    }

    /// A field for each block, the additions first.
    fn block_fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (network, mut fields) = (held.view::<Network>()?, Vec::new());
        let state = |is_there: bool| Value::from(is_there.then_some("associated"));
        for (position, block) in self.blocks.iter().enumerate() {
            let is_there = network.ipv4().any(|it| it.cidr_block == *block);
            let field =
                Field::new(&format!("cidr_block.{block}"), state(is_there), Some(state(true)))
                    .calling(&ec2::ASSOCIATE_VPC_CIDR_BLOCK, json!({"CidrBlock": block}));
            fields.push(if position == 0 {
                field.sent_as(json!({"CidrBlock": block}))
            } else {
                field
            });
        }
        let removal = |field: Field, block: &blocks::Block| {
            let input = json!({"AssociationId": block.association_id});
            field.calling(&ec2::DISASSOCIATE_VPC_CIDR_BLOCK, input)
        };
        let is_amazons =
            |it: &&blocks::Block| it.ipv6_pool.as_ref().is_none_or(|it| it == "Amazon");
        let amazons = Vec::from_iter(network.ipv6().filter(is_amazons));
        let ipv6 = Field::new("ipv6_cidr", !amazons.is_empty(), self.options.ipv6_cidr);
        let asked = json!({"AmazonProvidedIpv6CidrBlock": true});
        fields.push(match amazons.is_empty() {
            true => ipv6.sent_as(asked.clone()).calling(&ec2::ASSOCIATE_VPC_CIDR_BLOCK, asked),
            false => amazons.into_iter().fold(ipv6, removal),
        });
        let is_purged = self.options.purge_cidrs && !self.blocks.is_empty();
        for block in network.ipv4().filter(|it| is_purged && !self.blocks.contains(&it.cidr_block))
        {
            let cidr = &block.cidr_block;
            if held.member("CidrBlock") == cidr.as_str() {
                let cause =
                    format!("{cidr} is the primary block of {}, which AWS cannot remove", held.id);
                return Err(Finding::refused(cause).next_step("List it in `cidr_block`."));
            }
            let field = Field::new(&format!("cidr_block.{cidr}"), state(true), Some(state(false)));
            fields.push(removal(field, block));
        }
        Ok(fields)
    }
}

impl Driven for Vpc {
    fn describe(&self) -> Description {
        let Options { name, vpc_id, tenancy, state, .. } = &self.options;
        let first = self.blocks.first().map_or("", String::as_str);
        let called = format!("{} with {first}", name.as_deref().unwrap_or_default());
        let (name, repeat) = (vpc_id.as_ref().unwrap_or(&called), Repeat::Marked { purpose: None });
        Description {
            creation: json!({"InstanceTenancy": tenancy}),
            ..VPC.describe(name, repeat, self.is_another())
        }
        .yielding()
        .living(*state, &ec2::CREATE_VPC, &ec2::DELETE_VPC)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match &self.options.vpc_id {
            Some(id) => VPC.given(reader, id, self.is_present()).await?,
            None if self.is_another() => None,
            None => {
                let named = Filters::default().and("tag:Name", &self.options.name);
                let step = "Give the `vpc_id` of the one that you mean.";
                VPC.only(reader, &named.and("cidr-block", &self.blocks), step).await?
            }
        };
        self.completed(reader, found).await
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        self.completed(reader, VPC.by(reader, clue).await?).await
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { name, vpc_id, tags, tenancy, dhcp_opts_id, .. } = &self.options;
        if let Some(id) = vpc_id.as_ref().filter(|_| !held.exists()) {
            return Err(VPC.missing(id));
        }
        let is_new = !held.exists() || held.is_new || held.mark.is_some();
        let dns = |option, member: &str, wanted: Option<bool>| {
            let wanted = wanted.or(is_new.then_some(true));
            Field::new(option, held.member(member).clone(), wanted)
                .calling(&ec2::MODIFY_VPC_ATTRIBUTE, json!({member: {"Value": wanted}}))
        };
        let mut wanted = tags.clone().unwrap_or_default();
        wanted.0.extend(name.clone().map(|name| ("Name".into(), name)));
        let is_shared = tenancy == "dedicated" && held.member("InstanceTenancy") == "default";
        let unmet = format!("{} has the tenancy `default`, which AWS cannot change.", held.id);
        let settings = [
            dns("dns_support", "EnableDnsSupport", self.options.dns_support),
            dns("dns_hostnames", "EnableDnsHostnames", self.options.dns_hostnames),
            held.field("dhcp_opts_id", "DhcpOptionsId", filled(dhcp_opts_id.clone()))
                .set_by(&ec2::ASSOCIATE_DHCP_OPTIONS),
            VPC.tags(held, Some(&wanted), self.options.purge_tags && tags.is_some())
                .warning(is_shared.then_some(unmet)),
        ];
        Ok(settings.into_iter().chain(self.block_fields(held)?).collect())
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        if self.options.multi_ok && self.options.vpc_id.is_none() {
            let cause =
                format!("With `multi_ok`, a name and a block do not single out {}", held.id);
            return Err(Finding::refused(cause).next_step("To delete it, give its `vpc_id`."));
        }
        if self.options.vpc_id.is_some() {
            let own = held.tags.as_ref().and_then(|it| it.0.get("Name"));
            let is_another = self.options.name.as_ref().is_some_and(|it| Some(it) != own);
            refuse_if(
                is_another,
                &format!("The `Name` tag of {} is not the task's `name`", held.id),
            )?;
            let network = held.view::<Network>()?;
            let fits = self.blocks.is_empty()
                || network.ipv4().any(|it| self.blocks.contains(&it.cidr_block));
            refuse_if(!fits, &format!("{} has none of the blocks in `cidr_block`", held.id))?;
        }
        Ok(Vec::new())
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        let inside = Filters::default().and("vpc-id", [&held.id]);
        let attached = Filters::default().and("attachment.vpc-id", [&held.id]);
        let (subnets, gateways, tables, groups, interfaces) = try_join5(
            SUBNET.all(reader, &inside),
            GATEWAY.all(reader, &attached),
            ROUTE_TABLE.all(reader, &inside),
            inside.read::<Group>(reader, &ec2::DESCRIBE_SECURITY_GROUPS),
            holders::of(reader, "vpc-id", &held.id),
        )
        .await?;
        let tables = tables.iter().filter(|it| !it.view().is_ok_and(|it: Table| it.is_main()));
        let groups = groups.iter().filter(|it| it.group_name != "default");
        let names = (subnets.iter().map(|it| format!("subnet {}", it.id)))
            .chain(gateways.iter().map(|it| format!("internet gateway {}", it.id)))
            .chain(tables.map(|it| format!("route table {}", it.id)))
            .chain(groups.map(|it| format!("security group {} ({})", it.group_id, it.group_name)));
        Ok(names.map(|name| Holder { name, is_leaving: false }).chain(interfaces).collect())
    }

    async fn write(&self, _: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let is_creation = write.is(&ec2::CREATE_VPC);
        let reply = write.send().await?;
        self.has_created.set(self.has_created.get() || is_creation);
        // The reply about a block has the VPC's id, and nothing else of it.
        Ok(reply.filter(|_| is_creation))
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if !self.is_present() {
            return context.report("vpc", json!({}));
        }
        if after.members.is_empty() {
            return;
        }
        let mut vpc = VPC.shown(after);
        let hidden = ["vpc_id", "enable_dns_support", "enable_dns_hostnames"];
        vpc.retain(|key, _| !hidden.contains(&key.as_str()));
        let name = vpc.get("tags").map(|tags| tags["Name"].clone());
        vpc.insert("name".into(), name.unwrap_or_default());
        context.report("vpc", vpc);
    }
}
