//! Every read of `settle why` and `settle wait`.

use settle_wire::api::{ecs, elbv2, lambda};

use crate::ecs::{causes, stopped};
use crate::lambda::throttling;
use crate::module::Permission;

#[rustfmt::skip]
pub(crate) const PERMISSIONS: &[Permission] = &[
    Permission::needed(&ecs::DESCRIBE_SERVICES, "services"),
    Permission::needed(&ecs::DESCRIBE_TASKS, "tasks; for a service, used if allowed"),
    Permission::needed(&lambda::GET_FUNCTION, "functions; for a stack, used if allowed"),
    Permission::optional(&ecs::LIST_TASKS, "a service's tasks, and why they stop"),
    Permission::optional(&ecs::DESCRIBE_CONTAINER_INSTANCES, "matching tasks to instance targets"),
    Permission::optional(&elbv2::DESCRIBE_TARGET_HEALTH, "the health of a service's targets"),
    stopped::READ_DEFINITION,
    stopped::READ_LOGS,
    causes::READ_HEALTH_CHECK,
    causes::READ_BALANCER,
    causes::READ_FIREWALL,
    throttling::READ_QUOTA,
    throttling::READ_THROTTLES,
];
