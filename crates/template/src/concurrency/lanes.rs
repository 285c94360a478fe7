//! Orders the members of one level so that they fit a limit.
//!
//! There are as many lanes as the limit. Each member takes as many as it weighs, and waits for
//! whoever had them last. Members that run at once then share no lane, so they fit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;

use super::antichain::peak;
use crate::dependencies::in_order;

/// Each edge that is tried for removal costs a search for the peak.
const MOST_EDGES_TO_PRUNE: usize = 24;

pub struct Members {
    pub weights: Vec<u32>,
    pub after: Vec<Vec<usize>>,
    pub possibly_after: Vec<Vec<usize>>,
    pub conditional: Vec<bool>,
}

/// Lanes that one member had last, or that nobody has had.
struct Lanes {
    holder: Option<usize>,
    count: u32,
}

impl Members {
    /// Pairs of a member and the one that it must wait for, or the member that finds no room.
    pub fn fit(&self, limit: u32) -> Result<Vec<(usize, usize)>, usize> {
        if peak(&self.weights, &self.after) <= limit {
            return Ok(Vec::new());
        }
        let count = self.weights.len();
        let (order, may_wait_for) = self.order();
        let mut ancestors = vec![FixedBitSet::with_capacity(count); count];
        // How many members with weight run one after another, up to and with this one.
        let mut rounds = vec![0; count];
        let mut lanes = vec![Lanes { holder: None, count: limit }];
        let mut edges = Vec::new();
        for member in order {
            let (mut before, mut round) = (FixedBitSet::with_capacity(count), 0);
            let mut follow = |earlier: usize, before: &mut FixedBitSet| {
                before.union_with(&ancestors[earlier]);
                before.insert(earlier);
                round = round.max(rounds[earlier]);
            };
            self.after[member].iter().for_each(|earlier| follow(*earlier, &mut before));
            let mut needed = self.weights[member];
            while needed > 0 {
                let cost = |lanes: &Lanes| match lanes.holder {
                    Some(holder) if before.contains(holder) => Some((0, 0, false)),
                    None => Some((1, 0, false)),
                    Some(holder) => {
                        may_wait_for[holder].then_some((2, rounds[holder], lanes.count < needed))
                    }
                };
                let offers = lanes.iter().enumerate().filter_map(|(at, it)| Some((cost(it)?, at)));
                let (_, best) = offers.min().ok_or(member)?;
                if let Some(holder) = lanes[best].holder.filter(|it| !before.contains(*it)) {
                    edges.push((member, holder));
                    follow(holder, &mut before);
                }
                let taken = needed.min(lanes[best].count);
                needed -= taken;
                lanes[best].count -= taken;
                lanes.retain(|lanes| lanes.count > 0);
            }
            if self.weights[member] > 0 {
                lanes.push(Lanes { holder: Some(member), count: self.weights[member] });
                round += 1;
            }
            (ancestors[member], rounds[member]) = (before, round);
        }
        Ok(self.pruned(edges, limit))
    }

    /// An order that holds under any conditions, and which members a new edge may point to. An
    /// edge to an earlier one of those makes no cycle. Conditional members come as late as they
    /// can, since they keep their lanes.
    fn order(&self) -> (Vec<usize>, Vec<bool>) {
        let count = self.weights.len();
        let mut waiting: Vec<usize> = self.possibly_after.iter().map(Vec::len).collect();
        let mut followers = vec![Vec::new(); count];
        for (member, earlier) in self.possibly_after.iter().enumerate() {
            earlier.iter().for_each(|earlier| followers[*earlier].push(member));
        }
        let keeps_lanes = |member: usize| self.conditional[member] && self.weights[member] > 0;
        let entry = |member: usize, round: u32| Reverse((keeps_lanes(member), round, member));
        let mut ready: BinaryHeap<_> =
            (0..count).filter(|it| waiting[*it] == 0).map(|it| entry(it, 0)).collect();
        let (mut order, mut rounds) = (Vec::new(), vec![0; count]);
        while let Some(Reverse((_, round, member))) = ready.pop() {
            order.push(member);
            for &follower in &followers[member] {
                rounds[follower] =
                    rounds[follower].max(round + u32::from(self.weights[member] > 0));
                waiting[follower] -= 1;
                if waiting[follower] == 0 {
                    ready.push(entry(follower, rounds[follower]));
                }
            }
        }
        // Branches that exclude each other can form a cycle on paper. Its members go last.
        let rest = in_order(&self.after).unwrap_or_else(|_| (0..count).collect());
        order.extend(rest.into_iter().filter(|member| waiting[*member] > 0));
        (order, (0..count).map(|it| waiting[it] == 0 && !self.conditional[it]).collect())
    }

    fn pruned(&self, mut edges: Vec<(usize, usize)>, limit: u32) -> Vec<(usize, usize)> {
        if edges.len() > MOST_EDGES_TO_PRUNE {
            return edges;
        }
        for tried in edges.clone() {
            let mut after = self.after.clone();
            let others = edges.iter().filter(|edge| **edge != tried);
            others.for_each(|(member, earlier)| after[*member].push(*earlier));
            if peak(&self.weights, &after) <= limit {
                edges.retain(|edge| *edge != tried);
            }
        }
        edges
    }
}
