//! Instance profiles.

use serde_json::{Value, json};

use super::{Iam, Request, new_id, no_such, over_quota, refusal, tag_list};
use crate::context::{Context, Identity};
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

#[derive(Clone, Default)]
pub(super) struct Profile {
    pub name: String,
    pub path: String,
    pub id: String,
    pub created: Moment,
    /// When EC2 learns of it.
    pub usable_from: Option<Moment>,
    /// The key of its role.
    pub role: Option<String>,
    pub tags: Tags,
}

/// What EC2 knows of one, and from when.
#[derive(Clone)]
pub struct KnownProfile {
    pub name: String,
    pub arn: String,
    pub from: Option<Moment>,
}

impl Profile {
    fn arn(&self, identity: &Identity) -> String {
        identity.arn("iam", &format!("instance-profile{}{}", self.path, self.name))
    }
}

impl Iam {
    pub fn known_profiles(&self, identity: &Identity) -> Vec<KnownProfile> {
        let known = |it: &Profile| KnownProfile {
            name: it.name.clone(),
            arn: it.arn(identity),
            from: it.usable_from,
        };
        self.profiles.values().map(known).collect()
    }

    /// Lists leave out its tags.
    fn listed_profile(&self, profile: &Profile, context: &Context) -> Value {
        let roles = profile.role.iter().filter_map(|key| self.roles.get(key));
        json!({
            "Path": profile.path,
            "InstanceProfileName": profile.name,
            "InstanceProfileId": profile.id,
            "Arn": profile.arn(context.identity),
            "CreateDate": context.time(profile.created),
            "Roles": Vec::from_iter(roles.map(|it| it.in_brief(context))),
        })
    }

    fn whole_profile(&self, profile: &Profile, context: &Context) -> Value {
        let mut shown = self.listed_profile(profile, context);
        shown["Tags"] = tag_list(&profile.tags);
        json!({"InstanceProfile": shown})
    }

    pub(super) fn profile_call(
        &mut self,
        operation: &str,
        request: &Request,
        context: &mut Context,
    ) -> Reply {
        let name = &request.instance_profile_name;
        let (key, role) = (name.to_lowercase(), Some(request.owner.to_lowercase()));
        if operation.starts_with("List") {
            let is_of_role = operation == "ListInstanceProfilesForRole";
            is_of_role.then(|| self.role(&request.owner)).transpose()?;
            let listed = (self.profiles.values())
                .filter(|it| {
                    it.path.starts_with(&request.path_prefix) && (!is_of_role || it.role == role)
                })
                .map(|it| self.listed_profile(it, context));
            return request.page("InstanceProfiles", listed, context);
        }
        let mut profile = match (operation, self.profiles.get(&key)) {
            ("CreateInstanceProfile", Some(_)) => {
                let message = format!("Instance Profile {name} already exists.");
                return Err(refusal("EntityAlreadyExists", message));
            }
            ("CreateInstanceProfile", None) => Profile {
                name: name.clone(),
                path: request.path()?,
                id: new_id("AIPA", context),
                created: context.now,
                usable_from: Some(context.now + self.spread),
                ..Profile::default()
            },
            (_, Some(profile)) => profile.clone(),
            (_, None) => return Err(no_such(format!("Instance Profile {name} cannot be found."))),
        };
        profile.tags = request.tagged(&profile.tags)?;
        let mut reply = json!({});
        match operation {
            "GetInstanceProfile" => return Ok(self.whole_profile(&profile, context)),
            "CreateInstanceProfile" => reply = self.whole_profile(&profile, context),
            "DeleteInstanceProfile" if profile.role.is_some() => {
                let message =
                    "Cannot delete entity, must remove roles from instance profile first.";
                return Err(refusal("DeleteConflict", message));
            }
            "DeleteInstanceProfile" => {
                self.profiles.remove(&key);
                return Ok(reply);
            }
            "AddRoleToInstanceProfile" => {
                self.role(&request.owner)?;
                if std::mem::replace(&mut profile.role, role).is_some() {
                    return Err(over_quota("InstanceSessionsPerInstanceProfile", 1));
                }
            }
            "RemoveRoleFromInstanceProfile" if profile.role == role => profile.role = None,
            "RemoveRoleFromInstanceProfile" => {
                return Err(no_such(format!(
                    "The role with name {} cannot be found.",
                    request.owner
                )));
            }
            "TagInstanceProfile" | "UntagInstanceProfile" => {}
            _ => return Err(Fault::unsupported(format!("iam:{operation}"))),
        }
        self.profiles.insert(key, profile);
        Ok(reply)
    }
}
