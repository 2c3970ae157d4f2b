//! Gaussian elimination in rational numbers, for rows that depend on others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use dashu_ratio::RBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::Affine;
use crate::interval::Interval;

/// The most work on one set of rows, in products of machine words. It takes about a second.
const MAX_WORK: usize = 20_000_000;

/// Rows as functions of the columns that are not held.
pub(super) struct Elimination<'a> {
    pub(super) rows: &'a Affine,
    /// The value of a column that is held, as a sum.
    pub(super) held: &'a dyn Fn(usize) -> Option<[f64; 2]>,
    /// What a row of the basis equals.
    pub(super) value: &'a dyn Fn(usize) -> f64,
}

pub(super) struct Exact(RBig);

#[derive(Default)]
struct Row {
    terms: BTreeMap<usize, RBig>,
    constant: RBig,
}

fn rational(value: Interval) -> Option<RBig> {
    RBig::try_from(value.exact()?).ok()
}

fn words(value: &RBig) -> usize {
    value.numerator().as_sign_words().1.len() + value.denominator().as_words().len()
}

impl Exact {
    /// Its enclosure, if it is within the bounds.
    pub(super) fn within(&self, [lower, upper]: [f64; 2]) -> Option<Interval> {
        let is_at_least =
            |bound: f64| bound == f64::NEG_INFINITY || rational(bound.into()).is_some_and(|l| self.0 >= l);
        let is_at_most =
            |bound: f64| bound == f64::INFINITY || rational(bound.into()).is_some_and(|l| self.0 <= l);
        let near = self.0.to_f64().value();
        let enclosures = [near.into(), Interval::around(near)];
        let enclosure =
            enclosures.into_iter().find(|own: &Interval| is_at_least(own.low()) && is_at_most(own.high()))?;
        (is_at_least(lower) && is_at_most(upper)).then_some(enclosure.clamped([lower, upper]))
    }
}

impl Elimination<'_> {
    /// The value of each of the `targets` wherever the `basis` holds, if that fixes them all, and their data are exact.
    pub(super) fn values(&self, basis: &[usize], targets: &[usize]) -> Option<Vec<Exact>> {
        let equations = basis.iter().map(|&i| self.row(i, (self.value)(i)));
        let mut rows: Vec<Row> =
            equations.chain(targets.iter().map(|&i| self.row(i, 0.0))).collect::<Option<_>>()?;
        let mut users: FxHashMap<usize, FxHashSet<usize>> = FxHashMap::default();
        for (k, row) in rows.iter().enumerate() {
            row.terms.keys().for_each(|&j| _ = users.entry(j).or_default().insert(k));
        }
        // The shortest row and its rarest column make the least fill.
        let mut queue = BinaryHeap::from_iter((0..basis.len()).map(|k| Reverse((rows[k].terms.len(), k))));
        let mut work = 0;
        while let Some(Reverse((length, k))) = queue.pop() {
            if length != rows[k].terms.len() || length == 0 {
                continue;
            }
            let mut pivot = std::mem::take(&mut rows[k]);
            pivot.terms.keys().for_each(|&j| _ = users.entry(j).or_default().remove(&k));
            let column = *pivot.terms.keys().min_by_key(|j| users[j].len())?;
            let divisor = pivot.terms.remove(&column)?;
            for other in users.remove(&column)? {
                let row = &mut rows[other];
                let factor = row.terms.remove(&column)? / &divisor;
                work += words(&factor) * words(&pivot.constant);
                row.constant -= &factor * &pivot.constant;
                for (&j, value) in &pivot.terms {
                    work += words(&factor) * words(value);
                    let entry = row.terms.remove(&j).unwrap_or_default() - &factor * value;
                    let own = users.entry(j).or_default();
                    _ = if entry.is_zero() { own.remove(&other) } else { own.insert(other) };
                    row.terms.extend((!entry.is_zero()).then_some((j, entry)));
                }
                (work <= MAX_WORK).then_some(())?;
                queue.extend((other < basis.len()).then_some(Reverse((row.terms.len(), other))));
            }
        }
        rows.drain(basis.len()..).map(|row| row.terms.is_empty().then_some(Exact(row.constant))).collect()
    }

    /// A row less a number.
    fn row(&self, i: usize, less: f64) -> Option<Row> {
        let mut row =
            Row { constant: rational(self.rows.offset(i))? - rational(less.into())?, ..Row::default() };
        for (j, value) in self.rows.row(i) {
            match (self.held)(j) {
                Some([0.0, 0.0]) => {}
                Some([head, tail]) => {
                    row.constant += rational(value)? * (rational(head.into())? + rational(tail.into())?)
                }
                None => _ = row.terms.insert(j, rational(value)?),
            }
        }
        Some(row)
    }
}
