//! The flags that decide what of a playbook is loaded, which `settle run` and `settle check` share.

use settle_playbook::Options;

use crate::local::Reach;

#[derive(clap::Args)]
#[group(id = "selection")]
pub struct Arguments {
    /// Set variables, which override all others
    #[arg(short, long = "extra-vars", value_name = "KEY=VALUE|@FILE|JSON")]
    extra_variables: Vec<String>,
    /// Take only the tasks with one of these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out the tasks with one of these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// An INI, YAML or aws_ec2 inventory, a folder of them, or hosts with commas
    #[arg(short, long, alias = "inventory-file")]
    inventory: Vec<String>,
    /// Take only the hosts that match
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// The connection of hosts that name none; only `local` can run modules
    #[arg(short, long)]
    connection: Option<String>,
    /// Run the tasks that do not say otherwise as another user
    #[arg(short, long = "become")]
    becomes: bool,
    /// The user that `become` means [default: root]
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    /// A file that holds a vault password, or a program that prints one
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// The same, with a label
    #[arg(long, value_name = "LABEL@FILE")]
    vault_id: Vec<String>,
    /// Under --sandbox, allow commands and requests too, with the sandbox's endpoint and dummy keys
    #[arg(long, requires = "sandbox")]
    pub allow_commands: bool,
}

impl Arguments {
    pub fn options(self, reach: &Reach) -> Options {
        let trimmed = |tags: &[String]| tags.iter().map(|tag| tag.trim().to_owned()).collect();
        Options {
            extra_variables: self.extra_variables,
            tags: trimmed(&self.tags),
            skip_tags: trimmed(&self.skip_tags),
            inventories: self.inventory,
            becomes: self.becomes,
            become_user: self.become_user,
            limit: self.limit,
            connection: self.connection,
            vault_password_files: self.vault_password_file,
            vault_identities: self.vault_id,
            sandboxed: !matches!(reach, Reach::Anything),
            environment: reach.environment(Default::default()),
            ..Options::default()
        }
    }
}
