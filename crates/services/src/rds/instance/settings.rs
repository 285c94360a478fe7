//! A database's single values: where RDS shows each, which member writes it, and how it compares.

use settle_engine::prelude::*;
use settle_wire::api::rds::MODIFY_DB_INSTANCE;

use crate::kms;
use crate::rds::view::View;

/// An option, its member in the calls that create a database, and how it compares.
struct Setting(&'static str, &'static str, Rule);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Exact,
    /// RDS stores it in one letter case.
    AnyCase,
    Key,
    Version,
    Storage,
    Ceiling,
    /// It means something only while this option is neither false nor 0.
    With(&'static str),
}

use Rule::{AnyCase, Ceiling, Exact, Key, Storage, Version, With};

const FIXED: &[Setting] = &[
    Setting("engine", "Engine", Exact),
    Setting("db_cluster_identifier", "DBClusterIdentifier", AnyCase),
    Setting("db_name", "DBName", AnyCase),
    Setting("master_username", "MasterUsername", AnyCase),
    Setting("character_set_name", "CharacterSetName", AnyCase),
    Setting("timezone", "Timezone", Exact),
    Setting("storage_encrypted", "StorageEncrypted", Exact),
    Setting("kms_key_id", "KmsKeyId", Key),
    Setting("availability_zone", "AvailabilityZone", Exact),
];

#[rustfmt::skip]
const CHANGING: &[Setting] = &[
    Setting("engine_version", "EngineVersion", Version),
    Setting("auto_minor_version_upgrade", "AutoMinorVersionUpgrade", Exact),
    Setting("db_instance_class", "DBInstanceClass", Exact),
    Setting("license_model", "LicenseModel", Exact),
    Setting("multi_tenant", "MultiTenant", Exact),
    Setting("promotion_tier", "PromotionTier", With("db_cluster_identifier")),
    Setting("db_parameter_group_name", "DBParameterGroupName", AnyCase),
    Setting("option_group_name", "OptionGroupName", AnyCase),
    Setting("enable_iam_database_authentication", "EnableIAMDatabaseAuthentication", Exact),
    Setting("domain", "Domain", Exact),
    Setting("domain_iam_role_name", "DomainIAMRoleName", With("domain")),
    Setting("domain_fqdn", "DomainFqdn", AnyCase),
    Setting("domain_ou", "DomainOu", Exact),
    Setting("domain_auth_secret_arn", "DomainAuthSecretArn", Exact),
    Setting("domain_dns_ips", "DomainDnsIps", Exact),
    Setting("allocated_storage", "AllocatedStorage", Storage),
    Setting("max_allocated_storage", "MaxAllocatedStorage", Ceiling),
    Setting("storage_type", "StorageType", Exact),
    Setting("iops", "Iops", Exact),
    Setting("storage_throughput", "StorageThroughput", Exact),
    Setting("tde_credential_arn", "TdeCredentialArn", Exact),
    Setting("db_subnet_group_name", "DBSubnetGroupName", AnyCase),
    Setting("multi_az", "MultiAZ", Exact),
    Setting("port", "Port", Exact),
    Setting("publicly_accessible", "PubliclyAccessible", Exact),
    Setting("ca_certificate_identifier", "CACertificateIdentifier", Exact),
    Setting("backup_retention_period", "BackupRetentionPeriod", Exact),
    Setting("preferred_backup_window", "PreferredBackupWindow", Exact),
    Setting("preferred_maintenance_window", "PreferredMaintenanceWindow", AnyCase),
    Setting("copy_tags_to_snapshot", "CopyTagsToSnapshot", Exact),
    Setting("deletion_protection", "DeletionProtection", Exact),
    Setting("monitoring_interval", "MonitoringInterval", Exact),
    Setting("monitoring_role_arn", "MonitoringRoleArn", With("monitoring_interval")),
    Setting("enable_performance_insights", "EnablePerformanceInsights", Exact),
    Setting("performance_insights_kms_key_id", "PerformanceInsightsKMSKeyId", With("enable_performance_insights")),
    Setting("performance_insights_retention_period", "PerformanceInsightsRetentionPeriod", With("enable_performance_insights")),
];

/// RDS takes a change of the first member only together with the second.
const COMPANIONS: &[(&str, &str)] = &[
    ("MonitoringInterval", "MonitoringRoleArn"),
    ("MonitoringRoleArn", "MonitoringInterval"),
    ("PerformanceInsightsKMSKeyId", "EnablePerformanceInsights"),
    ("PerformanceInsightsRetentionPeriod", "EnablePerformanceInsights"),
    ("Domain", "DomainIAMRoleName"),
    ("DomainIAMRoleName", "Domain"),
    ("StorageThroughput", "Iops"),
    ("Iops", "AllocatedStorage"),
];

/// The same for these four, in any direction.
const OWN_DIRECTORY: [&str; 4] = ["DomainFqdn", "DomainOu", "DomainAuthSecretArn", "DomainDnsIps"];

/// A task beside a database.
pub(super) struct Comparison<'a> {
    /// The options that were given.
    pub asked: &'a Map<String, Value>,
    pub held: &'a Held,
    pub database: &'a View,
    /// A change that RDS has only accepted counts as made.
    pub counts_pending: bool,
}

impl Comparison<'_> {
    /// What is in force, and what is pending.
    fn sides(&self, member: &str) -> (Value, Option<Value>) {
        let (held, database) = (self.held, self.database);
        let shown = match member {
            "EnableIAMDatabaseAuthentication" => "IAMDatabaseAuthenticationEnabled",
            "EnablePerformanceInsights" => "PerformanceInsightsEnabled",
            same => same,
        };
        let option_group = |is_coming: bool| {
            let mut all = database.option_group_memberships.iter();
            all.find(|it| it.status.contains("apply") == is_coming).map(|it| json!(it.name))
        };
        let directory = &held.member("DomainMemberships")[0];
        let current = match member {
            "Port" => held.member("Endpoint")["Port"].clone(),
            "Domain" => directory["Domain"].clone(),
            "DomainFqdn" => directory["FQDN"].clone(),
            "DomainOu" => directory["OU"].clone(),
            _ if member.starts_with("Domain") => {
                directory[member.trim_start_matches("Domain")].clone()
            }
            "DBSubnetGroupName" => json!(filled(Some(&database.subnet_group.name))),
            "DBParameterGroupName" => json!(database.parameter_groups.first().map(|it| &it.name)),
            "OptionGroupName" => return (option_group(false).into(), option_group(true)),
            _ => held.member(shown).clone(),
        };
        (current, database.pending.get(shown).cloned())
    }

    /// The value to hold against `wanted`. A pending one that the task does not want always counts.
    pub fn in_effect(
        &self,
        (current, pending): (Value, Option<Value>),
        is_met: impl Fn(&Value) -> bool,
    ) -> Value {
        pending.filter(|it| self.counts_pending || !is_met(it)).unwrap_or(current)
    }

    fn coming(&self, member: &str) -> Value {
        let (current, pending) = self.sides(member);
        pending.unwrap_or(current)
    }

    fn is_on(&self, option: &str) -> bool {
        let setting = FIXED.iter().chain(CHANGING).find(|it| it.0 == option);
        let held = || setting.map(|it| self.coming(it.1)).unwrap_or_default();
        !is_off(&self.asked.get(option).cloned().unwrap_or_else(held))
    }

    fn is_met(&self, Setting(_, member, rule): &Setting, wanted: &Value, held: &Value) -> bool {
        let texts = wanted.as_str().zip(held.as_str());
        let turns_off = match rule {
            Ceiling => *wanted == 0 || wanted.as_i64() == self.storage(),
            _ => is_off(wanted),
        };
        // A database shows some settings, such as its port, only once it has been created.
        let is_unshown = self.database.status == "creating" && held.is_null();
        let is_alike = match rule {
            AnyCase => texts.is_some_and(|(wanted, held)| wanted.eq_ignore_ascii_case(held)),
            _ if member.to_lowercase().ends_with("kmskeyid") => {
                texts.is_some_and(|(key, arn)| kms::is_alias(key) || kms::names(key, arn))
            }
            Version => texts.is_some_and(|(wanted, held)| has_version(wanted, held)),
            Storage => held.as_i64() > wanted.as_i64(),
            _ => false,
        };
        wanted == held || is_alike || is_unshown || (turns_off && held.is_null())
    }

    /// What it will have once the task is done.
    fn storage(&self) -> Option<i64> {
        let asked = self.asked.get("allocated_storage").and_then(Value::as_i64);
        asked.max(self.coming("AllocatedStorage").as_i64())
    }

    fn field(&self, setting: &Setting) -> Field {
        let Setting(option, member, rule) = *setting;
        let is_moot = matches!(rule, With(switch) if !self.is_on(switch));
        let Some(wanted) = self.asked.get(option).filter(|_| !is_moot) else {
            return Field::new(option, self.coming(member), None::<Value>);
        };
        if !self.held.exists() {
            let is_default = (rule == Ceiling || member == "Domain")
                && self.is_met(setting, wanted, &Value::Null);
            return Field::new(option, Value::Null, (!is_default).then(|| wanted.clone()))
                .sent_in(member);
        }
        let shown = self.in_effect(self.sides(member), |it| self.is_met(setting, wanted, it));
        let is_met = self.is_met(setting, wanted, &shown);
        let is_beyond = is_met && rule == Storage && shown != *wanted && !shown.is_null();
        let warning = is_beyond.then(|| {
            format!(
                "Database {} keeps its {shown} GiB, since RDS never shrinks storage.",
                self.database.name
            )
        });
        let sent = match member {
            "Port" => json!({"DBPortNumber": wanted}),
            "MaxAllocatedStorage" if *wanted == 0 => json!({member: self.storage()}),
            _ => json!({member: wanted}),
        };
        Field::new(option, shown, Some(wanted.clone()))
            .taken_as(Likeness::of(is_met))
            .sent_as(sent)
            .warning(warning)
    }

    /// A database that `is_copy` has these from its source, and any may fail over to another zone.
    /// Such differences are no fault of the task.
    fn excuse(&self, setting: &Setting, is_copy: bool) -> Option<String> {
        let (Setting(option, member, _), View { name, cluster, source, .. }) =
            (setting, self.database);
        let is_excused =
            is_copy || cluster.is_some() || source.is_some() || *option == "availability_zone";
        (is_excused && self.held.exists() && self.field(setting).differs()).then(|| {
            format!(
                "Database {name} has {} for `{option}`, which RDS cannot change.",
                self.coming(member)
            )
        })
    }

    pub fn excuses(&self, is_copy: bool) -> Vec<String> {
        FIXED.iter().filter_map(|it| self.excuse(it, is_copy)).collect()
    }

    pub fn fixed(&self, is_copy: bool) -> Vec<Field> {
        let field = |setting| {
            let excuse = self.excuse(setting, is_copy);
            self.field(setting).taken_as(excuse.as_ref().map(|_| Likeness::Same)).warning(excuse)
        };
        FIXED.iter().map(field).collect()
    }

    pub fn changing(&self) -> Vec<Field> {
        CHANGING.iter().map(|it| self.field(it).set_by(&MODIFY_DB_INSTANCE)).collect()
    }

    /// Adds to a modification the values that stay, and that RDS wants to be told again.
    pub fn complete(&self, input: &mut Map<String, Value>) {
        let kind = input.get("StorageType").cloned().unwrap_or_else(|| self.coming("StorageType"));
        let resizes = input.contains_key("StorageType") || input.contains_key("AllocatedStorage");
        let by_kind = (resizes && (kind == "io1" || kind == "io2")).then_some("Iops");
        let add = |input: &mut Map<String, Value>, member: &str| {
            let value = self.coming(member);
            if !value.is_null() {
                input.entry(member).or_insert(value);
            }
        };
        by_kind.into_iter().for_each(|member| add(input, member));
        if OWN_DIRECTORY.iter().any(|it| input.contains_key(*it)) {
            OWN_DIRECTORY.iter().for_each(|member| add(input, member));
        }
        for (first, second) in COMPANIONS {
            if input.get(*first).is_some_and(|it| !is_off(it)) {
                add(input, second);
            }
        }
    }
}

fn is_off(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "none"
}

/// Whether `held` is that version, one of its family, or a later minor version.
fn has_version(wanted: &str, held: &str) -> bool {
    let Some((family, minor)) = wanted.rsplit_once('.') else {
        return held.split('.').next() == Some(wanted);
    };
    let number = |text: &str| text.parse::<u32>().ok();
    let later = held.rsplit_once('.').filter(|it| it.0 == family).and_then(|it| number(it.1));
    held.strip_prefix(wanted).is_some_and(|rest| rest.starts_with('.'))
        || later.zip(number(minor)).is_some_and(|(held, wanted)| held >= wanted)
}

#[cfg(test)]
mod tests {
    use super::has_version;

    #[test]
    fn a_version_is_met_by_its_family_and_by_later_minor_versions() {
        for (wanted, held) in
            [("16", "16.4"), ("8.0", "8.0.39"), ("16.3", "16.10"), ("8.0.35", "8.0.39")]
        {
            assert!(has_version(wanted, held), "{wanted} {held}");
        }
        for (wanted, held) in [("1", "16.4"), ("8.0", "8.4.3"), ("16.10", "16.3"), ("15.4", "16.4")]
        {
            assert!(!has_version(wanted, held), "{wanted} {held}");
        }
    }
}
