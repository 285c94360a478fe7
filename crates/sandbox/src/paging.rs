//! Cuts a list into pages. A token names the next item, so it survives changes to the list.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

#[derive(Debug, Clone, Copy, Default)]
pub struct PageFaults {
    pub size: Option<usize>,
    pub empty: bool,
}

pub struct Page {
    /// The key of the page's first item; empty on the first page.
    pub from: String,
    size: usize,
    empty: bool,
}

impl Page {
    /// Gives nothing for a token that the sandbox did not make.
    pub fn open(token: Option<&str>, size: usize, faults: PageFaults) -> Option<Self> {
        let token = match token.filter(|token| !token.is_empty()) {
            Some(token) => String::from_utf8(STANDARD.decode(token).ok()?).ok()?,
            None => "full ".into(),
        };
        let (previous, from) = token.split_once(' ')?;
        Some(Self {
            from: from.into(),
            size: size.min(faults.size.unwrap_or(size)),
            empty: faults.empty && previous == "full",
        })
    }

    /// Takes this page from keyed items that start at `from`, and gives the next page's token.
    pub fn fill<T>(
        &self,
        mut items: impl Iterator<Item = (String, T)>,
    ) -> (Vec<T>, Option<String>) {
        if self.empty {
            return (Vec::new(), Some(STANDARD.encode(format!("empty {}", self.from))));
        }
        let page = items.by_ref().take(self.size).map(|(_, item)| item).collect();
        (page, items.next().map(|(key, _)| STANDARD.encode(format!("full {key}"))))
    }

    /// The same, from a whole list that never changes, in the order that it has.
    pub fn in_order<T>(&self, items: Vec<T>) -> (Vec<T>, Option<String>) {
        self.cut(items.into_iter().enumerate().map(|(at, item)| (format!("{at:08}"), item)))
    }

    /// The same, from a whole list, in the order of its keys.
    pub fn cut<T>(&self, items: impl Iterator<Item = (String, T)>) -> (Vec<T>, Option<String>) {
        let mut items: Vec<_> = items.filter(|(key, _)| *key >= self.from).collect();
        items.sort_by(|left, right| left.0.cmp(&right.0));
        self.fill(items.into_iter())
    }
}
