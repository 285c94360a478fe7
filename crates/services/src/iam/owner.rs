//! The three kinds of thing that have policies. Each has its own set of calls.

use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::policy::decoded;

pub(super) struct OwnerKind {
    pub word: &'static str,
    pub thing: Thing,
    /// The member that names one.
    pub member: &'static str,
    /// The member of ListEntitiesForPolicy's reply that lists them.
    pub entities: &'static str,
    pub list: &'static Operation,
    pub get: &'static Operation,
    pub put: &'static Operation,
    pub delete: &'static Operation,
    pub detach: &'static Operation,
}

pub(super) static ROLE: OwnerKind = OwnerKind {
    word: "role",
    thing: Thing::Role,
    member: "RoleName",
    entities: "PolicyRoles",
    list: &iam::LIST_ROLE_POLICIES,
    get: &iam::GET_ROLE_POLICY,
    put: &iam::PUT_ROLE_POLICY,
    delete: &iam::DELETE_ROLE_POLICY,
    detach: &iam::DETACH_ROLE_POLICY,
};

static USER: OwnerKind = OwnerKind {
    word: "user",
    thing: Thing::UserOrGroup,
    member: "UserName",
    entities: "PolicyUsers",
    list: &iam::LIST_USER_POLICIES,
    get: &iam::GET_USER_POLICY,
    put: &iam::PUT_USER_POLICY,
    delete: &iam::DELETE_USER_POLICY,
    detach: &iam::DETACH_USER_POLICY,
};

static GROUP: OwnerKind = OwnerKind {
    word: "group",
    thing: Thing::UserOrGroup,
    member: "GroupName",
    entities: "PolicyGroups",
    list: &iam::LIST_GROUP_POLICIES,
    get: &iam::GET_GROUP_POLICY,
    put: &iam::PUT_GROUP_POLICY,
    delete: &iam::DELETE_GROUP_POLICY,
    detach: &iam::DETACH_GROUP_POLICY,
};

pub(super) static KINDS: [&OwnerKind; 3] = [&ROLE, &USER, &GROUP];

pub(super) const IAM_TYPE: Opt =
    Opt::new("iam_type", Kind::Text, "What `iam_name` names.").choices(&["user", "group", "role"]);

pub(super) struct Owner {
    pub kind: &'static OwnerKind,
    pub name: String,
}

impl Owner {
    pub fn new(iam_type: &str, name: String) -> Result<Self> {
        super::naming::check_name("iam_name", &name, 128)?;
        let kind = KINDS.into_iter().find(|it| it.word == iam_type).unwrap_or(&ROLE);
        Ok(Self { kind, name })
    }

    pub fn identity(&self) -> Value {
        json!({self.kind.member: self.name})
    }

    pub fn identity_of(&self, policy: &str) -> Value {
        json!({self.kind.member: self.name, "PolicyName": policy})
    }

    /// Null if it has no inline policy of that name.
    pub async fn document(&self, reader: &Reader<'_>, policy: &str) -> Result<Value> {
        let reply = reader.find::<Value>(self.kind.get, self.identity_of(policy)).await?;
        Ok(decoded(&reply.unwrap_or_default()["PolicyDocument"]))
    }

    pub fn report(&self, context: &Context<'_>) {
        context.report(&format!("{}_name", self.kind.word), self.name.as_str());
    }
}
