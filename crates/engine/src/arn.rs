//! The parts of an ARN.

#[derive(Clone, Copy)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, service, region, account, resource] => {
                Some(Self { partition, service, region, account, resource })
            }
            _ => None,
        }
    }
}

/// The cluster of an ECS service or task. An ARN of the old form does not name it.
pub fn cluster_in(arn: &str) -> Option<&str> {
    arn.split('/').rev().nth(1).filter(|part| !part.contains(':'))
}

/// A target group's ARN ends in `targetgroup/NAME/ID`. Any other text is kept as it is.
pub fn target_group_in(arn: &str) -> &str {
    arn.split('/').nth(1).unwrap_or(arn)
}
