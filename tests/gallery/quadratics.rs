//! Linear programs, and quadratic objectives and constraints.

use karush::prelude::*;

use super::Pair;
use super::data::*;

pub const PAIRS: &[Pair] = &[
    ("A linear program", |p, d| {
        let (a, b, c, x) = (positive("A", 2, 4), positive("b", 2, 1), positive("c", 4, 1), p.vector("x", 4));
        p.minimize(dot(&c, x));
        p.constrain("y", constraint!(&a * x >= b));
        p.constrain("s", constraint!(x >= 0.0));
        let y = nonnegative(d, "y", 2);
        d.maximize(dot(b, y));
        require(d, constraint!(a.transpose() * y <= c));
    }),
    ("Transport", |p, d| {
        let (a, b, c, x) =
            (distribution("a", 3), distribution("b", 4), positive("C", 3, 4), p.matrix("X", 3, 4));
        p.minimize(dot(&c, x));
        p.constrain("f", constraint!(row_sums(x) >= a));
        p.constrain("g", constraint!(column_sums(x) >= b));
        p.constrain("S", constraint!(x >= 0.0));
        let (f, g) = (nonnegative(d, "f", 3), nonnegative(d, "g", 4));
        d.maximize(dot(a, f) + dot(b, g));
        (0..12).for_each(|k| require(d, constraint!(f.at(k % 3) + g.at(k / 3) <= c.at(k))));
    }),
    ("A quadratic program", |p, d| {
        let ((a, b), q, x, lambda) = (wide(), vector("q", 5), p.vector("x", 5), nonnegative(d, "λ", 2));
        p.minimize(0.5 * quad_form(x, definite("P", 5)) + dot(&q, x));
        p.constrain("λ", constraint!(&a * x <= b));
        d.maximize(-dot(b, lambda) - 0.5 * quad_form(q + a.transpose() * lambda, inverse("P", 5)));
    }),
    ("A linear cost over a ball", |p, d| {
        let (c, x, lambda) = (vector("c", 4), p.vector("x", 4), nonnegative(d, "λ", 1));
        p.minimize(dot(&c, x));
        p.constrain("λ", constraint!(sum_squares(x) <= 1.0));
        d.maximize(-sum_squares(c) / (4.0 * lambda) - lambda);
    }),
    ("A linear cost over a slice of a ball", |p, d| {
        let ((a, b), c, x, mu) = (wide(), vector("c", 5), p.vector("x", 5), d.vector("μ", 2));
        p.minimize(dot(&c, x));
        p.constrain("μ", constraint!(&a * x == b));
        p.constrain("λ", constraint!(norm(x) <= 2.0));
        d.maximize(-dot(b, mu) - 2.0 * norm(c + a.transpose() * mu));
    }),
    ("A linear cost over an ellipsoid", |p, d| {
        let (a, c, x, lambda) = (vector("a", 4), vector("c", 4), p.vector("x", 4), nonnegative(d, "λ", 1));
        p.minimize(dot(&c, x));
        p.constrain("λ", constraint!(quad_form(x - &a, definite("P", 4)) <= 1.0));
        d.maximize(dot(&c, a) - quad_form(c, inverse("P", 4)) / (4.0 * lambda) - lambda);
    }),
    ("A quadratically constrained quadratic program", |p, d| {
        let (x, lambdas) = (p.vector("x", 3), [nonnegative(d, "λ1", 1), nonnegative(d, "λ2", 1)]);
        let data = |k: usize| (definite(&format!("P{k}"), 3), vector(&format!("q{k}"), 3));
        let quadratic = |(matrix, slope): (Expr, Expr)| 0.5 * quad_form(x, matrix) + dot(slope, x);
        p.minimize(quadratic(data(0)));
        let (mut matrix, mut slope) = data(0);
        for (k, lambda) in (1..).zip(lambdas) {
            p.constrain(format!("λ{k}"), constraint!(quadratic(data(k)) <= 0.01));
            (matrix, slope) = (matrix + lambda * data(k).0, slope + lambda * data(k).1);
        }
        d.maximize(-0.5 * matrix_fraction(slope, matrix) - 0.01 * (lambdas[0] + lambdas[1]));
    }),
    ("Least squares within a ball", |p, d| {
        let ((a, b), x, lambda) = (tall(), p.vector("x", 3), nonnegative(d, "λ", 1));
        p.minimize(sum_squares(&a * x - &b));
        p.constrain("λ", constraint!(sum_squares(x) <= 0.01));
        let normal = a.transpose() * &a + lambda * identity(3);
        d.maximize(sum_squares(&b) - 0.01 * lambda - matrix_fraction(a.transpose() * b, normal));
    }),
    ("A parabola over an interval", |p, d| {
        let (x, lambda) = (p.scalar("x"), nonnegative(d, "λ", 1));
        p.minimize(square(x) + 1.0);
        p.constrain("λ", constraint!((x - 2.0) * (x - 4.0) <= 0.0));
        d.maximize(1.0 + 8.0 * lambda - 9.0 * square(lambda) / (1.0 + lambda));
    }),
    ("The smallest ball around some points", |p, d| {
        let (a, x, r, lambda) = (matrix("A", 2, 5), p.vector("x", 2), p.scalar("r"), nonnegative(d, "λ", 5));
        p.minimize(r);
        p.constrain("λ", constraint!(each_column(&a - x).sum_squares() <= r));
        d.maximize(dot(column_sums(square(&a)), lambda) - quad_over_lin(a * lambda, sum(lambda)));
        require(d, constraint!(sum(lambda) == 1.0));
    }),
    ("A portfolio with a limit on its variance", |p, d| {
        let (r, w, mu, lambda) =
            (positive("r", 4, 1), p.vector("w", 4), d.scalar("μ"), nonnegative(d, "λ", 1));
        p.maximize(dot(&r, w));
        p.constrain("μ", constraint!(sum(w) == 1.0));
        p.constrain("λ", constraint!(quad_form(w, definite("C", 4)) <= 2.0));
        d.minimize(mu + 2.0 * lambda + quad_form(r - mu, inverse("C", 4)) / (4.0 * lambda));
    }),
    ("A quadratic over a linear function", |p, d| {
        let ((a, b), c, x) = (tall(), constant("c", [0.2, -0.1, 0.3]), p.vector("x", 3));
        p.minimize(quad_over_lin(&a * x - &b, dot(&c, x) + 1.0));
        let (nu, sigma) = (d.vector("ν", 6), d.scalar("σ"));
        d.maximize(-dot(b, nu) - sigma);
        require(d, constraint!(a.transpose() * nu == sigma * c));
        require(d, constraint!(0.25 * sum_squares(nu) <= sigma));
    }),
];
