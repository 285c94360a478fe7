//! The `elb_target` module.

use std::cell::RefCell;

use settle_engine::lookup::{plain, text};
use settle_engine::prelude::*;
use settle_wire::api::elbv2::*;

use super::target_group::group;
use super::targets::{self, Listed};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_target",
    former_names: &[],
    summary: "Registers one target with a target group, or deregisters it.",
    notes: &[
        "A target is an id and a port. One that is draining counts as absent, so `state: present` registers it again.",
        "It succeeds once ELB shows the change. To wait until the target serves, give `target_status: healthy`, and to wait until it has drained, `target_status: unused`.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("target_group_arn", "The group's ARN."),
        ("target_health_descriptions", "What DescribeTargetHealth gives for the target, with snake-case keys."),
    ],
    permissions: &[
        Permission::needed(&DESCRIBE_TARGET_GROUPS, "always"),
        Permission::needed(&DESCRIBE_TARGET_HEALTH, "always"),
        Permission::needed(&REGISTER_TARGETS, "`state: present`"),
        Permission::needed(&DEREGISTER_TARGETS, "`state: absent`"),
        Permission::implied("ec2:DescribeInstances", "registering"),
        Permission::implied("ec2:DescribeSubnets", "registering"),
        Permission::implied("ec2:DescribeVpcs", "registering"),
        Permission::implied("ec2:DescribeInternetGateways", "registering"),
    ],
    example: "\
- community.aws.elb_target:
    state: present
    target_group_name: storefront
    target_id: i-0123456789abcdef0
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Whether the target should be registered.
        state: State => choices(&["present", "absent"]),
        /// The target group.
        target_group_name: Option<String>,
        /// The same, by ARN.
        target_group_arn: Option<String>,
        /// An instance's id, an IP address, or the ARN of a function or a load balancer.
        target_id: String,
        /// Its port. Otherwise the group's.
        target_port: Option<u16>,
        /// For an address outside the group's VPC: its zone, or `all`.
        target_az: Option<String>,
        /// Whether `state: absent` also deregisters a target that ELB calls `unused`.
        deregister_unused: bool => default("false"),
        /// A state to wait for afterwards.
        target_status: Option<String> => choices(&["initial", "healthy", "unhealthy", "unused", "draining", "unavailable"]),
        /// Seconds after which the outcome of that wait is unknown.
        target_status_timeout: u64 => default("60"),
    }
}

struct Registration {
    options: Options,
    group: String,
    /// As calls take it.
    target: Value,
    /// `ID:PORT`.
    name: String,
    /// What the wait for `target_status` last saw.
    last: RefCell<Option<Item>>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let named =
        [&options.target_group_name, &options.target_group_arn].map(|it| filled(it.as_ref()));
    let ([Some(name), None] | [None, Some(name)]) = named else {
        return Err(Finding::refused("Give one of `target_group_name` and `target_group_arn`"));
    };
    refuse_if(options.target_id.is_empty(), "`target_id` is empty")?;
    let Some(held) = group::find(context, name).await? else {
        context.unless_foreseen(Thing::LoadBalancing, name)?;
        let cause = format!("There is no target group `{name}`");
        refuse_if(options.state == State::Present, &cause)?;
        context.warn(format!("{cause}, so it has no targets."));
        return Ok(());
    };
    context.report("target_group_arn", held.id.clone());
    let (id, zone) = (&options.target_id, filled(options.target_az.as_ref()));
    if options.state == State::Present && text(&held.members, "TargetType") == "instance" {
        context.unless_foreseen(Thing::Ec2, id)?;
    }
    let port = options.target_port.or(u16::deserialize(held.member("Port")).ok());
    let target = given(json!({"Id": id, "Port": port, "AvailabilityZone": zone})).into();
    let name = port.map_or_else(|| id.clone(), |port| format!("{id}:{port}"));
    let last = RefCell::default();
    drive(context, &Registration { options, group: held.id, target, name, last }).await
}

impl Registration {
    fn input(&self) -> Value {
        json!({"TargetGroupArn": self.group, "Targets": [self.target]})
    }

    async fn read(&self, reader: &Reader<'_>) -> Result<Item> {
        let member = "TargetHealthDescriptions";
        let all: Vec<Item> =
            reader.read_member(&DESCRIBE_TARGET_HEALTH, self.input(), member).await?;
        Ok(all.into_iter().next().unwrap_or_default())
    }

    fn standing(&self, listed: Option<Listed>, wanted: &str, waited: Duration) -> Status<()> {
        let Some(listed) = listed else {
            let reason = format!("{} is not registered", self.name);
            return Status::of(matches!(wanted, "unused" | "draining").then_some(()), reason);
        };
        // With no deregistration delay, no read may ever see it drain.
        let has_drained = wanted == "draining" && self.options.state == State::Absent;
        match wanted {
            _ if listed.health.state == wanted => Status::Done(()),
            _ if has_drained && !listed.is_registered() => Status::Done(()),
            "healthy" => {
                let name = listed.target.name();
                targets::serving(&[listed], &[name], false, waited)
            }
            _ => Status::Waiting(listed.to_string()),
        }
    }
}

/// `None` if ELB says nothing of it.
fn listed(description: &Item) -> Option<Listed> {
    Listed::deserialize(description).ok()
}

/// The group is always there, and the target is one of its fields.
impl Driven for Registration {
    fn describe(&self) -> Description {
        Description::new("target", &self.name, Thing::LoadBalancing, self.input())
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        Ok(Some(Held::new(self.read(reader).await?)))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let registered = listed(&held.members).filter(Listed::is_registered);
        let shown = if registered.is_some() { "present" } else { "absent" };
        let is_spared = registered.is_some_and(|it| it.health.state == "unused")
            && !self.options.deregister_unused;
        let field = |wanted| Field::new("state", shown, wanted);
        Ok(vec![match self.options.state {
            State::Present => field(Some("present")).calling(&REGISTER_TARGETS, Value::Null),
            State::Absent if is_spared => field(None).warning([format!(
                "Target {} is unused, and stays registered unless you add `deregister_unused: true`.",
                self.name
            )]),
            State::Absent => field(Some("absent")).calling(&DEREGISTER_TARGETS, Value::Null),
        }])
    }

    async fn finish(&self, context: &Context<'_>, _: &Held) -> Result<()> {
        let Some(wanted) = self.options.target_status.as_deref() else { return Ok(()) };
        let state = match (wanted, self.options.state) {
            ("healthy", _) => Some("healthy"),
            ("unused", State::Absent) => Some("drained"),
            _ => None,
        };
        let awaited = |state| {
            Awaited::new("target-group", [self.group.clone()], state).pinned("target", [&self.name])
        };
        let timeout = Duration::from_secs(self.options.target_status_timeout);
        Wait::new(format!("target {} to be {wanted}", self.name), timeout)
            .awaiting(state.map(awaited))
            .until(context, async |reader, poll| {
                let description = self.read(reader).await?;
                let status = self.standing(listed(&description), wanted, poll.elapsed);
                self.last.replace(Some(description));
                Ok(status)
            })
            .await
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        context
            .report("target_health_descriptions", plain(self.last.take().unwrap_or(after.members)));
    }
}
