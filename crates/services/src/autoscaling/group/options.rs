//! The options of `autoscaling_group`.

use settle_engine::prelude::*;
use settle_wire::api::autoscaling::CREATE_AUTO_SCALING_GROUP as CREATE;

use crate::ec2::template::view::Named;

options! {
    pub(super) struct Options {
        /// The group's name.
        pub name: String => aliases(&["group_name"]),
        /// Whether the group should exist. Its instances are terminated with it.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// What instances are launched from. A new group needs this or `launch_config_name`.
        pub launch_template: Option<Template>,
        /// A launch configuration, in place of a template.
        pub launch_config_name: Option<String>,
        /// Several instance types, and the share of spot instances. It needs a launch template.
        pub mixed_instances_policy: Option<Mix>,
        /// The fewest instances. A new group needs it.
        pub min_size: Option<u32>,
        /// The most instances. A new group needs it.
        pub max_size: Option<u32>,
        /// How many there should be now. A new group otherwise starts with `min_size`.
        pub desired_capacity: Option<u32>,
        /// The subnets.
        pub vpc_zone_identifier: Option<Vec<String>>,
        /// The zones. A new group with no subnets otherwise gets all of the region's.
        pub availability_zones: Option<Vec<String>>,
        /// The placement group.
        pub placement_group: Option<String>,
        /// The target groups. New ones are attached before others are detached.
        pub target_group_arns: Option<Vec<String>>,
        /// The same for Classic Load Balancers, by name.
        pub load_balancers: Option<Vec<String>>,
        /// With `ELB`, an instance that fails its load balancer's check is replaced too.
        pub health_check_type: String => default("EC2").choices(&["EC2", "ELB"]),
        /// Seconds after it enters service before an instance can be replaced as unhealthy.
        pub health_check_period: u32 => default("300"),
        /// Seconds between the activities of simple scaling policies.
        pub default_cooldown: u32 => default("300"),
        /// Seconds after which an instance is replaced. 0 is never.
        pub max_instance_lifetime: Option<u32>,
        /// Whether new instances are protected from scale-in. A group that has such instances is
        /// deleted only with `wait_for_instances: false`.
        pub protected_from_scale_in: Option<bool>,
        /// Which instances go first. `Default` alone leaves a group's policies as they are.
        pub termination_policies: Vec<String> => default("Default"),
        /// The processes that are suspended. Any other is resumed.
        pub suspend_processes: Option<Vec<String>>,
        /// Mappings of tags. Each may have `propagate_at_launch: false`, to keep its tags off instances.
        pub tags: Option<Vec<Item>>,
        /// Whether tags that `tags` does not have are removed.
        pub purge_tags: bool => default("false"),
        /// Whether the group's metrics go to CloudWatch.
        pub metrics_collection: bool => default("false"),
        /// How often they do.
        pub metrics_granularity: String => default("1Minute"),
        /// Which do, beside any that are on already. An empty list is all of them.
        pub metrics_list: Vec<String> => default("GroupMinSize,GroupMaxSize,GroupDesiredCapacity,GroupInServiceInstances,GroupPendingInstances,GroupStandbyInstances,GroupTerminatingInstances,GroupTotalInstances"),
        /// The ARN of an SNS topic that is told of the group's events.
        pub notification_topic: Option<String>,
        /// Which events.
        pub notification_types: Vec<String> => default("autoscaling:EC2_INSTANCE_LAUNCH,autoscaling:EC2_INSTANCE_LAUNCH_ERROR,autoscaling:EC2_INSTANCE_TERMINATE,autoscaling:EC2_INSTANCE_TERMINATE_ERROR"),
        /// Replace every instance that was not launched from the group's present template version
        /// or launch configuration.
        pub replace_all_instances: bool => default("false"),
        /// The same for these instances only.
        pub replace_instances: Option<Vec<String>>,
        /// How many are replaced at a time.
        pub replace_batch_size: usize => default("1"),
        /// With `false`, replace instances that have the present template version too, on each run.
        pub lt_check: bool => default("true"),
        /// The same for a launch configuration.
        pub lc_check: bool => default("true"),
        /// Instances that leave the group and keep running.
        pub detach_instances: Option<Vec<String>>,
        /// Lower the desired capacity by those, so that none is launched in their place.
        pub decrement_desired_capacity: bool => default("false"),
        /// With `false`, return once AWS shows the settings, and delete by force. A replacement
        /// always waits.
        pub wait_for_instances: bool => default("true"),
        /// Seconds after which the outcome is unknown. Each batch of a replacement gets as long.
        pub wait_timeout: u64 => default("300"),
    }
}

options! {
    pub(super) struct Template {
        /// The template's name.
        launch_template_name: Option<String>,
        /// Or its id.
        launch_template_id: Option<String>,
        /// A number, `$Latest` or `$Default`. Otherwise the number of the version that is now the latest.
        pub version: Option<String>,
    }
}

options! {
    pub(super) struct Mix {
        /// The types, in order of priority.
        pub instance_types: Option<Vec<String>>,
        /// Such as `on_demand_base_capacity` and `spot_allocation_strategy`.
        pub instances_distribution: Option<Value> as (Kind::Aws(&CREATE, "MixedInstancesPolicy.InstancesDistribution")),
    }
}

impl Template {
    pub(super) fn named(&self) -> Option<Named> {
        Named::of(self.launch_template_id.as_ref(), self.launch_template_name.as_ref())
    }
}

impl Options {
    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.wait_timeout)
    }

    pub(super) fn replaces(&self) -> bool {
        self.replace_all_instances || self.replace_instances.iter().flatten().next().is_some()
    }

    /// Refuses those that do not go together.
    pub(super) fn check(&self) -> Result<()> {
        refuse_if(self.name.is_empty(), "`name` is empty")?;
        if self.state == State::Absent {
            return Ok(());
        }
        let has_configuration = filled(self.launch_config_name.as_ref()).is_some();
        let has_any = |list: &Option<Vec<String>>| list.iter().flatten().next().is_some();
        let sizes = [self.min_size, self.desired_capacity, self.max_size];
        for (is_fault, fault) in [
            (
                has_configuration
                    && (self.launch_template.is_some() || self.mixed_instances_policy.is_some()),
                "`launch_config_name` goes with neither `launch_template` nor `mixed_instances_policy`",
            ),
            (
                self.launch_template.as_ref().is_some_and(|it| it.named().is_none()),
                "`launch_template` needs `launch_template_name` or `launch_template_id`",
            ),
            (
                self.replace_all_instances && has_any(&self.replace_instances),
                "Give `replace_all_instances` or `replace_instances`, not both",
            ),
            (
                self.replaces() && has_any(&self.detach_instances),
                "One task cannot both replace and detach instances",
            ),
            (
                self.replaces() && self.replace_batch_size == 0,
                "`replace_batch_size` must be at least 1",
            ),
            (
                !sizes.iter().flatten().is_sorted(),
                "`min_size`, `desired_capacity` and `max_size` must be in that order of size",
            ),
        ] {
            refuse_if(is_fault, fault)?;
        }
        Ok(())
    }
}
