//! The account as it was before each recent write, for stale reads.

use std::collections::VecDeque;

use settle_wire::model::Operation;

use super::operations::Operations;
use crate::account::Account;
use crate::time::{Moment, Seconds};

const MOST_KEPT: usize = 256;

#[derive(Clone, Default)]
pub struct History(VecDeque<(&'static Operation, Account)>);

impl History {
    pub fn push(&mut self, write: &'static Operation, before: Account, keep: Seconds) {
        self.0.retain(|(_, earlier)| before.now < earlier.now + keep);
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((write, before));
    }

    /// The position of the earliest write of these that is less than `lag` old.
    pub fn find(&self, writes: Option<&Operations>, lag: Seconds, now: Moment) -> Option<usize> {
        self.0.iter().position(|(write, before)| {
            now < before.now + lag && writes.is_none_or(|writes| writes.contains(write))
        })
    }

    pub fn before(&mut self, position: usize) -> Option<&mut Account> {
        self.0.get_mut(position).map(|(_, account)| account)
    }
}
