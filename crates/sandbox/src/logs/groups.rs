//! Log groups, with their retention, key and tags.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Logs, Stream};
use crate::context::Context;
use crate::fault::{Fault, Reply, require, view};
use crate::kms::key_arn;
use crate::paging::Page;
use crate::time::{Moment, Seconds};
use crate::world::yaml::{Count, Problem, Tags, names};

const RETENTIONS: &[u32] = &[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    name: String,
    count: Option<Count>,
    retention: Option<u32>,
    kms_key: Option<String>,
    #[serde(default)]
    tags: Tags,
    #[serde(skip)]
    created: Option<Moment>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    log_group_name: String,
    log_group_name_prefix: String,
    kms_key_id: Option<String>,
    retention_in_days: Option<u32>,
    /// A mapping to set, or a list of keys to remove.
    tags: Option<Value>,
    next_token: Option<String>,
    limit: Option<usize>,
}

impl Group {
    fn check(&self) -> Result<(), Fault> {
        let legal = |letter: char| letter.is_ascii_alphanumeric() || "._-/#".contains(letter);
        let is_name = (1..=512).contains(&self.name.len()) && self.name.chars().all(legal);
        require(is_name, "A log group's name has 1 to 512 letters, digits and . _ - / #")?;
        require(
            self.retention.is_none_or(|days| RETENTIONS.contains(&days)),
            "Invalid retention value.",
        )?;
        require(
            self.kms_key.as_ref().is_none_or(|key| key.starts_with("arn:")),
            "Specified KMS Key Id could not be found.",
        )?;
        require(self.tags.len() <= 50, "A log group has at most 50 tags.")
    }

    fn describe(&self, context: &Context) -> Value {
        let arn = context.identity.arn("logs", &format!("log-group:{}", self.name));
        let created = self.created.unwrap_or(Moment::START - Seconds::HOUR);
        json!({
            "logGroupName": self.name,
            "creationTime": context.timeline.timestamp(created).as_millisecond(),
            "retentionInDays": self.retention,
            "metricFilterCount": 0,
            "arn": format!("{arn}:*"),
            "storedBytes": 0,
            "kmsKeyId": self.kms_key.as_ref().map(|key| key_arn(key, context)),
            "logGroupClass": "STANDARD",
            "logGroupArn": arn,
        })
    }
}

impl Logs {
    /// A group that a stream names exists, whether or not it is listed.
    pub fn new(streams: Vec<Stream>) -> Self {
        let implied =
            |it: &Stream| (it.group.clone(), Group { name: it.group.clone(), ..Group::default() });
        Self { groups: streams.iter().map(implied).collect(), streams }
    }

    pub fn add(&mut self, group: Group) -> Result<(), Problem> {
        group.check()?;
        for name in names(&group.name, group.count) {
            self.groups.insert(name.clone(), Group { name, ..group.clone() });
        }
        Ok(())
    }

    pub(super) fn on_groups(&mut self, operation: &str, input: &Value, context: &Context) -> Reply {
        let request: Request = view(input)?;
        let name = request.log_group_name.clone();
        let mut group = match (operation, self.groups.get(&name)) {
            ("DescribeLogGroups", _) => return self.describe(&request, context),
            ("CreateLogGroup", None) => {
                Group { name: name.clone(), created: Some(context.now), ..Group::default() }
            }
            ("CreateLogGroup", Some(_)) => {
                return Err(Fault::new(
                    "ResourceAlreadyExistsException",
                    "The specified log group already exists",
                ));
            }
            (_, Some(group)) => group.clone(),
            (_, None) => {
                return Err(Fault::missing(
                    "ResourceNotFoundException",
                    "The specified log group does not exist.",
                ));
            }
        };
        match operation {
            "ListTagsLogGroup" => return Ok(json!({"tags": group.tags})),
            "DeleteLogGroup" => {
                self.groups.remove(&name);
                self.streams.retain(|stream| stream.group != name);
                return Ok(json!({}));
            }
            "CreateLogGroup" | "AssociateKmsKey" | "TagLogGroup" => {
                group.kms_key = request.kms_key_id.or(group.kms_key);
                if let Some(tags) = &request.tags {
                    let tags: Tags = view(tags)?;
                    require(!tags.is_empty(), "tags must have at least one entry.")?;
                    group.tags.extend(tags);
                }
            }
            "UntagLogGroup" => {
                let keys: Vec<String> = view(&request.tags.unwrap_or_default())?;
                require(!keys.is_empty(), "tags must have at least one entry.")?;
                group.tags.retain(|key, _| !keys.contains(key));
            }
            "PutRetentionPolicy" | "DeleteRetentionPolicy" => {
                group.retention = request.retention_in_days
            }
            _ => return Err(Fault::unsupported(format!("logs:{operation}"))),
        }
        group.check()?;
        self.groups.insert(name, group);
        Ok(json!({}))
    }

    fn describe(&self, request: &Request, context: &Context) -> Reply {
        let limit = request.limit.unwrap_or(50);
        require((1..=50).contains(&limit), "limit must be between 1 and 50.")?;
        let page = Page::open(request.next_token.as_deref(), limit, context.page_faults)
            .ok_or_else(|| Fault::invalid("The specified nextToken is invalid."))?;
        let groups =
            self.groups.iter().filter(|(name, _)| name.starts_with(&request.log_group_name_prefix));
        let (groups, token) = page.cut(groups.map(|(name, group)| (name.clone(), group)));
        let groups: Value = groups.into_iter().map(|group| group.describe(context)).collect();
        Ok(json!({"logGroups": groups, "nextToken": token}))
    }
}
