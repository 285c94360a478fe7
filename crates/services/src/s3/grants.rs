//! An ACL, and the canned one that it amounts to.

use settle_engine::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Grants {
    owner: Party,
    grants: Vec<Grant>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Grant {
    grantee: Party,
    permission: String,
}

#[derive(Default, Deserialize)]
struct Party {
    #[serde(rename = "ID")]
    id: Option<String>,
    #[serde(rename = "URI")]
    group: Option<String>,
}

impl Party {
    fn in_header(&self) -> Option<String> {
        let group = self.group.as_ref().map(|uri| format!("uri=\"{uri}\""));
        group.or_else(|| self.id.as_ref().map(|id| format!("id=\"{id}\"")))
    }
}

impl Grants {
    /// The canned ACL that lets in the same groups, whatever single accounts may do.
    pub fn audience(&self) -> Option<&'static str> {
        let mut to_groups: Vec<(&str, &str)> = (self.grants.iter())
            .filter_map(|it| {
                Some((it.grantee.group.as_ref()?.rsplit('/').next()?, &*it.permission))
            })
            .collect();
        to_groups.sort_unstable();
        match to_groups[..] {
            [] => Some("private"),
            [("AllUsers", "READ")] => Some("public-read"),
            [("AllUsers", "READ"), ("AllUsers", "WRITE")] => Some("public-read-write"),
            [("AuthenticatedUsers", "READ")] => Some("authenticated-read"),
            _ => None,
        }
    }

    /// The canned ACL that has exactly these grants.
    pub fn name(&self) -> Option<&'static str> {
        let to_accounts: Vec<&Grant> =
            self.grants.iter().filter(|grant| grant.grantee.group.is_none()).collect();
        let only_the_owner = matches!(to_accounts[..], [Grant { grantee, permission }]
            if grantee.id == self.owner.id && permission == "FULL_CONTROL");
        self.audience().filter(|_| only_the_owner)
    }

    /// The members with which a write gives an object these grants.
    pub fn members(&self) -> Map<String, Value> {
        if let Some(name) = self.name() {
            return given(json!({"ACL": (name != "private").then_some(name)}));
        }
        let holders = |permission: &str| {
            let grants = self.grants.iter().filter(|grant| grant.permission == permission);
            let names: Vec<String> = grants.filter_map(|grant| grant.grantee.in_header()).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        given(json!({
            "GrantFullControl": holders("FULL_CONTROL"),
            "GrantRead": holders("READ"),
            "GrantReadACP": holders("READ_ACP"),
            "GrantWriteACP": holders("WRITE_ACP"),
        }))
    }
}
