//! A kernel dual in its features, where those are few. Each step then costs variables × features², whatever their units.
//!
//! With `K = XᵀX`, the dual is a quadratic program with a diagonal Hessian and a row for each feature and each group. The
//! multipliers `z` of those rows are `w` and the groups' levels, and the interior point finds them accurately. Its variables
//! meet the rows only to the tolerance, and a large feature magnifies that miss by its square. So Newton steps follow, which
//! make the variables agree with `z` to their last digits. They alone solve a dual whose costs are all smooth.

mod sifting;

pub(crate) use sifting::{Found, sift};

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, Par};

use crate::kernel::LongSums;
use crate::linalg::dense::cholesky;
use crate::linalg::vector::{add_scaled, all_finite, norm_inf};
use crate::linalg::{Sparse, Symmetric, claim};
use crate::program::{GROUPS, KernelQp, Program, Qp, SeparableCost};

const MAX_FEATURES: usize = 5000;

/// With this many more features than points, the Gram matrix is the smaller of the two.
const MOST_EXTRA_FEATURES: usize = 100;

/// The interior point's steps, roughly, and its work before the first, in the units of the working set.
const STEPS: f64 = 30.0;
const SET_UP: f64 = 3e6;

/// A step's work for a variable, times the powers 0, 1 and 2 of its number of features; and over the cube of all the features.
const PER_VARIABLE: [f64; 3] = [8000.0, 600.0, 5.0];
const PER_CUBE: f64 = 0.5;

/// The measured peak in bytes, for each feature of a point that is not zero.
const PER_ENTRY: f64 = 150.0;

/// The weight of the barrier that shares a correction out among the variables that have no curvature.
const BARRIER: f64 = 1e-9;

/// The share by which the diagonal grows, since features may be dependent.
const INFLATION: f64 = 1e-13;

/// The share of the way to its end that a variable with an entropy may go in a step.
const REACH: f64 = 0.99;

/// The most variables that take up the rounding of the others, and the share of a variable or a slope that is too small to matter.
const MOST_TRIMS: usize = 30;
const TRIFLE: f64 = 1e-10;

/// The rows are `matrix·u + constants = softness·z`, and a variable's slope is that of its cost plus its column times `z`.
pub(crate) struct LowRank<'a> {
    qp: &'a KernelQp,
    /// The features, each scaled by a power of two, and then the groups that have members.
    matrix: Sparse,
    constants: Vec<f64>,
    softness: Vec<f64>,
}

/// The variables `u`, and the multipliers `z`.
#[derive(Clone)]
pub(crate) struct Iterate {
    pub(crate) u: Vec<f64>,
    z: Vec<f64>,
}

fn is_smooth(cost: &SeparableCost) -> bool {
    let is_unbounded = cost.lower == f64::NEG_INFINITY && cost.upper == f64::INFINITY;
    cost.kink == 0.0 && (cost.has_entropy() || (cost.square > 0.0 && is_unbounded))
}

/// The intervals, with their slopes, that a cost's variable is the sum of. A kink makes two.
fn pieces(cost: &SeparableCost) -> impl Iterator<Item = (f64, f64, f64)> {
    let &SeparableCost { lower, upper, linear, kink, .. } = cost;
    let is_split = kink > 0.0 && lower < 0.0 && upper > 0.0;
    let first = if is_split { (0.0, upper) } else { (lower, upper) };
    [first, (lower, 0.0)]
        .into_iter()
        .take(1 + usize::from(is_split))
        .map(move |(lower, upper)| (lower, upper, linear + if lower < 0.0 { -kink } else { kink }))
}

impl<'a> LowRank<'a> {
    /// What solving in the features would cost; `None` if they are not explicit, or are too many, or the costs do not suit.
    pub(crate) fn work(qp: &KernelQp) -> Option<f64> {
        let ((features, entries), points) = (qp.gram.extent()?, qp.gram.order());
        let suits = qp.costs.iter().all(is_smooth) || !qp.costs.iter().any(SeparableCost::has_entropy);
        let (variables, [a, b, c]) = (qp.costs.iter().flat_map(pieces).count() as f64, PER_VARIABLE);
        let length = entries as f64 / points.max(1) as f64;
        let step = variables * (a + length * (b + length * c)) + PER_CUBE * (features as f64).powi(3);
        (suits && features <= MAX_FEATURES.min(points + MOST_EXTRA_FEATURES)).then_some(SET_UP + STEPS * step)
    }

    /// `None` if it would not fit in memory, or a number overflows.
    pub(crate) fn new(qp: &'a KernelQp) -> Option<Self> {
        let features = qp.gram.features()?;
        claim("solving in the features", PER_ENTRY * features.nonzeros() as f64).ok()?;
        let (images, mut sizes) = (features.times(&qp.map), vec![0.0_f64; features.rows()]);
        images.entries().for_each(|(k, _, value)| sizes[k] = sizes[k].max(value.abs()));
        let unit = |size: &f64| if size.is_normal() { (-size.log2().round()).exp2() } else { 1.0 };
        let units = Vec::from_iter(sizes.iter().map(unit));
        let groups = qp.groups.iter().map(|&group| (usize::from(group) + 1) % (GROUPS + 1)).max()?;
        let (rows, variables) = (units.len() + groups, qp.costs.len());
        let mut matrix = Sparse::with_capacity(rows, variables, images.nonzeros() + variables);
        for (j, &group) in qp.groups.iter().enumerate() {
            let own = images.column(j).filter(|entry| entry.1 != 0.0).map(|(k, value)| (k, value * units[k]));
            let row = units.len() + usize::from(group);
            matrix.push_column(own.chain((row < rows).then_some((row, 1.0))));
        }
        let offsets = LongSums::of_product(features, &qp.offsets).rounded();
        let constants = offsets.iter().zip(&units).map(|(offset, unit)| offset * unit);
        let mut softness = Vec::from_iter(units.iter().map(|unit| unit * unit / qp.weight));
        softness.resize(rows, 0.0);
        let constants = Vec::from_iter(constants.chain(qp.totals[..groups].iter().map(|total| -total)));
        let is_finite = [matrix.values(), &constants, &softness].into_iter().all(all_finite);
        is_finite.then_some(Self { qp, matrix, constants, softness })
    }

    /// Where Newton's steps can start unaided, if every cost is smooth.
    pub(crate) fn smooth_start(&self) -> Option<Iterate> {
        let inside = |cost: &SeparableCost| {
            let places = [cost.lower.midpoint(cost.upper), cost.lower + 1.0, cost.upper - 1.0];
            is_smooth(cost).then(|| places.into_iter().find(|u| u.is_finite()).unwrap_or(0.0))
        };
        let u = self.qp.costs.iter().map(inside).collect::<Option<_>>()?;
        Some(Iterate { u, z: vec![0.0; self.matrix.rows()] })
    }

    /// For the interior point. Its columns are the pieces of the variables, and then `w` in the units of its norm.
    pub(crate) fn program(&self) -> Program {
        let (rows, variables) = (self.matrix.rows(), self.qp.costs.len());
        let mut matrix = Sparse::with_capacity(rows, variables + rows, self.matrix.nonzeros() + rows);
        let [mut lower, mut upper, mut linear, mut squares] = [const { Vec::new() }; 4];
        let mut push = |(least, most, slope): (f64, f64, f64), square: f64| {
            lower.push(least);
            upper.push(most);
            linear.push(slope);
            squares.push(square);
        };
        for (j, cost) in self.qp.costs.iter().enumerate() {
            for piece in pieces(cost) {
                matrix.push_column(self.matrix.column(j));
                push(piece, cost.square);
            }
        }
        for (k, softness) in self.softness.iter().enumerate().filter(|row| *row.1 > 0.0) {
            matrix.push_column([(k, -softness.sqrt())]);
            push((f64::NEG_INFINITY, f64::INFINITY, 0.0), 1.0);
        }
        let mut hessian = Sparse::zeros(squares.len(), 0);
        for (j, &square) in squares.iter().enumerate() {
            hessian.push_column((square > 0.0).then_some((j, square)));
        }
        [&mut lower, &mut upper]
            .into_iter()
            .for_each(|limits| limits.extend(self.constants.iter().map(|b| -b)));
        let (hessian, cones, smooth) = (Symmetric::Sparse(hessian), Vec::new(), Vec::new());
        Program::of(Qp { hessian, linear, constant: 0.0, matrix, lower, upper, cones, smooth })
    }

    /// From the point and the rows' multipliers of the [`program`](Self::program). A variable goes to the end or the kink that its slope points to, if that
    /// is nearer than `eagerness` times the slope, with each beside its own scale.
    pub(crate) fn snapped(&self, (x, z): &(Vec<f64>, Vec<f64>), eagerness: f64) -> Iterate {
        let (mut rest, z) = (x.iter(), z.clone());
        let sum = |cost| rest.by_ref().take(pieces(cost).count()).sum::<f64>();
        let mut u = Vec::from_iter(self.qp.costs.iter().map(sum));
        let ratio = eagerness * norm_inf(&u) / self.slope_scale(&z);
        for (j, (u, cost)) in u.iter_mut().zip(&self.qp.costs).enumerate() {
            let target = *u - ratio * (self.matrix.column_dot(j, &z) + cost.smooth_slope(*u));
            let shrunk = target - target.clamp(-ratio * cost.kink, ratio * cost.kink);
            *u = match shrunk.max(cost.lower).min(cost.upper) {
                end if end == cost.lower || end == cost.upper || (end == 0.0 && cost.kink > 0.0) => end,
                _ => u.max(cost.lower).min(cost.upper),
            };
        }
        Iterate { u, z }
    }

    /// The size of the slopes: that of the costs or, where those have none, of a typical column times `z`.
    fn slope_scale(&self, z: &[f64]) -> f64 {
        let costs = &self.qp.costs;
        let term = |j: usize| costs[j].linear.abs().max(self.matrix.column_dot(j, z).abs());
        ((0..costs.len()).map(term).sum::<f64>() / costs.len() as f64).max(f64::MIN_POSITIVE)
    }

    /// Takes a Newton step, and returns the largest move as a share of the largest variable; `None` if there is no step.
    ///
    /// A variable with no curvature stays at its end if it has one, and otherwise keeps its slope and only helps to meet the rows.
    pub(crate) fn step(&self, Iterate { u, z }: &mut Iterate) -> Option<f64> {
        let (rows, size) = (self.matrix.rows(), norm_inf(u).max(f64::MIN_POSITIVE));
        let barrier = BARRIER * size * self.slope_scale(z);
        // Each with the inverse of its curvature, and the slope that it is to lose.
        let mover = |(j, (cost, &u)): (usize, (&SeparableCost, &f64))| {
            let (up, down) = cost.slopes(u);
            if cost.square == 0.0 && !cost.has_entropy() {
                let room = (cost.stop(u, true) - u).min(u - cost.stop(u, false)).min(size);
                return (up == down).then(|| (j, room * room / barrier, 0.0));
            }
            let pull = self.matrix.column_dot(j, z);
            let slope = (pull + up).min(0.0) + (pull + down).max(0.0);
            (up == down || slope != 0.0).then(|| (j, cost.curvature(u).recip(), slope))
        };
        let movers = Vec::from_iter(self.qp.costs.iter().zip(u.iter()).enumerate().filter_map(mover));

        let (mut change, mut system) = (self.residuals(u, z), Mat::<f64>::zeros(rows, rows));
        for &(j, ease, slope) in &movers {
            for (place, (k, value)) in self.matrix.column(j).enumerate() {
                change[k] -= ease * slope * value;
                let column = system.col_as_slice_mut(k);
                self.matrix.column_from(j, place).for_each(|(i, other)| column[i] += ease * value * other);
            }
        }
        for (k, softness) in self.softness.iter().enumerate() {
            // A group with no variable to move keeps its level.
            system[(k, k)] = Some((1.0 + INFLATION) * system[(k, k)] + softness)
                .filter(|&own| own > 0.0)
                .unwrap_or(f64::MAX);
        }
        let (factor, mut solved) =
            (cholesky(system, Par::Seq)?, MatMut::from_column_major_slice_mut(&mut change, rows, 1));
        solve_lower_triangular_in_place(factor.as_ref(), solved.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), solved, Par::Seq);
        if !all_finite(&change) {
            return None;
        }

        add_scaled(z, 1.0, &change);
        let mut largest = 0.0_f64;
        for (j, ease, slope) in movers {
            let (cost, wanted) = (&self.qp.costs[j], -ease * (slope + self.matrix.column_dot(j, &change)));
            let mut moved = u[j] + wanted;
            if cost.has_entropy() {
                moved = moved.max(u[j] - REACH * (u[j] - cost.lower)).min(u[j] + REACH * (cost.upper - u[j]));
            }
            largest = largest.max(wanted.abs());
            u[j] = moved.max(cost.stop(u[j], false)).min(cost.stop(u[j], true));
        }
        Some(largest / size)
    }

    /// Makes up for the last digits of the variables, which on large features can still move `w` visibly. Those that are near zero
    /// have far finer digits, and one after another they take up what they can of the miss. `false` if none could.
    pub(crate) fn trim(&self, Iterate { u, z }: &mut Iterate) -> bool {
        let (costs, tiny) = (&self.qp.costs, TRIFLE * norm_inf(u));
        let is_free = |j: usize| matches!(costs[j].slopes(u[j]), (up, down) if up == down);
        let spare = Vec::from_iter((0..u.len()).filter(|&j| u[j] == 0.0 || is_free(j)));
        // In these terms a miss is one of `z`, and so of the slopes.
        let stiffness =
            Vec::from_iter(self.softness.iter().map(|&own| if own > 0.0 { own.recip() } else { 0.0 }));
        let mut miss = Vec::from_iter(self.residuals(u, z).iter().zip(&stiffness).map(|(r, own)| r * own));
        let (mut has_moved, enough) = (false, TRIFLE * self.slope_scale(z));
        for _ in 0..MOST_TRIMS {
            let effects = |j: usize| self.matrix.column(j).map(|(k, value)| (k, value * stiffness[k]));
            let best_move = |&j: &usize| {
                let (along, square) = effects(j).fold((0.0, 0.0), |(along, square), (k, effect)| {
                    (along + effect * miss[k], square + effect * effect)
                });
                let (lower, upper) = costs[j].ends();
                let change = (u[j] - along / square).max(lower).min(upper) - u[j];
                (change.abs() <= tiny).then_some((-change * (2.0 * along + change * square), j, change))
            };
            let best = spare.iter().filter_map(best_move).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, j, change)) = best.filter(|best| best.0 > enough * enough) else { break };
            u[j] += change;
            effects(j).for_each(|(k, effect)| miss[k] += change * effect);
            has_moved = true;
        }
        has_moved
    }

    /// Of the rows, to their last digits.
    fn residuals(&self, u: &[f64], z: &[f64]) -> Vec<f64> {
        let mut sums = LongSums::of_product(&self.matrix, u);
        for (k, z) in z.iter().enumerate() {
            sums.add(k, 1.0, self.constants[k]);
            sums.add(k, -z, self.softness[k]);
        }
        sums.rounded()
    }

    /// The groups' levels, given the slope that the Gram matrix's term truly has for each variable. On features that lie far from
    /// zero, what `z` still misses of `w` adds nearly a constant to the slopes, and a level takes that up.
    pub(crate) fn levels(&self, Iterate { z, .. }: &Iterate, pulls: &[f64]) -> [f64; GROUPS] {
        let mut sums = [(0.0, 0.0); GROUPS + 1];
        for (j, &group) in self.qp.groups.iter().enumerate() {
            let (count, sum) = &mut sums[usize::from(group)];
            (*count, *sum) = (*count + 1.0, *sum + pulls[j] - self.matrix.column_dot(j, z));
        }
        std::array::from_fn(|group| sums[group].1 / f64::max(sums[group].0, 1.0))
    }
}
