//! How an existing instance differs from its settings, and what each difference takes. Pure.

mod interfaces;
mod volumes;

use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::details::Details;
use super::settings::{Settings, encoded};
use crate::ec2::tag;
use crate::ec2::view::Instance;

#[derive(Debug, Clone)]
pub(super) struct Change {
    /// The instance.
    pub id: String,
    pub option: String,
    pub before: Value,
    pub after: Value,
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
    /// A call that takes nothing but many instances.
    Switch(&'static Operation),
    /// A call for one instance, with an input that lacks the instance's id.
    Single(&'static Operation, Value, Needs),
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
pub(super) fn after_launch(settings: &Settings, new: &Instance, details: &Details) -> Vec<Change> {
    let mut comparison = Comparison { settings, instance: new, details, changes: Vec::new() };
    comparison.reachability();
    comparison.changes
}

fn attribute(input: Value) -> Call {
    Call::Single(&ec2::MODIFY_INSTANCE_ATTRIBUTE, input, Needs::Nothing)
}

impl Change {
    pub fn needs(&self) -> Needs {
        match self.call {
            Some(Call::Single(_, _, needs)) => needs,
            _ => Needs::Nothing,
        }
    }

    /// The instance and the option.
    pub fn key(&self) -> (String, String) {
        (self.id.clone(), self.option.clone())
    }

    /// The change that takes this one back, if it is a single call with the value.
    pub fn reversed(&self) -> Option<Self> {
        let Some(Call::Single(operation, input, needs)) = &self.call else { return None };
        let (before, after) = (self.after.clone(), self.before.clone());
        let member = input.as_object()?.keys().next()?;
        let input =
            if after.is_object() { after.clone() } else { json!({member: {"Value": after}}) };
        let call = Some(Call::Single(operation, input, *needs));
        Some(Self { before, after, call, ..self.clone() })
    }
}

impl Comparison<'_> {
    /// Notes a difference, unless either side is null: not managed, or not known.
    fn compare(
        &mut self,
        option: &str,
        before: impl Serialize,
        after: impl Serialize,
        call: impl Into<Option<Call>>,
    ) {
        let (before, after) = (json!(before), json!(after));
        if !before.is_null() && !after.is_null() && before != after {
            // Templates give empty text for what is not set.
            let (id, call) = (self.instance.id.clone(), call.into().filter(|_| after != ""));
            self.changes.push(Change { id, option: option.into(), before, after, call });
        }
    }

    fn fixed(&mut self, option: &str, before: impl Serialize, after: impl Serialize) {
        self.compare(option, before, after, None);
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
            self.fixed(&format!("{option}.{}", snake_case(&key)), before, "");
        }
        let before: Map<String, Value> = wanted.keys().map(known).collect();
        self.compare(option, before, &wanted, Call::Single(operation, json!(wanted), needs));
    }

    fn tags(&mut self) {
        let tags = &self.instance.tags;
        let changes = tag::changes(tags, &self.settings.tags, self.settings.purge_tags);
        self.compare("tags", tags, tags.after(&changes), Call::Tags(changes));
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
            ("termination_protection", "DisableApiTermination", json!(details.attribute("disableApiTermination", id)), json!(settings.termination_protection), Needs::Nothing),
            ("instance_type", "InstanceType", json!(instance.instance_type), json!(settings.instance_type), Needs::Outage),
            ("ebs_optimized", "EbsOptimized", json!(instance.ebs_optimized), optimised(true), Needs::Stopped),
            ("user_data", "UserData", json!(details.attribute("userData", id)), json!(user_data), Needs::Stopped),
            ("image.kernel", "Kernel", json!(instance.kernel_id), json!(settings.kernel), Needs::Stopped),
            ("image.ramdisk", "Ramdisk", json!(instance.ramdisk_id), json!(settings.ramdisk), Needs::Stopped),
        ] {
            let call = Call::Single(&ec2::MODIFY_INSTANCE_ATTRIBUTE, json!({member: {"Value": after}}), needs);
            // AWS never changes a spot instance's type, and a stop may lose its capacity.
            let is_fixed = needs == Needs::Outage && instance.instance_lifecycle == "spot";
            self.compare(option, before, after, (!is_fixed).then_some(call));
        }
        let (name, after) = ("instanceInitiatedShutdownBehavior", &settings.shutdown_behavior);
        let call = attribute(json!({"Attribute": name, "Value": after}));
        self.compare("instance_initiated_shutdown_behavior", details.attribute(name, id), after, call);
    }

    fn services(&mut self) {
        let Self { settings, instance, details, .. } = *self;
        let (before, after) = (&instance.metadata_options, settings.metadata.clone());
        let modify = &ec2::MODIFY_INSTANCE_METADATA_OPTIONS;
        self.mapping("metadata_options", before, after.unwrap_or_default(), Needs::Nothing, modify);

        let monitored = matches!(instance.monitoring.state.as_str(), "enabled" | "pending");
        let switch = if monitored { &ec2::UNMONITOR_INSTANCES } else { &ec2::MONITOR_INSTANCES };
        self.compare("detailed_monitoring", monitored, settings.monitoring, Call::Switch(switch));

        let (before, after) = (details.cpu_credits.get(&instance.id), &settings.cpu_credits);
        let credits = json!([{"InstanceId": instance.id, "CpuCredits": after}]);
        let input = json!({"InstanceCreditSpecifications": credits});
        let call = Call::Single(&ec2::MODIFY_INSTANCE_CREDIT_SPECIFICATION, input, Needs::Nothing);
        self.compare("cpu_credit_specification", before, after, call);

        let Some(after) = &settings.profile else { return };
        let arn = instance.iam_instance_profile.arn.as_str();
        let before = if after.starts_with("arn:") { arn } else { name_in(arn) };
        let input = json!({"IamInstanceProfile": settings.profile()});
        let call = match arn {
            "" => Call::Single(&ec2::ASSOCIATE_IAM_INSTANCE_PROFILE, input, Needs::Nothing),
            _ => {
                Call::Single(&ec2::REPLACE_IAM_INSTANCE_PROFILE_ASSOCIATION, input, Needs::Running)
            }
        };
        self.compare("iam_instance_profile", before, after, call);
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
    fn origin(&mut self) {
        let Self { settings, instance, .. } = *self;
        // EC2 looks such an image up in Parameter Store, and shows only what it found.
        let image = settings.image.as_ref().filter(|it| !it.starts_with("resolve:"));
        self.fixed("image_id", &instance.image_id, image);
        self.fixed("key_name", &instance.key_name, &settings.key_name);
        self.fixed("vpc_subnet_id", &instance.subnet_id, settings.network.named_subnet());
        let zone = instance.placement.get("AvailabilityZone");
        self.fixed("availability_zone", zone, &settings.network.zone);
        let hibernates = instance.hibernation_options.configured;
        self.fixed("hibernation_options", hibernates, settings.hibernation);
        if let Some(template) = &settings.template {
            let tag = |key| instance.tags.0.get(key).cloned().unwrap_or_default();
            let version = template.version.as_ref().filter(|it| !it.starts_with('$'));
            self.fixed("launch_template.id", tag("aws:ec2launchtemplate:id"), &template.id);
            self.fixed("launch_template.version", tag("aws:ec2launchtemplate:version"), version);
        }
        let licenses = instance.licenses.iter().map(|it| &it.license_configuration_arn);
        self.included("license_specifications", licenses, &settings.licenses);
        let spot = settings.market.as_ref().map(|_| settings.is_spot());
        self.fixed("instance_market_options", instance.instance_lifecycle == "spot", spot);
    }

    /// For a list that only a launch sets, and that may hold more than is wanted.
    fn included<'v>(
        &mut self,
        option: &str,
        held: impl Iterator<Item = &'v String>,
        wanted: impl IntoIterator<Item = &'v String>,
    ) {
        let (held, wanted) = (Vec::from_iter(held), Vec::from_iter(wanted));
        self.fixed(option, Vec::from_iter(wanted.iter().filter(|it| held.contains(it))), &wanted);
    }
}
