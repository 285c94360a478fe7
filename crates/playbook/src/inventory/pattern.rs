//! Host patterns, as `hosts` and `--limit` take them.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::{ALL, Host, Inventory, names_this_machine};
use crate::load::with_port;
use crate::template::starts_with_match;
use crate::value::{Result, Value, fail};

impl Inventory {
    /// `pattern` is text, or a list of it.
    pub fn select(&self, pattern: &Value) -> Result<Vec<Rc<Host>>> {
        self.select_in(pattern, false)
    }

    /// With `by_groups`, a wildcard meets hosts in the order of `groups.all`, and not as written.
    pub fn select_in(&self, pattern: &Value, by_groups: bool) -> Result<Vec<Rc<Host>>> {
        let mut terms = Vec::new();
        for part in pattern.as_sequence().unwrap_or(std::slice::from_ref(pattern)) {
            terms.extend(split(part.as_str()?));
        }
        // Whatever their order, unions come first, then intersections, then exclusions.
        let rank = |term: &&str| ["&", "!"].iter().position(|sign| term.starts_with(sign));
        terms.sort_by_key(rank);
        if terms.first().is_some_and(|term| rank(term).is_some()) {
            terms.insert(0, ALL);
        }
        let mut chosen = IndexSet::new();
        for term in terms {
            let named = self.named(term.strip_prefix(['&', '!']).unwrap_or(term), by_groups)?;
            match rank(&term) {
                None => chosen.extend(named),
                Some(sign) => chosen.retain(|host| named.contains(host) == (sign == 0)),
            }
        }
        Ok(chosen.iter().filter_map(|name| self.host(name)).collect())
    }

    fn named(&self, term: &str, by_groups: bool) -> Result<IndexSet<String>> {
        let Some((name, first, last)) = subscript(term) else {
            return self.matching(term, by_groups);
        };
        let hosts = self.matching(name, by_groups)?;
        let count = hosts.len() as i64;
        // An end of 0 is no end, and asks for the one host.
        let range = match last {
            0 if first < 0 => first + count..=first + count,
            0 => first..=first,
            _ => first..=last,
        };
        if last == 0 && count > 0 && !(0..count).contains(range.start()) {
            return fail(format!(
                "there is no '{term}', since the hosts of '{name}' number {count}"
            ));
        }
        let picked = (0..).zip(&hosts).filter(|(index, _)| range.contains(index));
        Ok(picked.map(|(_, host)| host.clone()).collect())
    }

    fn matching(&self, term: &str, by_groups: bool) -> Result<IndexSet<String>> {
        let fits = |name: &str| match term.strip_prefix('~') {
            Some(expression) => starts_with_match(expression, name),
            None => wildcard(term, name),
        };
        let (mut found, mut is_group) = (IndexSet::new(), false);
        let is_plain = !term.contains(['~', '?', '*', '[']);
        for group in candidates(&self.groups, term, is_plain) {
            if fits(group)? {
                is_group = true;
                found.extend(self.members(group).into_iter().map(str::to_owned));
            }
        }
        if !is_group || !is_plain || term.contains('.') {
            let mut hosts = candidates(&self.hosts, term, is_plain);
            if by_groups && !is_plain {
                let all = self.members(ALL);
                hosts.sort_by_key(|host| all.get_index_of(host.as_str()));
            }
            for host in hosts {
                found.extend(fits(host)?.then(|| host.clone()));
            }
        }
        if found.is_empty() && names_this_machine(term) {
            found.extend(self.host(term).map(|host| host.name.clone()));
        }
        if found.is_empty() && !is_group && self.needs_matches {
            return fail(format!(
                "no host matches '{term}', and 'host_pattern_mismatch' is 'error'"
            ));
        }
        Ok(found)
    }
}

/// The names that a term may fit. A plain one is looked up, so that many plays take no longer each.
fn candidates<'a, T>(all: &'a IndexMap<String, T>, term: &str, is_plain: bool) -> Vec<&'a String> {
    if is_plain {
        Vec::from_iter(all.get_key_value(term).map(|(name, _)| name))
    } else {
        all.keys().collect()
    }
}

/// Whether `name` fits a pattern with `*`, `?` and `[]`.
pub fn wildcard(pattern: &str, name: &str) -> Result<bool> {
    if pattern == name || !pattern.contains(['*', '?', '[']) {
        return Ok(pattern == name);
    }
    match glob::Pattern::new(pattern) {
        Ok(pattern) => Ok(pattern.matches(name)),
        Err(error) => fail(format!("cannot use the pattern '{pattern}': {}", error.msg)),
    }
}

/// `web[0]`, `web[-1]`, `web[1:]`, `web[0:2]` or the older `web[0-2]`, as the name, the first
/// position and the last.
fn subscript(term: &str) -> Option<(&str, i64, i64)> {
    let (name, range) = term.strip_suffix(']')?.rsplit_once('[')?;
    let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with(['+', '-']));
    let (first, last) = match range.split_once([':', '-']) {
        None => (number(range)?, 0),
        Some(("", back)) if range.starts_with('-') => (0 - number(back)?, 0),
        Some((first, "")) => (number(first)?, i64::MAX),
        Some((first, last)) => (number(first)?, number(last)?),
    };
    (!name.is_empty() && !name.starts_with('~')).then_some((name, first, last))
}

/// At commas. Without one, and unless it is an address, at colons and white space outside brackets.
pub fn split(pattern: &str) -> Vec<&str> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let (name, port) = with_port(pattern);
    let by_comma = pattern.contains(',')
        || pattern.parse::<std::net::Ipv6Addr>().is_ok()
        || (port.is_some() && is_name(name));
    let mut inside = false;
    let separates = |character: char| {
        inside = (inside || character == '[') && character != ']';
        if by_comma {
            character == ','
        } else {
            !inside && (character == ':' || character.is_whitespace())
        }
    };
    pattern.split(separates).map(str::trim).filter(|term| !term.is_empty()).collect()
}
