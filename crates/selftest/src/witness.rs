//! Watches one exercise's calls. It has each write sent twice that the table says something about,
//! so a module's step tries the facts of its operations without naming them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::Value;
use settle_engine::context::Witness;
use settle_engine::finding::Result;
use settle_wire::api::ec2::{CREATE_ROUTE, CREATE_ROUTE_TABLE};
use settle_wire::api::s3::CREATE_BUCKET;
use settle_wire::clock::Clock;
use settle_wire::model::Operation;

use crate::belief::{Beliefs, Standing, Why, refusal_in};
use crate::exercise::Exercise;
use crate::lag::Lag;
use crate::scene::Scene;
use crate::{probes, table};

pub struct Watcher {
    exercise: &'static Exercise,
    scene: Scene,
    clock: Clock,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    pub lag: Lag,
    /// When the last write ended that AWS did not refuse.
    pub last_write: Option<Timestamp>,
    /// Why the step's failure would say nothing about AWS: a call was denied, or not answered.
    pub excuse: Option<Standing>,
    repeats: Vec<(&'static Operation, Value, Result<Value>)>,
}

impl Watcher {
    pub fn new(exercise: &'static Exercise, scene: Scene, clock: Clock) -> Self {
        Self { exercise, scene, clock, seen: Mutex::default() }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Judges the repeats of a step. Only one that `has_settled` shows the state that they left.
    pub fn judge_repeats(&self, has_settled: bool, beliefs: &Beliefs) {
        for (operation, first, again) in std::mem::take(&mut self.seen().repeats) {
            match table::repeat(operation) {
                Some(claim) => {
                    beliefs.record(claim, repeat(operation, &first, &again, has_settled))
                }
                // S3's model documents this for its first region alone.
                None if *operation == CREATE_BUCKET && self.scene.region == "us-east-1" => {
                    let detail = "in us-east-1, S3 lets its owner create a bucket again";
                    let standing = Standing::not_tried(Why::CannotBeProvoked, detail);
                    probes::record_conflicts(operation, &standing, beliefs);
                }
                None => probes::judge_duplicate(operation, &again, beliefs),
            }
        }
    }
}

impl Witness for Watcher {
    fn before_write(&self, operation: &'static Operation, input: &mut Value) -> bool {
        if let Some((_, add_tag)) = self.exercise.tagged_by.filter(|(it, _)| *it == operation) {
            add_tag(&self.scene, input);
        }
        // The first write ends the condition, and its module expects the repeat to be refused.
        let is_conditional = ["IfMatch", "IfNoneMatch"].iter().any(|it| !input[it].is_null());
        // A route conflicts only with one that has another target.
        let is_create = operation.name.starts_with("Create")
            && !operation.facts.conflicts.is_empty()
            && *operation != CREATE_ROUTE;
        // If its token were ignored, the twin would have the same tags, and neither could be removed.
        let could_strand = *operation == CREATE_ROUTE_TABLE;
        !is_conditional && !could_strand && (table::repeat(operation).is_some() || is_create)
    }

    fn answered(
        &self,
        operation: &'static Operation,
        input: &Value,
        asked: Timestamp,
        answer: &Result<Value>,
    ) {
        let (mut seen, now) = (self.seen(), self.clock.now());
        let is_refused = answer.as_ref().is_err_and(|finding| finding.refusal().is_some());
        if !operation.only_reads() && !is_refused {
            seen.last_write = Some(now);
            seen.lag.wrote(now);
        }
        let text = match answer.as_ref().map_err(refusal_in) {
            Ok(reply) => reply.to_string(),
            Err(Ok(refusal)) => refusal.code.clone(),
            Err(Err(excuse)) => {
                seen.excuse = Some(excuse);
                return;
            }
        };
        if operation.only_reads() {
            seen.lag.read(format!("{} {input}", operation.name), text, asked);
        }
    }

    fn repeated(&self, operation: &'static Operation, first: &Value, again: Result<Value>) {
        let mut seen = self.seen();
        seen.last_write = Some(self.clock.now());
        seen.repeats.push((operation, first.clone(), again));
    }
}

fn repeat(
    operation: &Operation,
    first: &Value,
    again: &Result<Value>,
    has_settled: bool,
) -> Standing {
    let facts = &operation.facts;
    match again.as_ref().map_err(refusal_in) {
        Ok(again) if ids(again) != ids(first) => Standing::differs(
            "the ids of the first reply",
            format!("{:?}, after {:?}", ids(again), ids(first)),
        ),
        Ok(_) if has_settled => Standing::held("both succeeded, and the step settled"),
        Ok(_) => Standing::not_tried(Why::Stopped, "the repeat succeeded, but its step did not"),
        Err(Err(excuse)) => excuse,
        Err(Ok(error)) => {
            // A deletion's "does not exist" is its own doing. Any other write's is a stale answer.
            let is_stale = facts.missing(error).is_some() && !operation.name.starts_with("Delete");
            match is_stale || facts.passing(error, |_| true).is_some() {
                true => Standing::not_tried(
                    Why::CannotBeProvoked,
                    format!("the repeat met {}, which passes", error.code),
                ),
                false => Standing::differs("success", error),
            }
        }
    }
}

/// What a reply says that it is about.
fn ids(reply: &Value) -> Vec<&str> {
    match reply {
        Value::Array(items) => items.iter().flat_map(ids).collect(),
        Value::Object(members) => (members.iter())
            .flat_map(|(name, value)| match value.as_str() {
                Some(id) if name.ends_with("Arn") || name == "Id" => vec![id],
                _ => ids(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}
