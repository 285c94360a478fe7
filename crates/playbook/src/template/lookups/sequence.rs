//! The `sequence` lookup: `start=1 end=9 stride=2 format=web%02d`, or `1-9/2:web%02d`.

use std::collections::HashMap;

use crate::limits;
use crate::template::function::Call;
use crate::template::{access, format, operators};
use crate::value::{Fault, Result, Value, fail};

const OPTIONS: [&str; 5] = ["start", "end", "count", "stride", "format"];

pub fn sequence(call: &mut Call<'_, '_>) -> Result<Value> {
    let terms = if call.rest.is_empty() { vec!["".into()] } else { call.rest.clone() };
    let mut all = Vec::new();
    for term in terms {
        let mut options = HashMap::new();
        for name in OPTIONS {
            options.extend(
                call.optional(name)
                    .map(Value::to_text)
                    .transpose()?
                    .map(|text| (name, text.to_string())),
            );
        }
        read(term.as_str()?, &mut options)?;
        let number = |name: &str| {
            let parsed =
                options.get(name).map(|text| text.parse::<i32>().map(i64::from)).transpose();
            parsed.map_err(|_| Fault::new(format!("'{name}' must be a whole number")))
        };
        let (start, stride) = (number("start")?.unwrap_or(1), number("stride")?.unwrap_or(1));
        let end = match (number("end")?, number("count")?) {
            (None, Some(0)) => continue,
            (None, Some(count)) => start + count * stride - 1,
            (Some(end), None) => end,
            _ => return fail("give either 'end' or 'count'"),
        };
        if (end - start).signum() * stride.signum() < 0 {
            return fail("the stride leads away from the end");
        }
        let pattern = options.get("format").map_or("%d", String::as_str);
        for number in access::steps(start, end + stride.signum(), stride)
            .take_while(|_| stride != 0)
            .take(limits::ITEMS + 1)
        {
            all.push(format::percent(pattern, &number.into())?);
        }
        operators::list_fits(all.len())?;
    }
    Ok(all.into())
}

fn read(term: &str, options: &mut HashMap<&str, String>) -> Result<()> {
    if term.starts_with(|first: char| first.is_ascii_digit()) {
        let mut rest = term;
        for (name, mark) in [("format", ':'), ("stride", '/')] {
            if let Some((before, value)) = rest.split_once(mark) {
                options.insert(name, value.to_owned());
                rest = before;
            }
        }
        let (start, end) = rest.split_once('-').unwrap_or(("1", rest));
        options.extend([("start", start.to_owned()), ("end", end.to_owned())]);
        return Ok(());
    }
    for word in
        settle_python::split_words(term).ok_or_else(|| Fault::new("a quote is not closed"))?
    {
        match word.split_once('=').and_then(|(name, value)| {
            Some((OPTIONS.into_iter().find(|known| *known == name)?, value))
        }) {
            Some((name, value)) => options.insert(name, value.to_owned()),
            None => {
                return fail(format!(
                    "'{word}' is not one of {}, with a value",
                    OPTIONS.join(", ")
                ));
            }
        };
    }
    Ok(())
}
