//! The lookups and inventory plugins of playbooks. Each is declared and run as a module that only
//! reads, and reports `values`.

pub(crate) mod leniency;

use settle_engine::module::Module;

use crate::{ec2, secretsmanager, ssm};

/// These take a lookup's terms in the option `terms`, and report the `secrets` among their values.
pub static LOOKUPS: &[&Module] = &[&secretsmanager::lookup::PLUGIN, &ssm::lookup::PLUGIN];

pub static INVENTORIES: &[&Module] = &[&ec2::inventory::PLUGIN];

pub fn all() -> impl Iterator<Item = &'static Module> {
    LOOKUPS.iter().chain(INVENTORIES).copied()
}
