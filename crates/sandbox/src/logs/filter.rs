//! FilterLogEvents, over the streams that the world lists.

use serde::Deserialize;
use serde_json::json;

use super::Logs;
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    log_group_name: String,
    start_time: Option<i64>,
    end_time: Option<i64>,
    filter_pattern: String,
    limit: Option<usize>,
    next_token: Option<String>,
}

/// Only alternatives are simulated, as in `?ERROR ?"timed out"`.
fn terms(pattern: &str) -> Result<Vec<&str>, Fault> {
    match pattern.strip_prefix('?') {
        Some(terms) => Ok(terms.split(" ?").map(|term| term.trim_matches('"')).collect()),
        None if pattern.is_empty() => Ok(vec![""]),
        None => Err(Fault::unsupported(format!("the filter pattern {pattern}"))),
    }
}

impl Logs {
    pub(super) fn filter(&self, request: Request, context: &Context) -> Reply {
        let streams: Vec<_> =
            self.streams.iter().filter(|it| it.group == request.log_group_name).collect();
        if !self.groups.contains_key(&request.log_group_name) {
            return Err(Fault::missing(
                "ResourceNotFoundException",
                "The specified log group does not exist.",
            ));
        }
        let terms = terms(&request.filter_pattern)?;
        let span = request.start_time.unwrap_or(i64::MIN)..=request.end_time.unwrap_or(i64::MAX);
        let mut events = Vec::new();
        for stream in streams.into_iter().filter(|stream| stream.written() <= context.now) {
            let time = context.timeline.timestamp(stream.written()).as_millisecond();
            let matches =
                |line: &&String| span.contains(&time) && terms.iter().any(|it| line.contains(it));
            let event =
                |line| json!({"logStreamName": stream.stream, "timestamp": time, "message": line});
            events.extend(stream.lines.iter().filter(matches).map(event));
        }
        let page = Page::open(
            request.next_token.as_deref(),
            request.limit.unwrap_or(10_000),
            context.page_faults,
        )
        .ok_or_else(|| Fault::invalid("The specified nextToken is invalid."))?;
        let (events, token) = page.in_order(events);
        Ok(json!({"events": events, "nextToken": token}))
    }
}
