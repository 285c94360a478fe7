//! Lists of tasks, blocks and roles, for a group of hosts.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::Run;
use super::done::worse;
use crate::event::Counts;
use crate::inventory::{Host, Stop};
use crate::model::Step;
use crate::registry::Verdict;

pub fn running(hosts: &[Rc<Host>]) -> Vec<Rc<Host>> {
    hosts.iter().filter(|host| host.is_running()).cloned().collect()
}

impl Run<'_> {
    /// With `guarded`, a `rescue` section stands ready for a failure.
    pub(super) fn steps<'s>(
        &'s self,
        steps: &'s [Step],
        hosts: &'s [Rc<Host>],
        guarded: bool,
    ) -> LocalBoxFuture<'s, ()> {
        Box::pin(async move {
            for step in steps {
                let hosts = running(hosts);
                match step {
                    _ if hosts.is_empty() => return,
                    Step::Task(task) => self.task(task, &hosts, guarded).await,
                    Step::Block { body, rescue, always } => {
                        self.block([body, rescue, always], &hosts, guarded).await
                    }
                    Step::Role { identity, repeats, steps } => {
                        self.role(identity, *repeats, steps, hosts, guarded).await
                    }
                }
            }
        })
    }

    async fn role(
        &self,
        identity: &str,
        repeats: bool,
        steps: &[Step],
        mut hosts: Vec<Rc<Host>>,
        guarded: bool,
    ) {
        hosts.retain(|host| repeats || !host.finished_roles.borrow().contains(identity));
        // A role whose tasks were all skipped has not had its run.
        let tally = |host: &Rc<Host>| Counts { skipped: 0, ..host.counts.get() };
        let before: Vec<_> = hosts.iter().map(tally).collect();
        self.steps(steps, &hosts, guarded).await;
        for (host, _) in hosts
            .iter()
            .zip(before)
            .filter(|(host, before)| host.is_running() && tally(host) != *before)
        {
            host.finished_roles.borrow_mut().insert(identity.to_owned());
        }
    }

    async fn block(&self, [body, rescue, always]: [&[Step]; 3], hosts: &[Rc<Host>], guarded: bool) {
        self.steps(body, hosts, guarded || !rescue.is_empty()).await;
        if !rescue.is_empty() {
            let failures = set_aside_failures(hosts);
            let rescued: Vec<_> = failures.iter().map(|(host, _)| host.clone()).collect();
            self.steps(rescue, &rescued, guarded).await;
            // A rescue that only reports the failure does not make its outcome known.
            for (host, first) in failures {
                if let Some(second) = host.failure() {
                    host.stop.set(Some(Stop::Failed(worse(first, second))));
                }
            }
        }
        self.despite_failure(hosts, self.steps(always, hosts, guarded)).await;
    }

    /// Lets the hosts that have failed take part in `work`, after which they are failed again.
    pub(super) async fn despite_failure(&self, hosts: &[Rc<Host>], work: impl Future<Output = ()>) {
        let failures = set_aside_failures(hosts);
        work.await;
        for (host, first) in
            failures.iter().filter(|(host, _)| host.stop.get() != Some(Stop::Interrupted))
        {
            host.stop.set(Some(Stop::Failed(worse(*first, host.failure().unwrap_or(*first)))));
        }
    }
}

fn set_aside_failures(hosts: &[Rc<Host>]) -> Vec<(Rc<Host>, Verdict)> {
    let failures: Vec<_> =
        hosts.iter().filter_map(|host| Some((host.clone(), host.failure()?))).collect();
    failures.iter().for_each(|(host, _)| host.stop.set(None));
    failures
}
