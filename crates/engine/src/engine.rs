//! Runs one module, from its raw arguments to its outcome.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use settle_wire::clock::Clock;
use settle_wire::{Client, Environment, Wire};

use crate::command::Command;
use crate::context::{Context, Forecast, Ledger, Reach, Recent};
use crate::finding::{Finding, Result};
use crate::module::Module;
use crate::options::connection::{Connection, Defaults, confirm_region};
use crate::options::validate;
use crate::outcome::{Extras, Outcome};
use crate::picture::Viewer;

/// The variable that has diffs show environment values.
pub const SHOW_VALUES: &str = "SETTLE_SHOW_VALUES";

/// What the tasks of one run share.
pub struct Engine {
    pub(crate) wire: Arc<Wire>,
    pub(crate) recent: Recent,
    pub(crate) forecast: Forecast,
    pub(crate) defaults: Defaults,
    pub(crate) viewer: Option<Viewer>,
    pub(crate) rehearsal: Option<Rehearsal>,
}

/// What keeps a printed command away from the real account, when the run's is not real.
pub(crate) struct Rehearsal {
    pub flag: String,
    pub endpoint_url: String,
}

/// One execution of a module.
pub struct Task<'a> {
    pub arguments: Map<String, Value>,
    /// Laid over the run's environment.
    pub environment: BTreeMap<String, String>,
    pub check_mode: bool,
    pub diff: bool,
    /// Takes what a wait is waiting for, each time that changes.
    pub progress: &'a (dyn Fn(&str) + Send + Sync),
    /// Resolves when the user interrupts the run.
    pub interrupt: BoxFuture<'a, ()>,
}

impl Engine {
    pub fn new(wire: Wire, defaults: Defaults) -> Self {
        let (recent, forecast) = Default::default();
        Self { wire: Arc::new(wire), recent, forecast, defaults, viewer: None, rehearsal: None }
    }

    /// Has every wait's picture go to `viewer`, poll by poll.
    pub fn viewed_by(self, viewer: Viewer) -> Self {
        Self { viewer: Some(viewer), ..self }
    }

    /// Replaces the [`forecast`](Self::forecast), as with that of a run's earlier processes.
    pub fn set_forecast(&self, marks: Vec<String>) {
        *self.forecast.marks() = marks.into_iter().collect();
    }

    /// What tasks in check mode would have made. Each mark is a file name, and holds no name or
    /// value of the user's.
    pub fn forecast(&self) -> Vec<String> {
        self.forecast.marks().iter().cloned().collect()
    }

    /// For a run that stands in for a real one. The commands that it prints get `flag` if they are
    /// settle's, and `endpoint_url` if not, so that none of them acts on a real account.
    pub fn rehearsing(self, flag: String, endpoint_url: String) -> Self {
        Self { rehearsal: Some(Rehearsal { flag, endpoint_url }), ..self }
    }

    pub fn clock(&self) -> Clock {
        self.wire.clock()
    }

    pub async fn run(&self, module: &'static Module, task: Task<'_>) -> Outcome {
        self.start(module, task).await.unwrap_or_else(|finding| {
            Outcome::new(Err(finding), Ledger::default(), Extras::default())
        })
    }

    pub(crate) async fn connect(
        &self,
        connection: Connection,
        own: &Environment,
        environment: &Environment,
    ) -> Result<(Client, Reach)> {
        let reach = connection.reach(own, &self.defaults);
        let apparent_region = connection.apparent_region(own, environment, &self.defaults);
        let settings =
            connection.settings(own, environment, &self.defaults, self.wire.is_sealed())?;
        let client = self.wire.connect(settings).await;
        let client =
            client.map_err(|error| Finding::refused(format!("Cannot call AWS: {error}")))?;
        confirm_region(apparent_region, client.region())?;
        Ok((client, reach))
    }

    /// Fails only when the module cannot be started.
    async fn start(&self, module: &'static Module, mut task: Task<'_>) -> Result<Outcome> {
        let own = Environment(std::mem::take(&mut task.environment));
        let environment = self.defaults.environment.under(&own);
        Connection::keep_nulls(&mut task.arguments);
        let mut arguments = validate(module, std::mem::take(&mut task.arguments), &environment)?;
        let connection = Connection::take_from(&mut arguments)?;
        let extras =
            Extras { diff: task.diff, resource_actions: connection.reports_actions(&environment) };
        let warning = connection.warning();
        let client = self.connect(connection, &own, &environment).await?;
        let command = Command { name: module.name, permissions: module.permissions };
        let context = Context::new(self, command, client, environment, task);
        warning.into_iter().for_each(|warning| context.warn(warning));
        context.keep_secrets(arguments.secrets(module));
        if context.switch(SHOW_VALUES)? == Some(true) {
            context.show_values();
        }
        let ending = context.with_forecast((module.run)(&context, arguments).await);
        Ok(Outcome::new(ending, context.take_ledger(), extras))
    }
}
