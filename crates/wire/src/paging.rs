//! Lists that take more than one call.

use serde_json::Value;

use crate::model::Operation;

/// The most ids or filter values that one call takes.
pub fn batch_size(operation: &Operation) -> usize {
    operation.facts.batch
}

/// Follows a list's tokens. Only the lack of a token ends it: a page can be short, or empty.
pub struct Pages {
    operation: &'static Operation,
    next: Option<Value>,
}

impl Pages {
    pub fn new(operation: &'static Operation, input: Value) -> Self {
        Self { operation, next: Some(input) }
    }

    /// The input that fetches the next page, if there is one.
    pub fn next_input(&self) -> Option<&Value> {
        self.next.as_ref()
    }

    /// Takes in the reply to `next_input`, and returns its items.
    pub fn accept(&mut self, mut reply: Value) -> Vec<Value> {
        let (Some(paging), Some(mut input)) = (self.operation.paging, self.next.take()) else {
            return vec![reply];
        };
        let token = reply.get(paging.reply).filter(|token| **token != "");
        // The same token again would be the same page for ever.
        if let Some(token) = token.filter(|token| input.get(paging.request) != Some(token)) {
            input[paging.request] = token.clone();
            self.next = Some(input);
        }
        match reply.get_mut(paging.items).map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }
    }
}
