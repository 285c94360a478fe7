//! The modules that playbooks can call.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use settle_playbook::registry::{Module, Registry};

struct Modules;

pub fn registry() -> impl Registry {
    Modules
}

impl Registry for Modules {
    fn find(&self, _name: &str) -> Option<Arc<dyn Module>> {
        None
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    #[expect(clippy::disallowed_methods, reason = "this is the run's clock")]
    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}
