//! Calls that other actors make, at a time or after a client's call.

use serde::Deserialize;
use serde_json::{Value, json};
use settle_wire::model::Operation;

use super::operations::Operations;
use crate::protocol::{check_input, operation_named};
use crate::time::{Moment, Seconds};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventEntry {
    at: Option<Seconds>,
    after: Option<Operations>,
    nth: Option<u32>,
    delay: Option<Seconds>,
    call: String,
    input: Option<Value>,
}

#[derive(Clone)]
pub struct Event {
    trigger: Trigger,
    pub operation: &'static Operation,
    pub input: Value,
}

#[derive(Clone)]
enum Trigger {
    At(Moment),
    After { operations: Operations, calls_left: u32, delay: Seconds },
}

impl EventEntry {
    pub fn schedule(self, start: Moment) -> Result<Event, String> {
        let trigger = match (self.at, self.after, self.nth, self.delay) {
            (Some(at), None, None, None) => Trigger::At(start + at),
            (None, Some(_), Some(0), _) => return Err("`nth` counts from 1".into()),
            (None, Some(operations), nth, delay) => Trigger::After {
                operations,
                calls_left: nth.unwrap_or(1),
                delay: delay.unwrap_or_default(),
            },
            _ => return Err("an event has either `at`, or `after` with `nth` and `delay`".into()),
        };
        let operation = operation_named(&self.call).map_err(|fault| fault.message)?;
        let input = self.input.unwrap_or_else(|| json!({}));
        let input = check_input(operation, input).map_err(|fault| fault.message)?;
        Ok(Event { trigger, operation, input })
    }
}

#[derive(Clone)]
pub struct Agenda(pub Vec<Event>);

impl Agenda {
    /// Notes that a client's call was carried out.
    pub fn notice(&mut self, operation: &'static Operation, now: Moment) {
        for event in &mut self.0 {
            if let Trigger::After { operations, calls_left, delay } = &mut event.trigger
                && operations.contains(operation)
            {
                *calls_left -= 1;
                if *calls_left == 0 {
                    event.trigger = Trigger::At(now + *delay);
                }
            }
        }
    }

    /// Takes the earliest event whose time has come.
    pub fn take_due(&mut self, now: Moment) -> Option<(Moment, Event)> {
        let (at, position) = (self.0.iter().enumerate())
            .filter_map(|(position, event)| match event.trigger {
                Trigger::At(at) if at <= now => Some((at, position)),
                _ => None,
            })
            .min()?;
        Some((at, self.0.remove(position)))
    }
}
