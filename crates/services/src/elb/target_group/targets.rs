//! A group's targets: which are to come and go, and when they serve.

use std::collections::BTreeMap;
use std::fmt;

use settle_engine::prelude::*;
use settle_wire::api::elbv2::{DEREGISTER_TARGETS, DESCRIBE_TARGET_HEALTH, REGISTER_TARGETS};

/// A listener that an earlier task made takes a moment to put its group in use.
const UNUSED_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Target {
    pub id: String,
    pub port: Option<u16>,
    availability_zone: Option<String>,
    quic_server_id: Option<String>,
}

/// By `ID:PORT`.
pub(super) type Targets = BTreeMap<String, Target>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Listed {
    pub target: Target,
    #[serde(default, rename = "TargetHealth")]
    pub health: Health,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Health {
    pub state: String,
    reason: String,
    description: String,
}

impl Target {
    pub fn name(&self) -> String {
        self.port.map_or_else(|| self.id.clone(), |port| format!("{}:{port}", self.id))
    }
}

impl Listed {
    /// A deregistered target stays listed while it drains.
    pub fn is_registered(&self) -> bool {
        !self.is_draining() && self.health.reason != "Target.NotRegistered"
    }

    pub fn is_draining(&self) -> bool {
        self.health.state.ends_with("draining")
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Health { state, description, reason } = &self.health;
        write!(formatter, "{} is {state}: {description} ({reason})", self.target.name())
    }
}

pub(super) async fn read(reader: &Reader<'_>, arn: &str) -> Result<Vec<Listed>> {
    let input = json!({"TargetGroupArn": arn});
    reader.read_member(&DESCRIBE_TARGET_HEALTH, input, "TargetHealthDescriptions").await
}

/// Each once, and with the group's port if it names none.
pub(super) fn by_name(given: &[Target], port: Option<u16>) -> Result<Targets> {
    let mut targets = Targets::new();
    for target in given.iter().map(|it| Target { port: it.port.or(port), ..it.clone() }) {
        let first = targets.entry(target.name()).or_insert(target.clone());
        if first.availability_zone != target.availability_zone {
            let [one, other] =
                [&*first, &target].map(|it| it.availability_zone.as_deref().unwrap_or("its own"));
            return Err(Finding::refused(format!(
                "`targets` has {} in two zones: {one} and {other}",
                target.name()
            )));
        }
    }
    Ok(targets)
}

pub(super) fn field(mut held: Targets, wanted: &Targets) -> Field {
    let misplaced = wanted.iter().filter_map(|(name, target)| {
        let zone = held.get(name)?.availability_zone.as_ref()?;
        (zone != target.availability_zone.as_ref()?).then(|| {
            format!(
                "Target {name} is registered in zone {zone}. To change that, deregister it first."
            )
        })
    });
    let names = |targets: &Targets| Value::from_iter(targets.keys().cloned());
    let field = Field::new("targets", names(&held), Some(names(wanted))).warning(misplaced);
    // ELB shows every address's zone, but takes one only for an address outside the VPC.
    held.values_mut().for_each(|it| drop(it.availability_zone.take_if(|zone| zone != "all")));
    let only_in = |these: &Targets, those: &Targets| {
        Vec::from_iter(these.iter().filter(|it| !those.contains_key(it.0)).map(|it| json!(it.1)))
    };
    let mut calls = [
        (&REGISTER_TARGETS, only_in(wanted, &held)),
        (&DEREGISTER_TARGETS, only_in(&held, wanted)),
    ];
    // A function, which has no port, must leave before its successor can come.
    if held.values().any(|target| target.port.is_none()) {
        calls.reverse();
    }
    calls.iter().fold(field, |field, (operation, list)| field.listing(operation, "Targets", list))
}

/// Whether the `wanted` serve, and, if `drained`, whether the others have gone.
pub(super) fn serving(
    listed: &[Listed],
    wanted: &[String],
    drained: bool,
    waited: Duration,
) -> Status<()> {
    let (mut waiting, mut unused) = (Vec::new(), Vec::new());
    for name in wanted {
        match listed.iter().find(|it| it.target.name() == *name && it.is_registered()) {
            None => waiting.push(format!("{name} is not registered")),
            // Traffic goes to a target that nothing checks, too.
            Some(it)
                if it.health.state == "healthy"
                    || it.health.reason == "Target.HealthCheckDisabled" => {}
            Some(it) if it.health.state == "unused" => unused.push(it.to_string()),
            Some(it) => waiting.push(it.to_string()),
        }
    }
    if !unused.is_empty() && waited >= UNUSED_PATIENCE {
        let step = "They must be running, in a zone of a load balancer that forwards to the group. Until then, do not wait for them.";
        let finding = Finding::failed("These targets are registered, but cannot turn healthy");
        return Status::Failed(finding.evidence(unused).next_step(step));
    }
    waiting.extend(unused);
    waiting.extend(listed.iter().filter(|it| drained && it.is_draining()).map(Listed::to_string));
    Status::of(waiting.is_empty().then_some(()), few(waiting, 5).join("; "))
}
