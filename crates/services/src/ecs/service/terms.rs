//! What a task or a command asks of a service's rollout, beyond healthy tasks.

use settle_engine::context;
use settle_engine::prelude::*;

use crate::subject;

#[rustfmt::skip]
pub(crate) const STABLE_FOR: Opt = Opt::new("stable_for", Kind::Count, "Seconds for which a service's tasks must stay healthy, from when all of them are seen to be. One that dies in that time is a failure.");
#[rustfmt::skip]
pub(crate) const WAIT_FOR_DRAINING: Opt = Opt::new("wait_for_draining", Kind::Boolean, "With `false`, a rollout succeeds while its old tasks still drain, if ECS can no longer roll it back. Otherwise ECS must complete the deployment.");

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Terms {
    /// The old tasks may still be draining at the end.
    pub returns_early: bool,
    pub stable_for: Duration,
    /// The user has set the deadline, so nothing may put it off.
    pub has_own_deadline: bool,
    /// settle goes back by itself, so a failure need not say how to.
    pub goes_back: bool,
}

impl Terms {
    /// From the two options, and the timeout if the user gave one.
    pub fn new(
        wait_for_draining: Option<bool>,
        stable_for: Option<u64>,
        timeout: Option<u64>,
    ) -> Result<Self> {
        let stable_for = stable_for.unwrap_or(0);
        if let Some(timeout) = timeout.filter(|timeout| stable_for > 0 && stable_for >= *timeout) {
            return Err(Finding::refused(format!(
                "`stable_for` cannot be met: it is {stable_for} s, and the wait may take {timeout} s"
            ))
            .next_step("Allow more time, or leave the timeout out."));
        }
        Ok(Self {
            returns_early: wait_for_draining == Some(false),
            stable_for: Duration::from_secs(stable_for),
            has_own_deadline: timeout.is_some(),
            goes_back: false,
        })
    }

    /// As `settle wait service` takes them.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !self.stable_for.is_zero() {
            flags.extend(["--stable-for".into(), format!("{}s", self.stable_for.as_secs())]);
        }
        flags.extend(self.returns_early.then(|| "--no-wait-for-draining".into()));
        flags
    }
}

impl context::Terms for Terms {
    fn flags(&self, awaited: &Awaited) -> Vec<String> {
        let is_rollout = (awaited.kind, awaited.state) == (subject::Kind::Service.word(), "stable");
        if is_rollout { self.flags() } else { Vec::new() }
    }
}
