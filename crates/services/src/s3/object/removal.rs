//! `delobj`: S3 no longer shows the object.

use settle_engine::prelude::*;
use settle_wire::api::s3::DELETE_OBJECT;

use crate::s3::{Address, has_status, head};

pub(super) struct Removal<'a>(pub &'a Address);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sighting {
    Present,
    Absent,
    /// A role may delete what it may not read.
    Hidden,
}

impl Resource for Removal<'_> {
    type Observed = Sighting;
    type Step = ();

    async fn observe(&self, context: &Reader<'_>) -> Result<Sighting> {
        match head::find(context, self.0).await {
            Ok(None) => Ok(Sighting::Absent),
            Ok(Some(_)) => Ok(Sighting::Present),
            // It is encrypted with a key of its writer's, which a deletion does not need.
            Err(finding) if has_status(&finding, 400) => Ok(Sighting::Present),
            Err(finding) if has_status(&finding, 403) => Ok(Sighting::Hidden),
            Err(finding) => Err(finding),
        }
    }

    fn plan(&self, sighting: &Sighting) -> Result<Plan<()>> {
        let diff = Diff::between(&json!({"state": "present"}), &json!({"state": "absent"}));
        let unseen = format!(
            "S3 refuses to describe {}, so it is deleted whether or not it exists.",
            self.0
        );
        Ok(match sighting {
            Sighting::Absent => Plan::nothing(),
            Sighting::Present => Plan::single((), diff),
            Sighting::Hidden => Plan { warnings: vec![unseen], ..Plan::single((), diff) },
        })
    }

    async fn act(&self, context: &Context<'_>, (): (), _: &mut Sighting) -> Result<()> {
        // Sent twice, it would leave two delete markers.
        let input = self.0.input(&DELETE_OBJECT, json!({}));
        let effect =
            async || Ok((self.observe(context).await? == Sighting::Absent).then_some(IgnoredAny));
        context.write_once(&DELETE_OBJECT, input, effect).await.map(drop)
    }

    async fn wait(&self, context: &Context<'_>, sighting: &mut Sighting) -> Result<()> {
        if *sighting != Sighting::Present {
            return Ok(());
        }
        // To a role that may not list the bucket, an object that has gone is hidden.
        let look = async |reader: &Reader<'_>, _| {
            let is_gone = self.observe(reader).await? != Sighting::Present;
            Ok(Status::of(is_gone.then_some(()), format!("S3 still shows {}", self.0)))
        };
        Wait::new(format!("the deletion of {}", self.0), patience::READ_BACK)
            .until(context, look)
            .await
    }

    fn report(&self, context: &Context<'_>, sighting: Sighting) {
        let message = match sighting {
            Sighting::Absent => format!("{} does not exist.", self.0),
            _ if context.check_mode() => format!("{} would be deleted.", self.0),
            _ => format!("Object deleted from bucket {}.", self.0.bucket),
        };
        context.report("msg", message);
    }
}
