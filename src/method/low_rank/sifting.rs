//! Sifting: a program with few rows and very many linear columns is solved on the few whose reduced costs are near zero.
//!
//! A random sample of the columns estimates the multipliers. Those with the largest reduced costs are then put on their
//! bounds, and any that turn out to be on the wrong one are let back in (Portnoy and Koenker, 1997).

use crate::error::Result;
use crate::program::{Candidate, Program, Qp};

/// The sample only has to place the band.
const SAMPLE_TOLERANCE: f64 = 1e-3;

/// The sample and the band have this many times `(columns·rows)^⅔` columns. The sample's error then moves about as many reduced
/// costs across zero as the band can make up for. A narrower band often has to be solved again.
const BAND_FACTOR: f64 = 0.8;

/// Sifting pays only while the band is at most this share of the columns.
const WIDEST_BAND: f64 = 0.3;

/// A band that misplaces less than this share of its size has all but found the multipliers, and keeps only this share of itself.
const FEW_MISPLACED: f64 = 0.02;
const KEPT: f64 = 0.2;

/// The share of a band's largest reduced cost below which a column may be off its bounds.
const ZERO_COST: f64 = 1e-4;

/// The columns that are solved for, in order, and the values of the others.
struct Restriction {
    members: Vec<usize>,
    x: Vec<f64>,
}

/// What a solve has come to.
pub(crate) enum Found {
    Optimum(Candidate),
    /// The best point of a run that stalled, and of one that a limit ended.
    Stalled(Candidate),
    CutShort(Candidate),
    Nothing,
}

fn band_size(columns: f64, rows: usize) -> f64 {
    BAND_FACTOR * (columns * rows as f64).powf(2.0 / 3.0)
}

/// About how many of so many linear columns the solves will have in all.
pub(super) fn columns_solved(columns: f64, rows: usize) -> f64 {
    Some(band_size(columns, rows))
        .filter(|&size| size < WIDEST_BAND * columns)
        .map_or(columns, |size| 2.0 * size)
}

/// The point and the rows' multipliers of a program with a diagonal Hessian. `solve` takes a program and a tolerance.
pub(crate) fn sift(
    program: Program,
    tolerance: f64,
    mut solve: impl FnMut(&Program, f64) -> Result<Found>,
) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
    let qp = &program.qp;
    let (linear, curved): (Vec<usize>, Vec<usize>) =
        (0..qp.columns()).partition(|&j| qp.hessian.get(j, j) == 0.0);
    let mut size = band_size(linear.len() as f64, qp.rows()) as usize;
    let pays = |size: usize| ((size + curved.len()) as f64) < WIDEST_BAND * linear.len() as f64;
    let sampled =
        pays(size).then(|| solve(&sample(qp, (&linear, &curved), size), SAMPLE_TOLERANCE)).transpose()?;
    if let Some(Found::Optimum(Candidate { x, y })) = sampled {
        let estimate = &y[x.len()..];
        let mut band = Restriction::band(qp, (&linear, &curved), estimate, size);
        let mut may_narrow = true;
        while pays(size) {
            match solve(&band.program(qp, 1.0), tolerance)? {
                Found::CutShort(candidate) => return Ok(Some(band.restore(candidate))),
                Found::Optimum(candidate) => {
                    let multipliers = &candidate.y[candidate.x.len()..];
                    let misplaced = band.misplaced(qp, multipliers);
                    if misplaced.is_empty() {
                        return Ok(Some(band.restore(candidate)));
                    } else if band.members.len() + misplaced.len() < 2 * size {
                        if (misplaced.len() as f64) < FEW_MISPLACED * size as f64
                            && std::mem::take(&mut may_narrow)
                        {
                            band.narrow(qp, multipliers);
                        }
                        band.admit(&misplaced);
                        continue;
                    }
                }
                Found::Stalled(_) | Found::Nothing => {}
            }
            size *= 2;
            band = Restriction::band(qp, (&linear, &curved), estimate, size);
        }
    }
    Ok(match solve(&program, tolerance)? {
        Found::Optimum(Candidate { x, y })
        | Found::Stalled(Candidate { x, y })
        | Found::CutShort(Candidate { x, y }) => {
            let rows = y[x.len()..].to_vec();
            Some((x, rows))
        }
        Found::Nothing => None,
    })
}

/// About `size` of the linear columns, each standing for its share of them all.
fn sample(qp: &Qp, (linear, curved): (&[usize], &[usize]), size: usize) -> Program {
    let mut members = fastrand::Rng::with_seed(0).choose_multiple(linear.iter().copied(), size);
    members.extend(curved);
    members.sort_unstable();
    Restriction { members, x: vec![0.0; qp.columns()] }.program(qp, linear.len() as f64 / size as f64)
}

fn reduced_cost(qp: &Qp, column: usize, multipliers: &[f64]) -> f64 {
    qp.linear[column] + qp.matrix.column_dot(column, multipliers)
}

impl Restriction {
    /// The `size` linear columns with the least reduced costs, and any that have no bound to go to.
    fn band(qp: &Qp, (linear, curved): (&[usize], &[usize]), multipliers: &[f64], size: usize) -> Self {
        let (mut x, mut ranked) = (vec![0.0; qp.columns()], Vec::with_capacity(linear.len()));
        for &j in linear {
            let cost = reduced_cost(qp, j, multipliers);
            x[j] = if cost > 0.0 { qp.lower[j] } else { qp.upper[j] };
            ranked.push((cost.abs(), j));
        }
        ranked.select_nth_unstable_by(size.min(linear.len() - 1), |a, b| a.0.total_cmp(&b.0));
        let members = ranked.iter().enumerate().filter(|&(rank, &(_, j))| rank < size || x[j].is_infinite());
        let members = Vec::from_iter(members.map(|(_, &(_, j))| j).chain(curved.iter().copied()));
        let mut band = Self { members: Vec::new(), x };
        band.admit(&members);
        band
    }

    /// Leaves on their bounds the linear members with the largest reduced costs at its optimum, which stays feasible.
    fn narrow(&mut self, qp: &Qp, multipliers: &[f64]) {
        let cost =
            |j: usize| if qp.hessian.get(j, j) == 0.0 { reduced_cost(qp, j, multipliers) } else { 0.0 };
        let mut sizes = Vec::from_iter(self.members.iter().map(|&j| cost(j).abs()));
        sizes.sort_unstable_by(f64::total_cmp);
        let bar = sizes[(KEPT * sizes.len() as f64) as usize].max(ZERO_COST * sizes[sizes.len() - 1]);
        self.members.retain(|&j| {
            let bound = if cost(j) > 0.0 { qp.lower[j] } else { qp.upper[j] };
            let stays = cost(j).abs() <= bar || bound.is_infinite();
            self.x[j] = if stays { 0.0 } else { bound };
            stays
        });
    }

    fn admit(&mut self, columns: &[usize]) {
        columns.iter().for_each(|&j| self.x[j] = 0.0);
        self.members.extend(columns);
        self.members.sort_unstable();
    }

    /// The other columns that these multipliers would move off their bounds.
    fn misplaced(&self, qp: &Qp, multipliers: &[f64]) -> Vec<usize> {
        let would_move = |&j: &usize| match reduced_cost(qp, j, multipliers) {
            cost if cost > 0.0 => self.x[j] > qp.lower[j],
            cost => cost < 0.0 && self.x[j] < qp.upper[j],
        };
        (0..qp.columns()).filter(would_move).filter(|j| self.members.binary_search(j).is_err()).collect()
    }

    /// The bounds of its linear columns are multiplied by `weight`.
    fn program(&self, qp: &Qp, weight: f64) -> Program {
        let (members, mut taken) = (&self.members, vec![0.0; qp.rows()]);
        qp.matrix.add_product(&mut taken, &self.x);
        let [lower, upper] = [&qp.lower, &qp.upper].map(|limits| {
            let bounds =
                members.iter().map(|&j| limits[j] * if qp.hessian.get(j, j) == 0.0 { weight } else { 1.0 });
            bounds
                .chain(limits[qp.columns()..].iter().zip(&taken).map(|(limit, taken)| limit - taken))
                .collect()
        });
        let matrix = qp.matrix.select(&Vec::from_iter(0..qp.rows()), members);
        let hessian = qp.hessian.select(members);
        let linear = members.iter().map(|&j| qp.linear[j]).collect();
        Program::of(Qp {
            hessian,
            linear,
            constant: 0.0,
            matrix,
            lower,
            upper,
            cones: Vec::new(),
            smooth: Vec::new(),
        })
    }

    fn restore(mut self, Candidate { x, y }: Candidate) -> (Vec<f64>, Vec<f64>) {
        self.members.iter().zip(&x).for_each(|(&j, &value)| self.x[j] = value);
        (self.x, y[x.len()..].to_vec())
    }
}
