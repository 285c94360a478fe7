//! The types of resource that CloudFormation runs in a way of their own.

pub const STACK: &str = "AWS::CloudFormation::Stack";

pub fn is_custom(kind: &str) -> bool {
    kind.starts_with("Custom::") || kind == "AWS::CloudFormation::CustomResource"
}
