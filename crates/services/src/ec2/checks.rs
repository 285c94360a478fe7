//! An instance's status checks, as DescribeInstanceStatus gives them.

use settle_engine::prelude::*;

use super::causes;
use super::view::{StateView, parts};

parts! {
    Checks {
        instance_id: String,
        instance_state: StateView,
        instance_status: Check,
        system_status: Check,
        attached_ebs_status: Check,
        events: Vec<Notice>,
    }
    Check { status: String }
    Notice { code: String, description: String, not_before: String }
}

impl Checks {
    pub fn standing(&self) -> String {
        let (instance, system) = (&self.instance_status.status, &self.system_status.status);
        format!("its instance check is {instance} and its system check {system}")
    }

    /// The two checks that every instance has.
    pub fn is_reachable(&self) -> bool {
        self.instance_status.status == "ok" && self.system_status.status == "ok"
    }

    /// Those two, and that of its volumes if it has one.
    pub fn pass(&self) -> bool {
        self.is_reachable() && self.cause().is_none()
    }

    pub fn cause(&self) -> Option<Cause> {
        let checks = [&self.system_status, &self.attached_ebs_status, &self.instance_status];
        let [system, volumes, instance] = checks.map(|check| &check.status);
        causes::of_checks(&self.instance_id, system, volumes, instance)
    }
}
