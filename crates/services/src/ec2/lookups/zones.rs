//! The `aws_az_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{FILTERS, OnlyFilters};
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.aws_az_info",
    former_names: &["aws_az_facts"],
    summary: "Lists the region's Availability Zones, and the Local and Wavelength Zones that the account has enabled.",
    notes: &[],
    options: &[FILTERS],
    returns: &[("availability_zones", "The zones, as DescribeAvailabilityZones gives them, with snake-case keys such as `zone_name` and `zone_id`.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_AVAILABILITY_ZONES, "always")],
    example: "\
- amazon.aws.aws_az_info:
    filters: {zone-type: availability-zone}
  register: zones
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let OnlyFilters { filters } = arguments.parse()?;
    Filters::given(filters.unwrap_or_default())?
        .lookup(&ec2::DESCRIBE_AVAILABILITY_ZONES, "ZoneName")
        .shaped(plain)
        .report(context, "availability_zones")
        .await
}
