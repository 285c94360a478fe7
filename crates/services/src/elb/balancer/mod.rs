//! The `elb_application_lb` and `elb_network_lb` modules.

mod actions;
pub(crate) mod application;
mod asked;
pub(crate) mod inquiry;
mod listeners;
pub(crate) mod network;
mod placement;
mod resource;
mod rules;
mod view;
