//! The Cloud Map namespace of Service Connect. ECS takes its name, and shows its ARN.

use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::servicediscovery;

pub(super) const FIND: Permission = Permission::needed(
    &servicediscovery::LIST_NAMESPACES,
    "a Service Connect namespace that is given by name",
);

/// `None` if there is none of that name. An ARN is taken as it is.
pub(super) async fn arn(reader: &Reader<'_>, name: &str) -> Result<Option<String>> {
    if name.starts_with("arn:") {
        return Ok(Some(name.to_owned()));
    }
    let input = json!({"Filters": [{"Name": "NAME", "Values": [name], "Condition": "EQ"}]});
    let listed: Vec<Item> = reader.read_all(&servicediscovery::LIST_NAMESPACES, input).await?;
    let named = listed.iter().filter(|it| text(it, "Name") == name);
    let mut arns = Vec::from_iter(named.map(|it| text(it, "Arn").to_owned()));
    if arns.len() < 2 {
        return Ok(arns.pop());
    }
    Err(Finding::refused(format!("{} namespaces are called {name}", arns.len()))
        .evidence(few(arns, 10))
        .next_step("Give the ARN of the one that you mean."))
}

/// The same for one that ought to exist. In check mode an earlier task may have been to make it.
pub(super) async fn expect(reader: &Reader<'_>, name: &str) -> Result<String> {
    if reader.check_mode() {
        return Ok(arn(reader, name).await?.unwrap_or_else(|| name.to_owned()));
    }
    reader.insist(Thing::Namespace, name, || arn(reader, name)).await?.ok_or_else(|| {
        Finding::refused(format!("There is no Cloud Map namespace {name}"))
            .next_step("Create it with `service_connect_defaults` of `ecs_cluster`.")
    })
}
