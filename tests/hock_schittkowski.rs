//! The twenty convex problems of Hock and Schittkowski (1981), as user functions from their given starts.
//!
//! The optima and multipliers come from Newton's method on the optimality conditions in 50-digit arithmetic.

use crate::common::*;
use karush::prelude::*;
use karush::{Result, Traced};

type Formula = fn(&[Traced]) -> Traced;

const INF: f64 = f64::INFINITY;

#[derive(Default)]
struct Case {
    /// The objective, and then each `g ≤ 0`.
    formulas: Vec<Formula>,
    /// Each as its coefficients and then its right-hand side.
    equalities: &'static [&'static [f64]],
    /// Lower and upper; the last entry of each repeats.
    bounds: Option<(&'static [f64], &'static [f64])>,
    /// The functions are defined only for positive arguments.
    is_positive: bool,
    start: &'static [f64],
    value: f64,
    point: &'static [f64],
    /// Those of the inequalities, and then of the equalities.
    multipliers: &'static [f64],
    /// The multipliers of the active bounds, negative for a lower one.
    of_bounds: &'static [(usize, f64)],
}

fn weighted(weights: &[f64], x: &[Traced]) -> Traced {
    weights.iter().zip(x).map(|(&weight, &x)| weight * x).sum()
}

fn squares(weights: &[f64], x: &[Traced]) -> Traced {
    weights.iter().zip(x).map(|(&weight, x)| weight * x.powi(2)).sum()
}

impl Case {
    fn function(&self, formula: impl FnOnce(&[Traced]) -> Traced) -> Result<Function> {
        let function = Function::convex("f", self.start.len(), formula)?.with_start(self.start)?;
        if self.is_positive { function.with_domain(0.0, INF) } else { Ok(function) }
    }

    fn check(&self) -> Result<()> {
        let inequalities = self.formulas[1..].iter().map(|g| self.function(g)).collect::<Result<Vec<_>>>()?;
        self.check_with(&inequalities, 1e-5)
    }

    fn check_with(&self, inequalities: &[Function], point_tolerance: f64) -> Result<()> {
        let (n, mut problem) = (self.start.len(), Problem::new());
        let x = problem.vector("x", n);
        problem.minimize(self.function(self.formulas[0])?.at(x));
        inequalities.iter().for_each(|g| _ = problem.constrain("g", constraint!(g.at(x) <= 0.0)));
        self.equalities.iter().for_each(|h| _ = problem.constrain("h", constraint!(dot(&h[..n], x) == h[n])));
        if let Some((lower, upper)) = self.bounds {
            let repeated =
                |limits: &[f64]| (0..n).map(|j| limits[j.min(limits.len() - 1)]).collect::<Vec<f64>>();
            problem.set_bounds(x, repeated(lower), repeated(upper));
        }
        let solution = problem.solve()?.optimal()?;
        assert_near(solution.objective(), self.value, 1e-7);
        assert_all_near(solution.value(x)?.as_slice(), self.point, point_tolerance);
        assert_all_near(
            &solution.multipliers().net_of_constraints().collect::<Vec<_>>(),
            self.multipliers,
            1e-5,
        );
        let mut of_bounds = vec![0.0; n];
        self.of_bounds.iter().for_each(|&(j, multiplier)| of_bounds[j] = multiplier);
        assert_all_near(solution.multiplier(x.bounds())?.as_slice(), &of_bounds, 1e-5);
        Ok(())
    }
}

macro_rules! cases {
    ($($name:ident [$($formula:expr),+] { $($field:ident: $value:expr),+ })+) => {$(
        #[test]
        fn $name() -> Result<()> {
            Case { formulas: vec![$($formula),+], $($field: $value,)+ ..Case::default() }.check()
        }
    )+};
}

cases! {
    hs10 [|x| x[0] - x[1], |x| squares(&[3.0, 1.0], x) - 2.0 * x[0] * x[1] - 1.0] {
        start: &[-10.0, 10.0], value: -1.0, point: &[0.0, 1.0], multipliers: &[0.5]
    }
    hs11 [|x| (x[0] - 5.0).powi(2) + x[1].powi(2) - 25.0, |x| x[0].powi(2) - x[1]] {
        start: &[4.9, 0.1], value: -8.49846422315, point: &[1.234772825, 1.524663929], multipliers: &[3.049327859]
    }
    hs12 [|x| squares(&[0.5, 1.0], x) - x[0] * x[1] - 7.0 * (x[0] + x[1]), |x| squares(&[4.0, 1.0], x) - 25.0] {
        start: &[0.0, 0.0], value: -30.0, point: &[2.0, 3.0], multipliers: &[0.5]
    }
    hs21 [|x| squares(&[0.01, 1.0], x) - 100.0, |x| 10.0 - 10.0 * x[0] + x[1]] {
        bounds: Some((&[2.0, -50.0], &[50.0])), start: &[-1.0, -1.0],
        value: -99.96, point: &[2.0, 0.0], multipliers: &[0.0], of_bounds: &[(0, -0.04)]
    }
    hs22 [|x| (x[0] - 2.0).powi(2) + (x[1] - 1.0).powi(2), |x| x[0] + x[1] - 2.0, |x| x[0].powi(2) - x[1]] {
        start: &[2.0, 2.0], value: 1.0, point: &[1.0, 1.0], multipliers: &[2.0 / 3.0; 2]
    }
    hs28 [|x| (x[0] + x[1]).powi(2) + (x[1] + x[2]).powi(2)] {
        equalities: &[&[1.0, 2.0, 3.0, 1.0]], start: &[-4.0, 1.0, 1.0],
        value: 0.0, point: &[0.5, -0.5, 0.5], multipliers: &[0.0]
    }
    hs34 [|x| -x[0], |x| x[0].exp() - x[1], |x| x[1].exp() - x[2]] {
        bounds: Some((&[0.0], &[100.0, 100.0, 10.0])), start: &[0.0, 1.05, 2.9],
        value: -0.834032445248, point: &[0.8340324452, std::f64::consts::LN_10, 10.0],
        multipliers: &[std::f64::consts::LOG10_E, 0.04342944819], of_bounds: &[(2, 0.04342944819)]
    }
    hs35 [
        |x| 9.0 - weighted(&[8.0, 6.0, 4.0], x) + squares(&[2.0, 2.0, 1.0], x) + 2.0 * x[0] * (x[1] + x[2]),
        |x| weighted(&[1.0, 1.0, 2.0], x) - 3.0
    ] {
        bounds: Some((&[0.0], &[INF])), start: &[0.5; 3],
        value: 1.0 / 9.0, point: &[4.0 / 3.0, 7.0 / 9.0, 4.0 / 9.0], multipliers: &[2.0 / 9.0]
    }
    hs43 [
        |x| squares(&[1.0, 1.0, 2.0, 1.0], x) + weighted(&[-5.0, -5.0, -21.0, 7.0], x),
        |x| squares(&[1.0; 4], x) + weighted(&[1.0, -1.0, 1.0, -1.0], x) - 8.0,
        |x| squares(&[1.0, 2.0, 1.0, 2.0], x) - x[0] - x[3] - 10.0,
        |x| squares(&[2.0, 1.0, 1.0], x) + 2.0 * x[0] - x[1] - x[3] - 5.0
    ] {
        start: &[0.0; 4], value: -44.0, point: &[0.0, 1.0, 2.0, -1.0], multipliers: &[1.0, 0.0, 2.0]
    }
    hs48 [|x| squares(&[1.0; 3], &[x[0] - 1.0, x[1] - x[2], x[3] - x[4]])] {
        equalities: &[&[1.0, 1.0, 1.0, 1.0, 1.0, 5.0], &[0.0, 0.0, 1.0, -2.0, -2.0, -3.0]],
        start: &[3.0, 5.0, -3.0, 2.0, -2.0], value: 0.0, point: &[1.0; 5], multipliers: &[0.0; 2]
    }
    hs51 [|x| squares(&[1.0; 4], &[x[0] - x[1], x[1] + x[2] - 2.0, x[3] - 1.0, x[4] - 1.0])] {
        equalities: &[&[1.0, 3.0, 0.0, 0.0, 0.0, 4.0], &[0.0, 0.0, 1.0, 1.0, -2.0, 0.0], &[0.0, 1.0, 0.0, 0.0, -1.0, 0.0]],
        start: &[2.5, 0.5, 2.0, -1.0, 0.5], value: 0.0, point: &[1.0; 5], multipliers: &[0.0; 3]
    }
    hs52 [|x| squares(&[1.0; 4], &[4.0 * x[0] - x[1], x[1] + x[2] - 2.0, x[3] - 1.0, x[4] - 1.0])] {
        equalities: &[&[1.0, 3.0, 0.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 1.0, -2.0, 0.0], &[0.0, 1.0, 0.0, 0.0, -1.0, 0.0]],
        start: &[2.0; 5], value: 1859.0 / 349.0,
        point: &[-0.09455587393, 0.03151862464, 0.5157593123, -0.452722063, 0.03151862464],
        multipliers: &[3.277936963, 2.905444126, -7.747851003]
    }
    hs64 [
        |x| weighted(&[5.0, 20.0, 10.0], x) + 50000.0 / x[0] + 72000.0 / x[1] + 144000.0 / x[2],
        |x| 4.0 / x[0] + 32.0 / x[1] + 120.0 / x[2] - 1.0
    ] {
        bounds: Some((&[1e-5], &[INF])), is_positive: true, start: &[1.0; 3],
        value: 6299.84242792, point: &[108.7347049, 85.12621279, 204.3245966], multipliers: &[2279.045065]
    }
    hs65 [
        |x| squares(&[1.0, 1.0 / 9.0, 1.0], &[x[0] - x[1], x[0] + x[1] - 10.0, x[2] - 5.0]),
        |x| squares(&[1.0; 3], x) - 48.0
    ] {
        bounds: Some((&[-4.5, -4.5, -5.0], &[4.5, 4.5, 5.0])), start: &[-5.0, 5.0, 0.0],
        value: 0.953528856805, point: &[3.650461725, 3.650461725, 4.620417555], multipliers: &[0.0821532773]
    }
    hs73 [
        |x| weighted(&[24.55, 26.75, 39.0, 40.5], x),
        |x| 5.0 - weighted(&[2.3, 5.6, 11.1, 1.3], x),
        |x| 21.0 - weighted(&[12.0, 11.9, 41.8, 52.1], x) + 1.645 * squares(&[0.28, 0.19, 20.5, 0.62], x).sqrt()
    ] {
        equalities: &[&[1.0; 5]], bounds: Some((&[0.0], &[INF])), start: &[1.0; 4],
        value: 29.8943781591, point: &[0.6355215686, 0.0, 0.3127018808, 0.05177655061],
        multipliers: &[0.5803550835, 0.4105410809, -18.37124004], of_bounds: &[(1, -0.2433326266)]
    }
    hs76 [
        |x| squares(&[1.0, 0.5, 1.0, 0.5], x) + x[2] * (x[3] - x[0]) + weighted(&[-1.0, -3.0, 1.0, -1.0], x),
        |x| weighted(&[1.0, 2.0, 1.0, 1.0], x) - 5.0,
        |x| weighted(&[3.0, 1.0, 2.0, -1.0], x) - 4.0,
        |x| 1.5 - x[1] - 4.0 * x[2]
    ] {
        bounds: Some((&[0.0], &[INF])), start: &[0.5; 4],
        value: -103.0 / 22.0, point: &[3.0 / 11.0, 23.0 / 11.0, 0.0, 6.0 / 11.0],
        multipliers: &[5.0 / 11.0, 0.0, 0.0], of_bounds: &[(2, -19.0 / 11.0)]
    }
    hs112 [|x| {
        let c = [-6.089, -17.164, -34.054, -5.914, -24.721, -14.986, -24.1, -10.708, -26.662, -22.179];
        let total = weighted(&[1.0; 10], x);
        x.iter().zip(c).map(|(&x, c)| x * (c + (x / total).ln())).sum()
    }] {
        equalities: &[
            &[1.0, 2.0, 2.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 2.0],
            &[0.0, 0.0, 0.0, 1.0, 2.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0],
            &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 1.0, 1.0],
        ],
        bounds: Some((&[1e-6], &[INF])), is_positive: true, start: &[0.1; 10], value: -47.7610908594,
        point: &[
            0.04066808736, 0.1477303543, 0.783153354, 0.001414219809, 0.4852466487,
            0.0006931720784, 0.02739931071, 0.01794727958, 0.03731436591, 0.09687132387,
        ],
        multipliers: &[9.785055009, 12.96892069, 15.22206015]
    }
    hs113 [
        |x| {
            let centres = [0.0, 0.0, 10.0, 5.0, 3.0, 1.0, 0.0, 11.0, 10.0, 7.0];
            let offsets: Vec<Traced> = x.iter().zip(centres).map(|(&x, centre)| x - centre).collect();
            squares(&[1.0, 1.0, 1.0, 4.0, 1.0, 2.0, 5.0, 7.0, 2.0, 1.0], &offsets)
                + x[0] * x[1] - 14.0 * x[0] - 16.0 * x[1] + 45.0
        },
        |x| 4.0 * x[0] + 5.0 * x[1] - 3.0 * x[6] + 9.0 * x[7] - 105.0,
        |x| 10.0 * x[0] - 8.0 * x[1] - 17.0 * x[6] + 2.0 * x[7],
        |x| -8.0 * x[0] + 2.0 * x[1] + 5.0 * x[8] - 2.0 * x[9] - 12.0,
        |x| squares(&[3.0, 4.0, 2.0], &[x[0] - 2.0, x[1] - 3.0, x[2]]) - 7.0 * x[3] - 120.0,
        |x| squares(&[5.0, 1.0], &[x[0], x[2] - 6.0]) + 8.0 * x[1] - 2.0 * x[3] - 40.0,
        |x| squares(&[0.5, 2.0, 3.0], &[x[0] - 8.0, x[1] - 4.0, x[4]]) - x[5] - 30.0,
        |x| squares(&[1.0, 2.0], &[x[0], x[1] - 2.0]) - 2.0 * x[0] * x[1] + 14.0 * x[4] - 6.0 * x[5],
        |x| -3.0 * x[0] + 6.0 * x[1] + 12.0 * (x[8] - 8.0).powi(2) - 7.0 * x[9]
    ] {
        start: &[2.0, 3.0, 5.0, 5.0, 1.0, 2.0, 7.0, 3.0, 6.0, 10.0], value: 24.3062090682,
        point: &[
            2.171996371, 2.363682974, 8.773925738, 5.095984488, 0.990654765,
            1.430573979, 1.321644208, 9.828725808, 8.28009167, 8.375926664,
        ],
        multipliers: &[1.716533153, 0.4745201542, 1.375926664, 0.0205455551, 0.3120285089, 0.0, 0.2870493193, 0.0]
    }
}

/// The objective grows only as a fourth power along one feasible direction, so the point is less exact.
#[test]
fn hs49() -> Result<()> {
    let case = Case {
        formulas: vec![|x| {
            (x[0] - x[1]).powi(2) + (x[2] - 1.0).powi(2) + (x[3] - 1.0).powi(4) + (x[4] - 1.0).powi(6)
        }],
        equalities: &[&[1.0, 1.0, 1.0, 4.0, 0.0, 7.0], &[0.0, 0.0, 1.0, 0.0, 5.0, 6.0]],
        start: &[10.0, 7.0, 2.0, -3.0, 0.8],
        point: &[1.0; 5],
        multipliers: &[0.0; 2],
        ..Case::default()
    };
    case.check_with(&[], 2e-2)
}

#[test]
#[rustfmt::skip]
fn hs118() -> Result<()> {
    let case = Case {
        formulas: vec![|x| x.chunks(3).map(|x| weighted(&[2.3, 1.7, 2.2], x) + squares(&[1e-4, 1e-4, 1.5e-4], x)).sum()],
        bounds: Some((
            &[8.0, 43.0, 3.0, 0.0],
            &[21.0, 57.0, 16.0, 90.0, 120.0, 60.0, 90.0, 120.0, 60.0, 90.0, 120.0, 60.0, 90.0, 120.0, 60.0],
        )),
        start: &[20.0, 55.0, 15.0, 20.0, 60.0, 20.0, 20.0, 60.0, 20.0, 20.0, 60.0, 20.0, 20.0, 60.0, 20.0],
        value: 664.82045,
        point: &[8.0, 49.0, 3.0, 1.0, 56.0, 0.0, 1.0, 63.0, 6.0, 3.0, 70.0, 12.0, 5.0, 77.0, 18.0],
        multipliers: &[
            2.3002, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
            0.0, 0.0486, 0.0, 0.0, 1.7598, 0.291, 0.0, 1.1722, 0.1926, 0.0, 0.5856, 0.0956,
            1.6612, 0.0, 2.3002, 2.3006, 2.301,
        ],
        of_bounds: &[(0, -2.9406), (2, -0.5397), (5, -1.909)],
        ..Case::default()
    };
    let falls = (0..12).map(|i| case.function(|x| x[i] - x[i + 3] - 7.0));
    let rises = (0..12).map(|i| case.function(|x| x[i + 3] - x[i] - [6.0, 7.0, 6.0][i % 3]));
    let demands = (0..5).map(|k| case.function(|x| [60.0, 50.0, 70.0, 85.0, 100.0][k] - weighted(&[1.0; 3], &x[3 * k..])));
    case.check_with(&falls.chain(rises).chain(demands).collect::<Result<Vec<_>>>()?, 1e-5)
}
