//! What a task may say about a load balancer of either kind.

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::elbv2;

use super::listeners::Listener;

pub(super) const PROTECTION: &str = "deletion_protection.enabled";

#[rustfmt::skip]
pub(super) const PERMISSIONS: &[Permission] = &[
    Permission::needed(&elbv2::DESCRIBE_LOAD_BALANCERS, "always"),
    Permission::needed(&elbv2::DESCRIBE_LOAD_BALANCER_ATTRIBUTES, "always"),
    Permission::needed(&elbv2::DESCRIBE_TAGS, "`state: present`"),
    Permission::needed(&elbv2::DESCRIBE_LISTENERS, "`state: present`"),
    Permission::needed(&elbv2::DESCRIBE_TARGET_GROUPS, "`TargetGroupName`"),
    Permission::needed(&elbv2::CREATE_LOAD_BALANCER, "creating"),
    Permission::needed(&elbv2::SET_SUBNETS, "changing the subnets"),
    Permission::needed(&elbv2::SET_IP_ADDRESS_TYPE, "changing `ip_address_type`"),
    Permission::needed(&elbv2::MODIFY_LOAD_BALANCER_ATTRIBUTES, "attributes"),
    Permission::needed(&elbv2::CREATE_LISTENER, "`listeners`"),
    Permission::needed(&elbv2::MODIFY_LISTENER, "`listeners`"),
    Permission::needed(&elbv2::DELETE_LISTENER, "`listeners`"),
    Permission::needed(&elbv2::DESCRIBE_LISTENER_CERTIFICATES, "several `Certificates`, or `purge_certificates`"),
    Permission::needed(&elbv2::ADD_LISTENER_CERTIFICATES, "several `Certificates`"),
    Permission::needed(&elbv2::REMOVE_LISTENER_CERTIFICATES, "`purge_certificates`"),
    Permission::needed(&elbv2::ADD_TAGS, "`tags`"),
    Permission::needed(&elbv2::REMOVE_TAGS, "`tags`"),
    Permission::needed(&elbv2::DELETE_LOAD_BALANCER, "`state: absent`"),
    Permission::implied("ec2:DescribeAccountAttributes", "creating"),
    Permission::implied("ec2:DescribeInternetGateways", "creating"),
    Permission::implied("ec2:DescribeVpcs", "creating"),
    Permission::implied("iam:CreateServiceLinkedRole", "an account's first load balancer"),
    READ_ACCOUNT,
];

/// The options of one kind of load balancer: those that both kinds have, and then its own.
macro_rules! balancer_options {
    ($($own:tt)*) => {
        options! {
            struct Options {
                /// The load balancer's name.
                name: String,
                /// Whether it should exist. Its listeners are deleted with it.
                state: State => default("present").choices(&["present", "absent"]),
                /// A new one is `internet-facing` unless this is given. It cannot be changed.
                scheme: Option<String> => choices(&["internet-facing", "internal"]),
                /// The ids of its subnets, each in another zone.
                subnets: Option<Vec<String>>,
                /// The kind of addresses that it has.
                ip_address_type: Option<String> => choices(&["ipv4", "dualstack", "dualstack-without-public-ipv4"]),
                /// Its listeners, which are matched by port.
                listeners: Option<Vec<super::listeners::Listener>>,
                /// Whether to delete the listeners that `listeners` leaves out, if it is given.
                purge_listeners: bool => default("true"),
                /// Whether to remove the certificates that a listener's `Certificates` leaves out.
                purge_certificates: bool => default("false").added(),
                /// Whether AWS refuses to delete it. With `state: absent`, `false` lifts that first.
                deletion_protection: Option<bool>,
                /// Its tags.
                tags: Option<Tags> => aliases(&["resource_tags"]),
                /// Whether to remove the tags that `tags` leaves out, if it is given.
                purge_tags: bool => default("true"),
                /// Whether to wait until it is active.
                wait: bool => default("true"),
                /// Seconds after which the outcome of that wait is unknown. Otherwise 600.
                wait_timeout: Option<u64>,
                $($own)*
            }
        }

        impl Options {
            /// `attributes` are those of its own options, with null for one that is left out.
            fn asked(self, kind: &'static str, mut attributes: Value) -> Asked {
                attributes[super::asked::PROTECTION] = self.deletion_protection.into();
                Asked {
                    kind,
                    name: self.name,
                    state: self.state,
                    scheme: self.scheme,
                    subnets: self.subnets,
                    ip_address_type: self.ip_address_type,
                    listeners: self.listeners,
                    purge_listeners: self.purge_listeners,
                    purge_certificates: self.purge_certificates,
                    attributes: given(attributes),
                    tags: self.tags,
                    purge_tags: self.purge_tags,
                    wait: self.wait.then(|| Duration::from_secs(self.wait_timeout.unwrap_or(600))),
                    subnet_mappings: None,
                    security_groups: None,
                    purge_rules: false,
                }
            }
        }
    };
}
pub(super) use balancer_options;

pub(super) struct Asked {
    /// ELB's `Type`.
    pub kind: &'static str,
    pub name: String,
    pub state: State,
    pub scheme: Option<String>,
    pub subnets: Option<Vec<String>>,
    pub subnet_mappings: Option<Vec<Item>>,
    pub security_groups: Option<Vec<String>>,
    pub ip_address_type: Option<String>,
    pub listeners: Option<Vec<Listener>>,
    pub purge_listeners: bool,
    pub purge_certificates: bool,
    pub purge_rules: bool,
    pub attributes: Item,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    /// How long it may take to become active, if the task waits for that.
    pub wait: Option<Duration>,
}

impl Asked {
    pub fn is_application(&self) -> bool {
        self.kind == "application"
    }

    pub fn each_listener(&self) -> &[Listener] {
        self.listeners.as_deref().unwrap_or_default()
    }

    /// Refuses what AWS would refuse only once the load balancer has been made.
    pub fn check(&self) -> Result<()> {
        let name = &self.name;
        let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        refuse_if(
            !is_plain || !(1..=32).contains(&name.len()) || name.trim_matches('-') != name,
            &format!("`name` must be 1 to 32 letters, digits and inner hyphens, not `{name}`"),
        )?;
        if self.state == State::Absent {
            return Ok(());
        }
        let ports = self.each_listener().iter().map(|it| it.Port);
        if let Some(port) = repeated(ports) {
            return Err(Finding::refused(format!("`listeners` has port {port} twice")));
        }
        self.each_listener().iter().try_for_each(|it| it.check(self.is_application()))
    }
}

pub(super) fn repeated(mut numbers: impl Iterator<Item = u16>) -> Option<u16> {
    let mut seen = std::collections::BTreeSet::new();
    numbers.find(|number| !seen.insert(*number))
}
