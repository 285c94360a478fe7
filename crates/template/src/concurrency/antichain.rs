//! The heaviest set of nodes of which none waits for another.
//!
//! By the weighted form of Dilworth's theorem, it weighs as much as the fewest chains that cover
//! each node as often as its weight. A maximum flow joins chains, and its minimum cut is the set.

use std::collections::VecDeque;

const UNLIMITED: u32 = u32::MAX / 2;

struct Network {
    /// An arc and its reverse are neighbours: `arc ^ 1`.
    heads: Vec<usize>,
    room: Vec<u32>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    fn connect(&mut self, from: usize, to: usize, room: u32) {
        for (tail, head, room) in [(from, to, room), (to, from, 0)] {
            self.leaving[tail].push(self.heads.len());
            self.heads.push(head);
            self.room.push(room);
        }
    }

    /// The arc by which each vertex is first reached, searching no further than the sink.
    fn search(&self, source: usize, sink: usize) -> Vec<Option<usize>> {
        let mut reached_by = vec![None; self.leaving.len()];
        let mut queue = VecDeque::from([source]);
        while let Some(vertex) = queue.pop_front().filter(|_| reached_by[sink].is_none()) {
            for &arc in &self.leaving[vertex] {
                let head = self.heads[arc];
                if self.room[arc] > 0 && head != source && reached_by[head].is_none() {
                    reached_by[head] = Some(arc);
                    queue.push_back(head);
                }
            }
        }
        reached_by
    }
}

/// `after[n]` lists the nodes that `n` waits for. Nodes of no weight only pass the order on.
pub fn heaviest(weights: &[u32], after: &[Vec<usize>]) -> Vec<usize> {
    let count = weights.len();
    let (entry, source, sink) = (|node: usize| count + node, 2 * count, 2 * count + 1);
    let mut network =
        Network { heads: Vec::new(), room: Vec::new(), leaving: vec![Vec::new(); sink + 1] };
    for (node, weight) in weights.iter().enumerate() {
        network.connect(source, node, *weight);
        network.connect(entry(node), sink, *weight);
        network.connect(entry(node), node, UNLIMITED);
        after[node].iter().for_each(|earlier| network.connect(node, entry(*earlier), UNLIMITED));
    }
    loop {
        let reached_by = network.search(source, sink);
        let back = |arc: &usize| reached_by[network.heads[arc ^ 1]];
        let path: Vec<usize> = std::iter::successors(reached_by[sink], back).collect();
        let Some(flow) = path.iter().map(|arc| network.room[*arc]).min() else {
            let is_cut =
                |node: usize| reached_by[node].is_some() && reached_by[entry(node)].is_none();
            return (0..count).filter(|node| weights[*node] > 0 && is_cut(*node)).collect();
        };
        for arc in path {
            network.room[arc] -= flow;
            network.room[arc ^ 1] += flow;
        }
    }
}

pub fn peak(weights: &[u32], after: &[Vec<usize>]) -> u32 {
    heaviest(weights, after).iter().map(|node| weights[*node]).sum()
}
