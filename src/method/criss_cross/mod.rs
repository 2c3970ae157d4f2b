//! The least-index criss-cross method for convex quadratic programs (Klafszky and Terlaky, 1992), in rational numbers.
//!
//! Each entry of `v = (x, Ax)` has a price `p = −y`, and the columns' prices are `Px + q − Aᵀp_A`. A solution has each
//! entry within its limits, with a price that is positive only at the lower one and negative only at the upper. The method
//! keeps one of each pair basic, and exchanges pairs until no basic variable breaks its rule. It needs no feasible start
//! and no tolerance, and its numbers grow too fast for any but small programs.

mod tableau;

use std::cmp::Ordering;

use dashu_ratio::RBig;
use tableau::{OutOfWork, Tableau, Term, collect_terms};

use crate::linalg::Alarm;
use crate::program::{Candidate, Program, Qp};

/// For each pair, the steps that use the ratio test before the least-index rule takes over.
const RATIO_TESTS: usize = 3;

static ZERO: RBig = RBig::ZERO;

/// 2⁻²⁵⁶.
const INFINITESIMAL: f64 = f64::from_bits((1023 - 256) << 52);

/// What holds for a program's numbers exactly as they are. Only these vectors are rounded.
pub(crate) enum Exact {
    Optimum(Candidate),
    Farkas(Vec<f64>),
    /// There may be no feasible point to start it from.
    Improving(Vec<f64>),
}

/// Starts from the limits that bind at `guess`. It gives up after `work` products of machine words, or at curvature that
/// rounding has made negative. The program has no cones, functions, feature vectors or crossed limits.
///
/// It also tells whether numbers cancelled to their last digits on the way.
pub(crate) fn solve_exactly(
    program: &Program,
    guess: &Candidate,
    work: usize,
    alarm: &Alarm,
) -> Option<(Exact, bool)> {
    let mut method = CrissCross::new(program, work, alarm);
    let mut exact = method.start_near(guess).and_then(|()| method.run()).ok()??;
    let has_met_noise = method.tableau.has_met_noise;
    if let Exact::Optimum(optimum) = &mut exact
        && let Ok(Some(Exact::Optimum(relaxed))) = method.relax_rows().and_then(|()| method.run())
    {
        optimum.y = relaxed.y;
    }
    Some((exact, has_met_noise))
}

/// The variables of the tableau are the entries and then their prices.
struct CrissCross<'a> {
    qp: &'a Qp,
    pairs: usize,
    /// `q`, with the squares' share.
    linear: Vec<RBig>,
    limits: Vec<[Option<RBig>; 2]>,
    tableau: Tableau<'a>,
}

fn rational(value: f64) -> RBig {
    RBig::try_from(value).expect("a program's coefficients are finite")
}

/// The lower side for a value that must rise, and the upper for one that must fall.
fn side(must_rise: bool) -> usize {
    usize::from(!must_rise)
}

impl<'a> CrissCross<'a> {
    fn new(Program { qp, squares, .. }: &'a Program, work: usize, alarm: &'a Alarm) -> Self {
        let (n, pairs) = (qp.columns(), qp.lower.len());
        let mut rows: Vec<Vec<Term>> = vec![Vec::new(); 2 * pairs];
        let mut linear = Vec::from_iter(qp.linear.iter().map(|&cost| rational(cost)));
        qp.hessian.for_each(|i, j, value| rows[pairs + j].push((i, rational(value))));
        for (j, k, value) in squares.forms.entries() {
            let slope = rational(2.0) * rational(squares.weights[k]) * rational(value);
            linear[j] += &slope * rational(squares.offsets[k]);
            rows[pairs + j].extend(squares.forms.column(k).map(|(i, other)| (i, &slope * rational(other))));
        }
        for (i, j, value) in qp.matrix.entries() {
            rows[n + i].push((j, rational(value)));
            rows[pairs + j].push((pairs + n + i, rational(-value)));
        }
        rows.iter_mut().for_each(|row| _ = collect_terms(row));
        let rows = rows.into_iter().zip(0..).map(|(row, k)| (n..pairs + n).contains(&k).then_some(row));
        let mut values = vec![RBig::ZERO; 2 * pairs];
        values[pairs..][..n].clone_from_slice(&linear);
        let limits = (0..pairs).map(|k| [qp.lower[k], qp.upper[k]].map(|limit| RBig::try_from(limit).ok()));
        Self {
            qp,
            pairs,
            linear,
            limits: limits.collect(),
            tableau: Tableau::new(rows.collect(), values, work, alarm),
        }
    }

    /// The basic variable of a pair, and the other.
    fn pair(&self, k: usize) -> (usize, usize) {
        if self.tableau.is_basic(k) { (k, self.pairs + k) } else { (self.pairs + k, k) }
    }

    /// Makes the entries basic that are off their limits at the guess, as far as they are independent.
    fn start_near(&mut self, Candidate { x, y }: &Candidate) -> Result<(), OutOfWork> {
        let (qp, mut v) = (self.qp, vec![0.0; self.pairs]);
        qp.write_activities(&mut v, x);
        let distances = |k: usize| [v[k] - qp.lower[k], qp.upper[k] - v[k]];
        let binds =
            |k: usize| qp.lower[k] == qp.upper[k] || distances(k).iter().any(|&slack| slack <= y[k].abs());
        let is_misplaced = |method: &Self, k: usize| method.tableau.is_basic(k) == binds(k);
        for k in 0..self.pairs {
            let (basic, other) = self.pair(k);
            let mut partners = self.tableau.row(basic).iter().map(|term| term.0 % self.pairs);
            if !is_misplaced(self, k) {
            } else if self.tableau.rate(basic, other).is_some() {
                self.tableau.pivot(basic, other)?;
            } else if let Some(partner) = partners.find(|&partner| is_misplaced(self, partner)) {
                self.exchange(k, partner)?;
            }
        }
        (0..self.pairs).try_for_each(|k| self.rest(k, side(distances(k)[0] <= distances(k)[1])))
    }

    /// Moves each row's limits outwards by next to nothing. The multipliers of that program are the least of those that are
    /// optimal for this one, where a degenerate vertex may have needlessly huge ones.
    fn relax_rows(&mut self) -> Result<(), OutOfWork> {
        let n = self.qp.columns();
        let mut sizes = vec![0.0_f64; self.pairs];
        self.qp.matrix.entries().for_each(|(i, _, a)| sizes[n + i] = sizes[n + i].max(a.abs()));
        for (k, size) in sizes.into_iter().enumerate().skip(n) {
            let (step, [lower, upper]) = (rational(INFINITESIMAL) * rational(size), &mut self.limits[k]);
            let is_at_lower = lower.as_ref() == Some(&self.tableau.values[k]);
            lower.iter_mut().for_each(|lower| *lower -= &step);
            upper.iter_mut().for_each(|upper| *upper += &step);
            self.rest(k, side(is_at_lower))?;
        }
        Ok(())
    }

    /// `None` at negative curvature.
    fn run(&mut self) -> Result<Option<Exact>, OutOfWork> {
        let mut steps = 0;
        while let Some((k, must_rise)) = (0..self.pairs).find_map(|k| Some((k, self.fault(k)?))) {
            let (basic, other) = self.pair(k);
            steps += 1;
            // The rate at which a basic variable follows its own partner is a curvature.
            match self.tableau.rate(basic, other).map(|rate| *rate > RBig::ZERO) {
                Some(false) => return Ok(None),
                Some(true) => self.tableau.pivot(basic, other)?,
                // With none, an entry whose price has the wrong sign goes straight to its other limit.
                None if other == k && self.limits[k][side(!must_rise)].is_some() => {
                    self.rest(k, side(!must_rise))?;
                    continue;
                }
                None => {
                    let Some((partner, rises)) =
                        self.help(basic, must_rise, steps <= RATIO_TESTS * self.pairs)
                    else {
                        return Ok(Some(self.ray(other, must_rise)));
                    };
                    let (partner_basic, helper) = self.pair(partner);
                    if partner > k && self.tableau.rate(partner_basic, helper).is_some() {
                        self.tableau.pivot(partner_basic, helper)?;
                        self.rest(partner, side(rises))?;
                        continue;
                    }
                    self.exchange(k, partner)?;
                    self.rest(partner, side(rises))?;
                }
            }
            self.rest(k, side(must_rise))?;
        }
        let (entries, prices) = self.tableau.values.split_at(self.pairs);
        let x = entries[..self.qp.columns()].iter().map(|x| x.to_f64().value()).collect();
        Ok(Some(Exact::Optimum(Candidate {
            x,
            y: prices.iter().map(|p| 0.0 - p.to_f64().value()).collect(),
        })))
    }

    /// If a pair's basic variable breaks its rule, whether it must rise.
    fn fault(&self, k: usize) -> Option<bool> {
        if self.tableau.is_basic(k) {
            let ([lower, upper], value) = (&self.limits[k], &self.tableau.values[k]);
            let is_below = lower.as_ref().is_some_and(|lower| value < lower);
            return (is_below || upper.as_ref().is_some_and(|upper| value > upper)).then_some(is_below);
        }
        match self.tableau.values[self.pairs + k].cmp(&RBig::ZERO) {
            Ordering::Equal => None,
            sign => Some(sign.is_lt()).filter(|&must_rise| self.may_move(k, must_rise)),
        }
    }

    /// Whether a variable that is not basic may rise, or fall: an entry off its limit, or a price into the sign of a limit.
    fn may_move(&self, variable: usize, rises: bool) -> bool {
        match variable.checked_sub(self.pairs) {
            Some(k) => self.limits[k][side(rises)].is_some(),
            None => self.limits[variable][side(!rises)].as_ref() != Some(&self.tableau.values[variable]),
        }
    }

    /// A pair whose other variable can move a basic one as it must, and whether that has to rise. The first such pair cannot
    /// lead to a cycle. The simplex method's ratio test can, but it breaks no other pair's rule, and so needs far fewer steps.
    fn help(&self, basic: usize, must_rise: bool, tests_ratios: bool) -> Option<(usize, bool)> {
        let moves = self.tableau.row(basic).iter().filter_map(|(other, rate)| {
            let (k, rises) = (other % self.pairs, (*rate > RBig::ZERO) == must_rise);
            let ratio = || {
                let stop = self.limits[k][side(rises)].as_ref().filter(|_| *other != k).unwrap_or(&ZERO);
                ((&self.tableau.values[self.pair(k).0] - stop).to_f64_fast() / rate.to_f64_fast()).abs()
            };
            self.may_move(*other, rises).then(|| (if tests_ratios { ratio() } else { 0.0 }, k, rises))
        });
        moves.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, k, rises)| (k, rises))
    }

    /// Turns two pairs over at once. The first has no curvature, so the second's row holds it if its row holds the second.
    fn exchange(&mut self, first: usize, second: usize) -> Result<(), OutOfWork> {
        let (first, second) = (self.pair(first), self.pair(second));
        self.tableau.pivot(first.0, second.1)?;
        self.tableau.rate(second.0, first.1).ok_or(OutOfWork)?;
        self.tableau.pivot(second.0, first.1)
    }

    /// Puts the variable of a pair that is not basic where it belongs: a price at zero, and an entry at a limit, on this side
    /// if it has one.
    fn rest(&mut self, k: usize, side: usize) -> Result<(), OutOfWork> {
        let (_, other) = self.pair(k);
        let limit =
            self.limits[k][side].as_ref().or(self.limits[k][1 - side].as_ref()).filter(|_| other == k);
        self.tableau.assign(other, limit.cloned().unwrap_or_default())
    }

    /// Moving a variable that nothing stops moves the entries along a direction without curvature, and the prices along
    /// a combination of the constraints. If the first does not lower the objective, the second is a contradiction.
    fn ray(&self, mover: usize, rises: bool) -> Exact {
        let rate =
            |k: usize| self.tableau.rate(k, mover).cloned().unwrap_or(RBig::from(u8::from(k == mover)));
        let step = |k: usize| if rises { rate(k) } else { -rate(k) };
        let scaled = |steps: Vec<RBig>| {
            let largest = steps.iter().map(|step| step.clone().max(-step)).max().unwrap_or(RBig::ONE);
            steps.iter().map(|step| (step / &largest).to_f64().value()).collect()
        };
        let direction = Vec::from_iter((0..self.qp.columns()).map(step));
        let slope =
            direction.iter().zip(&self.linear).fold(RBig::ZERO, |sum, (step, cost)| sum + step * cost);
        match slope < RBig::ZERO {
            true => Exact::Improving(scaled(direction)),
            false => Exact::Farkas(scaled((self.pairs..2 * self.pairs).map(|k| -step(k)).collect())),
        }
    }
}
