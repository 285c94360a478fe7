//! Canned ACLs, as the grants that they stand for.

use serde_json::{Value, json};

const OWNER: &str = "5a4db0c55a4db0c55a4db0c55a4db0c55a4db0c55a4db0c55a4db0c55a4db0c5";

pub fn is_public(name: &str) -> bool {
    !to_groups(name).is_empty()
}

fn to_groups(name: &str) -> &'static [(&'static str, &'static str)] {
    match name {
        "public-read" => &[("AllUsers", "READ")],
        "public-read-write" => &[("AllUsers", "READ"), ("AllUsers", "WRITE")],
        "authenticated-read" => &[("AuthenticatedUsers", "READ")],
        _ => &[],
    }
}

pub fn describe(name: Option<&str>) -> Value {
    let own =
        json!({"Grantee": {"ID": OWNER, "Type": "CanonicalUser"}, "Permission": "FULL_CONTROL"});
    let groups = to_groups(name.unwrap_or_default()).iter().map(|(group, permission)| {
        let uri = format!("http://acs.amazonaws.com/groups/global/{group}");
        json!({"Grantee": {"URI": uri, "Type": "Group"}, "Permission": permission})
    });
    let grants: Value = [own].into_iter().chain(groups).collect();
    json!({"Owner": {"ID": OWNER}, "Grants": grants})
}
