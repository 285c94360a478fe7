//! The other groups that a task's rules give by name.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::asked::Mentions;
use super::{GROUP, known_as};
use crate::ec2::filters::Filters;
use crate::ec2::vpc::VPC;

pub(super) struct Peers {
    mentions: Mentions,
    /// The VPC of the task's own group, once the names have been looked up.
    vpc: OnceCell<String>,
    /// By name. One that is still to be created is not among them.
    pub ids: RefCell<BTreeMap<String, String>>,
}

/// Refuses to choose between several. In a shared VPC, each account can have one of a name.
pub(super) fn only(mut groups: Vec<Held>, step: &str) -> Result<Option<Held>> {
    let [first, _, ..] = &groups[..] else { return Ok(groups.pop()) };
    let name = text(&first.members, "GroupName");
    let line = |Held { id, members, .. }: &Held| {
        format!("{id}, in {}, of account {}", text(members, "VpcId"), text(members, "OwnerId"))
    };
    Err(Finding::refused(format!("{} security groups are called `{name}`", groups.len()))
        .evidence(few(groups.iter().map(line), 10))
        .next_step(step))
}

const GIVE_THE_ID: &str = "In the rule, give the `group_id` of the one that you mean.";

fn called(all: &[Held], name: &str, vpc: Option<&str>) -> Result<Option<String>> {
    let is_it = |it: &&Held| {
        it.member("GroupName") == name && vpc.is_none_or(|vpc| it.member("VpcId") == vpc)
    };
    Ok(only(all.iter().filter(is_it).cloned().collect(), GIVE_THE_ID)?.map(|it| it.id))
}

impl Peers {
    pub fn new(mentions: Mentions) -> Self {
        Self { mentions, vpc: OnceCell::new(), ids: RefCell::default() }
    }

    pub fn are_resolved(&self) -> bool {
        self.mentions.is_empty() || self.vpc.get().is_some()
    }

    /// The groups of those names, in any VPC.
    pub async fn read(&self, reader: &Reader<'_>) -> Result<Vec<Held>> {
        GROUP.all(reader, &Filters::default().and("group-name", self.mentions.keys())).await
    }

    /// Refuses a name that means no group, or several. `listed` is from `read`, and no `vpc` means
    /// the default one.
    pub async fn resolve(
        &self,
        reader: &Reader<'_>,
        vpc: Option<&str>,
        mut listed: Vec<Held>,
    ) -> Result<()> {
        let vpc = match vpc {
            Some(vpc) => vpc.to_owned(),
            None => default_vpc(reader).await?,
        };
        for (name, description) in &self.mentions {
            let (known, mut id) = (known_as(name, Some(&vpc)), called(&listed, name, Some(&vpc))?);
            while id.is_none() && reader.doubts_absence(Thing::Ec2, &known).await? {
                listed = self.read(reader).await?;
                id = called(&listed, name, Some(&vpc))?;
            }
            let is_foreseen = |name: &str| reader.foreseen(Thing::Ec2, name).is_some();
            let would_exist = is_foreseen(&known)
                || is_foreseen(&known_as(name, None))
                || (name == "default" && is_foreseen(&vpc));
            if id.is_none() && description.is_some() && reader.check_mode() {
                reader.would_make(Thing::Ec2, &[&known]);
            } else if id.is_none() && description.is_none() && !would_exist {
                let missing = Finding::refused(format!("There is no security group {known}"))
                    .next_step(
                        "Create it first, or give the rule a `group_desc` to create it with.",
                    );
                id = Some(called(&listed, name, None)?.ok_or(missing)?);
            }
            self.ids.borrow_mut().extend(id.map(|id| (name.clone(), id)));
        }
        self.vpc.get_or_init(|| vpc);
        Ok(())
    }

    /// Creates the groups that a call's `permissions` still give by name, and puts in their ids.
    pub async fn supply(&self, context: &Context<'_>, permissions: &mut [Value]) -> Result<()> {
        for pair in permissions.iter_mut().filter_map(|it| it.pointer_mut("/UserIdGroupPairs/0")) {
            let Some(name) = pair["GroupName"].as_str().map(str::to_owned) else { continue };
            let known = self.ids.borrow().get(&name).cloned();
            let id = match known {
                Some(id) => id,
                None => self.create(context, &name).await?,
            };
            self.ids.borrow_mut().insert(name, id.clone());
            *pair = given(json!({"GroupId": id, "Description": pair["Description"]})).into();
        }
        Ok(())
    }

    async fn create(&self, context: &Context<'_>, name: &str) -> Result<String> {
        let vpc = self.vpc.get().map(String::as_str);
        let find = async || called(&self.read(context).await?, name, vpc);
        let effect = async || Ok(find().await?.map(|id| members(json!({"GroupId": id}))));
        let input =
            json!({"GroupName": name, "Description": self.mentions.get(name), "VpcId": vpc});
        match context.write_once(&ec2::CREATE_SECURITY_GROUP, input, effect).await {
            Ok(reply) => {
                let (id, known) = (text(&reply, "GroupId"), known_as(name, vpc));
                context.doubts().made(Thing::Ec2, id, &[&known]);
                context.started(format!("security group {known} ({id})"));
                Ok(id.to_owned())
            }
            // Another task has just made it.
            Err(refusal) if refusal.has_code(&[DUPLICATE]) => {
                context.look_for(find).await?.ok_or(refusal)
            }
            Err(finding) => Err(finding),
        }
    }
}

pub(super) const DUPLICATE: &str = "InvalidGroup.Duplicate";

async fn default_vpc(reader: &Reader<'_>) -> Result<String> {
    let found = VPC.all(reader, &Filters::default().and("is-default", ["true"])).await?.pop();
    let none = || Finding::refused("This region has no default VPC").next_step("Give `vpc_id`.");
    found.map(|vpc| vpc.id).ok_or_else(none)
}
