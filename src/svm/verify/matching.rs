//! Which rows of the data a model's support vectors are.
//!
//! A model keeps no row numbers, and rows may repeat. Twins, which have the same features and class, are one point in
//! feature space, so any way of sharing out their coefficients gives the same `w`, and any feasible way a true bound.

use std::any::Any;

use rustc_hash::FxHashMap;

use super::Mismatch;
use crate::kernel::{Dataset, Kernel, Sample, Standard};
use crate::linalg::scalar::significant;
use crate::svm::machine::{Machine, owners};
use crate::svm::rows::Rows;

pub(super) struct Twins {
    /// The number of each row's set of twins, if a support vector is one of them.
    of_rows: Vec<Option<usize>>,
    of_centres: Vec<usize>,
    /// The model's support vectors, in a form that the kernel can compare with each other.
    pub(super) centres: Dataset,
}

/// LIBSVM writes features with eight digits.
fn rounded(value: f64) -> f64 {
    match value.fract() == 0.0 && value.abs() < 1e8 {
        true => value,
        false => significant(value, 8),
    }
}

impl Twins {
    pub(super) fn new<K: Kernel<Input = Sample>>(
        rows: &Rows<Sample>,
        machine: &Machine<K>,
    ) -> Result<Self, Mismatch> {
        // Rows that differ only beyond eight digits are twins only to a model that cannot tell them apart.
        let is_rounded =
            machine.centres.iter().flat_map(Sample::entries).all(|(_, value)| rounded(value) == value);
        // With a precomputed kernel a model holds only each row's number.
        let is_numbered = (&*machine.kernel as &dyn Any).downcast_ref() == Some(&Standard::Precomputed);
        let key = |class: usize, point: &Sample| {
            let features = point.entries().take_while(|entry| !is_numbered || entry.0 == 0);
            let bits = |value: f64| if is_rounded { rounded(value) } else { value }.to_bits();
            (class, Vec::from_iter(features.map(|(index, value)| (index, bits(value)))))
        };
        let (mut sets, classes) = (FxHashMap::default(), owners(&machine.counts).chain(std::iter::repeat(0)));
        let of_centres = Vec::from_iter(machine.centres.iter().zip(classes).map(|(centre, class)| {
            let next = sets.len();
            *sets.entry(key(class, centre)).or_insert(next)
        }));
        let set_of = |row: usize| sets.get(&key(rows.class_of(row), &rows.points[row])).copied();
        let of_rows =
            Vec::from_iter((0..rows.len()).map(|row| set_of(row).filter(|_| rows.weights[row] > 0.0)));

        let mut examples = vec![None; sets.len()];
        of_rows
            .iter()
            .enumerate()
            .for_each(|(row, set)| set.iter().for_each(|&set| examples[set] = Some(row)));
        let found = of_centres
            .iter()
            .enumerate()
            .map(|(index, &set)| examples[set].ok_or(Mismatch::SupportVector { index }));
        let found = found.collect::<Result<Vec<usize>, _>>()?;
        let centres = if is_numbered { rows.points.subset(found) } else { machine.centres.clone() };
        Ok(Self { of_rows, of_centres, centres })
    }

    /// A coefficient for each of one function's rows, from its `terms` by support vector. `own` has the rows' numbers.
    pub(super) fn coefficients(
        &self,
        terms: &[(usize, f64)],
        (own, rows): (&[usize], &Rows<Sample>),
        limits: impl Fn(usize) -> (f64, f64),
    ) -> Vec<f64> {
        let mut sets: FxHashMap<usize, (Vec<usize>, Vec<f64>)> = FxHashMap::default();
        for (k, &row) in own.iter().enumerate() {
            self.of_rows[row].iter().for_each(|&set| sets.entry(set).or_default().0.push(k));
        }
        terms
            .iter()
            .for_each(|&(centre, beta)| sets.entry(self.of_centres[centre]).or_default().1.push(beta));

        let mut coefficients = vec![0.0; own.len()];
        for (mut members, betas) in sets.into_values() {
            let is_unlimited = |&k: &usize| (limits(k).1 - limits(k).0).is_infinite();
            if members.iter().all(|&k| rows.targets[k] == rows.targets[members[0]]) {
                let (total, weight) =
                    (betas.iter().sum::<f64>(), members.iter().map(|&k| rows.weights[k]).sum::<f64>());
                members.iter().for_each(|&k| coefficients[k] = total * (rows.weights[k] / weight));
            } else if members.iter().any(is_unlimited) {
                // Such a loss makes every row a support vector, and models keep them in order.
                members.iter().cycle().zip(betas).for_each(|(&k, beta)| coefficients[k] += beta);
            } else {
                // The highest targets pull the function up, and the lowest down, each as hard as it may.
                members.sort_by(|&a, &b| rows.targets[b].total_cmp(&rows.targets[a]));
                for sign in [1.0, -1.0] {
                    let mut left: f64 = betas.iter().filter(|&beta| sign * beta > 0.0).sum();
                    for &k in &members {
                        let share = left.max(limits(k).0).min(limits(k).1);
                        (coefficients[k], left) = (coefficients[k] + share, left - share);
                    }
                    coefficients[members[0]] += left;
                    members.reverse();
                }
            }
        }
        coefficients
    }
}
