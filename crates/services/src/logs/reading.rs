//! Log lines, each once: those of one stream as they come, or those of many in time order.

use std::collections::{HashMap, VecDeque};

use settle_engine::prelude::*;
use settle_wire::Pages;
use settle_wire::api::logs;

const TAIL_EVERY: Duration = Duration::from_secs(1);
const FOLLOW_EVERY: Duration = Duration::from_secs(2);
/// CloudWatch may show a line after later ones. Each look goes back this far for such lines,
const USUALLY_LATE: i64 = 20_000;
/// and one in [`SWEEP`] this far before the last such one. Both are in milliseconds.
const AT_MOST_LATE: i64 = 300_000;
const SWEEP: u32 = 15;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LogLine {
    /// In milliseconds since 1970.
    pub timestamp: i64,
    pub log_stream_name: String,
    pub message: String,
    event_id: String,
}

/// Takes lines, and says whether it wants more.
pub type Listener<'l> = &'l dyn Fn(&[LogLine]) -> bool;

/// One stream, or all whose names start alike.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Streams {
    pub group: String,
    pub region: Option<String>,
    pub name: String,
    /// Only the streams whose names hold this.
    pub holding: String,
}

impl Streams {
    pub fn reader<'r>(&self, reader: &Reader<'r>) -> Reader<'r> {
        let elsewhere = self.region.as_deref().filter(|it| reader.region() != Some(it));
        elsewhere.map_or_else(|| reader.clone(), |it| reader.in_region(it, "awslogs-region"))
    }
}

/// Reads one stream from its start. It need not exist yet.
pub(crate) struct Tail<'l> {
    stream: Streams,
    listener: Listener<'l>,
    token: Option<String>,
}

impl<'l> Tail<'l> {
    pub fn new(stream: Streams, listener: Listener<'l>) -> Self {
        Self { stream, listener, token: None }
    }

    /// Says whether there were new lines. Only the same token again is the stream's end.
    async fn catch_up(&mut self, reader: &Reader<'_>) -> Result<bool> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Page {
            events: Vec<LogLine>,
            next_forward_token: Option<String>,
        }
        let (there, mut any) = (self.stream.reader(reader), false);
        loop {
            let Streams { group, name, .. } = &self.stream;
            let input = json!({"logGroupName": group, "logStreamName": name, "startFromHead": true, "nextToken": self.token});
            let read = there.find::<Page>(&logs::GET_LOG_EVENTS, input);
            let mut page =
                reader.diagnostic("read the job's log", read).await?.flatten().unwrap_or_default();
            page.events.iter_mut().for_each(|line| line.log_stream_name.clone_from(name));
            any |= !page.events.is_empty() && (self.listener)(&page.events);
            match page.next_forward_token.filter(|next| Some(next) != self.token.as_ref()) {
                Some(next) => self.token = Some(next),
                None => return Ok(any),
            }
        }
    }

    /// It ends only on an interrupt, and loses nothing if it is dropped.
    pub async fn follow(&mut self, reader: &Reader<'_>) -> Result<()> {
        loop {
            self.catch_up(reader).await?;
            reader.pause(TAIL_EVERY).await?;
        }
    }

    /// For a stream whose writer has ended. Its last lines may still be on their way.
    pub async fn finish(&mut self, reader: &Reader<'_>) -> Result<()> {
        self.catch_up(reader).await?;
        loop {
            reader.pause(FOLLOW_EVERY).await?;
            if !self.catch_up(reader).await? {
                return Ok(());
            }
        }
    }
}

/// One source of a merge, of which at most a page is held.
struct Cursor<'s> {
    streams: &'s Streams,
    pages: Pages,
    lines: VecDeque<LogLine>,
}

impl Cursor<'_> {
    async fn refill(&mut self, reader: &Reader<'_>) -> Result<()> {
        while let Some(input) = self.pages.next_input().filter(|_| self.lines.is_empty()).cloned() {
            let operation = &logs::FILTER_LOG_EVENTS;
            let Some(reply) = self.streams.reader(reader).find(operation, input).await? else {
                reader.warn(format!("There is no log group {}.", self.streams.group));
                self.pages.accept(json!({}));
                break;
            };
            let mut lines: Vec<LogLine> =
                settle_engine::context::view(operation, self.pages.accept(reply).into())?;
            lines.retain(|line| line.log_stream_name.contains(&self.streams.holding));
            lines.sort_by_key(|line| line.timestamp);
            self.lines = lines.into();
        }
        Ok(())
    }
}

/// Hands on the lines from `start` until now, for as long as `take` wants more.
async fn merge<'s>(
    reader: &Reader<'_>,
    sources: &'s [Streams],
    start: i64,
    take: &mut dyn FnMut(Vec<LogLine>) -> bool,
) -> Result<bool> {
    let end = reader.clock().now().as_millisecond();
    let cursor = |streams: &'s Streams| {
        let Streams { group, name, .. } = streams;
        let input = json!({"logGroupName": group, "logStreamNamePrefix": filled(Some(name)), "startTime": start.max(0), "endTime": end});
        Cursor {
            streams,
            pages: Pages::new(&logs::FILTER_LOG_EVENTS, input),
            lines: VecDeque::new(),
        }
    };
    let mut cursors = Vec::from_iter(sources.iter().map(cursor));
    loop {
        settle_engine::lookup::side_by_side(
            cursors.iter_mut().map(|it| it.refill(reader)).collect(),
        )
        .await?;
        cursors.retain(|it| !it.lines.is_empty());
        let mut lines = Vec::new();
        // Once one has run dry, its next page may hold the earliest line.
        while let Some(earliest) =
            cursors.iter_mut().min_by_key(|it| it.lines.front().map(|it| it.timestamp))
        {
            let Some(line) = earliest.lines.pop_front() else { break };
            lines.push(line);
        }
        if lines.is_empty() {
            return Ok(true);
        } else if !take(lines) {
            return Ok(false);
        }
    }
}

/// With `follows`, it goes on until the listener has had enough, or until an interrupt.
pub(crate) async fn read(
    reader: &Reader<'_>,
    sources: &[Streams],
    (since, follows): (Timestamp, bool),
    listener: Listener<'_>,
) -> Result<()> {
    let (since, mut told) = (since.as_millisecond(), HashMap::<String, i64>::new());
    // No later look goes back further than `floor`.
    let (mut start, mut floor) = (since, since);
    for round in 0.. {
        let began = reader.clock().now().as_millisecond();
        if round % SWEEP == 0 {
            start = std::mem::replace(&mut floor, since.max(began - AT_MOST_LATE));
        }
        let mut take = |mut lines: Vec<LogLine>| {
            lines.retain(|line| !told.contains_key(&line.event_id));
            let recent = lines.iter().filter(|it| follows && it.timestamp >= floor);
            told.extend(recent.map(|line| (line.event_id.clone(), line.timestamp)));
            listener(&lines)
        };
        if !merge(reader, sources, start, &mut take).await? || !follows {
            break;
        }
        told.retain(|_, at| *at >= floor);
        start = floor.max(began - USUALLY_LATE);
        reader.pause(FOLLOW_EVERY).await?;
    }
    Ok(())
}
