//! Every write of output. One that fails is no reason to abandon a deployment half-way, so the
//! command goes on, and fails at its end.

use std::io::{self, Write};
use std::sync::OnceLock;

/// Where the first write that failed was going, and its error.
static LOSS: OnceLock<(String, io::Error)> = OnceLock::new();

pub fn to_stdout(text: &str) {
    write_to("stdout", io::stdout(), text);
}

pub fn to_stderr(text: &str) {
    write_to("stderr", io::stderr(), text);
}

pub fn write_to(name: &str, mut stream: impl Write, text: &str) {
    note(name, stream.write_all(text.as_bytes()).and_then(|()| stream.flush()));
}

/// Takes the result of a write that was made elsewhere.
pub fn note(name: &str, written: io::Result<()>) {
    if let Err(error) = written {
        LOSS.get_or_init(|| (name.to_owned(), error));
    }
}

pub fn is_lost() -> bool {
    LOSS.get().is_some()
}

/// A reader that has left, as `head` does, needs no telling.
pub fn complaint() -> Option<String> {
    let (name, error) = LOSS.get().filter(|(_, it)| it.kind() != io::ErrorKind::BrokenPipe)?;
    Some(format!("cannot write to {name}: {error}. The output is not complete."))
}
