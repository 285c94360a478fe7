//! `put`, `create` and `copy`: an object has its content, headers, tags and ACL.

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::attributes::Attributes;
use super::options::{Mode, Options, Overwrite};
use crate::s3::grants::Grants;
use crate::s3::head::{self, Head};
use crate::s3::{Address, Content, compare};

pub(super) enum Origin<'t, 'a> {
    Content(&'t Content),
    /// With a context in its bucket's region.
    Object(&'t Reader<'a>, Box<Address>),
}

pub(super) struct Placement<'t, 'a> {
    pub to: Address,
    pub origin: Origin<'t, 'a>,
    pub options: &'t Options,
    pub attributes: &'t Attributes,
    pub overwrite: Overwrite,
    /// Its diff then names its key, and it leaves the result to the task.
    pub is_one_of_many: bool,
}

#[derive(Default)]
pub(super) struct Observed {
    pub source: Option<Head>,
    /// Of what is to be written.
    pub size: u64,
    pub current: Option<Head>,
    /// S3 does not say whether there is one.
    pub is_hidden: bool,
    /// Nothing, if there is an object and S3 does not let it be compared.
    pub has_content: Option<bool>,
    /// What a write must say to keep all else, if the content may stay.
    pub kept: Option<Map<String, Value>>,
    pub is_written: bool,
    pub labels: Labels,
}

/// What can change without a new object. Each is nothing if it was not read.
#[derive(Default)]
pub(super) struct Labels {
    pub tags: Option<Tags>,
    audience: Option<&'static str>,
    /// The task has a `permission`, and may not read the ACL.
    is_acl_hidden: bool,
}

pub(super) enum Step {
    Write,
    /// With the tags that the object had, if they are to outlive a write.
    Label(Option<Tags>),
}

pub(super) async fn tags(context: &Reader<'_>, at: &Address) -> Result<Tags> {
    let input = at.input(&s3::GET_OBJECT_TAGGING, json!({}));
    context.read_member(&s3::GET_OBJECT_TAGGING, input, "TagSet").await
}

impl Resource for Placement<'_, '_> {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let mut observed = Observed { has_content: Some(false), ..Observed::default() };
        observed.size = match &self.origin {
            Origin::Content(content) => content.size()?,
            Origin::Object(there, from) => {
                observed.source.insert(head::require(there, from).await?).size
            }
        };
        match head::find(context, &self.to).await {
            Err(finding) if self.options.goes_on_after(&finding) => observed.is_hidden = true,
            found => observed.current = found?,
        }
        if let Some(current) = &observed.current {
            if !matches!(self.overwrite, Overwrite::Always | Overwrite::Never) {
                observed.has_content =
                    self.is_in(context, current, observed.source.as_ref()).await?;
            }
            observed.labels = self.labels(context).await?;
            if self.overwrite != Overwrite::Never {
                self.attributes.resolve_key(context, current).await?;
            }
            let differs = !self.attributes.diff_from(Some(current), "").is_empty();
            if observed.has_content.is_none_or(|stays| stays && differs) {
                observed.kept = Some(self.kept(context, current, &observed).await?);
            }
        }
        Ok(observed)
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let (mut plan, current) = (Plan::nothing(), observed.current.as_ref());
        let prefix = if self.is_one_of_many { format!("{}: ", self.to.key) } else { String::new() };
        if current.is_none() || self.overwrite != Overwrite::Never {
            // Even a digest could give a short secret away.
            if observed.has_content != Some(true) {
                let before = current.map(|head| format!("{} bytes", head.size));
                plan.diff.add(
                    &format!("{prefix}content"),
                    before,
                    format!("{} bytes (new)", observed.size),
                );
            }
            plan.diff.extend(self.attributes.diff_from(current, &prefix));
        }
        let writes = !plan.diff.is_empty();
        let Labels { tags, audience, is_acl_hidden } = &observed.labels;
        let kept = tags.clone().filter(|_| observed.kept.is_some() || !writes);
        if self.options.tags.is_some() {
            let after = self.tags_after(&kept.clone().unwrap_or_default());
            plan.diff.add(&format!("{prefix}tags"), &tags.clone().unwrap_or_default(), &after);
        }
        let audience = audience.or(is_acl_hidden.then_some("(not known)"));
        if let Some((before, after)) = audience.zip(self.audience()) {
            plan.diff.add(&format!("{prefix}permission"), before, after);
        }
        plan.steps.extend(writes.then_some(Step::Write));
        plan.steps.extend((!plan.diff.is_empty()).then_some(Step::Label(kept)));
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let Step::Label(kept) = step else { return self.write(context, observed).await };
        if observed.is_written || observed.is_hidden {
            observed.labels = self.labels(context).await?;
        }
        let Labels { tags, audience, is_acl_hidden } = &observed.labels;
        let is_blind = *is_acl_hidden && !observed.is_written;
        let wanted = kept.or(tags.clone()).map(|tags| self.tags_after(&tags));
        let mut writes = Vec::new();
        match wanted.as_ref().filter(|_| wanted != *tags).map(|it| it.to_pairs("Key", "Value")) {
            Some(pairs) if pairs.is_empty() => writes.push((&s3::DELETE_OBJECT_TAGGING, json!({}))),
            Some(pairs) => {
                writes.push((&s3::PUT_OBJECT_TAGGING, json!({"Tagging": {"TagSet": pairs}})))
            }
            None => {}
        }
        if is_blind || (audience.is_some() && *audience != self.audience()) {
            writes.push((&s3::PUT_OBJECT_ACL, json!({"ACL": self.attributes.acl})));
        }
        if writes.is_empty() {
            return Ok(());
        }
        for (operation, own) in writes {
            let written = context.write::<IgnoredAny>(operation, self.to.input(operation, own));
            match written.await {
                // In a bucket without ACLs, every object is private.
                Err(finding)
                    if finding.has_code(&["AccessControlListNotSupported"])
                        && self.audience() == Some("private") => {}
                written => drop(written.map_err(explained)?),
            }
        }
        let wait = Wait::new(format!("the tags and ACL of {}", self.to), patience::READ_BACK);
        let look =
            async |reader: &Reader<'_>, _| Ok(self.judge(self.labels(reader).await?, &wanted));
        observed.labels = wait.until(context, look).await?;
        Ok(())
    }

    /// Each step has waited, since the next reads what it made.
    async fn wait(&self, _: &Context<'_>, _: &mut Observed) -> Result<()> {
        Ok(())
    }

    async fn foresee(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if observed.current.is_none() {
            context.would_make(Thing::Object, &[&self.to.to_string()]);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        if self.is_one_of_many {
            return;
        }
        let message = match (observed.is_written, self.options.mode) {
            (true, Mode::Put) => "PUT operation complete".to_owned(),
            (true, _) => format!("{} was written.", self.to),
            (false, _) => format!("{} was not written.", self.to),
        };
        context.report("msg", message);
        context.report("tags", observed.labels.tags.as_ref().map(Value::from));
    }
}

impl Placement<'_, '_> {
    /// Whether `head` describes the content that is to be written.
    pub async fn is_in(
        &self,
        context: &Reader<'_>,
        head: &Head,
        source: Option<&Head>,
    ) -> Result<Option<bool>> {
        match (&self.origin, source) {
            (Origin::Content(content), _) => compare::holds(context, &self.to, head, content).await,
            (Origin::Object(there, from), Some(source)) => {
                compare::are_alike((context, &self.to, head), (there, from, source)).await
            }
            (Origin::Object(..), None) => Ok(Some(false)),
        }
    }

    fn judge(&self, labels: Labels, tags: &Option<Tags>) -> Status<Labels> {
        match labels.audience.filter(|shown| Some(*shown) != self.audience()) {
            Some(shown) => Status::Waiting(format!("S3 shows its ACL as {shown}")),
            None if labels.tags != *tags => Status::Waiting("S3 shows other tags".into()),
            None => Status::Done(labels),
        }
    }

    /// An object that may not be overwritten keeps its ACL too.
    fn audience(&self) -> Option<&str> {
        self.attributes.audience().filter(|_| self.overwrite != Overwrite::Never)
    }

    pub fn tags_after(&self, tags: &Tags) -> Tags {
        match &self.options.tags {
            Some(wanted) => tags.after(&tags.changes_to(wanted, self.options.purge_tags)),
            None => tags.clone(),
        }
    }

    pub async fn grants(&self, context: &Reader<'_>) -> Result<Option<Grants>> {
        let input = self.to.input(&s3::GET_OBJECT_ACL, json!({}));
        if_offered(context, "read the object's ACL", context.read(&s3::GET_OBJECT_ACL, input).await)
    }

    async fn labels(&self, context: &Reader<'_>) -> Result<Labels> {
        const LOSS: &str = "compare `permission` with the ACL, and takes it as changed";
        let read = tags(context, &self.to);
        let tags = match self.options.tags {
            Some(_) => Some(read.await?),
            None => context.unless_refused("report the object's tags", read).await?,
        };
        let grants = match self.audience() {
            Some(_) => context.optional(LOSS, self.grants(context)).await?,
            None => Some(None),
        };
        Ok(Labels {
            tags,
            is_acl_hidden: grants.is_none(),
            audience: grants.flatten().map(|grants| grants.audience().unwrap_or("other grants")),
        })
    }
}

/// Nothing, if the store refuses the read for another reason than a denial: it has no such thing.
pub(super) fn if_offered<T>(
    context: &Reader<'_>,
    loss: &str,
    read: Result<T>,
) -> Result<Option<T>> {
    match read {
        Err(finding) if finding.refusal().is_some() && !finding.is_denied() => {
            context.go_without(loss, &finding);
            Ok(None)
        }
        read => read.map(Some),
    }
}

pub(super) fn explained(finding: Finding) -> Finding {
    if finding.has_code(&["AccessControlListNotSupported"]) {
        return finding
            .next_step("Leave `permission` out, and grant access in the bucket's policy.");
    }
    // Another write got there first.
    let moved = ["PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"];
    finding.conflict_if(|error| moved.contains(&error.code.as_str()))
}
