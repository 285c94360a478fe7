//! A thread that drives a run's sockets, timers and child processes.
//!
//! A lookup holds up the run's own thread until it has its answer. Connections that earlier tasks
//! opened, and the sandbox that a command may call, must go on meanwhile.

use std::io;

use futures_util::future::pending;
use tokio::runtime::{Builder, Handle};

/// As much as the main thread has.
const STACK: usize = 8 << 20;

pub fn start() -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
}

/// Waits for `work` from code that is not async. The handle of [`start`] must have been entered.
pub fn wait_for<T: Send, Work: Future<Output = T>>(
    work: impl FnOnce() -> Work + Send,
) -> Result<T, String> {
    let handle = Handle::current();
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK);
        let thread = builder.spawn_scoped(scope, || handle.block_on(work()));
        let joined = thread.map_err(|error| format!("cannot start a thread: {error}"))?.join();
        Ok(joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
