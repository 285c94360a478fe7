//! Dates and times: `now()`, `strftime`, `to_datetime` and the `ansible_date_time` fact.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::function::{Call, Function, function, worldly};
use crate::store::Store;
use crate::value::{Fault, Result, Value, fail};

pub const FILTERS: &[Function] = &[
    worldly("strftime", "second? utc?", |call| {
        let instant = match call.optional("second") {
            Some(second) => Timestamp::from_microsecond((second.quantity()? * 1e6).round() as i64)
                .map_err(fault)?,
            None => Timestamp::now(),
        };
        Reading::at(instant, call.flag("utc", false)?, call.store())?.format(call.subject.as_str()?)
    }),
    function("to_datetime", "format?", to_datetime),
];

pub const METHODS: &[Function] = &[
    worldly("strftime", "format", |call| {
        naive(moment(&call.subject)?, call.value("format").as_str()?, call.store())
    }),
    function("isoformat", "", |call| Ok(Value::Moment(moment(&call.subject)?).quoted().into())),
    function("date", "", |call| Ok(Value::Date(moment(&call.subject)?.date().to_string().into()))),
    function("weekday", "", |call| {
        Ok(i64::from(moment(&call.subject)?.weekday().to_monday_zero_offset()).into())
    }),
    worldly("timestamp", "", |call| {
        Ok((Reading::of_local(moment(&call.subject)?, call.store())?.instant.as_microsecond()
            as f64
            / 1e6)
            .into())
    }),
    function("total_seconds", "", |call| match call.subject {
        Value::Span(span) => Ok((span.as_micros() as f64 / 1e6).into()),
        _ => call.subject.expected("the difference of two times"),
    }),
];

pub const NOW: Function = worldly("now", "utc? fmt?", |call| {
    let now = Reading::at(now()?, call.flag("utc", false)?, call.store())?.civil();
    call.optional("fmt")
        .map_or(Ok(Value::Moment(now)), |format| naive(now, format.as_str()?, call.store()))
});

/// An instant as the clocks of one zone show it.
struct Reading {
    instant: Timestamp,
    offset: Offset,
    zone: String,
}

impl Reading {
    fn at(instant: Timestamp, utc: bool, store: &Store) -> Result<Self> {
        let zone = match store.options.environment.get("TZ") {
            _ if utc => None,
            Some(name) => tz::TimeZone::from_posix_tz(name).ok(),
            None => tz::TimeZone::local().ok(),
        };
        let Some(zone) = zone else {
            return Ok(Self {
                instant,
                offset: Offset::UTC,
                zone: if utc { "GMT" } else { "UTC" }.into(),
            });
        };
        let kind = zone.find_local_time_type(instant.as_second()).map_err(fault)?;
        Ok(Self {
            instant,
            offset: Offset::from_seconds(kind.ut_offset()).map_err(fault)?,
            zone: kind.time_zone_designation().into(),
        })
    }

    fn of_local(moment: DateTime, store: &Store) -> Result<Self> {
        let under =
            |offset: Offset| Self::at(offset.to_timestamp(moment).map_err(fault)?, false, store);
        under(under(under(Offset::UTC)?.offset)?.offset)
    }

    fn civil(&self) -> DateTime {
        self.offset.to_datetime(self.instant)
    }

    fn format(&self, pattern: &str) -> Result<Value> {
        let (seconds, offset) = (self.instant.as_second(), self.offset.seconds() / 60);
        let offset = format!(
            "{}{:02}{:02}",
            if offset < 0 { '-' } else { '+' },
            offset.abs() / 60,
            offset.abs() % 60
        );
        write(self.civil(), pattern, &self.zone, &offset, &|| Ok(seconds))
    }
}

fn fault(error: impl ToString) -> Fault {
    Fault::new(error.to_string())
}

/// Python's clock counts microseconds.
fn now() -> Result<Timestamp> {
    Timestamp::from_microsecond(Timestamp::now().as_microsecond()).map_err(fault)
}

fn moment(value: &Value) -> Result<DateTime> {
    if let Value::Moment(moment) = value { Ok(*moment) } else { value.expected("a date and time") }
}

fn naive(moment: DateTime, pattern: &str, store: &Store) -> Result<Value> {
    write(moment, pattern, "", "", &|| Ok(Reading::of_local(moment, store)?.instant.as_second()))
}

fn write(
    moment: DateTime,
    pattern: &str,
    zone: &str,
    offset: &str,
    seconds: &dyn Fn() -> Result<i64>,
) -> Result<Value> {
    let pattern = respelled(pattern, |letter| {
        Ok(match letter {
            'f' => Some("%6f".into()),
            'Z' => Some(zone.into()),
            'z' => Some(offset.into()),
            's' => Some(seconds()?.to_string()),
            'c' => Some("%a %b %e %H:%M:%S %Y".into()),
            'x' => Some("%m/%d/%y".into()),
            'X' => Some("%H:%M:%S".into()),
            _ => None,
        })
    })?;
    strtime::format(pattern, moment).map(Value::from).map_err(fault)
}

/// Replaces the directives that `special` knows, and refuses those that the library reads differently.
fn respelled(pattern: &str, special: impl Fn(char) -> Result<Option<String>>) -> Result<String> {
    let (mut respelled, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('%') {
        let flag = usize::from(after.starts_with('-'));
        let letter = after[flag..].chars().next().unwrap_or_default();
        respelled.push_str(before);
        match special(letter)? {
            Some(text) if flag == 0 => respelled.push_str(&text),
            None if "%aAbBCdDeFGghHIjklmMnpRStTuUVwWyY".contains(letter) => {
                respelled.extend(["%", &after[..=flag]])
            }
            _ => {
                return fail(format!(
                    "the directive '%{}' is not supported",
                    letter.escape_default()
                ));
            }
        }
        rest = &after[flag + 1..];
    }
    Ok(respelled + rest)
}

fn to_datetime(call: &mut Call<'_, '_>) -> Result<Value> {
    let pattern = respelled(&call.text("format", "%Y-%m-%d %H:%M:%S")?, |letter| {
        Ok((letter == 'f').then(|| "%f".into()))
    })?;
    let parts = strtime::parse(pattern, call.subject.as_str()?).map_err(fault)?;
    let date = parts.to_date().or_else(|_| {
        jiff::civil::Date::new(
            parts.year().unwrap_or(1900),
            parts.month().unwrap_or(1),
            parts.day().unwrap_or(1),
        )
    });
    let time = jiff::civil::Time::new(
        parts.hour().unwrap_or(0),
        parts.minute().unwrap_or(0),
        parts.second().unwrap_or(0),
        parts.subsec_nanosecond().unwrap_or(0),
    );
    Ok(Value::Moment(date.map_err(fault)?.to_datetime(time.map_err(fault)?)))
}

pub fn moment_part(moment: DateTime, name: &str) -> Result<Value> {
    Ok(Value::Integer(match name {
        "year" => moment.year().into(),
        "month" => moment.month().into(),
        "day" => moment.day().into(),
        "hour" => moment.hour().into(),
        "minute" => moment.minute().into(),
        "second" => moment.second().into(),
        "microsecond" => (moment.subsec_nanosecond() / 1000).into(),
        _ => return fail(format!("'{name}' of a time is not supported")),
    }))
}

pub fn span_part(span: SignedDuration, name: &str) -> Result<Value> {
    let seconds = span.as_micros().div_euclid(1_000_000) as i64;
    match name {
        "days" => Ok(seconds.div_euclid(86_400).into()),
        "seconds" => Ok(seconds.rem_euclid(86_400).into()),
        _ => fail(format!("'{name}' of a difference of times is not supported")),
    }
}

pub fn date_time_fact(store: &Store) -> Result<Value> {
    let instant = now()?;
    let (local, utc) = (Reading::at(instant, false, store)?, Reading::at(instant, true, store)?);
    // Summer time is whichever of two seasons is further ahead.
    let seasons = [0, 182]
        .map(|days| Reading::at(instant + SignedDuration::from_hours(24 * days), false, store));
    let summer = seasons
        .into_iter()
        .flatten()
        .max_by_key(|season| season.offset)
        .map_or_else(String::new, |season| season.zone);
    let fields = [
        ("year", "%Y"),
        ("month", "%m"),
        ("weekday", "%A"),
        ("weekday_number", "%w"),
        ("weeknumber", "%W"),
        ("day", "%d"),
        ("hour", "%H"),
        ("minute", "%M"),
        ("second", "%S"),
        ("epoch", "%s"),
        ("epoch_int", "%s"),
        ("date", "%F"),
        ("time", "%T"),
        ("iso8601_micro", "%FT%T.%fZ"),
        ("iso8601", "%FT%TZ"),
        ("iso8601_basic", "%Y%m%dT%H%M%S%f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
        ("tz", "%Z"),
        ("tz_dst", &summer),
        ("tz_offset", "%z"),
    ];
    let field = |(name, pattern): (&str, &str)| {
        Ok((
            name.into(),
            if pattern.ends_with('Z') && name != "tz" { &utc } else { &local }.format(pattern)?,
        ))
    };
    fields.into_iter().map(field).collect::<Result<crate::value::Map>>().map(Value::from)
}
