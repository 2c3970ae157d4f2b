//! Semidefinite programs, and atoms of whole matrices.

use karush::prelude::*;

use super::Pair;
use super::data::*;

fn pencil() -> [Expr; 3] {
    ["F0", "F1", "F2"].map(|name| {
        let half = numbers(name, 4, 4);
        constant(name, half.transpose() + &half - identity(4) * half.trace() / 2.0)
    })
}

pub const PAIRS: &[Pair] = &[
    ("A semidefinite program in inequality form", |p, d| {
        let (f, g, c, x, z) =
            (pencil(), definite("G", 4), vector("c", 3), p.vector("x", 3), d.symmetric("Z", 4));
        p.minimize(dot(&c, x));
        p.constrain("Z", Relation::semidefinite(&g + (0..3).map(|i| x.at(i) * &f[i]).sum::<Expr>()));
        d.maximize(-dot(g, z));
        (0..3).for_each(|i| require(d, constraint!(dot(&f[i], z) == c.at(i))));
        require(d, Relation::semidefinite(z));
    }),
    ("A semidefinite program in standard form", |p, d| {
        let (a, c, x) = ([symmetric("A1", 4), symmetric("A2", 4)], definite("C", 4), p.symmetric("X", 4));
        p.minimize(trace(&c * x));
        p.constrain("y1", constraint!(trace(&a[0] * x) == 1.0));
        p.constrain("y2", constraint!(trace(&a[1] * x) == 2.0));
        p.constrain("Z", Relation::semidefinite(x));
        let (y1, y2) = (d.scalar("y1"), d.scalar("y2"));
        d.maximize(-y1 - 2.0 * y2);
        require(d, Relation::semidefinite(c + y1 * &a[0] + y2 * &a[1]));
    }),
    ("The relaxation of a partition", |p, d| {
        let (w, x, mu) = (symmetric("W", 4), p.symmetric("X", 4), d.vector("μ", 4));
        p.minimize(dot(&w, x));
        p.constrain("μ", constraint!(x.diagonal() == 1.0));
        p.constrain("Z", Relation::semidefinite(x));
        d.maximize(-sum(mu));
        require(d, Relation::semidefinite(w + diagonal_matrix(mu)));
    }),
    ("The least largest eigenvalue", |p, d| {
        let (f, x, z) = (pencil(), p.vector("x", 2), d.symmetric("Z", 4));
        p.minimize(lambda_max(&f[2] + x.at(0) * &f[0] + x.at(1) * &f[1]));
        d.maximize(dot(&f[2], z));
        (0..2).for_each(|i| require(d, constraint!(dot(&f[i], z) == 0.0)));
        require(d, constraint!(trace(z) == 1.0));
        require(d, Relation::semidefinite(z));
    }),
    ("A matrix inequality in blocks", |p, d| {
        let (a, c, x, t, z) =
            (definite("P", 3), vector("c", 3), p.vector("x", 3), p.scalar("t"), d.symmetric("Z", 4));
        p.minimize(t + dot(&c, x));
        p.constrain(
            "Z",
            Relation::semidefinite(vstack([hstack(exprs![a, x]), hstack(exprs![x.transpose(), t])])),
        );
        d.maximize(-dot(a, z.rows(..3).columns(..3)));
        require(d, constraint!(2.0 * z.column(3).slice(..3) == c));
        require(d, constraint!(z.at((3, 3)) == 1.0));
        require(d, Relation::semidefinite(z));
    }),
    ("The least covering ellipsoid", |p, d| {
        let (a, x, lambda) = (matrix("A", 6, 3), p.symmetric("X", 3), nonnegative(d, "λ", 6));
        p.minimize(-log_det(x));
        p.constrain("λ", constraint!((&a * x * a.transpose()).diagonal() <= 1.0));
        let outer = (0..6).map(|i| lambda.at(i) * (a.row(i).transpose() * a.row(i)));
        d.maximize(log_det(outer.sum::<Expr>()) - sum(lambda) + 3.0);
    }),
    ("A D-optimal design", |p, d| {
        let (v, x, mu, z) = (matrix("V", 3, 6), p.vector("x", 6), d.scalar("μ"), d.symmetric("Z", 3));
        p.minimize(-log_det(&v * diagonal_matrix(x) * v.transpose()));
        p.constrain("μ", constraint!(sum(x) == 1.0));
        p.constrain("s", constraint!(x >= 0.0));
        d.maximize(log_det(z) + 3.0 - mu);
        (0..6).for_each(|i| require(d, constraint!(quad_form(v.column(i), z) <= mu)));
    }),
    ("The graphical lasso", |p, d| {
        let (s, x, u) = (definite("S", 6), p.symmetric("X", 6), d.symmetric("U", 6));
        p.minimize(trace(&s * x) - log_det(x) + 0.3 * norm_1(x));
        p.constrain("Z", Relation::semidefinite(x));
        d.maximize(log_det(s + u) + 6.0);
        d.set_bounds(u, -0.3, 0.3);
    }),
    ("The nearest correlation matrix", |p, d| {
        let (g, x, mu, z) = (symmetric("G", 4), p.symmetric("X", 4), d.vector("μ", 4), d.symmetric("Z", 4));
        p.minimize(0.5 * sum_squares(x - &g));
        p.constrain("μ", constraint!(x.diagonal() == 1.0));
        p.constrain("Z", Relation::semidefinite(x));
        d.maximize(0.5 * sum_squares(&g) - 0.5 * sum_squares(g + z - diagonal_matrix(mu)) - sum(mu));
        require(d, Relation::semidefinite(z));
    }),
    ("Approximation in the spectral norm", |p, d| {
        let (a, b, x, nu) = (matrix("A", 4, 2), matrix("B", 4, 3), p.matrix("X", 2, 3), d.matrix("ν", 4, 3));
        p.minimize(spectral_norm(&a * x - &b));
        d.maximize(-dot(b, nu));
        require(d, constraint!(a.transpose() * nu == 0.0));
        require(d, constraint!(nuclear_norm(nu) <= 1.0));
    }),
    ("Robust principal components", |p, d| {
        let (m, low, sparse, y) =
            (matrix("M", 4, 3), p.matrix("L", 4, 3), p.matrix("S", 4, 3), d.matrix("Y", 4, 3));
        p.minimize(nuclear_norm(low) + 0.5 * norm_1(sparse));
        p.constrain("Y", constraint!(low + sparse == m));
        d.maximize(-dot(m, y));
        require(d, constraint!(spectral_norm(y) <= 1.0));
        require(d, constraint!(norm_inf(y) <= 0.5));
    }),
];
