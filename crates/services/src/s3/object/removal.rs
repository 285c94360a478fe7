//! `delobj`: S3 no longer shows the object.

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;
use settle_wire::api::s3::DELETE_OBJECT;

use crate::s3::{Address, has_status, head};

#[derive(Clone, Copy)]
pub(super) struct Removal<'a>(pub &'a Address);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sighting {
    Present,
    Absent,
    /// A role may delete what it may not read.
    Hidden,
}

impl Removal<'_> {
    async fn look(&self, context: &Reader<'_>) -> Result<Sighting> {
        match head::find(context, self.0).await {
            Ok(None) => Ok(Sighting::Absent),
            Ok(Some(_)) => Ok(Sighting::Present),
            // It is encrypted with a key of its writer's, which a deletion does not need.
            Err(finding) if has_status(&finding, 400) => Ok(Sighting::Present),
            Err(finding) if has_status(&finding, 403) => Ok(Sighting::Hidden),
            Err(finding) => Err(finding),
        }
    }
}

impl Resource for Removal<'_> {
    type Observed = Sighting;
    type Step = ();

    async fn observe(&self, context: &Reader<'_>) -> Result<Sighting> {
        self.look(context).await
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
        context
            .write_once(&DELETE_OBJECT, input, async || self.read_back(context).await)
            .await
            .map(drop)
    }

    async fn wait(&self, context: &Context<'_>, sighting: &mut Sighting) -> Result<()> {
        if *sighting != Sighting::Present {
            return Ok(());
        }
        Wait::new(format!("the deletion of {}", self.0), READ_BACK)
            .run(context, &mut { *self })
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

impl Removal<'_> {
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<IgnoredAny>> {
        Ok((self.look(context).await? == Sighting::Absent).then_some(IgnoredAny))
    }
}

impl Watch for Removal<'_> {
    type Observation = Sighting;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Sighting> {
        self.look(context).await
    }

    /// To a role that may not list the bucket, an object that has gone is hidden.
    fn judge(&self, sighting: Sighting) -> Status<()> {
        match sighting {
            Sighting::Present => Status::Waiting(format!("S3 still shows {}", self.0)),
            _ => Status::Done(()),
        }
    }
}
