//! The `aws_az_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{OnlyFilters, list};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.aws_az_info",
    former_names: &["aws_az_facts"],
    summary: "Lists the region's Availability Zones, and the Local and Wavelength Zones that the account has enabled.",
    notes: &[],
    options: OnlyFilters::OPTIONS,
    returns: &[("availability_zones", "The zones, as DescribeAvailabilityZones gives them, with snake-case keys such as `zone_name` and `zone_id`.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_AVAILABILITY_ZONES, "always")],
    example: "\
- amazon.aws.aws_az_info:
    filters: {zone-type: availability-zone}
  register: zones
",
    run: |context, arguments| {
        list(context, arguments, &ec2::DESCRIBE_AVAILABILITY_ZONES, "ZoneName", plain, "availability_zones")
    },
};
