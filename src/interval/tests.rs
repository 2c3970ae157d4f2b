use dashu_ratio::RBig;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Ball, Interval, Precise};

fn exact(value: f64) -> RBig {
    RBig::try_from(value).unwrap()
}

fn holds(interval: Interval, value: &RBig) -> bool {
    (interval.low == f64::NEG_INFINITY || exact(interval.low) <= *value)
        && (interval.high == f64::INFINITY || *value <= exact(interval.high))
}

/// Of every size, subnormal and nearly overflowing ones included.
fn number() -> impl Strategy<Value = f64> {
    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO, -10.0..10.0, (-9..9).prop_map(f64::from)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn arithmetic_holds_the_exact_result(a in number(), b in number(), c in number(), d in number()) {
        let (left, right) = (Interval::from(a).hull(c.into()), Interval::from(b).hull(d.into()));
        for (left, right) in [(left, right), (a.into(), right), (a.into(), b.into())] {
            let (x, y) = (exact(a), exact(b));
            prop_assert!(holds(left + right, &(&x + &y)) && holds(left - right, &(&x - &y)));
            prop_assert!(holds(left * right, &(&x * &y)) && holds(left.powi(3), &(&x * &x * &x)));
            prop_assert!(b == 0.0 || holds(left / right, &(&x / &y)));
        }
        let root = Interval::from(a.abs()).sqrt();
        prop_assert!(exact(root.low.max(0.0)).sqr() <= exact(a.abs()) && exact(a.abs()) <= exact(root.high).sqr());
    }

    #[test]
    fn a_precise_sum_holds_the_exact_one(terms in prop::collection::vec([number(), number(), number()], 1..6)) {
        let (mut sum, mut total) = (Precise::default(), RBig::ZERO);
        for [factor, head, tail] in terms {
            sum.add_product(factor.into(), Precise { head, tail: tail.into() });
            total += exact(factor) * (exact(head) + exact(tail));
        }
        prop_assert!(holds(sum.interval(), &total));
    }

    #[test]
    fn a_measure_of_an_interval_holds_at_both_ends(a in number(), b in number()) {
        let both = Interval::from(a).hull(b.into());
        for end in [a, b].map(exact) {
            let size = if end < RBig::ZERO { -end.clone() } else { end.clone() };
            prop_assert!(holds(both.abs(), &size) && holds(Interval::within(both.size()), &end));
            prop_assert!(holds(both.squared(), &end.sqr()) && holds(both.powi(4), &end.sqr().sqr()));
            prop_assert!(end == RBig::ZERO || holds(both.powi(-3), &(RBig::ONE / end.cubic())));
            prop_assert!(holds(Interval::within(both.radius()), &(&end - exact(both.middle()))));
            prop_assert!([0.75, 1.25].iter().all(|&factor| holds(both.widened(0.25), &(&end * exact(factor)))));
        }
    }

    #[test]
    fn a_precise_sum_holds_for_every_factor_of_an_interval(
        start in number(), [a, b] in [number(), number()], [head, tail] in [number(), number()], floor in number()
    ) {
        let mut sum = Precise::from(Interval::around(start));
        sum.add_product(Interval::from(a).hull(b.into()), Precise::sum(head, tail));
        for factor in [a, b] {
            let total = exact(start) + exact(factor) * (exact(head) + exact(tail));
            prop_assert!(holds(sum.interval(), &total) && holds(sum.above(floor), &(total - exact(floor))));
        }
    }

    #[test]
    fn a_ball_holds_the_exact_result(factors in [number(), number(), number()]) {
        let [a, b, c] = factors;
        let product = exact(a) * exact(b) * exact(c);
        for ball in [Ball::from(a) * b * c, Ball::from(c) * (Ball::from(a) * b)] {
            prop_assert!(holds(ball.interval(), &product) && holds((ball * -1.0).interval(), &-product.clone()));
            prop_assert!(product == RBig::ZERO || holds(ball.recip().interval(), &(RBig::ONE / &product)));
            prop_assert!(!ball.value.is_finite() || (Ball::from(-1.0) * ball).radius() == ball.radius());
            prop_assert!(ball.exact().is_none_or(|value| exact(value) == product));
            prop_assert!(!ball.value.is_finite() || holds(Interval::within(ball.radius()), &(&product - exact(ball.value))));
        }
    }

    /// The library's value inside a wide interval is well within the enclosure, so its last digit does not matter.
    #[test]
    fn a_function_of_an_interval_holds_its_values_inside(x in -9.0..9.0_f64, width in 0.01..9.0_f64, share in 0.1..0.9_f64) {
        let (wide, inner) = (Interval::new(x, x + width), x + share * width);
        let ([cos, sin], [cosh, sinh]) = (wide.cos_sin(), wide.cosh_sinh());
        let pairs = [
            (wide.exp(), inner.exp()),
            (wide.abs().ln(), inner.abs().ln()),
            (wide.atan(), inner.atan()),
            (wide.tanh(), inner.tanh()),
            (wide.abs().pow(wide), inner.abs().powf(inner)),
            (Interval::norm([wide, 2.0.into()]), inner.hypot(2.0)),
            (cos, inner.cos()),
            (sin, inner.sin()),
            (cosh, inner.cosh()),
            (sinh, inner.sinh()),
        ];
        for (enclosure, value) in pairs {
            prop_assert!(enclosure.low <= value && value <= enclosure.high, "{enclosure:?} {value}");
        }
    }

    /// The series is summed in rational numbers until its terms are far below the last digit.
    #[test]
    fn the_exponential_holds_its_series(sixty_fourths in -640..640_i32) {
        let x = f64::from(sixty_fourths) / 64.0;
        let (mut term, mut sum) = (RBig::ONE, RBig::ZERO);
        for k in 1..80_u32 {
            sum += &term;
            term = term * exact(x) / RBig::from(k);
        }
        prop_assert!(holds(Interval::from(x).exp(), &sum));
    }

    #[test]
    fn elementary_functions_are_tight_around_the_librarys(x in -700.0..700.0_f64, p in -3.0..3.0_f64) {
        let (own, small) = (Interval::from(x), x / 100.0);
        let pairs = [
            (own.exp(), x.exp()),
            (own.abs().ln(), x.abs().ln()),
            (own.abs().pow(p.into()), x.abs().powf(p)),
            (own.cos_sin()[0], x.cos()),
            (own.cos_sin()[1], x.sin()),
            (own.atan(), x.atan()),
            (Interval::from(small).cosh_sinh()[1], small.sinh()),
            (Interval::from(small).tanh(), small.tanh()),
        ];
        for (enclosure, value) in pairs {
            prop_assert!(enclosure.low <= value.next_up() && value.next_down() <= enclosure.high, "{enclosure:?} {value}");
            prop_assert!(enclosure.radius() <= 1e-11 * (1.0 + value.abs()), "{enclosure:?}");
        }
    }
}

#[test]
fn exact_arithmetic_stays_exact() {
    assert_eq!(((Interval::from(3.0) * 0.25 + 1.5).sqrt() / 2.0).exact(), Some(0.75));
    assert_eq!((Interval::from(0.1) + 0.2).exact(), None);
}

#[test]
fn what_is_not_defined_is_not_known() {
    let around_zero = Interval::within(1.0);
    for result in [
        around_zero.recip(),
        around_zero.sqrt(),
        around_zero.ln(),
        around_zero.pow(0.5.into()),
        f64::NAN.into(),
    ] {
        assert!(!result.is_finite());
    }
}

#[test]
fn an_exponential_beyond_the_range_of_f64_is_bounded_on_one_side() {
    for x in [708.5, 709.9, 745.0, 1500.0, 1e300] {
        let (large, small) = (Interval::from(x).exp(), Interval::from(-x).exp());
        assert!(large.low > 1e307 && large.low < 708.1_f64.exp() && large.high == f64::INFINITY);
        assert!(small.low == 0.0 && small.high > (-708.1_f64).exp() && small.high < 1e-307);
    }
}

#[test]
fn a_wrong_guess_at_a_root_is_not_believed() {
    let root = |guess: f64| Interval::root_near(guess, |y| Interval::from(y) - 1.0);
    assert!(holds(root(1.0), &RBig::ONE) && root(1.0).radius() < 1e-12);
    for guess in [1.0 - 1e-9, 1.0 + 1e-9, f64::INFINITY, f64::NAN] {
        assert_eq!(root(guess), Interval::WHOLE);
    }
}
