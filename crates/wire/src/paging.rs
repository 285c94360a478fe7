//! Lists that take more than one call.

use serde_json::Value;

use crate::model::Operation;

/// The most ids or filter values that one call takes.
pub fn batch_size(operation: &Operation) -> usize {
    operation.facts.batch
}

/// Follows a list's tokens. Only the lack of a token ends it: a page can be short, or empty.
pub struct Pages {
    operation: &'static Operation,
    next: Option<Value>,
}

impl Pages {
    pub fn new(operation: &'static Operation, input: Value) -> Self {
        Self { operation, next: Some(input) }
    }

    /// The input that fetches the next page, if there is one.
    pub fn next_input(&self) -> Option<&Value> {
        self.next.as_ref()
    }

    /// Takes in the reply to `next_input`, and returns its items.
    pub fn accept(&mut self, mut reply: Value) -> Vec<Value> {
        let (Some(paging), Some(mut input)) = (self.operation.paging, self.next.take()) else {
            return vec![reply];
        };
        let before = input.clone();
        for (request, member) in paging.tokens {
            input[request] = reply.get(member).filter(|token| **token != "").cloned().into();
        }
        let differs = |(request, _): &(&str, _)| input[request] != before[request];
        let has_token = paging.tokens.iter().any(|(request, _)| !input[request].is_null());
        let is_last = paging.more.is_some_and(|more| reply[more] == false);
        // The same tokens again would be the same page for ever.
        if has_token && !is_last && paging.tokens.iter().any(differs) {
            self.next = Some(input);
        }
        match reply.get_mut(paging.items).map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::s3::LIST_OBJECT_VERSIONS;

    #[test]
    fn every_token_of_a_page_is_passed_on_and_none_is_kept() {
        let mut pages = Pages::new(&LIST_OBJECT_VERSIONS, json!({"Bucket": "b"}));
        let mut next = |reply| {
            pages.accept(reply);
            pages.next_input().map(|it| json!([it["KeyMarker"], it["VersionIdMarker"]]))
        };
        let both = json!({"IsTruncated": true, "NextKeyMarker": "k", "NextVersionIdMarker": "1"});
        assert_eq!(next(both), Some(json!(["k", "1"])));
        assert_eq!(next(json!({"NextKeyMarker": "l"})), Some(json!(["l", null])));
        assert_eq!(next(json!({"IsTruncated": false, "NextKeyMarker": "m"})), None);
    }
}
