//! Shows a deployment, and asks its questions.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use settle_stacks::deploy::{Deployed, Event, Operator, Question};
use tokio::sync::oneshot;

use super::{Console, Line, Notice, Tone, deployment};

pub struct Terminal {
    json: bool,
    screen: Mutex<Screen>,
}

struct Screen {
    console: Console,
    /// While a question is open, what other stacks have to say waits here.
    held: Option<Vec<Line>>,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, screen: Mutex::new(Screen { console: Console::new(), held: None }) }
    }

    pub fn end(&self, deployed: &Deployed) {
        let endings = deployed.stacks.iter().map(deployment::headline);
        let cause = deployed.finding.iter().map(ToString::to_string);
        let text =
            cause.chain(endings.map(|line| line.text().into())).collect::<Vec<_>>().join("\n");
        let failed = deployed.finding.is_some();
        Notice { title: "settle deploy", text: &text, failed, place: None }.post();
        let mut screen = self.screen();
        if self.json {
            return screen.console.event(deployed);
        }
        if screen.held.is_some() {
            screen.console.print(&[Line::aside(Tone::Plain, "")]);
        }
        screen.release();
        screen.console.print(&deployment::ending(deployed));
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Screen {
    fn release(&mut self) {
        let held = self.held.take().unwrap_or_default();
        self.console.print(&held);
    }
}

impl Operator for Terminal {
    fn tell(&self, event: Event) {
        let Screen { console, held } = &mut *self.screen();
        match (held, &event) {
            _ if self.json => console.event(&event),
            (Some(held), _) => held.extend(deployment::event(&event)),
            (None, Event::Progress { message }) => console.progress(message),
            (None, _) => console.print(&deployment::event(&event)),
        }
    }

    fn can_ask(&self) -> bool {
        !self.json && has_a_person()
    }

    fn ask(&self, question: Question) -> BoxFuture<'_, bool> {
        let mut screen = self.screen();
        screen.held = Some(Vec::new());
        screen.console.prompt(&match question {
            Question::Execute { stack } => format!("Deploy {stack}? [y/N] "),
            Question::LoseData { stack, loss } => {
                format!("In {stack}, {loss}. Let its data go? [y/N] ")
            }
            Question::Recreate { stack } => format!("Delete {stack}, and create it again? [y/N] "),
        });
        Box::pin(async move {
            let agrees = is_answered_yes().await;
            self.screen().release();
            agrees
        })
    }
}

pub fn has_a_person() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Reads the answer on a thread of its own, which an interrupted run need not wait for.
pub async fn is_answered_yes() -> bool {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || sender.send(stdin().lines().next().and_then(Result::ok)));
    let answer = receiver.await.ok().flatten().unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
