//! Bounds the time, memory and stack that rendering one value takes, through every file and host
//! that it reads.

use std::cell::Cell;

use crate::limits;
use crate::value::{Result, Value, fail};

#[derive(Default)]
pub struct Effort {
    depth: Cell<usize>,
    steps: Cell<usize>,
}

/// Making a long text or list is more than one step.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len() / 100,
        Value::List(items) | Value::Tuple(items) => items.len() / 4,
        Value::Map(entries) => entries.len() / 4,
        _ => 0,
    }
}

impl Effort {
    /// Starts the count again, unless this is part of another value.
    pub fn begin(&self) {
        if self.depth.get() == 0 {
            self.steps.set(0);
        }
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > limits::TEMPLATE_STEPS {
            return fail(format!("the template takes more than {} steps", limits::TEMPLATE_STEPS));
        }
        Ok(())
    }

    pub fn step<T>(&self, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        self.spend(1)?;
        let depth = self.depth.get();
        if depth >= limits::EXPRESSION_DEPTH {
            return fail(format!(
                "templates are nested more than {} deep",
                limits::EXPRESSION_DEPTH
            ));
        }
        self.depth.set(depth + 1);
        let result = operation();
        self.depth.set(depth);
        result
    }
}
