//! Offers the engine's modules, and the steps on this machine, to playbooks.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, LocalBoxFuture};
use serde_json::{Map, Value};
use settle_engine::{Engine, Task};
use settle_playbook::registry::{BadArgument, Call, Module, Outcome, Registry, Source, Verdict};
use settle_services::catalog;

use crate::local::{LocalModule, Reach};

pub struct Modules {
    engine: Arc<Engine>,
    reach: Arc<Reach>,
}

struct AwsModule {
    engine: Arc<Engine>,
    module: &'static settle_engine::Module,
}

impl Modules {
    pub fn new(engine: Engine, reach: Reach) -> Self {
        Self { engine: Arc::new(engine), reach: Arc::new(reach) }
    }
}

impl Registry for Modules {
    fn find(&self, name: &str) -> Option<Arc<dyn Module>> {
        if let Some(step) = settle_local::find(name) {
            return Some(Arc::new(LocalModule { step, reach: self.reach.clone() }));
        }
        Some(Arc::new(AwsModule { engine: self.engine.clone(), module: catalog::find(name)? }))
    }

    fn names(&self) -> Vec<String> {
        let local = settle_local::STEPS.iter().map(|step| step.name);
        catalog::MODULES.iter().map(|module| module.name).chain(local).map(str::to_owned).collect()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(async move { self.engine.clock().sleep(duration).await })
    }
}

impl Module for AwsModule {
    fn name(&self) -> &str {
        self.module.name
    }

    /// Ansible's own `aws` group extends those of both collections.
    fn groups(&self) -> Vec<String> {
        let own = self.module.name.replace(self.module.short_name(), "aws");
        vec![own, "settle.aws.aws".into(), "ansible.builtin.aws".into()]
    }

    fn source(&self) -> Option<Source> {
        (self.module.short_name() == "s3_object").then_some(Source::Upload)
    }

    fn missing(&self, given: &[&str]) -> Vec<&'static str> {
        let required = self.module.options.iter().filter(|option| option.required);
        let absent = required.filter(|option| !given.iter().any(|name| option.answers_to(name)));
        absent.map(|option| option.name).collect()
    }

    fn check(&self, arguments: &[(&str, Option<&Value>)]) -> Vec<BadArgument> {
        let problems = self.module.check(arguments).into_iter();
        problems
            .map(|problem| BadArgument {
                option: problem.option,
                message: problem.message,
                unsupported: false,
            })
            .collect()
    }

    fn shown_arguments(&self, arguments: Map<String, Value>) -> Option<Map<String, Value>> {
        self.module.shown(arguments)
    }

    fn run<'a>(&'a self, call: Call<'a>) -> LocalBoxFuture<'a, Outcome> {
        let Call { arguments, environment, folder, check_mode, diff, progress, interrupt, .. } =
            call;
        // As under Ansible, a relative path in an option starts from the playbook's folder. If that
        // is gone, the module says which file it misses.
        let _ = std::env::set_current_dir(folder);
        let task = Task { arguments, environment, check_mode, diff, progress, interrupt };
        Box::pin(async move {
            let settle_engine::Outcome { verdict, result, shown, started, in_flight } =
                self.engine.run(self.module, task).await;
            let verdict = match verdict {
                settle_engine::Verdict::Settled => Verdict::Settled,
                settle_engine::Verdict::Failed => Verdict::Failed,
                settle_engine::Verdict::Refused => Verdict::Refused,
                settle_engine::Verdict::Unknown => Verdict::Unknown,
                settle_engine::Verdict::Interrupted => Verdict::Interrupted,
            };
            Outcome { verdict, result, shown, started, in_flight }
        })
    }
}
