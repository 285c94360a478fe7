//! The `ec2_eip_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{FILTERS, OnlyFilters};
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_eip_info",
    former_names: &["ec2_eip_facts"],
    summary: "Describes Elastic IP addresses.",
    notes: &[],
    options: &[FILTERS],
    returns: &[("addresses", "The addresses, as DescribeAddresses gives them, with snake-case keys. One that has tags has `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_ADDRESSES, "always")],
    example: "\
- amazon.aws.ec2_eip_info:
    filters: {\"tag:Name\": bastion}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let OnlyFilters { filters } = arguments.parse()?;
    Filters::given(filters.unwrap_or_default())?
        .lookup(&ec2::DESCRIBE_ADDRESSES, "AllocationId")
        .shaped(plain)
        .report(context, "addresses")
        .await
}
