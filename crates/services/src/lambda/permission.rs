//! The `lambda_policy` module.

use settle_engine::prelude::*;
use settle_wire::api::lambda;

use super::alias::check_word;
use super::statement::Statement;
use crate::iam::policy::parse;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.lambda_policy",
    former_names: &[],
    summary: "Adds, replaces or removes one statement in a Lambda function's resource policy.",
    notes: &[
        "A statement is set as a whole, so a source that is left out is no longer asked for.",
        "Lambda cannot change a statement. So that no call is denied meanwhile, the task adds the new one under the id `ID-settle-interim`, replaces the old one, and removes the interim one. If it is stopped halfway, the next run finishes.",
    ],
    options: Options::OPTIONS,
    returns: &[("ansible_facts", "`lambda_policy_action`: `added`, `updated`, `deleted` or `none`."), ("statement_id", "The statement's id.")],
    permissions: &[
        Permission::needed(&lambda::GET_POLICY, "always"),
        Permission::needed(&lambda::ADD_PERMISSION, "adding or replacing"),
        Permission::needed(&lambda::REMOVE_PERMISSION, "replacing, and `state: absent`"),
    ],
    example: "\
- amazon.aws.lambda_policy:
    function_name: thumbnails
    statement_id: uploads
    action: lambda:InvokeFunction
    principal: s3.amazonaws.com
    source_arn: arn:aws:s3:::uploads
    source_account: \"123456789012\"

- amazon.aws.lambda_policy:
    function_name: thumbnails
    statement_id: partner
    action: lambda:InvokeFunction
    principal: \"210987654321\"
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The function's name or ARN.
        function_name: String => aliases(&["lambda_function_arn", "function_arn"]),
        /// The statement's id.
        statement_id: String => aliases(&["sid"]),
        /// Whether the statement should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// What it allows, such as `lambda:InvokeFunction`.
        action: String,
        /// To whom: a service such as `s3.amazonaws.com`, an account's id, the ARN of a role or a
        /// user, or `*`.
        principal: String,
        /// Only on behalf of this resource.
        source_arn: Option<String>,
        /// Only on behalf of this account's resources.
        source_account: Option<String>,
        /// Only with this token of an Alexa skill. Not with `source_arn` or `source_account`.
        event_source_token: Option<String>,
        /// The alias whose policy it is. Not with `version`.
        alias: Option<String>,
        /// The version whose policy it is. 0 means the function's own.
        version: Option<u64>,
    }
}

/// The members of what is held: the statement itself, and the one that stands in for it.
const OWN: &str = "Own";
const INTERIM: &str = "Interim";

struct Grant {
    function: String,
    qualifier: Option<String>,
    id: String,
    state: State,
    wanted: Statement,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (action, principal) = (options.action, options.principal);
    let [source_arn, source_account, event_source_token] =
        [options.source_arn, options.source_account, options.event_source_token].map(filled);
    refuse_if(options.function_name.is_empty(), "`function_name` is empty")?;
    check_word("statement_id", &options.statement_id, 100)?;
    let (alias, version) = (filled(options.alias), options.version.filter(|it| *it > 0));
    refuse_if(alias.is_some() && version.is_some(), "Give only one of `alias` and `version`")?;
    refuse_if(
        event_source_token.is_some() && (source_arn.is_some() || source_account.is_some()),
        "`event_source_token` cannot be given with `source_arn` or `source_account`",
    )?;
    let wanted = Statement { action, principal, source_arn, source_account, event_source_token };
    let grant = Grant {
        function: options.function_name,
        qualifier: alias.or(version.map(|it| it.to_string())),
        id: options.statement_id,
        state: options.state,
        wanted,
    };
    drive(context, &grant).await
}

/// A step that the diff leaves out, since nothing of it remains.
fn step(name: &str, is_due: bool, call: &'static Operation, input: Value) -> Field {
    Field::new(name, Value::Null, None::<Value>)
        .taken_as(Likeness::of(!is_due))
        .calling(call, input)
}

impl Grant {
    fn address(&self) -> Value {
        given(json!({"FunctionName": self.function, "Qualifier": self.qualifier})).into()
    }

    fn interim_id(&self) -> String {
        format!("{:.80}-settle-interim", self.id)
    }

    fn removal(&self, name: &str, is_due: bool, id: &str) -> Field {
        step(name, is_due, &lambda::REMOVE_PERMISSION, json!({"StatementId": id}))
    }

    fn is_wrong(&self, held: &Held, member: &str) -> bool {
        Statement::shown(held.member(member)).is_some_and(|it| it != self.wanted.normal())
    }
}

impl Driven for Grant {
    fn describe(&self) -> Description {
        let qualifier = self.qualifier.as_ref().map(|it| format!(":{it}")).unwrap_or_default();
        let name = format!("{} of {}{qualifier}", self.id, self.function);
        let mut identity = self.address();
        identity["StatementId"] = self.id.as_str().into();
        Description::new("statement", &name, Thing::FunctionPolicy, identity).living(
            self.state,
            &lambda::ADD_PERMISSION,
            &lambda::REMOVE_PERMISSION,
        )
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let reply = reader.find::<Value>(&lambda::GET_POLICY, self.address()).await?;
        let Some(reply) = reply else { return Ok(None) };
        let policy = parse(reply["Policy"].as_str().unwrap_or("{}")).map_err(|error| {
            Finding::failed(format!("The function's policy cannot be read: {error}"))
        })?;
        let all = policy.get("Statement").and_then(Value::as_array);
        let named = |id: &str| all.into_iter().flatten().find(|it| it["Sid"] == id);
        let (own, interim) = (named(&self.id), named(&self.interim_id()));
        let mut held = Held::new(given(json!({OWN: own, INTERIM: interim})));
        if own.is_none() {
            // Then that is what a deletion has to remove.
            held.identity = json!({"StatementId": self.interim_id()});
        }
        Ok((!held.members.is_empty()).then_some(held))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (interim, has_interim) = (self.interim_id(), !held.member(INTERIM).is_null());
        let is_replaced = self.is_wrong(held, OWN);
        let is_leftover = is_replaced && self.is_wrong(held, INTERIM);
        let needs_interim = is_replaced && (is_leftover || !has_interim);
        let lost = Statement::other_conditions(held.member(OWN)).into_iter().map(|condition| {
            format!("No option gives the condition on {condition}, so the new statement lacks it.")
        });
        let shown = json!(Statement::shown(held.member(OWN)));
        // The diff shows only one that an earlier run has left.
        let spent = Field::new(
            "interim_statement",
            has_interim.then_some(interim.as_str()),
            Some(Value::Null),
        )
        .taken_as(is_replaced.then_some(Likeness::Different))
        .calling(&lambda::REMOVE_PERMISSION, json!({"StatementId": interim}));
        Ok(vec![
            self.removal("leftover statement", is_leftover, &interim),
            step(
                "interim statement",
                needs_interim,
                &lambda::ADD_PERMISSION,
                self.wanted.input(&interim),
            ),
            self.removal("old statement", is_replaced, &self.id),
            Field::new("statement", shown, Some(json!(self.wanted.normal())))
                .sent_as(given(self.wanted.input(&self.id)))
                .set_by(&lambda::ADD_PERMISSION)
                .warning(lost.filter(|_| is_replaced)),
            spent,
        ])
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let has_both = [OWN, INTERIM].iter().all(|it| held.members.contains_key(*it));
        Ok(vec![self.removal("spent statement", has_both, &self.interim_id())])
    }

    async fn finish(&self, context: &Context<'_>, _: &Held) -> Result<()> {
        // It goes with its function, so a later task must be able to believe that it is gone.
        context.doubts().unmade(Thing::FunctionPolicy, &self.describe().name);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let is_done = context.check_mode() || after.exists() == (self.state == State::Present);
        let was_wrong = self.is_wrong(before, OWN) || !before.member(INTERIM).is_null();
        let action = match self.state {
            _ if !is_done => "none",
            State::Absent if before.exists() => "deleted",
            State::Present if !before.exists() => "added",
            State::Present
                if was_wrong && (context.check_mode() || !self.is_wrong(&after, OWN)) =>
            {
                "updated"
            }
            _ => "none",
        };
        context.report("statement_id", self.id.as_str());
        context.report("ansible_facts", json!({"lambda_policy_action": action}));
    }
}
