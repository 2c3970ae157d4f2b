//! The graph of a symmetric matrix, and the graph that eliminating some of its nodes leaves.

use super::tree::NONE;
use crate::linalg::Groups;

/// Each node's neighbours, in no order.
pub(super) struct Graph {
    pub(super) starts: Vec<u32>,
    pub(super) neighbours: Vec<u32>,
}

impl Graph {
    /// From the entries of one triangle.
    pub(super) fn new(nodes: usize, entries: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let edges = entries.filter(|(i, j)| i != j).flat_map(|(i, j)| [(i, j as u32), (j, i as u32)]);
        let (starts, neighbours) = Groups::new(nodes, edges).into_parts();
        Self { starts, neighbours }
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn around(&self, node: usize) -> &[u32] {
        &self.neighbours[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// The graph of the other nodes, and their old numbers. The neighbours of each connected set that goes become a clique.
    pub(super) fn without(&self, is_gone: &[bool]) -> (Self, Vec<u32>) {
        let (mut places, mut seen_by) = (vec![NONE; self.len()], vec![NONE; self.len()]);
        let nodes = Vec::from_iter((0..self.len() as u32).filter(|&node| !is_gone[node as usize]));
        nodes.iter().zip(0..).for_each(|(&node, place)| places[node as usize] = place);
        // A node that goes has the number of its clique for a place.
        let (mut cliques, mut pending) = (Self { starts: vec![0], neighbours: Vec::new() }, Vec::new());
        for first in 0..self.len() {
            if places[first] != NONE {
                continue;
            }
            let clique = cliques.len() as u32;
            seen_by[first] = clique;
            pending.push(first);
            while let Some(node) = pending.pop() {
                places[node] = clique;
                for other in self.around(node).iter().map(|&other| other as usize) {
                    if std::mem::replace(&mut seen_by[other], clique) != clique {
                        if is_gone[other] {
                            pending.push(other)
                        } else {
                            cliques.neighbours.push(places[other])
                        }
                    }
                }
            }
            cliques.starts.push(cliques.neighbours.len() as u32);
        }

        let mut left = Self { starts: vec![0], neighbours: Vec::with_capacity(self.neighbours.len()) };
        seen_by.fill(NONE);
        for (&node, own) in nodes.iter().zip(0..) {
            seen_by[own as usize] = own;
            for other in self.around(node as usize).iter().map(|&other| other as usize) {
                let reached = if is_gone[other] {
                    cliques.around(places[other] as usize)
                } else {
                    &places[other..=other]
                };
                left.neighbours.extend(
                    reached
                        .iter()
                        .filter(|&&next| std::mem::replace(&mut seen_by[next as usize], own) != own),
                );
            }
            left.starts.push(left.neighbours.len() as u32);
        }
        (left, nodes)
    }
}
