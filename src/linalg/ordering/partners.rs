//! Delays each pivot whose diagonal entry is all but zero, until a neighbour has been eliminated (de Niet and Wubs, 2009).
//!
//! Such a pivot would be the regularisation alone, and its updates would swamp the entries around it. A neighbour leaves it a
//! proper size, but can do so for only one: the second would cancel against the first.

use super::graph::Graph;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ahead,
    Waiting,
    /// Eliminated, and not yet the partner of another.
    Spare,
    Taken,
}

/// A new order for nodes that are numbered as they were to be eliminated. One that never finds a partner keeps its place.
pub(super) fn order(graph: &Graph, is_zero: impl Fn(usize) -> bool) -> Vec<u32> {
    let (mut states, mut turns) = (vec![State::Ahead; graph.len()], vec![None; graph.len()]);
    let earliest = |states: &[State], node: usize, state: State| {
        graph.around(node).iter().map(|&other| other as usize).filter(|&other| states[other] == state).min()
    };
    let mut clock = 0_u32..;
    for node in 0..graph.len() {
        if is_zero(node) {
            let Some(partner) = earliest(&states, node, State::Spare) else {
                (states[node], turns[node]) = (State::Waiting, clock.next());
                continue;
            };
            states[partner] = State::Taken;
        }
        let mut next = Some(node);
        while let Some(node) = next {
            next = earliest(&states, node, State::Waiting);
            (states[node], turns[node]) =
                (if next.is_some() { State::Taken } else { State::Spare }, clock.next());
        }
    }
    let mut order = Vec::from_iter(0..graph.len() as u32);
    order.sort_by_key(|&node| turns[node as usize]);
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_zero_pivots_unwinds_from_its_firm_end() {
        let chain = Graph::new(4, (1..4).map(|j| (j - 1, j)));
        assert_eq!(order(&chain, |node| node < 3), [3, 2, 1, 0]);
    }

    #[test]
    fn a_partner_serves_one_pivot_and_the_other_keeps_its_place() {
        let star = Graph::new(3, [(0, 2), (1, 2)].into_iter());
        assert_eq!(order(&star, |node| node < 2), [1, 2, 0]);
    }
}
