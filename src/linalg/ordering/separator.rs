//! A small set of nodes that cuts a graph in two.
//!
//! One is found on a [coarse graph](super::coarsening) and carried back level by level. Another comes from the nodes that minimum
//! degree leaves for last, which in a linear program are often its linking rows. Each is improved by moving its nodes to one
//! side, whose neighbours on the other side then take their place (Ashcraft and Liu, 1994).

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fastrand::Rng;

use super::coarsening::{COARSEST, Weighted};
use super::tree::NONE;

/// The label of the separator. The sides have 0 and 1.
pub(super) const SEPARATOR: u8 = 2;

/// Coarsening ends when it leaves more than this share of the nodes.
const LEAST_SHRINKING: f64 = 0.85;

/// On the coarsest graph, the separator is the best of so many.
const SEEDS: usize = 2;

/// The most of the weight that one side may have.
const HEAVIEST_SIDE: f64 = 0.6;

/// A pass gives up after so many moves that gain nothing.
const MOST_IDLE_MOVES: usize = 2000;

struct Cut {
    labels: Vec<u8>,
    weights: [u32; 3],
}

impl Cut {
    /// Less is better.
    fn rank(&self) -> (u32, u32) {
        (self.weights[2], self.weights[0].abs_diff(self.weights[1]))
    }

    fn relabel(&mut self, node: u32, weight: u32, label: u8) {
        self.weights[usize::from(std::mem::replace(&mut self.labels[node as usize], label))] -= weight;
        self.weights[usize::from(label)] += weight;
    }
}

impl Weighted {
    /// The label of each node. They weigh 1 each, and stand in the order of minimum degree.
    pub(super) fn separate(&self, random: &mut Rng) -> Vec<u8> {
        let (multilevel, shattered) = (self.multilevel(random), self.refined(self.shattered()));
        let cost =
            |Cut { weights, .. }: &Cut| (f64::from(weights[2]) + 0.1) / f64::from(weights[0].min(weights[1]));
        if cost(&multilevel) <= cost(&shattered) { multilevel.labels } else { shattered.labels }
    }

    fn multilevel(&self, random: &mut Rng) -> Cut {
        let coarsened = (self.len() > COARSEST).then(|| self.coarsened(random));
        match coarsened.filter(|(coarse, _)| coarse.len() as f64 <= LEAST_SHRINKING * self.len() as f64) {
            Some((coarse, homes)) => {
                let Cut { labels, weights } = coarse.multilevel(random);
                self.refined(Cut {
                    labels: homes.iter().map(|&home| labels[home as usize]).collect(),
                    weights,
                })
            }
            None => (0..SEEDS)
                .map(|_| self.refined(self.grown(random)))
                .min_by_key(Cut::rank)
                .expect("there are seeds"),
        }
    }

    /// Joins the nodes into connected pieces, in their order. One that would make a piece of over half the graph is left out.
    fn shattered(&self) -> Cut {
        fn root(parents: &mut [u32], mut node: u32) -> u32 {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        }
        let n = self.len();
        let (mut parents, mut sizes, mut seen_by, mut pieces) =
            (vec![NONE; n], vec![1; n], vec![NONE; n], Vec::new());
        for node in 0..n as u32 {
            pieces.clear();
            for &(other, _) in self.around(node) {
                if parents[other as usize] != NONE {
                    let piece = root(&mut parents, other);
                    pieces.extend(
                        (std::mem::replace(&mut seen_by[piece as usize], node) != node).then_some(piece),
                    );
                }
            }
            pieces.push(node);
            let size = pieces.iter().map(|&piece| sizes[piece as usize]).sum::<usize>();
            if 2 * size <= n {
                let largest =
                    pieces.iter().copied().max_by_key(|&piece| sizes[piece as usize]).unwrap_or(node);
                pieces.iter().for_each(|&piece| parents[piece as usize] = largest);
                sizes[largest as usize] = size;
            }
        }
        let mut joined = Vec::from_iter(
            (0..n as u32).filter(|&node| parents[node as usize] != NONE).map(|node| (0, node)),
        );
        joined.iter_mut().for_each(|(piece, node)| *piece = root(&mut parents, *node));
        joined.sort_unstable_by_key(|&(piece, _)| (Reverse(sizes[piece as usize]), piece));
        let mut cut = Cut { labels: vec![SEPARATOR; n], weights: [0, 0, n as u32] };
        for piece in joined.chunk_by(|a, b| a.0 == b.0) {
            let lighter = u8::from(cut.weights[1] < cut.weights[0]);
            piece.iter().for_each(|&(_, node)| cut.relabel(node, 1, lighter));
        }
        cut
    }

    /// Grows one side from a random node, breadth first, until it outweighs the other. Its frontier is the separator.
    fn grown(&self, random: &mut Rng) -> Cut {
        let n = self.len() as u32;
        let mut cut = Cut { labels: vec![1; self.len()], weights: [0, self.weights.iter().sum(), 0] };
        let first = random.u32(..n);
        let (mut seeds, mut frontier) = ((first..n).chain(0..first), VecDeque::new());
        while cut.weights[0] < cut.weights[1] {
            let Some(node) =
                frontier.pop_front().or_else(|| seeds.find(|&node| cut.labels[node as usize] == 1))
            else {
                break;
            };
            cut.relabel(node, self.weights[node as usize], 0);
            for &(other, _) in self.around(node) {
                if cut.labels[other as usize] == 1 {
                    cut.relabel(other, self.weights[other as usize], SEPARATOR);
                    frontier.push_back(other);
                }
            }
        }
        cut
    }

    /// Passes towards each side in turn, until neither gains.
    fn refined(&self, mut cut: Cut) -> Cut {
        let (mut side, mut idle) = (u8::from(cut.weights[1] < cut.weights[0]), 0);
        let mut separator =
            Vec::from_iter((0..self.len() as u32).filter(|&node| cut.labels[node as usize] == SEPARATOR));
        let mut losses = vec![0; self.len()];
        while idle < 2 {
            let before = cut.weights[2];
            self.pass(&mut cut, side, &mut separator, &mut losses);
            (side, idle) = (1 - side, if cut.weights[2] < before { 0 } else { idle + 1 });
        }
        cut
    }

    /// Moves nodes of the separator to one side, the best first and even at a loss, and keeps the best cut on the way.
    fn pass(&self, cut: &mut Cut, side: u8, separator: &mut Vec<u32>, losses: &mut [i64]) {
        let weight = |node: u32| self.weights[node as usize];
        let loss = |cut: &Cut, node: u32| {
            let pulled = self.around(node).iter().filter(|edge| cut.labels[edge.0 as usize] == 1 - side);
            pulled.map(|edge| i64::from(weight(edge.0))).sum::<i64>() - i64::from(weight(node))
        };
        separator.iter().for_each(|&node| losses[node as usize] = loss(cut, node));
        let mut queue =
            BinaryHeap::from_iter(separator.iter().map(|&node| (Reverse(losses[node as usize]), node)));
        let heaviest = (HEAVIEST_SIDE * f64::from(cut.weights.iter().sum::<u32>())) as u32;
        let patience = MOST_IDLE_MOVES.min(3 * separator.len());
        // Each change with the label before it, and how many of them the best cut has.
        let (mut changes, mut kept, mut best, mut idle) = (Vec::new(), 0, cut.rank(), 0);
        while let Some((Reverse(queued), node)) = queue.pop() {
            if cut.labels[node as usize] != SEPARATOR || queued != losses[node as usize] {
                continue;
            } else if cut.weights[usize::from(side)] + weight(node) > heaviest || idle > patience {
                break;
            }
            cut.relabel(node, weight(node), side);
            changes.push((node, SEPARATOR));
            for &(pulled, _) in self.around(node) {
                if cut.labels[pulled as usize] != 1 - side {
                    continue;
                }
                cut.relabel(pulled, weight(pulled), SEPARATOR);
                changes.push((pulled, 1 - side));
                losses[pulled as usize] = loss(cut, pulled);
                queue.push((Reverse(losses[pulled as usize]), pulled));
                for &(other, _) in
                    self.around(pulled).iter().filter(|edge| cut.labels[edge.0 as usize] == SEPARATOR)
                {
                    losses[other as usize] -= i64::from(weight(pulled));
                    queue.push((Reverse(losses[other as usize]), other));
                }
            }
            (kept, best, idle) =
                if cut.rank() < best { (changes.len(), cut.rank(), 0) } else { (kept, best, idle + 1) };
        }
        changes.drain(kept..).rev().for_each(|(node, label)| cut.relabel(node, weight(node), label));
        separator.extend(changes.iter().filter(|change| change.1 != SEPARATOR).map(|change| change.0));
        separator.retain(|&node| cut.labels[node as usize] == SEPARATOR);
    }
}
