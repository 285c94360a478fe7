//! An Auto Scaling group, for the driver.

use std::cell::{OnceCell, RefCell};

use futures_util::future::try_join3;
use settle_engine::prelude::*;
use settle_wire::api::{autoscaling as api, ec2};

use super::launch::Launch;
use super::options::Options;
use super::replacement::Replacement;
use super::settings::{self, NOTIFICATIONS};
use super::{report, tags};
use crate::autoscaling::capacity::Capacity;
use crate::autoscaling::view::{self, Fleet, Instance, NOUN, Tag};
use crate::ec2::template::view::{Named, Summary};

pub(super) struct Managed {
    options: Options,
    tags: Option<Vec<Tag>>,
    /// The launch template that the task names, or else the group's, if instances are to be replaced.
    template: OnceCell<Summary>,
    /// The instances at the first look. No later one is replaced.
    original: OnceCell<Vec<String>>,
    /// The group once it served.
    served: RefCell<Option<Item>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Notification {
    #[serde(rename = "TopicARN")]
    topic: String,
    notification_type: String,
}

impl Managed {
    pub fn new(options: Options) -> Result<Self> {
        options.check()?;
        let tags = options.tags.as_deref().map(tags::read).transpose()?;
        let (template, original, served) = Default::default();
        Ok(Self { options, tags, template, original, served })
    }

    fn is_present(&self) -> bool {
        self.options.state == State::Present
    }

    async fn resolve(&self, reader: &Reader<'_>, named: Option<Named>) -> Result<()> {
        if let Some(named) = named.filter(|_| self.is_present() && self.template.get().is_none()) {
            let summary = named.read(reader).await?;
            self.template.get_or_init(|| summary);
        }
        Ok(())
    }

    async fn notifications(&self, reader: &Reader<'_>) -> Result<Option<Vec<String>>> {
        let topic = filled(self.options.notification_topic.as_ref()).filter(|_| self.is_present());
        let Some(topic) = topic else { return Ok(None) };
        let input = json!({"AutoScalingGroupNames": [self.options.name]});
        let all = reader
            .find_all::<Notification>(&api::DESCRIBE_NOTIFICATION_CONFIGURATIONS, input)
            .await?;
        let own = all.into_iter().flatten().filter(|it| it.topic == *topic);
        Ok(Some(own.map(|it| it.notification_type).collect()))
    }

    fn outdated(&self, fleet: &Fleet) -> Vec<String> {
        let (options, template) = (&self.options, self.template.get());
        let Some(launch) = Launch::of(options, template, fleet) else { return Vec::new() };
        let spares_current =
            if matches!(launch, Launch::Template(_)) { options.lt_check } else { options.lc_check };
        let asked = if options.replace_all_instances {
            self.original.get()
        } else {
            options.replace_instances.as_ref()
        };
        let is_due = |it: &&Instance| {
            it.is_active()
                && asked.is_some_and(|ids| ids.contains(&it.id))
                && !(spares_current && launch.has_made(it, template))
        };
        let mut ids = Vec::from_iter(fleet.instances.iter().filter(is_due).map(|it| it.id.clone()));
        ids.sort();
        ids
    }

    async fn await_capacity(&self, context: &Context<'_>, held: &Held) -> Result<Item> {
        let served =
            Capacity::default().wait(context, held.view()?, self.options.timeout()).await?;
        Ok(served.whole)
    }
}

async fn all_zones(reader: &Reader<'_>) -> Result<Value> {
    let input = json!({"Filters": [{"Name": "zone-type", "Values": ["availability-zone"]}]});
    let zones: Vec<Value> =
        reader.read_member(&ec2::DESCRIBE_AVAILABILITY_ZONES, input, "AvailabilityZones").await?;
    Ok(zones.iter().map(|it| it["ZoneName"].clone()).collect())
}

impl Driven for Managed {
    fn describe(&self) -> Description {
        let Options { name, state, wait_for_instances, .. } = &self.options;
        Description {
            id: "AutoScalingGroupARN",
            deletion: json!({"ForceDelete": (!wait_for_instances).then_some(true)}),
            // Instances are replaced only once the group has its new launch.
            in_turn: true,
            timeout: self.options.timeout().max(patience::READ_BACK),
            awaited: Some(("autoscaling-group", "")),
            ..Description::new(
                NOUN,
                name,
                Thing::AutoScalingGroup,
                json!({"AutoScalingGroupName": name}),
            )
        }
        .living(*state, &api::CREATE_AUTO_SCALING_GROUP, &api::DELETE_AUTO_SCALING_GROUP)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let options = &self.options;
        let named = options.launch_template.as_ref().and_then(|it| it.named());
        let group = view::find(reader, &options.name);
        let (found, notifications, ()) =
            try_join3(group, self.notifications(reader), self.resolve(reader, named)).await?;
        let is_wanted = |it: &Described<Fleet>| {
            it.status.is_none() || self.is_present() || options.wait_for_instances
        };
        let fleet = found.filter(is_wanted);
        let instances = fleet.iter().flat_map(|it| &it.instances);
        self.original.get_or_init(|| instances.map(|it| it.id.clone()).collect());
        let Some(fleet) = fleet else { return Ok(None) };
        let symbolic =
            fleet.template().filter(|it| options.replaces() && it.version.starts_with('$'));
        self.resolve(reader, symbolic.map(|it| Named::Id(it.id))).await?;
        let mut held = Held::new(fleet.whole.clone());
        held.born =
            Moment::deserialize(held.member("CreatedTime")).ok().map(|it| it.0.as_millisecond());
        held.members.extend(notifications.map(|types| (NOTIFICATIONS.to_owned(), types.into())));
        if fleet.status.is_some() {
            held.condition = Condition::Going(format!(
                "it is being deleted, with {} instances",
                fleet.instances.len()
            ));
        }
        Ok(Some(held))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (options, fleet) = (&self.options, &held.view::<Fleet>()?);
        let launch = Launch::of(options, self.template.get(), fleet);
        refuse_if(
            !held.exists()
                && (launch.is_none() || options.min_size.is_none() || options.max_size.is_none()),
            "A new group needs `min_size`, `max_size`, and `launch_template` or `launch_config_name`",
        )?;
        let [resumed, suspended] =
            settings::processes(fleet, options.suspend_processes.as_deref().unwrap_or_default());
        let mut fields = vec![resumed];
        // Instances that a larger size brings get the new tags and target groups.
        fields.extend(
            self.tags.as_ref().map(|it| tags::field(&options.name, fleet, it, options.purge_tags)),
        );
        fields.extend(settings::attached(options, held, fleet));
        fields.extend(launch.map(|it| it.field(options, fleet)).transpose()?);
        fields.extend(settings::plain(options, held));
        fields.push(settings::detachment(options, fleet));
        let outdated = Field::new("instances_to_replace", self.outdated(fleet), Some(json!([])));
        fields.push(outdated.calling(&api::TERMINATE_INSTANCE_IN_AUTO_SCALING_GROUP, json!({})));
        fields.push(suspended);
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let fleet: Fleet = held.view()?;
        if !self.options.wait_for_instances
            || (fleet.instances.is_empty() && fleet.desired_capacity == 0)
        {
            return Ok(Vec::new());
        }
        let sizes = [
            ("min_size", "MinSize"),
            ("max_size", "MaxSize"),
            ("desired_capacity", "DesiredCapacity"),
        ];
        let zero = |(option, member)| {
            held.field(option, member, Some(0)).set_by(&api::UPDATE_AUTO_SCALING_GROUP)
        };
        let resumed =
            Field::new("suspend_processes", fleet.has_suspended("Terminate"), Some(false))
                .calling(&api::RESUME_PROCESSES, json!({"ScalingProcesses": ["Terminate"]}));
        Ok(sizes.into_iter().map(zero).chain([resumed]).collect())
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        let Some(fleet) = view::find(reader, &self.options.name).await? else {
            return Ok(Vec::new());
        };
        let is_draining = fleet.max_size == 0 && !fleet.has_suspended("Terminate");
        let holder = |it: &Instance| {
            let (state, is_leaving) = match it.lifecycle_state.as_str() {
                _ if it.protected_from_scale_in && !it.is_leaving() => {
                    ("protected from scale-in, unless `wait_for_instances` is false", false)
                }
                state => (state, !state.ends_with("Standby")),
            };
            // Until the group is scaled to zero, only what would outlast that counts.
            (is_draining || !is_leaving).then(|| Holder {
                name: format!("instance {}, which is {state}", it.id),
                is_leaving,
            })
        };
        let is_same = fleet.whole.get("AutoScalingGroupARN").is_some_and(|arn| *arn == held.id);
        Ok(fleet.instances.iter().filter(|_| is_same).filter_map(holder).collect())
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let (options, held) = (&self.options, write.held);
        let is_placed = ["VPCZoneIdentifier", "AvailabilityZones"]
            .iter()
            .any(|it| write.input.contains_key(*it));
        if write.is(&api::CREATE_AUTO_SCALING_GROUP) && !is_placed {
            write.input.insert("AvailabilityZones".into(), all_zones(context).await?);
        } else if write.is(&api::TERMINATE_INSTANCE_IN_AUTO_SCALING_GROUP) {
            let fleet = &held.view()?;
            let replacement = Replacement { fleet, timeout: options.timeout() };
            replacement.run(context, &self.outdated(fleet), options.replace_batch_size).await?;
            return Ok(None);
        } else if write.is(&api::SUSPEND_PROCESSES) && options.wait_for_instances {
            // Once these are suspended, instances that are still to come never serve.
            let mut suspended = options.suspend_processes.iter().flatten();
            if suspended.any(|it| it == "Launch" || it == "AddToLoadBalancer") {
                let waited = self.await_capacity(context, held).await;
                waited.map_err(|finding| finding.midway(&context.steps_left()))?;
            }
        }
        write.send().await
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        if self.options.wait_for_instances {
            let served = self.await_capacity(context, held).await?;
            self.served.replace(Some(served));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.is_present() && !after.members.is_empty() {
            context.report_all(report::result(self.served.take().unwrap_or(after.members)));
        }
    }
}
