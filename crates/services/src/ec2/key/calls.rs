//! Calls about key pairs. None takes a token, so making one reads back after a lost reply.

use std::cell::Cell;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::material::Material;
use crate::ec2::tag::calls::on_creation;

pub(super) const DUPLICATE: &[&str] = &["InvalidKeyPair.Duplicate"];

/// It has no `Debug`, since it can hold a private key.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Key {
    #[serde(rename = "KeyPairId")]
    pub id: String,
    #[serde(rename = "KeyName")]
    pub name: String,
    #[serde(rename = "KeyFingerprint")]
    pub fingerprint: String,
    pub key_type: Option<String>,
    pub public_key: Option<String>,
    /// Only CreateKeyPair's reply has it.
    #[serde(rename = "KeyMaterial", skip_serializing)]
    pub private_key: Option<String>,
    pub tags: Tags,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    #[serde(default)]
    key_pairs: Vec<Key>,
}

/// A key pair that is to be made.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub name: &'a str,
    pub tags: Option<&'a Tags>,
    /// The id of the one that this task has just deleted, which reads may still show.
    pub replaces: Option<&'a str>,
}

pub(super) async fn find(context: &Reader<'_>, name: &str) -> Result<Option<Key>> {
    let input = json!({"KeyNames": [name], "IncludePublicKey": true});
    let keys: Option<Keys> = context.find(&ec2::DESCRIBE_KEY_PAIRS, input).await?;
    Ok(keys.into_iter().flat_map(|keys| keys.key_pairs).find(|key| key.name == name))
}

pub(super) async fn delete(context: &Context<'_>, key: &Key) -> Result<()> {
    context.doubts().unmade(Thing::Ec2, &key.id);
    context.write::<IgnoredAny>(&ec2::DELETE_KEY_PAIR, json!({"KeyName": key.name})).await.map(drop)
}

pub(super) fn delete_command(context: &Reader<'_>, key: &Key) -> String {
    context.aws_command(&["ec2", "delete-key-pair", "--key-pair-id", &key.id])
}

impl Order<'_> {
    pub async fn import(self, context: &Context<'_>, material: &Material) -> Result<Key> {
        let input = json!({"PublicKeyMaterial": material.encoded()});
        let key = self.send(context, &ec2::IMPORT_KEY_PAIR, input).await?;
        // Only a key that was read back has this, and it may be somebody else's.
        if key.public_key.as_ref().and_then(|found| material.is_same_as(found)) == Some(false) {
            let cause = format!("Somebody else has just made the key pair {}", self.name);
            return Err(Finding::failed(cause).next_step("Run the task again to replace it."));
        }
        Ok(key)
    }

    /// The key has no private half if the reply was lost.
    pub async fn create(self, context: &Context<'_>, key_type: Option<&str>) -> Result<Key> {
        self.send(context, &ec2::CREATE_KEY_PAIR, json!({"KeyType": key_type})).await
    }

    async fn look(self, context: &Reader<'_>) -> Result<Option<Key>> {
        Ok(find(context, self.name).await?.filter(|key| Some(key.id.as_str()) != self.replaces))
    }

    async fn send(
        self,
        context: &Context<'_>,
        operation: &'static Operation,
        mut input: Value,
    ) -> Result<Key> {
        input["KeyName"] = self.name.into();
        input["TagSpecifications"] = self.tags.and_then(|it| on_creation(it, &["key-pair"])).into();
        let in_doubt = Cell::new(false);
        let effect = async || {
            in_doubt.set(true);
            self.look(context).await
        };
        match context.write_once(operation, given(input).into(), effect).await {
            // The name may be taken by this task's own write, which showed too late.
            Err(finding) if in_doubt.get() && finding.has_code(DUPLICATE) => context.mark_changed(),
            other => return other,
        }
        let key = context.insist(Thing::Ec2, self.name, || self.look(context)).await?;
        key.ok_or_else(|| {
            let (action, name) = (operation.action(), self.name);
            let look = ["ec2", "describe-key-pairs", "--key-names", name];
            let resume = Resume::read(context, "See whose it is", &look).and(
                "If this task made it, any private key is lost: delete it, and run the task again.",
            );
            Finding::unknown(
                format!("{action} got no answer, and AWS now calls the name {name} taken"),
                resume,
            )
        })
    }
}
