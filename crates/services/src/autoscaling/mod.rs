//! EC2 Auto Scaling.

mod activities;
mod capacity;
pub(crate) mod group;
pub(crate) mod inquiry;
pub(crate) mod refresh;
mod view;

pub(crate) use activities::READ_ACTIVITIES;
pub(crate) use capacity::READ_CLASSIC_BALANCERS;
