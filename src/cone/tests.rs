//! The identities that every cone and its scaling must meet.

use approx::assert_relative_eq;
use nalgebra::{DMatrix, DVector};

use super::*;

const CONES: [Cone; 7] = [
    Cone::SecondOrder(1),
    Cone::SecondOrder(3),
    Cone::SecondOrder(9),
    Cone::Exponential,
    Cone::Power(0.5),
    Cone::Power(0.1),
    Cone::Semidefinite(3),
];

fn scattered(cone: Cone, seed: f64) -> DVector<f64> {
    DVector::from_fn(cone.dimension(), |k, _| 2.0 * (seed * (k + 1) as f64 + seed * seed).sin())
}

fn inside(cone: Cone, space: Space, seed: f64) -> DVector<f64> {
    let point = scattered(cone, seed);
    let shift = cone.miss(space, point.as_slice()) + 0.3;
    point.map_with_location(|k, _, entry| entry + shift * cone.centre(k))
}

fn each_pair(test: impl Fn(Cone, DVector<f64>, DVector<f64>)) {
    for (cone, seed) in CONES.into_iter().flat_map(|cone| (1..20).map(move |seed| (cone, f64::from(seed)))) {
        test(cone, inside(cone, Space::Primal, seed), inside(cone, Space::Dual, seed + 0.5));
    }
}

fn hessian(cone: Cone, scaling: &dyn Scaling) -> DMatrix<f64> {
    let (n, mut matrix) = (cone.dimension(), DMatrix::zeros(cone.dimension(), cone.dimension()));
    let identity = DMatrix::<f64>::identity(n, n);
    (0..n).for_each(|j| {
        scaling.add_product(matrix.column_mut(j).as_mut_slice(), 1.0, identity.column(j).as_slice())
    });
    matrix
}

#[test]
fn the_cones_are_dual_and_partners_meet_the_degree() {
    each_pair(|cone, s, z| {
        assert!(s.dot(&z) > 0.0, "{cone}");
        let mut partner = z.clone();
        cone.write_partner(partner.as_mut_slice(), s.as_slice(), 2.0);
        assert_eq!(cone.miss(Space::Dual, partner.as_slice()), 0.0);
        assert_relative_eq!(s.dot(&partner), 2.0 * cone.degree() as f64, max_relative = 1e-10);
        let centre = DVector::from_fn(cone.dimension(), |k, _| cone.centre(k));
        cone.write_partner(partner.as_mut_slice(), centre.as_slice(), 1.0);
        assert_relative_eq!(partner, centre, epsilon = 1e-12);
    });
}

#[test]
fn the_dual_map_takes_the_dual_cone_onto_the_cone() {
    for (cone, seed) in CONES.into_iter().flat_map(|cone| (1..40).map(move |seed| (cone, f64::from(seed)))) {
        let point = scattered(cone, seed);
        let row =
            |terms: Vec<(usize, f64)>| terms.iter().map(|&(k, divisor)| point[k] / divisor).sum::<f64>();
        let image = cone.dual_map().map_or(point.as_slice().to_vec(), |map| map.map(row).to_vec());
        assert_eq!(cone.holds(Space::Dual, point.as_slice()), cone.holds(Space::Primal, &image), "{cone}");
    }
}

#[test]
fn the_longest_step_ends_at_the_boundary() {
    each_pair(|cone, s, z| {
        let mut scaling = cone.scaling(Threads::All);
        scaling.update(s.as_slice(), z.as_slice());
        for (space, point) in [(Space::Primal, s), (Space::Dual, z)] {
            let direction = scattered(cone, point[0]) - &point;
            let longest = scaling.step_to_boundary(space, point.as_slice(), direction.as_slice(), 50.0);
            assert_eq!(cone.miss(space, (&point + 0.999 * longest * &direction).as_slice()), 0.0);
            assert!(
                longest == 50.0 || cone.miss(space, (&point + 1.01 * longest * &direction).as_slice()) > 0.0,
                "{cone}"
            );
        }
    });
}

#[test]
fn a_scaling_is_definite_takes_z_to_s_and_matches_its_entries() {
    each_pair(|cone, s, z| {
        let (n, mut scaling) = (cone.dimension(), cone.scaling(Threads::All));
        scaling.update(s.as_slice(), z.as_slice());
        let h = hessian(cone, &*scaling);
        assert!(h.clone().cholesky().is_some(), "{cone}");
        assert_relative_eq!(&h * &z, s, epsilon = 1e-9);
        for (vector, value) in scaling.spectrum().into_iter().flat_map(Spectrum::pairs) {
            let vector = DVector::from_column_slice(vector);
            assert_relative_eq!(&h * &vector, value * &vector, epsilon = 1e-9);
            assert_relative_eq!(vector.norm(), 1.0, epsilon = 1e-13);
        }
        let mut block = DMatrix::zeros(n + scaling.extra_rows(), n + scaling.extra_rows());
        scaling.entries(&mut |i, j, value| (block[(i, j)], block[(j, i)]) = (value, value));
        let eliminated = block.try_inverse().unwrap().view((0, 0), (n, n)).try_inverse().unwrap();
        assert_relative_eq!(eliminated, -h, epsilon = 1e-8);
    });
}

#[test]
fn a_point_splits_into_its_projections_on_the_cone_and_its_polar() {
    let stretches = [
        [1.0, 1.0, 1.0],
        [1e-6, 1.0, 1.0],
        [1.0, 1e-6, 1.0],
        [1.0, 1.0, 1e-6],
        [0.0, 1e4, 1.0],
        [1.0, 0.0, 1.0],
        [1.0, 1.0, 0.0],
    ];
    each_pair(|cone, s, z| {
        for (stretch, seed) in stretches.iter().flat_map(|stretch| [(stretch, s[0]), (stretch, z[0])]) {
            let point = scattered(cone, seed).map_with_location(|k, _, entry| entry * stretch[k % 3]);
            let mut near = point.clone();
            cone.project(near.as_mut_slice());
            let (rest, rounding) = (&near - &point, 1e-9 * point.norm());
            assert!(cone.miss(Space::Primal, near.as_slice()) <= rounding, "{cone}: {point}");
            assert!(cone.miss(Space::Dual, rest.as_slice()) <= rounding, "{cone}: {point}");
            assert!(near.dot(&rest).abs() <= rounding * point.norm(), "{cone}: {point}");
        }
        assert_eq!(cone.distance(s.as_slice()), 0.0);
    });
}

/// The partner is minus the barrier's gradient, and on the central path `H` is the inverse of its Hessian.
#[test]
fn the_scaling_matches_the_differences_of_the_partner() {
    each_pair(|cone, s, _| {
        let partner = |s: &DVector<f64>| {
            let mut z = s.clone();
            cone.write_partner(z.as_mut_slice(), s.as_slice(), 1.0);
            z
        };
        let (step, mut scaling) = (1e-6 * scattered(cone, s[0]), cone.scaling(Threads::All));
        scaling.update(s.as_slice(), partner(&s).as_slice());
        let difference = (partner(&(&s - &step)) - partner(&(&s + &step))) / 2.0;
        assert_relative_eq!(hessian(cone, &*scaling) * difference, step, epsilon = 1e-11);
    });
}

#[test]
fn on_the_central_path_nothing_needs_to_change() {
    each_pair(|cone, s, mut z| {
        cone.write_partner(z.as_mut_slice(), s.as_slice(), 0.7);
        let mut scaling = cone.scaling(Threads::All);
        scaling.update(s.as_slice(), z.as_slice());
        scaling.aim(z.as_mut_slice(), s.as_slice(), 0.7, None);
        assert!(z.norm() < 1e-9, "{cone}: {z}");
    });
}

#[test]
fn rounding_and_overflow_put_no_point_surely_inside() {
    // 2.39·exp(0.91/2.39) is just above the last entry.
    assert!(!Cone::Exponential.surely_holds(Space::Primal, &[0.91, 2.39, 3.497_493_272_429_636]));
    assert!(Cone::Exponential.surely_holds(Space::Primal, &[0.91, 2.39, 3.497_493_273]));
    assert!(!Cone::Exponential.surely_holds(Space::Primal, &[1e-3, 1e-309, 1.0]));
    assert!(!Cone::Exponential.holds_within(&[1e-3, 1e-309, 1.0], |_| 0.0));
    assert!(!Cone::Exponential.surely_holds(Space::Dual, &[-1e-309, -1.0, 1.0]));
    assert!(!Cone::Power(0.5).surely_holds(Space::Primal, &[2.0, 8.0, 4.0_f64.next_down()]));
    assert!(Cone::Power(0.5).surely_holds(Space::Primal, &[2.0, 8.0, 3.999_999]));
}

#[test]
fn a_shift_found_by_factoring_is_enough_and_nearly_the_least() {
    let cone = Cone::Semidefinite(70);
    let point = scattered(cone, 0.3);
    let least = semidefinite::least_shift(point.as_slice());
    for (miss, margin) in [(least, 1.02), (1e-3, 2.02), (1e-9, 2.02)] {
        let moved =
            Vec::from_iter(point.iter().enumerate().map(|(k, x)| x + (least - miss) * cone.centre(k)));
        let shift = semidefinite::sufficient_shift(&moved);
        assert!((0.9999 * miss..margin * miss).contains(&shift), "{shift} for {miss}");
    }
    assert_eq!(semidefinite::sufficient_shift(&[0.0; 6]), 0.0);
}

#[test]
fn no_step_from_near_the_boundary_passes_through_the_apex() {
    let cone = Cone::SecondOrder(3);
    for seed in (1..200).map(f64::from) {
        let mut x = 1e3 * scattered(cone, seed);
        x[0] = -2e3;
        cone.keep_inside(x.as_mut_slice());
        assert!(cone.surely_holds(Space::Primal, x.as_slice()) && x[0] < (1.0 + 1e-14) * x[1].hypot(x[2]));
        let step = cone.scaling(Threads::All).step_to_boundary(
            Space::Primal,
            x.as_slice(),
            (-1.1 * &x).as_slice(),
            1.0,
        );
        assert!((0.8..=1.0 + 1e-15).contains(&(1.1 * step)), "{step}");
    }
}

/// The squares of the small entries add up to 2⁻³⁸, though each is lost beside the large one's.
#[test]
fn a_long_cone_counts_its_small_entries() {
    let mut x = vec![2.0_f64.powi(-27); 2 + (1 << 16)];
    x[..2].fill(1.0);
    assert_relative_eq!(
        Cone::SecondOrder(x.len()).miss(Space::Primal, &x),
        2.0_f64.powi(-39),
        max_relative = 2e-3
    );
}
