//! Host names with ranges and ports: `web[01:03]:2222`.

use crate::limits;
use crate::value::{Result, fail};

pub fn with_port(pattern: &str) -> (&str, Option<i64>) {
    let split = pattern.rsplit_once(':').filter(|_| pattern.parse::<std::net::Ipv6Addr>().is_err());
    match split.map(|(name, port)| (name, port.parse::<u16>())) {
        Some((name, Ok(port))) => (name, Some(port.into())),
        _ => (pattern, None),
    }
}

pub fn expand(pattern: &str) -> Result<Vec<String>> {
    let (mut names, mut rest) = (vec![String::new()], pattern);
    while let Some((head, tail)) = rest.split_once('[') {
        let Some((range, tail)) = tail.split_once(']') else { return fail("a '[' is not closed") };
        let parts = parts(range)?;
        if names.len() * parts.len() > limits::HOSTS {
            return fail(format!("a range may name at most {} hosts", limits::HOSTS));
        }
        names = names
            .iter()
            .flat_map(|name| parts.iter().map(move |part| format!("{name}{head}{part}")))
            .collect();
        rest = tail;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn parts(range: &str) -> Result<Vec<String>> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let malformed =
        || fail("a range of hosts is [FIRST:LAST] or [FIRST:LAST:STEP], in numbers or letters");
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().unwrap_or(0)),
        _ => return malformed(),
    };
    let first = if first.is_empty() { "0" } else { first };
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
    match (first.parse::<u32>(), last.parse::<u32>(), letter(first).zip(letter(last))) {
        _ if step == 0 || (width > 0 && width != last.len()) => malformed(),
        (Ok(first), Ok(last), _) => Ok((first..=last)
            .step_by(step)
            .take(limits::HOSTS + 1)
            .map(|number| format!("{number:0width$}"))
            .collect()),
        (.., Some((first, last))) if first <= last => {
            Ok(LETTERS[first..=last].chars().step_by(step).map(String::from).collect())
        }
        _ => malformed(),
    }
}
