//! The `ec2_ami` module.

pub(crate) mod inquiry;
mod options;
mod resource;
mod snapshots;
mod view;

use std::cell::RefCell;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use options::Options;
use resource::Image;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_ami",
    former_names: &[],
    summary: "Makes a machine image of an instance or of snapshots, shares it, or deregisters it.",
    notes: &[
        "It returns when the image is available. One that fails does so with EC2's reason.",
        "An account has one image of a name. If that exists and was made from the same instance or snapshots, it satisfies the task, with a warning. If it was made from others, the task is refused. Only the description, launch permissions and tags can change.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("image_id", "The image's id. In check mode a new one has a stand-in."),
        ("state", "Such as `available`. Beside it are `name`, `description`, `architecture`, `creationDate`, `ownerId`, `is_public`, `root_device_name`, `state_reason` and the image's other properties."),
        ("block_device_mapping", "For each device, its `size`, `snapshot_id`, `volume_type`, `encrypted` and `delete_on_termination`, or its `virtual_name`."),
        ("launch_permissions", "Who else may launch it."),
        ("tags", "Its tags."),
        ("snapshots_deleted", "With `delete_snapshot`: the snapshots that were deleted."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_IMAGES, "always"),
        Permission::needed(&ec2::DESCRIBE_IMAGE_ATTRIBUTE, "`launch_permissions`; other tasks only return them, and warn if they cannot"),
        Permission::needed(&ec2::CREATE_IMAGE, "`instance_id`"),
        Permission::needed(&ec2::REGISTER_IMAGE, "creating without `instance_id`"),
        Permission::needed(&ec2::MODIFY_IMAGE_ATTRIBUTE, "`launch_permissions`, and changing `description`"),
        Permission::needed(&ec2::CREATE_TAGS, "`tags`"),
        Permission::needed(&ec2::DELETE_TAGS, "`purge_tags`"),
        Permission::needed(&ec2::DEREGISTER_IMAGE, "`state: absent`"),
        Permission::needed(&ec2::DELETE_SNAPSHOT, "`delete_snapshot`"),
        Permission::needed(&ec2::DESCRIBE_SNAPSHOTS, "`delete_snapshot`"),
    ],
    example: "\
- amazon.aws.ec2_ami:
    name: web-7
    instance_id: i-0123456789abcdef0
    description: The shop's web server
    tags: {app: web}
  register: baked

- amazon.aws.ec2_ami:
    name: web-7
    instance_id: i-0123456789abcdef0
    description: Released
    launch_permissions: {user_ids: [\"210987654321\"]}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.image_id = filled(options.image_id);
    options.instance_id = filled(options.instance_id);
    options.name = filled(options.name);
    refuse_if(options.image_id.is_none() && options.name.is_none(), "Give `name` or `image_id`")?;
    refuse_if(
        options.tpm_support.is_some() && options.boot_mode.as_deref() != Some("uefi"),
        "`tpm_support` needs `boot_mode: uefi`",
    )?;
    // Only an image that is available can be shared.
    let waits = options.wait.unwrap_or(true) || options.launch_permissions.is_some();
    let image = Image { options, waits, snapshots: RefCell::default() };
    let ending = drive(context, &image).await;
    snapshots::delete(context, &image.snapshots.take(), ending).await
}
