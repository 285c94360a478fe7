//! Takes a key pair from what it is to what a task wants.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};
use settle_engine::context::Context;
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::options::State;
use settle_engine::patience::{READ_BACK, STALE_READS};
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::view::given;
use settle_engine::wait::{Status, Wait, Watch};

use super::Options;
use super::calls::{self, Key};
use super::make::keep_tags;
use super::material::Material;
use crate::ec2::tag;

pub(super) struct KeyPair {
    pub options: Options,
    pub material: Option<Material>,
}

pub(super) struct Seen {
    first: Option<Key>,
    /// Whether `first` is another key than the task asks for.
    differs: bool,
    latest: Option<Key>,
    wrote: bool,
}

pub(super) enum Step {
    Delete,
    /// It replaces any key pair of that name.
    Make,
    /// Gives the new key the old one's tags that the task does not manage.
    KeepTags(Tags),
    Retag(TagChanges),
}

impl KeyPair {
    async fn differs(&self, context: &Context<'_>, key: &Key) -> Result<bool> {
        let Some(material) = &self.material else {
            let wanted = &self.options.key_type;
            return Ok(wanted.is_some() && key.key_type.is_some() && *wanted != key.key_type);
        };
        let same = key.public_key.as_ref().and_then(|known| material.is_same_as(known));
        if same == Some(true) || !self.options.force {
            return Ok(same == Some(false));
        }
        if context.check_mode() {
            if same.is_none() {
                context.warn("`key_material` is not in OpenSSH's form, so check mode takes it for a new key.");
            }
            return Ok(true);
        }
        Ok(self.trial(context, material).await? != key.fingerprint)
    }

    fn tag_changes(&self, tags: &Tags) -> TagChanges {
        let changes = |wanted| tags.changes_to(wanted, self.options.purge_tags);
        self.options.tags.as_ref().map(changes).unwrap_or_default()
    }

    /// A new key pair is given the tags that it did not take.
    async fn read_back(
        &self,
        context: &Context<'_>,
        key: &Key,
        is_new: bool,
    ) -> Result<Option<Key>> {
        let wait = || Wait::new(format!("key pair {}", key.name), READ_BACK);
        let lag_ends = is_new.then(|| context.clock().after(STALE_READS));
        let mut shown = Shown { wanted: self, key, lag_ends, may_lag: true };
        let found = wait().run(context, &mut shown).await?;
        let changes = found.as_ref().map(|it| self.tag_changes(&it.tags)).unwrap_or_default();
        if changes.is_empty() {
            return Ok(found);
        }
        tag::calls::write(context, std::slice::from_ref(&key.id), &changes).await?;
        wait().run(context, &mut Shown { lag_ends: None, ..shown }).await
    }

    fn makes_a_key(&self, seen: &Seen) -> bool {
        seen.first.is_none() || (seen.differs && self.options.force)
    }
}

impl Resource for KeyPair {
    type Observed = Seen;
    type Step = Step;
    const WAITS_ONLY_TO_READ_BACK: bool = true;
    /// Another observation would not have the private key.
    const READS_BACK_ITS_CREATION: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Seen> {
        let (first, mut differs) = (calls::find(context, &self.options.name).await?, false);
        if let Some(key) = first.as_ref().filter(|_| self.options.state == State::Present) {
            differs = self.differs(context, key).await?;
            let path =
                self.options.file_name.as_ref().filter(|_| self.material.is_none() && !differs);
            if let Some(path) = path.filter(|path| !Path::new(path).exists()) {
                context.warn(format!(
                    "{path} was not written: key pair {} already exists, and AWS gives a private key only once.",
                    key.name
                ));
            }
        }
        Ok(Seen { latest: first.clone(), first, differs, wrote: false })
    }

    fn plan(&self, seen: &Seen) -> Result<Plan<Step>> {
        let (options, old, mut diff) = (&self.options, seen.first.as_ref(), Diff::default());
        let before = if old.is_some() { "present" } else { "absent" };
        if options.state == State::Absent {
            diff.add("state", before, "absent");
            return Ok(Plan {
                steps: old.map(|_| Step::Delete).into_iter().collect(),
                diff,
                warnings: Vec::new(),
            });
        }
        diff.add("state", before, "present");
        let tags = old.map(|old| old.tags.clone()).unwrap_or_default();
        let changes = self.tag_changes(&tags);
        let mut kept = tags.after(&changes);
        diff.add("tags", &tags, &kept);
        let (mut steps, mut warnings) = (Vec::new(), Vec::new());
        if self.makes_a_key(seen) {
            diff.add("key", old.map(|old| old.fingerprint.clone()), "a new key");
            if options.key_type.is_some() {
                diff.add(
                    "key_type",
                    old.and_then(|old| old.key_type.clone()),
                    options.key_type.clone(),
                );
            }
            let is_given =
                |key: &str| options.tags.as_ref().is_some_and(|it| it.0.contains_key(key));
            kept.0.retain(|key, _| !is_given(key));
            steps.push(Step::Make);
            steps.extend((!kept.0.is_empty()).then_some(Step::KeepTags(kept)));
        } else {
            steps.extend((!changes.is_empty()).then_some(Step::Retag(changes)));
            warnings.extend(seen.differs.then(|| {
                format!(
                    "Key pair {} differs from the task's, and `force: false` keeps it.",
                    options.name
                )
            }));
        }
        Ok(Plan { steps, diff, warnings })
    }

    async fn act(&self, context: &Context<'_>, step: Step, seen: &mut Seen) -> Result<()> {
        seen.wrote = true;
        match (step, &mut seen.latest) {
            (Step::Make, latest) => self.make(context, latest).await?,
            (_, None) => {}
            (Step::Delete, Some(key)) => calls::delete(context, key).await?,
            (Step::Retag(changes), Some(key)) => {
                tag::calls::write(context, std::slice::from_ref(&key.id), &changes).await?;
                key.tags = key.tags.after(&changes);
            }
            (Step::KeepTags(set), Some(key)) => {
                // Whatever stops this must not cost the private key, which a failure would mask.
                if let Err(finding) = keep_tags(context, key, set).await {
                    context.go_without("keep the old key pair's tags", &finding);
                }
            }
        }
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let is_new = self.options.state == State::Present && self.makes_a_key(seen);
        let Some(key) = seen.latest.as_mut().filter(|_| seen.wrote) else { return Ok(()) };
        match self.read_back(context, key, is_new).await {
            Ok(None) => {}
            Ok(Some(shown)) => *key = Key { private_key: key.private_key.take(), ..shown },
            // A failed result is masked, and this is the only copy. The reply itself showed the key.
            Err(finding) if key.private_key.is_some() => {
                context.go_without("read the new key pair back", &finding);
            }
            Err(finding) => return Err(finding),
        }
        let wanted = self.options.key_type.as_ref().filter(|_| is_new && self.material.is_none());
        match wanted.zip(key.key_type.as_ref()).filter(|(wanted, shown)| wanted != shown) {
            Some((wanted, shown)) => Err(Finding::failed(format!(
                "AWS made key pair {} with the `key_type` {shown}, not {wanted}",
                key.name
            ))),
            None => Ok(()),
        }
    }

    fn missing(&self, seen: &Seen) -> Option<String> {
        let is_missing = self.options.state == State::Present && seen.first.is_none();
        is_missing.then(|| format!("key pair {}", self.options.name))
    }

    fn report(&self, context: &Context<'_>, seen: Seen) {
        let is_new = self.makes_a_key(&seen);
        let message = match (self.options.state, seen.first.is_some()) {
            (State::Absent, true) => "key deleted",
            (State::Absent, false) => "key did not exist",
            (State::Present, false) => "key pair created",
            (State::Present, true) if is_new => "key pair updated",
            (State::Present, true) => "key pair already exists",
        };
        let is_there = self.options.state == State::Present && !(is_new && context.check_mode());
        let key = seen.latest.filter(|_| is_there).map(|key| {
            Value::from(given(json!({
                "name": key.name,
                "fingerprint": key.fingerprint,
                "id": key.id,
                "tags": key.tags,
                "private_key": key.private_key,
                "type": key.key_type,
            })))
        });
        context.report("key", key);
        context.report("msg", message);
    }
}

struct Shown<'a> {
    wanted: &'a KeyPair,
    /// The one that was deleted, made or tagged.
    key: &'a Key,
    /// From then on, tags that do not show are not waited for.
    lag_ends: Option<Timestamp>,
    may_lag: bool,
}

impl Watch for Shown<'_> {
    type Observation = Option<Key>;
    type Done = Option<Key>;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Key>> {
        self.may_lag = self.lag_ends.is_none_or(|end| context.clock().now() < end);
        Ok(calls::find(context, &self.key.name).await?.filter(|key| key.id == self.key.id))
    }

    fn judge(&self, found: Option<Key>) -> Status<Option<Key>> {
        let has_tags = |key: &Key| {
            self.wanted.tag_changes(&key.tags).is_empty()
                && key.tags.changes_to(&self.key.tags, false).is_empty()
        };
        match (self.wanted.options.state, found) {
            (State::Absent, None) => Status::Done(None),
            (State::Absent, Some(_)) => Status::Waiting("AWS still shows it".into()),
            (State::Present, None) => Status::Waiting("AWS does not show it yet".into()),
            (State::Present, Some(key)) if has_tags(&key) || !self.may_lag => {
                Status::Done(Some(key))
            }
            (State::Present, Some(_)) => Status::Waiting("AWS does not show its tags yet".into()),
        }
    }
}
