//! How an existing instance differs from its settings, and what each difference takes. Pure.

mod interfaces;
mod volumes;

use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::details::Details;
use super::launch::{self, encoded};
use super::options::Settings;
use crate::ec2::tag;
use crate::ec2::view::Instance;

#[derive(Debug, Clone)]
pub(super) struct Change {
    pub option: String,
    pub before: Value,
    pub after: Value,
    pub needs: Needs,
    /// None if only a launch can set it, or if it would only erase something.
    pub call: Option<Call>,
}

/// The state in which AWS allows a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Needs {
    Nothing,
    Running,
    Stopped,
    /// A stop, which the task makes for its sake.
    Outage,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Call {
    Tags(TagChanges),
    Monitoring(bool),
    Credits(String),
    AddProfile(String),
    ReplaceProfile(String),
    Attach {
        interface: String,
        index: u32,
    },
    Interface(Value),
    /// An input that lacks only the instance's id.
    Modify(&'static Operation, Map<String, Value>),
}

struct Comparison<'a> {
    settings: &'a Settings,
    instance: &'a Instance,
    details: &'a Details,
    changes: Vec<Change>,
}

pub(super) fn of(settings: &Settings, instance: &Instance, details: &Details) -> Vec<Change> {
    let mut comparison = Comparison { settings, instance, details, changes: Vec::new() };
    comparison.tags();
    comparison.attributes();
    comparison.reachability();
    comparison.interfaces();
    comparison.volumes();
    comparison.services();
    comparison.hardware();
    comparison.origin();
    comparison.changes
}

/// What a launch may have left undone: RunInstances takes no `source_dest_check`, and a template's
/// interface keeps the template's groups.
pub(super) fn after_launch(
    settings: &Settings,
    instance: &Instance,
    details: &Details,
) -> Vec<Change> {
    let mut comparison = Comparison { settings, instance, details, changes: Vec::new() };
    comparison.reachability();
    comparison.changes
}

fn attribute(input: Value) -> Option<Call> {
    Some(Call::Modify(&ec2::MODIFY_INSTANCE_ATTRIBUTE, members(input)))
}

impl Change {
    /// The change that takes this one back, if it is a single call with the value.
    pub fn reversed(&self) -> Option<Self> {
        let Some(Call::Modify(operation, input)) = &self.call else { return None };
        let input = match &self.before {
            Value::Object(former) => former.clone(),
            former => {
                input.keys().map(|member| (member.clone(), json!({"Value": former}))).collect()
            }
        };
        let (before, after) = (self.after.clone(), self.before.clone());
        Some(Self { before, after, call: Some(Call::Modify(operation, input)), ..self.clone() })
    }
}

impl Comparison<'_> {
    /// Notes a difference, unless either side is null: not managed, or not known.
    fn compare(
        &mut self,
        option: &str,
        before: Value,
        after: Value,
        needs: Needs,
        call: Option<Call>,
    ) {
        if !before.is_null() && !after.is_null() && before != after {
            // Templates give empty text for what is not set.
            let call = call.filter(|_| after != "");
            self.changes.push(Change { option: option.into(), before, after, needs, call });
        }
    }

    fn fixed(&mut self, option: &str, before: Value, after: Value) {
        self.compare(option, before, after, Needs::Nothing, None);
    }

    fn attribute(&mut self, option: &str, member: &str, before: Value, after: Value, needs: Needs) {
        let call = attribute(json!({member: {"Value": after}}));
        self.compare(option, before, after, needs, call);
    }

    /// Compares the keys that are given, and sends them together.
    fn mapping(
        &mut self,
        option: &str,
        current: &Map<String, Value>,
        wanted: Map<String, Value>,
        needs: Needs,
        operation: &'static Operation,
    ) {
        let known = |key: &String| (key.clone(), current.get(key).cloned().unwrap_or("".into()));
        let (blanks, wanted): (Map<_, _>, Map<_, _>) =
            wanted.into_iter().partition(|(_, value)| *value == "");
        for (key, before) in blanks.keys().map(known) {
            self.fixed(&format!("{option}.{}", snake_case(&key)), before, "".into());
        }
        let before: Map<String, Value> = wanted.keys().map(known).collect();
        let call = Some(Call::Modify(operation, wanted.clone()));
        self.compare(option, before.into(), wanted.into(), needs, call);
    }

    fn tags(&mut self) {
        let tags = &self.instance.tags;
        let changes = tag::changes(tags, &self.settings.tags, self.settings.purge_tags);
        let after = tags.after(&changes);
        self.compare(
            "tags",
            tags.into(),
            (&after).into(),
            Needs::Nothing,
            Some(Call::Tags(changes)),
        );
    }

    #[rustfmt::skip]
    fn attributes(&mut self) {
        let Self { settings, instance, details, .. } = *self;
        let id = &instance.id;
        let user_data = settings.user_data.as_deref().map(encoded);
        // Not every type can be optimised: that is turned off before a new type, and on after it.
        let optimised = |on: bool| json!(settings.ebs_optimized.filter(|wanted| *wanted == on));
        for (option, member, before, after, needs) in [
            ("ebs_optimized", "EbsOptimized", json!(instance.ebs_optimized), optimised(false), Needs::Stopped),
            ("termination_protection", "DisableApiTermination", json!(details.protection.get(id)), json!(settings.termination_protection), Needs::Nothing),
            ("instance_type", "InstanceType", json!(instance.instance_type), json!(settings.instance_type), Needs::Outage),
            ("ebs_optimized", "EbsOptimized", json!(instance.ebs_optimized), optimised(true), Needs::Stopped),
            ("user_data", "UserData", json!(details.user_data.get(id)), json!(user_data), Needs::Stopped),
            ("image.kernel", "Kernel", json!(instance.kernel_id), json!(settings.kernel), Needs::Stopped),
            ("image.ramdisk", "Ramdisk", json!(instance.ramdisk_id), json!(settings.ramdisk), Needs::Stopped),
        ] {
            // AWS never changes a spot instance's type, and a stop may lose its capacity.
            if needs == Needs::Outage && instance.instance_lifecycle == "spot" {
                self.fixed(option, before, after);
            } else {
                self.attribute(option, member, before, after, needs);
            }
        }
        let (before, after) = (json!(details.shutdown_behavior.get(id)), json!(settings.shutdown_behavior));
        let call = attribute(json!({"Attribute": "instanceInitiatedShutdownBehavior", "Value": after}));
        self.compare("instance_initiated_shutdown_behavior", before, after, Needs::Nothing, call);
    }

    fn services(&mut self) {
        let Self { settings, instance, details, .. } = *self;
        let metadata = settings.metadata.clone().unwrap_or_default();
        let operation = &ec2::MODIFY_INSTANCE_METADATA_OPTIONS;
        self.mapping(
            "metadata_options",
            &instance.metadata_options,
            metadata,
            Needs::Nothing,
            operation,
        );
        let monitored = matches!(instance.monitoring.state.as_str(), "enabled" | "pending");
        let call = settings.monitoring.map(Call::Monitoring);
        self.compare(
            "detailed_monitoring",
            monitored.into(),
            json!(settings.monitoring),
            Needs::Nothing,
            call,
        );
        let (before, after) = (details.cpu_credits.get(&instance.id), &settings.cpu_credits);
        let call = after.clone().map(Call::Credits);
        self.compare("cpu_credit_specification", json!(before), json!(after), Needs::Nothing, call);
        if let Some(wanted) = settings.profile.clone() {
            let arn = instance.iam_instance_profile.arn.as_str();
            let current = if wanted.starts_with("arn:") { arn } else { name_in(arn) };
            let (needs, call) = match arn {
                "" => (Needs::Nothing, Call::AddProfile(wanted.clone())),
                _ => (Needs::Running, Call::ReplaceProfile(wanted.clone())),
            };
            self.compare("iam_instance_profile", current.into(), wanted.into(), needs, Some(call));
        }
    }

    fn hardware(&mut self) {
        let Self { settings, instance, .. } = *self;
        let (cpus, operation) = (settings.cpu_options.clone(), &ec2::MODIFY_INSTANCE_CPU_OPTIONS);
        self.mapping("cpu_options", &instance.cpu_options, cpus, Needs::Stopped, operation);
        let mut placement = settings.placement.clone();
        placement.shift_remove("AvailabilityZone");
        let operation = &ec2::MODIFY_INSTANCE_PLACEMENT;
        // AWS shows no affinity for an instance that is not on a dedicated host.
        let mut current = instance.placement.clone();
        current.entry("Affinity").or_insert("default".into());
        self.mapping("placement", &current, placement, Needs::Stopped, operation);
    }

    /// What only a launch sets.
    #[rustfmt::skip]
    fn origin(&mut self) {
        let Self { settings, instance, .. } = *self;
        let tag = |key| json!(instance.tags.0.get(key).cloned().unwrap_or_default());
        let template = settings.template.as_ref();
        let version = template.and_then(|it| it.version.as_ref()).filter(|it| !it.starts_with('$'));
        let licensed = |arn: &&String| instance.licenses.iter().any(|it| it.license_configuration_arn == **arn);
        // EC2 looks such an image up in Parameter Store, and shows only what it found.
        let image = settings.image.as_ref().filter(|it| !it.starts_with("resolve:"));
        let spot = settings.market.as_ref().map(|_| launch::is_spot(settings));
        for (option, before, after) in [
            ("image_id", json!(instance.image_id), json!(image)),
            ("key_name", json!(instance.key_name), json!(settings.key_name)),
            ("vpc_subnet_id", json!(instance.subnet_id), json!(settings.network.named_subnet())),
            ("availability_zone", json!(instance.placement.get("AvailabilityZone")), json!(settings.network.zone)),
            ("hibernation_options", json!(instance.hibernation_options.configured), json!(settings.hibernation)),
            ("launch_template.id", tag("aws:ec2launchtemplate:id"), json!(template.and_then(|it| it.id.as_ref()))),
            ("launch_template.version", tag("aws:ec2launchtemplate:version"), json!(version)),
            ("license_specifications", json!(settings.licenses.iter().filter(licensed).collect::<Vec<_>>()), json!(settings.licenses)),
            ("instance_market_options", json!(instance.instance_lifecycle == "spot"), json!(spot)),
        ] {
            self.fixed(option, before, after);
        }
    }
}
