//! The subnets and gateways that use a route table.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;
use crate::ec2::view::parts;
use crate::ec2::vpc::blocks::Network;
use crate::ec2::vpc::{ROUTE_TABLE, SUBNET, name_within};

/// The member in which a table keeps what [`elsewhere`] found.
pub(super) const ELSEWHERE: &str = "Elsewhere";

parts! {
    Table {
        vpc_id: String,
        associations: Vec<Association>,
        propagating_vgws: Vec<Propagation>,
        elsewhere: BTreeMap<String, String>,
    }
    Association {
        route_table_association_id: String,
        main: bool,
        subnet_id: Option<String>,
        gateway_id: Option<String>,
        association_state: Progress,
    }
    Progress { state: String }
    Propagation { gateway_id: String }
}

#[derive(Clone, Copy)]
pub(super) enum User {
    Subnet,
    Gateway,
}

impl User {
    fn of(self, association: &Association) -> Option<&String> {
        match self {
            Self::Subnet => association.subnet_id.as_ref(),
            Self::Gateway => association.gateway_id.as_ref(),
        }
    }

    /// Each is a field of its own, so that a read can tell which calls were carried out.
    fn field(self, id: &str, is_there: bool, is_wanted: bool) -> Field {
        let option = if matches!(self, Self::Subnet) { "subnets" } else { "gateway_id" };
        let state = |is_there: bool| Value::from(is_there.then_some("associated"));
        Field::new(&format!("{option}.{id}"), state(is_there), Some(state(is_wanted)))
    }
}

impl Table {
    fn in_force(&self) -> impl Iterator<Item = &Association> {
        let is_over = |state: &str| state.starts_with("disassociat") || state == "failed";
        self.associations.iter().filter(move |it| !is_over(&it.association_state.state))
    }

    pub fn is_main(&self) -> bool {
        self.in_force().any(|it| it.main)
    }

    pub(super) fn users(&self, kind: User) -> impl Iterator<Item = &String> {
        self.in_force().filter_map(move |it| kind.of(it))
    }

    pub(super) fn serves(&self, id: &str) -> bool {
        self.users(User::Subnet).chain(self.users(User::Gateway)).any(|it| it == id)
    }

    pub(super) fn condition(&self) -> Condition {
        let mut states = self.associations.iter().map(|it| &it.association_state.state);
        match states.find(|it| it.ends_with("associating")) {
            Some(state) => Condition::Busy(format!("a subnet or a gateway is {state}")),
            None => Condition::Ready,
        }
    }

    /// One that uses another table is moved in one call, and so never falls back to the main table.
    pub(super) fn joining(&self, kind: User, wanted: &[String]) -> Vec<Field> {
        let member = if matches!(kind, User::Subnet) { "SubnetId" } else { "GatewayId" };
        let field = |id: &String| {
            let field = kind.field(id, self.serves(id), true);
            match self.elsewhere.get(id) {
                Some(association) => field.calling(
                    &ec2::REPLACE_ROUTE_TABLE_ASSOCIATION,
                    json!({"AssociationId": association}),
                ),
                None => field.calling(&ec2::ASSOCIATE_ROUTE_TABLE, json!({member: id})),
            }
        };
        wanted.iter().map(field).collect()
    }

    pub(super) fn leaving(&self, kind: User, kept: &[String]) -> Vec<Field> {
        let field = |association: &Association| {
            let id = kind.of(association).filter(|id| !kept.contains(id))?;
            let input = json!({"AssociationId": association.route_table_association_id});
            Some(kind.field(id, true, false).calling(&ec2::DISASSOCIATE_ROUTE_TABLE, input))
        };
        self.in_force().filter_map(field).collect()
    }
}

/// From each of `users` that has a table in the VPC to the id of that association.
pub(super) async fn elsewhere(reader: &Reader<'_>, vpc: &str, users: &[&String]) -> Result<Item> {
    let mut found = Map::new();
    for held in ROUTE_TABLE.all(reader, &Filters::default().and("vpc-id", [vpc])).await? {
        for association in held.view::<Table>()?.in_force() {
            let user = User::Subnet.of(association).or(User::Gateway.of(association));
            let id = association.route_table_association_id.as_str();
            found.extend(user.filter(|it| users.contains(it)).map(|it| (it.clone(), id.into())));
        }
    }
    Ok(found)
}

/// Replaces blocks and names with ids. Ids alone cost no call, and all the others one.
pub(super) async fn subnet_ids(
    reader: &Reader<'_>,
    given: Option<&[String]>,
    vpc: &str,
) -> Result<Option<Vec<String>>> {
    let Some(given) = given else { return Ok(None) };
    let inside = &Filters::default().and("vpc-id", [vpc]);
    let known = match given.iter().all(|it| is_id(it)) {
        true => Vec::new(),
        false => SUBNET.all(reader, inside).await?,
    };
    let resolve = async |text: &String| {
        let block = text.parse::<IpNet>().ok().map(|it| it.trunc().to_string());
        let text = block.as_ref().unwrap_or(text);
        if let Some(id) = only(&known, text, vpc)? {
            return Ok(id);
        }
        if reader.foresees_unnamed(Thing::Ec2) {
            return Ok(text.clone());
        }
        let look = || async { only(&SUBNET.all(reader, inside).await?, text, vpc) };
        let found = reader.insist(Thing::Ec2, &name_within(vpc, text), look).await?;
        found.ok_or_else(|| Finding::refused(format!("There is no subnet `{text}` in {vpc}")))
    };
    let mut ids = side_by_side(given.iter().map(resolve).collect()).await?;
    let mut seen = BTreeSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    Ok(Some(ids))
}

/// A name can start with `subnet-` too.
fn is_id(text: &str) -> bool {
    let digits = text.strip_prefix("subnet-").unwrap_or_default();
    [8, 17].contains(&digits.len()) && digits.chars().all(|it| it.is_ascii_hexdigit())
}

fn only(known: &[Held], text: &str, vpc: &str) -> Result<Option<String>> {
    let answers = |subnet: &&Held| {
        let network = subnet.view::<Network>().unwrap_or_default();
        subnet.id == text
            || subnet.member("CidrBlock") == text
            || network.ipv6().any(|it| it.cidr_block == text)
            || subnet.tags.iter().any(|tags| tags.0.get("Name").is_some_and(|it| it == text))
    };
    let mut ids = Vec::from_iter(known.iter().filter(answers).map(|it| it.id.clone()));
    if ids.len() > 1 {
        let cause = format!("{} subnets in {vpc} are called `{text}`", ids.len());
        let step = "Give the id or the block of the one that you mean.";
        return Err(Finding::refused(cause).evidence(few(ids, 10)).next_step(step));
    }
    Ok(ids.pop().or_else(|| is_id(text).then(|| text.into())))
}
