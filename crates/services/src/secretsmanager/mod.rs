//! Secrets Manager: the `secretsmanager_secret` module.

pub(crate) mod lookup;
mod replicas;
mod secret;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::secretsmanager;

use crate::iam::policy::parse;
use crate::kms;
use replicas::Replica;
use secret::{Content, Secret};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.secretsmanager_secret",
    former_names: &["aws_secret"],
    summary: "Creates, changes, restores or deletes a secret in Secrets Manager.",
    notes: &[
        "An option that is left out is not managed. The secret's value is never printed or returned, and the diff says only that it changes.",
        "`state: present` restores a secret that is scheduled for deletion. Its value cannot be read until then, so check mode does not compare it.",
        "Set `overwrite: false` for a secret that rotates, or that gets a random value. Otherwise each run puts the task's value back.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("secret", "The secret as DescribeSecret gives it, in snake case, with its tags also as the mapping `tags_dict`. In check mode a new one has `name` and a stand-in `arn`. With `state: absent` it has `arn`, `name` and `deletion_date`, or is a sentence if there was nothing to do."),
    ],
    permissions: &[
        Permission::needed(&secretsmanager::DESCRIBE_SECRET, "always"),
        Permission::needed(&secretsmanager::CREATE_SECRET, "creating"),
        Permission::needed(&secretsmanager::GET_SECRET_VALUE, "comparing the value, unless `overwrite` is false"),
        Permission::needed(&secretsmanager::UPDATE_SECRET, "changing the value, `description` or `kms_key_id`"),
        Permission::needed(&secretsmanager::DELETE_SECRET, "`state: absent`"),
        Permission::needed(&secretsmanager::RESTORE_SECRET, "a secret that is scheduled for deletion"),
        Permission::needed(&secretsmanager::GET_RESOURCE_POLICY, "`resource_policy`"),
        Permission::needed(&secretsmanager::PUT_RESOURCE_POLICY, "`resource_policy`"),
        Permission::needed(&secretsmanager::DELETE_RESOURCE_POLICY, "`resource_policy: {}`"),
        Permission::needed(&secretsmanager::ROTATE_SECRET, "`rotation_lambda`"),
        Permission::needed(&secretsmanager::CANCEL_ROTATE_SECRET, "an empty `rotation_lambda`"),
        Permission::needed(&secretsmanager::REPLICATE_SECRET_TO_REGIONS, "`replica`"),
        Permission::needed(&secretsmanager::REMOVE_REGIONS_FROM_REPLICATION, "`replica`"),
        Permission::needed(&secretsmanager::TAG_RESOURCE, "`tags`"),
        Permission::needed(&secretsmanager::UNTAG_RESOURCE, "`purge_tags`"),
        kms::PERMISSION,
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.secretsmanager_secret:
    name: shop/database
    description: The shop's database password
    secret: correct-horse-battery
    tags: {team: web}

- community.aws.secretsmanager_secret:
    name: shop/payments
    description: The payment provider's key
    secret: another-long-password
    resource_policy:
      Version: \"2012-10-17\"
      Statement:
        - Effect: Allow
          Principal: {AWS: \"210987654321\"}
          Action: secretsmanager:GetSecretValue
          Resource: \"*\"
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The secret's name, or the ARN of one that exists.
        name: String,
        /// Whether the secret should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// Its value. Not with `json_secret`.
        secret: Option<String> => secret(),
        /// Its value, as JSON. The order of its keys and its spacing do not count.
        json_secret: Option<String> as (Kind::Json) => secret(),
        /// Whether the value is stored as text, or as the bytes of that text.
        secret_type: String => default("string").choices(&["binary", "string"]),
        /// If false, a secret that exists keeps its value, description and key.
        overwrite: bool => default("true"),
        /// A note on the secret.
        description: Option<String>,
        /// The KMS key that encrypts it: an ARN, an id or `alias/NAME`.
        kms_key_id: Option<String>,
        /// Who else may use it. It is compared by meaning, and `{}` removes it.
        resource_policy: Option<String> as (Kind::Json),
        /// The ARN of the function that rotates it, first of all at once. Empty text ends rotation.
        rotation_lambda: Option<String>,
        /// With `rotation_lambda`: the days between rotations.
        rotation_interval: u32 => default("30"),
        /// The regions that have a copy. Copies elsewhere are deleted, and the task waits until the
        /// others are in sync. A secret that has copies is deleted only by a task that has this option.
        replica: Option<Vec<Replica>>,
        /// With `state: absent`: the days for which it can be restored, from 7 to 30. With 0 it is
        /// gone at once, and for good.
        recovery_window: u32 => default("30"),
        /// The secret's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_if(options.name.is_empty(), "`name` is empty")?;
    options.kms_key_id = filled(options.kms_key_id);
    if options.state == State::Absent {
        let is_allowed = matches!(options.recovery_window, 0 | 7..=30);
        refuse_if(!is_allowed, "`recovery_window` is 0, or from 7 to 30")?;
        return drive(context, &Secret::new(options, None, None)).await;
    }
    let content = content(&options)?;
    let policy = options.resource_policy.as_deref().map(parse).transpose().map_err(|error| {
        Finding::refused(format!("`resource_policy` is not a JSON object: {error}"))
    })?;
    drive(context, &Secret::new(options, content, policy)).await
}

fn content(options: &Options) -> Result<Option<Content>> {
    let (text, is_json) = match (filled(options.secret.as_ref()), &options.json_secret) {
        (Some(_), Some(_)) => {
            return Err(Finding::refused("`secret` cannot be given with `json_secret`"));
        }
        (Some(text), None) => (text, false),
        (None, Some(text)) if !text.is_empty() => (text, true),
        (None, None) if options.secret.is_none() => return Ok(None),
        _ => {
            let step = "To keep the value that the secret has, leave the option out.";
            return Err(Finding::refused("The secret's value is empty").next_step(step));
        }
    };
    Ok(Some(match options.secret_type.as_str() {
        "binary" => Content { member: "SecretBinary", text: STANDARD.encode(text), is_json: false },
        _ => Content { member: "SecretString", text: text.clone(), is_json },
    }))
}
