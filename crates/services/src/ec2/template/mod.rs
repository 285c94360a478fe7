//! The `ec2_launch_template` module.

mod data;
pub(crate) mod info;
mod options;
mod resource;
pub(crate) mod view;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use options::Options;
use resource::Template;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_launch_template",
    former_names: &[],
    summary: "Creates a launch template, adds a version to it, or deletes it or some of its versions.",
    notes: &[
        "A version is added only if it would differ from the latest one. It takes the settings that the task leaves out from `source_version`.",
        "A mapping such as `placement` is compared by the keys that the task gives. A list is compared whole, in any order.",
        "Nothing that was launched from the template changes. To replace a group's instances, use `autoscaling_instance_refresh`.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("template", "The template, with snake-case keys such as `launch_template_id`, and `tags` as a mapping. In check mode a new one has a stand-in id."),
        ("versions", "All of its versions, oldest first, each with its `launch_template_data`. They take one call for every 200."),
        ("latest_template", "The latest of those."),
        ("default_template", "The default one."),
        ("latest_version", "The latest version's number."),
        ("default_version", "The default version's number."),
        ("deleted_template", "With `state: absent`: the template that was deleted, or an empty mapping."),
        ("deleted_versions", "With `state: absent`: the versions that were deleted, apart from the default one of a deleted template."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_LAUNCH_TEMPLATES, "always"),
        Permission::needed(&ec2::DESCRIBE_LAUNCH_TEMPLATE_VERSIONS, "always"),
        Permission::needed(&ec2::CREATE_LAUNCH_TEMPLATE, "creating"),
        Permission::needed(&ec2::CREATE_LAUNCH_TEMPLATE_VERSION, "changing a setting"),
        Permission::needed(&ec2::MODIFY_LAUNCH_TEMPLATE, "changing the default version"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
        Permission::needed(&ec2::DELETE_LAUNCH_TEMPLATE, "`state: absent`"),
        Permission::needed(&ec2::DELETE_LAUNCH_TEMPLATE_VERSIONS, "`versions_to_delete`"),
    ],
    example: "\
- amazon.aws.ec2_launch_template:
    template_name: web
    image_id: ami-0123456789abcdef0
    instance_type: t3.micro
    security_group_ids: [sg-0123456789abcdef0]
    metadata_options: {http_tokens: required}
    tags: {team: shop}

- amazon.aws.ec2_launch_template:
    template_name: web
    instance_type: t3.small
    block_device_mappings:
      - {device_name: /dev/xvda, ebs: {volume_size: 30, encrypted: true}}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    drive(context, &Template::new(arguments.parse()?)?).await
}
