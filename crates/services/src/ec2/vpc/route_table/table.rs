//! A route table on the driver.

use settle_engine::driver::Clue;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::Options;
use super::associations::{self, ELSEWHERE, Table, User};
use super::routes::{self, Routes};
use crate::ec2::filters::Filters;
use crate::ec2::resource_type::{Repeat, tagged};
use crate::ec2::vpc::{ROUTE_TABLE, name_within};

pub(super) struct RouteTable {
    pub options: Options,
    pub routes: Routes,
    /// Ids.
    pub subnets: Option<Vec<String>>,
}

impl RouteTable {
    fn is_present(&self) -> bool {
        self.options.state == State::Present
    }

    /// The tags that it is looked up by.
    fn naming_tags(&self) -> impl Iterator<Item = (&String, &String)> {
        self.options.tags.iter().filter(|_| self.options.lookup == "tag").flat_map(|tags| &tags.0)
    }

    fn is_another(&self) -> bool {
        self.options.route_table_id.is_none() && self.options.tags.is_none()
    }

    /// The gateway that is to use it, if any.
    fn gateway(&self) -> Option<&String> {
        self.options.gateway_id.as_ref().filter(|it| !["", "None"].contains(&it.as_str()))
    }

    /// Adds the associations that other tables have with what is to use this one.
    async fn completed(&self, reader: &Reader<'_>, found: Option<Held>) -> Result<Option<Held>> {
        let Some(mut held) = found else { return Ok(None) };
        let table = held.view::<Table>()?;
        held.condition = table.condition();
        let users = self.subnets.iter().flatten().chain(self.gateway());
        let lacking = Vec::from_iter(users.filter(|it| self.is_present() && !table.serves(it)));
        if !lacking.is_empty() {
            let elsewhere = associations::elsewhere(reader, &table.vpc_id, &lacking).await?;
            held.members.insert(ELSEWHERE.into(), elsewhere.into());
        }
        Ok(Some(held))
    }

    /// Refuses a table that has the task's id, and not its VPC or its tags.
    fn check_identity(&self, held: &Held) -> Result<()> {
        if let Some(vpc) = self.options.vpc_id.as_deref().filter(|it| held.member("VpcId") != *it) {
            return Err(Finding::refused(format!("{} is not in {vpc}", held.id)));
        }
        let tags = held.tags.clone().unwrap_or_default();
        match self.naming_tags().find(|(key, value)| tags.0.get(*key) != Some(value)) {
            Some((key, value)) => {
                Err(Finding::refused(format!("{} does not have the tag {key}={value}", held.id))
                    .next_step("To go by `route_table_id` alone, set `lookup: id`."))
            }
            None => Ok(()),
        }
    }
}

impl Driven for RouteTable {
    fn describe(&self) -> Description {
        let Options { vpc_id, route_table_id, state, .. } = &self.options;
        let tags = Vec::from_iter(self.naming_tags().map(|(key, value)| format!("{key}={value}")));
        let part = if tags.is_empty() { "untagged".into() } else { tags.join(",") };
        let called = name_within(vpc_id.as_deref().unwrap_or_default(), &part);
        let name = route_table_id.as_ref().unwrap_or(&called);
        Description {
            creation: json!({"VpcId": vpc_id}),
            ..ROUTE_TABLE.describe(name, Repeat::Harmless, self.is_another())
        }
        .yielding()
        .living(*state, &ec2::CREATE_ROUTE_TABLE, &ec2::DELETE_ROUTE_TABLE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let found = match &self.options.route_table_id {
            Some(id) => {
                let found = ROUTE_TABLE.given(reader, id, self.is_present()).await?;
                found.iter().try_for_each(|held| self.check_identity(held))?;
                found
            }
            None if self.is_another() => None,
            None => {
                let inside = Filters::default().and("vpc-id", &self.options.vpc_id);
                let filters = (self.naming_tags())
                    .fold(inside, |all, (key, value)| all.and(&format!("tag:{key}"), [value]));
                let step = "Give more `tags`, or `route_table_id` with `lookup: id`.";
                ROUTE_TABLE.only(reader, &filters, step).await?
            }
        };
        self.completed(reader, found).await
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        self.completed(reader, ROUTE_TABLE.by(reader, clue).await?).await
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let options = &self.options;
        if let Some(id) = options.route_table_id.as_ref().filter(|_| !held.exists()) {
            return Err(ROUTE_TABLE.missing(id));
        }
        let table = held.view::<Table>()?;
        let (mut fields, removals) = routes::fields(held, &self.routes, options.purge_routes)?;
        for id in options.propagating_vgw_ids.iter().flatten() {
            let state = table.propagating_vgws.iter().any(|it| it.gateway_id == *id);
            let field = Field::new(&format!("propagating_vgw_ids.{id}"), state, Some(true));
            fields
                .push(field.calling(&ec2::ENABLE_VGW_ROUTE_PROPAGATION, json!({"GatewayId": id})));
        }
        let (subnets, gateway) = (self.subnets.as_deref(), Vec::from_iter(self.gateway().cloned()));
        fields.extend(table.joining(User::Subnet, subnets.unwrap_or_default()));
        fields.extend(table.joining(User::Gateway, &gateway));
        if let Some(subnets) = subnets.filter(|_| options.purge_subnets) {
            fields.extend(table.leaving(User::Subnet, subnets));
        }
        if options.gateway_id.is_some() {
            fields.extend(table.leaving(User::Gateway, &gateway));
        }
        fields.extend(removals);
        fields.push(ROUTE_TABLE.tags(held, options.tags.as_ref(), options.purge_tags));
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let table = held.view::<Table>()?;
        if table.is_main() {
            let cause = format!("{} is the main route table of {}", held.id, table.vpc_id);
            return Err(Finding::refused(cause).next_step("It is deleted with its VPC."));
        }
        let subnets = table.leaving(User::Subnet, &[]);
        if !subnets.is_empty() && !self.options.purge_subnets {
            let cause = format!("Subnets still use {}, and `purge_subnets` is false", held.id);
            return Err(Finding::refused(cause).evidence(table.users(User::Subnet).cloned()));
        }
        Ok(subnets.into_iter().chain(table.leaving(User::Gateway, &[])).collect())
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if self.is_present() && !after.members.is_empty() {
            after.members.shift_remove(ELSEWHERE);
            context.report("route_table", ROUTE_TABLE.shown(after));
        }
    }
}
