//! The `secretsmanager_secret` lookup.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use settle_engine::lookup::{side_by_side, text};
use settle_engine::options::coerce;
use settle_engine::prelude::*;
use settle_wire::api::secretsmanager;

use crate::plugins::leniency::{CHOICES, Leniency, tolerated};

#[rustfmt::skip]
pub(crate) static PLUGIN: Module = Module {
    name: "amazon.aws.secretsmanager_secret",
    former_names: &["aws_secret"],
    summary: "Looks up secrets.",
    notes: &[],
    options: Options::OPTIONS,
    returns: &[("values", "One for each secret that was found."), ("secrets", "Every text in them.")],
    permissions: &[
        Permission::needed(&secretsmanager::GET_SECRET_VALUE, "always"),
        Permission::needed(&secretsmanager::LIST_SECRETS, "`bypath`"),
        Permission::implied("kms:Decrypt", "a secret under a key of your own"),
    ],
    example: "",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Names or ARNs, or with `bypath` the starts of names.
        terms: Vec<String>,
        /// Gives one mapping of the secrets whose names start with a term.
        bypath: bool => default("false"),
        /// Reads each term as `NAME.KEY.KEY`, which leads into the secret's JSON.
        nested: bool => default("false"),
        /// The version to read.
        version_id: Option<String>,
        /// The label of the version to read.
        version_stage: Option<String>,
        /// Gives all the values as one text.
        join: bool => default("false"),
        /// What to do about a secret that is scheduled for deletion.
        on_deleted: Leniency => default("error").choices(CHOICES),
        /// What to do about a secret, or a key in one, that does not exist.
        on_missing: Leniency => default("error").choices(CHOICES),
        /// What to do about one that may not be read.
        on_denied: Leniency => default("error").choices(CHOICES),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let values = if options.bypath {
        vec![options.under_paths(context).await?.into()]
    } else {
        let reads = options.terms.iter().map(|term| options.of_term(context, term));
        let found = side_by_side(reads.collect()).await?.into_iter().flatten();
        found.filter(|value| value != "").collect::<Vec<Value>>()
    };
    let mut secrets = Vec::new();
    values.iter().for_each(|value| collect_texts(value, &mut secrets));
    let values = if options.join && !options.bypath {
        let joined: Option<String> = values.iter().map(Value::as_str).collect();
        let joined =
            joined.ok_or_else(|| Finding::refused("`join` takes only keys that hold text"))?;
        secrets.push(joined.clone());
        vec![joined.into()]
    } else {
        values
    };
    context.report("values", values);
    context.report("secrets", secrets);
    context.report("is_text", !options.bypath);
    Ok(())
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(members) => members.values().for_each(|item| collect_texts(item, texts)),
        _ => {}
    }
}

impl Options {
    async fn under_paths(&self, reader: &Reader<'_>) -> Result<Map<String, Value>> {
        let lists = self.terms.iter().map(|term| {
            let input = json!({"Filters": [{"Key": "name", "Values": [term]}]});
            reader.read_all::<Item>(&secretsmanager::LIST_SECRETS, input)
        });
        let listed = side_by_side(lists.collect()).await?;
        let reads = listed.iter().flatten().map(|secret| async move {
            let name = text(secret, "Name");
            let value = self.read(reader, name, json!({"SecretId": name})).await;
            value.map(|value| (name.to_owned(), Value::from(value)))
        });
        Ok(side_by_side(reads.collect()).await?.into_iter().collect())
    }

    async fn of_term(&self, reader: &Reader<'_>, term: &str) -> Result<Option<Value>> {
        let (name, keys) = match term.split_once('.') {
            _ if !self.nested => (term, None),
            Some((name, keys)) => (name, Some(keys)),
            None => {
                return Err(Finding::refused("With `nested`, a term is NAME.KEY, or NAME.KEY.KEY"));
            }
        };
        let input = given(json!({
            "SecretId": name,
            "VersionId": filled(self.version_id.as_ref()),
            "VersionStage": filled(self.version_stage.as_ref()),
        }));
        let secret = self.read(reader, name, input.into()).await?;
        let Some((secret, keys)) = secret.as_ref().zip(keys) else {
            return Ok(secret.map(Value::from));
        };
        let whole: Value = serde_json::from_str(secret).map_err(|_| {
            Finding::failed(format!("The secret {name} is not JSON, which `nested` needs"))
        })?;
        match keys.split('.').try_fold(&whole, |holder, key| holder.get(key)) {
            Some(value) => Ok(Some(coerce::text(value).map_or_else(|| value.clone(), Value::from))),
            None => {
                let finding = Finding::failed(format!("The secret {name} has no key {keys}"));
                self.on_missing.about(reader, "on_missing", finding)
            }
        }
    }

    async fn read(&self, reader: &Reader<'_>, name: &str, input: Value) -> Result<Option<String>> {
        let is_deleted = |finding: &Finding| {
            finding.refusal().is_some_and(|error| {
                ["marked for deletion", "marked deleted"]
                    .iter()
                    .any(|it| error.message.contains(it))
            })
        };
        let reply = match reader.find::<Item>(&secretsmanager::GET_SECRET_VALUE, input).await {
            Err(finding) if is_deleted(&finding) => {
                self.on_deleted.about(reader, "on_deleted", finding)
            }
            read => tolerated(
                reader,
                read,
                &format!("secret {name}"),
                [self.on_missing, self.on_denied],
            ),
        };
        let Some(reply) = reply? else { return Ok(None) };
        if !reply.contains_key("SecretBinary") {
            return Ok(Some(text(&reply, "SecretString").to_owned()));
        }
        let bytes = STANDARD.decode(text(&reply, "SecretBinary")).ok();
        let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.map(Some).ok_or_else(|| {
            Finding::failed(format!("The secret {name} is binary, and not UTF-8 text"))
        })
    }
}
