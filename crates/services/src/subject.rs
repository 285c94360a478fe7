//! What `settle why` and `settle wait` are asked about: a kind of thing, and its names.

use std::collections::BTreeSet;

use settle_engine::context::Caller;
use settle_engine::options;
use settle_engine::prelude::*;
use settle_wire::Role;

pub const KINDS: &[&str] = &[
    "stack",
    "service",
    "task",
    "instance",
    "spot",
    "autoscaling-group",
    "instance-refresh",
    "image",
    "nat-gateway",
    "vpc-endpoint",
    "function",
    "database",
    "dns-change",
    "cluster",
    "load-balancer",
    "target-group",
    "change-set",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Stack,
    Service,
    Task,
    Instance,
    Spot,
    AutoscalingGroup,
    InstanceRefresh,
    Image,
    NatGateway,
    VpcEndpoint,
    Function,
    Database,
    DnsChange,
    Cluster,
    LoadBalancer,
    TargetGroup,
    ChangeSet,
}

impl From<Kind> for &'static str {
    fn from(kind: Kind) -> Self {
        kind.word()
    }
}

impl Kind {
    pub fn word(self) -> &'static str {
        KINDS[self as usize]
    }

    /// What an ARN or an id names, if it says.
    fn of(name: &str) -> Option<Self> {
        if let Some(Arn { service, resource, .. }) = Arn::read(name) {
            return match (service, resource.split(['/', ':']).next()?) {
                ("cloudformation", "stack") => Some(Self::Stack),
                ("ecs", "service") => Some(Self::Service),
                ("ecs", "task") => Some(Self::Task),
                ("ec2", "instance") => Some(Self::Instance),
                ("ec2", "spot-instances-request") => Some(Self::Spot),
                ("autoscaling", "autoScalingGroup") => Some(Self::AutoscalingGroup),
                ("ec2", "natgateway") => Some(Self::NatGateway),
                ("ec2", "vpc-endpoint") => Some(Self::VpcEndpoint),
                ("lambda", "function") => Some(Self::Function),
                ("rds", "db") => Some(Self::Database),
                ("ecs", "cluster") => Some(Self::Cluster),
                ("elasticloadbalancing", "loadbalancer") => Some(Self::LoadBalancer),
                ("elasticloadbalancing", "targetgroup") => Some(Self::TargetGroup),
                ("cloudformation", "changeSet") => Some(Self::ChangeSet),
                _ => None,
            };
        }
        let id = name_in(name);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        match name.split_once('-') {
            _ if name.starts_with("/change/") => Some(Self::DnsChange),
            Some(("i", id)) if !id.is_empty() && id.chars().all(is_plain) => Some(Self::Instance),
            Some(("ami", _)) if crate::ec2::image::inquiry::is_id(name) => Some(Self::Image),
            Some(("sir", _)) => Some(Self::Spot),
            Some(("nat", _)) => Some(Self::NatGateway),
            Some(("vpce", _)) => Some(Self::VpcEndpoint),
            _ => (id.len() == 32 && id.chars().all(|it| it.is_ascii_hexdigit()))
                .then_some(Self::Task),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Subjects {
    pub kind: Kind,
    /// Without repeats. A service or a task is `CLUSTER/NAME`, and an instance or request its id.
    pub names: Vec<String>,
    region: Option<String>,
    /// Of the ARNs. Lambda answers for another account's function, so those are left out.
    accounts: BTreeSet<String>,
}

impl Subjects {
    pub fn new(kind: Option<Kind>, given: &[String], cluster: Option<&str>) -> Result<Self> {
        let first = given.first().ok_or_else(|| Finding::refused("No name is given"))?;
        let kind = kind.or(Kind::of(first)).ok_or_else(|| {
            Finding::refused(format!("`{first}` does not say what kind of thing it names"))
                .next_step(format!("Give its kind, one of: {}.", KINDS.join(", ")))
        })?;
        let in_cluster = matches!(kind, Kind::Service | Kind::Task);
        if cluster.is_some() && !in_cluster {
            return Err(Finding::refused("Only services and tasks have a `cluster`"));
        }
        let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
        let (mut regions, mut accounts) = (BTreeSet::new(), BTreeSet::new());
        for name in given {
            let arn = Arn::read(name);
            let is_id =
                matches!(kind, Kind::NatGateway | Kind::VpcEndpoint | Kind::Instance | Kind::Spot);
            if name.is_empty() || ((arn.is_some() || is_id) && Kind::of(name) != Some(kind)) {
                return Err(Finding::refused(format!("`{name}` names no {}", kind.word())));
            }
            regions.extend(arn.map(|arn| arn.region.to_owned()));
            accounts
                .extend(arn.filter(|_| kind != Kind::Function).map(|arn| arn.account.to_owned()));
            if regions.len() > 1 {
                return Err(Finding::refused("The ARNs are in more than one region"));
            }
            let path = arn.and_then(|arn| Some(arn.resource.split_once('/')?.1)).unwrap_or(name);
            let name = match kind {
                Kind::ChangeSet if !name.contains('/') => {
                    return Err(Finding::refused(format!(
                        "`{name}` is neither STACK/NAME nor an ARN"
                    )));
                }
                Kind::Stack | Kind::Function | Kind::TargetGroup | Kind::ChangeSet => name.clone(),
                Kind::LoadBalancer => name.clone(),
                Kind::Instance | Kind::Spot | Kind::Cluster => path.to_owned(),
                Kind::Database => name.rsplit(':').next().unwrap_or(name).to_lowercase(),
                Kind::AutoscalingGroup | Kind::InstanceRefresh | Kind::Image => path.to_owned(),
                Kind::NatGateway | Kind::VpcEndpoint => path.to_owned(),
                Kind::DnsChange => name_in(name).to_owned(),
                Kind::Service | Kind::Task => with_cluster(path, cluster)?,
            };
            names.extend(seen.insert(name.clone()).then_some(name));
        }
        Ok(Self { kind, names, region: regions.pop_first(), accounts })
    }

    /// AWS answers for the caller's account, where another thing may have the same name.
    async fn check_account(&self, context: &Reader<'_>) -> Result<()> {
        if self.accounts.is_empty() {
            return Ok(());
        }
        let context = &context.for_evidence();
        let caller = context.diagnostic("check the ARN's account", Caller::read(context)).await?;
        let Some(Caller { account, .. }) = caller else { return Ok(()) };
        match self.accounts.iter().find(|named| **named != account) {
            Some(named) => Err(Finding::refused(format!(
                "An ARN names account {named}, and the credentials are for account {account}"
            ))
            .next_step("Use a profile or a role of that account.")),
            None => Ok(()),
        }
    }

    /// The context in which to ask about them. An ARN outranks the configured region, since no
    /// other region knows it.
    pub async fn context<'a>(
        &self,
        context: &Reader<'a>,
        role: Option<Role>,
    ) -> Result<Reader<'a>> {
        let mut context = match &self.region {
            Some(region) => context.in_region(region, "the ARN"),
            None => context.clone(),
        };
        if let Some(role) = role {
            context = context.assume(role).await.map_err(|finding| match finding.verdict {
                Verdict::Failed => Finding::refused(finding.cause.clone()),
                _ => finding,
            })?;
        }
        self.check_account(&context).await?;
        Ok(context)
    }
}

#[rustfmt::skip]
pub(crate) const ASSUME_ROLE: Opt = Opt::new("assume_role", options::Kind::Text, "The ARN of a role to read as.");
#[rustfmt::skip]
pub(crate) const EXTERNAL_ID: Opt = Opt::new("external_id", options::Kind::Text, "The external id that this role asks for.").secret();

/// From those two options.
pub(crate) fn role(arn: Option<String>, external_id: Option<String>) -> Result<Option<Role>> {
    if arn.is_none() && external_id.is_some() {
        return Err(Finding::refused("An external id needs a role to assume"));
    }
    Ok(arn.map(|arn| Role { arn, external_id, ..Role::default() }))
}

/// Nothing has gone wrong, and nothing has finished.
pub(crate) fn under_way(context: &Reader<'_>, cause: String, awaited: &Awaited) -> Finding {
    Finding::unknown(cause, Resume::wait_with("Wait for it", context, awaited))
}

/// What `settle why` says of a thing that stands so.
pub(crate) fn answer(
    reader: &Reader<'_>,
    awaited: &Awaited,
    status: Status<String>,
) -> Result<String> {
    let subject = format!("{} {}", awaited.kind.replace('-', " "), awaited.names.join(" "));
    let (first, rest) = subject.split_at(1);
    match status {
        Status::Done(summary) => Ok(format!("{subject} {summary}")),
        Status::Waiting(why) => {
            Err(under_way(reader, format!("{}{rest}: {why}", first.to_uppercase()), awaited))
        }
        Status::Failed(finding) => Err(finding),
    }
}

pub(crate) fn missing(noun: &str, name: &str) -> Finding {
    Finding::failed(format!("There is no {noun} {name}"))
        .next_step("Check the name and the region.")
}

/// The way on when the thing is not there, or cannot be read.
pub(crate) fn again(context: &Reader<'_>, kind: Kind, name: &str) -> Resume {
    Resume::by(format!("To ask again: {}", context.settle_command(&["why", kind.word(), name])))
}

fn with_cluster(path: &str, cluster: Option<&str>) -> Result<String> {
    let cluster = cluster.map(name_in);
    match path.split('/').collect::<Vec<_>>()[..] {
        [name] => Ok(format!("{}/{name}", cluster.unwrap_or("default"))),
        [own, _] if cluster.is_some_and(|cluster| cluster != own) => {
            Err(Finding::refused(format!("`{path}` names another cluster than `cluster` does")))
        }
        [own, name] if !own.is_empty() && !name.is_empty() => Ok(path.to_owned()),
        _ => Err(Finding::refused(format!("`{path}` is neither NAME nor CLUSTER/NAME"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Option<Kind>, names: &[&str], cluster: Option<&str>) -> Result<Subjects> {
        Subjects::new(kind, &names.iter().map(|it| (*it).into()).collect::<Vec<_>>(), cluster)
    }

    #[test]
    fn an_arn_or_an_id_tells_its_kind() {
        let task = "0123456789abcdef0123456789abcdef";
        let function = "arn:aws:lambda:eu-west-1:1:function:resize:live";
        let stack = "arn:aws-cn:cloudformation:cn-north-1:1:stack/shop/1-2";
        for (given, kind, name) in [
            ("arn:aws:ecs:eu-west-1:1:service/shop/web", Kind::Service, "shop/web"),
            ("arn:aws:ecs:eu-west-1:1:service/web", Kind::Service, "default/web"),
            ("arn:aws:ec2:eu-west-1:1:instance/i-01234567", Kind::Instance, "i-01234567"),
            ("sir-abc123", Kind::Spot, "sir-abc123"),
            (task, Kind::Task, &format!("default/{task}")),
            (function, Kind::Function, function),
            (stack, Kind::Stack, stack),
        ] {
            let subjects = read(None, &[given, given], None).unwrap();
            assert_eq!((subjects.kind, subjects.names), (kind, vec![name.to_owned()]));
        }
    }

    #[test]
    fn names_that_contradict_each_other_are_refused() {
        let service = Some(Kind::Service);
        let regions =
            ["arn:aws:ecs:eu-west-1:1:service/a/b", "arn:aws:ecs:us-east-1:1:service/a/c"];
        for (kind, names, cluster, phrase) in [
            (None, &["web"][..], None, "what kind"),
            (None, &["i-01234567", "sir-1"], None, "names no instance"),
            (Some(Kind::Instance), &["i-*"], None, "names no instance"),
            (Some(Kind::Stack), &["shop"], Some("shop"), "Only services and tasks"),
            (service, &["shop/web"], Some("other"), "another cluster"),
            (service, &["shop/"], None, "neither"),
            (service, &regions, None, "more than one region"),
            (service, &[], None, "No name"),
        ] {
            assert!(read(kind, names, cluster).unwrap_err().cause.contains(phrase), "{phrase}");
        }
    }
}
