//! A parameter, as the driver sees it.

use futures_util::future::join3;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_engine::secrets::Secrets;
use settle_wire::api::ssm;

use super::Options;
use crate::kms;

const SECURE: &str = "SecureString";
/// Holds what DescribeParameters does not show, among a parameter's members.
const PARTS: &str = "parts";
const TAGGING: Tagging =
    Tagging { add: &ssm::ADD_TAGS_TO_RESOURCE, remove: &ssm::REMOVE_TAGS_FROM_RESOURCE };

async fn metadata(reader: &Reader<'_>, name: &str) -> Result<Option<Map<String, Value>>> {
    let filters = json!([{"Key": "Name", "Option": "Equals", "Values": [name]}]);
    let input = json!({"ParameterFilters": filters, "MaxResults": 50});
    Ok(reader.first_page(&ssm::DESCRIBE_PARAMETERS, input).await?.pop())
}

impl Options {
    fn identity(&self) -> Value {
        json!({"ResourceType": "Parameter", "ResourceId": self.name})
    }

    /// A value that the task has no use for is not decrypted.
    fn decrypts(&self) -> bool {
        self.decryption && self.state == State::Present && self.overwrite_value != "never"
    }

    async fn stored(&self, reader: &Reader<'_>) -> Result<Option<Value>> {
        let input = json!({"Name": self.name, "WithDecryption": self.decrypts()});
        let Some(mut reply) = reader.find::<Value>(&ssm::GET_PARAMETER, input).await? else {
            return Ok(None);
        };
        let mut parameter = reply["Parameter"].take();
        if parameter["Type"] == SECURE {
            let mut secrets = Secrets::default();
            secrets.add(parameter["Value"].as_str().unwrap_or_default());
            reader.keep_secrets(secrets);
            if !self.decrypts() {
                parameter["Value"].take();
            }
        }
        Ok(Some(parameter))
    }

    fn kind<'a>(&'a self, held: &'a Held) -> &'a str {
        self.string_type.as_deref().or(held.member("Type").as_str()).unwrap_or("String")
    }

    /// Nothing is stored in the clear that the task or the parameter marks as a secret.
    fn check_encryption(&self, held: &Held) -> Result<()> {
        let is_unlisted = held.exists() && held.member("Type").is_null();
        if is_unlisted || self.kind(held) == SECURE {
            return Ok(());
        }
        refuse_if(self.key_id.is_some(), "`key_id` needs `string_type: SecureString`")?;
        if *held.member("Type") == SECURE && self.value.is_none() {
            let cause = format!("The task would store the SecureString {} in the clear", self.name);
            return Err(
                Finding::refused(cause).next_step("Give `value`, or leave `string_type` out.")
            );
        }
        Ok(())
    }

    fn value_field(&self, held: &Held) -> Field {
        let shown = &held.member(PARTS)["value"];
        let field = Field::new("value", shown.clone(), self.value.as_deref());
        let is_unread = shown.is_null() && self.value.is_some();
        let is_forced = self.overwrite_value == "always" && !field.differs();
        let likeness = (held.exists() && (is_unread || is_forced)).then_some(Likeness::Unknown);
        field.taken_as(likeness).sent_in("Value").secret()
    }

    fn tier_field(&self, held: &Held) -> Field {
        let field = held.field("tier", "Tier", self.tier.as_deref());
        match (self.tier.as_deref(), held.member("Tier").as_str()) {
            (Some("Standard"), Some("Advanced")) => field,
            // That is a way to choose one of the two others.
            (Some("Intelligent-Tiering"), Some(_)) => field.taken_as(Likeness::Same),
            _ => field.set_by(&ssm::PUT_PARAMETER),
        }
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let (name, mut identity) = (&self.name, self.identity());
        identity["Name"] = json!(name);
        Description {
            arn: Some(("ssm", format!("parameter/{}", name.trim_start_matches('/')))),
            if_fixed: "Leave `tier` out, or delete the parameter first.",
            ..Description::new("parameter", name, Thing::Parameter, identity)
        }
        .living(self.state, &ssm::PUT_PARAMETER, &ssm::DELETE_PARAMETER)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        if self.state == State::Absent {
            return Ok(self.stored(reader).await?.map(|it| Held::new(members(it))));
        }
        // The rest is asked for at once, and its errors count only if there is a parameter.
        let tags = reader.find::<Value>(&ssm::LIST_TAGS_FOR_RESOURCE, self.identity());
        let tags = reader.optional("read the tags", tags);
        let (stored, listed, tags) =
            join3(self.stored(reader), metadata(reader, &self.name), tags).await;
        let Some(stored) = stored? else { return Ok(None) };
        let (mut listed, tags) = (listed?, tags?);
        // A name of one level is found with or without its slash, but listed only as it was given.
        if let Some(name) =
            stored["Name"].as_str().filter(|it| listed.is_none() && *it != self.name)
        {
            listed = metadata(reader, name).await?;
        }
        let mut held = Held::new(listed.unwrap_or_default());
        if *held.member("Version") != stored["Version"] || matches!(tags, Some(None)) {
            held.condition = Condition::Busy("AWS does not show all of its last change yet".into());
        }
        held.revision = stored["LastModifiedDate"].as_str().map(str::to_owned);
        held.tags = tags.flatten().map(|it| Tags::deserialize(&it["TagList"]).unwrap_or_default());
        let has_key = match (&self.key_id, held.member("KeyId").as_str()) {
            (Some(wanted), Some(shown)) => kms::are_one(reader, wanted, shown).await?,
            _ => false,
        };
        held.members.insert(PARTS.into(), json!({"value": stored["Value"], "has_key": has_key}));
        Ok(Some(held))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        if held.exists() && self.overwrite_value == "never" {
            return Ok(Vec::new());
        }
        self.check_encryption(held)?;
        let (kind, said) = (self.kind(held), held.member("Description").as_str());
        let said = held.exists().then_some(said.unwrap_or_default());
        let key = self.key_id.as_deref().filter(|_| kind == SECURE);
        let written = [
            self.value_field(held),
            held.field("string_type", "Type", Some(kind)),
            Field::new("description", said, self.description.as_deref()).sent_in("Description"),
            held.field("key_id", "KeyId", key)
                .compared(|_, _| Likeness::of(held.member(PARTS)["has_key"] == true)),
        ];
        let mut fields = Vec::from(written.map(|it| it.set_by(&ssm::PUT_PARAMETER)));
        fields.push(self.tier_field(held));
        let has_value = self.value.is_some() || !held.member(PARTS)["value"].is_null();
        if !has_value && fields.iter().any(Field::differs) {
            let cause = format!("The parameter {} cannot be written without `value`", self.name);
            return Err(Finding::refused(cause));
        }
        fields.push(TAGGING.field(held, self.tags.as_ref(), self.purge_tags));
        Ok(fields)
    }

    /// PutParameter writes a whole version, so what does not change is sent too.
    async fn write(&self, _: &Context<'_>, mut write: Write<'_>) -> Result<Option<Held>> {
        let held = write.held;
        if write.is(&ssm::PUT_PARAMETER) {
            let (kind, tier) = (self.kind(held), held.member("Tier").as_str());
            let kept = given(json!({
                "Overwrite": held.exists(), "Type": kind, "Value": held.member(PARTS)["value"],
                "Tier": self.tier.as_deref().or(tier).unwrap_or("Standard"),
                "KeyId": (kind == SECURE).then(|| held.member("KeyId")),
                "Description": held.member("Description"), "DataType": held.member("DataType"),
                "AllowedPattern": held.member("AllowedPattern"),
            }));
            write.input = kept.into_iter().chain(write.input).collect();
        }
        write.send().await
    }

    fn report(&self, context: &Context<'_>, before: &Held, mut after: Held) {
        let version = |it: &Held| it.member("Version").clone();
        let is_written = after.exists() && version(&after) != version(before);
        let response = json!({"Version": version(&after), "Tier": after.member("Tier")});
        context.report("response", if is_written { response } else { json!({}) });
        if matches!(after.condition, Condition::Foreseen) {
            let foreseen = json!({"name": self.name, "arn": after.id, "type": self.kind(&after)});
            context.report("parameter_metadata", foreseen);
        } else if after.exists() && self.state == State::Present {
            after.members.shift_remove(PARTS);
            context.report("parameter_metadata", snake_keys(after.with_tags("Tags"), &["Tags"]));
        }
    }
}
