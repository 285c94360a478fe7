//! A bucket, for the driver.

use futures_util::future::try_join_all;
use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::emptying::empty;
use super::options::Options;
use super::settings::{KINDS, Kind, POLICY};
use crate::s3::locate::FIRST_REGION;
use crate::s3::{is_not_offered, is_unavailable};

/// What is held of it is S3's reply for each setting that could be read, under the setting's name.
pub(super) struct Bucket<'a> {
    pub options: &'a Options,
    pub region: Option<&'a str>,
}

impl Driven for Bucket<'_> {
    fn describe(&self) -> Description {
        let Options { name, state, object_lock_enabled, .. } = self.options;
        let region = self.region.filter(|region| *region != FIRST_REGION);
        Description {
            creation: json!({
                "CreateBucketConfiguration": region.map(|region| json!({"LocationConstraint": region})),
                "ObjectLockEnabledForBucket": object_lock_enabled.filter(|on| *on),
            }),
            // A setting may depend on the one before it.
            in_turn: true,
            ..Description::new("bucket", name, Thing::Bucket, json!({"Bucket": name}))
        }
        .living(*state, &s3::CREATE_BUCKET, &s3::DELETE_BUCKET)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let head =
            reader.find::<IgnoredAny>(&s3::HEAD_BUCKET, json!({"Bucket": self.options.name}));
        if head.await?.is_none() {
            return Ok(None);
        }
        let kinds = KINDS.iter().filter(|_| self.options.state == State::Present);
        self.read(reader, Held::new(Map::new()), kinds.collect()).await.map(Some)
    }

    async fn find_again(
        &self,
        reader: &Reader<'_>,
        known: &Held,
        options: &[String],
    ) -> Result<Option<Held>> {
        match Vec::from_iter(KINDS.iter().filter(|kind| options.iter().any(|it| it == kind.option)))
        {
            kinds if kinds.is_empty() => self.find(reader).await,
            kinds => self.read(reader, known.clone(), kinds).await.map(Some),
        }
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let mut asked: Vec<&Kind> =
            KINDS.iter().filter(|kind| (kind.is_asked)(self.options)).collect();
        // S3 turns ACLs off only once they grant nothing.
        asked.sort_by_key(|kind| self.options.turns_acls_off() && kind.name != "ACL");
        let field = |kind: &Kind| {
            let setting = kind.parse(held.member(kind.name))?;
            held.exists().then(|| setting.admit(self.options)).transpose()?;
            setting.field(self.options)
        };
        asked.into_iter().map(field).collect()
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let is_forced = self.options.force && write.is(&s3::DELETE_BUCKET);
        if is_forced {
            let emptied = empty(context, &self.options.name).await;
            emptied.map_err(|finding| finding.conflict_if(|error| error.code == "NoSuchBucket"))?;
        }
        let (action, is_repeatable) = (write.operation.action(), write.operation.facts.repeatable);
        write.send().await.map_err(|finding| match finding.has_code(&["BucketNotEmpty"]) {
            // Something was written meanwhile, or a deletion left a marker.
            true => finding.conflict_if(|_| is_forced),
            // Its reply was lost, and the next attempt refused: another look tells what it did.
            false if is_repeatable && finding.is_unanswered_write() => {
                context.mark_changed();
                context.no_longer_in_flight(&action);
                finding.into_conflict()
            }
            false => finding,
        })
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.options.state == State::Present {
            context.report("name", self.options.name.as_str());
            KINDS.iter().for_each(|kind| context.report_all(kind.report(after.member(kind.name))));
        }
    }
}

impl Bucket<'_> {
    async fn read(&self, reader: &Reader<'_>, mut held: Held, kinds: Vec<&Kind>) -> Result<Held> {
        let replies = try_join_all(kinds.iter().map(|kind| self.setting(reader, kind))).await?;
        held.members.extend(kinds.iter().map(|kind| kind.name.to_owned()).zip(replies));
        Ok(held)
    }

    /// Null if it cannot be read, and the task can do without.
    async fn setting(&self, reader: &Reader<'_>, kind: &Kind) -> Result<Value> {
        let name = &self.options.name;
        match kind.read(reader, name).await {
            Err(finding) if !(kind.is_asked)(self.options) && is_unavailable(&finding) => {
                reader.go_without(&format!("report the bucket's {}", kind.name), &finding);
                Ok(Value::Null)
            }
            // Of a policy, S3 says the same to a caller from another account.
            Err(refusal) if is_not_offered(&refusal) && kind.name != POLICY => {
                // What cannot be on is off.
                if !kind.parse(&Value::Null)?.field(self.options)?.differs() {
                    return Ok(json!({}));
                }
                Err((refusal
                    .clone()
                    .with_cause(format!("S3 does not offer {} for bucket {name}", kind.name)))
                .evidence([refusal.cause.clone()])
                .next_step(format!("Leave `{}` out, or use a region that offers it.", kind.option)))
            }
            read => read,
        }
    }
}
