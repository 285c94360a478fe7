//! The `sts_assume_role` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::sts;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.sts_assume_role",
    former_names: &[],
    summary: "Gets temporary credentials for a role.",
    notes: &[
        "It changes nothing in AWS, so it reports no change, and it works in check mode too.",
        "The credentials are [masked in print](../secrets.md), unless a task such as `debug` asks for them.",
        "A new role is denied until it has spread through IAM, so a denial is tried again for a minute, unless the task has an MFA code.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("sts_creds", "`access_key`, `secret_key`, `session_token` and `expiration`."),
        ("sts_user", "The session's `arn` and `assumed_role_id`."),
    ],
    permissions: &[Permission::needed(&sts::ASSUME_ROLE, "always")],
    example: "\
- amazon.aws.sts_assume_role:
    role_arn: arn:aws:iam::123456789012:role/deployer
    role_session_name: release
  register: assumed
  no_log: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

const DENIAL_PAUSE: Duration = Duration::from_secs(8);

options! {
    struct Options {
        /// The role's ARN.
        role_arn: String,
        /// The session's name, which CloudTrail records.
        role_session_name: String,
        /// How long the credentials last: from 900 up to the role's maximum. AWS's default is 3600.
        duration_seconds: Option<u32>,
        /// The id that the role's trust policy asks for.
        external_id: Option<String> => secret(),
        /// A policy that narrows what the session may do, as JSON text or a mapping.
        policy: Option<String> as (Kind::Json),
        /// The ARN or serial number of the caller's MFA device.
        mfa_serial_number: Option<String>,
        /// The code that the device shows. Quote it, to keep leading zeros.
        mfa_token: Option<String> => secret(),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    credentials: Credentials,
    assumed_role_user: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all(deserialize = "PascalCase"))]
struct Credentials {
    #[serde(alias = "AccessKeyId")]
    access_key: String,
    #[serde(alias = "SecretAccessKey")]
    secret_key: String,
    session_token: String,
    expiration: String,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let input = Value::from(given(json!({
        "RoleArn": options.role_arn,
        "RoleSessionName": options.role_session_name,
        "DurationSeconds": options.duration_seconds,
        "ExternalId": options.external_id,
        "Policy": options.policy,
        "SerialNumber": options.mfa_serial_number,
        "TokenCode": options.mfa_token,
    })));
    let has_spread = context.clock().after(Duration::from_secs(Thing::Role.identity().spread));
    let Session { credentials, assumed_role_user } = loop {
        match context.read(&sts::ASSUME_ROLE, input.clone()).await {
            Err(finding) if finding.is_denied() => {
                // A code works once, and repeated wrong ones lock the device out.
                if options.mfa_token.is_some() || context.clock().now() >= has_spread {
                    return Err(finding.further_step(
                        "Check that the role exists, and that its trust policy admits the caller, with any external id or MFA code that it asks for.",
                    ));
                }
                context.progress("sts:AssumeRole is denied; trying again in case the role is new");
                context.pause(DENIAL_PAUSE).await?;
            }
            answer => break answer?,
        }
    };
    context.report("sts_creds", json!(credentials));
    context.report("sts_user", snake_keys(assumed_role_user, &[]));
    Ok(())
}
