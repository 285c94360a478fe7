//! IAM, as a world gives it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Iam;
use super::grants::Grants;
use super::managed::{MOST_VERSIONS, Policy};
use super::profile::Profile;
use super::role::{Role, USUAL_SESSION};
use crate::context::Identity;
use crate::time::{Moment, Seconds};
use crate::trouble::access::Permissions;
use crate::world::yaml::{Count, Tags, names};

/// The commonly used ones of AWS's own, each after its path.
const AWS_POLICIES: &str = include_str!("aws_policies.txt");
const SPREAD: Seconds = Seconds::new(8);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    spread: Option<Seconds>,
    policies: Vec<PolicyEntry>,
    users: Vec<OwnerEntry>,
    groups: Vec<OwnerEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicyEntry {
    name: String,
    count: Option<Count>,
    #[serde(default = "root")]
    path: String,
    versions: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnerEntry {
    name: String,
    #[serde(default)]
    managed_policies: Vec<String>,
    #[serde(default)]
    inline_policies: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileEntry {
    name: String,
    from: Option<Seconds>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleEntry {
    name: String,
    count: Option<Count>,
    #[serde(default = "root")]
    path: String,
    external_id: Option<String>,
    mfa_token: Option<String>,
    max_session: Option<u32>,
    #[serde(default)]
    permissions: Permissions,
    /// The service that its trust policy names, in place of the account.
    service: Option<String>,
    #[serde(default)]
    managed_policies: Vec<String>,
    #[serde(default)]
    inline_policies: Vec<String>,
    #[serde(default)]
    instance_profiles: Vec<String>,
    #[serde(default)]
    tags: Tags,
}

fn root() -> String {
    "/".into()
}

fn long_ago() -> Moment {
    Moment::START - Seconds::HOUR
}

fn document(statement: Value) -> Value {
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

/// The document of a policy that a world only names.
fn stand_in(name: &str) -> Value {
    let bucket = format!("arn:aws:s3:::{name}");
    document(json!({"Effect": "Allow", "Action": "s3:ListBucket", "Resource": bucket}))
}

impl RoleEntry {
    fn trust(&self, identity: &Identity) -> Value {
        let principal = match &self.service {
            Some(service) => json!({"Service": service}),
            None => json!({"AWS": identity.arn("iam", "root")}),
        };
        let mut statement =
            json!({"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"});
        if let Some(id) = &self.external_id {
            statement["Condition"] = json!({"StringEquals": {"sts:ExternalId": id}});
        }
        document(statement)
    }
}

impl Iam {
    pub fn new(
        settings: Settings,
        profiles: Vec<ProfileEntry>,
        identity: &Identity,
    ) -> Result<Self, String> {
        let mut iam = Self {
            spread: settings.spread.unwrap_or(SPREAD),
            roles: BTreeMap::new(),
            users: BTreeMap::new(),
            groups: BTreeMap::new(),
            policies: BTreeMap::new(),
            profiles: BTreeMap::new(),
        };
        for name in AWS_POLICIES.lines() {
            iam.add_aws_policy(name, identity);
        }
        for PolicyEntry { name, count, path, versions } in settings.policies {
            let versions = versions.unwrap_or(1);
            if !((1..=MOST_VERSIONS).contains(&versions)
                && path.starts_with('/')
                && path.ends_with('/'))
            {
                return Err(format!(
                    "policy `{name}` needs 1 to 5 `versions`, and a `path` between slashes"
                ));
            }
            for name in names(&name, count) {
                iam.add_policy(&identity.arn("iam", &format!("policy{path}{name}")), versions);
            }
        }
        let mut owners = |entries: Vec<OwnerEntry>| {
            let owner = |it: &OwnerEntry| {
                let grants =
                    iam.new_grants(&it.name, &it.managed_policies, &it.inline_policies, identity);
                (it.name.to_lowercase(), grants)
            };
            BTreeMap::from_iter(entries.iter().map(owner))
        };
        let (users, groups) = (owners(settings.users), owners(settings.groups));
        for ProfileEntry { name, from } in profiles {
            iam.add_profile(&name).usable_from = from.map(|from| Moment::START + from);
        }
        Ok(Self { users, groups, ..iam })
    }

    /// Replaces any role of the same name.
    pub fn add_role(&mut self, entry: &RoleEntry, identity: &Identity) {
        for name in names(&entry.name, entry.count) {
            let key = name.to_lowercase();
            for profile in &entry.instance_profiles {
                self.add_profile(profile).role = Some(key.clone());
            }
            let role = Role {
                grants: self.new_grants(
                    &name,
                    &entry.managed_policies,
                    &entry.inline_policies,
                    identity,
                ),
                name,
                external_id: entry.external_id.clone(),
                mfa_token: entry.mfa_token.clone(),
                max_session: entry.max_session.unwrap_or(USUAL_SESSION),
                permissions: entry.permissions.clone(),
                path: entry.path.clone(),
                id: "AROASANDBOXEXAMPLE000".into(),
                created: long_ago(),
                trust: entry.trust(identity),
                tags: entry.tags.clone(),
                ..Role::default()
            };
            self.roles.insert(key, role);
        }
    }

    fn add_profile(&mut self, name: &str) -> &mut Profile {
        self.profiles.entry(name.to_lowercase()).or_insert_with(|| Profile {
            name: name.into(),
            path: root(),
            id: "AIPASANDBOXEXAMPLE000".into(),
            created: long_ago(),
            ..Profile::default()
        })
    }

    fn add_policy(&mut self, arn: &str, versions: usize) {
        let mut policy = Policy::new(arn.into(), "ANPASANDBOXEXAMPLE000".into(), long_ago());
        for number in 1..=versions {
            policy.add_version(stand_in(&format!("version-{number}")), true, long_ago());
        }
        self.policies.insert(arn.to_lowercase(), policy);
    }

    fn add_aws_policy(&mut self, name: &str, identity: &Identity) -> String {
        let arn = format!("arn:{}:iam::aws:policy/{name}", identity.partition());
        self.add_policy(&arn, 1);
        arn
    }

    /// A managed policy's name is that of the account's own, or else of one of AWS's.
    fn new_grants(
        &mut self,
        name: &str,
        managed: &[String],
        inline: &[String],
        identity: &Identity,
    ) -> Grants {
        let arn = |name: &String| {
            let named = self.policies.values().filter(|it| it.name() == name);
            let known = named.max_by_key(|it| it.is_own()).map(|it| it.arn.clone());
            known.unwrap_or_else(|| self.add_aws_policy(name, identity))
        };
        Grants {
            name: name.into(),
            inline: inline.iter().map(|it| (it.clone(), stand_in(it))).collect(),
            attached: managed.iter().map(arn).collect(),
        }
    }
}
