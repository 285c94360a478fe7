//! The options of `ecs_taskdefinition`: one for each member of RegisterTaskDefinition.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::deregister::Deregistration;
use super::edits::Edits;
use super::register::Registration;
use super::{copy, view};
use crate::ecs::service::deploy::current;
use crate::ecs::service::view::ServiceName;

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::REGISTER_TASK_DEFINITION, name)
}

options! {
    #[derive(Serialize)]
    pub(super) struct Options {
        /// Whether the revision should be active.
        pub state: State => choices(&["present", "absent"]),
        /// The family. Required, unless `arn` says what to deregister.
        family: Option<String>,
        /// The revision number that must result, or the one to deregister.
        revision: Option<u32>,
        /// The revision to deregister, in place of `family` and `revision`.
        arn: Option<String>,
        /// Container definitions, with any field of the ECS API. Required with `state: present`.
        containers: Option<Vec<Value>> as (member("containerDefinitions")),
        /// Start from the revision that this service runs, as `CLUSTER/SERVICE` or an ARN. Of the
        /// other options, it takes `images`, `tags` and `force_create`.
        from_service: Option<String> => added(),
        /// The same for `family:revision`, an ARN, or a family's latest active revision.
        from_revision: Option<String> => added(),
        /// With one of those two: the new image of each container that it names.
        images: Option<Tags> => added(),
        /// Register a new revision even when nothing differs.
        force_create: bool => default("false"),
        /// The Docker network mode. `default` leaves it to ECS, as Windows needs.
        network_mode: String
            => default("bridge").choices(&["default", "bridge", "host", "none", "awsvpc"]),
        /// The role that the containers act as.
        task_role_arn: Option<String>,
        /// The role with which ECS pulls images, reads secrets and writes logs.
        execution_role_arn: Option<String>,
        /// Volumes, with any field of the ECS API.
        volumes: Option<Vec<Value>> as (member("volumes")),
        /// What the revision must be compatible with. Fargate needs `cpu`, `memory` and
        /// `network_mode: awsvpc`.
        launch_type: Option<String> => choices(&["EC2", "FARGATE"]),
        /// The task's CPU, such as `512` or `1 vCPU`.
        cpu: Option<String>,
        /// The task's memory, such as `1024` or `1 GB`.
        memory: Option<String>,
        /// Constraints, each with a `type` and an `expression`.
        placement_constraints: Option<Vec<Value>> as (member("placementConstraints")),
        /// `cpuArchitecture` and `operatingSystemFamily`.
        runtime_platform: Map<String, Value> as (member("runtimePlatform"))
            => default(r#"{"cpuArchitecture": "X86_64", "operatingSystemFamily": "LINUX"}"#),
        /// Every launch type that the revision must be compatible with, such as `[EC2, EXTERNAL]`.
        /// `launch_type` adds to it.
        requires_compatibilities: Option<Vec<String>> as (member("requiresCompatibilities"))
            => added(),
        /// A Fargate task's disk, as `{size_in_gib: 50}`.
        ephemeral_storage: Option<Value> as (member("ephemeralStorage")) => added(),
        /// Whose process namespace the containers share.
        pid_mode: Option<String> => choices(&["host", "task"]).added(),
        /// Whose IPC namespace the containers share.
        ipc_mode: Option<String> => choices(&["host", "task", "none"]).added(),
        /// The App Mesh proxy: its `container_name`, `type` and `properties`.
        proxy_configuration: Option<Value> as (member("proxyConfiguration")) => added(),
        /// Accelerators, each with a `device_name` and a `device_type`.
        inference_accelerators: Option<Value> as (member("inferenceAccelerators")) => added(),
        /// Whether the containers may be sent fault injection requests.
        enable_fault_injection: Option<bool> => added(),
        /// Its `isolation_mode`, and perhaps an `attestation_policy`.
        trusted_execution_configuration: Option<Value> as (member("trustedExecutionConfiguration"))
            => added(),
        /// Tags that the revision must have. If nothing else differs, they are added to the
        /// revision in place, whose other tags stay.
        tags: Option<Tags> => added(),
    }
}

impl Options {
    pub fn is_a_copy(&self) -> bool {
        self.from_service.is_some() || self.from_revision.is_some() || self.images.is_some()
    }

    pub async fn copy(self, reader: &Reader<'_>) -> Result<Registration> {
        let (given, usual) =
            (members(json!(self)), super::MODULE.arguments(members(json!({"state": "present"})))?);
        let usual = json!(usual.parse::<Self>()?);
        let taken = ["from_service", "from_revision", "images", "tags", "force_create"];
        if let Some((misfit, _)) =
            given.iter().find(|(name, it)| !taken.contains(&&***name) && usual[*name] != **it)
        {
            return Err(Finding::refused(format!(
                "`{misfit}` cannot be set in a copy of a revision"
            )));
        }
        let name = match (filled(self.from_service), filled(self.from_revision)) {
            (Some(name), None) => {
                current(reader, &ServiceName::of(&name)).await?.definition()?.to_owned()
            }
            (None, Some(name)) => name,
            _ => {
                return Err(Finding::refused(
                    "A copy needs either `from_service` or `from_revision`",
                ));
            }
        };
        let base = copy::expect(reader, &name).await?;
        let edits = Edits {
            images: self.images.unwrap_or_default().0.into_iter().collect(),
            ..Edits::default()
        };
        let request = edits.applied_to(&base.whole, "")?;
        let mut registration =
            Registration { force: self.force_create, ..Registration::following(base, request) };
        registration.tags.0.extend(self.tags.unwrap_or_default().0);
        Ok(registration)
    }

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
        let (base, arn) = Default::default();
        Ok(Registration {
            family,
            revision,
            force,
            request,
            lists_compatibilities,
            tags,
            base,
            arn,
        })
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
