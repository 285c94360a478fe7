//! The settings that say who may use a bucket, and who pays.

use settle_engine::naming::{pascal_keys, snake_keys};
use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::options::Options;
use super::setting::{Setting, field};
pub(super) use crate::s3::grants::Grants as Acl;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Payer {
    payer: Option<String>,
}

impl Payer {
    fn is_requester(&self) -> bool {
        self.payer.as_deref() == Some("Requester")
    }
}

impl Setting for Payer {
    fn field(&self, options: &Options) -> Result<Field> {
        let payer = if options.requester_pays == Some(true) { "Requester" } else { "BucketOwner" };
        let input = json!({"RequestPaymentConfiguration": {"Payer": payer}});
        let (before, after) = (self.is_requester().into(), options.requester_pays.into());
        Ok(field("requester_pays", before, after, (&s3::PUT_BUCKET_REQUEST_PAYMENT, input)))
    }

    fn report(&self) -> Value {
        json!({"requester_pays": self.is_requester()})
    }
}

#[derive(Deserialize)]
pub(super) struct PublicAccess {
    #[serde(rename = "PublicAccessBlockConfiguration")]
    block: Option<Map<String, Value>>,
}

impl Setting for PublicAccess {
    fn field(&self, options: &Options) -> Result<Field> {
        let write = match options.public_access.clone() {
            Some(block) => (
                &s3::PUT_PUBLIC_ACCESS_BLOCK,
                json!({"PublicAccessBlockConfiguration": pascal_keys(block)}),
            ),
            None => (&s3::DELETE_PUBLIC_ACCESS_BLOCK, json!({})),
        };
        let before = self.block.clone().map(|block| snake_keys(block, &[]));
        Ok(field("public_access", before.into(), options.public_access.clone().into(), write))
    }

    fn report(&self) -> Value {
        let spellings = self.block.clone().map(|block| {
            let mut all = snake_keys(block.clone(), &[]);
            all.insert("PublicAccessBlockConfiguration".into(), block.clone().into());
            all.extend(block);
            all
        });
        json!({"public_access_block": spellings.unwrap_or_default()})
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Ownership {
    ownership_controls: Controls,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Controls {
    rules: Vec<OwnershipRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OwnershipRule {
    object_ownership: String,
}

impl Ownership {
    fn name(&self) -> Option<&str> {
        self.ownership_controls.rules.first().map(|rule| rule.object_ownership.as_str())
    }
}

impl Setting for Ownership {
    fn field(&self, options: &Options) -> Result<Field> {
        let wanted = options.object_ownership.as_deref();
        let write = match wanted {
            Some(name) => (
                &s3::PUT_BUCKET_OWNERSHIP_CONTROLS,
                json!({"OwnershipControls": {"Rules": [{"ObjectOwnership": name}]}}),
            ),
            None => (&s3::DELETE_BUCKET_OWNERSHIP_CONTROLS, json!({})),
        };
        Ok(field("object_ownership", self.name().into(), wanted.into(), write))
    }

    fn report(&self) -> Value {
        json!({"object_ownership": self.name()})
    }
}

impl Setting for Described<Acl> {
    fn field(&self, options: &Options) -> Result<Field> {
        let write = (&s3::PUT_BUCKET_ACL, json!({"ACL": options.acl}));
        Ok(field("acl", self.name().into(), options.acl.clone().into(), write))
    }

    fn report(&self) -> Value {
        json!({"acl": self.name(), "acl_grants": snake_keys(self.whole.clone(), &[]).get("grants")})
    }
}
