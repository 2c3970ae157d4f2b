//! False witnesses, which no search would offer.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::affine::Affine;
use super::cones::holds;
use super::definite::{is_dense_semidefinite, is_semidefinite, least_singular_value, leaves_dominant};
use super::exact::Elimination;
use super::existence::Enclosure;
use super::expand::Expander;
use super::{
    Certificate, Enclosed, Proof, RankWitness, Reading, System, Unproved, Witness, has_nonnegative_rest,
    signed_weights,
};
use crate::cone::{Cone, Space};
use crate::interval::Interval;
use crate::kernel::{Dataset, Gram, Linear};
use crate::linalg::{Sparse, Threads};
use crate::model::atom::Function;
use crate::model::expr::Op;
use crate::model::expr::functions::{constant, cumulative_sum, hstack, quad_form, square, sum, times};
use crate::model::{Expr, Point, Problem, Relation, Sign, ToExpr};

const INFINITY: f64 = f64::INFINITY;

fn matrix<const N: usize>(rows: &[[f64; N]]) -> Affine {
    let entries = rows.iter().enumerate().flat_map(|(i, row)| (0..N).map(move |j| (i, j, row[j].into())));
    Affine::new(N, entries, vec![Interval::ZERO; rows.len()])
}

/// With no root, which serves where the scaled rows are nearly orthogonal.
fn rank(independent: &[usize], dependent: &[usize], basis: &[usize]) -> RankWitness {
    RankWitness {
        independent: independent.iter().map(|&i| (i, 1.0)).collect(),
        root: Sparse::zeros(0, independent.len()),
        dependent: dependent.to_vec(),
        basis: basis.to_vec(),
    }
}

/// Whether the witness proves that these rows equal `values` at some point with no negative entry.
fn accepts(rows: &[[f64; 2]], values: &[f64], point: [f64; 2], rank: RankWitness) -> bool {
    let bounds = [[0.0, INFINITY]; 2].into_iter().chain(values.iter().map(|&value| [value; 2])).collect();
    let witness =
        Witness { point: point.map(|x| [x, 0.0]).into(), values: values.to_vec(), units: vec![1.0; 2], rank };
    System { rows: matrix(rows), bounds, cones: Vec::new() }.enclose(&witness).is_some()
}

#[test]
fn a_residual_must_fit_in_the_slack_that_is_left() {
    let accepts = |value: f64, point: [f64; 2]| accepts(&[[1.0, 1.0]], &[value], point, rank(&[0], &[], &[]));
    assert!(accepts(0.3, [0.1, 0.2]));
    assert!(!accepts(-1e-300, [0.0, 0.0]));
    assert!(!accepts(1.0, [1.0, -1e-300]));
    assert!(!accepts(1.0, [f64::NAN, 0.5]));
}

#[test]
fn a_small_row_needs_a_long_step() {
    assert!(!accepts(&[[1e-3, 1e-3]], &[-1e-5], [1e-3, 1e-3], rank(&[0], &[], &[])));
}

#[test]
fn a_dependent_row_must_follow_exactly() {
    let (rows, point) = ([[1.0, 1.0], [3.0, 3.0]], [0.25, 0.3]);
    assert!(accepts(&rows, &[0.5, 1.5], point, rank(&[0], &[1], &[0])));
    assert!(!accepts(&rows, &[0.5, 1.5_f64.next_up()], point, rank(&[0], &[1], &[0])));
    assert!(!accepts(&[[1.0, 1.0], [3.0, 3.0_f64.next_up()]], &[0.5, 1.5], point, rank(&[0], &[1], &[0])));
    // Nor may it be left out, called independent, or follow from itself.
    for claim in [rank(&[0], &[], &[]), rank(&[0, 1], &[], &[]), rank(&[0], &[1], &[1])] {
        assert!(!accepts(&rows, &[0.5, 1.5_f64.next_up()], point, claim));
    }
}

#[test]
fn a_matrix_that_misses_by_one_digit_is_not_semidefinite() {
    for (corner, is_so) in [(9.0, true), (9.0_f64.next_down(), false)] {
        let rows = [[1.0, 3.0], [3.0, corner]];
        assert_eq!(is_semidefinite(&matrix(&rows), &|_| Some(rank(&[0], &[1], &[0]))), is_so);
        assert!(!is_semidefinite(&matrix(&rows), &|_| Some(rank(&[0], &[], &[]))));
        assert!(!is_dense_semidefinite(2, |i, j| rows[i][j].into()));
    }
    assert!(is_dense_semidefinite(3, |i, j| [[1.0, 0.0, 0.0], [0.0; 3], [3.0, 0.0, 9.000001]][i][j].into()));
}

#[test]
fn a_point_just_outside_a_cone_is_rejected() {
    let e = std::f64::consts::E;
    // On the boundary to the last digit or so, with the entry that takes it inside by rising.
    let boundaries = [
        (Cone::SecondOrder(3), Space::Primal, [5.0, 3.0, -4.0], 0),
        (Cone::Semidefinite(2), Space::Dual, [1.0, std::f64::consts::SQRT_2, 1.0], 2),
        (Cone::Exponential, Space::Primal, [2.0, 2.0, 2.0 * e], 2),
        (Cone::Exponential, Space::Dual, [-1.0, -2.0, e], 2),
        (Cone::Power(0.25), Space::Primal, [16.0, 1.0, -2.0], 1),
        (Cone::Power(0.25), Space::Dual, [4.0, 0.75, 2.0], 1),
    ];
    for (cone, space, mut point, entry) in boundaries {
        point[entry] = point[entry].next_down();
        assert!(!holds(cone, space, &point.map(Interval::from)), "{cone}");
        point[entry] += 1e-10;
        assert!(holds(cone, space, &point.map(Interval::from)), "{cone}");
    }
}

#[test]
fn a_solution_of_one_system_does_not_serve_for_another() {
    let system = |value: f64| System {
        rows: matrix(&[[1.0]]),
        bounds: vec![[0.0, INFINITY], [value; 2]],
        cones: Vec::new(),
    };
    let witness =
        Witness { point: vec![[1.0, 0.0]], values: vec![1.0], units: vec![1.0], rank: rank(&[0], &[], &[]) };
    let solvable: &'static System = Box::leak(Box::new(system(1.0)));
    assert!(solvable.solved_by(&|own| own.enclose(&witness)).is_some());
    assert!(system(-1.0).solved_by(&|_| solvable.enclose(&witness)).is_none());
}

fn intervals(middle: &DMatrix<f64>, radius: f64) -> Affine {
    let (rows, columns) = middle.shape();
    let entry = |k: usize| (k % rows, k / rows, Interval::within(radius) + middle[k]);
    Affine::new(columns, (0..middle.len()).map(entry), vec![Interval::ZERO; rows])
}

/// `Lᵀ` for the positive definite `matrix − shift·I`.
fn root(matrix: &DMatrix<f64>, shift: f64) -> Sparse {
    let n = matrix.nrows();
    let upper = (matrix - DMatrix::identity(n, n) * shift).cholesky().unwrap().l().transpose();
    Sparse::from_dense(faer::MatRef::from_column_major_slice(upper.as_slice(), n, n))
}

#[test]
fn no_root_proves_more_than_the_least_singular_value() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let mut draw = || DMatrix::from_fn(3, 4, |_, _| 4.0 * random.f64() - 2.0);
        let (rows, other) = (draw(), draw());
        let (gram, least) = (&rows * rows.transpose(), rows.singular_values().min());
        let honest = root(&gram, 0.81 * least * least);
        let proved = least_singular_value(&intervals(&rows, 0.0), &honest).unwrap();
        assert!((proved - 0.9 * least).abs() < 1e-6, "{proved} {least}");
        // Within these intervals is a matrix of a lower rank.
        assert_eq!(least_singular_value(&intervals(&rows, least), &honest), None);
        for size in [1e-3, 0.1, 1.0] {
            let near = &rows + size * &other;
            let false_root = root(&(&near * near.transpose()), 0.9 * near.singular_values().min().powi(2));
            assert!(
                least_singular_value(&intervals(&rows, 0.0), &false_root)
                    .is_none_or(|proved| proved <= least)
            );
        }
    }
}

#[test]
fn dependent_rows_are_not_proved_independent_by_rounding() {
    assert_eq!(least_singular_value(&matrix(&[[0.0]]), &Sparse::zeros(0, 1)), None);
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        // The products of these whole numbers round, and the third row is exactly the sum of the others.
        let mut rows = DMatrix::from_fn(3, 5, |_, _| f64::from(random.i32(..)));
        rows.set_row(2, &(rows.row(0) + rows.row(1)));
        let gram = &rows * rows.transpose();
        let shifts = (0..8).map(|k| f64::from(k) * 512.0);
        for shift in shifts.filter(|&shift| (&gram - DMatrix::identity(3, 3) * shift).cholesky().is_some()) {
            assert_eq!(least_singular_value(&intervals(&rows, 0.0), &root(&gram, shift)), None);
        }
    }
}

#[test]
fn every_matrix_within_the_intervals_must_be_semidefinite() {
    // The least eigenvalue is 0.1, and falls by twice the radius at the worst.
    let middle = DMatrix::from_row_slice(3, 3, &[1.0, 0.9, 0.9, 0.9, 1.0, 0.9, 0.9, 0.9, 1.0]);
    let witness = RankWitness { root: root(&middle, 0.09), ..rank(&[0, 1, 2], &[], &[]) };
    for (radius, is_so) in [(0.001, true), (0.051, false), (0.3, false)] {
        assert_eq!(is_semidefinite(&intervals(&middle, radius), &|_| Some(witness.clone())), is_so);
        for unit in [1e-6, 1.0, 1e6] {
            assert_eq!(
                is_dense_semidefinite(3, |i, j| (Interval::within(radius) + middle[(i, j)]) * unit),
                is_so
            );
        }
    }
    for rows in [
        [[0.0, 1.0], [1.0, 5.0]],
        [[-1.0, 0.0], [0.0, 1.0]],
        [[1.0, -2.0], [-2.0, 1.0]],
        [[5.0, 2.0], [2.0, 0.5]],
        [[1e-300, 2e-300], [2e-300, 1e-300]],
    ] {
        assert!(!is_dense_semidefinite(2, |i, j| rows[i][j].into()));
        for claim in [
            rank(&[0, 1], &[], &[]),
            rank(&[1], &[0], &[1]),
            rank(&[1], &[0], &[0]),
            rank(&[], &[0, 1], &[0, 1]),
        ] {
            assert!(!is_semidefinite(&matrix(&rows), &|_| Some(claim.clone())));
        }
    }
}

#[test]
fn a_face_of_a_cone_needs_its_signs() {
    let cases = [
        (Cone::Exponential, Space::Primal, [-1.0, 0.0, 0.0], true),
        (Cone::Exponential, Space::Primal, [1e-300, 0.0, 1.0], false),
        (Cone::Exponential, Space::Primal, [-1.0, 0.0, -1e-300], false),
        (Cone::Exponential, Space::Primal, [1.0, -1.0, 1.0], false),
        (Cone::Exponential, Space::Dual, [0.0, 1.0, 0.0], true),
        (Cone::Exponential, Space::Dual, [0.0, -1.0, 1.0], false),
        (Cone::Power(0.5), Space::Primal, [0.0, 1.0, 0.0], true),
        (Cone::Power(0.5), Space::Primal, [-1.0, 1.0, 0.0], false),
        (Cone::Power(0.5), Space::Primal, [1.0, -1.0, 0.0], false),
        (Cone::Power(0.5), Space::Primal, [0.0, 1.0, 1e-300], false),
        (Cone::SecondOrder(3), Space::Primal, [0.1, 0.0, -0.1], true),
        (Cone::SecondOrder(3), Space::Primal, [0.1, 0.0, -0.2], false),
    ];
    for (cone, space, point, is_inside) in cases {
        assert_eq!(holds(cone, space, &point.map(Interval::from)), is_inside, "{cone} {point:?}");
    }
}

/// Nothing is proved yet of minimising `objective` over two variables in `[0, upper]` whose sum is at least `floor`.
fn proof(objective: impl Fn(Expr) -> Expr, upper: f64, floor: f64) -> Proof {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.set_bounds(x, 0.0, upper);
    problem.minimize(objective(x.to_expr()));
    problem.constrain("floor", Relation::at_least(sum(x), floor));
    Proof::new(Enclosed::new(problem.checked().unwrap(), &[], &|_| None).unwrap())
}

/// A search that offers one point, whatever the system.
fn offering(point: &[f64]) -> impl for<'s> Fn(&'s System) -> Option<Enclosure<'s>> {
    move |system| {
        system.enclose(&Witness {
            point: point.iter().map(|&x| [x, 0.0]).collect(),
            values: vec![0.0; system.rows.rows()],
            units: vec![1.0; point.len()],
            rank: rank(&[], &[], &[]),
        })
    }
}

#[test]
fn poor_witnesses_give_their_own_bounds_and_never_replace_better_ones() {
    // With the multiplier z and the tangent at u, the Lagrangian is Σ(2uᵢ(xᵢ + 1) − uᵢ²) + 7 + z(3 − Σx) on [0, 4]².
    let mut proof = proof(|x| sum(square(x + 1.0)) + 7.0, 4.0, 3.0);
    let steps: [(&[f64], &[f64], _); 3] = [
        (&[3.0, 1.0, 3.0], &[4.0, 0.5], (10.0, 34.25)),
        (&[0.0, 0.0, 0.0], &[4.0, 4.0], (10.0, 34.25)),
        (&[5.0, 2.5, 2.5], &[1.5, 1.5], (19.5, 19.5)),
    ];
    for (dual, primal, (lower, upper)) in steps {
        proof.try_lower(&[], &[], &offering(dual));
        proof.try_upper(&[], &[], &offering(primal));
        assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(lower), &Ok(upper)));
        assert_eq!(proof.best().gap(), upper - lower);
    }
}

#[test]
fn a_witness_of_the_wrong_sign_or_for_a_concave_objective_gives_no_lower_bound() {
    for multiplier in [-1.0, 1.5] {
        let mut linear = proof(sum, INFINITY, 3.0);
        linear.try_lower(&[], &[], &offering(&[multiplier]));
        assert_eq!(linear.best().lower, Err(Unproved::Multipliers));
    }
    let objectives: [fn(Expr) -> Expr; 3] =
        [|x| -sum(square(x)), |x| x.at(0) * x.at(1), |x| square(x.at(0)) - square(x.at(1))];
    for objective in objectives {
        let mut concave = proof(objective, 4.0, 3.0);
        concave.try_lower(&[], &[], &offering(&[0.0; 3]));
        assert_eq!(concave.best().lower, Err(Unproved::Convexity));
    }
}

#[test]
fn a_ray_must_show_a_strict_contradiction() {
    for (upper, floor, is_infeasible) in
        [(1.0, 2.0, false), (0.0, 0.0, false), (1.0, 2.0_f64.next_up(), true)]
    {
        let mut proof = proof(|x| sum(x) + 5.0, upper, floor);
        proof.try_infeasible(&[], &offering(&[1.0]));
        assert_eq!(
            (proof.best().proves_infeasible(), proof.best().proves_unbounded()),
            (is_infeasible, false)
        );
    }
}

#[test]
fn a_direction_must_descend_from_a_feasible_point_and_meet_nothing() {
    let is_unbounded = |objective: fn(Expr) -> Expr, upper: f64, point: [f64; 2], direction: [f64; 2]| {
        let mut proof = proof(objective, upper, 3.0);
        proof.try_upper(&[], &[], &offering(&point));
        proof.try_unbounded(&offering(&direction));
        proof.best().proves_unbounded()
    };
    let (linear, feasible) = (|x: Expr| 2.0 * x.at(1) - 2.0 * x.at(0), [2.0, 2.0]);
    assert!(is_unbounded(linear, INFINITY, feasible, [1.0, 0.5]));
    assert!(!is_unbounded(linear, INFINITY, [1.0, 1.0], [1.0, 0.5]));
    assert!(!is_unbounded(linear, 1e300, feasible, [1.0, 0.5]));
    assert!(!is_unbounded(|x| 1e-200 * square(x.at(0)) - x.at(0), INFINITY, feasible, [1.0, 0.0]));
    for direction in [[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [2.0, -1.0]] {
        assert!(!is_unbounded(linear, INFINITY, feasible, direction), "{direction:?}");
    }
}

#[test]
fn a_sum_of_certificates_rounds_outwards() {
    let total = Certificate::exactly(1.0).plus(&Certificate::exactly(1e-20));
    assert_eq!((total.lower, total.upper), (Ok(1.0), Ok(1.0_f64.next_up())));
    let one_sided = Certificate::exactly(INFINITY).plus(&Certificate::exactly(-INFINITY));
    assert!(!one_sided.proves_infeasible() && !one_sided.proves_unbounded());
}

#[test]
fn a_rest_is_nonnegative_only_without_variables_or_a_negative_constant() {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    for (rest, is_so) in [(1.0.to_expr(), true), ((-1e-300).to_expr(), false), (x + 1.0, false)] {
        assert_eq!(has_nonnegative_rest(problem.model(), &(square(x) + rest)), Ok(is_so));
    }
}

#[test]
fn a_weight_that_may_have_either_sign_has_none() {
    let mut problem = Problem::new();
    let (term, tiny) = (square(problem.scalar("x")), problem.parameter("p", 1e-200, Sign::Any));
    let sign = |expr: Expr| signed_weights(problem.model(), &expr).map(|terms| terms[0].1[0].value);
    assert_eq!([sign(2.0 * &term), sign(-2.0 * &term), sign(&term - &term)], [Ok(1.0), Ok(-1.0), Ok(0.0)]);
    for factor in [1.0, -1.0] {
        assert!(sign(factor * (&term / 3.0 * 3.0 - &term)).is_err());
        // The square underflows, so its enclosure ends at zero.
        assert!(sign(factor * (square(tiny) * &term)).is_err());
    }
}

#[test]
fn a_false_cholesky_factor_proves_nothing() {
    let dense = |rows: [[f64; 2]; 2]| faer::Mat::from_fn(2, 2, |i, j| rows[i][j]);
    let proves = |middle, radius: f64, root| leaves_dominant(&dense(middle), vec![radius; 2], &dense(root));
    let (root, singular) = ([[1.0, 0.0], [2.0, 0.0]], [[1.0, 2.0], [2.0, 4.0]]);
    assert!(proves([[1.5, 2.0], [2.0, 4.5]], 0.25, root));
    assert!(!proves([[1.5, 2.0], [2.0, 4.5]], 0.75, root));
    assert!(!proves([[1.5, -2.0], [-2.0, 2.5]], 0.0, root));
    assert!(!proves([[1.5, 3.0], [3.0, 4.5]], 0.0, root));
    assert!(!proves(singular, 0.0, [[3.0, 0.0], [0.0, 3.0]]));
    assert!(!proves([[1e-300, 2e-300], [2e-300, 1e-300]], 0.0, [[0.0; 2]; 2]));
    // What is left must be more than the product's rounding could hide.
    assert!(!proves([[1.0 + 16.0 * f64::EPSILON, 2.0], [2.0, 4.0 + 16.0 * f64::EPSILON]], 0.0, root));
    let witness = RankWitness {
        root: Sparse::from_triplets(1, 2, &[(0, 0, 1.0), (0, 1, 2.0)]),
        ..rank(&[0, 1], &[], &[])
    };
    for (excess, is_proved) in [(f64::EPSILON, false), (1e-12, true)] {
        let rows = [[1.0 + 16.0 * excess, 2.0], [2.0, 4.0 + 36.0 * excess]];
        assert_eq!(is_semidefinite(&matrix(&rows), &|_| Some(witness.clone())), is_proved);
    }
}

#[test]
fn elimination_finds_the_exact_value_of_a_combination_with_a_held_column() {
    // The last row is 2·first − 3·second + third, plus 5 times the last column, which is held at 1.25.
    let rows =
        matrix(&[[1.0, 2.0, 0.0, 1.0], [0.0, 1.0, 3.0, 2.0], [4.0, 0.0, 1.0, 0.0], [6.0, 1.0, -8.0, 1.0]]);
    let held = |j: usize| (j == 3).then_some([1.0, 0.25]);
    let elimination = Elimination { rows: &rows, held: &held, value: &|i| [7.0, 2.0, 3.0][i] };
    let value = &elimination.values(&[0, 1, 2], &[3]).unwrap()[0];
    assert_eq!(value.within([-INFINITY, INFINITY]), Some(17.25.into()));
    assert_eq!([value.within([17.5, INFINITY]), value.within([-INFINITY, 17.0])], [None; 2]);
    assert!(elimination.values(&[0, 1], &[3]).is_none());

    let thirds = Elimination { rows: &matrix(&[[3.0], [1.0]]), held: &|_| None, value: &|_| 1.0 };
    let third = thirds.values(&[0], &[1]).unwrap()[0].within([0.0, 1.0]).unwrap();
    assert!(third.low() <= 1.0 / 3.0 && 1.0 / 3.0 < third.high());
}

/// With small whole numbers the model's own evaluation is exact too, and shares no code with the enclosure's.
#[test]
fn every_linear_operation_is_enclosed_as_the_model_evaluates_it() {
    let mut problem = Problem::new();
    let (t, x) = (problem.scalar("t"), problem.matrix("X", 3, 2).to_expr());
    let numbers = |rows: usize, columns: usize| {
        DMatrix::from_fn(rows, columns, |i, j| (2 + i * i + 5 * j + i * j) as f64)
    };
    let sparse = |dense: &DMatrix<f64>| nalgebra_sparse::CscMatrix::from(dense).to_expr();
    let (wide, tall, square_data) = (numbers(4, 3), numbers(2, 5), numbers(3, 3));
    let v = constant("v", [1.0, 2.0, 4.0]);
    let exprs = [
        cumulative_sum(&x),
        x.accumulated(true),
        &wide * &x,
        &x * &tall,
        3.0 * (sparse(&wide) * &x),
        &x * sparse(&tall),
        times(numbers(3, 2), &x).transpose() + t,
        hstack([x.column(1), 2.0 * x.column(0)]) - sum(&x),
        x.column(0) / &v + square(&v) + quad_form(&v, &square_data) + quad_form(&v, sparse(&square_data)),
    ];
    let entries = [3.0, -1.0, 2.0, 7.0, -4.0, 5.0, 11.0];
    let point = Point::from_columns(&problem, entries.to_vec());
    for (k, expr) in exprs.iter().enumerate() {
        let enclosed =
            Expander::new(problem.model()).affine(expr).unwrap().values(&entries.map(Interval::from));
        assert_eq!(
            enclosed,
            Vec::from_iter(point.evaluate(expr).unwrap().iter().map(|&value| value.into())),
            "{k}"
        );
    }
    for data in [square_data.to_expr(), sparse(&square_data)] {
        let part = Expander::new(problem.model()).symmetric_part(&(3.0 * data), 2.0.into()).unwrap();
        assert_eq!(part.entries().count(), 9);
        assert!(
            part.entries()
                .all(|(i, j, value)| value == (3.0 * (square_data[(i, j)] + square_data[(j, i)])).into())
        );
    }
}

#[test]
fn the_rounding_of_a_repeated_entry_stays_with_that_entry() {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3).to_expr();
    let data = Expr::from_triplets(3, 3, &[(0, 0, 2.0), (1, 2, 1.0), (1, 2, 1e-20)]);
    let mut expander = Expander::new(problem.model());
    let values = expander.values(&data).unwrap();
    assert!((0..9).all(|k| values[k].exact().is_some() == (k != 7)) && values[7].high() > 1.0);
    let product = expander.affine(&(3.0 * (&data * &x))).unwrap();
    let part = expander.symmetric_part(&data, 6.0.into()).unwrap();
    for map in [product, part] {
        assert!(map.row(1).all(|(j, value)| j == 2 && value.high() > 3.0 && value.radius() < 1e-14));
    }
}

#[test]
fn a_readers_rounding_widens_the_rows_and_the_objective() {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(2.0 * x + 4.0);
    problem.constrain("floor", Relation::at_least(x + 1.0, 3.0));
    problem.edit().rounding = 0.25;
    let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
    proof.try_upper(&[], &[], &offering(&[2.9]));
    assert_eq!(proof.best().upper, Err(Unproved::Point));
    proof.try_upper(&[], &[], &offering(&[3.0]));
    assert_eq!(proof.best().upper, Ok(12.5));
}

#[test]
fn an_objective_that_is_convex_only_in_total_keeps_its_value() {
    // This is x₀² − 4x₀ + x₀x₁ + x₁² − 7, whose least value where x ≥ 0 is −11.
    let objective = |x: Expr| {
        2.0 * square(x.at(0) + 1.0) - square(x.at(0) + 3.0) + (x.at(0) + x.at(1)) * x.at(1) - 2.0 * x.at(0)
    };
    let mut proof = proof(objective, INFINITY, 0.0);
    proof.try_upper(&[], &[], &offering(&[3.0, 2.0]));
    proof.try_lower(&[], &[], &offering(&[0.0, 2.0, 0.0]));
    assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(-11.0), &Ok(0.0)));
}

/// Its feature vectors are the numbers 1 and 2.
fn two_points() -> (Dataset<crate::kernel::Sample>, Gram) {
    let points = Dataset::from_rows([[1.0], [2.0]]).unwrap();
    let gram = Gram::sharing(Arc::new(Linear), &points);
    (points, gram)
}

#[test]
fn a_reading_of_one_feature_vector_bounds_the_norm_of_any_other() {
    let (_, gram) = two_points();
    let reading = Reading::new(&gram, &[3.0, 1.0], Threads::All);
    // The bound is attained where the entries of d − 3β have one sign.
    for (d, bound) in [([9.0, 3.0], 225.0), ([12.0, 5.0], 484.0), ([2.0, 1.0], 16.0), ([12.0, 1.0], 244.0)] {
        let (found, is_near) = reading.bound(&gram, &d.map(Interval::from), 3.0);
        assert!((bound..bound + 1e-9).contains(&found.high()) && is_near == (d == [9.0, 3.0]), "{found:?}");
    }
}

#[test]
fn a_feature_vector_is_bounded_at_its_stretched_reading_and_only_under_a_positive_weight() {
    let (points, gram) = two_points();
    let bounds = |weight: f64| {
        let mut problem = Problem::new();
        let w = problem.feature_vector("w", Linear);
        problem.minimize(weight * w.norm_squared() + 2.0 * sum(w.at(&points)));
        let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
        let readings = proof.program().read(&[3.0, 1.0], Threads::All);
        proof.try_upper(&[], &readings, &offering(&[3.0, 0.0]));
        proof.try_lower(&[], &readings, &offering(&[]));
        (proof.best().lower.clone(), proof.best().upper.clone())
    };
    // The objective is weight·w² + 6w, and the point is w = 3·5.
    let (lower, upper) = bounds(4.0);
    assert!(
        (-2.25 - 1e-9..=-2.25).contains(&lower.unwrap()) && (990.0..990.0 + 1e-9).contains(&upper.unwrap())
    );
    assert_eq!(bounds(0.0).0, Err(Unproved::Multipliers));
    assert_eq!(bounds(-1.0), (Err(Unproved::Convexity), Err(Unproved::Convexity)));
    assert_eq!(
        proof(|x| -quad_form(x, &gram), 4.0, 3.0).program().confirm_convex(),
        Err(Unproved::Convexity)
    );
}

#[test]
fn each_product_of_an_objective_pairs_its_own_factors() {
    let mut proof = proof(|x| sum(times(&x, &x + 1.0)) + sum(times(&x + 2.0, 2.0 * &x - 1.0)), 4.0, 3.0);
    proof.try_upper(&[], &[], &offering(&[3.0, 2.0]));
    assert_eq!(proof.best().upper, Ok(55.0));
}

#[test]
fn each_list_of_points_has_its_own_columns() {
    let mut problem = Problem::new();
    let (_, w) = (problem.vector("x", 3), problem.feature_vector("w", Linear));
    let later = w.at(&Dataset::from_rows([[5.0]]).unwrap());
    problem.minimize(sum(w.at(&two_points().0)));
    problem.constrain("later", Relation::at_most(&later, 1.0));
    let row = Expander::new(problem.model()).affine(&later).unwrap();
    assert_eq!(Vec::from_iter(row.row(0)), [(5, Interval::ONE)]);
}

#[test]
fn a_function_counts_with_its_weight_from_both_sides() {
    // Over (x, u, t), minimise t subject to u = x and 4u² ≤ t, whose tangent at 2 is 16u − 16 ≤ t.
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.set_bounds(x, 1.5, 5.0);
    let call = Function::convex("square", 1, |u| u[0] * u[0]).unwrap().at(x);
    let Op::Atom(atom, operands) = call.op() else { panic!("a call is an atom") };
    let t = atom.conic_form(&mut problem, operands);
    problem.minimize(t);
    problem.edit().epigraphs[0].weight = 4.0;

    let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
    proof.try_upper(&[vec![]], &[], &offering(&[2.0, 2.0, 15.0]));
    assert_eq!(proof.best().upper, Err(Unproved::Point));
    proof.try_upper(&[vec![]], &[], &offering(&[2.0, 2.0, 16.0]));
    proof.try_lower(&[vec![vec![2.0]]], &[], &offering(&[16.0, 0.0, -1.0]));
    assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(8.0), &Ok(16.0)));
}
