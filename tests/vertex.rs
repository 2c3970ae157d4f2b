//! Vertices of linear programs, their ranges, and solving again from a basis.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::common::*;
use karush::conic::{Program, Solution, Solver};
use karush::nalgebra_sparse::CscMatrix;
use karush::prelude::*;
use karush::{Algorithm, BasisStatus, Error};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INF: f64 = f64::INFINITY;

/// Minimise `costs·x` with `(x, Ax)` within the limits.
#[derive(Clone, Debug)]
struct Lp {
    costs: Vec<f64>,
    matrix: DMatrix<f64>,
    limits: Vec<[f64; 2]>,
}

impl Lp {
    /// Built around a point and multipliers that are optimal, with the optimal value. Nothing is rounded. With `ties`, whole numbers make it
    /// degenerate on both sides, and a row and a column are repeated.
    fn seeded(seed: u64, (m, n): (usize, usize), ties: bool) -> (Self, f64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let grain = if ties { 1.0 } else { 4096.0 };
        let mut draw = |most: f64| (grain * most * random.f64()).round() / grain;
        let mut matrix = DMatrix::from_fn(m, n, |_, _| if draw(4.0) < 2.0 { 0.0 } else { draw(6.0) - 3.0 });
        if ties {
            matrix.set_row(m - 1, &(matrix.row(0) + matrix.row(m / 2)));
            matrix.set_column(n - 1, &matrix.column(0).clone_owned());
        }
        let x = DVector::from_fn(n, |_, _| draw(4.0) - 1.0);
        let values = Vec::from_iter(x.iter().chain((&matrix * &x).iter()).copied());
        let (limits, y): (Vec<[f64; 2]>, Vec<f64>) = values
            .iter()
            .map(|&v| match draw(6.0) as u8 {
                0 => ([v, v], draw(4.0) - 2.0),
                1 => ([v, INF], -draw(2.0)),
                2 => ([v - 1.0 - draw(2.0), v], draw(2.0)),
                3 => ([-INF, v + draw(2.0)], 0.0),
                4 if ties => ([-INF, INF], 0.0),
                _ => ([v - draw(2.0), v + draw(2.0)], 0.0),
            })
            .unzip();
        let costs =
            -(DVector::from_column_slice(&y[..n]) + matrix.tr_mul(&DVector::from_column_slice(&y[n..])));
        (Self { costs: costs.as_slice().to_vec(), matrix, limits }, costs.dot(&x))
    }

    /// The same in other units, which are powers of two so that nothing is rounded.
    fn rescaled(mut self, seed: u64) -> Self {
        let (mut random, n) = (fastrand::Rng::with_seed(seed), self.costs.len());
        for (k, limits) in self.limits.iter_mut().enumerate() {
            let unit = 2.0_f64.powi(random.i32(-12..=12));
            *limits = limits.map(|limit| limit * unit);
            if k < n {
                self.costs[k] /= unit;
                self.matrix.column_mut(k).scale_mut(unit.recip());
            } else {
                self.matrix.row_mut(k - n).scale_mut(unit);
            }
        }
        self
    }

    /// The same feasible region within a box, so that any costs have an optimum.
    fn boxed(mut self) -> Self {
        self.limits[..self.costs.len()].iter_mut().for_each(|[l, u]| (*l, *u) = (l.max(-9.0), u.min(9.0)));
        self
    }

    fn program(&self) -> Program {
        let (n, [lower, upper]) =
            (self.costs.len(), [0, 1].map(|side| Vec::from_iter(self.limits.iter().map(|l| l[side]))));
        let program = Program::new(&self.costs).unwrap().with_bounds(&lower[..n], &upper[..n]).unwrap();
        program.with_rows(&CscMatrix::from(&self.matrix), &lower[n..], &upper[n..]).unwrap()
    }

    fn solver(&self) -> Solver {
        Solver::new(self.program(), &Settings::new().vertex(true)).unwrap()
    }

    /// The optimal value, without the simplex method.
    fn value(&self) -> Option<f64> {
        Solver::new(self.program(), &tight())
            .unwrap()
            .solve()
            .unwrap()
            .optimal()
            .ok()
            .map(Solution::objective)
    }

    #[track_caller]
    fn assert_is_basic(&self, solution: &Solution) {
        let ((m, n), basis) = (self.matrix.shape(), solution.basis().unwrap());
        let (x, statuses) =
            (DVector::from_column_slice(solution.x()), [basis.columns(), basis.rows()].concat());
        let (rows, terms) = (&self.matrix * &x, self.matrix.abs() * x.abs());
        let y = [solution.bound_multipliers(), solution.row_multipliers()].concat();
        for (k, (&status, [lower, upper])) in statuses.iter().zip(&self.limits).enumerate() {
            let (value, doubt) =
                if k < n { (x[k], 0.0) } else { (rows[k - n], 1e-11 * (1.0 + terms[k - n])) };
            let holds = match status {
                BasisStatus::Basic => y[k] == 0.0 && lower - doubt <= value && value <= upper + doubt,
                BasisStatus::Lower => y[k] <= 0.0 && (value - lower).abs() <= doubt,
                BasisStatus::Upper => y[k] >= 0.0 && (value - upper).abs() <= doubt,
                BasisStatus::Zero => y[k] == 0.0 && value.abs() <= doubt && [-lower, *upper] == [INF; 2],
            };
            assert!(holds, "{k} is {status} at {value}, with the multiplier {}", y[k]);
        }
        let basic = Vec::from_iter((0..n + m).filter(|&k| statuses[k] == BasisStatus::Basic));
        let entry = |i: usize, k: usize| if k < n { self.matrix[(i, k)] } else { f64::from(k - n == i) };
        assert_eq!(basic.len(), m);
        assert_ne!(DMatrix::from_fn(m, m, |i, place| entry(i, basic[place])).determinant(), 0.0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]

    #[test]
    fn a_vertex_has_a_valid_basis_and_the_known_value(seed: u64, m in 1..30_usize, n in 1..40_usize, ties: bool, is_scaled: bool) {
        let (lp, value) = Lp::seeded(seed, (m, n), ties);
        let lp = if is_scaled { lp.rescaled(seed) } else { lp };
        let solution = lp.solver().solve()?.optimal()?.clone();
        lp.assert_is_basic(&solution);
        assert_near(solution.objective(), value, 1e-9);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 25, rng_seed: RngSeed::Fixed(22), ..ProptestConfig::default() })]

    /// While the basis stays optimal the value is linear, and in a program without ties it bends just beyond.
    #[test]
    fn the_value_is_linear_within_a_range_and_bends_beyond_it(seed: u64, m in 1..6_usize, n in 2..7_usize) {
        let (mut lp, mut random) = (Lp::seeded(seed, (m, n), false).0.boxed(), fastrand::Rng::with_seed(!seed));
        lp.costs.iter_mut().for_each(|cost| *cost = random.f64() - 0.5);
        lp.limits.iter_mut().for_each(|[l, u]| (*l, *u) = (*l - 0.1 - random.f64(), *u + 0.1 + random.f64()));
        let mut solver = lp.solver();
        let (solution, ranges) = (solver.solve()?.optimal()?.clone(), solver.ranges()?);
        let y = [solution.bound_multipliers(), solution.row_multipliers()].concat();
        let costs = ranges.costs().iter().zip(0..).map(|(&range, j)| (range, j, true));
        let limits = ranges.bounds().iter().chain(ranges.rows()).zip(0..);
        for (range, k, is_cost) in costs.chain(limits.filter_map(|(range, k)| Some(((*range)?, k, false)))) {
            let bend = |value: f64| {
                let mut moved = lp.clone();
                *(if is_cost { &mut moved.costs[k] } else { &mut moved.limits[k][usize::from(y[k] > 0.0)] }) = value;
                let line = solution.objective() + (value - range.value) * if is_cost { solution.x()[k] } else { -y[k] };
                (moved.limits[k][0] <= moved.limits[k][1]).then(|| moved.value()).flatten().map_or(INF, |found| (found - line).abs())
            };
            for (end, way) in [(range.least, -1.0), (range.most, 1.0)] {
                let inside = if end.is_finite() { end + 1e-3 * (range.value - end) } else { range.value + 50.0 * way };
                prop_assert!(bend(inside) < 1e-9 * (1.0 + inside.abs()), "{k} {range:?}");
                prop_assert!(end.is_infinite() || bend(end + way * 1e-2 * (1.0 + end.abs())) > 1e-8, "{k} {range:?}");
            }
        }
    }

    #[test]
    fn solving_again_from_the_basis_agrees_with_solving_afresh(seed: u64, ties: bool) {
        let (mut lp, mut random) = (Lp::seeded(seed, (15, 25), ties).0.boxed(), fastrand::Rng::with_seed(!seed));
        lp.limits[25..].iter_mut().for_each(|[l, u]| (*l, *u) = (*l - 1.0, *u + 1.0));
        let (mut solver, mut warm) = (lp.solver(), 0);
        solver.solve()?.optimal()?;
        for round in 0..9 {
            let step = random.f64() - 0.5;
            match round % 3 {
                0 => lp.costs[random.usize(..25)] += 4.0 * step,
                1 => lp.limits[random.usize(25..40)].iter_mut().for_each(|limit| *limit += step / 2.0),
                _ => lp.matrix.column_mut(random.usize(..25)).scale_mut(1.0 + step / 50.0),
            }
            solver.update(lp.program())?;
            let solution = solver.solve()?.optimal()?;
            lp.assert_is_basic(solution);
            assert_near(solution.objective(), lp.value().unwrap(), 1e-8);
            warm += usize::from(solution.statistics().iterations <= 6);
        }
        prop_assert!(warm >= 6, "{warm}");
    }
}

/// Any assignment costs the same.
fn tied_assignment(order: usize) -> (Problem, Variable<DMatrix<f64>>) {
    let mut problem = Problem::new();
    let x = problem.matrix("x", order, order);
    problem.set_bounds(x, 0.0, INF);
    problem.minimize(sum(times(DMatrix::from_fn(order, order, |i, j| (i + 2 * j) as f64), x)));
    problem.constrain("jobs", constraint!(row_sums(x) == 1.0));
    problem.constrain("people", constraint!(column_sums(x) == 1.0));
    (problem, x)
}

#[test]
fn a_tie_gets_one_assignment_by_any_method() -> karush::Result<()> {
    let (problem, x) = tied_assignment(12);
    assert!(problem.solve()?.optimal()?.basis().is_none());
    for method in [Method::Auto, Method::Admm, Method::AugmentedLagrangian] {
        let settings = Settings::new().vertex(true).method(method);
        for outcome in [problem.solve_with(&settings)?, problem.compile_with(&settings)?.solve()?.clone()] {
            let solution = outcome.optimal()?;
            assert!(solution.entries(x)?.iter().all(|entry| [0.0, 1.0].contains(entry)));
            assert_eq!((solution.objective(), solution.is_polished()), (198.0, true));
        }
    }
    Ok(())
}

/// The diet of two foods, by hand: the corner `(4, 1)` stays optimal while the costs' ratio is between those of the two rows.
#[test]
fn a_model_has_ranges_beside_its_atoms_and_switches() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (x, need) = (problem.vector("x", 2), problem.parameter("need", 4.0, Sign::Any));
    problem.minimize(dot([2.0, 3.0], x));
    let loose = problem.constrain("loose", constraint!(norm_1(x) <= 100.0));
    let energy = problem.constrain("energy", constraint!(sum(x) - 1.0 >= need));
    let protein = problem.constrain("protein", constraint!(dot([1.0, 2.0], x) >= 6.0));
    let off = problem.constrain("off", constraint!(sum(x) >= 50.0));
    let mut solver = problem.compile_with(&Settings::new().vertex(true))?;
    solver.set_enabled(off, false)?;
    for _ in 0..2 {
        let solution = solver.solve()?.as_optimal()?;
        assert_eq!(solution.entries(x)?, [4.0, 1.0]);
        assert_eq!(solution.basis_status(protein)?, [BasisStatus::Lower]);
        assert_eq!(solution.basis_status(x.bounds())?, [BasisStatus::Basic; 2]);
        let ranges = solution.ranges()?;
        assert_eq!(
            Vec::from_iter(ranges.cost(x)?.iter().map(|range| range.ends())),
            [[1.5, 3.0], [2.0, 4.0]]
        );
        assert_eq!(ranges.limit(energy)?[0].map(|range| range.value), Some(5.0));
        assert_eq!((ranges.limit(off)?, ranges.limit(loose)?.len()), (&[None][..], 1));
    }
    Ok(())
}

#[test]
fn a_compiled_linear_program_takes_one_step_for_one_new_corner() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (x, cap) = (problem.vector("x", 3), problem.parameter("cap", 0.5, Sign::Any));
    problem.set_bounds(x, 0.0, 1.0);
    problem.maximize(dot([3.0, 2.0, 1.0], x));
    problem.constrain("cap", constraint!(sum(x) <= cap));
    let mut solver = problem.compile()?;
    solver.solve()?.as_optimal()?;
    for (value, steps, objective) in [(0.5, 0, 1.5), (1.5, 1, 4.0), (1.75, 0, 4.5), (2.5, 1, 5.5)] {
        solver.set_parameter(cap, value)?;
        let solution = solver.solve()?.as_optimal()?;
        let statistics = solution.statistics();
        assert_eq!(
            (solution.objective(), statistics.iterations, statistics.algorithm),
            (objective, steps, Some(Algorithm::Simplex))
        );
    }
    solver.set_parameter(cap, -1.0)?;
    assert_eq!(solver.solve()?.status(), Status::Infeasible);
    solver.set_parameter(cap, 1.0)?;
    assert_near(solver.solve()?.as_optimal()?.objective(), 3.0, 1e-9);
    Ok(())
}

#[test]
fn a_program_may_lack_rows_columns_or_any_vertex() -> karush::Result<()> {
    use BasisStatus::{Basic, Lower, Upper, Zero};
    let statuses = |costs: &[f64], rows: usize, limits: &[[f64; 2]]| {
        let lp =
            Lp { costs: costs.to_vec(), matrix: DMatrix::zeros(rows, costs.len()), limits: limits.to_vec() };
        let mut solver = lp.solver();
        let basis = solver.solve()?.optimal()?.basis().cloned().unwrap();
        assert_eq!(solver.ranges()?.costs().len(), costs.len());
        Ok::<_, Error>([basis.columns(), basis.rows()].concat())
    };
    assert_eq!(statuses(&[1.0, -1.0, 0.0], 0, &[[0.0, 1.0], [0.0, 1.0], [-INF, INF]])?, [Lower, Upper, Zero]);
    assert_eq!(statuses(&[], 2, &[[0.0, 0.0], [-1.0, INF]])?, [Basic; 2]);
    assert_eq!(statuses(&[], 0, &[])?, []);
    Ok(())
}

/// Filling a knapsack further takes a step for each item, unless the items that it passes only flip their bounds.
#[test]
fn a_warm_solve_flips_bounds_and_goes_on_after_a_limit() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (x, cap) = (problem.vector("x", 60), problem.parameter("cap", 0.5, Sign::Any));
    problem.set_bounds(x, 0.0, 1.0);
    problem.maximize(dot(tabulate(60, |k| k), x));
    problem.constrain("cap", constraint!(sum(x) <= cap));
    let mut solver = problem.compile()?;
    solver.solve()?.as_optimal()?;
    solver.solve()?.as_optimal()?;
    solver.set_parameter(cap, 30.5)?;
    let interrupted = Settings::new().interrupt_on(Arc::new(AtomicBool::new(true)));
    for (settings, status) in
        [(Settings::new().max_iterations(0), Status::IterationLimit), (interrupted, Status::Interrupted)]
    {
        solver.set_settings(&settings);
        assert_eq!(solver.solve()?.status(), status);
    }
    solver.set_settings(&Settings::new());
    let solution = solver.solve()?.as_optimal()?;
    let statistics = solution.statistics();
    assert_eq!((statistics.algorithm, statistics.iterations), (Some(Algorithm::Simplex), 1));
    assert_eq!(solution.objective(), 1380.0);
    Ok(())
}

#[test]
fn what_has_no_vertex_or_no_time_is_refused_by_name() -> karush::Result<()> {
    let (vertex, (mut problem, x)) = (Settings::new().vertex(true), tied_assignment(3));
    let message = |error: Error| error.to_string();
    assert!(message(problem.solve()?.optimal()?.ranges().unwrap_err()).contains("Settings::vertex"));
    assert!(
        message(problem.solve_with(&vertex.clone().method(Method::DualAscent)).unwrap_err())
            .contains("dual ascent")
    );
    let interrupted = Settings::new().interrupt_on(Arc::new(AtomicBool::new(true)));
    let unfinished = problem.solve_with(&vertex)?.optimal()?.ranges_with(&interrupted);
    assert!(matches!(unfinished, Err(Error::Unfinished { status: Status::Interrupted, .. })));
    for curved in [sum_squares(x), sum(exp(x))] {
        problem.minimize(curved);
        assert!(message(problem.solve_with(&vertex).unwrap_err()).contains("not a linear program"));
    }

    let lp = Lp::seeded(1, (3, 4), false).0;
    let mut solver = lp.solver();
    solver.solve()?.optimal()?;
    solver.update(lp.program())?;
    assert!(message(solver.ranges().unwrap_err()).contains("after any update"));
    Ok(())
}

#[cfg(feature = "cli")]
#[test]
fn the_program_reports_the_basis_and_the_ranges() {
    let desk = desk::Desk::new();
    desk.put("plan.lp", "max\n 3 x + 2 y\nst\n cap: x + y <= 4\n spare: y <= 9\nbounds\n x <= 3\nend");
    let report = desk.json("solve plan.lp --ranges -o plan.json", 0);
    let keys = ["column_basis", "row_basis", "cost_ranges", "rhs_ranges"].map(|key| report[key].to_string());
    assert_eq!(
        keys,
        [r#"["upper","basic"]"#, r#"["upper","basic"]"#, "[[2.0,null],[0.0,3.0]]", "[[3.0,12.0],null]"]
    );
    desk.run("verify plan.lp plan.json", 0);
    assert!(desk.json("solve plan.lp --vertex", 0).get("cost_ranges").is_none());
    let table = desk.run("solve plan.lp --ranges", 0).0;
    assert!(table.contains("cap    upper              2      4      3    12\n"), "{table}");
    assert!(desk.run("solve dispatch.lp --vertex", 2).1.contains("not a linear program"));
}

/// Covering the edges of a random graph by fractions of its vertices: the factor is nearly full, and the matrix has two entries
/// in a row. The graph has a perfect matching, so halves are optimal.
#[test]
fn a_program_with_a_dense_factor_goes_to_the_simplex_method() -> karush::Result<()> {
    let (count, mut random, mut problem) = (6000, fastrand::Rng::with_seed(1), Problem::new());
    let ends = Vec::from_iter((0..8 * count).map(|k| if k < count { k } else { random.usize(..count) }));
    let x = problem.vector("x", count);
    problem.minimize(sum(x));
    problem.constrain("signs", constraint!(x >= 0.0));
    let [heads, tails] = [0, 1].map(|side| x.select(ends.iter().copied().skip(side).step_by(2)));
    problem.constrain("cover", constraint!(heads + tails >= 1.0));
    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), count as f64 / 2.0, 1e-9);
    assert_eq!(solution.statistics().algorithm, Some(karush::Algorithm::Simplex));
    Ok(())
}
