//! CloudWatch Logs: groups, the world's streams, and those that containers write.

mod filter;
mod groups;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::ecs::Ecs;
use crate::fault::{Fault, Reply, require, view};
use crate::time::{Moment, Seconds};
pub use groups::Group;

#[derive(Clone)]
pub struct Logs {
    groups: BTreeMap<String, Group>,
    streams: Vec<Stream>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stream {
    group: String,
    stream: String,
    #[serde(default)]
    lines: Vec<String>,
    at: Option<Seconds>,
    #[serde(default)]
    late_by: Seconds,
}

impl Stream {
    fn written(&self) -> Moment {
        self.at.map_or(Moment::START - Seconds::HOUR, |at| Moment::START + at)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GetEvents {
    log_group_name: Option<String>,
    log_group_identifier: Option<String>,
    log_stream_name: String,
    start_time: Option<i64>,
    end_time: Option<i64>,
    next_token: Option<String>,
    limit: Option<usize>,
    #[serde(default)]
    start_from_head: bool,
}

impl Logs {
    pub fn call(&mut self, operation: &str, input: &Value, ecs: &Ecs, context: &Context) -> Reply {
        match operation {
            "GetLogEvents" => self.events(view(input)?, ecs, context),
            "FilterLogEvents" => self.filter(view(input)?, ecs, context),
            _ => self.on_groups(operation, input, context),
        }
    }

    /// Each with its group, its name, and its lines if it has begun.
    fn all_streams<'a>(
        &'a self,
        ecs: &'a Ecs,
        now: Moment,
    ) -> impl Iterator<Item = (&'a str, String, Option<Vec<(Moment, &'a String)>>)> {
        let given = self.streams.iter().map(|given| {
            let lines = given.lines.iter().map(|line| (given.written(), line));
            (&*given.group, given.stream.clone(), Some(lines.collect()))
        });
        given.chain(ecs.log_streams(now))
    }

    fn delay_of(&self, stream: &str) -> Seconds {
        self.streams.iter().find(|it| it.stream == stream).map_or(Seconds::ZERO, |it| it.late_by)
    }

    fn lines<'a>(
        &'a self,
        group: &str,
        name: &str,
        ecs: &'a Ecs,
        now: Moment,
    ) -> Result<Vec<(Moment, &'a String)>, Fault> {
        let mut group_exists = self.groups.contains_key(group);
        for (its_group, its_name, written) in self.all_streams(ecs, now) {
            group_exists |= its_group == group;
            if let Some(written) = written.filter(|_| its_group == group && its_name == name) {
                return Ok(written);
            }
        }
        let what = if group_exists { "stream" } else { "group" };
        let message = format!("The specified log {what} does not exist.");
        Err(Fault::missing("ResourceNotFoundException", message))
    }

    fn events(&self, request: GetEvents, ecs: &Ecs, context: &Context) -> Reply {
        let group = match (&request.log_group_name, &request.log_group_identifier) {
            (Some(name), None) => name,
            (None, Some(arn)) => arn.split_once(":log-group:").map_or(&**arn, |(_, name)| name),
            _ => return Err(Fault::invalid("Specify one of logGroupName and logGroupIdentifier.")),
        };
        let limit = request.limit.unwrap_or(10_000);
        require((1..=10_000).contains(&limit), "limit must be between 1 and 10000.")?;
        let mut lines = self.lines(group, &request.log_stream_name, ecs, context.now)?;
        let time = |written: &Moment| context.timeline.timestamp(*written).as_millisecond();
        let span = request.start_time.unwrap_or(i64::MIN)..request.end_time.unwrap_or(i64::MAX);
        lines.retain(|(written, _)| span.contains(&time(written)));

        let (forward, at, after_empty) = match &request.next_token {
            Some(token) => read_token(token)
                .ok_or_else(|| Fault::invalid("The specified nextToken is invalid."))?,
            None if request.start_from_head => (true, 0, false),
            None => (false, lines.len(), false),
        };
        let at = at.min(lines.len());
        let size = limit.min(context.page_faults.size.unwrap_or(limit));
        let mut range =
            if forward { at..lines.len().min(at + size) } else { at.saturating_sub(size)..at };
        // The end of a stream is told by getting the same token back, not by an empty page.
        let empty = context.page_faults.empty && !after_empty && !range.is_empty();
        if empty {
            range = at..at;
        }
        let mark = if empty { "e" } else { "" };
        let event = |(at, line): &(Moment, &String)| json!({"timestamp": time(at), "message": line, "ingestionTime": time(at)});
        Ok(json!({
            "nextForwardToken": format!("f/{:020}{mark}", range.end),
            "nextBackwardToken": format!("b/{:020}{mark}", range.start),
            "events": lines[range].iter().map(event).collect::<Value>(),
        }))
    }
}

/// Its direction, its position, and whether it came with a page that was empty on purpose.
fn read_token(token: &str) -> Option<(bool, usize, bool)> {
    let (direction, at) = token.split_once('/')?;
    Some((direction == "f", at.trim_end_matches('e').parse().ok()?, at.ends_with('e')))
}
