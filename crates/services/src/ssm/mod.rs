//! Systems Manager: the `ssm_parameter` module.

pub(crate) mod lookup;
mod parameter;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::ssm;

use crate::kms;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ssm_parameter",
    former_names: &["aws_ssm_parameter_store"],
    summary: "Creates, changes or deletes a parameter in Systems Manager's Parameter Store.",
    notes: &["An option that is left out is not managed. The value is never printed or returned, whatever its type, and the diff says only that it changes."],
    options: Options::OPTIONS,
    returns: &[
        ("parameter_metadata", "With `state: present`: the parameter as DescribeParameters gives it, in snake case, with `tags` as a mapping. In check mode a new one has `name`, `arn` and `type`."),
        ("response", "`Version` and `Tier`, if the task wrote a new version. Otherwise it is empty."),
    ],
    permissions: &[
        Permission::needed(&ssm::GET_PARAMETER, "always"),
        Permission::needed(&ssm::DESCRIBE_PARAMETERS, "`state: present`"),
        Permission::needed(&ssm::PUT_PARAMETER, "creating and changing"),
        Permission::needed(&ssm::DELETE_PARAMETER, "`state: absent`"),
        Permission::needed(&ssm::ADD_TAGS_TO_RESOURCE, "`tags`"),
        Permission::needed(&ssm::REMOVE_TAGS_FROM_RESOURCE, "`purge_tags`"),
        Permission::optional(&ssm::LIST_TAGS_FOR_RESOURCE, "comparing and returning tags"),
        kms::PERMISSION,
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.ssm_parameter:
    name: /shop/api-key
    string_type: SecureString
    description: The payment provider's key
    value: correct-horse-battery
    tags: {team: web}

- community.aws.ssm_parameter:
    name: /shop/session-key
    string_type: SecureString
    description: Signs the shop's cookies
    value: another-long-password
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The parameter's name.
        name: String,
        /// Whether the parameter should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// Its value, which a new one needs.
        value: Option<String> => secret(),
        /// Its type. Without it, a new one is a `String`.
        string_type: Option<String>
            => aliases(&["type"]).choices(&["String", "StringList", "SecureString"]),
        /// The KMS key of a `SecureString`: an ARN, an id or `alias/NAME`. Without it, a new one
        /// gets `alias/aws/ssm`.
        key_id: Option<String>,
        /// A note on the parameter.
        description: Option<String>,
        /// Its tier. Without it, a new one is `Standard`. An `Advanced` one cannot go back.
        tier: Option<String> => choices(&["Standard", "Advanced", "Intelligent-Tiering"]),
        /// When a parameter that exists is written: if it differs, on each run, or never. `never`
        /// leaves its tags alone too.
        overwrite_value: String => default("changed").choices(&["never", "changed", "always"]),
        /// Whether a `SecureString` is decrypted to compare it. If not, each run writes `value`.
        decryption: bool => default("true"),
        /// The parameter's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    // After a colon, GetParameter reads a version or a label.
    let is_name = !options.name.is_empty() && !options.name.contains(':');
    refuse_if(!is_name, "`name` must be a parameter's name, with no ARN, version or label")?;
    let is_blank = options.state == State::Present && options.value.as_deref() == Some("");
    refuse_if(is_blank, "`value` is empty, which Parameter Store does not allow")?;
    options.key_id = filled(options.key_id);
    drive(context, &options).await
}
