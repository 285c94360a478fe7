//! Makes a key pair, in place of an old one if need be, without losing either.

use std::time::Duration;

use settle_engine::context::{Context, Thing};
use settle_engine::finding::{Finding, Result};
use settle_engine::tags::{TagChanges, Tags};

use super::calls::{self, Key, Order};
use super::file::KeyFile;
use super::material::Material;
use super::resource::KeyPair;
use crate::ec2::tag;

/// For this long, an interrupt does not stop a step that must not be left half done.
const UNINTERRUPTED: Duration = Duration::from_secs(300);

impl KeyPair {
    /// Has AWS judge `material` under another name, and gives its fingerprint.
    pub(super) async fn trial(&self, context: &Context<'_>, material: &Material) -> Result<String> {
        // Policies that were written for upstream's module allow this prefix.
        let name = format!("ansible-{}", context.token());
        let order = Order { name: &name, tags: None, replaces: None };
        let key = order.import(context, material).await.map_err(|finding| {
            finding.evidence([format!("Key pair {} is as it was.", self.options.name)])
        })?;
        if let Err(finding) = calls::delete(&context.for_cleanup(UNINTERRUPTED), &key).await {
            context.started(format!("key pair {name}, as a trial"));
            return Err(finding
                .further_step(format!("Delete it: {}", calls::delete_command(context, &key))));
        }
        context.mark_unchanged();
        Ok(key.fingerprint)
    }

    /// `current` follows what AWS has under the name.
    pub(super) async fn make(
        &self,
        context: &Context<'_>,
        current: &mut Option<Key>,
    ) -> Result<()> {
        let path = self.options.file_name.as_deref().filter(|_| self.material.is_none());
        let file = path.map(KeyFile::open).transpose()?;
        let Some(old) = current.clone() else {
            let made = self.new_key(context, file, None).await;
            let in_use = |finding: Finding| match calls::is_duplicate(&finding) {
                true => finding.into_conflict(),
                false => finding,
            };
            *current = Some(made.map_err(in_use)?);
            return Ok(());
        };
        context.unless_interrupted(async {}).await?;
        // From here on, an interrupt would leave the name with no key at all.
        let context = &context.for_cleanup(UNINTERRUPTED);
        calls::delete(context, &old).await?;
        *current = None;
        match self.new_key(context, file, Some(&old.id)).await {
            Ok(key) => {
                *current = Some(key);
                Ok(())
            }
            Err(finding) => Err(finding.evidence([put_back(context, &old, current).await])),
        }
    }

    async fn new_key(
        &self,
        context: &Context<'_>,
        file: Option<KeyFile>,
        replaces: Option<&str>,
    ) -> Result<Key> {
        let name = &self.options.name;
        let order = Order { name, tags: self.options.tags.as_ref(), replaces };
        let mut key = match &self.material {
            Some(material) => order.import(context, material).await?,
            None => order.create(context, self.options.key_type.as_deref()).await?,
        };
        if self.material.is_none() && key.private_key.is_none() {
            // Nothing tells this task's key from one that somebody else made meanwhile.
            context.started(format!("key pair {name} ({}), most likely", key.id));
            let cause = format!(
                "The reply to ec2:CreateKeyPair was lost, and the private key of {name} with it"
            );
            let command = calls::delete_command(context, &key);
            return Err(Finding::failed(cause).next_step(format!(
                "Unless somebody else has just made that key pair, delete it and run the task again: {command}"
            )));
        }
        if let Some(file) = file {
            match file.save(&key.private_key.take().unwrap_or_default(), &key.id) {
                Ok(None) => {}
                Ok(Some(earlier)) => context.warn(format!(
                    "`file_name` already existed. What it held is now in {}.",
                    earlier.display()
                )),
                Err(error) => return Err(discard(context, &key, &error).await),
            }
        }
        context.made(Thing::Ec2, &key.id, &[name]);
        context.started(format!("key pair {name} ({})", key.id));
        Ok(key)
    }
}

/// A key pair whose private key was not saved is of no use, and would pass on the next run.
async fn discard(context: &Context<'_>, key: &Key, error: &std::io::Error) -> Finding {
    let finding =
        Finding::failed(format!("The private key of {} could not be saved: {error}", key.name));
    if calls::delete(context, key).await.is_ok() {
        return finding.evidence(["The new key pair was deleted again.".into()]);
    }
    context.started(format!("key pair {} ({})", key.name, key.id));
    finding.next_step(format!("Delete it: {}", calls::delete_command(context, key)))
}

/// Gives a new key pair tags of the one that it replaces. Only AWS sets `aws:` tags.
pub(super) async fn keep_tags(context: &Context<'_>, key: &mut Key, mut set: Tags) -> Result<()> {
    set.0.retain(|name, _| !name.starts_with("aws:"));
    let changes = TagChanges { set, remove: Vec::new() };
    tag::calls::write(context, std::slice::from_ref(&key.id), &changes).await?;
    key.tags = key.tags.after(&changes);
    Ok(())
}

/// Imports the old public key again, so that its private key still works. Says how that went.
async fn put_back(context: &Context<'_>, old: &Key, current: &mut Option<Key>) -> String {
    let public_key = old.public_key.as_deref().unwrap_or_default().trim();
    let context = &context.for_cleanup(UNINTERRUPTED);
    // Tags come afterwards, since they may be what AWS refused.
    let order = Order { name: &old.name, tags: None, replaces: Some(&old.id) };
    match async { order.import(context, &Material::new(public_key)?).await }.await {
        Ok(key) => {
            context.made(Thing::Ec2, &key.id, &[&old.name]);
            let key = current.insert(key);
            if let Err(finding) = keep_tags(context, key, old.tags.clone()).await {
                context.go_without("keep the old key pair's tags", &finding);
            }
            format!("The old public key was put back, as {}.", key.id)
        }
        Err(finding) => format!(
            "The old key pair was deleted, and could not be put back ({}). Its public key: {public_key}",
            finding.cause
        ),
    }
}
