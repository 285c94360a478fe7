//! S3 changes a header only by replacing the object. All else that the object has goes in the same
//! call, so that no failure can lose it; and if that cannot be read, nothing is written.

use settle_engine::prelude::*;
use settle_wire::codec::in_path;

use super::attributes::carried_over;
use super::placement::{self, Observed, Placement, if_offered};
use crate::s3::Address;
use crate::s3::head::Head;

impl Placement<'_, '_> {
    /// The members of a write over `head`, whose content stays or may stay.
    pub async fn kept(
        &self,
        context: &Reader<'_>,
        head: &Head,
        observed: &Observed,
    ) -> Result<Map<String, Value>> {
        let mut members = carried_over(head, true);
        if !self.attributes.names_grants() {
            let grants = self.grants(context).await;
            let grants =
                grants.map_err(|finding| self.would_lose(finding, "grants", "`permission`"))?;
            let grants = grants.map(|grants| grants.members()).unwrap_or_default();
            // New content must not inherit them, and the same content must not lose them.
            if observed.has_content.is_none() && !grants.is_empty() {
                let cause = format!(
                    "{} is not private, and settle cannot tell whether its content changes",
                    self.to
                );
                return Err(
                    Finding::failed(cause).next_step("Say who may read it, with `permission`.")
                );
            }
            members.extend(grants);
        }
        match &observed.labels.tags {
            Some(tags) => members.extend(self.tagging(tags)),
            None => members.extend(self.tags_of(context, &self.to).await?),
        }
        Ok(members)
    }

    /// The members with which a write gives its object the tags of the one at `at`.
    pub async fn tags_of(&self, context: &Reader<'_>, at: &Address) -> Result<Map<String, Value>> {
        let tags =
            if_offered(context, "keep the object's tags", placement::tags(context, at).await);
        let tags = tags.map_err(|finding| self.would_lose(finding, "tags", "`tags`"))?;
        Ok(tags.map(|tags| self.tagging(&tags)).unwrap_or_default())
    }

    fn tagging(&self, held: &Tags) -> Map<String, Value> {
        let Tags(tags) = self.tags_after(held);
        let pairs = tags.iter().map(|(key, value)| format!("{}={}", in_path(key), in_path(value)));
        let query = (!tags.is_empty()).then(|| pairs.collect::<Vec<_>>().join("&"));
        given(json!({"Tagging": query, "TaggingDirective": "REPLACE"}))
    }

    fn would_lose(&self, finding: Finding, what: &str, option: &str) -> Finding {
        match finding.is_denied() {
            true => finding.evidence([format!(
                "{} was not written, since it would lose {what} that {option} does not give.",
                self.to
            )]),
            false => finding,
        }
    }
}
