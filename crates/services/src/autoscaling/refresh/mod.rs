//! The `autoscaling_instance_refresh` module.

pub(crate) mod info;
pub(super) mod progress;

use settle_engine::naming::{pascal_keys, snake_keys};
use settle_engine::prelude::*;
use settle_wire::api::autoscaling::{self, CANCEL_INSTANCE_REFRESH, START_INSTANCE_REFRESH};

use super::capacity::READ_TARGETS;
use super::{READ_ACTIVITIES, READ_CLASSIC_BALANCERS, view};
use progress::{Progress, Refresh};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.autoscaling_instance_refresh",
    former_names: &["ec2_asg_instance_refresh"],
    summary: "Replaces the instances of an Auto Scaling group a few at a time, or cancels that.",
    notes: &[
        "With `state: started` it starts one refresh on each run, and returns when that is successful and the group has its healthy instances. A refresh that is under way is waited out first. One that fails, is cancelled or is rolled back fails the task, with the scaling activity's message.",
        "When launches keep failing, the task fails at once. The refresh goes on until it is cancelled or AWS gives up.",
    ],
    options: Options::OPTIONS,
    returns: &[("instance_refreshes", "The refresh, as one mapping with snake-case keys, such as `instance_refresh_id` and `status`.")],
    permissions: &[
        Permission::needed(&autoscaling::DESCRIBE_AUTO_SCALING_GROUPS, "always"),
        Permission::needed(&autoscaling::DESCRIBE_INSTANCE_REFRESHES, "always"),
        Permission::needed(&START_INSTANCE_REFRESH, "`state: started`"),
        Permission::needed(&CANCEL_INSTANCE_REFRESH, "`state: cancelled`"),
        READ_ACTIVITIES,
        READ_TARGETS,
        READ_CLASSIC_BALANCERS,
    ],
    example: "\
- amazon.aws.autoscaling_instance_refresh:
    name: web
    state: started
    preferences: {min_healthy_percentage: 100, max_healthy_percentage: 150, instance_warmup: 60}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The group's name.
        name: String => aliases(&["group_name"]),
        /// Start a refresh, or cancel the one that is under way, if there is one.
        state: String => choices(&["started", "cancelled"]),
        /// How instances are replaced.
        strategy: String => default("Rolling"),
        /// The refresh's pace.
        preferences: Option<Preferences>,
        /// With `false`, return once the refresh has started, or its cancellation has.
        wait: bool => default("true").added(),
        /// Seconds after which the outcome is unknown.
        wait_timeout: u64 => default("3600").added(),
    }
}

options! {
    #[derive(Serialize)]
    struct Preferences {
        /// The share of the desired capacity that must stay in service.
        min_healthy_percentage: u32 => default("90"),
        /// The share that may exist at once, from 100 to 200.
        max_healthy_percentage: Option<u32>,
        /// Seconds until a new instance counts. Otherwise the group's own time.
        instance_warmup: Option<u32>,
        /// Keep the instances that already have the group's settings.
        skip_matching: Option<bool>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    instance_refresh_id: Option<String>,
}

struct Seen {
    /// The group's latest, or the one that this task started.
    refresh: Option<Described<Refresh>>,
    is_own: bool,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    refuse_if(options.name.is_empty(), "`name` is empty")?;
    refuse_if(
        !options.starts() && options.preferences.is_some(),
        "`preferences` goes only with `state: started`",
    )?;
    converge(context, options).await
}

impl Options {
    fn starts(&self) -> bool {
        self.state == "started"
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.wait_timeout)
    }

    async fn latest(&self, reader: &Reader<'_>) -> Result<Option<Described<Refresh>>> {
        progress::find(reader, &self.name, None).await
    }

    async fn start(&self, context: &Context<'_>, earlier: Option<&str>) -> Result<Reply> {
        let preferences = self.preferences.as_ref().map(|it| pascal_keys(members(json!(it))));
        let input = json!({"AutoScalingGroupName": self.name, "Strategy": self.strategy, "Preferences": preferences});
        let effect = async || {
            let id = self.latest(context).await?.map(|it| it.id.clone());
            let id =
                id.filter(|id| Some(id.as_str()) != earlier && !context.doubts().is_claimed(id));
            Ok(id.map(|id| Reply { instance_refresh_id: Some(id) }))
        };
        // A stale read can show this one as the latest after a later one has been made.
        earlier.inspect(|id| context.doubts().claim(id));
        context.write_once(&START_INSTANCE_REFRESH, given(input).into(), effect).await
    }

    async fn cancel(&self, context: &Context<'_>, id: Option<&str>) -> Result<Reply> {
        let effect = async || {
            let now = progress::find(context, &self.name, id).await?;
            let cancelled = now.filter(|it| it.status.starts_with("Cancel"));
            Ok(cancelled.map(|it| Reply { instance_refresh_id: Some(it.id.clone()) }))
        };
        let input = json!({"AutoScalingGroupName": self.name});
        context.write_once(&CANCEL_INSTANCE_REFRESH, input, effect).await
    }
}

impl Resource for Options {
    type Observed = Seen;
    type Step = ();

    async fn observe(&self, reader: &Reader<'_>) -> Result<Seen> {
        reader.unless_foreseen(Thing::AutoScalingGroup, &self.name)?;
        view::require(reader, &self.name).await?;
        let mut refresh = self.latest(reader).await?;
        let busy = refresh.as_ref().filter(|it| !it.has_ended() && self.starts() && self.wait);
        if let Some(busy) = busy.filter(|_| !reader.check_mode()) {
            let mut earlier = Progress::new(&self.name, Some(&busy.id), "ended");
            earlier.wait(reader, self.timeout()).await?;
            refresh = earlier.last;
        }
        Ok(Seen { refresh, is_own: false })
    }

    fn plan(&self, seen: &Seen) -> Result<Plan<()>> {
        let (active, mut diff) =
            (seen.refresh.as_ref().filter(|it| !it.has_ended()), Diff::default());
        match active {
            Some(active) if self.starts() && !self.wait => {
                let cause =
                    format!("Instance refresh {}/{} is {}", self.name, active.id, active.status);
                let step =
                    "Cancel it first, or leave `wait` on, so that the task waits for its end.";
                return Err(Finding::failed(cause).next_step(step));
            }
            _ if self.starts() => diff.add("instance_refresh", Value::Null, "started"),
            Some(it) if it.status != "Cancelling" => {
                diff.add("instance_refresh", &*it.status, "Cancelled")
            }
            _ => return Ok(Plan::nothing()),
        }
        Ok(Plan::single((), diff))
    }

    async fn act(&self, context: &Context<'_>, (): (), seen: &mut Seen) -> Result<()> {
        let known = seen.refresh.as_ref().map(|it| it.id.as_str());
        let (operation, reply) = match self.starts() {
            true => (&START_INSTANCE_REFRESH, self.start(context, known).await),
            false => (&CANCEL_INSTANCE_REFRESH, self.cancel(context, known).await),
        };
        let reply =
            reply.map_err(|it| it.conflict_if(|error| operation.facts.is_conflict(error)))?;
        let id = reply.instance_refresh_id.or(known.map(str::to_owned)).unwrap_or_default();
        if self.starts() {
            context.doubts().claim(&id);
            context.started(format!("instance refresh {}/{id}", self.name));
        }
        let status = if self.starts() { "Pending" } else { "Cancelling" };
        let shown =
            json!({"InstanceRefreshId": id, "AutoScalingGroupName": self.name, "Status": status});
        *seen =
            Seen { refresh: Some(settle_engine::context::view(operation, shown)?), is_own: true };
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let Some(id) = seen.refresh.as_ref().filter(|it| !it.has_ended()).map(|it| it.id.clone())
        else {
            return Ok(());
        };
        if self.wait {
            let state = if self.starts() { "successful" } else { "ended" };
            let mut progress = Progress::new(&self.name, Some(&id), state);
            let ending = progress.wait(context, self.timeout()).await;
            seen.refresh = progress.last.or(seen.refresh.take());
            return ending;
        }
        let shown = Wait::new(format!("instance refresh {}/{id}", self.name), patience::READ_BACK);
        let shown = shown.until(context, async |reader, _| {
            let found = progress::find(reader, &self.name, Some(&id)).await?;
            let found =
                found.filter(|it| self.starts() || it.has_ended() || it.status == "Cancelling");
            Ok(Status::of(found, "AWS does not show the change yet"))
        });
        seen.refresh = Some(shown.await?);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, seen: Seen) {
        let refresh = seen.refresh.filter(|_| seen.is_own || !self.starts());
        let shown = refresh.map(|it| snake_keys(it.whole, &[]));
        context.report("instance_refreshes", shown.unwrap_or_default());
    }
}
