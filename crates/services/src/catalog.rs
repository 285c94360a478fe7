//! Every module, and the names that it answers to.

use settle_engine::module::Module;

use crate::{
    acm, autoscaling, cloudformation, cloudwatch, ec2, ecr, ecs, elb, iam, lambda, logs, rds,
    route53, s3, scaling, secretsmanager, ssm, sts, wait,
};

/// In alphabetical order.
pub static MODULES: &[&Module] = &[
    &acm::certificate_info::MODULE,
    &scaling::MODULE,
    &autoscaling::group::MODULE,
    &autoscaling::group::info::MODULE,
    &autoscaling::refresh::MODULE,
    &autoscaling::refresh::info::MODULE,
    &ec2::lookups::zones::MODULE,
    &sts::caller_info::MODULE,
    &ec2::lookups::regions::MODULE,
    &cloudformation::module::MODULE,
    &cloudformation::info::MODULE,
    &cloudwatch::alarm::MODULE,
    &cloudwatch::alarm_info::MODULE,
    &logs::group::MODULE,
    &logs::group_info::MODULE,
    &ec2::image::MODULE,
    &ec2::lookups::images::MODULE,
    &ec2::address::MODULE,
    &ec2::lookups::addresses::MODULE,
    &ec2::instance::MODULE,
    &ec2::instance::info::MODULE,
    &ec2::key::MODULE,
    &ec2::template::MODULE,
    &ec2::template::info::MODULE,
    &ec2::security_group::MODULE,
    &ec2::lookups::security_groups::MODULE,
    &ec2::spot::MODULE,
    &ec2::spot::info::MODULE,
    &ec2::tag::MODULE,
    &ec2::tag::info::MODULE,
    &ec2::vpc::endpoint::MODULE,
    &ec2::lookups::endpoints::MODULE,
    &ec2::vpc::gateway::MODULE,
    &ec2::lookups::gateways::MODULE,
    &ec2::vpc::nat_gateway::MODULE,
    &ec2::lookups::nat_gateways::MODULE,
    &ec2::vpc::net::MODULE,
    &ec2::lookups::vpcs::MODULE,
    &ec2::vpc::peering::MODULE,
    &ec2::lookups::peerings::MODULE,
    &ec2::vpc::route_table::MODULE,
    &ec2::lookups::route_tables::MODULE,
    &ec2::vpc::subnet::MODULE,
    &ec2::lookups::subnets::MODULE,
    &ecs::cluster::MODULE,
    &ecr::repository::MODULE,
    &ecs::service::MODULE,
    &ecs::service_info::MODULE,
    &ecs::tag::MODULE,
    &ecs::task::MODULE,
    &ecs::task_definition::MODULE,
    &ecs::task_definition::info::MODULE,
    &elb::balancer::application::MODULE,
    &elb::balancer_info::MODULE,
    &elb::balancer::network::MODULE,
    &elb::target::MODULE,
    &elb::target_group::MODULE,
    &elb::target_group_info::MODULE,
    &elb::target_info::MODULE,
    &iam::profile::MODULE,
    &iam::profile_info::MODULE,
    &iam::managed::MODULE,
    &iam::inline::MODULE,
    &iam::inline_info::MODULE,
    &iam::role::MODULE,
    &iam::role_info::MODULE,
    &lambda::MODULE,
    &lambda::alias::MODULE,
    &lambda::info::MODULE,
    &lambda::permission::MODULE,
    &rds::instance::MODULE,
    &rds::instance_info::MODULE,
    &rds::subnet_group::MODULE,
    &route53::record::MODULE,
    &route53::info::MODULE,
    &route53::zone::MODULE,
    &s3::bucket::MODULE,
    &s3::object::MODULE,
    &s3::sync::MODULE,
    &secretsmanager::MODULE,
    &ssm::MODULE,
    &sts::assume_role::MODULE,
    &wait::MODULE,
];

/// Modules have moved between these, and Ansible redirects from one to another.
const COLLECTIONS: &[&str] =
    &["amazon.aws.", "community.aws.", "settle.aws.", "ansible.builtin.", "ansible.legacy."];

/// Finds a module by its short name, its full name or a former one.
pub fn find(name: &str) -> Option<&'static Module> {
    let short = COLLECTIONS.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    MODULES
        .iter()
        .copied()
        .find(|module| module.short_name() == short || module.former_names.contains(&short))
}
