//! The AWS modules that settle lacks: those that upstream has, and those that nobody has.

use settle_playbook::refusal::nearest;
use settle_playbook::registry::Absence;
use settle_services::catalog;

/// Every name that amazon.aws or community.aws answers to, in a version from 10 to 12.
const MODULES: &str = include_str!("modules.txt");

/// Modules that were removed, each with what took its place. For the rest, `_facts` became `_info`.
const SUCCESSORS: &[(&str, &str)] = &[
    ("ec2", "ec2_instance"),
    ("ec2_ami_find", "ec2_ami_info"),
    ("ec2_ami_search", "ec2_ami_info"),
    ("ec2_elb_facts", "elb_classic_lb_info"),
    ("ec2_elb_info", "elb_classic_lb_info"),
    ("ec2_facts", "ec2_metadata_facts"),
    ("ec2_remote_facts", "ec2_instance_info"),
    ("ec2_vpc", "ec2_vpc_net ec2_vpc_subnet ec2_vpc_igw ec2_vpc_route_table"),
    ("ec2_vpc_dhcp_options", "ec2_vpc_dhcp_option"),
    ("ec2_vpc_dhcp_options_facts", "ec2_vpc_dhcp_option_info"),
    ("iam", "iam_user iam_group iam_role"),
    ("iam_cert", "iam_server_certificate"),
    ("iam_cert_facts", "iam_server_certificate_info"),
    ("rds", "rds_instance"),
    ("rds_snapshot", "rds_instance_snapshot"),
    ("s3", "s3_object"),
];

const AWS_COLLECTIONS: [&str; 3] = ["amazon.aws.", "community.aws.", "amazon.cloud."];

/// How the short names in amazon.aws and community.aws start. Neither need be installed.
const AWS_SERVICES: &str = "accessanalyzer acm api_gateway application_autoscaling autoscaling aws \
    backup batch cloudformation cloudfront cloudtrail cloudwatch cloudwatchevent cloudwatchlogs \
    codebuild codecommit codepipeline config data_pipeline directconnect dms dynamodb ec2 ecs efs \
    eks elasticache elasticbeanstalk elb execute_lambda glue iam inspector kinesis kms lambda \
    lightsail mq msk networkfirewall opensearch rds redshift route53 s3 secretsmanager ses sns sqs \
    ssm stepfunctions storagegateway sts waf wafv2";
/// Entrust's.
const NOT_AWS: [&str; 2] = ["ecs_certificate", "ecs_domain"];

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// The name as a collection or Ansible's own redirects would be asked for it.
fn without_core(name: &str) -> &str {
    name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.")
}

fn is_aws(name: &str) -> bool {
    let bare = without_core(name);
    let is_of = |service| {
        bare.strip_prefix(service).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    AWS_COLLECTIONS.iter().any(|collection| name.starts_with(collection))
        || (AWS_SERVICES.split(' ').any(is_of) && !NOT_AWS.contains(&bare))
}

fn full_name(module: &str) -> Option<&'static str> {
    MODULES.lines().find(|known| short(known) == module)
}

/// Whether it names an AWS module that upstream has, and settle lacks.
pub fn is_upstream(name: &str) -> bool {
    catalog::find(name).is_none() && absence(name) == Absence::Unsupported
}

/// For a name that is not settle's.
pub fn absence(name: &str) -> Absence {
    let (bare, module) = (without_core(name), short(name));
    if !is_aws(name) {
        return Absence::Unknown;
    }
    if name.starts_with("amazon.cloud.")
        || MODULES.lines().any(|it| it == name || short(it) == bare)
    {
        return Absence::Unsupported;
    }
    let renamed = module.strip_suffix("_facts").map(|stem| format!("{stem}_info"));
    let listed = SUCCESSORS.iter().find(|(former, _)| *former == module).map(|it| it.1);
    let successors = listed.or(renamed.as_deref()).unwrap_or_default().split(' ');
    let successors: Vec<_> = successors.filter_map(full_name).collect();
    if !successors.is_empty() {
        let successors = successors.join("', '");
        return Absence::Gone(format!(
            "the module '{name}' was removed from Ansible; use '{successors}'"
        ));
    }
    let meant = full_name(module).or_else(|| nearest(module, MODULES.lines())).or_else(|| {
        // `ec2_vpc_security_group` has the words of `ec2_security_group`, and one more.
        let words = |name: &'static str| short(name).split('_');
        let is_within = |known: &&'static str| {
            words(known).count() + 1 == module.split('_').count()
                && words(known).count() > 1
                && words(known).all(|word| module.split('_').any(|own| own == word))
                && words(known).next_back() == module.rsplit('_').next()
        };
        MODULES.lines().find(is_within)
    });
    let hint = meant.map(|meant| format!("; did you mean '{meant}'?")).unwrap_or_default();
    Absence::Gone(format!(
        "neither settle nor Ansible's AWS collections have a module '{name}'{hint}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_successor_exists_and_what_it_replaces_does_not() {
        for (former, successors) in SUCCESSORS {
            assert_eq!(full_name(former), None);
            assert!(successors.split(' ').all(|name| full_name(name).is_some()), "{successors}");
        }
    }
}
