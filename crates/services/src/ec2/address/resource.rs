//! An Elastic IP on the driver.

use std::cell::{Cell, RefCell};

use settle_engine::driver::{Clue, Intent, MARK};
use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{ADDRESS, Options, at, is_free, reverse_dns, take_back};
use crate::ec2::filters::Filters;
use crate::ec2::holders;
use crate::ec2::resource_type::{Repeat, tagged};

pub(super) struct Address {
    options: Options,
    is_reported: Cell<bool>,
    /// Once the driver has ended.
    pub id: RefCell<String>,
}

/// What tasks call an association, so that a later one doubts a read from before it.
fn association(held: &Held, device: &str) -> String {
    format!("{} on {device}", text(&held.members, "PublicIp"))
}

/// The member that names such a device, and its filter.
fn kind_of(device: &str) -> (&'static str, &'static str) {
    match device.starts_with("i-") {
        true => ("InstanceId", "instance-id"),
        false => ("NetworkInterfaceId", "network-interface-id"),
    }
}

impl Address {
    pub fn of_task(options: Options) -> Self {
        Self { options, is_reported: Cell::new(true), id: RefCell::default() }
    }

    /// For another module, whose result it stays out of.
    pub fn in_passing(options: Options) -> Self {
        Self { is_reported: Cell::new(false), ..Self::of_task(options) }
    }

    fn is_absent(&self) -> bool {
        self.options.state == Some(State::Absent)
    }

    fn releases(&self) -> bool {
        let Options { device_id, release_on_disassociation, .. } = &self.options;
        self.is_absent() && (device_id.is_none() || *release_on_disassociation)
    }

    /// The task's device, with the private address if it gives one.
    fn place(&self) -> Option<String> {
        let Options { device_id, private_ip_address, .. } = &self.options;
        let private = private_ip_address.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
        device_id.as_ref().map(|device| format!("{device}{private}"))
    }

    /// Where it is, in the terms of `place`.
    fn place_of(&self, held: &Held) -> Option<String> {
        let member = |name| filled(held.member(name).as_str());
        let asked = self.options.device_id.as_deref().and_then(|it| member(kind_of(it).0));
        let device = asked.or(member("InstanceId")).or(member("NetworkInterfaceId"))?;
        Some(
            match member("PrivateIpAddress").filter(|_| self.options.private_ip_address.is_some()) {
                Some(private) => format!("{device} at {private}"),
                None => device.to_owned(),
            },
        )
    }

    fn is_in_place(&self, held: &Held) -> bool {
        self.place().is_some() && self.place_of(held) == self.place()
    }

    fn name(&self) -> String {
        let Options { public_ip, device_id, tag_name, tag_value, .. } = &self.options;
        match (public_ip, device_id, self.place()) {
            (Some(ip), Some(device), _) if self.is_absent() => format!("{ip} on {device}"),
            (Some(ip), ..) => ip.clone(),
            (None, _, Some(place)) => format!("of {place}"),
            _ => match tag_name {
                Some(key) => format!("with the tag {key}={}", tag_value.as_deref().unwrap_or("*")),
                None => "without a device".into(),
            },
        }
    }

    async fn of_device(&self, reader: &Reader<'_>, device: &str) -> Result<Option<Held>> {
        let mut filters = Filters::default().and(kind_of(device).1, [device]);
        if let Some(private) = &self.options.private_ip_address {
            filters = filters.and("private-ip-address", [private]);
        }
        ADDRESS.only(reader, &filters, "Give `public_ip` or `private_ip_address`.").await
    }

    /// Any will do, but for one that another task is at work on.
    async fn spare(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let filters = match (&self.options.tag_name, &self.options.tag_value) {
            (Some(key), Some(value)) => Filters::default().and(&format!("tag:{key}"), [value]),
            (Some(key), None) => Filters::default().and("tag-key", [key]),
            (None, _) => Filters::default(),
        };
        let own = self.place().map(|place| format!("{place}/")).unwrap_or_default();
        let is_spare = |it: &Held| {
            let mark = it.tags.as_ref().and_then(|tags| tags.0.get(MARK));
            let is_anothers =
                |mark: &String| mark.contains('/') && (own.is_empty() || !mark.starts_with(&own));
            is_free(it) && it.member("ServiceManaged").is_null() && !mark.is_some_and(is_anothers)
        };
        let all = ADDRESS.all(reader, &filters).await?;
        Ok(all.into_iter().filter(is_spare).min_by(|one, other| one.id.cmp(&other.id)))
    }

    async fn completed(
        &self,
        reader: &Reader<'_>,
        mut found: Option<Held>,
    ) -> Result<Option<Held>> {
        if let Some(held) = found.as_mut().filter(|_| self.options.domain_name.is_some()) {
            reverse_dns::add_to(reader, held).await?;
        }
        Ok(found)
    }

    fn disassociation(&self, held: &Held) -> Field {
        let input = json!({"AssociationId": held.member("AssociationId")});
        Field::new("device_id", self.place().filter(|_| self.is_in_place(held)), Some(Value::Null))
            .calling(&ec2::DISASSOCIATE_ADDRESS, input)
    }

    fn association(&self, held: &Held, device: &str) -> Result<Field> {
        let Options { private_ip_address, allow_reassociation, .. } = &self.options;
        let now = self.place_of(held);
        if let Some(other) =
            now.as_ref().filter(|_| !self.is_in_place(held) && !allow_reassociation)
        {
            let cause = format!("{} is associated with {other}", text(&held.members, "PublicIp"));
            return Err(
                Finding::refused(cause).next_step("To move it, set `allow_reassociation: true`.")
            );
        }
        // EC2 takes an address from whoever has it by then, unless it is told not to.
        let input = json!({
            kind_of(device).0: device,
            "PrivateIpAddress": private_ip_address,
            "AllowReassociation": now.is_some(),
        });
        Ok(Field::new("device_id", now, self.place()).calling(&ec2::ASSOCIATE_ADDRESS, input))
    }

    /// Sends a call that moves it, after which it is no longer what earlier tasks made it as.
    async fn send_move(&self, context: &Context<'_>, write: Write<'_>) -> Result<()> {
        let (held, doubts) = (write.held, context.doubts());
        if let Err(finding) = write.send().await {
            if !held.is_new || finding.conflict || finding.refusal().is_none() {
                return Err(finding);
            }
            self.is_reported.set(false);
            return Err(take_back(context, &held.id, finding).await);
        }
        if !held.is_new {
            doubts.unmade(Thing::Ec2, &held.id);
        }
        for member in ["InstanceId", "NetworkInterfaceId"] {
            doubts.unmade(Thing::Ec2, &association(held, text(&held.members, member)));
        }
        let destination = self.options.device_id.as_ref().zip(self.place());
        if let Some((device, place)) = destination.filter(|_| !self.is_absent()) {
            doubts.made(Thing::Ec2, &association(held, device), &[&format!("of {place}")]);
        }
        Ok(())
    }
}

impl Driven for Address {
    fn describe(&self) -> Description {
        let Options { public_ip, device_id, reuse_existing_ip_allowed, .. } = &self.options;
        let may_be_missed = if self.is_absent() { self.releases() } else { public_ip.is_none() };
        let repeat = Repeat::Marked { purpose: self.place().filter(|_| may_be_missed) };
        let is_another = public_ip.is_none() && device_id.is_none() && !reuse_existing_ip_allowed;
        let pool = filled(self.options.public_ipv4_pool.as_ref());
        let about = Description {
            creation: json!({"Domain": self.options.in_vpc.then_some("vpc"), "PublicIpv4Pool": pool}),
            ..ADDRESS.describe(&self.name(), repeat, is_another)
        };
        let intent = match (self.is_absent(), self.releases()) {
            (true, false) => return about,
            (true, true) => Intent::Absent,
            (false, _) => Intent::Present,
        };
        about.living(intent, &ec2::ALLOCATE_ADDRESS, &ec2::RELEASE_ADDRESS)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let Options { public_ip, device_id, reuse_existing_ip_allowed, .. } = &self.options;
        let mut found = match (public_ip, device_id) {
            (Some(ip), _) if self.is_absent() => {
                at(reader, ip).await?.filter(|it| device_id.is_none() || self.is_in_place(it))
            }
            (Some(ip), _) => reader.insist(Thing::Ec2, ip, || at(reader, ip)).await?,
            (None, Some(device)) => self.of_device(reader, device).await?,
            (None, None) => None,
        };
        let may_reuse = *reuse_existing_ip_allowed && public_ip.is_none() && !self.is_absent();
        // A stale read may hide the one that an earlier task gave the device.
        let may_have_one =
            || device_id.is_some() && reader.doubts().made_as(Thing::Ec2, &self.name()).is_some();
        if found.is_none() && may_reuse && !may_have_one() {
            found = self.spare(reader).await?;
        }
        self.completed(reader, found).await
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        let mut all = ADDRESS.all(reader, &ADDRESS.filters(clue)).await?;
        // Somebody may have put one that was left half made to another use.
        let is_own = |it: &Held| {
            let ip = self.options.public_ip.as_ref();
            (is_free(it) || self.is_in_place(it)) && ip.is_none_or(|ip| it.member("PublicIp") == ip)
        };
        all.retain(|it| matches!(clue, Clue::Id(_)) || is_own(it));
        self.completed(reader, all.pop()).await
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { public_ip, device_id, domain_name, tags, purge_tags, .. } = &self.options;
        if self.is_absent() {
            return Ok(vec![self.disassociation(held)]);
        }
        if let Some(ip) = public_ip.as_ref().filter(|_| !held.exists()) {
            return Err(ADDRESS
                .missing(ip)
                .next_step("To allocate a new one, leave out `public_ip`."));
        }
        let mut fields = vec![ADDRESS.tags(held, tags.as_ref(), *purge_tags)];
        fields.extend(device_id.as_ref().map(|it| self.association(held, it)).transpose()?);
        fields.extend(domain_name.as_ref().map(|name| reverse_dns::field(held, name)));
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let record = self.options.domain_name.as_ref().map(|_| reverse_dns::field(held, ""));
        Ok(record.into_iter().chain([self.disassociation(held)]).collect())
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        if self.is_in_place(held) {
            return Ok(Vec::new());
        }
        let now = ADDRESS.by(reader, Clue::Id(&held.id)).await?.filter(|it| !self.is_in_place(it));
        match now.as_ref().and_then(|it| filled(it.member("NetworkInterfaceId").as_str())) {
            Some(interface) => holders::of(reader, "network-interface-id", interface).await,
            None => Ok(Vec::new()),
        }
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if write.is(&ec2::ALLOCATE_ADDRESS) {
            return write.send().await;
        }
        let (held, leaves) = (write.held, write.is(&ec2::DISASSOCIATE_ADDRESS));
        if leaves && self.releases() && held.mark.is_none() {
            let about = self.describe();
            if let Some(marking) = about.marking() {
                marking.put(context, held).await?;
            }
        }
        // A reply that has the address's id shows only its reverse DNS record.
        match leaves || write.is(&ec2::ASSOCIATE_ADDRESS) {
            true => self.send_move(context, write).await.map(|()| None),
            false => write.send().await.map(|_| None),
        }
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        self.id.replace(after.id.clone());
        if !self.is_reported.get() {
            return;
        }
        if self.is_absent() {
            let is_foretold = context.check_mode();
            let has_left = self.is_in_place(before) && (is_foretold || !self.is_in_place(&after));
            context.report("disassociated", has_left);
            let has_gone = before.exists() && (is_foretold || !after.exists());
            return context.report("released", self.releases() && has_gone);
        }
        context.report_all(given(json!({
            "public_ip": after.member("PublicIp"),
            "allocation_id": after.member("AllocationId"),
            "update_reverse_dns_record_result": reverse_dns::shown(&after),
        })));
    }
}
