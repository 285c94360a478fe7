//! How many Lambda executions a deployment can need at once, and the order that makes it fit.

mod antichain;
mod lanes;
mod rewrite;

use std::collections::{BTreeSet, HashSet};

use crate::Truth;
use crate::graph::{Graph, Id, Provider};
use lanes::Members;
pub use rewrite::Paced;

/// What executions count against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// An environment's unreserved concurrency.
    Unreserved(usize),
    /// A function's reserved concurrency.
    Reserved(Id),
}

#[derive(Debug, Default)]
pub struct Peak {
    pub executions: u32,
    /// Custom resources that can run at once, each with the executions that it holds.
    pub resources: Vec<(Id, u32)>,
}

/// `node` waits for its sibling `after`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub node: Id,
    pub after: Id,
}

/// Why no order fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// This custom resource alone needs more than the limit.
    TooHeavy(Id, u32),
    /// This node would have to wait for conditional resources.
    Conditional(Id),
}

/// A graph, with the edges that have been added to it.
#[derive(Clone)]
pub struct Schedule<'a> {
    graph: &'a Graph<'a>,
    pub edges: BTreeSet<Edge>,
}

impl Graph<'_> {
    /// The pool of each execution that a node holds while it runs in this deployment.
    fn executions(&self, id: Id) -> Vec<Pool> {
        let node = &self.nodes[id];
        if !node.is_custom() || !node.runs || node.exists == Truth::False {
            return Vec::new();
        }
        let pool = |function: Option<Id>| match function {
            Some(function) if self.reserved_concurrency(function).is_some() => {
                Pool::Reserved(function)
            }
            _ => Pool::Unreserved(self.environment(id)),
        };
        match self.provider(id) {
            Provider::Framework { function, handler } => vec![pool(Some(function)), pool(handler)],
            Provider::Function(function) => vec![pool(Some(function))],
            Provider::Outside => vec![pool(None)],
        }
    }

    /// The pools that this deployment draws on.
    pub fn pools(&self) -> BTreeSet<Pool> {
        (0..self.nodes.len()).flat_map(|id| self.executions(id)).collect()
    }

    fn weight(&self, id: Id, pool: Pool) -> u32 {
        self.executions(id).iter().map(|it| u32::from(*it == pool)).sum()
    }
}

impl<'a> Schedule<'a> {
    pub fn new(graph: &'a Graph<'a>, edges: BTreeSet<Edge>) -> Self {
        Self { graph, edges }
    }

    pub fn peak(&self, pool: Pool) -> Peak {
        self.peak_within(None, pool)
    }

    fn peak_within(&self, parent: Option<Id>, pool: Pool) -> Peak {
        let of_member = |id: Id| match (&self.graph.nodes[id].level, self.graph.weight(id, pool)) {
            (Some(_), _) => self.peak_within(Some(id), pool),
            (None, executions) => Peak { executions, resources: vec![(id, executions)] },
        };
        let peaks: Vec<Peak> = self.graph.members(parent).map(of_member).collect();
        if peaks.iter().all(|peak| peak.executions == 0) {
            return Peak::default();
        }
        let members = self.members(parent, peaks.iter().map(|peak| peak.executions).collect());
        let heaviest = antichain::heaviest(&members.weights, &members.after);
        Peak {
            executions: heaviest.iter().map(|at| peaks[*at].executions).sum(),
            resources: heaviest.iter().flat_map(|at| peaks[*at].resources.clone()).collect(),
        }
    }

    /// Adds edges until the pool's peak is at most `limit`. Stacks get edges too.
    pub fn fit(&mut self, pool: Pool, limit: u32) -> Result<(), Obstacle> {
        self.fit_within(None, pool, limit)
    }

    fn fit_within(&mut self, parent: Option<Id>, pool: Pool, limit: u32) -> Result<(), Obstacle> {
        let (ids, mut weights) = (self.graph.members(parent), Vec::new());
        for id in ids.clone() {
            weights.push(match (&self.graph.nodes[id].level, self.graph.weight(id, pool)) {
                (Some(_), _) => {
                    self.fit_within(Some(id), pool, limit)?;
                    self.peak_within(Some(id), pool).executions
                }
                (None, weight) if weight > limit => return Err(Obstacle::TooHeavy(id, weight)),
                (None, weight) => weight,
            });
        }
        let edges = self.members(parent, weights).fit(limit);
        for (node, after) in edges.map_err(|at| Obstacle::Conditional(ids.start + at))? {
            self.edges.insert(Edge { node: ids.start + node, after: ids.start + after });
        }
        Ok(())
    }

    /// The siblings that a node has been made to wait for.
    pub fn added(&self, node: Id) -> impl Iterator<Item = Id> {
        let range = Edge { node, after: 0 }..=Edge { node, after: Id::MAX };
        self.edges.range(range).map(|edge| edge.after)
    }

    /// Adds an edge, unless it points to a conditional resource or could close a cycle.
    fn try_add(&mut self, edge: Edge) {
        let (mut seen, mut pending) = (HashSet::new(), vec![edge.after]);
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(
                    self.graph.nodes[id].possibly_after.iter().copied().chain(self.added(id)),
                );
            }
        }
        if !seen.contains(&edge.node) && !self.graph.nodes[edge.after].is_conditional {
            self.edges.insert(edge);
        }
    }

    fn members(&self, parent: Option<Id>, weights: Vec<u32>) -> Members {
        let (ids, nodes) = (self.graph.members(parent), &self.graph.nodes);
        let with_added = |id: Id, own: &[Id]| {
            let added = self.added(id).filter(|_| nodes[id].exists != Truth::False);
            own.iter().copied().chain(added).map(|it| it - ids.start).collect::<Vec<_>>()
        };
        let possibly = |id: Id| {
            let all = nodes[id].possibly_after.iter().copied().chain(self.added(id));
            all.map(|it| it - ids.start).collect()
        };
        Members {
            weights,
            after: ids.clone().map(|id| with_added(id, &nodes[id].after)).collect(),
            possibly_after: ids.clone().map(possibly).collect(),
            conditional: ids.clone().map(|id| nodes[id].is_conditional).collect(),
        }
    }
}
