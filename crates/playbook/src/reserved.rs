//! The variables that Ansible defines by itself. Any other name is the playbook's own, whatever
//! it starts with.

/// What Ansible does with a name that settle gives no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reserved {
    /// It sets it, over whatever the playbook says.
    Always,
    /// It sets it, unless the playbook does.
    ByDefault,
    /// The same, under some keywords and settings.
    Sometimes,
}

// These lists leave out the `ansible_` in front.

/// The facts that settle gathers.
const GATHERED: &str = "env date_time system kernel kernel_version machine architecture hostname \
    nodename fqdn domain userspace_bits user_id user_uid user_gid user_gecos user_dir user_shell \
    real_user_id effective_user_id real_group_id effective_group_id distribution \
    distribution_version distribution_major_version distribution_release os_family";

const ALWAYS: &str = "facts playbook_python config_file role_names play_role_names \
    dependent_role_names parent_role_names parent_role_paths inventory_sources current_hosts \
    failed_hosts search_path delegated_vars";

const BY_DEFAULT: &str = "python_interpreter module_compression shell_executable ssh_host \
    ssh_pipelining pipelining ssh_timeout timeout all_ipv4_addresses all_ipv6_addresses apparmor \
    cmdline default_ipv4 default_ipv6 device_links devices distribution_minor_version dns \
    fibre_channel_wwn fips flags form_factor hostnqn interfaces is_chroot iscsi_iqn lo loadavg \
    local locally_reachable_ips lsb lvm machine_id memfree_mb memory_mb memtotal_mb model mounts \
    osrevision osversion pkg_mgr proc_cmdline processor python python_version selinux \
    selinux_python_present service_mgr swapfree_mb swaptotal_mb system_capabilities \
    system_capabilities_enforced system_vendor uptime_seconds userspace_architecture";

/// How whole families of facts start.
const FAMILIES: &str = "bios_ board_ chassis_ distribution_file_ processor_ product_ ssh_host_key_ \
    virtualization_";

/// A network interface's facts are under its name, which is one of these and then a digit.
const INTERFACES: &str = "bond br docker en eno enp ens enX eth lo tun utun virbr wlan wlp";

const SOMETIMES: &str = "user ssh_user port ssh_port private_key_file ssh_private_key_file";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

pub fn is_gathered(name: &str) -> bool {
    name.strip_prefix("ansible_").is_some_and(|fact| is_among(GATHERED, fact))
}

/// Leaving such a variable undefined would let `default` pick a different value in silence.
pub fn reserved(name: &str) -> Option<Reserved> {
    let Some(rest) = name.strip_prefix("ansible_") else {
        let plain = "vars environment role_names role_uuid gather_subset module_setup \
            template_host template_uid template_mtime template_run_date";
        return is_among(plain, name).then_some(Reserved::Always);
    };
    let is_interface = |start| {
        rest.strip_prefix(start).is_some_and(|number: &str| number.starts_with(char::is_numeric))
    };
    if is_among(ALWAYS, rest) {
        Some(Reserved::Always)
    } else if is_among(BY_DEFAULT, rest)
        || FAMILIES.split(' ').any(|start| rest.starts_with(start))
        || INTERFACES.split(' ').any(is_interface)
    {
        Some(Reserved::ByDefault)
    } else {
        is_among(SOMETIMES, rest).then_some(Reserved::Sometimes)
    }
}

pub fn complaint(name: &str) -> String {
    let why = match name {
        "environment" => {
            "; Ansible sets it to the task's own keyword, even over -e, so give yours another name"
        }
        _ => "",
    };
    format!("the variable '{name}' is not supported{why}")
}
