//! A role, for the driver.

use std::cell::RefCell;

use futures_util::future::try_join5;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::Options;
use super::attachments::{ATTACHED, Attachments, detachments};
use super::profiles::{NAMESAKE, PROFILES};
use crate::iam::naming::resource;
use crate::iam::policy::{Document, meaning_of};
use crate::iam::view::{self, TRUST, listed, part, set_once};

const INLINE: &str = "InlinePolicies";

pub(super) struct Role {
    pub options: Options,
    pub trust: Option<Document>,
    pub attachments: Attachments,
    /// The instance profile of its name as last read, which can exist without the role.
    pub namesake: RefCell<Value>,
}

impl Role {
    fn trust(&self, held: &Held) -> Result<Field> {
        let (option, wanted) = ("assume_role_policy_document", self.trust.as_ref());
        refuse_if(!held.exists() && wanted.is_none(), &format!("A new role needs `{option}`"))?;
        let text = wanted.map(|it| &it.text);
        Ok(Field::new(option, meaning_of(held.member(TRUST)), wanted.map(|it| it.meaning.clone()))
            .sent_as(json!({TRUST: text}))
            .calling(&iam::UPDATE_ASSUME_ROLE_POLICY, json!({"PolicyDocument": text})))
    }

    fn boundary(&self, held: &Held) -> Field {
        let (wanted, shown) =
            (self.options.boundary.as_deref(), held.member("PermissionsBoundary"));
        let shown = shown.get("PermissionsBoundaryArn").unwrap_or(shown);
        Field::new("boundary", shown.clone(), wanted)
            .sent_in("PermissionsBoundary")
            .set_by(&iam::PUT_ROLE_PERMISSIONS_BOUNDARY)
            .cleared_if(wanted == Some(""), &iam::DELETE_ROLE_PERMISSIONS_BOUNDARY)
    }

    fn namesake_arn(&self, role: &Held) -> String {
        self.options.namesake_arn(&role.id, &self.namesake.borrow())
    }
}

impl Driven for Role {
    fn describe(&self) -> Description {
        let Options { name, state, path, wait, wait_timeout, .. } = &self.options;
        Description {
            id: "Arn",
            arn: Some(("iam", resource("role", path.as_deref(), name))),
            timeout: if *wait { Duration::from_secs(*wait_timeout) } else { patience::READ_BACK },
            ..Description::new("role", name, Thing::Role, json!({"RoleName": name}))
        }
        .living(*state, &iam::CREATE_ROLE, &iam::DELETE_ROLE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let (name, is_leaving) = (&self.options.name, self.options.state == State::Absent);
        let list = async |operation: &'static Operation, is_needed: bool| match is_needed {
            true => reader.find_all::<Value>(operation, json!({"RoleName": name})).await,
            false => Ok(Some(Vec::new())),
        };
        let namesake = async {
            let input = json!({"InstanceProfileName": name});
            match self.options.manages_namesake() {
                true => view::find(reader, &iam::GET_INSTANCE_PROFILE, input).await,
                false => Ok(None),
            }
        };
        let (role, attached, inline, profiles, namesake) = try_join5(
            view::find(reader, &iam::GET_ROLE, json!({"RoleName": name})),
            list(&iam::LIST_ATTACHED_ROLE_POLICIES, true),
            list(&iam::LIST_ROLE_POLICIES, is_leaving),
            list(&iam::LIST_INSTANCE_PROFILES_FOR_ROLE, is_leaving),
            namesake,
        )
        .await?;
        let namesake = Value::from(namesake);
        self.namesake.replace(namesake.clone());
        let mut held = role.map(view::held).unwrap_or_default();
        if held.exists() {
            if attached.is_none() || inline.is_none() || profiles.is_none() {
                held.condition = view::half_shown();
            }
            held.members.extend(members(json!({
                ATTACHED: attached, INLINE: inline, PROFILES: profiles, NAMESAKE: namesake,
            })));
        }
        self.attachments.resolve(reader, &held).await?;
        Ok(held.exists().then_some(held))
    }

    fn in_reply(&self, members: Item) -> Result<Held> {
        Ok(view::held(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let options = &self.options;
        let description = held.member("Description").as_str().or(held.exists().then_some(""));
        let tagging = Tagging { add: &iam::TAG_ROLE, remove: &iam::UNTAG_ROLE };
        // A boundary that narrows the role comes before the policies that widen it.
        let mut fields = vec![
            set_once(held, "path", "Path", options.path.as_deref()),
            self.boundary(held),
            self.trust(held)?,
            Field::new("description", description, options.description.as_deref())
                .sent_in("Description")
                .set_by(&iam::UPDATE_ROLE),
            held.field("max_session_duration", "MaxSessionDuration", options.max_session_duration)
                .set_by(&iam::UPDATE_ROLE),
            tagging.field(held, options.tags.as_ref(), options.purge_tags),
        ];
        fields.extend(self.attachments.fields(held));
        let last_read = self.namesake.borrow();
        let namesake = held.members.get(NAMESAKE).unwrap_or(&last_read);
        fields.extend(options.namesake_fields(held, namesake)?);
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let inline = listed(held, INLINE).filter_map(Value::as_str).map(|name| {
            part("inline_policies", name, true, false)
                .calling(&iam::DELETE_ROLE_POLICY, json!({"PolicyName": name}))
        });
        let profiles = self.options.profile_removals(held);
        Ok(profiles.into_iter().chain(detachments(held)).chain(inline).collect())
    }

    async fn write(&self, context: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let (role, doubts) = (write.held, context.doubts());
        if write.is(&iam::CREATE_ROLE) {
            return view::create(write).await;
        }
        if write.is(&iam::CREATE_INSTANCE_PROFILE) {
            write.send().await?;
            doubts.made(Thing::InstanceProfile, &self.namesake_arn(role), &[&self.options.name]);
            context.started(format!("instance profile {}", self.options.name));
            // The reply is not the role's.
            return Ok(None);
        }
        if write.is(&iam::DELETE_INSTANCE_PROFILE) {
            doubts.unmade(Thing::InstanceProfile, &self.namesake_arn(role));
        }
        if write.is(&iam::UPDATE_ROLE) {
            // IAM's reference says that a duration which is left out goes back to an hour.
            let kept = ["Description", "MaxSessionDuration"].map(|it| (it, role.members.get(it)));
            for (member, value) in kept.into_iter().filter_map(|(it, value)| Some((it, value?))) {
                write.input.entry(member).or_insert_with(|| value.clone());
            }
        }
        write.send().await
    }

    fn report(&self, context: &Context<'_>, _: &Held, mut after: Held) {
        if self.options.state == State::Absent || after.members.is_empty() {
            return;
        }
        if context.check_mode()
            && self.options.manages_namesake()
            && self.namesake.borrow().is_null()
        {
            let arn = self.namesake_arn(&after);
            context.would_make(Thing::InstanceProfile, &[&self.options.name, &arn]);
        }
        if !after.exists() {
            after.members.insert(ATTACHED.into(), self.attachments.foreseen());
        }
        after.members.retain(|member, _| ![INLINE, PROFILES, NAMESAKE].contains(&member.as_str()));
        context.report("iam_role", view::shaped_role(after.members));
    }
}
