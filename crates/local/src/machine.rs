//! The facts about this machine and this user.

use std::collections::HashMap;
use std::ffi::OsStr;

use platform_info::{PlatformInfo, PlatformInfoAPI, UNameAPI};
use serde_json::{Map, Value, json};
use uzers::os::unix::UserExt;

use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

/// The runner calls it for `setup`, so it is not among the steps that a task can name.
pub const FACTS: Step = Step {
    name: "ansible.builtin.setup",
    options: &[&[("resolve", Kind::Switch)]],
    run: |options, task| Box::pin(async { gather(options, task) }),
};

/// The `ID` in os-release, with Ansible's names for the distribution and its family.
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("ubuntu", "Ubuntu", "Debian"),
];

fn text(text: &OsStr) -> String {
    text.to_string_lossy().into_owned()
}

fn gather(options: &Options, task: &Task<'_>) -> Result {
    let platform = PlatformInfo::new().or_cannot("describe", "this machine")?;
    let (system, node) = (text(platform.sysname()), text(platform.nodename()));
    let mut environment = task.environment.clone();
    environment.insert("PWD".into(), text(task.folder.as_os_str()));
    let kernel = json!({
        "env": environment,
        "system": system,
        "kernel": text(platform.release()),
        "kernel_version": text(platform.version()),
        "machine": text(platform.machine()),
        "architecture": text(platform.machine()),
        "userspace_bits": usize::BITS.to_string(),
        "hostname": node.split('.').next(),
        "nodename": node,
    });
    let names = options.switch("resolve", false).then(|| {
        let full = full_name(&node);
        json!({"domain": full.split_once('.').map_or("", |(_, domain)| domain), "fqdn": full})
    });
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let parts = [kernel, names.unwrap_or_default(), user(task), distribution(&system, read)];
    let facts = parts.iter().filter_map(Value::as_object).flatten();
    let known = facts.filter(|(_, value)| !value.is_null());
    let facts: Map<_, _> =
        known.map(|(name, it)| (format!("ansible_{name}"), it.clone())).collect();
    Ok(Outcome::settled(false).with("ansible_facts", facts))
}

fn full_name(node: &str) -> String {
    let address = dns_lookup::lookup_host(node).ok().and_then(|mut all| all.next());
    let found = address.and_then(|address| dns_lookup::lookup_addr(&address).ok());
    match found.filter(|name| name.parse::<std::net::IpAddr>().is_err()) {
        Some(name) if name.contains('.') || !node.contains('.') => name,
        _ => node.to_owned(),
    }
}

/// As in Python, the environment has the first word on the user's name.
fn user(task: &Task<'_>) -> Value {
    let variables = ["LOGNAME", "USER", "LNAME", "USERNAME"].iter();
    let named = variables.filter_map(|name| task.environment.get(*name)).find(|it| !it.is_empty());
    let entry = named.and_then(uzers::get_user_by_name);
    let entry = entry.or_else(|| uzers::get_user_by_uid(uzers::get_current_uid()));
    let entry = entry.as_ref();
    json!({
        "user_id": named.cloned().or(entry.map(|it| text(it.name()))),
        "user_uid": entry.map(|it| it.uid()),
        "user_gid": entry.map(|it| it.primary_group_id()),
        "user_gecos": entry.map(|it| text(it.gecos())),
        "user_dir": entry.map(|it| text(it.home_dir().as_os_str())),
        "user_shell": entry.map(|it| text(it.shell().as_os_str())),
        "real_user_id": uzers::get_current_uid(),
        "effective_user_id": uzers::get_effective_uid(),
        "real_group_id": uzers::get_current_gid(),
        "effective_group_id": uzers::get_effective_gid(),
    })
}

/// Only what Ansible is known to read in the same way. A fact that is left out fails where it is used.
fn distribution(system: &str, read: impl Fn(&str) -> Option<String>) -> Value {
    if system == "Darwin" {
        return json!({"distribution": "MacOSX", "os_family": "Darwin"});
    }
    let release = read("/etc/os-release").unwrap_or_default();
    let pairs = release.lines().filter_map(|line| line.split_once('='));
    let release: HashMap<_, _> =
        pairs.map(|(key, it)| (key, it.trim_matches(['"', '\'']))).collect();
    let get = |key| release.get(key).copied();
    let Some(&(id, name, family)) = DISTRIBUTIONS.iter().find(|it| Some(it.0) == get("ID")) else {
        return Value::Null;
    };
    let version = match id {
        "debian" => get("VERSION_ID").and(read("/etc/debian_version")),
        "arch" | "centos" => None,
        _ => get("VERSION_ID").map(str::to_owned),
    };
    let version = version.as_deref().map(str::trim);
    json!({
        "distribution": name,
        "os_family": family,
        "distribution_version": version,
        "distribution_major_version": version.and_then(|it| it.split('.').next()),
        "distribution_release": get("VERSION_CODENAME").filter(|_| family == "Debian"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_that_is_not_known_gives_no_guess() {
        let facts = |release: &'static str| distribution("Linux", |_| Some(release.into()));
        let ubuntu = facts("ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble");
        let expected = json!({
            "distribution": "Ubuntu",
            "os_family": "Debian",
            "distribution_version": "24.04",
            "distribution_major_version": "24",
            "distribution_release": "noble",
        });
        assert_eq!(ubuntu, expected);
        assert_eq!(facts("ID=nixos\nVERSION_ID=25.05"), Value::Null);
    }
}
