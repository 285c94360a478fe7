//! The instance profiles that come and go with a role.

use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::Options;
use crate::iam::naming::resource;
use crate::iam::view::{each, part};

/// The profile of the role's own name.
pub(super) const NAMESAKE: &str = "Namesake";
/// Those that hold the role.
pub(super) const PROFILES: &str = "InstanceProfiles";

fn named(profile: &str) -> Value {
    json!({"InstanceProfileName": profile})
}

impl Options {
    pub(super) fn manages_namesake(&self) -> bool {
        match self.state {
            State::Present => self.create_instance_profile.unwrap_or(true),
            _ => self.delete_instance_profile.unwrap_or(false),
        }
    }

    /// The role in the namesake, if that is another.
    fn stranger<'h>(&self, held: &'h Held) -> Option<&'h str> {
        let roles = each(&held.member(NAMESAKE)["Roles"], "RoleName");
        roles.into_iter().find(|it| !it.eq_ignore_ascii_case(&self.name))
    }

    /// `namesake` is a profile, or null. A new role has to be told of it too.
    pub(super) fn namesake_fields(&self, held: &Held, namesake: &Value) -> Result<Vec<Field>> {
        let name = &self.name;
        if self.state != State::Present || !self.manages_namesake() {
            return Ok(Vec::new());
        }
        let roles = each(&namesake["Roles"], "RoleName");
        if let Some(other) = roles.iter().find(|it| !it.eq_ignore_ascii_case(name)) {
            let cause = format!("The instance profile {name} holds the role {other}");
            let step =
                "Set `create_instance_profile: false`, or change it with iam_instance_profile.";
            if self.create_instance_profile.is_some() {
                return Err(Finding::refused(cause).next_step(step));
            }
            let unmanaged = part("instance_profile", name, true, true);
            return Ok(vec![
                unmanaged.warning([format!("{cause}, so it is left as it is. {step}")]),
            ]);
        }
        let path = held.member("Path").as_str().or(self.path.as_deref());
        let creation = json!({"InstanceProfileName": name, "Path": path});
        Ok(vec![
            part("instance_profile", name, !namesake.is_null(), true)
                .calling(&iam::CREATE_INSTANCE_PROFILE, creation),
            part("in_instance_profile", name, held.exists() && !roles.is_empty(), true)
                .calling(&iam::ADD_ROLE_TO_INSTANCE_PROFILE, named(name)),
        ])
    }

    pub(super) fn profile_removals(&self, held: &Held) -> Vec<Field> {
        let leaving = each(held.member(PROFILES), "InstanceProfileName").into_iter().map(|name| {
            part("in_instance_profile", name, true, false)
                .calling(&iam::REMOVE_ROLE_FROM_INSTANCE_PROFILE, named(name))
        });
        let is_deleted = !held.member(NAMESAKE).is_null() && self.stranger(held).is_none();
        let deletion = part("instance_profile", &self.name, is_deleted, false)
            .calling(&iam::DELETE_INSTANCE_PROFILE, named(&self.name));
        leaving.chain([deletion]).collect()
    }

    /// The ARN that the namesake has, or gets, beside the role of `role_arn`.
    pub(super) fn namesake_arn(&self, role_arn: &str, namesake: &Value) -> String {
        let (start, rest) = role_arn.split_once(":role/").unwrap_or_default();
        let usual = format!("{start}:{}", resource("instance-profile", None, rest));
        namesake["Arn"].as_str().map_or(usual, str::to_owned)
    }
}
