//! Asks for a line on the terminal. A secret does not show as it is typed.

use std::fs::File;
use std::io::{IsTerminal, Write, stdin};

use futures_util::future::BoxFuture;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use settle_wire::Secret;
use tokio::sync::oneshot;

use crate::render::{Line, Tone, live};

/// Turns the echo on again when it is dropped, as it is when the run is interrupted.
struct Hushed {
    screen: File,
    before: Termios,
}

pub fn is_possible() -> bool {
    stdin().is_terminal() && screen().is_some()
}

pub fn ask(question: String) -> BoxFuture<'static, Option<Secret>> {
    Box::pin(async move { Some(Secret::new(line(question, true).await?.trim())) })
}

pub async fn line(question: String, is_secret: bool) -> Option<String> {
    live::clear();
    let _hushed = if is_secret { Some(Hushed::new()?) } else { None };
    let lines: Vec<_> =
        question.lines().map(|it| Line::new(Tone::Plain, it).text().to_owned()).collect();
    write!(screen()?, "{} ", lines.join("\n")).ok()?;
    // A thread of its own, which an interrupted run need not wait for.
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || sender.send(stdin().lines().next().and_then(Result::ok)));
    receiver.await.ok().flatten()
}

/// The question must be seen even if stdout and stderr go to a file.
fn screen() -> Option<File> {
    File::options().write(true).open("/dev/tty").ok()
}

impl Hushed {
    fn new() -> Option<Self> {
        let hushed = Self { screen: screen()?, before: tcgetattr(stdin()).ok()? };
        let mut quiet = hushed.before.clone();
        quiet.local_modes.remove(LocalModes::ECHO);
        tcsetattr(stdin(), OptionalActions::Flush, &quiet).ok()?;
        Some(hushed)
    }
}

impl Drop for Hushed {
    fn drop(&mut self) {
        // Flushing keeps half a code from reaching the shell.
        let _ = tcsetattr(stdin(), OptionalActions::Flush, &self.before);
        let _ = writeln!(self.screen);
    }
}
