//! The `aws_region_info` module.

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{OnlyFilters, list};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.aws_region_info",
    former_names: &["aws_region_facts"],
    summary: "Lists the regions that the account has enabled.",
    notes: &[],
    options: OnlyFilters::OPTIONS,
    returns: &[("regions", "The regions, each with `region_name`, `endpoint` and `opt_in_status`.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_REGIONS, "always")],
    example: "\
- amazon.aws.aws_region_info:
    filters: {region-name: \"eu-*\"}
  register: europe
",
    run: |context, arguments| {
        list(context, arguments, &ec2::DESCRIBE_REGIONS, "RegionName", plain, "regions")
    },
};
