//! A security group on the driver.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::{try_join, try_join3};
use settle_engine::driver::Clue;
use settle_engine::lookup::text;
use settle_engine::patience::CLEAN_UP;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::asked::Mentions;
use super::direction::{Changes, Wanted};
use super::peers::{DUPLICATE, Peers, only};
use super::{GROUP, Options, known_as};
use crate::ec2::filters::Filters;
use crate::ec2::holders;
use crate::ec2::resource_type::{Repeat, tagged};

const NO_ROOM: &str = "RulesPerSecurityGroupLimitExceeded";

pub(super) struct Group {
    options: Options,
    wanted: Vec<Wanted>,
    peers: Peers,
    /// For each option whose new rules have no room beside the old: the old ones, which go first.
    displaced: RefCell<BTreeMap<&'static str, Vec<Value>>>,
}

impl Group {
    pub fn new(options: Options, wanted: Vec<Wanted>, mentions: Mentions) -> Self {
        Self { options, wanted, peers: Peers::new(mentions), displaced: RefCell::default() }
    }

    async fn find_own(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let Options { name, group_id, vpc_id, state, .. } = &self.options;
        let given = [("group-id", group_id), ("group-name", name), ("vpc-id", vpc_id)];
        let given = given.into_iter().filter(|(_, value)| value.is_some());
        let filters = given.fold(Filters::default(), |all, (name, value)| all.and(name, value));
        let look = async || {
            let step = "Give `vpc_id`, or the `group_id` of the one that you mean.";
            only(GROUP.all(reader, &filters).await?, step)
        };
        match group_id.as_ref().filter(|_| *state == State::Present) {
            Some(id) => reader.insist(Thing::Ec2, id, look).await,
            None => look().await,
        }
    }

    fn changes(&self, wanted: &Wanted, held: &Held) -> Result<Changes> {
        let mut names = self.peers.ids.borrow().clone();
        let own = self.options.name.clone().filter(|_| held.exists());
        names.extend(own.map(|name| (name, held.id.clone())));
        wanted.changes(held, &names)
    }

    /// EC2 takes names that differ only in case for the same, while its filters do not.
    async fn refuse_namesake(&self, reader: &Reader<'_>) -> Result<()> {
        let (Some(name), Some(vpc)) = (&self.options.name, &self.options.vpc_id) else {
            return Ok(());
        };
        for group in GROUP.all(reader, &Filters::default().and("vpc-id", [vpc])).await? {
            let other = text(&group.members, "GroupName");
            if other != name && other.eq_ignore_ascii_case(name) {
                let cause =
                    format!("{vpc} has the security group `{other}`, so none can be `{name}`");
                return Err(Finding::refused(cause).next_step("Spell the name as that group does."));
            }
        }
        Ok(())
    }

    async fn add_rules(
        &self,
        context: &Context<'_>,
        wanted: &Wanted,
        mut write: Write<'_>,
    ) -> Result<()> {
        let (held, option) = (write.held, wanted.direction.option);
        if let Some(Value::Array(permissions)) = write.input.get_mut("IpPermissions") {
            self.peers.supply(context, permissions).await?;
        }
        let refusal = match write.send().await {
            Err(finding) if finding.refusal().is_some() && !finding.conflict => finding,
            sent => return sent.map(drop),
        };
        let displaced = self.displaced.borrow_mut().remove(option);
        if let Some(old) = displaced {
            let input = json!({"GroupId": held.id, "IpPermissions": old});
            let cleanup = context.for_cleanup(CLEAN_UP);
            let line = match cleanup.write::<IgnoredAny>(wanted.direction.add, input).await {
                Ok(_) => "The rules that were removed to make room have been put back.".into(),
                Err(it) => format!("The rules that made room could not be put back. {}", it.cause),
            };
            return Err(refusal.evidence([line]));
        }
        let changes = self.changes(wanted, held)?;
        if !(refusal.has_code(&[NO_ROOM]) && changes.fits_after_removal()) {
            return Err(refusal);
        }
        self.displaced.borrow_mut().insert(option, changes.removed);
        Err(refusal.into_conflict())
    }
}

impl Driven for Group {
    fn describe(&self) -> Description {
        let Options { name, group_id, description, vpc_id, state, .. } = &self.options;
        let by_name = || known_as(name.as_deref().unwrap_or_default(), vpc_id.as_deref());
        Description {
            creation: json!({"GroupName": name, "Description": description, "VpcId": vpc_id}),
            ..GROUP.describe(&group_id.clone().unwrap_or_else(by_name), Repeat::Harmless, false)
        }
        .living(*state, &ec2::CREATE_SECURITY_GROUP, &ec2::DELETE_SECURITY_GROUP)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        if self.peers.are_resolved() {
            return self.find_own(reader).await;
        }
        let (own, listed) = try_join(self.find_own(reader), self.peers.read(reader)).await?;
        let vpc = own.as_ref().and_then(|it| it.member("VpcId").as_str());
        self.peers.resolve(reader, vpc.or(self.options.vpc_id.as_deref()), listed).await?;
        Ok(own)
    }

    async fn find_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        GROUP.by(reader, clue).await
    }

    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(tagged(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { name, group_id, description, tags, purge_tags, .. } = &self.options;
        if let Some(id) = group_id.as_ref().filter(|_| !held.exists()) {
            let called =
                known_as(name.as_deref().unwrap_or_default(), self.options.vpc_id.as_deref());
            return Err(GROUP.missing(&format!("{id} called {called}")));
        }
        let kept =
            held.member("Description").as_str().filter(|it| Some(*it) != description.as_deref());
        let warning = kept.map(|kept| {
            format!("EC2 cannot change a group's description, so {} keeps `{kept}`.", held.id)
        });
        // Tags come first, since a policy may allow changes of rules only by a tag.
        let mut first = vec![GROUP.tags(held, tags.as_ref(), *purge_tags).warning(warning)];
        let mut last = Vec::new();
        for wanted in &self.wanted {
            let [add, describe, remove] = self.changes(wanted, held)?.fields();
            if self.displaced.borrow().contains_key(wanted.direction.option) {
                first.extend([describe, remove, add]);
            } else {
                first.extend([add, describe]);
                last.push(remove);
            }
        }
        first.extend(last);
        Ok(first)
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if write.is(&ec2::CREATE_SECURITY_GROUP) {
            let sent = write.send().await;
            if sent.as_ref().is_err_and(|it| it.has_code(&[DUPLICATE])) {
                self.refuse_namesake(context).await?;
            }
            return sent;
        }
        // These replies show rules, which have the group's id too.
        match self.wanted.iter().find(|it| write.is(it.direction.add)) {
            Some(wanted) => self.add_rules(context, wanted, write).await.map(|()| None),
            None => write.send().await.map(|_| None),
        }
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        let naming =
            async |filter| GROUP.all(reader, &Filters::default().and(filter, [&held.id])).await;
        let (mut all, inbound, outbound) = try_join3(
            holders::of(reader, "group-id", &held.id),
            naming("ip-permission.group-id"),
            naming("egress.ip-permission.group-id"),
        )
        .await?;
        // A rule in a peered VPC holds nothing up.
        let holds = |it: &Held| it.id != held.id && it.member("VpcId") == held.member("VpcId");
        for (way, groups) in [("inbound", inbound), ("outbound", outbound)] {
            all.extend(groups.into_iter().filter(holds).map(|Held { id, members, .. }| Holder {
                name: format!("an {way} rule of {id} (`{}`)", text(&members, "GroupName")),
                is_leaving: false,
            }));
        }
        Ok(all)
    }

    async fn finish(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        if held.is_new && self.options.vpc_id.is_none() {
            let known = known_as(text(&held.members, "GroupName"), held.member("VpcId").as_str());
            context.doubts().made(Thing::Ec2, &held.id, &[&known]);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.options.state == State::Absent || after.members.is_empty() {
            return context.report("group_id", Value::Null);
        }
        let mut shown = GROUP.shown(after);
        shown.shift_remove("id");
        context.report_all(shown);
    }
}
