//! The true answer to a small convex quadratic program, by Lemke's method in rational numbers. It shares nothing with karush.

use dashu_ratio::RBig;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Truth {
    Unbounded,
    Value(RBig),
    Infeasible,
}

pub fn exact(value: f64) -> RBig {
    RBig::try_from(value).unwrap()
}

/// Minimise `½xᵀPx + qᵀx` with each `row·x` within its limits.
pub fn truth(p: &[Vec<f64>], q: &[f64], rows: &[(Vec<f64>, [f64; 2])]) -> Truth {
    // With x = x⁺ − x⁻, each limit reads `g·(x⁺, x⁻) ≥ h`.
    let split = |row: &[f64], sign: f64| {
        Vec::from_iter([sign, -sign].into_iter().flat_map(|sign| row.iter().map(move |a| exact(sign * a))))
    };
    let sides = rows.iter().flat_map(|(row, [lower, upper])| [(row, 1.0, *lower), (row, -1.0, -upper)]);
    let (g, h): (Vec<_>, Vec<_>) =
        sides.filter(|side| side.2.is_finite()).map(|(row, sign, h)| (split(row, sign), exact(h))).unzip();
    let hessian =
        Vec::from_iter([1.0, -1.0].into_iter().flat_map(|sign| p.iter().map(move |row| split(row, sign))));
    let (costs, n) = (split(q, 1.0), 2 * q.len());
    let conditions = |costs: &[RBig]| {
        let top = (0..n).map(|j| Vec::from_iter(hessian[j].iter().cloned().chain(g.iter().map(|g| -&g[j]))));
        let bottom = g.iter().map(|row| [&row[..], &vec![RBig::ZERO; g.len()]].concat());
        complementary(
            top.chain(bottom).collect(),
            costs.iter().cloned().chain(h.iter().map(|h| -h)).collect(),
        )
    };
    let dot = |a: &[RBig], b: &[RBig]| a.iter().zip(b).fold(RBig::ZERO, |sum, (a, b)| sum + a * b);
    match conditions(&costs) {
        Some(z) => {
            let slopes = Vec::from_iter((0..n).map(|j| &costs[j] + dot(&hessian[j], &z) / exact(2.0)));
            Truth::Value(dot(&slopes, &z))
        }
        None if conditions(&vec![RBig::ZERO; n]).is_some() => Truth::Unbounded,
        None => Truth::Infeasible,
    }
}

/// A `z ≥ 0` with `w = Mz + q ≥ 0` and `zᵀw = 0`, if there is one. Ties are broken lexicographically.
fn complementary(m: Vec<Vec<RBig>>, q: Vec<RBig>) -> Option<Vec<RBig>> {
    let n = q.len();
    // The columns are the right-hand side, w, z and the artificial variable.
    let mut tableau = Vec::from_iter((0..n).map(|i| {
        let identity = (0..n).map(|k| RBig::from(u8::from(k == i)));
        Vec::from_iter(
            [q[i].clone()].into_iter().chain(identity).chain(m[i].iter().map(|m| -m)).chain([RBig::NEG_ONE]),
        )
    }));
    let (artificial, mut basis) = (2 * n + 1, Vec::from_iter(1..=n));
    let (mut row, mut entering) = ((0..n).min_by(|&a, &b| tableau[a].cmp(&tableau[b]))?, artificial);
    while tableau[row][0] < RBig::ZERO || entering != artificial {
        let pivot = Vec::from_iter(tableau[row].iter().map(|entry| entry / &tableau[row][entering]));
        for other in tableau.iter_mut().filter(|other| !other[entering].is_zero()) {
            let factor = other[entering].clone();
            other
                .iter_mut()
                .zip(&pivot)
                .filter(|pair| !pair.1.is_zero())
                .for_each(|(a, b)| *a -= &factor * b);
        }
        tableau[row] = pivot;
        entering = match std::mem::replace(&mut basis[row], entering) {
            leaving if leaving == artificial => break,
            leaving if leaving <= n => leaving + n,
            leaving => leaving - n,
        };
        let ratios =
            |i: usize| tableau[i][..=n].iter().map(|entry| entry / &tableau[i][entering]).collect::<Vec<_>>();
        row = (0..n).filter(|&i| tableau[i][entering] > RBig::ZERO).min_by_key(|&i| ratios(i))?;
    }
    let value =
        |k: usize| basis.iter().position(|&basic| basic == k).map_or(RBig::ZERO, |i| tableau[i][0].clone());
    Some((n + 1..=2 * n).map(value).collect())
}
