//! Smaller graphs of the same shape, made by merging pairs of neighbours (Karypis and Kumar, 1998).

use fastrand::Rng;

use super::tree::NONE;

/// Merging ends at about so many nodes.
pub(super) const COARSEST: usize = 100;

/// If this share of the nodes finds no free neighbour, as around the centre of a star, those with a common one pair up.
const LONELY: f64 = 0.4;

/// Each node and edge weighs as many as were merged into it.
pub(super) struct Weighted {
    pub(super) starts: Vec<u32>,
    /// The other end, and the weight.
    pub(super) edges: Vec<(u32, u32)>,
    pub(super) weights: Vec<u32>,
}

impl Weighted {
    pub(super) fn with_capacity(edges: usize) -> Self {
        Self { starts: vec![0], edges: Vec::with_capacity(edges), weights: Vec::new() }
    }

    /// Adds the node whose edges were pushed last.
    pub(super) fn end_node(&mut self, weight: u32) {
        self.starts.push(self.edges.len() as u32);
        self.weights.push(weight);
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn around(&self, node: u32) -> &[(u32, u32)] {
        &self.edges[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// The graph of the pairs, and the pair that each node is in.
    pub(super) fn coarsened(&self, random: &mut Rng) -> (Self, Vec<u32>) {
        let mates = self.matching(random);
        let firsts = Vec::from_iter((0..self.len() as u32).filter(|&node| mates[node as usize] >= node));
        let (mut homes, mut places) = (vec![0; self.len()], vec![usize::MAX; firsts.len()]);
        for (&node, home) in firsts.iter().zip(0..) {
            (homes[node as usize], homes[mates[node as usize] as usize]) = (home, home);
        }
        let mut coarse = Self::with_capacity(self.edges.len());
        for (&node, home) in firsts.iter().zip(0..) {
            let (pair, start) = ([node, mates[node as usize]], coarse.edges.len());
            let members = &pair[..1 + usize::from(pair[0] != pair[1])];
            for &(other, weight) in members.iter().flat_map(|&member| self.around(member)) {
                let other = homes[other as usize];
                match places[other as usize] {
                    _ if other == home => {}
                    place if (start..coarse.edges.len()).contains(&place) => coarse.edges[place].1 += weight,
                    _ => {
                        places[other as usize] = coarse.edges.len();
                        coarse.edges.push((other, weight));
                    }
                }
            }
            coarse.end_node(members.iter().map(|&member| self.weights[member as usize]).sum());
        }
        (coarse, homes)
    }

    /// Each node's mate, which may be itself. Nodes of few edges choose first, and take the neighbour that has the largest share
    /// of its edges with them. The linking rows of a linear program then stay apart from its blocks.
    fn matching(&self, random: &mut Rng) -> Vec<u32> {
        let n = self.len();
        let heaviest = 3 * self.weights.iter().sum::<u32>() / (2 * COARSEST as u32);
        let fits = |a: u32, b: u32| self.weights[a as usize] + self.weights[b as usize] <= heaviest;
        let totals = Vec::from_iter(
            (0..n as u32).map(|node| self.around(node).iter().map(|edge| edge.1 as f32).sum::<f32>()),
        );
        let (mut visits, mut mates) = (Vec::from_iter(0..n as u32), vec![NONE; n]);
        random.shuffle(&mut visits);
        let lots = super::tree::inverse(&visits);
        visits.sort_by_key(|&node| self.around(node).len());
        for &node in &visits {
            if mates[node as usize] == NONE {
                let free = self
                    .around(node)
                    .iter()
                    .filter(|edge| mates[edge.0 as usize] == NONE && fits(node, edge.0));
                let rating = |&&(other, weight): &&(u32, u32)| {
                    ((weight as f32 / totals[other as usize]).to_bits(), lots[other as usize])
                };
                let mate = free.max_by_key(rating).map_or(node, |edge| edge.0);
                (mates[node as usize], mates[mate as usize]) = (mate, node);
            }
        }
        visits.retain(|&node| mates[node as usize] == node);
        if visits.len() as f64 > LONELY * n as f64 {
            let mut waiting = vec![NONE; n + 1];
            for node in visits {
                let place =
                    self.around(node).iter().max_by_key(|edge| edge.1).map_or(n, |edge| edge.0 as usize);
                let mate = std::mem::replace(&mut waiting[place], node);
                if mate != NONE && fits(node, mate) {
                    (mates[node as usize], mates[mate as usize], waiting[place]) = (mate, node, NONE);
                }
            }
        }
        mates
    }
}
