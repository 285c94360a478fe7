//! The `ec2_ami_info` module.

use settle_engine::prelude::*;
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
    options: Options::OPTIONS,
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

options! {
    struct Options {
        /// Only these images.
        image_ids: Option<Vec<String>> => aliases(&["image_id"]).narrows(),
        /// Only the images of these owners: account ids, or aliases such as `amazon`, or `self`. If
        /// the list mixes those three kinds, an image must match one of each.
        owners: Option<Vec<String>> => aliases(&["owner"]).narrows(),
        /// Only the images that these may launch: account ids, `self` or `all`.
        executable_users: Option<Vec<String>> => aliases(&["executable_user"]).narrows(),
        filters: Option<Item> = FILTERS,
        /// Whether to add `launch_permissions` to the account's own images. It costs a call for
        /// each image.
        describe_image_attributes: bool => default("false"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (mut filters, mut own) = (Filters::given(options.filters)?, false);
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
