//! The options of `ecs_taskdefinition`: one for each member of RegisterTaskDefinition.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::finding::{Finding, Result};
use settle_engine::options::{Kind, Opt, State, filled};
use settle_engine::tags::Tags;
use settle_engine::view::given;
use settle_wire::api::ecs;

use super::deregister::Deregistration;
use super::register::Registration;
use super::view;

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::REGISTER_TASK_DEFINITION, name)
}

#[rustfmt::skip]
pub(super) const OPTIONS: &[Opt] = &[
    Opt::new("state", Kind::Text, "Whether the revision should be active.").required().choices(&["present", "absent"]),
    Opt::new("family", Kind::Text, "The family. Required, unless `arn` says what to deregister."),
    Opt::new("revision", Kind::Count, "The revision number that must result, or the one to deregister."),
    Opt::new("arn", Kind::Text, "The revision to deregister, in place of `family` and `revision`."),
    Opt::new("containers", member("containerDefinitions"), "Container definitions, with any field of the ECS API. Required with `state: present`."),
    Opt::new("force_create", Kind::Boolean, "Register a new revision even when nothing differs.").default("false"),
    Opt::new("network_mode", Kind::Text, "The Docker network mode. `default` leaves it to ECS, as Windows needs.")
        .default("bridge").choices(&["default", "bridge", "host", "none", "awsvpc"]),
    Opt::new("task_role_arn", Kind::Text, "The role that the containers act as."),
    Opt::new("execution_role_arn", Kind::Text, "The role with which ECS pulls images, reads secrets and writes logs."),
    Opt::new("volumes", member("volumes"), "Volumes, with any field of the ECS API."),
    Opt::new("launch_type", Kind::Text, "What the revision must be compatible with. Fargate needs `cpu`, `memory` and `network_mode: awsvpc`.")
        .choices(&["EC2", "FARGATE"]),
    Opt::new("cpu", Kind::Text, "The task's CPU, such as `512` or `1 vCPU`."),
    Opt::new("memory", Kind::Text, "The task's memory, such as `1024` or `1 GB`."),
    Opt::new("placement_constraints", member("placementConstraints"), "Constraints, each with a `type` and an `expression`."),
    Opt::new("runtime_platform", member("runtimePlatform"), "`cpuArchitecture` and `operatingSystemFamily`.")
        .default(r#"{"cpuArchitecture": "X86_64", "operatingSystemFamily": "LINUX"}"#),
    Opt::new("requires_compatibilities", member("requiresCompatibilities"), "Every launch type that the revision must be compatible with, such as `[EC2, EXTERNAL]`. `launch_type` adds to it.").added(),
    Opt::new("ephemeral_storage", member("ephemeralStorage"), "A Fargate task's disk, as `{size_in_gib: 50}`.").added(),
    Opt::new("pid_mode", Kind::Text, "Whose process namespace the containers share.").choices(&["host", "task"]).added(),
    Opt::new("ipc_mode", Kind::Text, "Whose IPC namespace the containers share.").choices(&["host", "task", "none"]).added(),
    Opt::new("proxy_configuration", member("proxyConfiguration"), "The App Mesh proxy: its `container_name`, `type` and `properties`.").added(),
    Opt::new("inference_accelerators", member("inferenceAccelerators"), "Accelerators, each with a `device_name` and a `device_type`.").added(),
    Opt::new("enable_fault_injection", Kind::Boolean, "Whether the containers may be sent fault injection requests.").added(),
    Opt::new("trusted_execution_configuration", member("trustedExecutionConfiguration"), "Its `isolation_mode`, and perhaps an `attestation_policy`.").added(),
    Opt::new("tags", Kind::TextMap, "Tags that the revision must have. If nothing else differs, they are added to the revision in place, whose other tags stay.").added(),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Options {
    pub state: State,
    family: Option<String>,
    revision: Option<u32>,
    arn: Option<String>,
    containers: Option<Vec<Value>>,
    force_create: bool,
    network_mode: String,
    task_role_arn: Option<String>,
    execution_role_arn: Option<String>,
    volumes: Option<Vec<Value>>,
    launch_type: Option<String>,
    cpu: Option<String>,
    memory: Option<String>,
    placement_constraints: Option<Vec<Value>>,
    runtime_platform: Map<String, Value>,
    requires_compatibilities: Option<Vec<String>>,
    ephemeral_storage: Option<Value>,
    pid_mode: Option<String>,
    ipc_mode: Option<String>,
    proxy_configuration: Option<Value>,
    inference_accelerators: Option<Value>,
    enable_fault_injection: Option<bool>,
    trusted_execution_configuration: Option<Value>,
    tags: Option<Tags>,
}

impl Options {
    pub fn registration(self) -> Result<Registration> {
        let needed = |what| Finding::refused(format!("`state: present` needs {what}"));
        let family = filled(self.family).ok_or_else(|| needed("a `family`"))?;
        let containers = self.containers.filter(|containers| !containers.is_empty());
        let containers = containers.ok_or_else(|| needed("a list of `containers`"))?;
        if filled(self.arn).is_some() {
            return Err(Finding::refused(
                "`arn` is only for `state: absent`; AWS chooses a new revision's ARN",
            ));
        }
        // With a colon or a slash, reads would take it for a revision of some other family.
        if !family.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            let rule = "may hold only letters, digits, hyphens and underscores";
            return Err(Finding::refused(format!("`family` {rule}, not {family:?}")));
        }
        let (cpu, memory) = (filled(self.cpu), filled(self.memory));
        let fits_fargate = cpu.is_some() && memory.is_some() && self.network_mode == "awsvpc";
        if self.launch_type.as_deref() == Some("FARGATE") && !fits_fargate {
            return Err(Finding::refused(
                "`launch_type: FARGATE` needs `cpu`, `memory` and `network_mode: awsvpc`",
            ));
        }
        let lists_compatibilities = self.requires_compatibilities.is_some();
        let mut compatibilities = self.requires_compatibilities.unwrap_or_default();
        let launch_type = self.launch_type.filter(|it| !compatibilities.contains(it));
        compatibilities.extend(launch_type);
        let request = given(json!({
            "family": family,
            "containerDefinitions": containers,
            "networkMode": Some(self.network_mode).filter(|mode| mode != "default"),
            "taskRoleArn": filled(self.task_role_arn),
            "executionRoleArn": filled(self.execution_role_arn),
            "volumes": self.volumes.unwrap_or_default(),
            "requiresCompatibilities": Some(compatibilities).filter(|list| !list.is_empty()),
            "cpu": cpu,
            "memory": memory,
            "placementConstraints": self.placement_constraints.filter(|list| !list.is_empty()),
            "runtimePlatform": Some(self.runtime_platform).filter(|platform| !platform.is_empty()),
            "ephemeralStorage": self.ephemeral_storage,
            "pidMode": self.pid_mode,
            "ipcMode": self.ipc_mode,
            "proxyConfiguration": self.proxy_configuration,
            "inferenceAccelerators": self.inference_accelerators,
            "enableFaultInjection": self.enable_fault_injection,
            "trustedExecutionConfiguration": self.trusted_execution_configuration,
        }));
        // Revisions count from 1, and playbooks write 0 for "whichever comes next".
        let revision = self.revision.filter(|revision| *revision > 0);
        let (force, tags) = (self.force_create, self.tags.unwrap_or_default());
        Ok(Registration { family, revision, force, request, lists_compatibilities, tags })
    }

    pub fn deregistration(self) -> Result<Deregistration> {
        let by_number = filled(self.family)
            .zip(self.revision)
            .map(|(family, revision)| format!("{family}:{revision}"));
        filled(self.arn)
            .or(by_number)
            .filter(|name| view::revision_in(name).is_some())
            .map(|name| Deregistration { name })
            .ok_or_else(|| Finding::refused("`state: absent` needs the `arn` of one revision, or a `family` and a `revision`"))
    }
}
