//! `settle release`.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use settle_engine::{Engine, Outcome, Verdict};
use settle_services::commands::release::{COMMAND, Release};

use super::edits;
use super::front::{Front, worst};
use crate::commands::inquiry::seconds;
use crate::exit::{Exit, Refusal};
use crate::render::services;

#[derive(clap::Args)]
#[command(after_help = crate::exit::STATUSES)]
#[group(skip)]
pub struct Arguments {
    /// The services, which are released side by side
    #[arg(required = true, value_name = "CLUSTER/SERVICE")]
    services: Vec<String>,
    #[command(flatten)]
    edits: edits::Flags,
    /// Run this once on the first service's new revision, and release nothing if it fails. No shell
    /// reads it
    #[arg(long, value_name = "COMMAND")]
    before: Option<String>,
    /// Leave a failed release as it is
    #[arg(long)]
    no_rollback: bool,
    /// Replace the tasks even if nothing differs, as when a tag has moved
    #[arg(long)]
    force: bool,
    /// Such as 90s or 15m [default: 10m for a rollout, and the time in which it drains or bakes; 1h
    /// for --before]
    #[arg(long, value_parser = seconds)]
    timeout: Option<u64>,
    /// How long the new tasks must stay healthy
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    stable_for: Option<u64>,
    /// Succeed while the old tasks still drain, if ECS can no longer roll back
    #[arg(long)]
    no_wait_for_draining: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    check: bool,
    /// Print each result as a line of JSON
    #[arg(long)]
    json: bool,
}

async fn release(front: &Front<'_>, release: Release) -> Outcome {
    let about = (&COMMAND, release.service.as_str());
    let outcome = front.perform(about, async |context| release.run(context, front).await).await;
    if !release.only_prepares || outcome.verdict != Verdict::Settled {
        let mut success = vec![services::deployed(
            &release.service,
            &outcome,
            front.check_mode,
            front.is_crowded,
        )];
        if front.is_crowded && front.check_mode {
            success
                .extend(outcome.shown.get("diff").into_iter().flat_map(crate::render::diff::lines));
        }
        front.tell(about, &outcome, success);
    }
    outcome
}

impl Arguments {
    pub async fn run(self, engine: &Engine) -> Result<Exit, Refusal> {
        let edits = self.edits.edits()?;
        if edits.images.is_empty()
            && edits.tag.is_none()
            && edits.variables.is_empty()
            && !self.force
        {
            return Err(Refusal::because(
                "what is to be released? Give --image, --tag, --env or --force.",
            ));
        }
        let words = |text: &String| {
            let words = shlex::split(text).filter(|words| !words.is_empty());
            words
                .ok_or_else(|| Refusal::because("--before takes a command, with its quotes closed"))
        };
        let before = self.before.as_ref().map(words).transpose()?;
        let mut named = BTreeSet::new();
        let services = Vec::from_iter(self.services.iter().filter(|it| named.insert(*it)));
        let one = |service: &String| Release {
            service: service.clone(),
            edits: edits.clone(),
            force: self.force,
            keeps_failure: self.no_rollback,
            timeout: self.timeout,
            stable_for: self.stable_for,
            returns_early: self.no_wait_for_draining,
            ..Release::default()
        };
        let mut front = Front::new(engine, self.json);
        front.check_mode = self.check;
        if let [only] = services[..] {
            return Ok(worst(&[release(&front, Release { before, ..one(only) }).await]));
        }
        (front.is_crowded, front.shows_diffs) = (true, false);
        let mut all = Vec::from_iter(services.iter().map(|it| one(it)));
        if before.is_some() && !self.check {
            let job =
                release(&front, Release { before, only_prepares: true, ..one(services[0]) }).await;
            if job.verdict != Verdict::Settled {
                return Ok(worst(&[job]));
            }
            all[0].prepared_from =
                job.result.get("previous").and_then(|it| it.as_str()).map(Into::into);
        }
        let outcomes = join_all(all.into_iter().map(|it| Box::pin(release(&front, it)))).await;
        if !self.json {
            front.console().print(&[services::tally(&outcomes)]);
        }
        Ok(worst(&outcomes))
    }
}
