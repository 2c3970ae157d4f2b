//! The laws of duality, and round trips through files, on seeded random problems.

use crate::common::*;
use karush::format::{self, Format, ProblemReader, libsvm};
use karush::kernel::Standard;
use karush::prelude::*;
use karush::svm::Classifier;
use karush::{Constraint, Sense};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Small whole numbers that a problem is built from. Shrinking them simplifies the problem.
#[derive(Clone)]
struct Dice(std::iter::Cycle<std::vec::IntoIter<u8>>);

impl std::fmt::Debug for Dice {
    /// The problem says more than the numbers do.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        plant(&mut self.clone()).map_or(Ok(()), |planted| write!(f, "\n{}\n{0:#}", planted.problem))
    }
}

fn dice() -> impl Strategy<Value = Dice> {
    prop::collection::vec(any::<u8>(), 300).prop_map(|rolls| Dice(rolls.into_iter().cycle()))
}

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().unwrap()) % count
    }

    /// A multiple of ½ from −3 to 3.
    fn number(&mut self) -> f64 {
        self.below(13) as f64 / 2.0 - 3.0
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> DMatrix<f64> {
        DMatrix::from_fn(rows, columns, |_, _| self.number())
    }
}

/// A convex problem built around a feasible point and dual-feasible multipliers, so it has an optimum.
struct Planted {
    problem: Problem,
    point: Point,
    multipliers: Multipliers,
    sign: f64,
}

fn plant(dice: &mut Dice) -> karush::Result<Planted> {
    let (n, mut problem) = (1 + dice.below(4), Problem::new());
    let (x, grid) = (problem.vector("x", n), problem.matrix("grid", 2, 2));
    let (x0, grid0) = (dice.matrix(n, 1), dice.matrix(2, 2));
    let scale = problem.parameter("p", 1.5, [Sign::Positive, Sign::Nonnegative, Sign::Any][dice.below(3)]);
    let point = Point::zero(&problem).with(x, &x0)?.with(grid, &grid0)?;
    let affine = |dice: &mut Dice| match dice.below(9) {
        0 => x.to_expr(),
        1 => -2.0 * x.at(dice.below(n)) + scale,
        2 => dice.matrix(2, n) * x + grid.column(dice.below(2)),
        3 => grid * dice.matrix(2, 2) - sum(x),
        4 => times(dice.matrix(n, 1), x) - dice.number(),
        5 => stack([x.select([0, 0]), grid.transpose().row(1).transpose()]),
        6 => scale * (dice.matrix(1, 2) * grid),
        7 => grid.transpose() + x.at(0),
        _ => 3.0 - grid,
    };

    // The linear part of the objective is minus the constraints, weighed by the planted multipliers.
    let (mut objective, mut planted): (Expr, Vec<(Constraint, DMatrix<f64>)>) =
        (dice.number().to_expr(), Vec::new());
    for number in 0..=dice.below(5) {
        let body = if number == 0 { x.to_expr() } else { affine(dice) };
        let (at, (rows, columns)) = (point.evaluate_matrix(&body)?, body.shape());
        let mut limit =
            |side: f64| at.map(|value| value + side * [0.0, 1.0, 2.5, f64::INFINITY][dice.below(4)]);
        let (lower, upper) = (limit(-1.0), limit(1.0));
        let (constraint, has_lower, has_upper) = match dice.below(4) {
            _ if number == 0 => (problem.set_bounds(x, &lower, &upper), true, true),
            0 => (problem.constrain("c", constraint!(body >= lower)), true, false),
            1 => (problem.constrain("c", constraint!(upper >= body)), false, true),
            2 => (problem.constrain("c", constraint!(lower <= body <= upper)), true, true),
            _ => {
                let (constraint, mu) =
                    (problem.constrain("c", constraint!(body == at)), dice.matrix(rows, columns));
                objective -= dot(&mu, &body);
                planted.push((constraint, mu));
                continue;
            }
        };
        let sides =
            [(has_lower, constraint.lower(), lower, 1.0), (has_upper, constraint.upper(), upper, -1.0)];
        for (_, side, limits, sign) in sides.into_iter().filter(|side| side.0) {
            let lambda = limits.map(|limit| if limit.is_finite() { dice.number().max(0.0) } else { 0.0 });
            objective += sign * dot(&lambda, &body);
            planted.push((side, lambda));
        }
    }
    for _ in 0..dice.below(4) {
        let operand = stack([affine(dice)]);
        let (length, rank) = (operand.shape().0, 1 + dice.below(4));
        let root = dice.matrix(rank, length);
        objective += match dice.below(6) {
            0 => scale * sum_squares(operand),
            1 => dot(dice.matrix(length, 1).map(|weight| weight.max(0.0)), square(operand)),
            2 => quad_form(operand, root.transpose() * &root),
            3 => {
                quad_form(x, DMatrix::identity(n, n) * 4.0 + DMatrix::from_fn(n, n, |i, j| f64::from(i < j)))
            }
            4 => dot(&operand, root.transpose() * &root * &operand),
            _ => 2.0 * sum_squares(&operand) - square(operand.at(0)),
        };
    }
    let sign = [1.0, -1.0][dice.below(2)];
    if sign > 0.0 {
        problem.minimize(objective)
    } else {
        problem.maximize(-objective)
    }
    let multipliers =
        planted.iter().try_fold(Multipliers::zero(&problem), |all, (side, value)| all.with(*side, value))?;
    Ok(Planted { problem, point, multipliers, sign })
}

#[track_caller]
fn solved(problem: &Problem) -> karush::Solution {
    problem.solve().unwrap().optimal().unwrap_or_else(|error| panic!("{error}\n{problem:#}"))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn weak_duality_brackets_the_optimum(mut dice in dice()) {
        let Planted { problem, point, multipliers, sign } = plant(&mut dice)?;
        let lagrangian = problem.lagrangian()?;
        let (below, above) = (lagrangian.dual_function(&multipliers)?.value(), lagrangian.primal_function(&point)?);
        prop_assert!(below.is_finite() && above.is_finite(), "{below} {above}");
        let slack = 1e-6 * (1.0 + below.abs() + above.abs());
        for between in [lagrangian.value(&point, &multipliers)?, sign * solved(&problem).objective()] {
            prop_assert!(below <= between + slack && between <= above + slack, "{below} {between} {above}");
        }
    }

    #[test]
    fn the_gap_is_zero_at_the_optimum(mut dice in dice()) {
        let Planted { problem, sign, .. } = plant(&mut dice)?;
        let (solution, lagrangian) = (solved(&problem), problem.lagrangian()?.with_tolerance(1e-6)?);
        assert_near(lagrangian.primal_function(solution.point())?, sign * solution.objective(), 1e-9);
        assert_near(lagrangian.value(solution.point(), solution.multipliers())?, sign * solution.objective(), 1e-5);
        assert_near(lagrangian.dual_function(solution.multipliers())?.value(), sign * solution.objective(), 1e-5);
    }

    #[test]
    fn the_dual_has_the_same_value_and_leads_back(mut dice in dice()) {
        let problem = plant(&mut dice)?.problem;
        let (value, dual) = (solved(&problem).objective(), problem.dual()?);
        prop_assert_ne!(dual.problem().sense(), problem.sense());
        let of_dual = solved(dual.problem());
        assert_near(of_dual.objective(), value, 1e-5);
        let recovered = dual.recover(&of_dual)?;
        prop_assert!(recovered.primal_residual().max(recovered.dual_residual()) < 1e-5, "{recovered:?}");
        assert_near(recovered.objective(), value, 1e-4);
        assert_near(problem.solve_with(&Settings::new().through(Through::Dual))?.optimal()?.objective(), value, 1e-5);
    }

    #[test]
    fn the_dual_of_the_dual_is_the_primal_again(mut dice in dice()) {
        let problem = plant(&mut dice)?.problem;
        let dual = problem.dual()?;
        let again = dual.problem().dual()?;
        prop_assert_eq!(again.problem().sense(), problem.sense());
        let solution = solved(again.problem());
        assert_near(solution.objective(), solved(&problem).objective(), 1e-5);
        let twice_back = dual.recover(&again.recover(&solution)?)?;
        prop_assert!(twice_back.primal_residual() < 1e-5, "{twice_back:?}");
    }

    #[test]
    fn a_written_problem_reads_back_the_same(mut dice in dice(), is_lp in any::<bool>()) {
        let (Planted { problem, .. }, format) = (plant(&mut dice)?, if is_lp { Format::Lp } else { Format::Mps });
        let text = format::to_string(&problem, format)?;
        let copy = ProblemReader::new().parse(&text, format)?;
        prop_assert_eq!(format::to_string(&copy, format)?, text);
        prop_assert_eq!(copy.sense() == Sense::Minimize, problem.sense() == Sense::Minimize);
        let entries = dice.matrix(problem.variable_count(), 1);
        let measure = |problem: &Problem| -> karush::Result<[f64; 2]> {
            let point = Point::from_entries(problem, entries.as_slice())?;
            Ok([problem.objective_at(&point)?, problem.violation_at(&point)?])
        };
        assert_all_near(&measure(&copy)?, &measure(&problem)?, 1e-12);
    }

    #[test]
    fn a_written_model_reads_back_the_same(mut dice in dice()) {
        let (features, kernel) = (dice.matrix(8, 3) / 7.0, dice.below(3));
        let kernels: [Standard; 3] = [Linear.into(), Polynomial::new(3, 0.7, 1.0)?.into(), Rbf::with_sigma(0.3)?.into()];
        let points = Dataset::from_matrix(&features)?;
        let model = Classifier::new(kernels[kernel]).fit(&points, &[4.0, -2.0].repeat(4))?.model;
        let text = libsvm::ModelFile::new(model.clone()).to_string();
        let copy: libsvm::ModelFile = text.parse()?;
        prop_assert_eq!(copy.to_string(), text);
        let libsvm::Predictor::Classifier(copy) = copy.predictor else { panic!() };
        assert_all_near(copy.decision_values(&points)?.as_slice(), model.decision_values(&points)?.as_slice(), 1e-12);
    }

    #[test]
    fn everything_prints(mut dice in dice()) {
        let problem = plant(&mut dice)?.problem;
        let (lagrangian, dual) = (problem.lagrangian()?, problem.dual()?);
        let text = format!("{problem}{problem:#}{lagrangian}{dual}{dual:#}");
        prop_assert!(!text.contains('?') && !text.contains("cannot"), "{text}");
    }
}
