//! A managed policy, for the driver.

use std::cell::{Cell, RefCell};

use futures_util::future::try_join3;
use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::Options;
use super::entities::{self, ENTITIES};
use super::search::Search;
use super::versions::{self, VERSIONS, Version, Wanted};
use crate::iam::naming::resource;
use crate::iam::view::{self, set_once};

pub(super) struct Managed {
    options: Options,
    wanted: Wanted,
    /// Where it is, or most likely is.
    arn: RefCell<String>,
    /// The task has written to it there, so it need not look elsewhere.
    is_pinned: Cell<bool>,
}

impl Managed {
    pub async fn new(reader: &Reader<'_>, options: Options, wanted: Wanted) -> Result<Self> {
        let Options { name, path, .. } = &options;
        let arn = match reader.doubts().made_as(Thing::ManagedPolicy, name) {
            Some(arn) => arn,
            None => Search::new(reader).arn(None, path.as_deref(), name).await?,
        };
        Ok(Self { options, wanted, arn: arn.into(), is_pinned: Cell::new(false) })
    }

    async fn at(&self, reader: &Reader<'_>, arn: &str) -> Result<Option<Held>> {
        let input = json!({"PolicyArn": arn});
        let users = async {
            match self.options.state {
                State::Absent => entities::read(reader, arn, "PermissionsPolicy").await,
                _ => Ok(Vec::new()),
            }
        };
        let (policy, listed, users) = try_join3(
            view::find(reader, &iam::GET_POLICY, input.clone()),
            reader.find_all::<Version>(&iam::LIST_POLICY_VERSIONS, input.clone()),
            users,
        )
        .await?;
        let Some(policy) = policy else { return Ok(None) };
        let (mut held, mut listed) = (self.in_reply(policy)?, listed.unwrap_or_default());
        let default = listed.iter().find(|it| it.is_default_version);
        let do_agree = default.is_some_and(|it| *held.member("DefaultVersionId") == it.version_id);
        if !(do_agree && self.wanted.read(reader, arn, &mut listed).await?) {
            held.condition = view::half_shown();
        }
        held.members.extend(members(json!({VERSIONS: listed, ENTITIES: users})));
        Ok(Some(held))
    }
}

impl Driven for Managed {
    fn describe(&self) -> Description {
        let Options { name, state, path, .. } = &self.options;
        let identity = json!({"PolicyName": name});
        Description {
            id: "Arn",
            arn: Some(("iam", resource("policy", path.as_deref(), name))),
            ..Description::new("managed policy", name, Thing::ManagedPolicy, identity)
        }
        .living(*state, &iam::CREATE_POLICY, &iam::DELETE_POLICY)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let likely = self.arn.borrow().clone();
        let found = self.at(reader, &likely).await?;
        if found.is_some() || self.is_pinned.get() {
            return Ok(found);
        }
        let elsewhere = Search::new(reader).among_own(&self.options.name).await?;
        let Some(arn) = elsewhere.filter(|it| *it != likely) else { return Ok(None) };
        self.arn.replace(arn.clone());
        self.at(reader, &arn).await
    }

    fn in_reply(&self, members: Item) -> Result<Held> {
        let identity = json!({"PolicyArn": text(&members, "Arn")});
        Ok(Held { identity, ..view::held(members) })
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { path, description, tags, purge_tags, .. } = &self.options;
        let tagging = Tagging { add: &iam::TAG_POLICY, remove: &iam::UNTAG_POLICY };
        let mut fields = self.wanted.fields(held)?;
        fields.extend([
            set_once(held, "path", "Path", path.as_deref()),
            set_once(held, "description", "Description", description.as_deref()),
            tagging.field(held, tags.as_ref(), *purge_tags),
        ]);
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        Ok(entities::detachments(held).into_iter().chain(versions::removals(held)).collect())
    }

    async fn holders(&self, reader: &Reader<'_>, held: &Held) -> Result<Vec<Holder>> {
        if held.member("PermissionsBoundaryUsageCount").as_u64().unwrap_or(0) == 0 {
            return Ok(Vec::new());
        }
        let holder = |(kind, name): (&str, String)| Holder {
            name: format!("{kind} {name}, as its permissions boundary"),
            is_leaving: false,
        };
        let bounded = entities::read(reader, &held.id, "PermissionsBoundary").await?;
        Ok(bounded.into_iter().map(holder).collect())
    }

    async fn write(&self, _: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if !write.is(&iam::CREATE_POLICY) {
            let sent = write.send().await;
            self.is_pinned.set(sent.is_ok());
            return sent;
        }
        self.is_pinned.set(false);
        let Some(mut reply) = view::create(write).await? else { return Ok(None) };
        reply.members.entry(VERSIONS).or_insert_with(|| self.wanted.first());
        self.arn.replace(reply.id.clone());
        self.is_pinned.set(true);
        Ok(Some(reply))
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let is_leaving = self.options.state == State::Absent;
        let mut shown = if is_leaving { before.members.clone() } else { after.members };
        shown
            .retain(|member, _| ![VERSIONS, ENTITIES, "PolicyDocument"].contains(&member.as_str()));
        context.report("policy", (!shown.is_empty()).then(|| with_tags(shown)));
    }
}
