//! Nested dissection (George, 1973): a separator goes last, after the two sides that it parts, each ordered in the same way.

use fastrand::Rng;

use super::coarsening::Weighted;
use super::graph::Graph;
use super::separator::SEPARATOR;
use crate::linalg::Alarm;

/// A part of so few nodes is not cut again.
const SMALL: usize = 400;

/// The `indices` of the nodes in their new order. The nodes stand in the order of minimum degree, which the small parts keep,
/// since it knows of their neighbours outside.
pub(super) fn order(graph: &Graph, indices: &[u32], random: &mut Rng, alarm: &Alarm) -> Vec<u32> {
    let edges = graph.neighbours.iter().map(|&other| (other, 1)).collect();
    let whole = Weighted { starts: graph.starts.clone(), edges, weights: vec![1; graph.len()] };
    let (mut parts, mut backwards) = (vec![(whole, indices.to_vec())], Vec::with_capacity(indices.len()));
    while let Some((part, indices)) = parts.pop() {
        let is_worth_cutting = part.len() > SMALL && !part.edges.is_empty() && !alarm.has_rung();
        let labels = if is_worth_cutting { part.separate(random) } else { Vec::new() };
        if !(labels.contains(&0) && labels.contains(&1)) {
            backwards.extend(indices.iter().rev());
            continue;
        }
        let labelled = |label: u8| {
            (0..part.len()).zip(&labels).filter(move |entry| *entry.1 == label).map(|entry| entry.0)
        };
        backwards.extend(labelled(SEPARATOR).rev().map(|node| indices[node]));
        let mut places = vec![0; part.len()];
        for label in [0, 1] {
            labelled(label).zip(0..).for_each(|(node, place)| places[node] = place);
            let mut side = Weighted::with_capacity(part.edges.len() / 2);
            for node in labelled(label) {
                let inside = part.around(node as u32).iter().filter(|edge| labels[edge.0 as usize] == label);
                side.edges.extend(inside.map(|edge| (places[edge.0 as usize], 1)));
                side.end_node(1);
            }
            parts.push((side, labelled(label).map(|node| indices[node]).collect()));
        }
    }
    backwards.reverse();
    backwards
}
