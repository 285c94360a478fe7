//! From the options of `ec2_instance` to what they ask for.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::callback::Callback;
use super::declaration::{CPU_OPTIONS, METADATA_OPTIONS, PLACEMENT};
use super::network::{ExistingInterface, Network, NewInterface, OlderNetwork};
use super::selector::Selector;
use super::settings::{Goal, Settings, Template};
use crate::ec2::filters::Filters;
use crate::ec2::view::distinct;

options! {
    pub(super) struct Options {
        /// `present` launches if nothing matches, and never starts an existing instance. `running`
        /// and `started` also start; `rebooted` and `restarted` stop and then start. `started` and
        /// `restarted` wait for the status checks. `stopped`, `terminated` and `absent` never
        /// launch.
        state: Goal as (Kind::Text)
            => default("present").choices(&["present", "running", "started", "stopped", "rebooted", "restarted", "terminated", "absent"]),
        /// Wait until the instances are in that state, and new ones are running.
        wait: bool => default("true"),
        /// Seconds for each wait.
        wait_timeout: u64 => default("600"),
        /// How many instances may be down at once for a restart or a new `instance_type`. Each
        /// batch must be running again before the next is stopped. Without it there is no limit,
        /// but a new type is always tried on one instance first.
        batch_size: Option<usize> => added(),
        /// Only these instances. A task with ids never launches in their place.
        instance_ids: Option<Vec<String>> => narrows(),
        /// The `Name` tag, as literal text. Without ids or filters, instances match by it, their
        /// subnet and their image. With `filters`, a match that has another name is never renamed.
        name: Option<String>,
        /// Filters of DescribeInstances that choose the instances. Nothing passes an empty list.
        filters: Option<Map<String, Value>>,
        /// Launch this many on every run, whatever exists.
        count: Option<usize>,
        /// Launch or terminate until this many match. Those that were started longest ago go first.
        exact_count: Option<usize>,
        /// The instances' tags. At launch their volumes get them too.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// When `tags` is given, remove the tags that it does not have.
        purge_tags: bool => default("true"),
        /// The image. A launch needs it, `image` or `launch_template`.
        image_id: Option<String>,
        /// The image, in place of `image_id`.
        image: Option<Image>,
        /// A launch needs it or `launch_template`. To change it, a running instance is stopped and
        /// started. One that cannot start gets its former type back.
        instance_type: Option<String>,
        /// A template for what the other options leave out.
        launch_template: Option<Template>,
        /// Launch on spot capacity: `market_type: spot`, and perhaps `spot_options` with
        /// `max_price`, `spot_instance_type` and `instance_interruption_behavior`. The request,
        /// volumes and interfaces are tagged at launch too.
        instance_market_options: Option<Map<String, Value>> as (Kind::Aws(&ec2::RUN_INSTANCES, "InstanceMarketOptions"))
            => added(),
        /// The SSH key pair.
        key_name: Option<String>,
        /// User data, as plain text. It can be changed only on a stopped instance. Empty text
        /// erases nothing.
        user_data: Option<String> => secret(),
        /// User data that asks AWX or Automation Platform to configure the instance.
        aap_callback: Option<Callback> => aliases(&["tower_callback"]),
        /// An instance profile's name or ARN.
        iam_instance_profile: Option<String> => aliases(&["instance_role"]),
        /// The subnet. Otherwise the default subnet of `availability_zone`, or of the first zone.
        vpc_subnet_id: Option<String> => aliases(&["subnet_id"]),
        /// The zone whose default subnet to use.
        availability_zone: Option<String>,
        /// Security groups, by id or name. An empty list is the same as none.
        security_groups: Option<Vec<String>>,
        /// One security group, in place of `security_groups`.
        security_group: Option<String>,
        /// Whether traffic must be to or from the instance itself.
        source_dest_check: Option<bool>,
        /// Interfaces to create at launch.
        network_interfaces: Option<Vec<NewInterface>>,
        /// Existing interfaces to attach. None is ever detached.
        network_interfaces_ids: Option<Vec<ExistingInterface>>,
        /// The older form of `network_interfaces` and `network_interfaces_ids`.
        network: Option<OlderNetwork> as (Kind::Options(OlderNetwork::OPTIONS)),
        /// Block devices, each with `device_name` and `ebs`, `virtual_name` or `no_device`. After
        /// launch only `delete_on_termination` is changed.
        volumes: Option<Vec<Value>> as (Kind::Aws(&ec2::RUN_INSTANCES, "BlockDeviceMappings")),
        /// Whether it has throughput of its own to EBS. It can be changed only on a stopped
        /// instance.
        ebs_optimized: Option<bool>,
        /// Where it runs. All but the zone can be changed on a stopped instance.
        placement: Option<Map<String, Value>> as (PLACEMENT),
        /// The older form of `placement.group_name`.
        placement_group: Option<String>,
        /// The older form of `placement.tenancy`.
        tenancy: Option<String> => choices(&["default", "dedicated"]),
        /// Whether AWS refuses to terminate it. A task that terminates never lifts this.
        termination_protection: Option<bool>,
        /// What a shutdown from inside leads to.
        instance_initiated_shutdown_behavior: Option<String> => choices(&["stop", "terminate"]),
        /// Whether it can hibernate. That needs an encrypted root volume.
        hibernation_options: Option<bool>,
        /// Whether CloudWatch gets metrics every minute.
        detailed_monitoring: Option<bool>,
        /// Whether a burstable instance may buy CPU credits.
        cpu_credit_specification: Option<String> => choices(&["standard", "unlimited"]),
        /// Fewer CPUs than the type has. They can be changed only on a stopped instance.
        cpu_options: Option<Map<String, Value>> as (CPU_OPTIONS),
        /// The instance metadata service. On an existing instance, a key that is left out is not
        /// managed.
        metadata_options: Option<Map<String, Value>> as (METADATA_OPTIONS),
        /// License configurations.
        license_specifications: Option<Vec<License>>,
        /// Passed to RunInstances; AWS reserves it.
        additional_info: Option<String>,
    }
}

options! {
    #[derive(Default)]
    struct Image {
        /// The image.
        id: Option<String>,
        /// A kernel in place of the image's.
        kernel: Option<String>,
        /// A RAM disk in place of the image's.
        ramdisk: Option<String>,
    }
}

options! {
    struct License {
        /// Its ARN.
        license_configuration_arn: String,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    AtLeastOne,
    More(usize),
    Exactly(usize),
}

pub(super) struct Wanted {
    pub goal: Goal,
    pub quantity: Quantity,
    pub selector: Selector,
    pub settings: Settings,
    pub wait: bool,
    pub timeout: Duration,
    pub batch_size: Option<usize>,
}

impl Options {
    pub fn wanted(mut self, context: &Reader<'_>) -> Result<Wanted> {
        self.security_groups = self.security_groups.map(distinct).filter(|it| !it.is_empty());
        self.refuse_clashes()?;
        let (goal, wait, timeout) = (self.state, self.wait, Duration::from_secs(self.wait_timeout));
        let (quantity, batch_size) = (self.quantity(context), self.batch_size()?);
        let ids = self.instance_ids.take().map(distinct);
        let filters = Filters::given(self.filters.take())?;
        let name = filled(self.name.clone());
        let terminates = matches!(quantity, Quantity::Exactly(_));
        // A new type stops an instance too.
        let stops =
            goal.disrupts() || terminates || self.instance_type.is_some() && !filters.is_empty();
        if self.name.is_some() && name.is_none() && ids.is_none() && stops {
            return Err(Finding::refused(
                "`name` is empty, and this task may stop or terminate what it matches",
            ));
        }
        let settings = self.settings(context)?;
        let selector = Selector::new(ids, filters, name, goal, &settings);
        let only_template = settings.template.is_some() && settings.image.is_none();
        if terminates && selector.is_loose() && only_template {
            let cause = "`exact_count` has nothing to count by, since `launch_template` selects no instances";
            return Err(Finding::refused(cause).next_step("Give `name` or `filters`."));
        }
        Ok(Wanted { goal, quantity, selector, settings, wait, timeout, batch_size })
    }

    fn refuse_clashes(&self) -> Result<()> {
        let is_set = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
        let has_ids = self.instance_ids.as_ref().is_some_and(|ids| !ids.is_empty());
        let (network, placement) = (self.network.is_some(), self.placement.is_some());
        let exact = self.exact_count.is_some();
        #[rustfmt::skip]
        let clashes = [
            ("`count` and `exact_count`", self.count.is_some() && exact),
            ("`instance_ids` and `exact_count`", has_ids && exact),
            ("`image` and `image_id`", self.image.is_some() && is_set(&self.image_id)),
            ("`user_data` and `aap_callback`", is_set(&self.user_data) && self.aap_callback.is_some()),
            ("`vpc_subnet_id` and `availability_zone`", is_set(&self.vpc_subnet_id) && is_set(&self.availability_zone)),
            ("`security_group` and `security_groups`", is_set(&self.security_group) && self.security_groups.is_some()),
            ("`placement` and `tenancy`", placement && self.tenancy.is_some()),
            ("`placement` and `placement_group`", placement && is_set(&self.placement_group)),
            ("`network` and `network_interfaces`", network && self.network_interfaces.is_some()),
            ("`network` and `network_interfaces_ids`", network && self.network_interfaces_ids.is_some()),
        ];
        match clashes.iter().find(|(_, clash)| *clash) {
            Some((pair, _)) => Err(Finding::refused(format!("{pair} cannot be given together"))),
            None => Ok(()),
        }
    }

    fn batch_size(&self) -> Result<Option<usize>> {
        match self.batch_size {
            Some(0) => Err(Finding::refused("`batch_size` must be at least 1")),
            Some(_) if !self.state.may_launch() => Err(Finding::refused(
                "`batch_size` is for instances that are stopped and started again, so it cannot go with this `state`",
            )),
            size => Ok(size),
        }
    }

    fn quantity(&self, context: &Reader<'_>) -> Quantity {
        match (self.count, self.exact_count) {
            // "None more" must not widen into "all that match".
            (Some(0), _) => Quantity::More(0),
            (Some(_), _) if !self.state.may_launch() => {
                context.warn("`count` has no effect: a task that stops or terminates launches nothing, and acts on every match.");
                Quantity::AtLeastOne
            }
            (Some(count), _) => Quantity::More(count),
            (_, Some(1..)) if self.state == Goal::Terminated => {
                context.warn("`exact_count` has no effect: this `state` terminates every match.");
                Quantity::AtLeastOne
            }
            (_, Some(count)) => Quantity::Exactly(count),
            (None, None) => Quantity::AtLeastOne,
        }
    }

    fn settings(self, context: &Reader<'_>) -> Result<Settings> {
        let purge_tags = self.purge_tags && self.tags.is_some();
        let mut tags = self.tags.unwrap_or_default();
        tags.0.extend(filled(self.name).map(|name| ("Name".to_owned(), name)));
        let callback = self.aap_callback.map(|it| it.script(context)).transpose()?;
        let has_callback = callback.is_some();
        let user_data = callback.or(self.user_data);
        let older =
            || given(json!({"tenancy": self.tenancy, "group_name": filled(self.placement_group)}));
        let placement = pascal_keys(self.placement.unwrap_or_else(older));
        let placed_in =
            placement.get("AvailabilityZone").and_then(Value::as_str).map(str::to_owned);
        let groups = self.security_groups.or(filled(self.security_group).map(|group| vec![group]));
        let network = Network {
            subnet: filled(self.vpc_subnet_id),
            zone: filled(self.availability_zone).or(placed_in),
            groups: groups.unwrap_or_default(),
            source_dest_check: self.source_dest_check,
            new: self.network_interfaces.unwrap_or_default(),
            existing: self.network_interfaces_ids.unwrap_or_default(),
        };
        let template = self.launch_template.map(|Template { id, name, version }| Template {
            id: filled(id),
            name: filled(name),
            version: filled(version),
        });
        let image = self.image.unwrap_or_default();
        let licenses = self.license_specifications.into_iter().flatten();
        let image_id = filled(self.image_id).or(filled(image.id));
        if let Some(parameter) = image_id.as_ref().filter(|id| id.starts_with("resolve:")) {
            context.warn(format!("The image {parameter} is used at launch, and is not compared."));
        }
        Ok(Settings {
            tags,
            purge_tags,
            image: image_id,
            kernel: filled(image.kernel),
            ramdisk: filled(image.ramdisk),
            instance_type: filled(self.instance_type),
            template,
            market: self.instance_market_options.filter(|market| !market.is_empty()),
            key_name: filled(self.key_name),
            user_data,
            has_callback,
            profile: filled(self.iam_instance_profile),
            network: network.completed(context, self.network)?,
            volumes: self.volumes.unwrap_or_default(),
            ebs_optimized: self.ebs_optimized,
            placement,
            termination_protection: self.termination_protection,
            shutdown_behavior: self.instance_initiated_shutdown_behavior,
            hibernation: self.hibernation_options,
            monitoring: self.detailed_monitoring,
            cpu_credits: self.cpu_credit_specification,
            cpu_options: pascal_keys(self.cpu_options.unwrap_or_default()),
            metadata: self.metadata_options.map(pascal_keys),
            licenses: licenses.map(|it| it.license_configuration_arn).collect(),
            additional_info: filled(self.additional_info),
        })
    }
}
