//! An ordering by exact minimum degree, on a graph held as bits.
//!
//! Indices with far fewer neighbours than any of their neighbours go first. In a linear program they are most columns, and
//! they leave the normal equations. If the rest are few, joining two lists of neighbours is a handful of instructions, which
//! is over twice as fast as keeping lists, for the same fill.

use super::MOST_NEIGHBOURS;
use crate::linalg::Sparse;
use crate::linalg::vector::vectorised;

/// The low bits of a key are its index, and the rest its degree. Past so many indices, bits are slower than lists.
const INDEX_BITS: u32 = 11;

const WORD: usize = u64::BITS as usize;
const GONE: u32 = u32::MAX;

/// The index of each pivot, unless the graph is too large.
pub(super) fn order(upper: &Sparse) -> Option<Vec<u32>> {
    let n = upper.columns();
    let (mut degrees, mut least) = (vec![0_u32; n], vec![u32::MAX; n]);
    for j in 0..n {
        degrees[j] += above(upper, j).map(|i| degrees[i] += 1).count() as u32;
    }
    for j in 0..n {
        above(upper, j)
            .for_each(|i| (least[i], least[j]) = (least[i].min(degrees[j]), least[j].min(degrees[i])));
    }
    let goes_first =
        |j: usize| degrees[j] as usize <= MOST_NEIGHBOURS && least[j] > degrees[j] + degrees[j] / 2;
    let (mut order, rest): (Vec<u32>, Vec<u32>) = (0..n as u32).partition(|&j| goes_first(j as usize));
    if rest.len() > 1 << INDEX_BITS {
        return None;
    }

    // Each index's place among the rest, or else the start of its list of neighbours.
    let (mut places, mut length) = (vec![0; n], 0);
    rest.iter().zip(0..).for_each(|(&j, place)| places[j as usize] = place);
    for &j in &order {
        (places[j as usize], length) = (length, length + degrees[j as usize] as usize);
    }
    let (mut graph, mut lists) = (Graph::new(rest.len()), vec![0; length]);
    for j in 0..n {
        for i in above(upper, j) {
            let (own, other) = if goes_first(j) { (j, i) } else { (i, j) };
            if goes_first(own) {
                lists[places[own]] = places[other] as u32;
                places[own] += 1;
            } else {
                graph.join(&[places[i] as u32, places[j] as u32]);
            }
        }
    }
    for j in order.iter().map(|&j| j as usize) {
        graph.join(&lists[places[j] - degrees[j] as usize..places[j]]);
    }
    vectorised(
        #[inline(always)]
        || graph.eliminate(|place| order.push(rest[place])),
    );
    Some(order)
}

/// The rows of a column above its diagonal.
fn above(upper: &Sparse, j: usize) -> impl Iterator<Item = usize> {
    upper.column(j).take(upper.span(j).len() - 1).map(|entry| entry.0)
}

/// Each index's neighbours and itself, as a row of bits.
struct Graph {
    order: usize,
    words: usize,
    bits: Vec<u64>,
}

impl Graph {
    fn new(order: usize) -> Self {
        let words = order.div_ceil(WORD).max(1);
        let mut graph = Self { order, words, bits: vec![0; order * words] };
        (0..order as u32).for_each(|i| graph.join(&[i]));
        graph
    }

    #[inline(always)]
    fn join(&mut self, clique: &[u32]) {
        let add =
            |row: &mut [u64]| clique.iter().for_each(|&j| row[j as usize / WORD] |= 1 << (j as usize % WORD));
        if clique.len() < self.words.max(3) {
            return clique.iter().for_each(|&i| add(&mut self.bits[i as usize * self.words..]));
        }
        let mut whole = [0; (1 << INDEX_BITS) / WORD];
        add(&mut whole);
        for &i in clique {
            let row = &mut self.bits[i as usize * self.words..][..self.words];
            row.iter_mut().zip(&whole).for_each(|(word, whole)| *word |= whole);
        }
    }

    #[inline(always)]
    fn eliminate(&mut self, mut pivot_on: impl FnMut(usize)) {
        let mut keys = Vec::with_capacity(self.order);
        for (row, i) in self.bits.chunks_exact(self.words).zip(0..) {
            keys.push(size(row) << INDEX_BITS | i);
        }
        let (mut left, mut clique, mut members) =
            (vec![u64::MAX; self.words], vec![0; self.words], Vec::new());
        loop {
            let mut least = GONE;
            for &key in &keys {
                least = least.min(key);
            }
            if least == GONE {
                return;
            }
            let pivot = least as usize % (1 << INDEX_BITS);
            for (word, (row, left)) in
                clique.iter_mut().zip(self.bits[pivot * self.words..].iter().zip(&left))
            {
                *word = row & left;
            }
            pivot_on(pivot);
            for (word, mut bits) in clique.iter().copied().enumerate() {
                while bits != 0 {
                    let i = word * WORD + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    match self.absorb(i, &clique, &left) {
                        // With no neighbour outside the clique it adds no fill, and goes at once.
                        0 => {
                            (keys[i], left[word]) = (GONE, left[word] & !(1 << (i % WORD)));
                            (i != pivot).then(|| pivot_on(i));
                        }
                        outside => members.push((i, outside)),
                    }
                }
            }
            let inside = members.len() as u32;
            members.drain(..).for_each(|(i, outside)| keys[i] = (inside + outside) << INDEX_BITS | i as u32);
        }
    }

    /// Joins `i` to the clique, and counts its other neighbours that are `left`.
    #[inline(always)]
    fn absorb(&mut self, i: usize, clique: &[u64], left: &[u64]) -> u32 {
        let mut outside = 0;
        for (own, (clique, left)) in self.bits[i * self.words..].iter_mut().zip(clique.iter().zip(left)) {
            outside += (*own & left & !clique).count_ones();
            *own |= clique;
        }
        outside
    }
}

#[inline(always)]
fn size(bits: &[u64]) -> u32 {
    let mut size = 0;
    for word in bits {
        size += word.count_ones();
    }
    size
}
