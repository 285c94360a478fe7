//! RDS.

pub(crate) mod events;
pub(crate) mod inquiry;
pub(crate) mod instance;
pub(crate) mod instance_info;
pub(crate) mod subnet_group;
mod view;

use settle_engine::prelude::*;
use settle_wire::api::rds;

const TAGGING: Tagging =
    Tagging { add: &rds::ADD_TAGS_TO_RESOURCE, remove: &rds::REMOVE_TAGS_FROM_RESOURCE };
