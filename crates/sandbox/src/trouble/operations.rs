//! A set of operations, as a world names one.

use serde::Deserialize;
use settle_wire::model::Operation;
use wildmatch::WildMatch;

use crate::protocol::operations;

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Names")]
pub struct Operations(Vec<&'static Operation>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an operation's name, or a list of names")]
enum Names {
    One(String),
    Several(Vec<String>),
}

impl TryFrom<Names> for Operations {
    type Error = String;

    fn try_from(names: Names) -> Result<Self, String> {
        let names = match names {
            Names::One(name) => vec![name],
            Names::Several(names) => names,
        };
        let mut all = Vec::new();
        for name in names {
            let pattern = WildMatch::new_case_insensitive(&name);
            let before = all.len();
            all.extend(operations().filter(|operation| {
                pattern.matches(operation.name)
                    || pattern.matches(&operation.action())
                    || pattern.matches(&format!("{}:{}", operation.service.name, operation.name))
            }));
            if all.len() == before {
                return Err(format!("`{name}` matches no operation that the sandbox serves"));
            }
        }
        Ok(Self(all))
    }
}

impl Operations {
    pub fn contains(&self, operation: &'static Operation) -> bool {
        self.0.contains(&operation)
    }
}
