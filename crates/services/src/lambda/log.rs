//! The errors in a function's log, which outlasts it.

use settle_engine::prelude::*;
use settle_wire::api::logs;

use super::throttling::Span;

pub(crate) const READ_ERRORS: Permission =
    Permission::optional(&logs::FILTER_LOG_EVENTS, "the errors in a custom resource's logs");

const ERRORS: &str = r#"?ERROR ?Error ?Exception ?"Task timed out" ?"Status: timeout""#;
const LINES_READ: usize = 100;
const LINES_SHOWN: usize = 10;
/// A page can be empty while the search goes on.
const MOST_PAGES: usize = 3;

pub(crate) struct Log {
    group: String,
    span: Span,
    pub lines: Vec<String>,
}

/// The errors in the function's default log group.
pub(crate) async fn errors(context: &Reader<'_>, function: &str, span: Span) -> Result<Log> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Page {
        events: Vec<Line>,
        next_token: Option<String>,
    }
    #[derive(Deserialize)]
    struct Line {
        message: String,
    }
    let mut log = Log { group: format!("/aws/lambda/{function}"), span, lines: Vec::new() };
    let mut token = None;
    for _ in 0..MOST_PAGES {
        let input = json!({
            "logGroupName": log.group,
            "startTime": span.0.as_millisecond(),
            "endTime": span.1.as_millisecond(),
            "filterPattern": ERRORS,
            "limit": LINES_READ,
            "nextToken": token,
        });
        let read = context.find::<Page>(&logs::FILTER_LOG_EVENTS, input);
        let page = context
            .diagnostic("read the provider's logs", read)
            .await?
            .flatten()
            .unwrap_or_default();
        log.lines.extend(page.events.into_iter().map(|line| line.message));
        token = page.next_token;
        if token.is_none() || !log.lines.is_empty() {
            break;
        }
    }
    Ok(log)
}

impl Log {
    pub fn add_to(&self, context: &Reader<'_>, finding: Finding) -> Finding {
        let lines =
            self.lines.iter().filter(|_| context.may_show_logs()).map(|it| context.scrub(it));
        let lines = lines
            .flat_map(|text| text.lines().map(|line| format!("log: {line}")).collect::<Vec<_>>());
        let [start, end] =
            [self.span.0, self.span.1].map(|moment| moment.as_millisecond().to_string());
        let filter = ["logs", "filter-log-events", "--log-group-name", &self.group];
        let words = [filter, ["--start-time", &start, "--end-time", &end]].concat();
        finding
            .evidence(lines.take(LINES_SHOWN))
            .further_step(format!("Read the logs: {}", context.aws_command(&words)))
    }
}
