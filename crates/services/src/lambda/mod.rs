//! The `lambda` module.

pub(crate) mod alias;
mod code;
pub(crate) mod info;
pub(crate) mod inquiry;
pub(crate) mod log;
mod options;
pub(crate) mod permission;
mod publication;
mod readiness;
mod resource;
mod settings;
mod statement;
pub mod throttling;
pub(crate) mod view;

use settle_engine::prelude::*;
use settle_wire::api::{ecr, lambda, s3, sts};

use crate::kms;
use options::Options;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.lambda",
    former_names: &[],
    summary: "Creates, updates or deletes a Lambda function, and waits until Lambda has finished.",
    notes: &[
        "The configuration is written first and the code second, with a wait after each. New code is published as a version, which is waited for too. An update that Lambda accepts and then fails to carry out fails the task, although the function stays active on its old code.",
        "Code is compared by its SHA-256: that of the file, of the object in S3, or of the image that the tag names now. An object that S3 holds no SHA-256 for is downloaded to compute one. If the code cannot be read, it is deployed, with a warning.",
        "An option that is left out and has no default is not managed. An empty `environment_variables`, `vpc_subnet_ids` or `dead_letter_arn` removes the setting. An empty `description`, `kms_key_arn` or `layers` removes nothing.",
        "An idle function is `Inactive` until it is next invoked. That draws a warning, and no wait.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("configuration", "The function's configuration, with snake-case keys, those of its variables too. `function_arn` never has a version in it. `version` is the number that this task published, or else `$LATEST`."),
        ("code", "Where the code is."),
        ("tags", "The tags, as a mapping."),
        ("concurrency", "The reserved concurrency, if the function has any."),
    ],
    permissions: &[
        Permission::needed(&lambda::GET_FUNCTION, "always"),
        Permission::needed(&lambda::CREATE_FUNCTION, "creating"),
        Permission::needed(&lambda::UPDATE_FUNCTION_CONFIGURATION, "updating"),
        Permission::needed(&lambda::UPDATE_FUNCTION_CODE, "updating"),
        Permission::needed(&lambda::DELETE_FUNCTION, "`state: absent`"),
        Permission::needed(&lambda::LIST_TAGS, "`tags`"),
        Permission::needed(&lambda::TAG_RESOURCE, "`tags`"),
        Permission::needed(&lambda::UNTAG_RESOURCE, "`tags`"),
        Permission::needed(&lambda::LIST_LAYER_VERSIONS, "`layer_name`"),
        Permission::needed(&sts::GET_CALLER_IDENTITY, "a `role` by name, and in check mode a new function's ARN"),
        Permission::implied("iam:PassRole", "`role`"),
        Permission::implied("lambda:GetLayerVersion", "`layers`"),
        Permission::implied("s3:GetObject", "deploying code from S3"),
        Permission::implied("s3:GetObjectVersion", "`s3_object_version`"),
        Permission::implied("ec2:DescribeSecurityGroups", "`vpc_subnet_ids`"),
        Permission::implied("ec2:DescribeSubnets", "`vpc_subnet_ids`"),
        Permission::implied("ec2:DescribeVpcs", "`vpc_subnet_ids`"),
        Permission::implied("ec2:GetSecurityGroupsForVpc", "`vpc_subnet_ids`"),
        Permission::implied("ecr:BatchGetImage", "`image_uri`"),
        Permission::implied("ecr:GetDownloadUrlForLayer", "`image_uri`"),
        Permission::implied("ecr:GetRepositoryPolicy", "`image_uri`"),
        Permission::implied("ecr:SetRepositoryPolicy", "`image_uri`"),
        Permission::implied("kms:CreateGrant", "`kms_key_arn`"),
        Permission::implied("kms:Encrypt", "`kms_key_arn`"),
        Permission::optional(&lambda::LIST_VERSIONS_BY_FUNCTION, "noticing that the newest version failed, and naming a new one after a lost reply"),
        Permission::optional(&s3::HEAD_OBJECT, "finding the checksum of code in S3"),
        Permission::optional(&s3::GET_OBJECT, "computing the checksum of code in S3"),
        Permission::optional(&ecr::DESCRIBE_IMAGES, "telling whether an image's tag has moved"),
        kms::PERMISSION,
    ],
    example: "\
- amazon.aws.lambda:
    name: thumbnails
    role: thumbnails
    runtime: python3.13
    handler: main.handle
    zip_file: build/thumbnails.zip
    environment_variables: {BUCKET: pictures}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    drive(context, &options.wanted(context).await?).await
}
