//! A sparse lower triangular matrix that grows by rows, and solves with it in time proportional to the arithmetic.

use super::Entry;
use super::lists::Lists;
use crate::linalg::Triplet;

const WORD: usize = u64::BITS as usize;

#[derive(Default)]
pub(super) struct Triangle {
    /// The entries below the diagonal, both ways.
    columns: Lists<Entry>,
    rows: Lists<Entry>,
    /// Of the diagonal. A zero takes its row and column out of the matrix.
    pub(super) inverses: Vec<f64>,
}

/// The storage of a solve, which is all zero between two.
#[derive(Default)]
pub(super) struct Sweep {
    values: Vec<f64>,
    /// A bit for each value that may not be zero. Reading them in order replaces the usual search of the graph.
    pending: Vec<u64>,
    /// The entries that have been read in all.
    pub(super) work: usize,
}

impl Triangle {
    pub(super) fn refill(&mut self, inverses: impl Iterator<Item = f64>, entries: &[Triplet]) {
        self.inverses.clear();
        self.inverses.extend(inverses);
        let (order, entries) = (self.inverses.len(), entries.iter());
        self.columns.refill(order, entries.clone().map(|&(i, j, value)| (j as usize, (i, value))));
        self.rows.refill(order, entries.map(|&(i, j, value)| (i as usize, (j, value))));
    }

    pub(super) fn append_row(&mut self, entries: impl Iterator<Item = Entry>, diagonal: f64) {
        let row = self.inverses.len();
        self.inverses.push(diagonal.recip());
        self.rows.append(entries);
        self.columns.append([]);
        self.rows.of(row).iter().for_each(|&(j, value)| self.columns.push(j as usize, (row as u32, value)));
    }

    /// Solves with the matrix, or with its transpose. The solution comes in the order of its computation, without the entries
    /// that are at most `noise`.
    pub(super) fn solve<const TRANSPOSED: bool>(
        &self,
        rhs: impl Iterator<Item = Entry>,
        noise: f64,
        Sweep { values, pending, work }: &mut Sweep,
        solution: &mut Vec<Entry>,
    ) {
        let (order, lines) = (self.inverses.len(), if TRANSPOSED { &self.rows } else { &self.columns });
        values.resize(order, 0.0);
        pending.resize(order.div_ceil(WORD), 0);
        let (values, pending, mut read) = (&mut values[..], &mut pending[..], 0);
        for (i, value) in rhs {
            values[i as usize] += value;
            pending[i as usize / WORD] |= 1 << (i as usize % WORD);
        }
        solution.clear();
        let mut settle = |k: usize, values: &mut [f64]| {
            let x = std::mem::take(&mut values[k]) * self.inverses[k];
            (x.abs() > noise).then(|| solution.push((k as u32, x))).map(|()| (x, lines.of(k)))
        };

        let mut words = 0..pending.len();
        while let Some(word) = next_word::<TRANSPOSED>(pending, &mut words) {
            while pending[word] != 0 {
                let bit = if TRANSPOSED { pending[word].ilog2() } else { pending[word].trailing_zeros() };
                pending[word] ^= 1 << bit;
                let Some((x, line)) = settle(word * WORD + bit as usize, values) else { continue };
                for &(i, value) in line {
                    values[i as usize] -= value * x;
                    pending[i as usize / WORD] |= 1 << (i as usize % WORD);
                }
                read += 2 + line.len();
            }
            // Once the marks have cost as much as looking at every remaining value would, they are given up.
            if read > words.len() * WORD {
                pending[words.clone()].fill(0);
                let mut rest = (words.start * WORD).min(order)..(words.end * WORD).min(order);
                while let Some(k) = if TRANSPOSED { rest.next_back() } else { rest.next() } {
                    if values[k] != 0.0
                        && let Some((x, line)) = settle(k, values)
                    {
                        line.iter().for_each(|&(i, value)| values[i as usize] -= value * x);
                        read += 2 + line.len();
                    }
                }
                break;
            }
        }
        *work += read + pending.len() / 8;
    }
}

/// Takes words from one end of the range, up to the first that has a bit.
#[inline]
fn next_word<const BACKWARDS: bool>(pending: &[u64], words: &mut std::ops::Range<usize>) -> Option<usize> {
    /// So many words are tested at once.
    const STRIDE: usize = 16;
    while words.len() >= STRIDE {
        let first = if BACKWARDS { words.end - STRIDE } else { words.start };
        if pending[first..first + STRIDE].iter().fold(0, |any, word| any | word) != 0 {
            break;
        }
        *words = if BACKWARDS { words.start..first } else { first + STRIDE..words.end };
    }
    if BACKWARDS { words.rfind(|&word| pending[word] != 0) } else { words.find(|&word| pending[word] != 0) }
}
