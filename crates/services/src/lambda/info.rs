//! The `lambda_info` module.

use settle_engine::lookup::side_by_side;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::lambda;

use super::view;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.lambda_info",
    former_names: &["lambda_facts"],
    summary: "Describes Lambda functions, with their aliases, policy, versions, event sources and tags.",
    notes: &["A function that does not exist is left out of the result."],
    options: Options::OPTIONS,
    returns: &[
        ("functions", "Each function's configuration, with `aliases`, `policy`, `versions`, `mappings` and `tags` as `query` asks. Keys are in snake case, but for the names in `environment.variables`."),
        ("function", "The same, as a mapping by name."),
    ],
    permissions: &[
        Permission::needed(&lambda::GET_FUNCTION_CONFIGURATION, "always"),
        Permission::needed(&lambda::LIST_FUNCTIONS, "no `function_name`"),
        Permission::needed(&lambda::LIST_ALIASES, "`aliases`"),
        Permission::needed(&lambda::GET_POLICY, "`policy`"),
        Permission::needed(&lambda::LIST_VERSIONS_BY_FUNCTION, "`versions`"),
        Permission::needed(&lambda::LIST_EVENT_SOURCE_MAPPINGS, "`mappings`"),
        Permission::needed(&lambda::GET_FUNCTION, "`tags`"),
        Permission::implied("lambda:ListTags", "`tags`"),
    ],
    example: "\
- amazon.aws.lambda_info:
    function_name: thumbnails
    query: versions
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// One function's name or ARN. Without it, every function in the region.
        function_name: Option<String> => aliases(&["function", "name"]),
        /// What to add to the configuration. The default is `all` for one function, and `config`,
        /// which adds nothing, for every function.
        query: Option<String>
            => choices(&["aliases", "all", "config", "mappings", "policy", "versions", "tags"]),
        /// Keeps only this source in `mappings`.
        event_source_arn: Option<String>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Named {
    function_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Policy {
    policy: String,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { function_name, query, event_source_arn } = arguments.parse()?;
    let (names, usual) = match filled(function_name) {
        Some(name) => (vec![name], "all"),
        None => {
            let listed: Vec<Named> = context.read_all(&lambda::LIST_FUNCTIONS, json!({})).await?;
            (listed.into_iter().map(|function| function.function_name).collect(), "config")
        }
    };
    let query = query.as_deref().unwrap_or(usual);
    let source = filled(event_source_arn.as_deref());
    let described = names.into_iter().map(|name| describe(context, name, query, source));
    let found = side_by_side(described.collect()).await?;
    let by_name: Map<String, Value> = found.into_iter().flatten().collect();
    context.report("functions", by_name.values().cloned().collect::<Value>());
    context.report("function", by_name);
    Ok(())
}

async fn describe(
    context: &Reader<'_>,
    name: String,
    query: &str,
    source: Option<&str>,
) -> Result<Option<(String, Value)>> {
    let input = json!({"FunctionName": name});
    let found: Option<Described<Named>> =
        context.find(&lambda::GET_FUNCTION_CONFIGURATION, input.clone()).await?;
    let Some(function) = found else { return Ok(None) };
    let asked = |part| query == "all" || query == part;
    let mut parts = Map::new();
    let of_source = json!({"FunctionName": name, "EventSourceArn": source});
    for (part, operation, input) in [
        ("aliases", &lambda::LIST_ALIASES, input.clone()),
        ("versions", &lambda::LIST_VERSIONS_BY_FUNCTION, input.clone()),
        ("mappings", &lambda::LIST_EVENT_SOURCE_MAPPINGS, of_source),
    ] {
        if asked(part) {
            let items: Option<Vec<Value>> = context.find_all(operation, input).await?;
            parts.insert(part.into(), items.unwrap_or_default().into());
        }
    }
    if asked("policy") {
        let found: Option<Policy> = context.find(&lambda::GET_POLICY, input).await?;
        let policy = serde_json::from_str(found.as_ref().map_or("{}", |found| &found.policy))
            .map_err(|error| {
                Finding::failed(format!("The policy of function {name} is not JSON: {error}"))
            })?;
        parts.insert("policy".into(), policy);
    }
    if asked("tags") {
        let Some(function) = view::find(context, &name).await? else { return Ok(None) };
        if function.whole.contains_key("TagsError") {
            context
                .warn(format!("Lambda withholds the tags of {name}. Is lambda:ListTags allowed?"));
        }
        parts.insert("tags".into(), (&function.tags).into());
    }
    let name = function.function_name.clone();
    let mut whole = snake_keys(function.whole, &["Variables"]);
    whole.extend(snake_keys(parts, &[]));
    Ok(Some((name, whole.into())))
}
