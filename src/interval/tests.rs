use dashu_ratio::RBig;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Interval, Precise};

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
