//! Entropies, logarithms, powers and geometric programs.

use karush::prelude::*;

use super::Pair;
use super::data::*;

pub const PAIRS: &[Pair] = &[
    ("The logarithm of a sum of exponentials", |p, d| {
        let (a, b, x, nu) = (matrix("A", 8, 2), vector("b", 8), p.vector("x", 2), nonnegative(d, "ν", 8));
        p.minimize(log_sum_exp(&a * x + &b));
        d.maximize(dot(b, nu) + sum(entropy(nu)));
        require(d, constraint!(a.transpose() * nu == 0.0));
        require(d, constraint!(sum(nu) == 1.0));
    }),
    ("Maximum entropy", |p, d| {
        let ((a, b), x, lambda) = (moments(), nonnegative(p, "x", 5), nonnegative(d, "λ", 2));
        p.maximize(sum(entropy(x)));
        p.constrain("λ", constraint!(&a * x <= b));
        p.constrain("μ", constraint!(sum(x) == 1.0));
        d.minimize(dot(b, lambda) + log_sum_exp(-a.transpose() * lambda));
    }),
    ("Relative entropy under moments", |p, d| {
        let ((a, b), q, x, nu) = (moments(), distribution("q", 5), p.vector("x", 5), d.vector("ν", 2));
        p.minimize(sum(rel_entropy(x, &q)));
        p.constrain("ν", constraint!(&a * x == b));
        p.constrain("μ", constraint!(sum(x) == 1.0));
        d.maximize(-dot(b, nu) - log(dot(q, exp(-a.transpose() * nu))));
    }),
    ("The worst distribution near a given one", |p, d| {
        let (c, q, x) = (vector("c", 5), distribution("q", 5), p.vector("x", 5));
        p.maximize(dot(&c, x));
        p.constrain("λ", constraint!(sum(rel_entropy(x, &q)) <= 0.1));
        p.constrain("μ", constraint!(sum(x) == 1.0));
        let lambda = nonnegative(d, "λ", 1);
        d.minimize(0.1 * lambda + lambda * log_sum_exp(c / lambda + log(q)));
    }),
    ("Transport with entropy", |p, d| {
        let (a, b, c, x) =
            (distribution("a", 3), distribution("b", 4), positive("C", 3, 4), p.matrix("X", 3, 4));
        p.minimize(dot(&c, x) - sum(entropy(x)));
        p.constrain("f", constraint!(row_sums(x) == a));
        p.constrain("g", constraint!(column_sums(x) == b));
        let (f, g) = (d.vector("f", 3), d.vector("g", 4));
        let plan = (0..12).map(|k| exp(-c.at(k) - f.at(k % 3) - g.at(k / 3) - 1.0));
        d.maximize(-dot(a, f) - dot(b, g) - plan.sum::<Expr>());
    }),
    ("The analytic centre", |p, d| {
        let (a, b, x, beta) = (matrix("A", 8, 2), positive("b", 8, 1), p.vector("x", 2), d.vector("β", 8));
        p.minimize(-sum(log(&b - &a * x)));
        d.maximize(sum(log(beta)) - dot(b, beta) + 8.0);
        require(d, constraint!(a.transpose() * beta == 0.0));
    }),
    ("Sharing a network", |p, d| {
        let (r, c, x, lambda) =
            (positive("R", 2, 4), positive("c", 2, 1), nonnegative(p, "x", 4), nonnegative(d, "λ", 2));
        p.maximize(sum(log(x)));
        p.constrain("λ", constraint!(&r * x <= c));
        d.minimize(dot(c, lambda) - sum(log(r.transpose() * lambda)) - 4.0);
    }),
    ("Logistic regression", |p, d| {
        let (a, x, alpha) = (matrix("A", 6, 3), p.vector("x", 3), d.vector("α", 6));
        p.minimize(sum(logistic(&a * x)) + 0.5 * sum_squares(x));
        d.maximize(sum(entropy(alpha) + entropy(1.0 - alpha)) - 0.5 * sum_squares(a.transpose() * alpha));
        d.set_bounds(alpha, 0.0, 1.0);
    }),
    ("Softmax regression", |p, d| {
        let (x, w, b) = (matrix("X", 6, 2), p.matrix("W", 2, 3), p.matrix("b", 1, 3));
        let (y, scores) = (constant("Y", DMatrix::from_fn(6, 3, |i, j| f64::from(i % 3 == j))), &x * w + b);
        p.minimize(sum(each_row(&scores).log_sum_exp()) - dot(&y, &scores) + 0.5 * sum_squares(w));
        let nu = d.matrix("ν", 6, 3);
        d.maximize(sum(entropy(nu)) - 0.5 * sum_squares(x.transpose() * (nu - &y)));
        require(d, constraint!(column_sums(nu - y) == 0.0));
        require(d, constraint!(row_sums(nu) == 1.0));
        d.set_bounds(nu, 0.0, INFINITY);
    }),
    ("A sum of cubes", |p, d| {
        let ((a, b), x, mu) = (wide(), p.vector("x", 5), d.vector("μ", 2));
        p.minimize(sum(power(x, 3.0)) / 3.0);
        p.constrain("μ", constraint!(&a * x == b));
        d.maximize(-dot(b, mu) - sum(power(a.transpose() * mu, 1.5)) / 1.5);
    }),
    ("A sum of reciprocals", |p, d| {
        let (r, c, x, lambda) =
            (positive("R", 2, 4), positive("c", 2, 1), p.vector("x", 4), nonnegative(d, "λ", 2));
        p.minimize(sum(inv_pos(x)));
        p.constrain("λ", constraint!(&r * x <= c));
        d.maximize(2.0 * sum(sqrt(r.transpose() * lambda)) - dot(c, lambda));
    }),
    ("The largest geometric mean", |p, d| {
        let (r, c, x, lambda) =
            (positive("R", 2, 4), positive("c", 2, 1), p.vector("x", 4), nonnegative(d, "λ", 2));
        p.maximize(geo_mean(x));
        p.constrain("λ", constraint!(&r * x <= c));
        d.minimize(dot(c, lambda));
        require(d, constraint!(4.0 * geo_mean(r.transpose() * lambda) >= 1.0));
    }),
    ("A geometric program, in the logarithms of its variables", |p, d| {
        let mut program = Problem::new();
        let (u, v) = (program.scalar("u"), program.scalar("v"));
        program.minimize(40.0 / (u * v) + 20.0 * u * v);
        program.constrain("λ", constraint!(0.5 * u + 2.0 * sqrt(v) <= 1.0));
        *p = program.geometric().unwrap().problem().clone();
        let (first, second) = (nonnegative(d, "ν1", 2), nonnegative(d, "ν2", 2));
        let (of_cost, of_limit) = ([40.0_f64.ln(), 20.0_f64.ln()], [2.0_f64.ln(), 0.5_f64.ln()]);
        d.maximize(
            dot(of_cost, first) + sum(entropy(first)) + dot(of_limit, second)
                - sum(rel_entropy(second, sum(second))),
        );
        require(d, constraint!(sum(first) == 1.0));
        require(
            d,
            constraint!([[-1.0, 1.0], [-1.0, 1.0]] * first + [[0.0, 1.0], [0.5, 0.0]] * second == 0.0),
        );
    }),
];
