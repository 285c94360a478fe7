//! The things that a selftest makes. All are free or nearly so, and none is ever public.
//!
//! A module that acts on one of them needs only a step. Every step must keep the selftest's tag.
//! Values are spelled as users spell them, so that a second run meets AWS's own spelling.

use serde_json::{Value, json};
use settle_engine::context::Thing;
use settle_wire::api::{cloudformation, ec2, ecr, ecs, elbv2, lambda, logs, s3, ssm};

use crate::exercise::{Exercise, Step};
use crate::identities;
use crate::marks::{PREFIX, TAG};
use crate::network;
use crate::probes::Probe::{Batch, Duplicate, Missing};
use crate::scene::Scene;
use crate::sweep::{Removal, Search};

pub static EXERCISES: &[&Exercise] = &[
    &LOG_GROUP,
    &CLUSTER,
    &TASK_DEFINITION,
    &REPOSITORY,
    &KEY_PAIR,
    &LAUNCH_TEMPLATE,
    &network::NETWORK,
    &PARAMETER,
    &BUCKET,
    &TARGET_GROUP,
    &STACK,
    &FUNCTION,
    &identities::ROLE,
    &identities::MANAGED_POLICY,
    &identities::INSTANCE_PROFILE,
];

pub(crate) const fn step(
    module: &'static str,
    does: &'static str,
    arguments: fn(&Scene) -> Value,
) -> Step {
    Step { module, does, arguments }
}

#[rustfmt::skip]
static LOG_GROUP: Exercise = Exercise {
    noun: "log group",
    makes: "a log group, with no events",
    needs_role: false,
    steps: &[
        step("cloudwatchlogs_log_group", "create a log group", |it| json!({
            "log_group_name": it.name, "retention": 1, "tags": it.tags(json!({"old": 1})),
        })),
        step("cloudwatchlogs_log_group", "change retention and tags", |it| json!({
            "log_group_name": it.name, "retention": 7, "tags": it.tags(json!({"new": "a b"})),
        })),
        step("cloudwatchlogs_log_group", "remove the retention", |it| json!({
            "log_group_name": it.name, "purge_retention_policy": true,
        })),
    ],
    id: None,
    tagged_by: None,
    probes: &[Missing(Thing::LogStream, &logs::GET_LOG_EVENTS, |it| json!({"logGroupName": it.name, "logStreamName": it.absent()}))],
    search: Search {
        list: (&logs::DESCRIBE_LOG_GROUPS, |_| json!({"logGroupNamePrefix": PREFIX})),
        within: &[], name: "/logGroupName", id: "/logGroupName",
        read_tags: Some((&logs::LIST_TAGS_LOG_GROUP, |name| json!({"logGroupName": name}))),
        tags: "/tags",
    },
    removal: Removal {
        module: "cloudwatchlogs_log_group",
        arguments: |it| json!({"log_group_name": it.name, "state": "absent"}),
        purge: None,
        commands: &["logs delete-log-group --log-group-name {name}"],
    },
};

#[rustfmt::skip]
static CLUSTER: Exercise = Exercise {
    noun: "cluster",
    makes: "an empty ECS cluster (if the account has no service-linked role for ECS, ECS adds one, which stays)",
    needs_role: false,
    steps: &[
        step("ecs_cluster", "create a cluster", |it| json!({"name": it.name, "state": "present"})),
        step("ecs_cluster", "set capacity providers", |it| json!({
            "name": it.name, "state": "present", "capacity_providers": ["FARGATE_SPOT", "FARGATE"],
            "capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": 1}],
        })),
        step("ecs_cluster", "change settings", |it| json!({
            "name": it.name, "state": "present", "settings": [{"name": "containerInsights", "value": "enabled"}],
            "configuration": {"execute_command_configuration": {"logging": "NONE"}},
        })),
        step("ecs_tag", "add a tag", |it| json!({"cluster_name": it.name, "tags": {"new": "a b"}})),
        step("ecs_tag", "remove a tag", |it| json!({"cluster_name": it.name, "tags": {"new": "a b"}, "state": "absent"})),
    ],
    id: Some("/cluster/clusterArn"),
    tagged_by: Some((&ecs::CREATE_CLUSTER, |it, input| input["tags"] = json!([{"key": TAG, "value": it.expiry}]))),
    probes: &[
        Missing(Thing::Service, &ecs::LIST_TASKS, |it| json!({"cluster": it.name, "serviceName": it.absent()})),
        Missing(Thing::Task, &ecs::STOP_TASK, |it| json!({"cluster": it.name, "task": "0123456789abcdef0123456789abcdef"})),
        Batch(&ecs::DESCRIBE_SERVICES, |it, names| json!({"cluster": it.name, "services": names})),
        Batch(&ecs::UNTAG_RESOURCE, |it, names| json!({"resourceArn": it.id, "tagKeys": names})),
    ],
    search: Search {
        list: (&ecs::LIST_CLUSTERS, |_| json!({})),
        within: &[], name: "", id: "",
        read_tags: Some((&ecs::LIST_TAGS_FOR_RESOURCE, |arn| json!({"resourceArn": arn}))),
        tags: "/tags",
    },
    removal: Removal {
        module: "ecs_cluster",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["ecs delete-cluster --cluster {name}"],
    },
};

#[rustfmt::skip]
static TASK_DEFINITION: Exercise = Exercise {
    noun: "task definition",
    makes: "two revisions of an ECS task definition, which never run",
    needs_role: false,
    steps: &[
        step("ecs_taskdefinition", "register a revision", |it| json!({
            "family": it.name, "state": "present", "tags": it.tags(json!({})),
            "containers": [{
                "name": "web", "image": "example.invalid/web:1", "memory": 128,
                "portMappings": [{"containerPort": 8080}],
                "environment": [{"name": "B", "value": "2"}, {"name": "A", "value": "1"}],
                "healthCheck": {"command": ["CMD", "true"]},
            }],
        })),
        step("ecs_taskdefinition", "register a revision for Fargate", |it| json!({
            "family": it.name, "state": "present", "tags": it.tags(json!({})),
            "launch_type": "FARGATE", "network_mode": "awsvpc", "cpu": "1 vCPU", "memory": "2 GB",
            "volumes": [{"name": "scratch"}],
            "containers": [{
                "name": "web", "image": "example.invalid/web:2",
                "portMappings": [{"containerPort": 8080}],
                "mountPoints": [{"sourceVolume": "scratch", "containerPath": "/scratch"}],
            }],
        })),
    ],
    id: Some("/taskdefinition/taskDefinitionArn"),
    tagged_by: None,
    probes: &[Missing(Thing::TaskDefinition, &ecs::DEREGISTER_TASK_DEFINITION, |it| json!({"taskDefinition": format!("{}:999", it.name)}))],
    search: Search {
        list: (&ecs::LIST_TASK_DEFINITION_FAMILIES, |_| json!({"familyPrefix": PREFIX})),
        within: &[
            (&ecs::LIST_TASK_DEFINITIONS, |family| json!({"familyPrefix": family, "status": "ACTIVE"})),
            (&ecs::LIST_TASK_DEFINITIONS, |family| json!({"familyPrefix": family, "status": "INACTIVE"})),
        ],
        name: "", id: "",
        read_tags: Some((&ecs::DESCRIBE_TASK_DEFINITION, |arn| json!({"taskDefinition": arn, "include": ["TAGS"]}))),
        tags: "/tags",
    },
    removal: Removal {
        module: "ecs_taskdefinition",
        arguments: |it| json!({"arn": it.id, "state": "absent"}),
        purge: Some((&ecs::DELETE_TASK_DEFINITIONS, |arn| json!({"taskDefinitions": [arn]}))),
        commands: &[
            "ecs deregister-task-definition --task-definition {name}",
            "ecs delete-task-definitions --task-definitions {name}",
        ],
    },
};

#[rustfmt::skip]
static REPOSITORY: Exercise = Exercise {
    noun: "repository",
    makes: "a private ECR repository, with no images",
    needs_role: false,
    steps: &[
        step("ecs_ecr", "create a repository", |it| json!({"name": it.name})),
        step("ecs_ecr", "change settings and policies", |it| json!({
            "name": it.name, "image_tag_mutability": "immutable", "scan_on_push": true,
            "policy": {"Version": "2012-10-17", "Statement": [
                {"Sid": "none", "Effect": "Deny", "Principal": "*", "Action": ["ecr:PutImage"]},
            ]},
            "lifecycle_policy": {"rules": [{
                "rulePriority": 1, "action": {"type": "expire"},
                "selection": {"tagStatus": "tagged", "tagPrefixList": ["b", "a"], "countType": "imageCountMoreThan", "countNumber": 9},
            }]},
        })),
        step("ecs_ecr", "remove the policies", |it| json!({
            "name": it.name, "purge_policy": true, "purge_lifecycle_policy": true,
        })),
    ],
    id: Some("/repository/repositoryArn"),
    tagged_by: Some((&ecr::CREATE_REPOSITORY, |it, input| input["tags"] = json!([{"Key": TAG, "Value": it.expiry}]))),
    probes: &[
        Missing(Thing::Image, &ecr::DESCRIBE_IMAGES, |it| json!({"repositoryName": it.name, "imageIds": [{"imageTag": it.absent()}]})),
        Missing(Thing::RepositoryPolicy, &ecr::GET_REPOSITORY_POLICY, |it| json!({"repositoryName": it.name})),
        Missing(Thing::RepositoryPolicy, &ecr::GET_LIFECYCLE_POLICY, |it| json!({"repositoryName": it.name})),
    ],
    search: Search {
        list: (&ecr::DESCRIBE_REPOSITORIES, |_| json!({})),
        within: &[], name: "/repositoryName", id: "/repositoryArn",
        read_tags: Some((&ecr::LIST_TAGS_FOR_RESOURCE, |arn| json!({"resourceArn": arn}))),
        tags: "/tags",
    },
    removal: Removal {
        module: "ecs_ecr",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["ecr delete-repository --repository-name {name}"],
    },
};

#[rustfmt::skip]
static KEY_PAIR: Exercise = Exercise {
    noun: "key pair",
    makes: "an EC2 key pair, whose private key is thrown away",
    needs_role: false,
    steps: &[
        step("ec2_key", "create a key pair", |it| json!({"name": it.name, "key_type": "ed25519", "tags": it.tags(json!({"old": 1}))})),
        step("ec2_key", "change tags", |it| json!({"name": it.name, "tags": it.tags(json!({"new": ""}))})),
        step("ec2_tag", "add a tag", |it| json!({"resource": it.id, "tags": {"more": "café *"}})),
        step("ec2_tag", "remove a tag", |it| json!({"resource": it.id, "tags": {"more": "café *"}, "state": "absent"})),
    ],
    id: Some("/key/id"),
    tagged_by: None,
    probes: &[],
    search: Search {
        list: (&ec2::DESCRIBE_KEY_PAIRS, |_| json!({"Filters": [{"Name": "key-name", "Values": [format!("{PREFIX}*")]}]})),
        within: &[], name: "/KeyName", id: "/KeyPairId", read_tags: None, tags: "/Tags",
    },
    removal: Removal {
        module: "ec2_key",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["ec2 delete-key-pair --key-name {name}"],
    },
};

#[rustfmt::skip]
static LAUNCH_TEMPLATE: Exercise = Exercise {
    noun: "launch template",
    makes: "an EC2 launch template, from which nothing is launched",
    needs_role: false,
    steps: &[
        step("ec2_launch_template", "create a launch template", |it| json!({
            "name": it.name, "instance_type": "t3.nano", "tags": it.tags(json!({})), "user_data": "dHJ1ZQ==",
            "metadata_options": {"http_tokens": "required"}, "tag_specifications": [{"tags": {"b": 1, "a": ""}}],
            "block_device_mappings": [{"device_name": "/dev/xvda", "ebs": {"volume_size": 9, "iops": 3000}}],
        })),
        step("ec2_launch_template", "add a version that replaces a list", |it| json!({
            "name": it.name, "version_description": "second",
            "block_device_mappings": [{"device_name": "/dev/sdb", "no_device": ""}],
        })),
        step("ec2_launch_template", "delete a version", |it| json!({"name": it.name, "state": "absent", "versions_to_delete": [2]})),
    ],
    id: Some("/template/launch_template_id"),
    tagged_by: None,
    probes: &[],
    search: Search {
        list: (&ec2::DESCRIBE_LAUNCH_TEMPLATES, |_| json!({"Filters": [{"Name": "launch-template-name", "Values": [format!("{PREFIX}*")]}]})),
        within: &[], name: "/LaunchTemplateName", id: "/LaunchTemplateId", read_tags: None, tags: "/Tags",
    },
    removal: Removal {
        module: "ec2_launch_template",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["ec2 delete-launch-template --launch-template-name {name}"],
    },
};

#[rustfmt::skip]
static PARAMETER: Exercise = Exercise {
    noun: "parameter",
    makes: "a standard SSM parameter, with plain text",
    needs_role: false,
    steps: &[
        step("ssm_parameter", "create a parameter", |it| json!({
            "name": it.name, "value": "first text", "tags": it.tags(json!({"old": 1})),
        })),
        step("ssm_parameter", "change the value, description and tags", |it| json!({
            "name": it.name, "value": "second text", "description": "a b", "tags": it.tags(json!({"new": "a b"})),
        })),
    ],
    id: None,
    tagged_by: None,
    probes: &[
        Duplicate(&ssm::PUT_PARAMETER, |it| json!({"Name": it.name, "Type": "String", "Value": "other text"})),
        Missing(Thing::Parameter, &ssm::LIST_TAGS_FOR_RESOURCE, |it| json!({"ResourceType": "Parameter", "ResourceId": it.absent()})),
        Batch(&ssm::GET_PARAMETERS, |_, names| json!({"Names": names})),
    ],
    search: Search {
        list: (&ssm::DESCRIBE_PARAMETERS, |_| json!({"ParameterFilters": [{"Key": "Name", "Option": "BeginsWith", "Values": [PREFIX]}]})),
        within: &[], name: "/Name", id: "/Name",
        read_tags: Some((&ssm::LIST_TAGS_FOR_RESOURCE, |name| json!({"ResourceType": "Parameter", "ResourceId": name}))),
        tags: "/TagList",
    },
    removal: Removal {
        module: "ssm_parameter",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["ssm delete-parameter --name {name}"],
    },
};

#[rustfmt::skip]
static BUCKET: Exercise = Exercise {
    noun: "bucket",
    makes: "a private S3 bucket, with one object of a few bytes",
    needs_role: false,
    steps: &[
        step("s3_bucket", "create a bucket", |it| json!({"name": it.name, "tags": it.tags(json!({"old": 1}))})),
        step("s3_object", "put an object", |it| json!({
            "bucket": it.name, "object": "a b/c+d.txt", "mode": "put", "content": "one", "tags": {"old": 1},
        })),
        step("s3_object", "change content and metadata", |it| json!({
            "bucket": it.name, "object": "a b/c+d.txt", "mode": "put", "content": "two",
            "headers": {"Cache-Control": "no-cache"}, "metadata": {"Note": "café"},
        })),
        step("s3_object", "change tags", |it| json!({
            "bucket": it.name, "object": "a b/c+d.txt", "mode": "put", "content": "two", "tags": {"new": "a b"},
        })),
        step("s3_object", "delete an object", |it| json!({"bucket": it.name, "object": "a b/c+d.txt", "mode": "delobj"})),
        // Versioning comes after the object has gone, since `aws s3 rb` cannot remove versions.
        step("s3_bucket", "change settings, policy and tags", |it| json!({
            "name": it.name, "versioning": true, "tags": it.tags(json!({"new": "a b"})),
            "policy": {"Version": "2012-10-17", "Statement": [{
                "Effect": "Deny", "Principal": "*", "Action": ["s3:GetObject"],
                "Resource": [format!("arn:{}:s3:::{}/unused/*", it.partition, it.name)],
                "Condition": {"Bool": {"aws:SecureTransport": false}},
            }]},
        })),
        step("s3_bucket", "remove the policy", |it| json!({"name": it.name, "policy": "null"})),
    ],
    id: None,
    tagged_by: Some((&s3::CREATE_BUCKET, |it, input| {
        input["CreateBucketConfiguration"]["Tags"] = json!([{"Key": TAG, "Value": it.expiry}]);
    })),
    probes: &[
        Missing(Thing::Object, &s3::HEAD_OBJECT, |it| json!({"Bucket": it.name, "Key": it.absent()})),
        Missing(Thing::Object, &s3::GET_OBJECT, |it| json!({"Bucket": it.name, "Key": it.absent()})),
    ],
    search: Search {
        list: (&s3::LIST_BUCKETS, |region| json!({"Prefix": PREFIX, "BucketRegion": region})),
        within: &[], name: "/Name", id: "/Name",
        read_tags: Some((&s3::GET_BUCKET_TAGGING, |name| json!({"Bucket": name}))),
        tags: "/TagSet",
    },
    removal: Removal {
        module: "s3_bucket",
        arguments: |it| json!({"name": it.name, "state": "absent", "force": true}),
        purge: None,
        commands: &["s3 rb s3://{name} --force"],
    },
};

#[rustfmt::skip]
static TARGET_GROUP: Exercise = Exercise {
    noun: "target group",
    makes: "a target group, with no load balancer and no targets",
    needs_role: false,
    steps: &[
        step("elb_target_group", "create a target group", |it| target_group(it, "old", 30)),
        step("elb_target_group", "change its settings and tags", |it| target_group(it, "new", 60)),
    ],
    id: Some("/target_group_arn"),
    tagged_by: None,
    // It has the tag, in case AWS makes a second group after all.
    probes: &[Duplicate(&elbv2::CREATE_TARGET_GROUP, |it| json!({
        "Name": it.name, "TargetType": "lambda", "HealthCheckEnabled": true, "HealthCheckPath": "/other",
        "Tags": [{"Key": TAG, "Value": it.expiry}],
    }))],
    search: Search {
        list: (&elbv2::DESCRIBE_TARGET_GROUPS, |_| json!({})),
        within: &[], name: "/TargetGroupName", id: "/TargetGroupArn",
        read_tags: Some((&elbv2::DESCRIBE_TAGS, |arn| json!({"ResourceArns": [arn]}))),
        tags: "/TagDescriptions/0/Tags",
    },
    removal: Removal {
        module: "elb_target_group",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["elbv2 delete-target-group --target-group-arn {id}"],
    },
};

/// Only a group for functions needs no VPC.
fn target_group(scene: &Scene, word: &str, seconds: u32) -> Value {
    let (name, tags) = (&scene.name, scene.tags(json!({word: "a b"})));
    match &scene.default_vpc {
        None => json!({"name": name, "state": "present", "tags": tags, "target_type": "lambda"}),
        Some(vpc) => json!({
            "name": name, "state": "present", "tags": tags,
            "protocol": "http", "port": 8080, "vpc_id": vpc,
            "health_check_protocol": "http", "health_check_path": format!("/{word}"),
            "successful_response_codes": "200,302", "deregistration_delay_timeout": seconds,
        }),
    }
}

#[rustfmt::skip]
static STACK: Exercise = Exercise {
    noun: "stack",
    makes: "a CloudFormation stack of wait condition handles, which do nothing",
    needs_role: false,
    steps: &[
        step("cloudformation", "create a stack", |it| stack(it, &["First"])),
        step("cloudformation", "update a stack", |it| stack(it, &["First", "Second"])),
    ],
    id: None,
    tagged_by: None,
    probes: &[Missing(Thing::ChangeSet, &cloudformation::DESCRIBE_CHANGE_SET, |it| json!({"StackName": it.name, "ChangeSetName": it.absent()}))],
    search: Search {
        list: (&cloudformation::DESCRIBE_STACKS, |_| json!({})),
        within: &[], name: "/StackName", id: "/StackName", read_tags: None, tags: "/Tags",
    },
    removal: Removal {
        module: "cloudformation",
        arguments: |it| json!({"stack_name": it.name, "state": "absent"}),
        purge: None,
        commands: &["cloudformation delete-stack --stack-name {name}"],
    },
};

fn stack(scene: &Scene, resources: &[&str]) -> Value {
    let handle = |name: &&str| {
        (name.to_string(), json!({"Type": "AWS::CloudFormation::WaitConditionHandle"}))
    };
    let template = json!({
        "Parameters": {"Count": {"Type": "Number"}},
        "Resources": resources.iter().map(handle).collect::<Value>(),
        "Outputs": {"Count": {"Value": {"Ref": "Count"}}},
    });
    json!({
        "stack_name": scene.name, "template_body": template.to_string(),
        "template_parameters": {"Count": resources.len()}, "tags": scene.tags(json!({})),
    })
}

#[rustfmt::skip]
static FUNCTION: Exercise = Exercise {
    noun: "function",
    makes: "a Lambda function, which is never invoked",
    needs_role: true,
    steps: &[
        step("lambda", "create a function", |it| function(it, 1)),
        step("lambda", "change code, settings and tags", |it| function(it, 2)),
        step("lambda_alias", "create an alias", |it| json!({"function_name": it.name, "name": "live", "version": 1})),
        step("lambda_alias", "move an alias", |it| json!({"function_name": it.name, "name": "live", "description": "a b"})),
        step("lambda_policy", "add a statement", |it| statement(it, "lambda:GetAlias", "present")),
        step("lambda_policy", "replace a statement", |it| statement(it, "lambda:GetPolicy", "present")),
        step("lambda_policy", "remove a statement", |it| statement(it, "lambda:GetPolicy", "absent")),
        step("lambda_alias", "delete an alias", |it| json!({"function_name": it.name, "name": "live", "state": "absent"})),
    ],
    id: Some("/configuration/function_arn"),
    tagged_by: None,
    probes: &[],
    search: Search {
        list: (&lambda::LIST_FUNCTIONS, |_| json!({})),
        within: &[], name: "/FunctionName", id: "/FunctionArn",
        read_tags: Some((&lambda::LIST_TAGS, |arn| json!({"Resource": arn}))),
        tags: "/Tags",
    },
    removal: Removal {
        module: "lambda",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["lambda delete-function --function-name {name}"],
    },
};

/// It names the function's own account, so nobody else gains anything.
fn statement(scene: &Scene, action: &str, state: &str) -> Value {
    json!({
        "function_name": scene.name, "alias": "live", "statement_id": "own", "state": state,
        "action": action, "principal": scene.id.split(':').nth(4),
    })
}

fn function(scene: &Scene, version: u32) -> Value {
    json!({
        "name": scene.name, "role": scene.lambda_role, "runtime": "python3.13",
        "handler": "main.handle", "zip_file": scene.folder.join(format!("{version}.zip")),
        "timeout": version, "environment_variables": {"VERSION": format!("version {version}")},
        "tags": scene.tags(json!({format!("version-{version}"): "a b"})),
    })
}
