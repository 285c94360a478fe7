//! The modules, run whole against the sandbox in virtual time.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod account;
mod aws_caller_info;
mod aws_errors;
mod calls;
mod check;
mod cloudformation;
mod cloudformation_failures;
mod cloudformation_info;
mod cloudformation_providers;
mod credentials;
mod deploy;
mod deploy_assemblies;
mod deploy_pacing;
mod deployer;
mod earlier_tasks;
mod ec2;
mod ecs_cluster;
mod ecs_rollout;
mod ecs_rollout_doubts;
mod ecs_service;
mod ecs_service_info;
mod ecs_tag;
mod ecs_task;
mod ecs_taskdefinition;
mod elb_target_group;
mod elb_target_group_info;
mod lambda;
mod lambda_info;
mod options;
mod resuming;
mod wait;
mod wait_kinds;
mod why_stack;
mod why_task;
