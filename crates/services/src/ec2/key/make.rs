//! Makes a key pair, in place of an old one if need be, without losing either.

use settle_engine::patience::UNINTERRUPTED;
use settle_engine::prelude::*;

use super::Options;
use super::calls::{self, DUPLICATE, Key, Order};
use super::file::KeyFile;
use super::material::Material;
use crate::ec2::tag;

pub(super) struct Maker {
    pub options: Options,
    pub material: Option<Material>,
}

impl Maker {
    /// Has AWS judge `material` under another name, and gives its fingerprint.
    pub(super) async fn trial(&self, context: &Context<'_>, material: &Material) -> Result<String> {
        // Policies that were written for upstream's module allow this prefix.
        let (name, context) = (format!("ansible-{}", context.token()), &context.aside());
        let order = Order { name: &name, tags: None, replaces: None };
        let key = order.import(context, material).await.map_err(|finding| {
            finding.evidence([format!("Key pair {} is as it was.", self.options.name)])
        })?;
        if let Err(finding) = calls::delete(&context.for_cleanup(UNINTERRUPTED), &key).await {
            context.started(format!("key pair {name}, as a trial"));
            return Err(finding
                .further_step(format!("Delete it: {}", calls::delete_command(context, &key))));
        }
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
            *current =
                Some(made.map_err(|it| it.conflict_if(|error| DUPLICATE.contains(&&*error.code)))?);
            return Ok(());
        };
        context.unless_interrupted(async {}).await?;
        // From here on, an interrupt would leave the name with no key at all.
        let context = &context.for_cleanup(UNINTERRUPTED);
        calls::delete(context, &old).await?;
        *current = None;
        match self.new_key(context, file, Some(&old.id)).await {
            Ok(key) => {
                let Options { tags, purge_tags, .. } = &self.options;
                let is_kept = |name: &String| {
                    tags.as_ref().is_none_or(|it| !purge_tags && !it.0.contains_key(name))
                };
                let kept = Tags(old.tags.0.into_iter().filter(|(name, _)| is_kept(name)).collect());
                keep_tags(context, current.insert(key), kept).await;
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
        if replaces.is_some() {
            context.doubts().made(Thing::Ec2, &key.id, &[name]);
            context.started(format!("key pair {name} ({})", key.id));
        }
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

/// Gives a new key pair tags of the one that it replaces. Only AWS sets `aws:` tags. Whatever stops
/// this must not cost the private key, which a failure would mask.
async fn keep_tags(context: &Context<'_>, key: &mut Key, mut set: Tags) {
    set.0.retain(|name, _| !name.starts_with("aws:"));
    let changes = TagChanges { set, remove: Vec::new() };
    match tag::calls::write(context, std::slice::from_ref(&key.id), &changes).await {
        Ok(()) => key.tags = key.tags.after(&changes),
        Err(finding) => context.go_without("keep the old key pair's tags", &finding),
    }
}

/// Imports the old public key again, so that its private key still works. Says how that went.
async fn put_back(context: &Context<'_>, old: &Key, current: &mut Option<Key>) -> String {
    let public_key = old.public_key.as_deref().unwrap_or_default().trim();
    let context = &context.for_cleanup(UNINTERRUPTED);
    // Tags come afterwards, since they may be what AWS refused.
    let order = Order { name: &old.name, tags: None, replaces: Some(&old.id) };
    match async { order.import(context, &Material::new(public_key)?).await }.await {
        Ok(key) => {
            context.doubts().made(Thing::Ec2, &key.id, &[&old.name]);
            let key = current.insert(key);
            keep_tags(context, key, old.tags.clone()).await;
            format!("The old public key was put back, as {}.", key.id)
        }
        Err(finding) => format!(
            "The old key pair was deleted, and could not be put back ({}). Its public key: {public_key}",
            finding.cause
        ),
    }
}
