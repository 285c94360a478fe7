//! What `ec2_instance` wants instances to be like, and in which state.

use base64::Engine;
use settle_engine::prelude::*;

use super::network::Network;
use crate::ec2::lifecycle::Target;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Goal {
    Present,
    Running,
    Started,
    Stopped,
    Rebooted,
    Restarted,
    #[serde(alias = "absent")]
    Terminated,
}

options! {
    #[derive(Clone)]
    pub(super) struct Template {
        /// Its id.
        pub id: Option<String>,
        /// Its name, in place of `id`.
        pub name: Option<String>,
        /// A number, `$Latest` or `$Default`.
        pub version: Option<String>,
    }
}

/// What the instances should be like. Mappings have AWS's keys, and only those that were given.
#[derive(Clone, Default)]
pub(super) struct Settings {
    pub tags: Tags,
    pub purge_tags: bool,
    pub image: Option<String>,
    pub kernel: Option<String>,
    pub ramdisk: Option<String>,
    pub instance_type: Option<String>,
    pub template: Option<Template>,
    pub market: Option<Map<String, Value>>,
    pub key_name: Option<String>,
    pub user_data: Option<String>,
    /// The user data holds a key or a password that even the result must not have.
    pub has_callback: bool,
    pub profile: Option<String>,
    pub network: Network,
    pub volumes: Vec<Value>,
    pub ebs_optimized: Option<bool>,
    pub placement: Map<String, Value>,
    pub termination_protection: Option<bool>,
    pub shutdown_behavior: Option<String>,
    pub hibernation: Option<bool>,
    pub monitoring: Option<bool>,
    pub cpu_credits: Option<String>,
    pub cpu_options: Map<String, Value>,
    pub metadata: Option<Map<String, Value>>,
    pub licenses: Vec<String>,
    pub additional_info: Option<String>,
}

impl Goal {
    pub fn target(self) -> Target {
        match self {
            Self::Stopped => Target::Stopped,
            Self::Terminated => Target::Terminated,
            _ => Target::Running,
        }
    }

    pub fn restarts(self) -> bool {
        matches!(self, Self::Rebooted | Self::Restarted)
    }

    pub fn ends_running(self) -> bool {
        self.restarts() || matches!(self, Self::Running | Self::Started)
    }

    pub fn awaits_status_checks(self) -> bool {
        matches!(self, Self::Started | Self::Restarted)
    }

    pub fn may_launch(self) -> bool {
        !matches!(self, Self::Stopped | Self::Terminated)
    }

    pub fn disrupts(self) -> bool {
        self.restarts() || !self.may_launch()
    }
}

impl Settings {
    pub fn is_spot(&self) -> bool {
        let is_spot = |market: &Item| market.get("MarketType").is_none_or(|kind| kind == "spot");
        self.market.as_ref().is_some_and(is_spot)
    }

    /// The instance profile, as calls take it.
    pub fn profile(&self) -> Option<Value> {
        let profile = self.profile.as_ref()?;
        Some(json!({if profile.starts_with("arn:") { "Arn" } else { "Name" }: profile}))
    }
}

pub(super) fn encoded(text: &str) -> String {
    base64::engine::general_purpose::STANDARD.encode(text)
}
