//! The `iam_instance_profile` module.

use std::cell::Cell;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::naming::{check_name, check_path, resource};
use super::view::{self, each, part, set_once};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_instance_profile",
    former_names: &[],
    summary: "Creates, changes or deletes an instance profile, through which EC2 instances get a role.",
    notes: &[
        "A profile holds one role, so the old one must go before the new one comes. The task first makes sure that the new one exists, and puts the old one back if IAM refuses the new one.",
        "EC2 learns of a new profile some seconds after IAM shows it. A task that launches an instance waits for that.",
    ],
    options: Options::OPTIONS,
    returns: &[("iam_instance_profile", "The profile, with snake-case keys, `roles`, and `tags` as a mapping. It is null if there is none.")],
    permissions: &[
        Permission::needed(&iam::GET_INSTANCE_PROFILE, "always"),
        Permission::needed(&iam::CREATE_INSTANCE_PROFILE, "creating"),
        Permission::needed(&iam::DELETE_INSTANCE_PROFILE, "`state: absent`"),
        Permission::needed(&iam::ADD_ROLE_TO_INSTANCE_PROFILE, "`role`"),
        Permission::implied("iam:PassRole", "`role`"),
        Permission::needed(&iam::REMOVE_ROLE_FROM_INSTANCE_PROFILE, "changing `role`, and `state: absent`"),
        Permission::needed(&iam::TAG_INSTANCE_PROFILE, "`tags`"),
        Permission::needed(&iam::UNTAG_INSTANCE_PROFILE, "removing tags"),
        Permission::optional(&iam::GET_ROLE, "making sure of a new `role` before anything is changed"),
        READ_ACCOUNT,
    ],
    example: "\
- amazon.aws.iam_instance_profile:
    name: workers
    role: worker
    tags: {team: shop}

- amazon.aws.iam_instance_profile:
    name: builders
    role: image-builder
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The profile's name, which no other in the account has, whatever its path.
        name: String => aliases(&["instance_profile_name"]),
        /// Whether the profile should exist. Its role is never deleted.
        state: State => default("present").choices(&["present", "absent"]),
        /// The name of its role. Empty text leaves it without one.
        role: Option<String>,
        /// The path of a new profile. The task warns if one that exists has another.
        path: Option<String> => aliases(&["path_prefix", "prefix"]),
        /// The profile's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
    }
}

struct Profile {
    options: Options,
    is_role_known: Cell<bool>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    check_name("name", &options.name, 128)?;
    check_path(options.path.as_deref())?;
    filled(options.role.as_deref()).map_or(Ok(()), |role| check_name("role", role, 64))?;
    drive(context, &Profile { options, is_role_known: Cell::new(false) }).await
}

fn roles(held: &Held) -> Vec<&str> {
    each(held.member("Roles"), "RoleName")
}

fn removal(role: &str) -> Field {
    part("role", role, true, false)
        .calling(&iam::REMOVE_ROLE_FROM_INSTANCE_PROFILE, json!({"RoleName": role}))
}

impl Profile {
    fn new_role(&self, held: &Held) -> Option<&str> {
        let is_new = |role: &&str| !roles(held).iter().any(|it| it.eq_ignore_ascii_case(role));
        let Options { role, state, .. } = &self.options;
        filled(role.as_deref()).filter(is_new).filter(|_| *state == State::Present)
    }

    /// Without a role, the profile's instances would lose all their access.
    async fn put_back(&self, context: &Context<'_>, old: &str, refusal: Finding) -> Finding {
        let input = json!({"InstanceProfileName": self.options.name, "RoleName": old});
        let line =
            match context.write::<IgnoredAny>(&iam::ADD_ROLE_TO_INSTANCE_PROFILE, input).await {
                Ok(_) => format!("The profile has its former role {old} again."),
                Err(it) => format!("Its former role {old} could not be put back. {}", it.cause),
            };
        refusal.evidence([line])
    }
}

impl Driven for Profile {
    fn describe(&self) -> Description {
        let Options { name, state, path, .. } = &self.options;
        let identity = json!({"InstanceProfileName": name});
        Description {
            id: "Arn",
            arn: Some(("iam", resource("instance-profile", path.as_deref(), name))),
            ..Description::new("instance profile", name, Thing::InstanceProfile, identity)
        }
        .living(*state, &iam::CREATE_INSTANCE_PROFILE, &iam::DELETE_INSTANCE_PROFILE)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let input = json!({"InstanceProfileName": self.options.name});
        let held = view::find(reader, &iam::GET_INSTANCE_PROFILE, input).await?.map(view::held);
        if let Some(role) = self.new_role(held.as_ref().unwrap_or(&Held::default()))
            && !self.is_role_known.get()
            && reader.foreseen(Thing::Role, role).is_none()
        {
            let read = reader.read::<IgnoredAny>(&iam::GET_ROLE, json!({"RoleName": role}));
            reader.optional("make sure that the role exists", read).await?;
            self.is_role_known.set(true);
        }
        Ok(held)
    }

    fn in_reply(&self, members: Item) -> Result<Held> {
        Ok(view::held(members))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { role, path, tags, purge_tags, .. } = &self.options;
        let mut fields = vec![set_once(held, "path", "Path", path.as_deref())];
        if let Some(role) = role {
            let others = roles(held).into_iter().filter(|it| !it.eq_ignore_ascii_case(role));
            fields.extend(others.map(removal));
        }
        fields.extend(self.new_role(held).map(|role| {
            part("role", role, false, true)
                .calling(&iam::ADD_ROLE_TO_INSTANCE_PROFILE, json!({"RoleName": role}))
        }));
        let tagging =
            Tagging { add: &iam::TAG_INSTANCE_PROFILE, remove: &iam::UNTAG_INSTANCE_PROFILE };
        fields.push(tagging.field(held, tags.as_ref(), *purge_tags));
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        Ok(roles(held).into_iter().map(removal).collect())
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        if write.is(&iam::CREATE_INSTANCE_PROFILE) {
            return view::create(write).await;
        }
        let is_adding = write.is(&iam::ADD_ROLE_TO_INSTANCE_PROFILE);
        let old = roles(write.held).pop().filter(|_| is_adding);
        match (write.send().await, old) {
            (Err(refusal), Some(old)) if refusal.refusal().is_some() && !refusal.conflict => {
                Err(self.put_back(context, old, refusal).await)
            }
            (sent, _) => sent,
        }
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        let profile = (!after.members.is_empty()).then(|| view::shaped(after.members));
        context.report("iam_instance_profile", profile);
    }
}
