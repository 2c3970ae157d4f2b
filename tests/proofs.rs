//! Proved bounds against exact rational arithmetic, and against closed forms.

use std::f64::consts::{E, LN_2, SQRT_2};

use dashu_ratio::RBig;
use karush::format::{Format, ProblemReader};
use karush::kernel::{FnKernel, Laplacian};
use karush::nalgebra::dmatrix;
use karush::nalgebra_sparse::CooMatrix;
use karush::prelude::*;
use karush::svm::{Classifier, OneClass, Regressor};
use karush::{Certificate, Traced, Unproved};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn exact(value: f64) -> RBig {
    RBig::try_from(value).unwrap()
}

/// Minimise `½Σ(curvatureⱼxⱼ)² + costsᵀx` subject to `row·(x, 1) ≤ 0`, or `= 0` where marked.
#[derive(Clone, Debug)]
struct Small {
    curvatures: [f64; 3],
    costs: [f64; 3],
    rows: Vec<([f64; 4], bool)>,
}

#[derive(Debug, PartialEq, PartialOrd)]
enum Truth {
    Unbounded,
    Value(RBig),
    Infeasible,
}

/// Small whole numbers make ties and dependent rows; tenths make those inexact; and the units are mixed.
fn small(is_curved: bool) -> impl Strategy<Value = Small> {
    let whole = || (-3..=3).prop_map(f64::from);
    let unit = || prop_oneof![4 => Just(1.0), 2 => Just(0.1), 1 => (-6..=6).prop_map(|k| 10_f64.powi(k))];
    let row = ([whole(), whole(), whole(), whole()], unit(), prop::bool::weighted(0.25));
    (prop::collection::vec(row, 1..7), [whole(), whole(), whole()], [unit(), unit(), unit()], any::<bool>())
        .prop_map(move |(mut rows, costs, units, has_sum)| {
            // Minus the sum of two rows leaves the three no slack between them.
            if let (true, [first, second, ..]) = (has_sum, &rows[..]) {
                rows.push((std::array::from_fn(|k| -first.0[k] - second.0[k]), first.1, false));
            }
            let scaled = |(row, unit, is_equal): ([f64; 4], f64, bool)| {
                (std::array::from_fn(|k| row[k] * unit * units.get(k).unwrap_or(&1.0)), is_equal)
            };
            Small {
                curvatures: if is_curved { units } else { [0.0; 3] },
                costs: std::array::from_fn(|k| costs[k] * units[k]),
                rows: rows.into_iter().map(scaled).collect(),
            }
        })
}

impl Small {
    fn problem(&self) -> Problem {
        let mut problem = Problem::new();
        let x = problem.vector("x", 3);
        problem.minimize(0.5 * sum_squares(times(self.curvatures, x)) + dot(self.costs, x));
        for (row, is_equal) in &self.rows {
            let body = dot(&row[..3], x) + row[3];
            problem.constrain(
                "row",
                if *is_equal { constraint!(body == 0.0) } else { constraint!(body <= 0.0) },
            );
        }
        problem
    }

    /// Each row as inequalities in `(x, 1, t)`.
    fn inequalities(&self) -> Vec<Vec<RBig>> {
        let sides = self
            .rows
            .iter()
            .flat_map(|(row, is_equal)| [(row, 1.0)].into_iter().chain(is_equal.then_some((row, -1.0))));
        sides.map(|(row, sign)| row.iter().chain(&[0.0]).map(|a| exact(sign * a)).collect()).collect()
    }

    /// The least `t ≥ costsᵀx`, by Fourier and Motzkin's elimination.
    fn linear_truth(&self) -> Truth {
        let mut rows = self.inequalities();
        rows.push(self.costs.iter().chain(&[0.0, -1.0]).map(|&c| exact(c)).collect());
        for j in 0..3 {
            let (mut rest, signed): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row[j].is_zero());
            for (up, down) in signed.iter().flat_map(|up| signed.iter().map(move |down| (up, down))) {
                if up[j] > RBig::ZERO && down[j] < RBig::ZERO {
                    rest.push(up.iter().zip(down).map(|(a, b)| a / &up[j] - b / &down[j]).collect());
                }
            }
            rows = rest;
        }
        if rows.iter().any(|row| row[4].is_zero() && row[3] > RBig::ZERO) {
            return Truth::Infeasible;
        }
        let floors = rows.iter().filter(|row| !row[4].is_zero()).map(|row| -&row[3] / &row[4]);
        floors.max().map_or(Truth::Unbounded, Truth::Value)
    }

    /// The best feasible point among the minimisers on every face.
    fn quadratic_truth(&self) -> Truth {
        let (all, hessian) = (self.inequalities(), self.curvatures.map(|root| exact(root).sqr()));
        let inner =
            |a: &[RBig], b: &[RBig]| (0..3).fold(RBig::ZERO, |sum, j| sum + &a[j] * &b[j] / &hessian[j]);
        let at = |row: &[RBig], x: &[RBig]| (0..3).fold(row[3].clone(), |sum, j| sum + &row[j] * &x[j]);
        let on_face = |face: u32| {
            let mut x = Vec::from_iter((0..3).map(|j| -exact(self.costs[j]) / &hessian[j]));
            let mut normals: Vec<Vec<RBig>> = Vec::new();
            for (row, _) in
                self.rows.iter().enumerate().filter(|(i, _)| face >> i & 1 == 1).map(|entry| entry.1)
            {
                let (row, mut normal) = (row.map(exact), row.map(exact).to_vec());
                for earlier in &normals {
                    let overlap = inner(&normal, earlier) / inner(earlier, earlier);
                    (0..3).for_each(|j| normal[j] -= &overlap * &earlier[j]);
                }
                let step = at(&row, &x) / Some(inner(&normal, &normal)).filter(|length| !length.is_zero())?;
                (0..3).for_each(|j| x[j] -= &step * &normal[j] / &hessian[j]);
                normals.push(normal);
            }
            let value = (0..3).fold(RBig::ZERO, |sum, j| {
                sum + (&hessian[j] * &x[j] * exact(0.5) + exact(self.costs[j])) * &x[j]
            });
            all.iter().all(|row| at(row, &x) <= RBig::ZERO).then_some(value)
        };
        (0..1 << self.rows.len()).filter_map(on_face).min().map_or(Truth::Infeasible, Truth::Value)
    }
}

fn as_truth(bound: f64) -> Truth {
    match bound {
        f64::NEG_INFINITY => Truth::Unbounded,
        f64::INFINITY => Truth::Infeasible,
        _ => Truth::Value(exact(bound)),
    }
}

/// Holds the bounds from a good guess and from a bad one to the truth, and returns the first.
fn hold_to(small: &Small, truth: &Truth) -> Certificate {
    let problem = small.problem();
    let hurried = Settings::new().max_iterations(2);
    let no_more_solves = Settings::new().max_iterations(0);
    let certificates = [
        problem.solve().unwrap().certify(),
        problem.solve_with(&hurried).unwrap().certify_with(&no_more_solves),
    ];
    for certificate in certificates.iter().flatten() {
        assert!(
            certificate.lower.iter().all(|&lower| as_truth(lower) <= *truth),
            "{small:?} {certificate} {truth:?}"
        );
        assert!(
            certificate.upper.iter().all(|&upper| as_truth(upper) >= *truth),
            "{small:?} {certificate} {truth:?}"
        );
    }
    certificates[0].clone().unwrap()
}

#[test]
fn bounds_hold_the_exact_optimum_of_degenerate_programs() {
    let config =
        Config { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    for is_curved in [false, true] {
        let (mut runner, both) =
            (proptest::test_runner::TestRunner::new(config.clone()), std::cell::Cell::new(0));
        let test = |small: Small| {
            let truth = if is_curved { small.quadratic_truth() } else { small.linear_truth() };
            both.set(both.get() + u32::from(hold_to(&small, &truth).gap().is_finite()));
            Ok(())
        };
        runner.run(&small(is_curved), test).unwrap();
        assert!(both.get() > config.cases * 3 / 4, "only {} were proved", both.get());
    }
}

#[track_caller]
fn assert_encloses(certificate: &Certificate, value: f64, width: f64) {
    let (Ok(lower), Ok(upper)) = (&certificate.lower, &certificate.upper) else { panic!("{certificate}") };
    assert!(*lower <= value && value <= *upper && upper - lower <= width, "{certificate} around {value}");
}

/// Minimises over a vector of two, under one constraint.
fn proved(objective: impl Fn(&Expr) -> Expr, relation: impl Fn(&Expr) -> Relation) -> Certificate {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2).to_expr();
    problem.minimize(objective(&x));
    problem.constrain("c", relation(&x));
    problem.solve().unwrap().certify().unwrap()
}

#[test]
fn every_cone_and_atom_is_proved_around_its_closed_form() {
    let on_line = |objective: &dyn Fn(&Expr) -> Expr| proved(objective, |x| constraint!(sum(x) == 2.0));
    let by_sum = |relation: &dyn Fn(&Expr) -> Relation| proved(|x| sum(x), relation);
    let square_of = |x: &Expr| vstack([hstack([x.at(0), 1.0.to_expr()]), hstack([1.0.to_expr(), x.at(1)])]);
    let cases = [
        (on_line(&|x| norm(x)), SQRT_2),
        (on_line(&|x| norm_p(x, 3.0)), 2.0_f64.cbrt()),
        (on_line(&|x| sum(exp(x))), 2.0 * E),
        (on_line(&|x| log_sum_exp(x)), 1.0 + LN_2),
        (on_line(&|x| sum(power(x, 1.7)) - sum(entropy(x))), 2.0),
        (on_line(&|x| -geo_mean(x) + sum(inv_pos(x))), 1.0),
        (on_line(&|x| sum(huber(3.0 * x, 0.5)) + norm_inf(x)), 6.5),
        (on_line(&|x| quad_over_lin(x, 3.0)), 2.0 / 3.0),
        (on_line(&|x| lambda_max(square_of(x))), 2.0),
        (on_line(&|x| x.at(0) * x.at(1) + sum_squares(x)), 3.0),
        (on_line(&|x| square(sum(x)) + square(x.at(0))), 4.0),
        (on_line(&|x| quad_form(x, dmatrix![1.0, 3.0; 3.0, 9.0]) + square(x.at(1))), 0.8),
        (by_sum(&|x| constraint!(0.3 * sum_squares(x) <= 0.6)), -2.0),
        (by_sum(&|x| constraint!(quad_form(x, dmatrix![2.0, 1.0; 1.0, 2.0]) <= 6.0)), -2.0),
        (by_sum(&|x| Relation::semidefinite(square_of(x))), 2.0),
        (by_sum(&|x| constraint!(log_det(square_of(x)) >= 3.0_f64.ln())), 4.0),
        (by_sum(&|x| Relation::rotated_cone(x.at(0), x.at(1), 1.0)), SQRT_2),
    ];
    cases.iter().for_each(|(certificate, value)| assert_encloses(certificate, *value, 1e-5));
}

#[test]
fn a_function_is_proved_by_its_formula() {
    fn bowl<S: Real>(x: &[S]) -> S {
        x[0].cosh() + (x[1] - x[0]).powi(2) + (x[1].exp() - x[1])
    }
    let f = Function::convex("bowl", 2, bowl).unwrap();
    assert_encloses(&proved(|x| f.at(x), |x| constraint!(x.at(0) <= 5.0)), 2.0, 1e-6);
    let barrier = Function::convex("barrier", 2, |x| -x[0].ln() - x[1].ln())
        .unwrap()
        .with_domain(0.0, f64::INFINITY)
        .unwrap();
    assert_encloses(&proved(|x| sum(x), |x| constraint!(barrier.at(x) <= 0.0)), 2.0, 1e-6);

    let opaque = Function::convex_with_derivatives(
        "opaque",
        1,
        |x| x[0].exp(),
        |x, g| g[0] = x[0].exp(),
        [(0, 0)],
        |x, h| h[0] = x[0].exp(),
    );
    let certificate = proved(|x| opaque.as_ref().unwrap().at(x.at(0)), |x| constraint!(x >= 0.0));
    assert!(matches!(
        (certificate.lower, certificate.upper),
        (Err(Unproved::Unsupported(_)), Err(Unproved::Unsupported(_)))
    ));
}

#[test]
fn a_maximum_has_its_sides_exchanged() {
    let read = |text: &str| {
        ProblemReader::new().parse(text, Format::Lp).unwrap().solve().unwrap().certify().unwrap()
    };
    assert_encloses(&read("max\n x + 1\nst\n 3 x <= 1\nend"), 4.0 / 3.0, 1e-7);
    let (none, endless) = (read("max\n x\nst\n x + y <= -1\nend"), read("max\n x\nst\n x - y <= 1\nend"));
    assert!(none.upper == Ok(f64::NEG_INFINITY) && none.proves_infeasible() && !none.proves_unbounded());
    assert!(endless.lower == Ok(f64::INFINITY) && endless.proves_unbounded() && !endless.proves_infeasible());
}

#[test]
fn what_holds_only_to_the_tolerance_is_not_proved() {
    // As `f64`, 0.1 + 0.2 is above 0.3.
    let certificate =
        proved(|x| sum(x), |x| Relation::between([0.1, 0.2, 0.0], stack([x, &sum(x)]), [1.0, 1.0, 0.3]));
    assert!(certificate.upper.is_err() || certificate.upper == Ok(f64::INFINITY), "{certificate}");
    // The least eigenvalue is −10⁻¹⁶, which a solve takes for rounding, but the objective has no floor on this line.
    let saddle = dmatrix![1.0, 1.0; 1.0, 1.0 - f64::EPSILON];
    assert_eq!(
        proved(|x| quad_form(x, &saddle), |x| constraint!(sum(x) == 0.0)).lower,
        Err(Unproved::Convexity)
    );
}

#[test]
fn kernel_machines_are_proved_around_their_closed_forms() {
    // Two points of opposite classes have α = 1/(1 − k), and the objective is that too.
    let (points, labels) = (Dataset::from_rows([[0.0, 0.0], [0.5, 0.0]]).unwrap(), [0, 1]);
    fn of<K: Kernel<Input = Sample>>(
        classifier: Classifier<K, i32>,
        points: &Dataset,
        labels: &[i32],
    ) -> Certificate {
        classifier.cost(100.0).tolerance(1e-8).certify(true).fit(points, labels).unwrap().certificate.unwrap()
    }
    let (rbf, by) = (Rbf::with_gamma(4.0).unwrap(), |k: f64| 1.0 / (1.0 - k));
    let laplacian = Laplacian::with_gamma(2.0).unwrap();
    assert_encloses(&of(Classifier::new(rbf), &points, &labels), by(1.0 / E), 1e-6);
    assert_encloses(&of(Classifier::new(rbf).hard_margin(), &points, &labels), by(1.0 / E), 1e-5);
    assert_encloses(
        &of(Classifier::new(rbf.times(laplacian).normalized()), &points, &labels),
        by(1.0 / E / E),
        1e-6,
    );
    assert_encloses(&of(Classifier::new(Linear), &points, &labels), 8.0, 1e-5);
    let own = FnKernel::new(|u: &Sample, v: &Sample| if u == v { 1.0 } else { 0.25 });
    assert_encloses(&of(Classifier::new(own), &points, &labels), by(0.25), 1e-6);
    let broken =
        FnKernel::new(|u: &Sample, v: &Sample| if u == v { 1.0 } else { 1.0 + 1e-12 }).assume_semidefinite();
    assert_eq!(of(Classifier::new(broken), &points, &labels).lower, Err(Unproved::Convexity));

    // The line must rise by 0.8 over 0.5.
    let tube =
        Regressor::new(Linear).cost(100.0).tolerance(1e-8).certify(true).fit(&points, &[0.0, 1.0]).unwrap();
    assert_encloses(&tube.certificate.unwrap(), 0.5 * 1.6 * 1.6, 1e-5);
}

#[test]
fn a_machine_has_one_optimum_whatever_the_tolerance() {
    let rows = Vec::from_iter((0..40).map(f64::from).map(|k| [k.sin(), (k * k).cos()]));
    let targets = Vec::from_iter(rows.iter().map(|[u, v]| u * v));
    let labels = Vec::from_iter(targets.iter().map(|&target| i32::from(target > 0.0)));
    let (points, rbf) = (Dataset::from_rows(rows).unwrap(), Rbf::with_gamma(1.0).unwrap());
    let at = |tolerance: f64| {
        let classifier = || Classifier::new(rbf).tolerance(tolerance).certify(true);
        let regressor = || Regressor::new(rbf).tolerance(tolerance).certify(true);
        let classifiers = [classifier(), classifier().nu(0.5), classifier().logistic()]
            .map(|trainer| trainer.fit(&points, &labels).unwrap().certificate);
        let regressors = [regressor(), regressor().nu(0.5), regressor().ridge()]
            .map(|trainer| trainer.fit(&points, &targets).unwrap().certificate);
        let one_class =
            OneClass::new(rbf).tolerance(tolerance).certify(true).fit(&points).unwrap().certificate;
        Vec::from_iter(classifiers.into_iter().chain(regressors).chain([one_class]).map(Option::unwrap))
    };
    let sharp = at(1e-9);
    for (rough, sharp) in [0.1, 1e-3].into_iter().flat_map(|tolerance| at(tolerance).into_iter().zip(&sharp))
    {
        assert!(rough.gap().is_finite() && sharp.gap().is_finite(), "{rough}{sharp}");
        let [rough, sharp] =
            [&rough, sharp].map(|each| [&each.lower, &each.upper].map(|side| side.clone().unwrap()));
        assert!(rough[0] <= sharp[1] && sharp[0] <= rough[1], "{rough:?} {sharp:?}");
    }
}

#[test]
fn a_model_outlives_a_proof_that_fails() {
    let points = Dataset::from_rows((0..10_050).map(|k| [f64::from(k) / 1e4])).unwrap();
    let targets = Vec::from_iter((0..10_050).map(|k| f64::from(k) / 1e4));
    let fit = Regressor::new(Rbf::with_gamma(1.0).unwrap()).certify(true).fit(&points, &targets).unwrap();
    assert!(
        fit.status == Status::Optimal && matches!(fit.certificate.unwrap().lower, Err(Unproved::Solve(_)))
    );
}

/// Minimises over an interval.
fn proved_on([lower, upper]: [f64; 2], objective: impl Fn(&mut Problem, Expr) -> Expr) -> Certificate {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.set_bounds(x, lower, upper);
    let objective = objective(&mut problem, x.to_expr());
    problem.minimize(objective);
    problem.solve().unwrap().certify().unwrap()
}

#[test]
fn a_weight_that_cancels_in_f64_drops_no_atom() {
    // It is 1, and from 0 to 2 in intervals.
    let one = || sum(constant("d", [1e16, 1.0, -1e16]));
    let under_y = |problem: &mut Problem, side: Expr| {
        let y = problem.scalar("y");
        problem.constrain("c", constraint!(side <= y));
        y.to_expr()
    };
    let certificate = proved_on([2.0, 3.0], |_, x| one() * abs(x));
    assert!(
        matches!((&certificate.lower, &certificate.upper), (Err(Unproved::Unsupported(_)), Err(_))),
        "{certificate}"
    );
    holds(&proved_on([2.0, 3.0], |problem, x| under_y(problem, (0.5 + one()) * abs(x))), exact(3.0));
    holds(&proved_on([0.0, 3.0], |_, x| square(abs(x) + (0.5 + one()))), exact(2.25));
    holds(&proved_on([2.0, 3.0], |problem, x| under_y(problem, quad_form(x, one()))), exact(4.0));
    let nearly_none = |_: &mut Problem, x: Expr| {
        let e = exp(x);
        dot([1.0, -1.0 + 1e-15], stack([&e, &e]))
    };
    // e⁴⁰ lies between these whole numbers.
    for power in [235_385_266_837_019_985_u64, 235_385_266_837_019_986] {
        holds(&proved_on([40.0, 41.0], nearly_none), exact(1.0 + (-1.0 + 1e-15)) * RBig::from(power));
    }
    assert_encloses(&proved_on([2.0, 3.0], |_, x| dot([0.0, 1.0], abs(stack([&x, &x])))), 2.0, 1e-6);
}

/// Whatever was proved holds of this optimal value.
#[track_caller]
fn holds(certificate: &Certificate, value: RBig) {
    let truth = Truth::Value(value);
    let is_below = certificate.lower.iter().all(|&lower| as_truth(lower) <= truth);
    assert!(
        is_below && certificate.upper.iter().all(|&upper| as_truth(upper) >= truth),
        "{certificate} {truth:?}"
    );
}

#[test]
fn numbers_that_are_folded_are_enclosed() {
    type Objective = fn(&mut Problem, Expr) -> Expr;
    let repeats = |_: &mut Problem, x: Expr| {
        let entries = vec![0.1, 0.2, -0.3, 1e16, 1.0];
        let matrix = CooMatrix::try_from_triplets(2, 1, vec![0, 0, 0, 1, 1], vec![0; 5], entries).unwrap();
        let named = constant("A", &matrix);
        1e16 * (named * stack([x])).at(0) + matrix.to_expr().at(1) - 1e16
    };
    let tenths = exact(0.1) + exact(0.2) - exact(0.3);
    let cases: [(Objective, RBig); 7] = [
        (|_, x| square(x / 49.0), exact(225.0)),
        (|problem, x| square(x / problem.parameter("d", 49.0, Sign::Positive)), exact(225.0)),
        (|_, x| 0.3 * (0.7 * x), exact(0.3) * exact(0.7) * exact(735.0)),
        (|_, x| 10.0 * (0.1 * &x) - x, (exact(0.1) * exact(10.0) - exact(1.0)) * exact(735.0)),
        (|_, x| (Expr::from(0.1) + 0.2 - 0.3) * x, &tenths * exact(735.0)),
        (|_, x| constant("c", Expr::from(1.0) / 3.0) * x, exact(245.0)),
        (repeats, tenths * exact(735e16) + exact(1.0)),
    ];
    for (objective, value) in cases {
        let certificate = proved_on([735.0; 2], objective);
        assert!(certificate.gap().is_finite(), "{certificate}");
        holds(&certificate, value);
    }

    let tilted = Function::convex("tilted", 1, |x| x[0] * (Traced::from(1e16) + 1.0 - 1e16 + 0.5)).unwrap();
    holds(&proved_on([2.0, 3.0], |_, x| tilted.at(x)), exact(3.0));
}

#[test]
fn a_feasible_problem_is_not_proved_infeasible_by_rounding() {
    let relations: [fn(&Expr) -> Relation; 4] = [
        |x| constraint!(x / 3.0 >= 1.0),
        |x| constraint!(x / 3.0 == 1.0),
        |x| constraint!(1_000_000_000_000_001.0 * x - 1e15 * x >= 3.0),
        |x| constraint!(x <= Expr::from(1e16) + 5.0 - 1e16 - 2.0),
    ];
    for relation in relations {
        let constrained = |problem: &mut Problem, x: Expr| {
            problem.constrain("c", relation(&x));
            x
        };
        holds(&proved_on([3.0; 2], constrained), exact(3.0));
    }
}

/// An affine function of a vector of two, as a user might write it.
#[derive(Clone, Debug)]
enum Tree {
    Variable,
    Number(f64),
    Scaled(f64, Box<Tree>),
    Divided(Box<Tree>, f64),
    /// Times a sum of numbers.
    Weighed([f64; 3], Box<Tree>),
    /// Times a matrix, whose first row has the first three as repeats of one entry.
    Product([f64; 4], Box<Tree>),
    Summed(Box<Tree>),
    Reversed(Box<Tree>),
    Plus(Box<Tree>, Box<Tree>),
    Minus(Box<Tree>, Box<Tree>),
}

fn awkward() -> impl Strategy<Value = f64> + Clone {
    let numbers = vec![0.1, 0.2, -0.3, 0.7, 3.0, -49.0, 10.0, 1.0 / 3.0, 1.0, -1.0, 1.0 + f64::EPSILON, 1e-3];
    prop::sample::select(numbers)
}

fn tree() -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![2 => Just(Tree::Variable), 1 => awkward().prop_map(Tree::Number)];
    leaf.prop_recursive(4, 12, 2, |inner| {
        let inner = || inner.clone().prop_map(Box::new);
        prop_oneof![
            (awkward(), inner()).prop_map(|(a, u)| Tree::Scaled(a, u)),
            (inner(), awkward()).prop_map(|(u, a)| Tree::Divided(u, a)),
            (prop::array::uniform3(awkward()), inner()).prop_map(|(a, u)| Tree::Weighed(a, u)),
            (prop::array::uniform4(awkward()), inner()).prop_map(|(a, u)| Tree::Product(a, u)),
            inner().prop_map(Tree::Summed),
            inner().prop_map(Tree::Reversed),
            (inner(), inner()).prop_map(|(u, v)| Tree::Plus(u, v)),
            (inner(), inner()).prop_map(|(u, v)| Tree::Minus(u, v)),
        ]
    })
}

impl Tree {
    fn written(&self, x: &Expr) -> Expr {
        match self {
            Self::Variable => x.clone(),
            Self::Number(a) => [*a; 2].to_expr(),
            Self::Scaled(a, u) => *a * u.written(x),
            Self::Divided(u, a) => u.written(x) / a,
            Self::Weighed(a, u) => a.iter().sum::<Expr>() * u.written(x),
            Self::Product(a, u) => {
                &CooMatrix::try_from_triplets(2, 2, vec![0, 0, 0, 1], vec![1, 1, 1, 0], a.to_vec()).unwrap()
                    * u.written(x)
            }
            Self::Summed(u) => sum(u.written(x)) + [0.0; 2],
            Self::Reversed(u) => u.written(x).select([1, 0]),
            Self::Plus(u, v) => u.written(x) + v.written(x),
            Self::Minus(u, v) => u.written(x) - v.written(x),
        }
    }

    fn value(&self, x: [f64; 2]) -> [RBig; 2] {
        let total = |numbers: &[f64]| numbers.iter().fold(RBig::ZERO, |sum, &a| sum + exact(a));
        match self {
            Self::Variable => x.map(exact),
            Self::Number(a) => [*a; 2].map(exact),
            Self::Scaled(a, u) => u.value(x).map(|u| u * exact(*a)),
            Self::Divided(u, a) => u.value(x).map(|u| u / exact(*a)),
            Self::Weighed(a, u) => u.value(x).map(|u| u * total(a)),
            Self::Product(a, u) => [total(&a[..3]) * &u.value(x)[1], exact(a[3]) * &u.value(x)[0]],
            Self::Summed(u) => [(); 2].map(|()| &u.value(x)[0] + &u.value(x)[1]),
            Self::Reversed(u) => [1, 0].map(|k| u.value(x)[k].clone()),
            Self::Plus(u, v) => [0, 1].map(|k| &u.value(x)[k] + &v.value(x)[k]),
            Self::Minus(u, v) => [0, 1].map(|k| &u.value(x)[k] - &v.value(x)[k]),
        }
    }
}

/// A scalar function of a vector `u` and a positive number, and its exact value.
type Use = (fn(&mut Problem, Expr, f64) -> Expr, fn([RBig; 2], RBig) -> RBig);

const USES: [Use; 8] = [
    (|_, u, _| u.at(0), |[u, _], _| u),
    (|_, u, a| sum_squares(u / a), |[u, v], a| (u.sqr() + v.sqr()) / a.sqr()),
    (|_, u, a| dot(a * &u, u / 7.0), |[u, v], a| (u.sqr() + v.sqr()) * a / exact(7.0)),
    (
        |_, u, a| quad_form(u, a * [[1.0, 0.0], [0.0, 3.0]].to_expr()),
        |[u, v], a| (u.sqr() + v.sqr() * exact(3.0)) * a,
    ),
    (|_, u, a| max(u) / a, |[u, v], a| u.max(v) / a),
    (|_, u, a| quad_over_lin(u, Expr::from(a) / 3.0), |[u, v], a| (u.sqr() + v.sqr()) * exact(3.0) / a),
    (
        |_, u, a| 0.3 * huber(u.at(0), a),
        |[u, _], a| {
            let size = u.clone().max(-u);
            exact(0.3) * if size <= a { size.sqr() } else { &a * (size * exact(2.0) - &a) }
        },
    ),
    (
        |problem, u, a| {
            let t = problem.scalar("t");
            problem.constrain("c", constraint!(square(u.at(0) / a) + u.at(1) <= t / 3.0));
            t.to_expr()
        },
        |[u, v], a| ((u / a).sqr() + v) * exact(3.0),
    ),
];

#[test]
fn bounds_hold_the_exact_value_of_what_was_written() {
    let config =
        Config { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    let (mut runner, both) =
        (proptest::test_runner::TestRunner::new(config.clone()), std::cell::Cell::new(0));
    let test = |(tree, at, a, usage): (Tree, [f64; 2], f64, usize)| {
        let ((write, evaluate), mut problem) = (USES[usage], Problem::new());
        let x = problem.vector("x", 2);
        problem.set_bounds(x, at, at);
        let objective = write(&mut problem, tree.written(&x.to_expr()), a.abs());
        problem.minimize(objective);
        let certificate = problem.solve().unwrap().certify().unwrap();
        holds(&certificate, evaluate(tree.value(at), exact(a.abs())));
        both.set(both.get() + u32::from(certificate.gap().is_finite()));
        Ok(())
    };
    runner.run(&(tree(), prop::array::uniform2(awkward()), awkward(), 0..USES.len()), test).unwrap();
    assert!(both.get() > config.cases * 3 / 4, "only {} were proved", both.get());
}

#[test]
fn a_limit_that_ends_the_search_is_its_reason() {
    let problem = ProblemReader::new().parse("min\n x\nst\n x + y <= -1\nend", Format::Lp).unwrap();
    let no_time = Settings::new().time_limit(std::time::Duration::ZERO);
    let late = problem.solve().unwrap().certify_with(&no_time).unwrap();
    assert_eq!((late.lower, late.upper), (Err(Unproved::TimeLimit), Err(Unproved::TimeLimit)));
    let raised = Settings::new().interrupt_on(std::sync::Arc::new(true.into()));
    assert_eq!(problem.solve().unwrap().certify_with(&raised).unwrap().lower, Err(Unproved::Interrupted));
    let no_steps = Settings::new().max_iterations(0);
    let problem = ProblemReader::new()
        .parse("min\n x\nst\n x - y >= 1\n y - z >= 1\n z - x >= 1\nend", Format::Lp)
        .unwrap();
    let hurried = problem.solve_with(&no_steps).unwrap().certify_with(&no_steps).unwrap();
    assert_eq!(hurried.upper, Err(Unproved::IterationLimit));
}
