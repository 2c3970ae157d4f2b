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

/// The rows are `matrix·u + constants = softness·z`, and a variable's slope is that of its cost plus its column times `z`.
pub(crate) struct LowRank<'a> {
    qp: &'a KernelQp,
    /// The features that have a row, each with the power of two that scales it.
    features: Vec<(usize, f64)>,
    /// Their rows, and then those of the groups that have members.
    pub(super) matrix: Sparse,
    constants: Vec<f64>,
    pub(super) softness: Vec<f64>,
}

/// The variables `u`, and the multipliers `z`.
#[derive(Clone)]
pub(crate) struct Iterate {
    pub(crate) u: Vec<f64>,
    pub(super) z: Vec<f64>,
}

/// A variable in a Newton step, with the inverse of its curvature, and the slope that it is to lose.
type Mover = (usize, f64, f64);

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
        let is_linear = |cost: &SeparableCost| cost.square == 0.0 && !cost.has_entropy();
        let variables = if qp.costs.iter().all(is_linear) {
            sifting::columns_solved(variables, features)
        } else {
            variables
        };
        let length = entries as f64 / points.max(1) as f64;
        let step = variables * (a + length * (b + length * c)) + PER_CUBE * (features as f64).powi(3);
        (suits && features <= MAX_FEATURES.min(points + MOST_EXTRA_FEATURES)).then_some(SET_UP + STEPS * step)
    }

    /// In all the features; `None` if it would not fit in memory, or a number overflows.
    pub(crate) fn new(qp: &'a KernelQp) -> Option<Self> {
        let features = qp.gram.features()?;
        claim("solving in the features", PER_ENTRY * features.nonzeros() as f64).ok()?;
        Self::in_some(qp, features, 0..features.rows())
    }

    /// With rows for only some of the features, which have these numbers.
    pub(super) fn in_some(
        qp: &'a KernelQp,
        features: &Sparse,
        numbers: impl Iterator<Item = usize>,
    ) -> Option<Self> {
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
        is_finite.then_some(Self { qp, features: numbers.zip(units).collect(), matrix, constants, softness })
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
    pub(crate) fn step(&self, iterate: &mut Iterate) -> Option<f64> {
        let helper = self.helper(iterate);
        let mover = |(j, (cost, &u)): (usize, (&SeparableCost, &f64))| {
            if cost.square == 0.0 && !cost.has_entropy() {
                return helper(j, u);
            }
            let ((up, down), pull) = (cost.slopes(u), self.matrix.column_dot(j, &iterate.z));
            let slope = (pull + up).min(0.0) + (pull + down).max(0.0);
            (up == down || slope != 0.0).then(|| (j, cost.curvature(u).recip(), slope))
        };
        let movers = self.qp.costs.iter().zip(&iterate.u).enumerate().filter_map(mover).collect();
        self.step_with(movers, iterate)
    }

    /// The same, but every variable only helps to meet the rows.
    pub(super) fn meet_rows(&self, iterate: &mut Iterate) -> Option<f64> {
        let helper = self.helper(iterate);
        let movers = iterate.u.iter().enumerate().filter_map(|(j, &u)| helper(j, u)).collect();
        self.step_with(movers, iterate)
    }

    /// Lets a variable that is off its ends move by as much as the distance to them allows.
    fn helper(&self, Iterate { u, z }: &Iterate) -> impl Fn(usize, f64) -> Option<Mover> + use<'a> {
        let (costs, size) = (&self.qp.costs, norm_inf(u).max(f64::MIN_POSITIVE));
        let barrier = BARRIER * size * self.slope_scale(z);
        move |j, u| {
            let (cost, (up, down)) = (&costs[j], costs[j].slopes(u));
            let distance = || (cost.stop(u, true) - u).min(u - cost.stop(u, false)).min(size);
            (up == down).then(|| (j, distance().powi(2) / barrier, 0.0))
        }
    }

    fn step_with(&self, movers: Vec<Mover>, Iterate { u, z }: &mut Iterate) -> Option<f64> {
        let (rows, size) = (self.matrix.rows(), norm_inf(u).max(f64::MIN_POSITIVE));
        let mut change = self.residuals(u, z);
        for &(j, ease, slope) in movers.iter().filter(|mover| mover.2 != 0.0) {
            self.matrix.column(j).for_each(|(k, value)| change[k] -= ease * slope * value);
        }
        let factor = self.factor(movers.iter().map(|&(j, ease, _)| (j, ease)))?;
        let mut solved = MatMut::from_column_major_slice_mut(&mut change, rows, 1);
        solve_lower_triangular_in_place(factor.as_ref(), solved.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), solved, Par::Seq);
        if !all_finite(&change) {
            return None;
        }

        add_scaled(z, 1.0, &change);
        let mut largest = 0.0_f64;
        for (j, ease, slope) in movers {
            let wanted = -ease * (slope + self.matrix.column_dot(j, &change));
            (largest, u[j]) = (largest.max(wanted.abs()), self.qp.costs[j].stepped(u[j], wanted));
        }
        Some(largest / size)
    }

    /// The Cholesky factor of the softness plus the squares of some columns, each with a weight.
    pub(super) fn factor(&self, columns: impl Iterator<Item = (usize, f64)>) -> Option<Mat<f64>> {
        let mut system = Mat::<f64>::zeros(self.matrix.rows(), self.matrix.rows());
        for (j, weight) in columns {
            for (place, (k, value)) in self.matrix.column(j).enumerate() {
                let column = system.col_as_slice_mut(k);
                self.matrix.column_from(j, place).for_each(|(i, other)| column[i] += weight * value * other);
            }
        }
        for (k, softness) in self.softness.iter().enumerate() {
            // A group with no variable to move keeps its level.
            system[(k, k)] = Some((1.0 + INFLATION) * system[(k, k)] + softness)
                .filter(|&own| own > 0.0)
                .unwrap_or(f64::MAX);
        }
        cholesky(system, Par::Seq)
    }

    /// Of the rows, to their last digits.
    pub(super) fn residuals(&self, u: &[f64], z: &[f64]) -> Vec<f64> {
        let mut sums = LongSums::of_product(&self.matrix, u);
        for (k, z) in z.iter().enumerate() {
            sums.add(k, 1.0, self.constants[k]);
            sums.add(k, -z, self.softness[k]);
        }
        sums.rounded()
    }

    /// Where each group's slopes meet.
    pub(crate) fn levels(&self, Iterate { z, .. }: &Iterate) -> [f64; GROUPS] {
        std::array::from_fn(|group| z.get(self.features.len() + group).map_or(0.0, |z| -z))
    }

    /// The features that have a row, each with its entry of `w` as the multipliers have it.
    pub(crate) fn weights(&self, Iterate { z, .. }: &Iterate) -> Vec<(usize, f64)> {
        self.features
            .iter()
            .zip(z)
            .map(|(&(feature, unit), z)| (feature, unit * z / self.qp.weight))
            .collect()
    }
}
