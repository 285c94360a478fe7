//! Writes an object once, and reads it back.

use settle_engine::prelude::*;
use settle_wire::api::s3::COPY_OBJECT;
use settle_wire::codec::in_path;

use super::attributes::carried_over;
use super::options::Overwrite;
use super::placement::{Observed, Origin, Placement, explained};
use crate::s3::head::{self, Head};
use crate::s3::multipart::{self, Copied, PART_SIZE, Parts};
use crate::s3::{self, Address, Stored, has_status};

const LARGEST_WHOLE_COPY: u64 = 5 << 30;

impl Placement<'_, '_> {
    pub async fn write(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let kept = observed.kept.clone();
        let same = observed.current.as_ref().filter(|_| kept.is_some());
        let to = Address { conditions: self.conditions(observed), ..self.to.clone() }
            .with(self.attributes.unsaid_encryption(same));
        let written = match (&self.origin, &observed.source) {
            (Origin::Object(there, from), Some(source)) => {
                self.copy(context, to, kept, (there, from, source)).await
            }
            (Origin::Content(content), _) => {
                let to = self.described(to, kept.unwrap_or_else(|| self.guessed_type()));
                s3::put(context, &to, content).await
            }
            (Origin::Object(..), None) => return Ok(()),
        };
        let (stored, doubt) = match written {
            Ok(stored) => (stored, None),
            // The condition turned a retry down, so the first attempt may have been carried out.
            Err(doubt) if doubt.is_unanswered_write() && !observed.is_hidden => {
                (Stored::default(), Some(doubt))
            }
            Err(finding) if observed.is_hidden && has_status(&finding, 412) => return Ok(()),
            Err(finding) => return Err(explained(finding)),
        };
        context.mark_changed();
        if !self.is_one_of_many {
            context.started(self.to.to_string());
        }
        let look = async |reader: &Reader<'_>, _| self.shows(reader, &stored, observed).await;
        let wait = Wait::new(self.to.to_string(), patience::READ_BACK);
        match (wait.until(context, look).await, doubt) {
            (Err(finding), Some(doubt)) if finding.refusal().is_some() => {
                return Err(doubt.evidence([finding.cause.clone()]));
            }
            // S3 has checked the content against its checksum.
            (Err(finding), _) if self.options.goes_on_after(&finding) => {
                context.go_without("read the object back", &finding);
            }
            (seen, _) => seen?,
        }
        context.no_longer_in_flight(&COPY_OBJECT.action());
        observed.is_written = true;
        Ok(())
    }

    /// Whether S3 shows what was written over the object that was observed `before`.
    async fn shows(
        &self,
        reader: &Reader<'_>,
        stored: &Stored,
        before: &Observed,
    ) -> Result<Status<()>> {
        let unseen = Status::Waiting("S3 does not show the content that was written".into());
        let Some(head) = head::find(reader, &self.to).await? else { return Ok(unseen) };
        let is_ours = match &stored.e_tag {
            Some(e_tag) if head.e_tag.as_ref() == Some(e_tag) => true,
            Some(_) if before.current.as_ref().is_some_and(|old| old.e_tag == head.e_tag) => false,
            // The reply was lost, or another host has written since. Under a KMS key, the same
            // content gets a new ETag each time.
            _ => self.is_in(reader, &head, before.source.as_ref()).await? == Some(true),
        };
        self.attributes.resolve_key(reader, &head).await?;
        Ok(match self.attributes.disproved_by(&head)[..] {
            _ if !is_ours => unseen,
            [] => Status::Done(()),
            ref fields => Status::Waiting(format!("S3 shows another {}", fields.join(", "))),
        })
    }

    /// With these, new content that is sent again does not make a second version, and a write that
    /// must not overwrite cannot.
    fn conditions(&self, observed: &Observed) -> Map<String, Value> {
        given(match &observed.current {
            Some(head) => json!({"IfMatch": head.version_id.as_ref().and(head.e_tag.as_ref())}),
            None if observed.is_hidden && self.overwrite != Overwrite::Never => json!({}),
            None => json!({"IfNoneMatch": "*"}),
        })
    }

    fn guessed_type(&self) -> Map<String, Value> {
        let guess =
            self.options.src.as_ref().and_then(|path| mime_guess::from_path(path).first_raw());
        given(json!({"ContentType": guess.unwrap_or("binary/octet-stream")}))
    }

    /// Lays the task's attributes over `base`.
    fn described(&self, to: Address, base: Map<String, Value>) -> Address {
        to.with(self.attributes.laid_over(base)).with(self.attributes.grants.clone())
    }

    async fn copy(
        &self,
        context: &Context<'_>,
        to: Address,
        kept: Option<Map<String, Value>>,
        (there, from, source): (&Reader<'_>, &Address, &Head),
    ) -> Result<Stored> {
        let version = from.version.as_ref().map(|id| format!("?versionId={}", in_path(id)));
        let path = in_path(&format!("{}/{}", from.bucket, from.key)) + &version.unwrap_or_default();
        let to = to.with(given(json!({"CopySource": path, "CopySourceIfMatch": source.e_tag})));
        // The same parts give the same ETag, which spares the next run from reading both.
        let in_parts =
            source.size > if source.is_in_parts() { PART_SIZE } else { LARGEST_WHOLE_COPY };
        let replaces = in_parts || kept.is_some() || self.attributes.changes_headers();
        let mut base = if replaces { carried_over(source, false) } else { Map::new() };
        base.retain(|name, _| !self.attributes.stored.contains_key(name));
        // Only a whole copy takes the source's tags by itself.
        if in_parts && kept.is_none() && !(self.options.tags.is_some() && self.options.purge_tags) {
            base.extend(self.tags_of(there, from).await?);
        }
        let to = self.described(to, kept.unwrap_or(base));
        if in_parts {
            return multipart::upload(context, &to, Parts::Copied, source.size).await;
        }
        let input =
            to.input(&COPY_OBJECT, json!({"MetadataDirective": replaces.then_some("REPLACE")}));
        Ok(context.write::<Copied>(&COPY_OBJECT, input).await?.result)
    }
}
