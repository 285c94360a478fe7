//! The `ec2_vpc_route_table` module.

mod associations;
mod routes;
mod table;

use futures_util::future::try_join;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

pub(super) use associations::Table;
use table::RouteTable;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_route_table",
    former_names: &[],
    summary: "Creates, changes or deletes a route table, with its routes and the subnets that use it.",
    notes: &[
        "A task names its table by `tags` within `vpc_id`, or by `route_table_id`. It is refused if two match. With neither, each run creates one more.",
        "Routes are added and replaced first, then subnets are moved, and routes are removed last. A route changes its target, and a subnet its table, in one call, so neither is ever without.",
    ],
    options: Options::OPTIONS,
    returns: &[("route_table", "With `state: present`: the table as DescribeRouteTables gives it, with snake-case keys, `id`, and `tags` as a mapping. In check mode, a new one has a stand-in for its id.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_ROUTE_TABLES, "always"),
        Permission::needed(&ec2::CREATE_ROUTE_TABLE, "creating"),
        Permission::needed(&ec2::DELETE_ROUTE_TABLE, "`state: absent`"),
        Permission::needed(&ec2::CREATE_ROUTE, "`routes`"),
        Permission::needed(&ec2::REPLACE_ROUTE, "changing a route's target"),
        Permission::needed(&ec2::DELETE_ROUTE, "`purge_routes`"),
        Permission::needed(&ec2::DESCRIBE_INTERNET_GATEWAYS, "a route with `gateway_id: igw`"),
        Permission::needed(&ec2::DESCRIBE_SUBNETS, "`subnets` by name or by block"),
        Permission::needed(&ec2::ASSOCIATE_ROUTE_TABLE, "`subnets` and `gateway_id`"),
        Permission::needed(&ec2::REPLACE_ROUTE_TABLE_ASSOCIATION, "taking a subnet or a gateway from another table"),
        Permission::needed(&ec2::DISASSOCIATE_ROUTE_TABLE, "`purge_subnets`, `gateway_id` and `state: absent`"),
        Permission::needed(&ec2::ENABLE_VGW_ROUTE_PROPAGATION, "`propagating_vgw_ids`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
    ],
    example: "\
- amazon.aws.ec2_vpc_route_table:
    vpc_id: vpc-0123456789abcdef0
    tags: {Name: shop-public}
    subnets: [subnet-0123456789abcdef0, 10.0.1.0/24]
    routes:
      - {dest: 0.0.0.0/0, gateway_id: igw}
  register: public

- amazon.aws.ec2_vpc_route_table:
    vpc_id: vpc-0123456789abcdef0
    tags: {Name: shop-private}
    subnets: [shop-private-a]
    routes:
      - {dest: 0.0.0.0/0, transit_gateway_id: tgw-0123456789abcdef0}
      - {dest: 192.168.0.0/16, gateway_id: vgw-0123456789abcdef0}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The id of the table's VPC. Only a deletion with `lookup: id` can do without it.
        vpc_id: Option<String> => narrows(),
        /// Whether the table is the one that has all of `tags`, or the one of `route_table_id`.
        lookup: String => default("tag").choices(&["tag", "id"]),
        /// The table's id. With `lookup: tag`, the table must have both it and `tags`.
        route_table_id: Option<String> => narrows(),
        /// The table's tags. To change those that name it, use `lookup: id`.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
        /// Each has a `dest`, which is a CIDR block or a prefix list's id, and one target under
        /// CreateRoute's name for it, such as `gateway_id`, `nat_gateway_id` or `instance_id`.
        /// `gateway_id` takes any gateway's id, and `igw` for the VPC's internet gateway.
        routes: Option<Vec<Item>>,
        /// Remove the IPv4 routes that `routes` does not list, even if it is left out. Local and
        /// propagated routes stay, as do those to IPv6 blocks and prefix lists.
        purge_routes: bool => default("true"),
        /// The subnets that use the table, each by its id, a CIDR block or its `Name` tag.
        subnets: Option<Vec<String>>,
        /// Send the subnets that `subnets` does not list back to the main table. A deletion does
        /// so with all of them.
        purge_subnets: bool => default("true"),
        /// The gateway whose incoming traffic uses the table. Empty text or `None` means none.
        gateway_id: Option<String>,
        /// Virtual private gateways whose routes it takes in. Others are left as they are.
        propagating_vgw_ids: Option<Vec<String>>,
        /// Whether the table should exist.
        state: State => default("present").choices(&["present", "absent"]),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (is_present, is_by_id) = (options.state == State::Present, options.lookup == "id");
    refuse_if(is_by_id && options.route_table_id.is_none(), "`lookup: id` needs `route_table_id`")?;
    refuse_if(
        options.vpc_id.is_none() && (is_present || !is_by_id),
        "`vpc_id` is needed, unless the task deletes a table with `lookup: id`",
    )?;
    if options.route_table_id.is_none() {
        let is_empty = options.tags.as_ref().map(|tags| tags.0.is_empty());
        refuse_if(is_empty == Some(true), "`tags` is empty, and would match every route table")?;
        refuse_if(
            is_empty.is_none() && !is_present,
            "`state: absent` needs `tags` or `route_table_id`",
        )?;
    }
    let (routes, subnets) = match options.vpc_id.as_deref().filter(|_| is_present) {
        Some(vpc) => {
            let routes =
                routes::resolved(context, options.routes.as_deref().unwrap_or_default(), vpc);
            try_join(routes, associations::subnet_ids(context, options.subnets.as_deref(), vpc))
                .await?
        }
        None => Default::default(),
    };
    drive(context, &RouteTable { options, routes, subnets }).await
}
