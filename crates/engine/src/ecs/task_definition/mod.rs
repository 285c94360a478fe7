//! The `ecs_taskdefinition` module.

mod deregister;
pub(crate) mod info;
mod normal;
mod register;
pub(super) mod view;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::ecs;

use crate::context::Context;
use crate::converge::converge;
use crate::finding::{Finding, Result};
use crate::module::{Module, Permission};
use crate::options::{Arguments, Kind, Opt, State, filled};
use crate::view::given;
use deregister::Deregistration;
use register::Registration;

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::REGISTER_TASK_DEFINITION, name)
}

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_taskdefinition",
    former_names: &[],
    summary: "Registers or deregisters a revision of an ECS task definition.",
    notes: &[
        "It makes at most three calls, however many revisions the family has.",
        "Without `revision`, the task is compared with the latest active revision, which is the one that a service runs when it names only the family. A revision is a whole document, so removing an option from the task is a change too. Numbers written as text, AWS's defaults and the order of lists such as `environment` are not.",
        "With `revision: N`, an existing revision N must match the task. If N is the next number it is registered, and any other N is refused.",
    ],
    options: &[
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
    ],
    returns: &[("taskdefinition", "The revision, as DescribeTaskDefinition gives it. Check mode has none for a revision that it would register.")],
    permissions: &[
        Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "always"),
        Permission::needed(&ecs::REGISTER_TASK_DEFINITION, "`state: present`"),
        Permission::needed(&ecs::DEREGISTER_TASK_DEFINITION, "`state: absent`"),
        Permission::implied("iam:PassRole", "`task_role_arn` and `execution_role_arn`"),
    ],
    example: "\
- community.aws.ecs_taskdefinition:
    state: present
    family: web
    containers:
      - name: web
        image: example/web:42
        memory: 512
        portMappings: [{containerPort: 8080}]
  register: definition
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    state: State,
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
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    match options.state {
        State::Present => converge(context, options.registration()?).await,
        State::Absent => converge(context, options.deregistration()?).await,
    }
}

impl Options {
    fn registration(self) -> Result<Registration> {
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
        let request = given(json!({
            "family": family,
            "containerDefinitions": containers,
            "networkMode": Some(self.network_mode).filter(|mode| mode != "default"),
            "taskRoleArn": filled(self.task_role_arn),
            "executionRoleArn": filled(self.execution_role_arn),
            "volumes": self.volumes.unwrap_or_default(),
            "requiresCompatibilities": self.launch_type.map(|launch_type| [launch_type]),
            "cpu": cpu,
            "memory": memory,
            "placementConstraints": self.placement_constraints.filter(|list| !list.is_empty()),
            "runtimePlatform": Some(self.runtime_platform).filter(|platform| !platform.is_empty()),
        }));
        // Revisions count from 1, and playbooks write 0 for "whichever comes next".
        let revision = self.revision.filter(|revision| *revision > 0);
        Ok(Registration { family, revision, force: self.force_create, request })
    }

    fn deregistration(self) -> Result<Deregistration> {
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
