//! The `iam_policy` module.

use std::cell::RefCell;
use std::collections::BTreeSet;

use futures_util::future::try_join;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::naming::check_name;
use super::owner::{IAM_TYPE, Owner};
use super::policy::{Document, meaning};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_policy",
    former_names: &[],
    summary: "Sets or removes an inline policy of an IAM role, user or group.",
    notes: &["A new document replaces the old one in one call, so there is no moment without either."],
    options: Options::OPTIONS,
    returns: &[
        ("policy_names", "The names of all its inline policies."),
        ("role_name", "With `iam_type: role`: its name."),
        ("user_name", "With `iam_type: user`: its name."),
        ("group_name", "With `iam_type: group`: its name."),
    ],
    permissions: &[
        Permission::needed(&iam::LIST_ROLE_POLICIES, "a role"),
        Permission::needed(&iam::GET_ROLE_POLICY, "a role"),
        Permission::needed(&iam::PUT_ROLE_POLICY, "setting a role's policy"),
        Permission::needed(&iam::DELETE_ROLE_POLICY, "removing a role's policy"),
        Permission::needed(&iam::LIST_USER_POLICIES, "a user"),
        Permission::needed(&iam::GET_USER_POLICY, "a user"),
        Permission::needed(&iam::PUT_USER_POLICY, "setting a user's policy"),
        Permission::needed(&iam::DELETE_USER_POLICY, "removing a user's policy"),
        Permission::needed(&iam::LIST_GROUP_POLICIES, "a group"),
        Permission::needed(&iam::GET_GROUP_POLICY, "a group"),
        Permission::needed(&iam::PUT_GROUP_POLICY, "setting a group's policy"),
        Permission::needed(&iam::DELETE_GROUP_POLICY, "removing a group's policy"),
    ],
    example: "\
- amazon.aws.iam_policy:
    iam_type: role
    iam_name: storefront-task
    policy_name: uploads
    policy_json:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: \"arn:aws:s3:::uploads/*\"}

- amazon.aws.iam_policy:
    iam_type: user
    iam_name: releases
    policy_name: deploy
    policy_json:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Action: ecs:UpdateService, Resource: \"*\"}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        iam_type: String = IAM_TYPE,
        /// The name of the role, user or group.
        iam_name: String,
        /// The policy's name.
        policy_name: String,
        /// Whether the policy should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The policy, which a new one needs. It is compared by meaning: order and lists of one
        /// do not count.
        policy_json: Option<String> as (Kind::Json),
        /// Change nothing if another of its inline policies says the same.
        skip_duplicates: bool => default("false"),
    }
}

const DOCUMENT: &str = "PolicyDocument";
/// The name of another policy that says what the task wants.
const DUPLICATE: &str = "Duplicate";

struct Inline {
    owner: Owner,
    name: String,
    state: State,
    document: Option<Document>,
    skips_duplicates: bool,
    /// The names of the owner's other policies, as last read.
    others: RefCell<BTreeSet<String>>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { iam_type, iam_name, policy_name, state, policy_json, skip_duplicates } =
        arguments.parse()?;
    check_name("policy_name", &policy_name, 128)?;
    let given = policy_json.as_deref().filter(|_| state == State::Present);
    let inline = Inline {
        owner: Owner::new(&iam_type, iam_name)?,
        name: policy_name,
        state,
        document: Document::given("policy_json", given)?,
        skips_duplicates: skip_duplicates,
        others: RefCell::default(),
    };
    drive(context, &inline).await
}

impl Inline {
    async fn names(&self, reader: &Reader<'_>) -> Result<Vec<String>> {
        let Owner { kind, name } = &self.owner;
        if self.state == State::Present && reader.foreseen(kind.thing, name).is_none() {
            return reader.read_all(kind.list, self.owner.identity()).await;
        }
        Ok(reader.find_all(kind.list, self.owner.identity()).await?.unwrap_or_default())
    }

    async fn duplicate(&self, reader: &Reader<'_>, wanted: &Value) -> Result<Option<String>> {
        let names = self.others.borrow().clone();
        let reads = names.iter().map(|name| self.owner.document(reader, name));
        let documents = side_by_side(reads.collect()).await?;
        let meanings = documents.into_iter().map(members).map(meaning);
        Ok(names.into_iter().zip(meanings).find(|(_, it)| it == wanted).map(|(name, _)| name))
    }
}

impl Driven for Inline {
    fn describe(&self) -> Description {
        let Owner { kind, name } = &self.owner;
        let name = format!("{} of {} {name}", self.name, kind.word);
        Description::new("policy", &name, Thing::InlinePolicy, self.owner.identity_of(&self.name))
            .living(self.state, kind.put, kind.delete)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let (names, own) =
            try_join(self.names(reader), self.owner.document(reader, &self.name)).await?;
        let is_other = |name: &String| !name.eq_ignore_ascii_case(&self.name);
        self.others.replace(names.into_iter().filter(is_other).collect());
        let own = meaning(members(own));
        let wanted = self.document.as_ref().map(|it| &it.meaning);
        let duplicate = match wanted.filter(|wanted| self.skips_duplicates && **wanted != own) {
            Some(wanted) => self.duplicate(reader, wanted).await?,
            None => None,
        };
        let shown = given(json!({DOCUMENT: own, DUPLICATE: duplicate}));
        Ok((!shown.is_empty()).then(|| Held::new(shown)))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (shown, duplicate) = (held.member(DOCUMENT), held.member(DUPLICATE).as_str());
        refuse_if(!held.exists() && self.document.is_none(), "A new policy needs `policy_json`")?;
        let wanted = self.document.as_ref().filter(|_| duplicate.is_none());
        let warning = duplicate.filter(|_| !shown.is_null()).map(|other| {
            let name = &self.name;
            format!(
                "{other} says what the task wants, so `skip_duplicates` leaves {name} as it is."
            )
        });
        let field = Field::new("policy_json", shown.clone(), wanted.map(|it| it.meaning.clone()))
            .sent_as(json!({DOCUMENT: wanted.map(|it| &it.text)}))
            .set_by(self.owner.kind.put)
            .warning(warning);
        Ok(vec![field])
    }

    async fn finish(&self, context: &Context<'_>, _: &Held) -> Result<()> {
        // It goes with its owner, so a later task must be able to believe that it is gone.
        context.doubts().unmade(Thing::InlinePolicy, &self.describe().name);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        let mut names = self.others.take();
        names.extend(
            (after.exists() && !after.member(DOCUMENT).is_null()).then(|| self.name.clone()),
        );
        self.owner.report(context);
        context.report("policy_names", Vec::from_iter(names));
    }
}
