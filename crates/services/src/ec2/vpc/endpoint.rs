//! The `ec2_vpc_endpoint` module.

use std::collections::BTreeSet;

use settle_engine::driver::Clue;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::ENDPOINT;
use super::standing::{self, UNACCEPTED, is_unaccepted};
use crate::ec2::filters::Filters;
use crate::ec2::resource_type::{Repeat, tagged};
use crate::ec2::selectors::refuse_empty;
use crate::ec2::view::parts;
use crate::iam::policy::{self, Document};
use crate::subject::Kind as Subject;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_endpoint",
    former_names: &[],
    summary: "Creates, changes or deletes a VPC endpoint.",
    notes: &[
        "It returns when the endpoint is available, or has gone. It only warns of one that the service's owner has yet to accept.",
        "A task names its endpoint by `vpc_endpoint_id`, or else by VPC, service and type. A service can have a gateway for each route table, so a gateway must also share a table with the task, or have none. Of several interface endpoints, the task means the one with just its subnets.",
        "A policy or a list that is left out or empty is not managed.",
    ],
    options: Options::OPTIONS,
    returns: &[("result", "With `state: present`: the endpoint, as DescribeVpcEndpoints gives it, with snake-case keys and `tags` as a list of `Key` and `Value`. In check mode, a new one has a stand-in for `vpc_endpoint_id`. With `state: absent` it is an empty list.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_VPC_ENDPOINTS, "always"),
        Permission::needed(&ec2::CREATE_VPC_ENDPOINT, "creating"),
        Permission::needed(&ec2::MODIFY_VPC_ENDPOINT, "changing its policy, route tables, subnets or security groups"),
        Permission::needed(&ec2::DELETE_VPC_ENDPOINTS, "`state: absent`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
    ],
    example: "\
- amazon.aws.ec2_vpc_endpoint:
    vpc_id: vpc-0123456789abcdef0
    service: com.amazonaws.us-east-1.logs
    vpc_endpoint_type: Interface
    vpc_endpoint_subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    vpc_endpoint_security_groups: [sg-0123456789abcdef0]
    tags: {Name: logs}

- amazon.aws.ec2_vpc_endpoint:
    vpc_id: vpc-0123456789abcdef0
    service: com.amazonaws.us-east-1.ecr.dkr
    vpc_endpoint_type: Interface
    vpc_endpoint_subnets: [subnet-0123456789abcdef0]
    policy:
      Statement:
        - {Effect: Allow, Principal: \"*\", Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer], Resource: \"*\"}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Whether the endpoint should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The id of an endpoint that exists.
        vpc_endpoint_id: Option<String> => narrows(),
        /// The endpoint's VPC.
        vpc_id: Option<String>,
        /// The service's name, such as `com.amazonaws.us-east-1.s3`.
        service: Option<String>,
        /// Only S3 and DynamoDB have a `Gateway`.
        vpc_endpoint_type: String => default("Gateway").choices(&["Interface", "Gateway", "GatewayLoadBalancer"]),
        /// The route tables that lead to a gateway.
        route_table_ids: Option<Vec<String>> => narrows(),
        /// The subnets of any other type, one to a zone.
        vpc_endpoint_subnets: Option<Vec<String>> => narrows(),
        /// The ids of its security groups.
        vpc_endpoint_security_groups: Option<Vec<String>>,
        /// What may be done through it. It is compared by meaning. A new one allows everything.
        policy: Option<String> as (Kind::Json),
        /// With false, return as soon as EC2 shows that it has begun.
        wait: Option<bool>,
        /// Seconds after which the outcome is unknown.
        wait_timeout: u64 => default("320"),
        /// EC2 creates one endpoint for a token, however often it is asked.
        client_token: Option<String>,
        /// The endpoint's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Remove the tags that `tags` does not list.
        purge_tags: bool => default("true"),
    }
}

type Ids = BTreeSet<String>;

parts! {
    Endpoint {
        vpc_id: String,
        service_name: String,
        vpc_endpoint_type: String,
        policy_document: String,
        route_table_ids: Ids,
        subnet_ids: Ids,
        groups: Vec<Firewall>,
    }
    Firewall { group_id: String }
    Deletion { unsuccessful: Vec<Unsuccessful> }
    Unsuccessful { error: Reason }
    Reason { code: String, message: String }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_empty(&[("vpc_endpoint_id", &options.vpc_endpoint_id)])?;
    let Options { vpc_id, service, policy, .. } = &mut options;
    for text in [vpc_id, service, policy] {
        *text = filled(text.take());
    }
    if options.vpc_endpoint_id.is_none() {
        let is_unnamed = options.vpc_id.is_none() || options.service.is_none();
        refuse_if(is_unnamed, "The task needs `vpc_endpoint_id`, or `vpc_id` and `service`")?;
        if options.state == State::Absent {
            refuse_empty(&[
                ("route_table_ids", &options.route_table_ids),
                ("vpc_endpoint_subnets", &options.vpc_endpoint_subnets),
            ])?;
        }
        let [tables, subnets, groups] = options.lists().map(|it| !it.is_empty());
        let (is_misplaced, fault) = match options.vpc_endpoint_type == "Gateway" {
            true => (subnets || groups, "A `Gateway` has no subnets or security groups"),
            false => (tables, "Only a `Gateway` has route tables"),
        };
        refuse_if(is_misplaced, &format!("{fault}: check `vpc_endpoint_type`"))?;
    }
    drive(context, &options).await
}

async fn with_id(reader: &Reader<'_>, id: &str) -> Result<Option<Held>> {
    let listed =
        reader.find_all(&ec2::DESCRIBE_VPC_ENDPOINTS, json!({"VpcEndpointIds": [id]})).await?;
    let held = listed.into_iter().flatten().next().map(tagged);
    Ok(held.map(|it| Held { id: id.into(), tags: Some(it.tags.clone().unwrap_or_default()), ..it }))
}

/// `member` is the list's name in the call that creates an endpoint.
fn list(option: &str, member: &str, held: Option<&Ids>, wanted: &Ids) -> Field {
    let field = Field::new(option, json!(held), (!wanted.is_empty()).then(|| json!(wanted)));
    let Some(held) = held else { return field.sent_in(member) };
    let changes = [("Add", wanted - held), ("Remove", held - wanted)].into_iter();
    let changes = changes.filter(|(_, ids)| !ids.is_empty());
    let input: Map<_, _> =
        changes.map(|(verb, ids)| (format!("{verb}{member}"), json!(ids))).collect();
    field.sent_as(input).set_by(&ec2::MODIFY_VPC_ENDPOINT)
}

impl Options {
    /// Its route tables, its subnets and its security groups.
    fn lists(&self) -> [Ids; 3] {
        [&self.route_table_ids, &self.vpc_endpoint_subnets, &self.vpc_endpoint_security_groups]
            .map(|ids| ids.iter().flatten().cloned().collect())
    }

    fn seen(&self, reader: &Reader<'_>, found: Option<Held>) -> Option<Held> {
        let held =
            standing::judged(reader, found?, standing::of_endpoint, self.wait != Some(false))?;
        Some(Held { identity: json!({"VpcEndpointIds": [held.id]}), ..held })
    }

    async fn of_service(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let filters =
            Filters::default().and("vpc-id", &self.vpc_id).and("service-name", &self.service);
        let (mut all, [tables, subnets, _]) = (Vec::new(), self.lists());
        for held in ENDPOINT.all(reader, &filters).await? {
            let view: Endpoint = held.view()?;
            // GovCloud shows no type for a gateway.
            let kind = filled(Some(view.vpc_endpoint_type.as_str())).unwrap_or("Gateway");
            let rank = match standing::of_endpoint(&held) {
                _ if kind != self.vpc_endpoint_type => continue,
                Condition::Missing => continue,
                Condition::Going(_) => 0,
                _ if !tables.is_disjoint(&view.route_table_ids) => 2,
                _ if !tables.is_empty() && !view.route_table_ids.is_empty() => continue,
                _ if !subnets.is_empty() && subnets == view.subnet_ids => 2,
                _ if !subnets.is_empty() && self.state == State::Absent => continue,
                _ => 1,
            };
            all.push((rank, held));
        }
        let best = all.iter().map(|(rank, _)| *rank).max();
        let best = all.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, held)| held);
        ENDPOINT.one_of(best.collect(), "Give the `vpc_endpoint_id` of the one that you mean.")
    }

    fn policy_field(&self, held: &str) -> Result<Field> {
        let (meaning, text) = Document::given("policy", self.policy.as_deref())?
            .map(|it| (it.meaning, it.text))
            .unzip();
        Ok(Field::new(
            "policy",
            policy::parse(held).map(policy::meaning).unwrap_or_default(),
            meaning,
        )
        .sent_as(json!({"PolicyDocument": text}))
        .set_by(&ec2::MODIFY_VPC_ENDPOINT))
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let Self { vpc_id, service, vpc_endpoint_type: kind, .. } = self;
        let [tables, ..] = self.lists();
        let place =
            if tables.is_empty() { Vec::from_iter(vpc_id.clone()) } else { Vec::from_iter(tables) };
        let name =
            format!("to {} ({kind}, {})", service.as_deref().unwrap_or_default(), place.join(", "));
        Description {
            creation: json!({"VpcEndpointType": kind, "ClientToken": filled(self.client_token.as_ref())}),
            timeout: Duration::from_secs(self.wait_timeout),
            awaited: Some((Subject::VpcEndpoint.word(), "available")),
            if_fixed: "Leave out `vpc_endpoint_id`, to create another.",
            ..ENDPOINT.describe(self.vpc_endpoint_id.as_ref().unwrap_or(&name), Repeat::Harmless, false)
        }
        .living(self.state, &ec2::CREATE_VPC_ENDPOINT, &ec2::DELETE_VPC_ENDPOINTS)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match &self.vpc_endpoint_id {
            Some(id)
                if self.state == State::Present && reader.foreseen(Thing::Ec2, id).is_none() =>
            {
                reader.insist(Thing::Ec2, id, || with_id(reader, id)).await?
            }
            Some(id) => with_id(reader, id).await?,
            None => self.of_service(reader).await?,
        };
        Ok(self.seen(reader, found))
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        let Clue::Id(id) = clue else { return Ok(None) };
        Ok(self.seen(reader, with_id(reader, id).await?))
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        if let Some(id) = self.vpc_endpoint_id.as_ref().filter(|_| !held.exists()) {
            return Err(ENDPOINT.missing(id));
        }
        let (view, [tables, subnets, groups]) = (held.view::<Endpoint>()?, self.lists());
        let own_groups = view.groups.iter().map(|it| it.group_id.clone()).collect();
        let list = |option, member, own, wanted| {
            list(option, member, held.exists().then_some(own), wanted)
        };
        Ok(vec![
            held.field("vpc_id", "VpcId", self.vpc_id.clone()),
            held.field("service", "ServiceName", self.service.clone()),
            ENDPOINT.tags(held, self.tags.as_ref(), self.purge_tags),
            list("route_table_ids", "RouteTableIds", &view.route_table_ids, &tables),
            list("vpc_endpoint_subnets", "SubnetIds", &view.subnet_ids, &subnets),
            list("vpc_endpoint_security_groups", "SecurityGroupIds", &own_groups, &groups),
            self.policy_field(&view.policy_document)?,
        ])
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let Endpoint { vpc_id, service_name, subnet_ids, .. } = held.view()?;
        let [_, subnets, _] = self.lists();
        let fault = format!("{} has other subnets than `vpc_endpoint_subnets`", held.id);
        refuse_if(!subnets.is_empty() && subnets != subnet_ids, &fault)?;
        let is_another = self.vpc_id.as_ref().is_some_and(|it| *it != vpc_id)
            || self.service.as_ref().is_some_and(|it| *it != service_name);
        let fault = format!(
            "{} leads from {vpc_id} to {service_name}, which the task does not name",
            held.id
        );
        refuse_if(is_another, &fault).map(|()| Vec::new())
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if !write.is(&ec2::DELETE_VPC_ENDPOINTS) {
            return write.send().await;
        }
        // EC2 reports a deletion that it refuses inside a success.
        let reply: Deletion = context.write(write.operation, write.input.into()).await?;
        match reply.unsuccessful.iter().find(|it| !it.error.code.ends_with(".NotFound")) {
            Some(Unsuccessful { error: Reason { code, message } }) => {
                context.mark_unchanged();
                Err(Finding::failed(format!(
                    "AWS did not delete {}: {message} ({code})",
                    write.held.id
                )))
            }
            None => Ok(None),
        }
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        if is_unaccepted(held) {
            context.warn(format!("{} carries no traffic, since {UNACCEPTED}.", held.id));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Absent {
            context.report("result", json!([]));
        } else if !after.members.is_empty() {
            let mut shown = ENDPOINT.shown(after);
            let tags = Tags::deserialize(&shown["tags"]).unwrap_or_default();
            shown.insert("tags".into(), tags.to_pairs("Key", "Value").into());
            shown.retain(|key, _| !matches!(key.as_str(), "id" | "client_token"));
            context.report("result", shown);
        }
    }
}
