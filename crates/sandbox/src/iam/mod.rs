//! IAM.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;

pub fn call(operation: &str, input: &Value, context: &Context) -> Reply {
    match operation {
        "ListAccountAliases" => list_aliases(view(input)?, context),
        _ => Err(Fault::unsupported(format!("iam:{operation}"))),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListAliases {
    marker: Option<String>,
}

fn list_aliases(request: ListAliases, context: &Context) -> Reply {
    let page = Page::open(request.marker.as_deref(), 100, context.page_faults)
        .ok_or_else(|| Fault::validation("Invalid Marker."))?;
    let (aliases, marker) =
        page.cut(context.identity.alias.iter().map(|name| (name.clone(), name)));
    Ok(json!({"AccountAliases": aliases, "IsTruncated": marker.is_some(), "Marker": marker}))
}
