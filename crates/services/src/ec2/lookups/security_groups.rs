//! The `ec2_security_group_info` module.

use settle_engine::lookup::with_tags;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{OnlyFilters, list};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_security_group_info",
    former_names: &["ec2_group_info", "ec2_group_facts"],
    summary: "Describes security groups, with their rules.",
    notes: &[],
    options: OnlyFilters::OPTIONS,
    returns: &[("security_groups", "The groups, as DescribeSecurityGroups gives them, with snake-case keys and `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_SECURITY_GROUPS, "always")],
    example: "\
- amazon.aws.ec2_security_group_info:
    filters: {group-name: web, vpc-id: vpc-0123456789abcdef0}
  register: found
",
    run: |context, arguments| {
        list(context, arguments, &ec2::DESCRIBE_SECURITY_GROUPS, "GroupId", with_tags, "security_groups")
    },
};
