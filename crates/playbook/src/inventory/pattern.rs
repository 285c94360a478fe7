//! Host patterns, as `hosts` and `--limit` take them.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::{ALL, Host, Inventory, names_this_machine};
use crate::template::starts_with_match;
use crate::value::{Result, Value, fail};

impl Inventory {
    /// `pattern` is text, or a list of it.
    pub fn select(&self, pattern: &Value) -> Result<Vec<Rc<Host>>> {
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
            let named = self.named(term.strip_prefix(['&', '!']).unwrap_or(term))?;
            match rank(&term) {
                None => chosen.extend(named),
                Some(sign) => chosen.retain(|host| named.contains(host) == (sign == 0)),
            }
        }
        Ok(chosen.iter().filter_map(|name| self.host(name)).collect())
    }

    fn named(&self, term: &str) -> Result<IndexSet<String>> {
        let Some((name, range)) = subscript(term) else { return self.matching(term) };
        let hosts = self.matching(name)?;
        let (first, last) = range.split_once([':']).unwrap_or((range, range));
        let from_start = |index: i64| if index < 0 { index + hosts.len() as i64 } else { index };
        let [first, last] = [first, last].map(|index| from_start(index.parse().unwrap_or(-1)));
        let picked = (0..).zip(&hosts).filter(|(index, _)| (first..=last).contains(index));
        Ok(picked.map(|(_, host)| host.clone()).collect())
    }

    fn matching(&self, term: &str) -> Result<IndexSet<String>> {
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
            for host in candidates(&self.hosts, term, is_plain) {
                found.extend(fits(host)?.then(|| host.clone()));
            }
        }
        if found.is_empty() && names_this_machine(term) {
            found.extend(self.host(term).map(|host| host.name.clone()));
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

/// `web[0]`, `web[-1]`, `web[1:]` or `web[0:2]`.
fn subscript(term: &str) -> Option<(&str, &str)> {
    let (name, range) = term.strip_suffix(']')?.rsplit_once('[')?;
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_range = range
        .split_once(':')
        .is_some_and(|(first, last)| !first.is_empty() && digits(first) && digits(last));
    let fits =
        !name.is_empty() && !name.starts_with('~') && (is_range || range.parse::<i64>().is_ok());
    fits.then_some((name, range))
}

/// At commas. Without one, at colons and spaces outside brackets.
fn split(pattern: &str) -> Vec<&str> {
    let by_comma = pattern.contains(',') || pattern.parse::<std::net::Ipv6Addr>().is_ok();
    let mut inside = false;
    let separates = |character: char| {
        inside = (inside || character == '[') && character != ']';
        if by_comma { character == ',' } else { !inside && matches!(character, ':' | ' ') }
    };
    pattern.split(separates).map(str::trim).filter(|term| !term.is_empty()).collect()
}
