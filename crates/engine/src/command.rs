//! A command that calls AWS without being a module, such as `settle deploy`.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use serde_json::Map;
use settle_wire::Environment;
use settle_wire::model::Operation;

use crate::context::Context;
use crate::engine::{Engine, Task};
use crate::finding::Result;
use crate::module::{Action, Permission};
use crate::options::connection::Connection;

/// On whose behalf calls are made.
#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// Every call that it makes. A debug build refuses to make any other.
    pub permissions: &'static [Permission],
}

impl Command {
    pub(crate) fn declares(&self, operation: &Operation) -> bool {
        let calls = |it: &Permission| matches!(it.action, Action::Call(call) if call == operation);
        self.permissions.iter().any(calls)
    }

    pub(crate) fn writes(&self) -> bool {
        let writes =
            |it: &Permission| matches!(it.action, Action::Call(call) if !call.only_reads());
        self.permissions.iter().any(writes)
    }
}

impl Engine {
    /// A context whose connection comes from the flags and the environment alone.
    pub(crate) async fn context<'a>(
        &'a self,
        command: Command,
        progress: &'a (dyn Fn(&str) + Send + Sync),
        interrupt: BoxFuture<'a, ()>,
    ) -> Result<Context<'a>> {
        let (own, all) = (Environment::default(), &self.defaults.environment);
        let client = self.connect(Connection::usual(), &own, all).await?;
        let (arguments, environment) = (Map::new(), BTreeMap::new());
        let task =
            Task { arguments, environment, check_mode: false, diff: false, progress, interrupt };
        Ok(Context::new(self, command, client, all.clone(), task))
    }
}
