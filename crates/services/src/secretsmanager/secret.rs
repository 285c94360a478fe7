//! A secret, as the driver sees it.

use std::cell::{Cell, OnceCell};

use futures_util::future::join3;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::secretsmanager as api;

use super::{Options, replicas};
use crate::iam::policy::{meaning, parse};
use crate::kms;

/// What encrypts a secret that shows no key.
const OWN_KEY: &str = "alias/aws/secretsmanager";
/// Holds what further calls show, among a secret's members.
const PARTS: &str = "parts";
const TAGGING: Tagging = Tagging { add: &api::TAG_RESOURCE, remove: &api::UNTAG_RESOURCE };

/// A value, as Secrets Manager takes it.
pub(super) struct Content {
    pub member: &'static str,
    pub text: String,
    pub is_json: bool,
}

pub(super) struct Secret {
    options: Options,
    content: Option<Content>,
    policy: Option<Map<String, Value>>,
    /// Then the function chooses the value.
    has_rotated: Cell<bool>,
    /// A task that deletes with a recovery window takes a scheduled deletion as done.
    was_scheduled: Cell<bool>,
    deletion_date: OnceCell<Value>,
}

fn is_scheduled(held: &Held) -> bool {
    !held.member("DeletedDate").is_null()
}

fn current_version(held: &Held) -> Option<&str> {
    let is_current =
        |stages: &Value| stages.as_array().is_some_and(|it| it.contains(&json!("AWSCURRENT")));
    let mut versions = held.member("VersionIdsToStages").as_object()?.iter();
    versions.find(|(_, stages)| is_current(stages)).map(|(id, _)| id.as_str())
}

impl Content {
    fn is_met_by(&self, shown: &Value) -> bool {
        let read = |text: &str| serde_json::from_str::<Value>(text).ok().filter(|_| self.is_json);
        shown[self.member].as_str().is_some_and(|text| {
            text == self.text || read(text).is_some_and(|it| Some(it) == read(&self.text))
        })
    }
}

impl Secret {
    pub fn new(
        options: Options,
        content: Option<Content>,
        policy: Option<Map<String, Value>>,
    ) -> Self {
        Self {
            options,
            content,
            policy,
            has_rotated: Cell::new(false),
            was_scheduled: Cell::new(false),
            deletion_date: OnceCell::new(),
        }
    }

    fn compares_value(&self) -> bool {
        self.content.is_some() && self.options.overwrite && !self.has_rotated.get()
    }

    /// Gives null for a part that the task does not manage, and `None` if AWS shows none.
    async fn part(
        &self,
        reader: &Reader<'_>,
        operation: &'static Operation,
        is_managed: bool,
    ) -> Result<Option<Value>> {
        match is_managed {
            true => reader.find(operation, json!({"SecretId": self.options.name})).await,
            false => Ok(Some(Value::Null)),
        }
    }

    fn value_field(&self, held: &Held, content: &Content) -> Field {
        let shown = &held.member(PARTS)["value"];
        let stored = ["SecretString", "SecretBinary"].into_iter().find_map(|it| shown[it].as_str());
        Field::new("secret", stored, Some(content.text.as_str()))
            .taken_as(Likeness::of(content.is_met_by(shown)))
            .sent_in(content.member)
            .set_by(&api::UPDATE_SECRET)
            .secret()
    }

    /// What `overwrite` is about.
    fn contents(&self, held: &Held) -> Vec<Field> {
        let Options { description, kms_key_id, overwrite, .. } = &self.options;
        if held.exists() && !overwrite {
            return Vec::new();
        }
        let is_compared = !held.exists() || (self.compares_value() && !is_scheduled(held));
        let value = self.content.as_ref().filter(|_| is_compared);
        let said = held.member("Description").as_str().unwrap_or_default();
        let settings = [
            Field::new("description", held.exists().then_some(said), description.as_deref())
                .sent_in("Description"),
            held.field("kms_key_id", "KmsKeyId", kms_key_id.as_deref())
                .compared(|_, _| Likeness::of(held.member(PARTS)["has_key"] == true)),
        ];
        let settings = settings.into_iter().map(|it| it.set_by(&api::UPDATE_SECRET));
        value.map(|it| self.value_field(held, it)).into_iter().chain(settings).collect()
    }

    fn policy_field(&self, held: &Held, wanted: &Map<String, Value>) -> Field {
        let text = held.member(PARTS)["policy"]["ResourcePolicy"].as_str().unwrap_or("null");
        let shown = meaning(parse(text).unwrap_or_default());
        Field::new("resource_policy", shown, Some(meaning(wanted.clone())))
            .sent_as(json!({"ResourcePolicy": json!(wanted).to_string()}))
            .set_by(&api::PUT_RESOURCE_POLICY)
            .cleared_if(wanted.is_empty(), &api::DELETE_RESOURCE_POLICY)
    }

    fn rotation_field(&self, held: &Held, function: &str) -> Field {
        let days = self.options.rotation_interval;
        let shown = (*held.member("RotationEnabled") == true).then(|| {
            let days = &held.member("RotationRules")["AutomaticallyAfterDays"];
            json!({"lambda": held.member("RotationLambdaARN"), "interval": days})
        });
        let rules = json!({"AutomaticallyAfterDays": days});
        Field::new("rotation", shown, Some(json!({"lambda": function, "interval": days})))
            .sent_as(json!({"RotationLambdaARN": function, "RotationRules": rules}))
            .set_by(&api::ROTATE_SECRET)
            .cleared_if(function.is_empty(), &api::CANCEL_ROTATE_SECRET)
    }

    fn report_deletion(&self, context: &Context<'_>, before: &Held) {
        let secret: Value = match (before.exists(), self.was_scheduled.get()) {
            (false, false) => "secret does not exist".into(),
            (false, true) => "secret already scheduled for deletion".into(),
            (true, _) => given(json!({"arn": before.id, "name": before.member("Name"), "deletion_date": self.deletion_date.get()})).into(),
        };
        context.report("secret", secret);
    }
}

impl Driven for Secret {
    fn describe(&self) -> Description {
        let Options { name, state, recovery_window, rotation_lambda, .. } = &self.options;
        let deletion = match recovery_window {
            0 => json!({"ForceDeleteWithoutRecovery": true}),
            days => json!({"RecoveryWindowInDays": days}),
        };
        Description {
            id: "ARN",
            // AWS ends the ARN with six characters of its choosing.
            arn: Some(("secretsmanager", format!("secret:{name}-000000"))),
            deletion,
            // A rotation replaces the value, which must have been read back by then.
            in_turn: rotation_lambda.is_some(),
            if_fixed: "Take the region out of `replica` for one run, and then add it again.",
            ..Description::new(
                "secret",
                name,
                Thing::Secret,
                json!({"Name": name, "SecretId": name}),
            )
        }
        .living(*state, &api::CREATE_SECRET, &api::DELETE_SECRET)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let Options { state, recovery_window, kms_key_id, replica, overwrite, .. } = &self.options;
        // The parts are asked for at once, and their errors count only if the secret is in use.
        let (described, value, policy) = join3(
            self.part(reader, &api::DESCRIBE_SECRET, true),
            self.part(reader, &api::GET_SECRET_VALUE, self.compares_value()),
            self.part(reader, &api::GET_RESOURCE_POLICY, self.policy.is_some()),
        )
        .await;
        let Some(described) = described? else { return Ok(None) };
        let mut held = Held::new(members(described));
        held.tags = Some(Tags::deserialize(held.member("Tags")).unwrap_or_default());
        held.born =
            Moment::deserialize(held.member("CreatedDate")).ok().map(|it| it.0.as_millisecond());
        held.revision = held.member("LastChangedDate").as_str().map(str::to_owned);
        if *state == State::Absent {
            self.was_scheduled.set(is_scheduled(&held) && *recovery_window > 0);
            return Ok((!self.was_scheduled.get()).then_some(held));
        }
        let mut parts = json!({});
        if let Some(key) = kms_key_id.as_ref().filter(|_| *overwrite) {
            let shown = filled(held.member("KmsKeyId").as_str()).unwrap_or(OWN_KEY);
            parts["has_key"] = kms::are_one(reader, key, shown).await?.into();
        }
        if !is_scheduled(&held) {
            let unless_scheduled = |part: Result<Option<Value>>| match part {
                Err(it) if it.refusal().is_some_and(|it| it.says("marked for deletion")) => {
                    Ok(None)
                }
                other => other,
            };
            let (value, policy) = (unless_scheduled(value)?, unless_scheduled(policy)?);
            let version = value.as_ref().and_then(|it| it["VersionId"].as_str());
            let agree =
                policy.is_some() && (!self.compares_value() || version == current_version(&held));
            held.condition = match agree {
                true => replicas::condition(replica.as_deref().unwrap_or_default(), &held),
                false => Condition::Busy("AWS does not show all of its last change yet".into()),
            };
            (parts["value"], parts["policy"]) = (value.into(), policy.into());
        }
        held.members.insert(PARTS.into(), parts);
        Ok(Some(held))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let Options { tags, purge_tags, replica, rotation_lambda, .. } = &self.options;
        // A write's reply names the secret, and shows none of its settings.
        if held.exists() && held.tags.is_none() {
            return Ok(Vec::new());
        }
        let mut fields = vec![
            Field::new("scheduled_for_deletion", is_scheduled(held), Some(false))
                .calling(&api::RESTORE_SECRET, json!({})),
        ];
        fields.extend(self.contents(held));
        fields.push(TAGGING.field(held, tags.as_ref(), *purge_tags));
        let policy = self.policy.as_ref().filter(|_| !is_scheduled(held));
        fields.extend(policy.map(|it| self.policy_field(held, it)));
        fields.extend(replica.iter().flat_map(|it| replicas::fields(it, held)));
        fields.extend(rotation_lambda.as_ref().map(|it| self.rotation_field(held, it)));
        Ok(fields)
    }

    fn before_deletion(&self, held: &Held) -> Result<Vec<Field>> {
        let (Options { name, replica, .. }, regions) = (&self.options, replicas::regions(held));
        if replica.is_none() && !regions.is_empty() {
            let cause = format!("The secret {name} has copies in {}", regions.join(", "));
            let step = "To delete them too, at once and for good, set `replica: []`.";
            return Err(Finding::refused(cause).next_step(step));
        }
        Ok(replicas::fields(&[], held))
    }

    async fn write(&self, _: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        self.has_rotated.set(self.has_rotated.get() || write.is(&api::ROTATE_SECRET));
        let reply = write.send().await?;
        if let Some(date) = reply.as_ref().and_then(|it| it.members.get("DeletionDate")) {
            self.deletion_date.get_or_init(|| date.clone());
        }
        Ok(reply)
    }

    fn report(&self, context: &Context<'_>, before: &Held, mut after: Held) {
        if self.options.state == State::Absent {
            return self.report_deletion(context, before);
        }
        if matches!(after.condition, Condition::Foreseen) {
            return context.report("secret", json!({"arn": after.id, "name": self.options.name}));
        }
        if after.exists() {
            after.members.shift_remove(PARTS);
            let is_tagged = after.members.contains_key("Tags");
            let mut secret = snake_keys(after.members, &["VersionIdsToStages"]);
            secret
                .extend(after.tags.filter(|_| is_tagged).map(|it| ("tags_dict".into(), json!(it))));
            context.report("secret", secret);
        }
    }
}
