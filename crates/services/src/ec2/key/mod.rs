//! The `ec2_key` module.

mod calls;
mod file;
mod make;
mod material;
mod resource;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use material::Material;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_key",
    former_names: &[],
    summary: "Creates, imports, replaces or deletes an EC2 key pair.",
    notes: &[
        "Without `key_material`, AWS makes the pair and gives its private key once: in `file_name`, or else in `key.private_key`. It is [masked in print](../secrets.md). If AWS's reply is lost, the task fails, names the key pair, and deletes nothing.",
        "EC2 replaces a key only by deleting it first. So new `key_material` is first imported under a trial name, `ansible-` and a random part, which is deleted at once. If the replacement fails all the same, the old public key is imported again.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("key", "`name`, `id`, `fingerprint`, `type` and `tags`, and `private_key` if AWS has just made one and there is no `file_name`. Null with `state: absent`, and when check mode predicts a new key."),
        ("msg", "`key pair created`, `key pair updated`, `key pair already exists`, `key deleted` or `key did not exist`."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_KEY_PAIRS, "always"),
        Permission::needed(&ec2::CREATE_KEY_PAIR, "a new key, without `key_material`"),
        Permission::needed(&ec2::IMPORT_KEY_PAIR, "`key_material`, and putting an old key back"),
        Permission::needed(&ec2::DELETE_KEY_PAIR, "deleting and replacing"),
        Permission::needed(&ec2::CREATE_TAGS, "setting tags"),
        Permission::needed(&ec2::DELETE_TAGS, "removing tags"),
    ],
    example: "\
- amazon.aws.ec2_key:
    name: deploy
    key_material: \"{{ lookup('file', 'deploy.pub') }}\"
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The key pair's name.
        name: String,
        /// Whether the key pair should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The public key to import. A private key is refused, and never sent.
        key_material: Option<String>,
        /// The type of key that AWS makes; its default is `rsa`. Not with `key_material`.
        key_type: Option<String> => choices(&["rsa", "ed25519"]),
        /// Whether to replace a key pair that differs from `key_material` or `key_type`.
        force: bool => default("true"),
        /// Where to save the private key of a pair that AWS makes. It is written atomically, with
        /// mode 0600. A file that is already there is kept beside it: `deploy.pem` as
        /// `deploy.before-KEY_ID.pem`.
        file_name: Option<String> as (Kind::Path),
        /// The key pair's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// If `tags` is given, remove the tags that it does not have.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.file_name.take_if(|name| name.is_empty());
    if options.name.trim().is_empty() {
        return Err(Finding::refused("`name` is empty"));
    }
    let text =
        options.key_material.take().filter(|it| !it.is_empty() && options.state == State::Present);
    let material = text.as_deref().map(Material::new).transpose()?;
    if material.is_some() && options.key_type.is_some() {
        return Err(Finding::refused("Give only one of `key_material` and `key_type`"));
    }
    if material.is_some() && options.file_name.is_some() {
        context.warn(
            "`file_name` has no effect with `key_material`: there is no private key to save.",
        );
    }
    resource::run(context, options, material).await
}
