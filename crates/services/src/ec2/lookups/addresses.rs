//! The `ec2_eip_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{OnlyFilters, list};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_eip_info",
    former_names: &["ec2_eip_facts"],
    summary: "Describes Elastic IP addresses.",
    notes: &[],
    options: OnlyFilters::OPTIONS,
    returns: &[("addresses", "The addresses, as DescribeAddresses gives them, with snake-case keys. One that has tags has `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_ADDRESSES, "always")],
    example: "\
- amazon.aws.ec2_eip_info:
    filters: {\"tag:Name\": bastion}
  register: found
",
    run: |context, arguments| {
        list(context, arguments, &ec2::DESCRIBE_ADDRESSES, "AllocationId", plain, "addresses")
    },
};
