//! How each service says "that does not exist". No other error ever means absent.

use settle_wire::AwsError;
use settle_wire::model::Operation;

/// What an id names. Ids of different things can be the same text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Thing {
    Cluster,
    ContainerInstance,
    Service,
    Task,
    TaskDefinition,
    LoadBalancing,
    /// What ties a target group to a load balancer.
    Listener,
    LogGroup,
    LogStream,
    /// EC2's ids say what they are themselves.
    Ec2,
    Role,
    Function,
    FunctionPolicy,
    Image,
    Bucket,
    Object,
    Parameter,
    Stack,
    ChangeSet,
}

/// What an error says is missing, if that is what it says.
pub(super) fn missing(operation: &Operation, error: &AwsError) -> Option<Thing> {
    let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| error.says(phrase));
    let gone = says_any(&["does not exist", "not found", "not be found"]);
    match (operation.service.name, error.code.as_str()) {
        ("cloudformation", "ChangeSetNotFound") => Some(Thing::ChangeSet),
        // One code covers every complaint, and a parameter's value can "not exist" too.
        ("cloudformation", "ValidationError") if gone && error.message.starts_with("Stack") => {
            Some(Thing::Stack)
        }
        ("cloudformation", "ValidationError") if error.says("cannot be assumed") => {
            Some(Thing::Role)
        }
        ("ecs", "ClusterNotFoundException") => Some(Thing::Cluster),
        ("ecs", "ServiceNotFoundException") => Some(Thing::Service),
        // ECS has no error type for these, so the message decides.
        ("ecs", "ClientException" | "InvalidParameterException" | "ResourceNotFoundException") => {
            if says_any(&["unable to assume", "cannot be assumed", "role is not valid"]) {
                Some(Thing::Role)
            } else if error.says("unable to describe task definition")
                || (gone && says_any(&["task definition", "taskdefinition"]))
            {
                Some(Thing::TaskDefinition)
            } else if error.says("does not have an associated load balancer") {
                Some(Thing::Listener)
            } else if gone && error.says("target group") {
                Some(Thing::LoadBalancing)
            } else if gone && error.says("specified service ") {
                Some(Thing::Service)
            } else {
                (gone && error.says("task")).then_some(Thing::Task)
            }
        }
        ("elbv2", "TargetGroupNotFound" | "LoadBalancerNotFound" | "ListenerNotFound") => {
            Some(Thing::LoadBalancing)
        }
        ("ecr", "ImageNotFoundException" | "RepositoryNotFoundException") => Some(Thing::Image),
        ("lambda", "ResourceNotFoundException") if operation.name == "GetPolicy" => {
            Some(Thing::FunctionPolicy)
        }
        ("lambda", "ResourceNotFoundException") => Some(Thing::Function),
        ("lambda", "InvalidParameterValueException") if error.says("invalidgroup.notfound") => {
            Some(Thing::Ec2)
        }
        // The policies of a new role arrive as late as the role does.
        ("lambda", "InvalidParameterValueException") => says_any(&[
            "cannot be assumed",
            "execution role does not have permissions",
            "kms key is invalid for creategrant",
        ])
        .then_some(Thing::Role),
        // The answer to a HEAD request has no body, and so no code.
        ("s3", "HTTP 404") if operation.name == "HeadObject" => Some(Thing::Object),
        ("s3", "HTTP 404") if operation.name == "HeadBucket" => Some(Thing::Bucket),
        ("s3", "NoSuchBucket") => Some(Thing::Bucket),
        ("s3", "MalformedPolicy") if error.says("invalid principal") => Some(Thing::Role),
        ("s3", "NoSuchKey") if operation.only_reads() => Some(Thing::Object),
        ("ssm", "ParameterNotFound") => Some(Thing::Parameter),
        ("logs", "ResourceNotFoundException") if operation.name.ends_with("LogEvents") => {
            Some(Thing::LogStream)
        }
        ("logs", "ResourceNotFoundException") => Some(Thing::LogGroup),
        ("iam", "NoSuchEntity") => Some(Thing::Role),
        ("ec2", "InvalidAMIID.Unavailable") if operation.only_reads() => Some(Thing::Ec2),
        ("ec2", "InvalidParameterValue")
            if says_any(&["invalid iam instance profile", "has no associated iam roles"]) =>
        {
            Some(Thing::Role)
        }
        (
            "ec2",
            "InvalidLaunchTemplateId.VersionNotFound"
            | "InvalidLaunchTemplateName.NotFoundException"
            | "InvalidPlacementGroup.Unknown",
        ) => Some(Thing::Ec2),
        ("ec2", code) if code.ends_with(".NotFound") => Some(Thing::Ec2),
        _ => None,
    }
}
