//! Somebody who gives the commands for services, and keeps all that they are shown.

use std::cell::RefCell;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use settle_engine::finding::Result;
use settle_services::commands::{Audience, LogLine};

#[derive(Default)]
pub struct Operator {
    pub declines: bool,
    pub diffs: RefCell<Vec<Value>>,
    pub lines: RefCell<Vec<String>>,
    pub questions: RefCell<Vec<String>>,
}

impl Audience for Operator {
    fn see_diff(&self, diff: &Value) {
        self.diffs.borrow_mut().push(diff.clone());
    }

    fn see_lines(&self, lines: &[LogLine]) -> bool {
        self.lines.borrow_mut().extend(lines.iter().map(|line| line.message.clone()));
        true
    }

    fn agrees(&self, question: String) -> LocalBoxFuture<'_, Result<bool>> {
        self.questions.borrow_mut().push(question);
        Box::pin(async { Ok(!self.declines) })
    }
}
