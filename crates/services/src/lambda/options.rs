//! From the options to what is wanted. Every rule is checked before the first call.

use std::collections::BTreeMap;

use settle_engine::context::Caller;
use settle_engine::prelude::*;
use settle_wire::api::lambda;

use super::code::Code;
use super::resource::Wanted;
use super::settings::Settings;
use crate::kms;
use crate::s3::digest::Object;

/// Lambda measures the variables as JSON.
const LARGEST_ENVIRONMENT: usize = 4096;

options! {
    pub(super) struct Options {
        /// The function's name or ARN.
        name: String,
        /// Whether the function should exist.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// The execution role: an ARN, or the name of a role in the caller's account. Required with
        /// `state: present`.
        role: Option<String>,
        /// Such as `python3.13`. Required, with `handler`, unless `image_uri` is given.
        runtime: Option<String>,
        /// The entry point in the code.
        handler: Option<String>,
        /// The path of a zip of the code, of at most 50 MB.
        zip_file: Option<String> => aliases(&["src"]),
        /// The bucket that holds a zip of the code.
        s3_bucket: Option<String>,
        /// The zip's key in `s3_bucket`.
        s3_key: Option<String>,
        /// The version of that object.
        s3_object_version: Option<String>,
        /// A container image in ECR, in place of a zip.
        image_uri: Option<String>,
        /// The instruction set. It is set together with the code, so changing it needs the code
        /// too.
        architecture: Option<String> => aliases(&["architectures"]).choices(&["x86_64", "arm64"]),
        /// A description.
        description: Option<String>,
        /// How many seconds an invocation may take.
        timeout: u32 => default("3"),
        /// Memory, in MB.
        memory_size: u32 => default("128"),
        /// All of the function's variables, of at most 4 KB together.
        environment_variables: Option<BTreeMap<String, String>> => secret(),
        /// The subnets to run in. `[]` takes the function out of its VPC.
        vpc_subnet_ids: Option<Vec<String>>,
        /// The security groups, with `vpc_subnet_ids`.
        vpc_security_group_ids: Option<Vec<String>>,
        /// The queue or topic for events that could not be handled.
        dead_letter_arn: Option<String>,
        /// The ARN of the key that encrypts the variables, or an alias of it. Lambda keeps no key
        /// for a function that has nothing to encrypt, so it then draws a warning.
        kms_key_arn: Option<String>,
        /// Whether X-Ray samples requests.
        tracing_mode: Option<String> => choices(&["Active", "PassThrough"]),
        /// The layers, in order: a later one overwrites the files of an earlier one.
        layers: Option<Vec<Layer>>,
        /// The function's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to remove the tags that `tags` does not name.
        purge_tags: bool => default("true"),
        /// How many seconds each wait may take.
        wait_timeout: u64 => default("600").added(),
    }
}

options! {
    struct Layer {
        /// The ARN of one version of a layer.
        layer_version_arn: Option<String>,
        /// A layer's name or ARN, with `version`.
        layer_name: Option<String> => aliases(&["layer_arn"]),
        /// The version of `layer_name`.
        version: Option<u64> => aliases(&["layer_version"]),
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Finding::refused(rule)) }
}

impl Options {
    pub async fn wanted(self, context: &Reader<'_>) -> Result<Wanted> {
        let (name, timeout) = (self.name.clone(), Duration::from_secs(self.wait_timeout));
        let bare = Wanted { name, timeout, is_absent: true, ..Wanted::default() };
        if self.state == State::Absent {
            return Ok(bare);
        }
        self.check()?;
        let code = self.code()?;
        let network = self.vpc_subnet_ids.as_ref().map(|subnets| {
            // Lambda keeps IPv6 on unless told otherwise, and refuses it outside a VPC.
            match subnets.is_empty() {
                true => json!({"SubnetIds": [], "SecurityGroupIds": [], "Ipv6AllowedForDualStack": false}),
                false => json!({"SubnetIds": subnets, "SecurityGroupIds": self.vpc_security_group_ids}),
            }
        });
        let key = match filled(self.kms_key_arn.as_deref()) {
            Some(key) => Some(kms::resolve(context, key).await?),
            None => self.kms_key_arn.clone(),
        };
        let settings = given(json!({
            "Role": self.role_arn(context).await?,
            "Runtime": filled(self.runtime.as_deref()),
            "Handler": filled(self.handler.as_deref()),
            "Description": self.description,
            "Timeout": self.timeout,
            "MemorySize": self.memory_size,
            "Environment": self.environment_variables.as_ref().map(|all| json!({"Variables": all})),
            "VpcConfig": network,
            "DeadLetterConfig": self.dead_letter_arn.as_ref().map(|arn| json!({"TargetArn": arn})),
            "KMSKeyArn": key,
            "TracingConfig": self.tracing_mode.as_ref().map(|mode| json!({"Mode": mode})),
            "Layers": self.layer_arns(context).await?,
        }));
        let (settings, blanks) = Settings(settings).without_blanks();
        Ok(Wanted {
            is_absent: false,
            settings,
            blanks,
            code,
            architecture: self.architecture,
            tags: self.tags,
            purge_tags: self.purge_tags,
            ..bare
        })
    }

    fn check(&self) -> Result<()> {
        require(filled(self.role.as_deref()).is_some(), "`state: present` needs a `role`")?;
        match (
            filled(self.image_uri.as_deref()),
            filled(self.runtime.as_deref()),
            filled(self.handler.as_deref()),
        ) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => Ok(()),
            (Some(_), ..) => {
                Err(Finding::refused("`image_uri` goes with neither `runtime` nor `handler`"))
            }
            (None, ..) => Err(Finding::refused(
                "`state: present` needs `runtime` and `handler`, or `image_uri`",
            )),
        }?;
        let paired = match (&self.vpc_subnet_ids, &self.vpc_security_group_ids) {
            (Some(subnets), groups) => subnets.is_empty() || groups.is_some(),
            (None, groups) => groups.is_none(),
        };
        require(paired, "`vpc_subnet_ids` and `vpc_security_group_ids` must be given together")?;
        for Layer { layer_version_arn: arn, layer_name, version } in self.layers.iter().flatten() {
            require(
                matches!(
                    (arn, layer_name, version),
                    (Some(_), None, None) | (None, Some(_), Some(_))
                ),
                "Each of `layers` needs either `layer_version_arn`, or `layer_name` and `version`",
            )?;
        }
        self.environment_variables.iter().try_for_each(check_size)
    }

    fn code(&self) -> Result<Option<Code>> {
        let version = filled(self.s3_object_version.as_deref()).map(str::to_owned);
        let object = match (filled(self.s3_bucket.as_deref()), filled(self.s3_key.as_deref())) {
            (Some(bucket), Some(key)) => {
                Some(Object { bucket: bucket.into(), key: key.into(), version })
            }
            (None, None) if version.is_none() => None,
            _ => return Err(Finding::refused("Code in S3 needs both `s3_bucket` and `s3_key`")),
        };
        match (filled(self.zip_file.as_deref()), object, filled(self.image_uri.as_deref())) {
            (Some(path), None, None) => Code::read(path).map(Some),
            (None, Some(object), None) => Ok(Some(Code::Object(object))),
            (None, None, Some(uri)) => Ok(Some(Code::Image(uri.into()))),
            (None, None, None) => Ok(None),
            _ => Err(Finding::refused("Give only one of `zip_file`, `s3_bucket` and `image_uri`")),
        }
    }

    async fn role_arn(&self, context: &Reader<'_>) -> Result<String> {
        let role = filled(self.role.as_deref()).unwrap_or_default();
        if role.starts_with("arn:") {
            return Ok(role.to_owned());
        }
        let Caller { account, arn } = Caller::read(context).await?;
        let partition = Arn::read(&arn).map_or("aws", |arn| arn.partition);
        Ok(format!("arn:{partition}:iam::{account}:role/{role}"))
    }

    async fn layer_arns(&self, context: &Reader<'_>) -> Result<Option<Vec<String>>> {
        let Some(layers) = &self.layers else { return Ok(None) };
        let mut arns = Vec::new();
        for layer in layers {
            match layer.layer_name.as_deref().zip(layer.version) {
                Some((name, version)) => arns.push(layer_arn(context, name, version).await?),
                None => arns.extend(layer.layer_version_arn.clone()),
            }
        }
        Ok(Some(arns))
    }
}

/// Lambda's own refusal would print every value.
fn check_size(variables: &BTreeMap<String, String>) -> Result<()> {
    let size = json!(variables).to_string().len();
    if size <= LARGEST_ENVIRONMENT {
        return Ok(());
    }
    let mut largest: Vec<_> = variables.iter().collect();
    largest.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    let cause = format!(
        "`environment_variables` takes {size} bytes, and Lambda allows {LARGEST_ENVIRONMENT}"
    );
    Err(Finding::refused(cause)
        .evidence(
            largest.iter().take(3).map(|(name, value)| format!("{name}: {} bytes", value.len())),
        )
        .next_step(
            "Keep large values in Parameter Store or Secrets Manager, and pass their names.",
        ))
}

async fn layer_arn(context: &Reader<'_>, name: &str, number: u64) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Version {
        layer_version_arn: String,
        version: u64,
    }
    let versions: Vec<Version> =
        context.read_all(&lambda::LIST_LAYER_VERSIONS, json!({"LayerName": name})).await?;
    let found = versions.into_iter().find(|version| version.version == number);
    found.map(|version| version.layer_version_arn).ok_or_else(|| {
        Finding::refused(format!("Lambda lists no version {number} of the layer {name}"))
    })
}
