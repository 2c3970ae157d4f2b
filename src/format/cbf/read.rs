//! Reads the Conic Benchmark Format, versions 1 to 3.
//!
//! A file says `Ax + b ∈ K` and `x ∈ K`, where each `K` is a product of cones. Matrix variables are packed
//! after the scalar ones, and matrix constraints after the rows.

use rustc_hash::FxHashSet;

use crate::cone::{Cone, MAX_MATRIX_ORDER};
use crate::error::{Error, Result};
use crate::format::draft::allow_integer;
use crate::format::number::{Parsed, finite, quoted};
use crate::linalg::packed::packed_place;
use crate::linalg::{Sparse, Triplet};
use crate::model::atom::{norm, weighted_geo_mean};
use crate::model::expr::functions::{constant, dot};
use crate::model::{Expr, Problem, Relation, Sense, ToExpr};

/// The most variables, and the most constraints. They are declared by a count, so a short file could
/// otherwise ask for any amount of memory.
pub(in crate::format) const MAX_DECLARED: usize = 5_000_000;

#[derive(Clone)]
pub(in crate::format) enum Kind {
    /// Each entry lies within these limits.
    Linear(f64, f64),
    SecondOrder,
    Rotated,
    Semidefinite(usize),
    Exponential {
        is_dual: bool,
    },
    Power {
        weights: Vec<f64>,
        is_dual: bool,
    },
}

/// Cones with their dimensions, and the sum of those.
#[derive(Default)]
pub(in crate::format) struct Product {
    cones: Vec<(Kind, usize)>,
    pub(in crate::format) dimension: usize,
}

impl Product {
    pub(in crate::format) fn push(&mut self, kind: Kind, size: usize) -> Parsed<()> {
        self.dimension += size;
        self.cones.push((kind, size));
        if self.dimension > MAX_DECLARED {
            Err(format!("the cones are too large: the limit is {MAX_DECLARED} entries"))
        } else {
            Ok(())
        }
    }

    pub(in crate::format) fn push_matrix(&mut self, order: usize) -> Parsed<()> {
        self.push(Kind::Semidefinite(order), Cone::Semidefinite(order).dimension())
    }

    /// The place and the weight of an entry of one of the matrices, which are all the cones here.
    fn place(&self, starts: &[usize], [matrix, i, j]: [&str; 3]) -> Parsed<(u32, f64)> {
        let matrix = below(matrix, self.cones.len())?;
        let order = (2 * self.cones[matrix].1).isqrt();
        let (place, weight) = packed_place(below(i, order)?, below(j, order)?);
        Ok(((starts[matrix] + place) as u32, weight))
    }

    /// Where each cone starts, if the product follows `first` other entries.
    fn starts(&self, first: usize) -> Vec<usize> {
        self.cones.iter().scan(first, |next, cone| Some(std::mem::replace(next, *next + cone.1))).collect()
    }
}

pub(in crate::format) fn matrix_order(word: &str) -> Parsed<usize> {
    match below(word, usize::MAX)? {
        order @ 1..=MAX_MATRIX_ORDER => Ok(order),
        order => Err(format!(
            "a matrix of order {order} is out of range: the limit is from 1 to {MAX_MATRIX_ORDER}"
        )),
    }
}

#[derive(Default)]
pub(in crate::format) struct Contents {
    sense: Option<Sense>,
    /// The weights of the power cones, and of the dual ones.
    weights: [Vec<Vec<f64>>; 2],
    pub(in crate::format) variables: Product,
    pub(in crate::format) rows: Product,
    pub(in crate::format) costs: Vec<Triplet>,
    constant: f64,
    pub(in crate::format) matrix: Vec<Triplet>,
    pub(in crate::format) offsets: Vec<Triplet>,
}

pub(in crate::format) fn read(text: &str, relax: bool) -> Result<Problem> {
    let mut lines = Lines { rest: text.lines(), number: 0 };
    let contents =
        Contents::read(&mut lines, relax).map_err(|cause| Error::parse(lines.number.max(1), cause))?;
    Ok(contents.into_problem())
}

struct Lines<'a> {
    rest: std::str::Lines<'a>,
    number: usize,
}

impl<'a> Lines<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.rest
            .by_ref()
            .inspect(|_| self.number += 1)
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))
    }

    fn fields<const N: usize>(&mut self) -> Parsed<[&'a str; N]> {
        let line = self.next().ok_or("unexpected end of the file, which may be truncated")?;
        let fields: Vec<&str> = line.split_whitespace().collect();
        fields.try_into().map_err(|_| format!("expected {N} field(s), found {}", quoted(line)))
    }

    fn count(&mut self) -> Parsed<usize> {
        self.fields().and_then(|[word]| below(word, usize::MAX))
    }

    fn matrices(&mut self) -> Parsed<Product> {
        let mut matrices = Product::default();
        (0..self.count()?).try_for_each(|_| matrices.push_matrix(matrix_order(self.fields::<1>()?[0])?))?;
        Ok(matrices)
    }

    /// A count and that many lines, of which `locate` gives the weighted row, the weighted column and the value.
    fn entries<const N: usize>(
        &mut self,
        locate: impl Fn([&'a str; N]) -> Parsed<(Place, Place, &'a str)>,
    ) -> Parsed<Vec<Triplet>> {
        let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
        for _ in 0..self.count()? {
            let ((i, row_weight), (j, column_weight), value) = locate(self.fields()?)?;
            if !seen.insert((i, j)) {
                return Err("this entry is repeated".into());
            }
            entries.push((i, j, row_weight * column_weight * finite(value)?));
        }
        Ok(entries)
    }
}

/// An index, and the weight that packing gives it.
type Place = (u32, f64);

pub(in crate::format) fn below(word: &str, end: usize) -> Parsed<usize> {
    match word.parse::<usize>() {
        Ok(index) if index < end => Ok(index),
        Ok(_) => Err(format!("{word} is out of range: the limit is {}", end.saturating_sub(1))),
        Err(_) => Err(format!("expected a whole number in range, found {}", quoted(word))),
    }
}

impl Contents {
    fn read(lines: &mut Lines<'_>, relax: bool) -> Parsed<Self> {
        let (mut contents, mut seen) = (Self::default(), FxHashSet::default());
        let (mut matrix_variables, mut matrix_rows) = (Product::default(), Product::default());
        while let Some(keyword) = lines.next() {
            let (n, m) = (contents.variables.dimension, contents.rows.dimension);
            let (variable_starts, row_starts) = (matrix_variables.starts(n), matrix_rows.starts(m));
            let (column, row) =
                (|j| below(j, n).map(|j| (j as u32, 1.0)), |i| below(i, m).map(|i| (i as u32, 1.0)));
            let (matrix_column, matrix_row) =
                (|at| matrix_variables.place(&variable_starts, at), |at| matrix_rows.place(&row_starts, at));
            let only = (0, 1.0);
            match keyword {
                _ if seen.is_empty() && keyword != "VER" => {
                    return Err(format!("expected VER, found {}", quoted(keyword)));
                }
                _ if !seen.insert(keyword) => return Err(format!("the keyword {keyword} is repeated")),
                "VER" => _ = lines.fields().and_then(|[version]| below(version, 4))?,
                "OBJSENSE" => {
                    contents.sense = Some(match lines.fields()? {
                        ["MIN"] => Sense::Minimize,
                        ["MAX"] => Sense::Maximize,
                        [other] => return Err(format!("expected MIN or MAX, found {}", quoted(other))),
                    });
                }
                "VAR" | "CON" | "PSDVAR" | "PSDCON" if seen.iter().any(|seen| seen.ends_with("COORD")) => {
                    return Err(format!("{keyword} must come before the coefficients"));
                }
                "POWCONES" | "POW*CONES" => {
                    contents.weights[usize::from(keyword == "POW*CONES")] = read_weights(lines)?
                }
                "VAR" => contents.variables = contents.read_product(lines)?,
                "CON" => contents.rows = contents.read_product(lines)?,
                "INT" => (0..lines.count()?).try_for_each(|_| {
                    lines.fields().and_then(|[j]| allow_integer(&format!("x[{}]", below(j, n)?), relax))
                })?,
                "OBJACOORD" => {
                    contents.costs.extend(lines.entries(|[j, value]| Ok((column(j)?, only, value)))?)
                }
                "OBJFCOORD" => contents
                    .costs
                    .extend(lines.entries(|[k, i, j, value]| Ok((matrix_column([k, i, j])?, only, value)))?),
                "OBJBCOORD" => contents.constant = lines.fields().and_then(|[value]| finite(value))?,
                "ACOORD" => {
                    contents.matrix.extend(lines.entries(|[i, j, value]| Ok((row(i)?, column(j)?, value)))?)
                }
                "FCOORD" => contents.matrix.extend(
                    lines.entries(|[r, k, i, j, value]| Ok((row(r)?, matrix_column([k, i, j])?, value)))?,
                ),
                "HCOORD" => contents.matrix.extend(
                    lines.entries(|[k, c, i, j, value]| Ok((matrix_row([k, i, j])?, column(c)?, value)))?,
                ),
                "BCOORD" => contents.offsets.extend(lines.entries(|[i, value]| Ok((row(i)?, only, value)))?),
                "DCOORD" => contents
                    .offsets
                    .extend(lines.entries(|[k, i, j, value]| Ok((matrix_row([k, i, j])?, only, value)))?),
                "PSDVAR" => matrix_variables = lines.matrices()?,
                "PSDCON" => matrix_rows = lines.matrices()?,
                _ => return Err(format!("unknown or unsupported keyword {}", quoted(keyword))),
            }
        }
        for (product, matrices) in
            [(&mut contents.variables, matrix_variables), (&mut contents.rows, matrix_rows)]
        {
            matrices.cones.into_iter().try_for_each(|(kind, size)| product.push(kind, size))?;
        }
        if contents.sense.is_none() { Err("OBJSENSE is missing".into()) } else { Ok(contents) }
    }

    fn read_product(&self, lines: &mut Lines<'_>) -> Parsed<Product> {
        let [dimension, count] = lines.fields()?;
        let (dimension, mut cones) = (below(dimension, MAX_DECLARED + 1)?, Vec::new());
        for _ in 0..below(count, MAX_DECLARED + 1)? {
            let [name, size] = lines.fields()?;
            cones.push(self.cone(name, below(size, MAX_DECLARED + 1)?)?);
        }
        match cones.iter().map(|cone| cone.1).sum::<usize>() {
            total if total == dimension => Ok(Product { cones, dimension }),
            total => Err(format!("the cones' sizes add up to {total}, not to the {dimension} declared")),
        }
    }

    fn cone(&self, name: &str, size: usize) -> Parsed<(Kind, usize)> {
        let (kind, least) = match name {
            "F" => (Kind::Linear(f64::NEG_INFINITY, f64::INFINITY), 0),
            "L+" => (Kind::Linear(0.0, f64::INFINITY), 0),
            "L-" => (Kind::Linear(f64::NEG_INFINITY, 0.0), 0),
            "L=" => (Kind::Linear(0.0, 0.0), 0),
            "Q" => (Kind::SecondOrder, 1),
            "QR" => (Kind::Rotated, 2),
            "EXP" | "EXP*" if size == 3 => (Kind::Exponential { is_dual: name == "EXP*" }, 3),
            _ if let Some((index, family @ ("POW" | "POW*"))) =
                name.strip_prefix('@').and_then(|name| name.split_once(':')) =>
            {
                let declared = &self.weights[usize::from(family == "POW*")];
                let weights = declared[below(index, declared.len())?].clone();
                let least = weights.len();
                (Kind::Power { weights, is_dual: family == "POW*" }, least)
            }
            _ => return Err(format!("unknown or unsupported cone {} of size {size}", quoted(name))),
        };
        if size >= least {
            Ok((kind, size))
        } else {
            Err(format!("the cone {name} needs a size of at least {least}"))
        }
    }

    pub(in crate::format) fn into_problem(self) -> Problem {
        let (n, m, mut problem) = (self.variables.dimension, self.rows.dimension, Problem::new());
        let x = problem.vector("x", n);

        let vector = |name: &str, length: usize, entries: &[Triplet]| {
            let mut values = vec![0.0; length];
            entries.iter().for_each(|&(i, _, value)| values[i as usize] = value);
            constant(name, values)
        };
        problem.optimize(self.sense.unwrap_or_default(), dot(vector("c", n, &self.costs), x) + self.constant);

        let rows = constant("A", Expr::sparse(Sparse::from_triplets(m, n, &self.matrix)))
            .product(false, &x.to_expr())
            + vector("b", m, &self.offsets);
        let mut start = 0;
        for (number, (kind, size)) in self.rows.cones.iter().enumerate() {
            problem.constrain(format!("cone{number}"), kind.relation(&rows.slice(start..start + size)));
            start += size;
        }
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for (number, (kind, size)) in self.variables.cones.iter().enumerate() {
            let (start, end) = (lower.len(), lower.len() + size);
            let limits = if let Kind::Linear(lower, upper) = *kind {
                (lower, upper)
            } else {
                problem.constrain(format!("domain{number}"), kind.relation(&x.slice(start..end)));
                (f64::NEG_INFINITY, f64::INFINITY)
            };
            lower.resize(end, limits.0);
            upper.resize(end, limits.1);
        }
        problem.set_bounds(x, lower, upper);
        let roundings = self.rows.cones.iter().chain(&self.variables.cones).map(|cone| cone.0.roundings());
        problem.edit().rounding = roundings.max().unwrap_or(0) as f64 * f64::EPSILON;
        problem
    }
}

fn read_weights(lines: &mut Lines<'_>) -> Parsed<Vec<Vec<f64>>> {
    let [count, _total] = lines.fields()?;
    let mut all = Vec::new();
    for _ in 0..below(count, MAX_DECLARED + 1)? {
        let weights: Vec<f64> = (0..lines.count()?)
            .map(|_| lines.fields().and_then(|[word]| finite(word)))
            .collect::<Parsed<_>>()?;
        let total: f64 = weights.iter().sum();
        if weights.is_empty()
            || !weights.iter().all(|&weight| weight > 0.0 && weight / total > 2.0 * f64::EPSILON)
        {
            return Err("a power cone needs weights, all positive and none lost in their sum".into());
        }
        all.push(weights.iter().map(|weight| weight / total).collect());
    }
    Ok(all)
}

impl Kind {
    /// How many times reading may round a coefficient.
    fn roundings(&self) -> usize {
        match self {
            Self::Semidefinite(2..) => 3,
            Self::Power { weights, is_dual: true } => weights.len() + 2,
            _ => 0,
        }
    }

    fn relation(&self, u: &Expr) -> Relation {
        match self {
            Self::Linear(lower, upper) => Relation::between(lower, u, upper),
            Self::SecondOrder => Relation::second_order_cone(u.at(0), u.slice(1..)),
            Self::Semidefinite(order) => Relation::packed_semidefinite(*order, u.clone()),
            Self::Rotated => Relation::rotated_cone(u.at(0), u.at(1), u.slice(2..)),
            Self::Exponential { is_dual: false } => Relation::exponential_cone(u.at(2), u.at(1), u.at(0)),
            Self::Exponential { is_dual: true } => {
                Relation::exponential_cone(u.at(2) - u.at(1), -u.at(2), u.at(0))
            }
            Self::Power { weights, is_dual } => {
                let (head, tail) = (u.slice(..weights.len()), u.slice(weights.len()..));
                let head = if *is_dual { head / weights } else { head };
                match (&weights[..], tail.len()) {
                    (_, 0) => Relation::at_least(head, 0.0),
                    (&[alpha, _], 1) => Relation::power_cone(head.at(0), head.at(1), tail, alpha),
                    _ => Relation::at_most(norm(tail), weighted_geo_mean(head, weights)),
                }
            }
        }
    }
}
