//! The `ec2_security_group` module.

mod asked;
mod direction;
mod group;
mod peers;
mod rule;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::holders;
use super::resource_type::ResourceType;
use super::selectors::refuse_empty;
use asked::{Asked, Mentions};
use direction::{INBOUND, OUTBOUND, Wanted};
use group::Group;

static GROUP: ResourceType = ResourceType {
    noun: "security group",
    name: "security-group",
    prefix: "sg",
    id: "GroupId",
    id_filter: "group-id",
    list: &ec2::DESCRIBE_SECURITY_GROUPS,
};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_security_group",
    former_names: &["ec2_group"],
    summary: "Creates, changes or deletes a security group and its rules.",
    notes: &[
        "New rules are added before any is removed, so a rule that EC2 refuses leaves the old ones in force. Only a group that has no room for both loses its old rules first, and it gets them back if the new ones are then refused.",
        "A task without `rules` removes every inbound rule, unless `purge_rules` is false. A task without `rules_egress` leaves the outbound rules alone, and a new group lets everything out.",
        "A name that two groups have is refused, whether it is the task's own or is in a rule. A name in a rule means a group of the same VPC. If that has none and the rule has no `group_desc`, it means the only group of that name elsewhere, as in a peered VPC.",
        "A deletion waits for the network interfaces of what is being deleted. It names any other that uses the group, and any group whose rules name it.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("group_id", "The group's id, or null with `state: absent`. In check mode, a new one has a stand-in."),
        ("group_name", "With `state: present`: its name. The other keys of DescribeSecurityGroups are there too, in snake case."),
        ("description", "Its description."),
        ("vpc_id", "The id of its VPC."),
        ("owner_id", "The id of its account."),
        ("ip_permissions", "Its inbound rules. In check mode, they are as they are now."),
        ("ip_permissions_egress", "Its outbound rules."),
        ("tags", "Its tags."),
    ],
    permissions: permissions!([
        Permission::needed(&ec2::DESCRIBE_SECURITY_GROUPS, "always"),
        Permission::needed(&ec2::DESCRIBE_VPCS, "a new group without `vpc_id` whose rules give other groups by name"),
        Permission::needed(&ec2::CREATE_SECURITY_GROUP, "creating, and `group_desc`"),
        Permission::needed(&ec2::DELETE_SECURITY_GROUP, "`state: absent`"),
        Permission::needed(&ec2::AUTHORIZE_SECURITY_GROUP_INGRESS, "adding to `rules`"),
        Permission::needed(&ec2::REVOKE_SECURITY_GROUP_INGRESS, "`purge_rules`"),
        Permission::needed(&ec2::UPDATE_SECURITY_GROUP_RULE_DESCRIPTIONS_INGRESS, "changing a `rule_desc` in `rules`"),
        Permission::needed(&ec2::AUTHORIZE_SECURITY_GROUP_EGRESS, "adding to `rules_egress`"),
        Permission::needed(&ec2::REVOKE_SECURITY_GROUP_EGRESS, "`purge_rules_egress`"),
        Permission::needed(&ec2::UPDATE_SECURITY_GROUP_RULE_DESCRIPTIONS_EGRESS, "changing a `rule_desc` in `rules_egress`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
    ], holders::PERMISSIONS),
    example: "\
- amazon.aws.ec2_security_group:
    name: storefront
    description: The public side of the shop
    vpc_id: vpc-0123456789abcdef0
    rules:
      - {ports: [80, 443], cidr_ip: 0.0.0.0/0, cidr_ipv6: \"::/0\"}
      - {ports: 22, cidr_ip: 192.0.2.0/24, rule_desc: Office}
    tags: {team: shop}
  register: storefront

- amazon.aws.ec2_security_group:
    name: catalog
    description: Behind the load balancer
    vpc_id: vpc-0123456789abcdef0
    rules:
      - {ports: 8000-8100, group_name: storefront}
      - {ports: 22, cidr_ip: 192.0.2.0/24, rule_desc: Operations}
    rules_egress:
      - {ports: 443, cidr_ip: 0.0.0.0/0}
      - {proto: all, group_name: default}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The group's name. `state: present` needs it.
        name: Option<String>,
        /// The id of a group that exists. With `name` or `vpc_id`, the group must match those too.
        group_id: Option<String> => narrows(),
        /// The group's description. `state: present` needs it. It is fixed at creation, and a task
        /// that gives another only warns.
        description: Option<String>,
        /// The group's VPC. Without it, the name is looked for in every VPC, and a new group goes in
        /// the default one.
        vpc_id: Option<String> => narrows(),
        /// The inbound rules. Each stands for every pair of its ports and its sources.
        rules: Option<Vec<Asked>>,
        /// The outbound rules, in the same form. An empty list lets nothing out.
        rules_egress: Option<Vec<Asked>> => aliases(&["egress_rules"]),
        /// Remove the inbound rules that `rules` does not list.
        purge_rules: bool => default("true"),
        /// Remove the outbound rules that `rules_egress` does not list, if it is given.
        purge_rules_egress: bool => default("true").aliases(&["purge_egress_rules"]),
        /// Whether the group should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The group's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

/// What tasks and their messages call a group.
pub(super) fn known_as(name: &str, vpc: Option<&str>) -> String {
    vpc.map_or_else(|| format!("`{name}`"), |vpc| format!("`{name}` in {vpc}"))
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    let is_absent = options.state == State::Absent;
    refuse_empty(&[("group_id", &options.group_id), ("vpc_id", &options.vpc_id)])?;
    options.name = filled(options.name);
    let (mut wanted, mut mentions) = (Vec::new(), Mentions::new());
    if is_absent {
        let is_unnamed = options.name.is_none() && options.group_id.is_none();
        refuse_if(is_unnamed, "`state: absent` needs `name` or `group_id`")?;
    } else {
        let is_lacking = options.name.is_none() || options.description.is_none();
        refuse_if(is_lacking, "`state: present` needs `name` and `description`")?;
        let inbound = Some(options.rules.as_deref().unwrap_or_default());
        for (direction, asked, purge) in [
            (&INBOUND, inbound, options.purge_rules),
            (&OUTBOUND, options.rules_egress.as_deref(), options.purge_rules_egress),
        ] {
            let Some(asked) = asked else { continue };
            let rules = asked::expand(context, direction.option, asked, &mut mentions)?;
            wanted.push(Wanted { direction, rules, purge });
        }
        mentions.retain(|name, _| Some(name) != options.name.as_ref());
    }
    drive(context, &Group::new(options, wanted, mentions)).await
}
