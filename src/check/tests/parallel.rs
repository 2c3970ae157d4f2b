use super::*;
use crate::check::has_nearly_parallel_lines;

/// The last line is the costs.
fn has_near(lines: [[f64; 3]; 3]) -> bool {
    let [first, second, costs] = lines;
    has_nearly_parallel_lines(&minimise(&costs).row(0.0, &first, INF).row(0.0, &second, INF).qp)
}

#[test]
fn rows_columns_and_costs_are_near_in_any_units() {
    for factor in [-4.0, 0.3] {
        let lines =
            |tilt: f64| [[1.0, 2.0, 3.0], [1.0, 2.0 + tilt, 3.0].map(|a| factor * a), [5.0, -7.0, 1.0]];
        for arrange in [
            |lines| lines,
            |[a, b, c]: [[f64; 3]; 3]| [a, c, b],
            |[a, b, c]: [[f64; 3]; 3]| [0, 1, 2].map(|j| [a[j], b[j], c[j]]),
        ] {
            holds_up_to(3e-3, |tilt| has_near(arrange(lines(tilt))));
            assert!(has_near(arrange(lines(1e-14))) && !has_near(arrange(lines(0.0))));
        }
    }
}

#[test]
fn rounding_counts_only_beside_a_wide_row() {
    let beside = |second, cost| has_near([[0.1, 0.7, 0.3], second, [5.0, -7.0, cost]]);
    assert!(!beside([0.3, 2.1, 0.9], 1.0) && beside([0.3, 2.1, 0.9], 1e-5) && !beside([0.2, 1.4, 0.6], 1e-5));
    // Both quotients round to the same number.
    assert!(has_near([[1.0, 3.0, 0.0], [1.0 / 3.0, 1.0, 0.0], [5.0, -7.0, 1e-5]]));
}
