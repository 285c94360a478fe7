//! FilterLogEvents, over the streams that the world lists and those that containers write.

use serde::Deserialize;
use serde_json::json;

use super::Logs;
use crate::context::Context;
use crate::ecs::Ecs;
use crate::fault::{Fault, Reply};
use crate::paging::Page;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    log_group_name: String,
    log_stream_name_prefix: String,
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
    pub(super) fn filter(&self, request: Request, ecs: &Ecs, context: &Context) -> Reply {
        let mut streams = Vec::from_iter(self.all_streams(ecs, context.now));
        streams.retain(|(group, ..)| *group == request.log_group_name);
        if streams.is_empty() && !self.groups.contains_key(&request.log_group_name) {
            return Err(Fault::missing(
                "ResourceNotFoundException",
                "The specified log group does not exist.",
            ));
        }
        let terms = terms(&request.filter_pattern)?;
        let span = request.start_time.unwrap_or(i64::MIN)..=request.end_time.unwrap_or(i64::MAX);
        let mut events = Vec::new();
        streams.retain(|(_, name, _)| name.starts_with(&request.log_stream_name_prefix));
        for (_, name, lines) in streams {
            for (number, (at, line)) in lines.into_iter().flatten().enumerate() {
                let (time, id) = (
                    context.timeline.timestamp(at).as_millisecond(),
                    format!("{name}/{number:09}"),
                );
                let has_come = at + self.delay_of(&name) <= context.now;
                if has_come && span.contains(&time) && terms.iter().any(|it| line.contains(it)) {
                    let event = json!({"logStreamName": name, "timestamp": time, "message": line, "eventId": id});
                    events.push((format!("{time:020}/{id}"), event));
                }
            }
        }
        events.sort_by(|a, b| a.0.cmp(&b.0));
        let page = Page::open(
            request.next_token.as_deref(),
            request.limit.unwrap_or(10_000),
            context.page_faults,
        )
        .ok_or_else(|| Fault::invalid("The specified nextToken is invalid."))?;
        let (events, token) = page.cut(events.into_iter());
        Ok(json!({"events": events, "nextToken": token}))
    }
}
