//! The tags of every EC2 resource.

use serde::Deserialize;
use serde_json::{Value, json};

use super::listing::{Kind, Listing};
use super::{Ec2, instance, invalid, not_found};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::world::yaml::Tags;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tag {
    key: String,
    value: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Tagging {
    resources: Vec<String>,
    tags: Option<Vec<Tag>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Specification {
    pub resource_type: String,
    #[serde(default)]
    tags: Vec<Tag>,
}

/// Each kind's id prefix and type, and the code for one that does not exist.
const TYPES: &[(&str, &str, &str)] = &[
    ("i-", "instance", instance::MISSING.1),
    ("vol-", "volume", "InvalidVolume.NotFound"),
    ("eni-", "network-interface", "InvalidNetworkInterfaceID.NotFound"),
    ("sir-", "spot-instances-request", "InvalidSpotInstanceRequestID.NotFound"),
    ("subnet-", "subnet", "InvalidSubnetID.NotFound"),
    ("sg-", "security-group", "InvalidGroup.NotFound"),
    ("vpc-", "vpc", "InvalidVpcID.NotFound"),
    ("igw-", "internet-gateway", "InvalidInternetGatewayID.NotFound"),
    ("rtb-", "route-table", "InvalidRouteTableID.NotFound"),
    ("ami-", "image", "InvalidAMIID.NotFound"),
    ("snap-", "snapshot", "InvalidSnapshot.NotFound"),
    ("key-", "key-pair", "InvalidKeyPair.NotFound"),
    ("eipalloc-", "elastic-ip", "InvalidAllocationID.NotFound"),
    ("nat-", "natgateway", "InvalidNatGatewayID.NotFound"),
    ("vpce-", "vpc-endpoint", "InvalidVpcEndpointId.NotFound"),
    ("pcx-", "vpc-peering-connection", "InvalidVpcPeeringConnectionID.NotFound"),
    ("lt-", "launch-template", "InvalidLaunchTemplateId.NotFound"),
];

const TAGS: Kind = Kind {
    member: "Tags",
    missing: ("ID", "InvalidID"),
    filters: &[
        ("resource-id", "ResourceId"),
        ("resource-type", "ResourceType"),
        ("key", "Key"),
        ("value", "Value"),
    ],
};

fn type_of(id: &str) -> Option<(&'static str, &'static str)> {
    TYPES.iter().find(|(prefix, ..)| id.starts_with(prefix)).map(|(_, name, code)| (*name, *code))
}

fn is_reserved(key: &str) -> bool {
    key.to_ascii_lowercase().starts_with("aws:")
}

fn check(given: &[Tag]) -> Result<(), Fault> {
    for Tag { key, value } in given {
        if is_reserved(key) {
            return Err(invalid("Tag keys starting with 'aws:' are reserved for internal use"));
        }
        if !(1..=128).contains(&key.chars().count())
            || value.as_ref().is_some_and(|it| it.chars().count() > 256)
        {
            return Err(invalid("A tag's key has 1 to 128 characters, and its value at most 256"));
        }
    }
    Ok(())
}

fn with(mut tags: Tags, given: &[Tag]) -> Result<Tags, Fault> {
    check(given)?;
    tags.extend(given.iter().map(|tag| (tag.key.clone(), tag.value.clone().unwrap_or_default())));
    if tags.keys().filter(|key| !is_reserved(key)).count() > 50 {
        return Err(Fault::new(
            "TagLimitExceeded",
            "The maximum number of tags for a resource has been reached.",
        ));
    }
    Ok(tags)
}

/// The tags that a call gives to what it creates of one type.
pub fn specified(specifications: &[Specification], kind: &str) -> Result<Tags, Fault> {
    let mut of_kind = specifications.iter().filter(|it| it.resource_type == kind);
    of_kind.try_fold(Tags::default(), |tags, specification| with(tags, &specification.tags))
}

pub fn allow_only(specifications: &[Specification], kinds: &[&str]) -> Result<(), Fault> {
    match specifications.iter().find(|it| !kinds.contains(&it.resource_type.as_str())) {
        Some(it) => Err(invalid(format!(
            "'{}' is not a valid taggable resource type for this operation.",
            it.resource_type
        ))),
        None => kinds.iter().try_for_each(|kind| specified(specifications, kind).map(drop)),
    }
}

/// The tags of the one thing that a call creates.
pub fn on_creation(input: &Value, kind: &str) -> Result<Tags, Fault> {
    let specifications: Option<Vec<Specification>> = super::view(&input["TagSpecifications"])?;
    let specifications = specifications.unwrap_or_default();
    allow_only(&specifications, &[kind])?;
    specified(&specifications, kind)
}

impl Ec2 {
    pub(super) fn tag_list(&self, id: &str) -> Option<Value> {
        let tags = self.tags.get(id).filter(|tags| !tags.is_empty())?;
        Some(tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect())
    }

    /// Changes every resource, or none.
    fn retag(&mut self, ids: Vec<String>, change: impl Fn(Tags) -> Result<Tags, Fault>) -> Reply {
        if ids.len() > 1000 {
            return Err(invalid("A call may name at most 1000 resources"));
        }
        let changed = |id: String| match (self.tags.get(&id), type_of(&id)) {
            (Some(tags), _) => Ok((id, change(tags.clone())?)),
            (None, Some(missing)) => Err(not_found(missing, &id)),
            (None, None) => Err(Fault::new("InvalidID", format!("The ID '{id}' is not valid"))),
        };
        let changed = ids.into_iter().map(changed).collect::<Result<Vec<_>, _>>()?;
        self.tags.extend(changed);
        Ok(json!({}))
    }

    pub(super) fn create_tags(&mut self, Tagging { resources, tags }: Tagging) -> Reply {
        self.retag(resources, |current| with(current, tags.as_deref().unwrap_or_default()))
    }

    /// Without a list, every tag goes. A key alone matches any value.
    pub(super) fn delete_tags(&mut self, Tagging { resources, tags }: Tagging) -> Reply {
        check(tags.as_deref().unwrap_or_default())?;
        self.retag(resources, |mut current| {
            current.retain(|key, value| {
                let named =
                    |tag: &Tag| tag.key == *key && tag.value.as_ref().is_none_or(|it| it == value);
                is_reserved(key) || tags.as_ref().is_some_and(|tags| !tags.iter().any(named))
            });
            Ok(current)
        })
    }

    pub(super) fn describe_tags(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&TAGS, &self.tags, context, |id, tags| {
            let kind = type_of(id).map(|(name, _)| name);
            let tag = |(key, value)| json!({"ResourceId": id, "ResourceType": kind, "Key": key, "Value": value});
            tags.iter().map(tag).collect()
        })
    }
}
