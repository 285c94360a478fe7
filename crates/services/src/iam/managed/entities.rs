//! The roles, users and groups that use a managed policy.

use settle_engine::prelude::*;
use settle_wire::Pages;
use settle_wire::api::iam;

use crate::iam::owner::KINDS;
use crate::iam::view::{each, listed, part};

pub(super) const ENTITIES: &str = "Entities";

/// Each as a kind and a name. `usage` is `PermissionsPolicy` or `PermissionsBoundary`.
pub(super) async fn read(
    reader: &Reader<'_>,
    arn: &str,
    usage: &str,
) -> Result<Vec<(&'static str, String)>> {
    let operation = &iam::LIST_ENTITIES_FOR_POLICY;
    let input = json!({"PolicyArn": arn, "PolicyUsageFilter": usage, "MaxItems": 1000});
    let (mut pages, mut all) = (Pages::new(operation, input), Vec::new());
    // Each page has three lists.
    while let Some(input) = pages.next_input() {
        let Some(reply) = reader.find::<Value>(operation, input.clone()).await? else { break };
        for kind in KINDS {
            let names = each(&reply[kind.entities], kind.member);
            all.extend(names.into_iter().map(|name| (kind.word, name.to_owned())));
        }
        pages.accept(reply);
    }
    Ok(all)
}

pub(super) fn detachments(held: &Held) -> Vec<Field> {
    let detachment = |entity: &Value| {
        let (kind, name) =
            (KINDS.into_iter().find(|it| entity[0] == it.word)?, entity[1].as_str()?);
        Some(part(kind.word, name, true, false).calling(kind.detach, json!({kind.member: name})))
    };
    listed(held, ENTITIES).filter_map(detachment).collect()
}
