//! The `ec2_ami_info` module.

use serde::Deserialize;
use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_engine::lookup::{Detail, Item};
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, Opt};
use settle_wire::api::ec2;

use super::FILTERS;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_ami_info",
    former_names: &["ec2_ami_facts"],
    summary: "Describes machine images, oldest first.",
    notes: &[
        "Anybody can publish an image under any name, so give `owners` when you search by name.",
        "An image that was deregistered is left out. An id that AWS does not know at all fails the task.",
    ],
    options: &[
        Opt::new("image_ids", Kind::List(&Kind::Text), "Only these images.").aliases(&["image_id"]).narrows(),
        Opt::new("owners", Kind::List(&Kind::Text), "Only the images of these owners: account ids, or aliases such as `amazon`, or `self`. If the list mixes those three kinds, an image must match one of each.").aliases(&["owner"]).narrows(),
        Opt::new("executable_users", Kind::List(&Kind::Text), "Only the images that these may launch: account ids, `self` or `all`.").aliases(&["executable_user"]).narrows(),
        FILTERS,
        Opt::new("describe_image_attributes", Kind::Boolean, "Whether to add `launch_permissions` to the account's own images. It costs a call for each image.").default("false"),
    ],
    returns: &[("images", "The images, as DescribeImages gives them, with snake-case keys and `tags` as a mapping. They are sorted by `creation_date`, so the last is the newest.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_IMAGES, "always"),
        Permission::needed(&ec2::DESCRIBE_IMAGE_ATTRIBUTE, "`describe_image_attributes`"),
    ],
    example: "\
- amazon.aws.ec2_ami_info:
    owners: [amazon]
    filters: {name: \"al2023-ami-2023.*-x86_64\"}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    image_ids: Option<Vec<String>>,
    owners: Option<Vec<String>>,
    executable_users: Option<Vec<String>>,
    filters: Option<Item>,
    describe_image_attributes: bool,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (mut filters, mut own) = (Filters::given(options.filters.unwrap_or_default())?, false);
    for owner in options.owners.unwrap_or_default() {
        match owner.as_str() {
            "self" => own = true,
            id if id.bytes().all(|digit| digit.is_ascii_digit()) => {
                filters.allow("owner-id", owner)
            }
            _ => filters.allow("owner-alias", owner),
        }
    }
    // Only an image's owner may read its permissions.
    let permissions = Detail::new(&ec2::DESCRIBE_IMAGE_ATTRIBUTE, "ImageId")
        .attribute("launchPermission", "LaunchPermissions")
        .skipped_on("AuthFailure");
    filters
        .lookup(&ec2::DESCRIBE_IMAGES, "ImageId")
        .with("Owners", own.then(|| vec!["self"]))
        .with("ExecutableUsers", options.executable_users.filter(|users| !users.is_empty()))
        .only("ImageIds", options.image_ids.unwrap_or_default(), "images")
        .failing_on("InvalidAMIID.NotFound")
        .detail(options.describe_image_attributes.then_some(permissions))
        .ordered_by("CreationDate")
        .report(context, "images")
        .await
}
