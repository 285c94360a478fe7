//! The things that a selftest makes in IAM. Their policies only deny, so they give nobody any access.

use serde_json::{Value, json};
use settle_engine::context::Thing;
use settle_wire::api::iam;

use crate::exercise::Exercise;
use crate::exercises::step;
use crate::probes::Probe::Missing;
use crate::scene::Scene;
use crate::sweep::{Removal, Search};

/// IAM can list by path, and not by name.
const PATH: &str = "/settle-selftest/";

fn denying(mut statement: Value) -> Value {
    statement["Effect"] = "Deny".into();
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

fn trust(services: &[&str]) -> Value {
    denying(json!({"Principal": {"Service": services}, "Action": ["sts:AssumeRole"]}))
}

fn permissions(action: &str) -> Value {
    denying(json!({"Action": [action], "Resource": "*"}))
}

fn inline(scene: &Scene, action: &str, state: &str) -> Value {
    json!({
        "iam_type": "role", "iam_name": scene.name, "policy_name": "nothing", "state": state,
        "policy_json": permissions(action),
    })
}

fn under_path(_: &str) -> Value {
    json!({"PathPrefix": PATH})
}

#[rustfmt::skip]
pub static ROLE: Exercise = Exercise {
    noun: "role",
    makes: "an IAM role that nobody can assume, with policies that only deny",
    needs_role: false,
    steps: &[
        step("iam_role", "create a role", |it| json!({
            "name": it.name, "path": PATH, "create_instance_profile": false, "description": "old",
            "assume_role_policy_document": trust(&["ec2.amazonaws.com"]), "tags": it.tags(json!({"old": 1})),
        })),
        step("iam_role", "change trust, settings and tags", |it| json!({
            "name": it.name, "create_instance_profile": false, "max_session_duration": 7200,
            "assume_role_policy_document": trust(&["lambda.amazonaws.com", "ec2.amazonaws.com"]),
            "tags": it.tags(json!({"new": "a b"})),
        })),
        step("iam_policy", "add an inline policy", |it| inline(it, "s3:*", "present")),
        step("iam_policy", "replace an inline policy", |it| inline(it, "*", "present")),
        step("iam_policy", "remove an inline policy", |it| inline(it, "*", "absent")),
    ],
    id: None,
    tagged_by: None,
    probes: &[
        Missing(Thing::InlinePolicy, &iam::GET_ROLE_POLICY, |it| json!({"RoleName": it.name, "PolicyName": it.absent()})),
    ],
    search: Search {
        list: (&iam::LIST_ROLES, under_path),
        within: &[], name: "/RoleName", id: "/RoleName",
        read_tags: Some((&iam::GET_ROLE, |name| json!({"RoleName": name}))),
        tags: "/Role/Tags",
    },
    removal: Removal {
        module: "iam_role",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &[
            "iam delete-role-policy --role-name {name} --policy-name nothing",
            "iam delete-role --role-name {name}",
        ],
    },
};

#[rustfmt::skip]
pub static MANAGED_POLICY: Exercise = Exercise {
    noun: "managed policy",
    makes: "an IAM managed policy, which only denies and is attached to nothing",
    needs_role: false,
    steps: &[
        step("iam_managed_policy", "create a managed policy", |it| json!({
            "name": it.name, "path": PATH, "policy": permissions("s3:*"), "tags": it.tags(json!({"old": 1})),
        })),
        step("iam_managed_policy", "replace its version and tags", |it| json!({
            "name": it.name, "path": PATH, "policy": permissions("*"), "only_version": true,
            "tags": it.tags(json!({"new": "a b"})),
        })),
    ],
    id: Some("/policy/arn"),
    tagged_by: None,
    probes: &[Missing(Thing::PolicyVersion, &iam::GET_POLICY_VERSION, |it| json!({"PolicyArn": it.id, "VersionId": "v99"}))],
    search: Search {
        list: (&iam::LIST_POLICIES, |_| json!({"Scope": "Local", "PathPrefix": PATH})),
        within: &[], name: "/PolicyName", id: "/Arn",
        read_tags: Some((&iam::GET_POLICY, |arn| json!({"PolicyArn": arn}))),
        tags: "/Policy/Tags",
    },
    removal: Removal {
        module: "iam_managed_policy",
        arguments: |it| json!({"name": it.name, "path": PATH, "state": "absent"}),
        purge: None,
        commands: &["iam delete-policy --policy-arn {id}"],
    },
};

#[rustfmt::skip]
pub static INSTANCE_PROFILE: Exercise = Exercise {
    noun: "instance profile",
    makes: "an IAM instance profile, with no role",
    needs_role: false,
    steps: &[
        step("iam_instance_profile", "create an instance profile", |it| json!({
            "name": it.name, "path": PATH, "tags": it.tags(json!({"old": 1})),
        })),
        step("iam_instance_profile", "change its tags", |it| json!({"name": it.name, "tags": it.tags(json!({"new": "a b"}))})),
    ],
    id: None,
    tagged_by: None,
    probes: &[Missing(Thing::InstanceProfile, &iam::GET_INSTANCE_PROFILE, |it| json!({"InstanceProfileName": it.absent()}))],
    search: Search {
        list: (&iam::LIST_INSTANCE_PROFILES, under_path),
        within: &[], name: "/InstanceProfileName", id: "/InstanceProfileName",
        read_tags: Some((&iam::GET_INSTANCE_PROFILE, |name| json!({"InstanceProfileName": name}))),
        tags: "/InstanceProfile/Tags",
    },
    removal: Removal {
        module: "iam_instance_profile",
        arguments: |it| json!({"name": it.name, "state": "absent"}),
        purge: None,
        commands: &["iam delete-instance-profile --instance-profile-name {name}"],
    },
};
