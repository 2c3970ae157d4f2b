//! Norms, and other maxima of linear functions.

use karush::prelude::*;

use super::Pair;
use super::data::*;

/// `q` is the exponent of the dual norm.
fn least_norm(primal: &mut Problem, dual: &mut Problem, p: f64, q: f64) {
    let ((a, b), x, mu) = (wide(), primal.vector("x", 5), dual.vector("μ", 2));
    primal.minimize(norm_p(x, p));
    primal.constrain("μ", constraint!(&a * x == b));
    dual.maximize(-dot(b, mu));
    require(dual, constraint!(norm_p(a.transpose() * mu, q) <= 1.0));
}

fn approximation(primal: &mut Problem, dual: &mut Problem, p: f64, q: f64) {
    let ((a, b), x) = (tall(), primal.vector("x", 3));
    primal.minimize(norm_p(&a * x - &b, p));
    let nu = dual.vector(if p == 1.0 { "β" } else { "ν" }, 6);
    dual.maximize(-dot(b, nu));
    require(dual, constraint!(a.transpose() * nu == 0.0));
    require(dual, constraint!(norm_p(nu, q) <= 1.0));
}

pub const PAIRS: &[Pair] = &[
    ("Least 1-norm", |p, d| least_norm(p, d, 1.0, INFINITY)),
    ("Least 2-norm", |p, d| least_norm(p, d, 2.0, 2.0)),
    ("Least 3-norm", |p, d| least_norm(p, d, 3.0, 1.5)),
    ("Least ∞-norm", |p, d| least_norm(p, d, INFINITY, 1.0)),
    ("Approximation in the 1-norm", |p, d| approximation(p, d, 1.0, INFINITY)),
    ("Approximation in the 2-norm", |p, d| approximation(p, d, 2.0, 2.0)),
    ("Approximation in the 3-norm", |p, d| approximation(p, d, 3.0, 1.5)),
    ("Approximation in the ∞-norm", |p, d| approximation(p, d, INFINITY, 1.0)),
    ("Half a squared norm", |p, d| {
        let ((a, b), x, mu) = (wide(), p.vector("x", 5), d.vector("μ", 2));
        p.minimize(0.5 * square(norm_1(x)));
        p.constrain("μ", constraint!(&a * x == b));
        d.maximize(-dot(b, mu) - 0.5 * square(norm_inf(a.transpose() * mu)));
    }),
    ("The lasso", |p, d| {
        let ((a, b), x, nu) = (wide(), p.vector("x", 5), d.vector("ν", 2));
        p.minimize(0.5 * sum_squares(&a * x - &b) + 0.1 * norm_1(x));
        d.maximize(-dot(b, nu) - 0.5 * sum_squares(nu));
        require(d, constraint!(norm_inf(a.transpose() * nu) <= 0.1));
    }),
    ("The lasso with a budget", |p, d| {
        let ((a, b), x, nu) = (wide(), p.vector("x", 5), d.vector("ν", 2));
        p.minimize(0.5 * sum_squares(&a * x - &b));
        p.constrain("λ", constraint!(norm_1(x) <= 0.2));
        d.maximize(-dot(b, nu) - 0.5 * sum_squares(nu) - 0.2 * norm_inf(a.transpose() * nu));
    }),
    ("The elastic net", |p, d| {
        let ((a, b), x, nu) = (wide(), p.vector("x", 5), d.vector("ν", 2));
        p.minimize(0.5 * sum_squares(&a * x - &b) + 0.1 * norm_1(x) + sum_squares(x));
        d.maximize(
            -dot(b, nu) - 0.5 * sum_squares(nu) - 0.25 * sum_squares(pos(abs(a.transpose() * nu) - 0.1)),
        );
    }),
    ("Basis pursuit with noise", |p, d| {
        let ((a, b), x, nu) = (wide(), p.vector("x", 5), d.vector("ν", 2));
        p.minimize(norm_1(x));
        p.constrain("λ", constraint!(norm(&a * x - &b) <= 0.1));
        d.maximize(-dot(b, nu) - 0.1 * norm(nu));
        require(d, constraint!(norm_inf(a.transpose() * nu) <= 1.0));
    }),
    ("The group lasso, with a group for each row", |p, d| {
        let (a, b, x, nu) = (matrix("A", 4, 3), matrix("B", 4, 2), p.matrix("X", 3, 2), d.matrix("ν", 4, 2));
        p.minimize(0.5 * sum_squares(&a * x - &b) + 0.3 * sum(each_row(x).norm()));
        d.maximize(-dot(b, nu) - 0.5 * sum_squares(nu));
        require(d, constraint!(each_row(a.transpose() * nu).norm() <= 0.3));
    }),
    ("Huber regression", |p, d| {
        let ((a, b), x, beta) = (tall(), p.vector("x", 3), d.vector("β", 6));
        p.minimize(sum(huber(&a * x - &b, 0.25)));
        d.maximize(-dot(b, beta) - 0.25 * sum_squares(beta));
        require(d, constraint!(a.transpose() * beta == 0.0));
        d.set_bounds(beta, -0.5, 0.5);
    }),
    ("Regression with a smooth absolute value", |p, d| {
        let ((a, b), x, beta) = (tall(), p.vector("x", 3), d.vector("β", 6));
        p.minimize(sum(sqrt(1.0 + square(&a * x - &b))));
        d.maximize(sum(sqrt(1.0 - square(beta))) - dot(b, beta));
        require(d, constraint!(a.transpose() * beta == 0.0));
    }),
    ("Denoising by total variation", |p, d| {
        let (y, x, beta) = (vector("y", 6), p.vector("x", 6), d.vector("β", 5));
        p.minimize(0.5 * sum_squares(x - &y) + 0.2 * norm_1(differences(x)));
        let pull = stack(exprs![0.0, beta]) - stack(exprs![beta, 0.0]);
        d.maximize(dot(y, &pull) - 0.5 * sum_squares(pull));
        d.set_bounds(beta, -0.2, 0.2);
    }),
    ("The distance between two polyhedra", |p, d| {
        let (a, b, x, y) = (positive("A", 5, 2), positive("B", 5, 2), p.vector("x", 2), p.vector("y", 2));
        let (near, far) = (positive("a", 5, 1), constant("b", [9.0, 8.0, 10.0, 9.5, 7.0]));
        p.minimize(norm(x - y));
        p.constrain("λ", constraint!(&a * x <= near));
        p.constrain("μ", constraint!(&b * y >= far));
        let (lambda, mu) = (nonnegative(d, "λ", 5), nonnegative(d, "μ", 5));
        d.maximize(-dot(near, lambda) + dot(far, mu));
        require(d, constraint!(a.transpose() * lambda == b.transpose() * mu));
        require(d, constraint!(norm(a.transpose() * lambda) <= 1.0));
    }),
    ("A piecewise-linear function", |p, d| {
        let (a, b, x, nu) = (matrix("A", 8, 2), vector("b", 8), p.vector("x", 2), nonnegative(d, "ν", 8));
        p.minimize(max(&a * x + &b));
        d.maximize(dot(b, nu));
        require(d, constraint!(a.transpose() * nu == 0.0));
        require(d, constraint!(sum(nu) == 1.0));
    }),
    ("The sum of the largest entries", |p, d| {
        let (a, b, x, nu) = (matrix("A", 8, 2), vector("b", 8), p.vector("x", 2), d.vector("ν", 8));
        p.minimize(sum_largest(&a * x + &b, 3));
        d.maximize(dot(b, nu));
        require(d, constraint!(a.transpose() * nu == 0.0));
        require(d, constraint!(sum(nu) == 3.0));
        d.set_bounds(nu, 0.0, 1.0);
    }),
    ("A second-order cone program", |p, d| {
        let ((a, b), c, f, x) = (tall(), constant("c", [0.2, -0.1, 0.3]), vector("f", 3), p.vector("x", 3));
        p.minimize(dot(&f, x));
        p.constrain("λ", constraint!(norm(&a * x + &b) <= dot(&c, x) + 3.0));
        let (lambda, nu) = (nonnegative(d, "λ", 1), d.vector("ν", 6));
        d.maximize(dot(b, nu) - 3.0 * lambda);
        require(d, constraint!(f + a.transpose() * nu == c * lambda));
        require(d, constraint!(norm(nu) <= lambda));
    }),
];
