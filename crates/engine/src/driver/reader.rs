//! What observing has at hand: reads, and no way to write.

use serde::de::DeserializeOwned;
use serde_json::Value;
use settle_wire::Pages;
use settle_wire::model::Operation;

use crate::context::{Context, unless_absent, view};
use crate::finding::{Finding, Result};

pub struct Reader<'c, 'a>(pub(super) &'c Context<'a>);

impl Reader<'_, '_> {
    /// The first items of a list. Empty pages are passed over, and later ones are not read.
    pub async fn first_page<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
    ) -> Result<Vec<T>> {
        let mut pages = Pages::new(operation, input);
        while let Some(input) = pages.next_input() {
            let page = pages.accept(self.read(operation, input.clone()).await?);
            if !page.is_empty() {
                return view(operation, page.into());
            }
        }
        Ok(Vec::new())
    }

    /// Reads a further part of a thing that was just found, which the task can do without. Gives
    /// `None` if the thing has gone meanwhile, and `Some(None)`, with a warning, if IAM denies it.
    pub async fn part<T: DeserializeOwned>(
        &self,
        loss: &str,
        operation: &'static Operation,
        input: Value,
    ) -> Result<Option<Option<T>>> {
        unless_absent(operation, self.0.optional(loss, self.read(operation, input)).await)
    }

    async fn read<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
    ) -> Result<T> {
        match operation.only_reads() {
            true => self.0.read(operation, input).await,
            false => Err(Finding::refused(format!("{operation:?} was reached while observing"))),
        }
    }
}
