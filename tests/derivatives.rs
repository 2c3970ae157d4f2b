//! Derivatives of solutions, against central differences, their adjoints, and values by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::*;
use fastrand::Rng;
use karush::conic::{self, Cone, Perturbation, Program, Variation};
use karush::nalgebra_sparse::CscMatrix;
use karush::prelude::*;
use karush::{Cotangent, Error, Kink, Tangent};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INF: f64 = f64::INFINITY;
const STEP: f64 = 1e-4;

fn draws(random: &mut Rng, rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| 2.0 * random.f64() - 1.0)
}

/// `P`, `q`, the matrix, the offsets, and the lower and upper limits of the columns and of three linear rows.
#[derive(Clone)]
struct Data([DMatrix<f64>; 6]);

const COLUMNS: usize = 8;
const LINEAR_ROWS: usize = 3;

impl Data {
    fn random(random: &mut Rng, cones: &[Cone]) -> Self {
        let rows = LINEAR_ROWS + cones.iter().map(|cone| cone.dimension()).sum::<usize>();
        let shapes = [
            (COLUMNS, COLUMNS),
            (COLUMNS, 1),
            (rows, COLUMNS),
            (rows - LINEAR_ROWS, 1),
            (COLUMNS + LINEAR_ROWS, 1),
            (COLUMNS + LINEAR_ROWS, 1),
        ];
        let mut parts = shapes.map(|(rows, columns)| draws(random, rows, columns));
        parts[0] = &parts[0] + parts[0].transpose();
        // The first row is an equality.
        parts[5][COLUMNS] = parts[4][COLUMNS];
        Self(parts)
    }

    /// The origin is strictly feasible, and the costs push the solution against the boundary.
    fn solvable(random: &mut Rng, cones: &[Cone], curvature: f64) -> Self {
        let Self([p, q, a, _, lower, upper]) = Self::random(random, cones);
        let inside = cones.iter().flat_map(|cone| match *cone {
            Cone::SecondOrder(size) => Vec::from_iter((0..size).map(|k| f64::from(k == 0))),
            Cone::Semidefinite(order) => {
                (0..order).flat_map(|i| (0..=i).map(move |j| f64::from(i == j))).collect()
            }
            Cone::Exponential => vec![-0.5, 1.0, 1.0],
            _ => vec![0.7, 0.7, 0.0],
        });
        let offsets = DMatrix::from_iterator(a.nrows() - LINEAR_ROWS, 1, Vec::from_iter(inside));
        let (mut lower, mut upper) = (lower.map(|l| -0.5 - l.abs()), upper.map(|u| 0.5 + u.abs()));
        (lower[COLUMNS], upper[COLUMNS]) = (0.0, 0.0);
        Self([curvature * (&p * &p + DMatrix::identity(COLUMNS, COLUMNS)), 4.0 * q, a, offsets, lower, upper])
    }

    fn moved(&self, step: f64, direction: &Self) -> Self {
        Self(std::array::from_fn(|k| &self.0[k] + step * &direction.0[k]))
    }

    fn solver(&self, cones: &[Cone]) -> conic::Solver {
        let [p, q, a, offsets, lower, upper] = &self.0;
        let (lower, upper) = (lower.as_slice().split_at(COLUMNS), upper.as_slice().split_at(COLUMNS));
        let block = |first: usize, count: usize| CscMatrix::from(&a.rows(first, count).clone_owned());
        let program = || {
            Program::new(q.as_slice())?
                .with_hessian(&CscMatrix::from(p))?
                .with_bounds(lower.0, upper.0)?
                .with_rows(&block(0, LINEAR_ROWS), lower.1, upper.1)?
                .with_cones(&block(LINEAR_ROWS, offsets.len()), offsets.as_slice(), cones)
        };
        conic::Solver::new(program().unwrap(), &tight()).unwrap()
    }

    fn as_perturbation(&self) -> Perturbation {
        let [p, q, a, offsets, lower, upper] = &self.0;
        let of_rows =
            |limits: &DMatrix<f64>| [&limits.as_slice()[COLUMNS..], &vec![0.0; offsets.len()]].concat();
        Perturbation {
            hessian: Some(p.into()),
            costs: q.as_slice().to_vec(),
            matrix: Some(a.into()),
            lower_bounds: lower.as_slice()[..COLUMNS].to_vec(),
            upper_bounds: upper.as_slice()[..COLUMNS].to_vec(),
            lower_limits: of_rows(lower),
            upper_limits: of_rows(upper),
            offsets: [&[0.0; LINEAR_ROWS], offsets.as_slice()].concat(),
        }
    }
}

fn solved(solver: &mut conic::Solver) -> Option<DVector<f64>> {
    let solution = solver.solve().unwrap().optimal().ok()?;
    Some([solution.x(), solution.bound_multipliers(), solution.row_multipliers()].concat().into())
}

fn flat(variation: &Variation) -> DVector<f64> {
    [&variation.x[..], &variation.bound_multipliers, &variation.row_multipliers].concat().into()
}

fn inner_product(a: &Perturbation, b: &Perturbation) -> f64 {
    let matrices = |own: &Perturbation| {
        [&own.hessian, &own.matrix].map(|matrix| DMatrix::from(matrix.as_ref().unwrap()))
    };
    let vectors = |own: &Perturbation| {
        DVector::from(
            [
                &own.costs[..],
                &own.lower_bounds,
                &own.upper_bounds,
                &own.lower_limits,
                &own.upper_limits,
                &own.offsets,
            ]
            .concat(),
        )
    };
    matrices(a).iter().zip(&matrices(b)).map(|(a, b)| a.dot(b)).sum::<f64>() + vectors(a).dot(&vectors(b))
}

/// The five-point rule, which leaves nearly all its error to the solves.
fn difference(at: impl FnMut(f64) -> Option<DVector<f64>>) -> Option<DVector<f64>> {
    let [a, b, c, d] = [-2.0 * STEP, -STEP, STEP, 2.0 * STEP].map(at);
    Some((8.0 * (c? - b?) - (d? - a?)) / (12.0 * STEP))
}

#[test]
fn every_cone_agrees_with_differences_and_with_its_adjoint() {
    let families: [&[Cone]; 6] = [
        &[],
        &[Cone::SecondOrder(2), Cone::SecondOrder(3), Cone::SecondOrder(9)],
        &[Cone::Exponential; 3],
        &[Cone::Power(0.3), Cone::Power(0.5), Cone::Power(0.8)],
        &[Cone::Semidefinite(2), Cone::Semidefinite(4)],
        &[Cone::SecondOrder(4), Cone::Exponential, Cone::Power(0.6), Cone::Semidefinite(3)],
    ];
    for cones in families {
        let mut compared = 0;
        for seed in 0..12 {
            let random = &mut Rng::with_seed(seed);
            let (data, mut direction) =
                (Data::solvable(random, cones, 0.1 * (seed % 3) as f64), Data::random(random, cones));
            direction.0[0] *= (seed % 3) as f64 / 2.0;
            let (mut solver, perturbation) = (data.solver(cones), direction.as_perturbation());
            let Some(size) = solved(&mut solver).map(|solution| solution.len()) else { continue };
            let mut derivative = solver.derivative().unwrap();
            let rate = flat(&derivative.forward(&perturbation).unwrap());

            let slopes = draws(random, size, 1);
            let part = |first: usize, end: usize| slopes.as_slice()[first..end].to_vec();
            let seeded = Variation {
                x: part(0, COLUMNS),
                bound_multipliers: part(COLUMNS, 2 * COLUMNS),
                row_multipliers: part(2 * COLUMNS, size),
            };
            assert_near(
                inner_product(&derivative.reverse(&seeded).unwrap(), &perturbation),
                flat(&seeded).dot(&rate),
                1e-9,
            );

            let expected = difference(|step| solved(&mut data.moved(step, &direction).solver(cones)));
            if let (Some(expected), []) = (expected, &derivative.kinks()[..]) {
                let miss = (&rate - &expected).amax() / expected.amax().max(1.0);
                assert!(miss < 1e-5, "{cones:?}, seed {seed}: {miss:e}");
                compared += 1;
            }
        }
        assert!(compared >= 10, "{cones:?}: {compared}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(23), ..ProptestConfig::default() })]

    #[test]
    fn the_derivative_does_not_depend_on_units(seed: u64, has_cones: bool) {
        let (random, cones) = (&mut Rng::with_seed(seed), &[Cone::SecondOrder(4), Cone::Exponential][..2 * usize::from(has_cones)]);
        let (data, direction) = (Data::solvable(random, cones, 0.2), Data::random(random, cones));
        let (units, cost) = (draws(random, COLUMNS, 1).map(|u| 1e3_f64.powf(u)), 1e4_f64.powf(2.0 * random.f64() - 1.0));
        let rescaled = |Data([p, q, a, offsets, lower, upper]): &Data| {
            let scale = DMatrix::from_diagonal(&units.column(0));
            let limits = |own: &DMatrix<f64>| own.map_with_location(|k, _, limit| limit / units.get(k).unwrap_or(&1.0));
            Data([cost * &scale * p * &scale, cost * &scale * q, a * &scale, offsets.clone(), limits(lower), limits(upper)])
        };
        let rates = [(data.clone(), direction.clone()), (rescaled(&data), rescaled(&direction))].map(|(data, direction)| {
            let mut solver = data.solver(cones);
            solved(&mut solver).map(|_| solver.derivative().unwrap().forward(&direction.as_perturbation()).unwrap().x)
        });
        prop_assume!(rates.iter().all(Option::is_some));
        let [plain, scaled] = rates.map(Option::unwrap);
        assert_all_near(&Vec::from_iter(scaled.iter().zip(&units).map(|(rate, unit)| rate * unit)), &plain, 1e-5);
    }

    /// The second parameter multiplies the Hessian, and the third a row, so the solution is not linear in them.
    #[test]
    fn the_active_set_holds_within_a_parameter_range_and_changes_beyond_it(seed: u64) {
        let (random, mut problem) = (&mut Rng::with_seed(seed), Problem::new());
        let (x, parameters) = (problem.vector("x", 5), ["budget", "risk", "yield"].map(|name| problem.parameter(name, 1.0, Sign::Nonnegative)));
        problem.set_bounds(x, 0.0, 0.6);
        problem.minimize(parameters[1] * sum_squares(draws(random, 6, 5) * x) - dot(draws(random, 5, 1).add_scalar(1.0), x));
        let cap = problem.constrain("cap", constraint!(sum(x) + parameters[2] * dot([1.0, 0.0, 0.0, 0.0, 0.0], x) <= parameters[0]));
        let active = |problem: &Problem| {
            let solution = optimum(problem);
            [x.bounds().lower(), x.bounds().upper(), cap].map(|side| solution.multiplier(side).unwrap().map(|y| y > 1e-9))
        };
        let mut solver = problem.compile()?;
        solver.solve()?.as_optimal()?;
        for parameter in parameters {
            let (range, mut moved) = (solver.derivative()?.parameter_range(parameter)?, problem.clone());
            for (end, way) in [(range.least, -1.0), (range.most, 1.0)] {
                moved.set_parameter(parameter, if end.is_finite() { end + 1e-3 * (1.0 - end) } else { 100.0 })?;
                prop_assert_eq!(active(&moved), active(&problem), "{:?}", range);
                if end.is_finite() && end > 1e-6 {
                    moved.set_parameter(parameter, end * (1.0 + 1e-3 * way))?;
                    prop_assert_ne!(active(&moved), active(&problem), "{:?}", range);
                }
            }
        }
    }
}

/// Parameters in weights, squares, matrices, bounds, limits, and atoms of their own.
#[test]
fn a_model_agrees_with_differences_and_with_its_adjoint() -> karush::Result<()> {
    let cosh = Function::convex("cosh", 2, |u| (u[0] - u[1]).cosh() + u[1].exp())?;
    for kind in 0..5 {
        let (random, mut problem) = (&mut Rng::with_seed(kind), Problem::new());
        let (x, s) = (problem.vector("x", 6), problem.symmetric("s", 2));
        let values = [draws(random, 8, 6), 3.0 * draws(random, 8, 1), DMatrix::from_element(1, 1, 0.7)];
        let [a, b, c] = [0, 1, 2].map(|k| {
            problem.parameter(
                ["a", "b", "c"][k],
                &values[k],
                if k == 2 { Sign::Nonnegative } else { Sign::Any },
            )
        });
        problem.set_bounds(x, -0.4 * c, 0.9);
        let penalty = match kind {
            0 => norm_1(x),
            1 => norm(x),
            2 => log_sum_exp(x),
            3 => sum(power(x, 3.0)),
            _ => cosh.at(x.slice(..2)),
        };
        let target = c * DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 2.0, -1.0]);
        problem.minimize(sum_squares(a * x - b) / (1.0 + c) + c * penalty + sum_squares(s - target));
        let floor = problem.constrain("floor", constraint!(c * sum(x) + trace(s) >= 1.5 + exp(c)));
        let cone = problem.constrain("cone", Relation::semidefinite(s));
        let sides = [floor, cone, x.bounds().lower(), x.bounds().upper()];

        let directions = values.each_ref().map(|value| draws(random, value.nrows(), value.ncols()));
        let expected = difference(|step| {
            let mut moved = problem.clone();
            (0..3)
                .for_each(|k| moved.set_parameter([a, b, c][k], &values[k] + step * &directions[k]).unwrap());
            let solution = moved.compile_with(&tight()).ok()?.solve().ok()?.clone().optimal().ok()?;
            let parts = [solution.evaluate(x), solution.evaluate(s)]
                .into_iter()
                .chain(sides.map(|side| solution.multiplier(side)));
            Some(Vec::from_iter(parts.flat_map(|part| part.unwrap().as_slice().to_vec())).into())
        });

        let mut solver = problem.compile_with(&tight())?;
        solver.solve()?.as_optimal()?;
        solver.set_parameter(c, 5.0)?;
        let mut derivative = solver.derivative()?;
        let rate = derivative.forward(
            &Tangent::new()
                .parameter(a, &directions[0])
                .parameter(b, &directions[1])
                .parameter(c, &directions[2]),
        )?;
        let mut parts = vec![DMatrix::from_column_slice(6, 1, rate.value(x)?.as_slice()), rate.value(s)?];
        parts.extend(sides.map(|side| rate.multiplier(side).unwrap()));
        assert_all_near(&Vec::from_iter(parts.iter().flatten().copied()), expected.unwrap().as_slice(), 1e-5);

        let slopes = Vec::from_iter(parts.iter().map(|part| draws(random, part.nrows(), part.ncols())));
        let cotangent = Cotangent::new().variable(x, &slopes[0]).variable(s, &slopes[1]);
        let gradient = derivative.reverse(
            &sides.iter().zip(&slopes[2..]).fold(cotangent, |all, (side, own)| all.multiplier(*side, own)),
        )?;
        let pulled: f64 = (0..3).map(|k| gradient.by([a, b, c][k]).unwrap().dot(&directions[k])).sum();
        assert_near(pulled, parts.iter().zip(&slopes).map(|(part, own)| part.dot(own)).sum(), 1e-8);
    }
    Ok(())
}

#[test]
fn a_kink_is_named_and_gets_the_least_squares_derivative() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (x, p) = (problem.vector("x", 2), problem.parameter("p", 1.0, Sign::Any));
    let differentiate = |problem: &Problem| {
        let mut solver = problem.compile()?;
        solver.solve()?.as_optimal()?;
        let mut derivative = solver.derivative()?;
        let (rate, gradient) = (
            derivative.forward(&Tangent::new().parameter(p, 1.0))?,
            derivative.reverse(&Cotangent::new().variable(x, 1.0))?,
        );
        assert_near(gradient.by(p)?[0], rate.value(x)?.sum(), 1e-7);
        Ok::<_, Error>((derivative.kinks(), rate.value(x)?, rate))
    };

    problem.minimize(square(dot([1.0, 2.0], x) - p));
    let (kinks, rate, _) = differentiate(&problem)?;
    assert_eq!(kinks, [Kink::PointNotUnique]);
    assert_all_near(rate.as_slice(), &[0.2, 0.4], 1e-7);

    // Of two copies of a row only one moves, so the sum goes half the way.
    problem.minimize(sum_squares(x));
    let mut twice = problem.clone();
    let copies = [
        twice.constrain("one", constraint!(sum(x) == p)),
        twice.constrain("other", constraint!(sum(x) == 1.0)),
    ];
    let (kinks, rate, all) = differentiate(&twice)?;
    assert_eq!(kinks, [Kink::MultipliersNotUnique]);
    assert_all_near(rate.as_slice(), &[0.25; 2], 1e-7);
    assert_all_near(&copies.map(|copy| all.multiplier(copy).unwrap()[0]), &[-0.25; 2], 1e-7);

    let mut touching = problem.clone();
    touching.constrain("touch", constraint!(sum(x) >= p - 1.0));
    assert_eq!(differentiate(&touching)?.0, [Kink::WeaklyActive]);

    // The variables that a slack atom adds are not unique, but the problem's own are.
    problem.constrain("line", constraint!(sum(x) == p));
    problem.constrain("slack", constraint!(norm(x) + norm(x - 1.0) <= 50.0));
    let (kinks, rate, _) = differentiate(&problem)?;
    assert_eq!(kinks, []);
    assert_all_near(rate.as_slice(), &[0.5; 2], 1e-7);
    Ok(())
}

#[test]
fn a_parameter_range_does_not_depend_on_which_solution_was_found() -> karush::Result<()> {
    let mut blank = Problem::new();
    let (x, p) = (blank.vector("x", 3), blank.parameter("p", 0.7, Sign::Any));
    let (target, weights) = ([0.3, 0.47, 0.11], [0.3, 0.7, 1.1]);
    let range = |state: &dyn Fn(&mut Problem)| {
        let mut problem = blank.clone();
        state(&mut problem);
        let mut solver = problem.compile()?;
        solver.solve()?.as_optimal()?;
        Ok::<_, Error>(solver.derivative()?.parameter_range(p)?.ends())
    };

    // The variable that a slack atom adds is not unique.
    let linear = range(&|problem| {
        problem.minimize(sum_squares(x - target - p));
        problem.constrain("box", constraint!(norm_inf(x) <= 5.0));
    })?;
    assert_all_near(&linear, &[-5.11, 4.53], 1e-9);
    let curved = range(&|problem| {
        problem.minimize(p * sum_squares(x) - 2.0 * dot(target, x));
        problem.constrain("box", constraint!(norm_inf(x) <= 5.0));
    })?;
    assert_near(curved[0], 0.094, 1e-7);
    assert_eq!(curved[1], INF);

    for seed in [5, 7] {
        let random = &mut Rng::with_seed(seed);
        let (a, b) = (draws(random, 4, 3), draws(random, 4, 1));
        let flattening = range(&|problem| {
            problem.minimize(p * sum_squares(&a * x - &b) + p * sum_squares(x) - sum(x));
            problem.constrain("box", constraint!(norm_inf(x) <= 5.0));
        })?;
        assert_eq!(flattening[1], INF);
    }

    // Nor are the multipliers of a degenerate vertex.
    let degenerate = range(&|problem| {
        problem.set_bounds(x, 0.0, 1.0);
        problem.maximize(dot([0.3, 0.0, 1.1], x) + p * x.at(1));
        problem.constrain("two", constraint!(sum(x) <= 2.0));
    })?;
    assert_near(degenerate[0], 0.3, 1e-9);
    assert_eq!(degenerate[1], INF);

    // Only the equality's multiplier moves, and all other rates are rounding.
    let absorbed = range(&|problem| {
        problem.set_bounds(x, 0.0, INF);
        problem.minimize(sum_squares(x - target) + p * dot(weights, x));
        problem.constrain("plane", constraint!(dot(weights, x) == 1.0));
    })?;
    assert_eq!(absorbed, [-INF, INF]);

    let overflowing = range(&|problem| {
        problem.set_bounds(x, -9.0, INF);
        problem.minimize(sum_squares(x - exp(p)));
    })?;
    assert!(overflowing[0] == -INF && overflowing[1] > 300.0, "{overflowing:?}");
    Ok(())
}

/// In a long chain of least squares the system is sparse, and its condition grows with the square of the length.
#[test]
fn a_long_chain_has_the_derivative_of_a_straight_line() -> karush::Result<()> {
    const LINKS: usize = 2000;
    let mut problem = Problem::new();
    let (x, end) = (problem.vector("x", LINKS + 1), problem.parameter("end", 1.0, Sign::Any));
    problem.minimize(sum_squares(differences(x)));
    problem.constrain("first", constraint!(x.at(0) == 0.0));
    problem.constrain("last", constraint!(x.at(LINKS) == end));
    let mut solver = problem.compile()?;
    solver.solve()?.as_optimal()?;
    let mut derivative = solver.derivative()?;
    assert_eq!(derivative.kinks(), []);
    let rate = derivative.forward(&Tangent::new().parameter(end, 1.0))?.value(x)?;
    assert_all_near(&rate.as_slice()[1..], &tabulate(LINKS, |k| k / LINKS as f64), 1e-7);
    Ok(())
}

/// With `P = I + 11ᵀ` and no constraint, `x = −P⁻¹q`, and `P⁻¹ = I − 11ᵀ/(n + 1)`.
#[test]
fn a_dense_program_has_minus_the_inverse_hessian_for_its_derivative() -> karush::Result<()> {
    let hessian = DMatrix::<f64>::identity(49, 49).add_scalar(1.0);
    let mut solver = conic::Solver::new(
        Program::new(&[50.0; 49])?.with_hessian(&CscMatrix::from(&hessian))?,
        &Settings::new(),
    )?;
    assert_all_near(solver.solve()?.optimal()?.x(), &[-1.0; 49], 1e-8);
    let costs = tabulate(49, |k| f64::from(k == 1.0));
    let rate = solver.derivative()?.forward(&Perturbation { costs, ..Perturbation::default() })?;
    assert_all_near(&rate.x, &tabulate(49, |k| 0.02 - f64::from(k == 1.0)), 1e-10);
    Ok(())
}

#[test]
fn a_batch_gives_what_its_solvers_give_alone() -> karush::Result<()> {
    let program = |k: usize| {
        Program::new(&[-(k as f64), 1.0])?
            .with_hessian(&CscMatrix::identity(2))?
            .with_bounds(&[-INF; 2], &[4.5; 2])
    };
    let mut batch =
        conic::Solver::batch((0..9).map(program).collect::<karush::Result<_>>()?, &Settings::new())?;
    assert!(
        batch
            .map(|_, solver| solver.solve().unwrap().status())
            .iter()
            .all(|&status| status == Status::Optimal)
    );
    let gradients = batch.map(|_, solver| {
        solver.derivative()?.reverse(&Variation { x: vec![1.0, 0.0], ..Variation::default() })
    });
    for (k, gradient) in gradients.into_iter().enumerate() {
        let gradient = gradient?;
        assert_all_near(
            &[gradient.costs[0], gradient.upper_bounds[0]],
            if k < 5 { &[-1.0, 0.0] } else { &[0.0, 1.0] },
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn misuse_and_interrupts_are_named() -> karush::Result<()> {
    let (flag, mut problem) = (Arc::new(AtomicBool::new(false)), Problem::new());
    let (x, shape) = (problem.vector("x", 2), problem.parameter("shape", DMatrix::identity(2, 2), Sign::Any));
    let level = problem.parameter("level", 1.0, Sign::Any);
    problem.minimize(sum(x));
    problem.constrain("ellipse", constraint!(sum_squares(x) <= level));
    let mut solver = problem.compile_with(&Settings::new().interrupt_on(Arc::clone(&flag)))?;
    let says = |error: Error, words: &str| assert!(error.to_string().contains(words), "{error}");
    says(solver.derivative().unwrap_err(), "a solve before it");
    solver.solve()?.as_optimal()?;
    let mut derivative = solver.derivative()?;
    says(derivative.forward(&Tangent::new().parameter(shape, [1.0; 3])).unwrap_err(), "shapes");
    says(
        derivative.reverse(&Cotangent::new().variable(Problem::new().scalar("y"), 1.0)).unwrap_err(),
        "another problem",
    );
    says(derivative.parameter_range(shape).unwrap_err(), "a scalar");
    says(derivative.parameter_range(level).unwrap_err(), "with a cone");
    flag.store(true, Ordering::Relaxed);
    assert!(matches!(
        derivative.forward(&Tangent::new()),
        Err(Error::Unfinished { status: Status::Interrupted, .. })
    ));

    let mut solver = Data::solvable(&mut Rng::with_seed(0), &[], 1.0).solver(&[]);
    solver.solve()?.optimal()?;
    let mut derivative = solver.derivative()?;
    says(
        derivative.forward(&Perturbation { costs: vec![1.0], ..Perturbation::default() }).unwrap_err(),
        "the costs",
    );
    says(
        derivative
            .forward(&Perturbation { matrix: Some(CscMatrix::identity(2)), ..Perturbation::default() })
            .unwrap_err(),
        "2×2",
    );
    says(
        derivative.reverse(&Variation { x: vec![f64::NAN; COLUMNS], ..Variation::default() }).unwrap_err(),
        "finite",
    );
    Ok(())
}
