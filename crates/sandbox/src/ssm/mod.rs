//! Systems Manager's parameters.

mod parameter;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;
use crate::tag_lists;
use parameter::{Parameter, invalid};

#[derive(Clone, Default)]
pub struct Ssm {
    /// By name, without a leading slash.
    parameters: BTreeMap<String, Parameter>,
}

/// From a name or an ARN.
fn key(name: &str) -> &str {
    name.split_once(":parameter/").map_or(name, |(_, name)| name).trim_start_matches('/')
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl Ssm {
    pub fn add(&mut self, name: &str, value: String, is_secure: bool) {
        self.parameters.insert(key(name).into(), Parameter::new(name, value, is_secure));
    }

    /// For a template, which cannot take a SecureString.
    pub fn plain(&self, name: &str) -> Option<&String> {
        self.parameters.get(key(name))?.plain()
    }

    pub fn call(&mut self, operation: &str, input: &Value, context: &Context) -> Reply {
        let name = input["Name"].as_str().unwrap_or_default();
        let not_found = || Fault::missing("ParameterNotFound", "");
        match operation {
            "GetParameter" => {
                Ok(json!({"Parameter": self.get(name, input, context).ok_or_else(not_found)?}))
            }
            "GetParameters" => {
                let names = Vec::from_iter(texts(&input["Names"]));
                if !(1..=10).contains(&names.len()) {
                    return Err(invalid("A call takes from 1 to 10 names."));
                }
                let get = |name: &&str| self.get(name, input, context);
                let unknown = Vec::from_iter(names.iter().filter(|it| get(it).is_none()));
                let found = Vec::from_iter(names.iter().filter_map(get));
                Ok(json!({"Parameters": found, "InvalidParameters": unknown}))
            }
            "GetParametersByPath" => self.by_path(input, context),
            "DescribeParameters" => self.describe(input, context),
            "PutParameter" => {
                let parameter = Parameter::put(self.parameters.get(key(name)), input, context)?;
                let shown = parameter.metadata(context);
                self.parameters.insert(key(name).into(), parameter);
                Ok(json!({"Version": shown["Version"], "Tier": shown["Tier"]}))
            }
            "DeleteParameter" => {
                self.parameters.remove(key(name)).map(|_| json!({})).ok_or_else(not_found)
            }
            "AddTagsToResource" | "RemoveTagsFromResource" | "ListTagsForResource" => {
                let found =
                    self.parameters.get_mut(key(input["ResourceId"].as_str().unwrap_or_default()));
                let tags = &mut found.ok_or_else(|| Fault::missing("InvalidResourceId", ""))?.tags;
                match operation {
                    "ListTagsForResource" => Ok(json!({"TagList": tag_lists::listed(tags)})),
                    _ => tag_lists::change(
                        tags,
                        &input["Tags"],
                        &input["TagKeys"],
                        "TooManyTagsError",
                    ),
                }
            }
            _ => Err(Fault::unsupported(format!("ssm:{operation}"))),
        }
    }

    /// The name may end in `:VERSION`.
    fn get(&self, name: &str, input: &Value, context: &Context) -> Option<Value> {
        let (name, version) = match key(name).split_once(':') {
            Some((name, version)) => (name, Some(version.parse().ok()?)),
            None => (key(name), None),
        };
        self.parameters.get(name)?.shown(version, input["WithDecryption"] == true, context)
    }

    fn by_path(&self, input: &Value, context: &Context) -> Reply {
        let Some(path) = input["Path"].as_str().and_then(|it| it.strip_prefix('/')) else {
            return Err(invalid("The parameter path must begin with a forward slash."));
        };
        let path =
            if path.is_empty() || path.ends_with('/') { path.into() } else { format!("{path}/") };
        let is_under = |key: &&String| {
            key.strip_prefix(&path)
                .is_some_and(|it| input["Recursive"] == true || !it.contains('/'))
        };
        let under = self.parameters.keys().filter(is_under);
        listing(
            under.filter_map(|it| Some((it.clone(), self.get(it, input, context)?))),
            input,
            10,
            context,
        )
    }

    fn describe(&self, input: &Value, context: &Context) -> Reply {
        let mut all = Vec::from_iter(&self.parameters);
        for filter in input["ParameterFilters"].as_array().into_iter().flatten() {
            let fits: fn(&str, &str) -> bool =
                match (filter["Key"].as_str(), filter["Option"].as_str()) {
                    (Some("Name"), None | Some("Equals")) => |name, given| name == given,
                    (Some("Name"), Some("BeginsWith")) => |name, given| name.starts_with(given),
                    _ => return Err(Fault::unsupported(format!("the filter {filter}"))),
                };
            all.retain(|(name, _)| texts(&filter["Values"]).any(|it| fits(name, key(it))));
        }
        listing(
            all.into_iter().map(|(key, it)| (key.clone(), it.metadata(context))),
            input,
            50,
            context,
        )
    }
}

fn listing(
    all: impl Iterator<Item = (String, Value)>,
    input: &Value,
    most: u64,
    context: &Context,
) -> Reply {
    let size = input["MaxResults"].as_u64().unwrap_or(10);
    if !(1..=most).contains(&size) {
        return Err(invalid(&format!("MaxResults is from 1 to {most}.")));
    }
    let page = Page::open(input["NextToken"].as_str(), size as usize, context.page_faults);
    let (listed, token) = page.ok_or_else(|| Fault::new("InvalidNextToken", ""))?.cut(all);
    Ok(json!({"Parameters": listed, "NextToken": token}))
}
