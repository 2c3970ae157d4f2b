//! Reads the Conic Benchmark Format, versions 1 to 4.
//!
//! Matrix variables are packed after the scalar ones, and matrix constraints after the rows.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::format::conic_draft::{ConicDraft, Kind, MAX_DECLARED, Product, matrix_order};
use crate::format::draft::allow_integer;
use crate::format::number::{Parsed, below, finite, quoted};
use crate::linalg::Triplet;
use crate::linalg::packed::{packed_order, packed_place};
use crate::model::{Problem, Sense};

pub(in crate::format) fn read(text: &str, relax: bool) -> Result<Problem> {
    let mut lines = Lines { rest: text.lines(), number: 0 };
    let draft = parse(&mut lines, relax).map_err(|cause| Error::parse(lines.number.max(1), cause))?;
    draft.into_problem()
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

impl Product {
    /// The place and the weight of an entry of one of the matrices, which are all the cones here.
    fn place(&self, starts: &[usize], [matrix, i, j]: [&str; 3]) -> Parsed<(u32, f64)> {
        let matrix = below(matrix, self.cones.len())?;
        let order = packed_order(self.cones[matrix].1);
        let (place, weight) = packed_place(below(i, order)?, below(j, order)?);
        Ok(((starts[matrix] + place) as u32, weight))
    }

    /// Where each cone starts, if the product follows `first` other entries.
    fn starts(&self, first: usize) -> Vec<usize> {
        self.cones.iter().scan(first, |next, cone| Some(std::mem::replace(next, *next + cone.1))).collect()
    }
}

fn parse(lines: &mut Lines<'_>, relax: bool) -> Parsed<ConicDraft> {
    let (mut draft, mut seen) = (ConicDraft::default(), FxHashSet::default());
    let mut powers = Powers::default();
    let (mut matrix_variables, mut matrix_rows) = (Product::default(), Product::default());
    while let Some(keyword) = lines.next() {
        let (n, m) = (draft.variables.dimension, draft.rows.dimension);
        let (variable_starts, row_starts) = (matrix_variables.starts(n), matrix_rows.starts(m));
        let (column, row) =
            (|j| below(j, n).map(|j| (j as u32, 1.0)), |i| below(i, m).map(|i| (i as u32, 1.0)));
        // The draft weighs the columns itself.
        let matrix_column = |at| matrix_variables.place(&variable_starts, at).map(|(j, _)| (j, 1.0));
        let matrix_row = |at| matrix_rows.place(&row_starts, at);
        let only = (0, 1.0);
        match keyword {
            _ if seen.is_empty() && keyword != "VER" => {
                return Err(format!("expected VER, found {}", quoted(keyword)));
            }
            _ if !seen.insert(keyword) => return Err(format!("the keyword {keyword} is repeated")),
            "VER" => _ = lines.fields().and_then(|[version]| below(version, 5))?,
            "OBJSENSE" => {
                draft.sense = Some(match lines.fields()? {
                    ["MIN"] => Sense::Minimize,
                    ["MAX"] => Sense::Maximize,
                    [other] => return Err(format!("expected MIN or MAX, found {}", quoted(other))),
                });
            }
            "VAR" | "CON" | "PSDVAR" | "PSDCON" if seen.iter().any(|seen| seen.ends_with("COORD")) => {
                return Err(format!("{keyword} must come before the coefficients"));
            }
            "POWCONES" | "POW*CONES" => powers.0[usize::from(keyword == "POW*CONES")] = read_weights(lines)?,
            "VAR" => draft.variables = powers.read_product(lines)?,
            "CON" => draft.rows = powers.read_product(lines)?,
            "INT" => (0..lines.count()?).try_for_each(|_| {
                lines.fields().and_then(|[j]| allow_integer(&format!("x[{}]", below(j, n)?), relax))
            })?,
            "OBJACOORD" => draft.costs.extend(lines.entries(|[j, value]| Ok((column(j)?, only, value)))?),
            "OBJFCOORD" => draft
                .costs
                .extend(lines.entries(|[k, i, j, value]| Ok((matrix_column([k, i, j])?, only, value)))?),
            "OBJBCOORD" => draft.constant = lines.fields().and_then(|[value]| finite(value))?,
            "ACOORD" => draft.matrix.extend(lines.entries(|[i, j, value]| Ok((row(i)?, column(j)?, value)))?),
            "FCOORD" => draft.matrix.extend(
                lines.entries(|[r, k, i, j, value]| Ok((row(r)?, matrix_column([k, i, j])?, value)))?,
            ),
            "HCOORD" => draft.matrix.extend(
                lines.entries(|[k, c, i, j, value]| Ok((matrix_row([k, i, j])?, column(c)?, value)))?,
            ),
            "BCOORD" => draft.offsets.extend(lines.entries(|[i, value]| Ok((row(i)?, only, value)))?),
            "DCOORD" => draft
                .offsets
                .extend(lines.entries(|[k, i, j, value]| Ok((matrix_row([k, i, j])?, only, value)))?),
            "PSDVAR" => matrix_variables = lines.matrices()?,
            "PSDCON" => matrix_rows = lines.matrices()?,
            _ => return Err(format!("unknown or unsupported keyword {}", quoted(keyword))),
        }
    }
    for (product, matrices) in [(&mut draft.variables, matrix_variables), (&mut draft.rows, matrix_rows)] {
        matrices.cones.into_iter().try_for_each(|(kind, size)| product.push(kind, size))?;
    }
    if draft.sense.is_none() { Err("OBJSENSE is missing".into()) } else { Ok(draft) }
}

/// The weights of the power cones, and of the dual ones.
#[derive(Default)]
struct Powers([Vec<Rc<[f64]>>; 2]);

impl Powers {
    fn read_product(&self, lines: &mut Lines<'_>) -> Parsed<Product> {
        let [dimension, count] = lines.fields()?;
        let (dimension, mut cones) = (below(dimension, MAX_DECLARED + 1)?, Vec::new());
        for _ in 0..below(count, MAX_DECLARED + 1)? {
            let [name, size] = lines.fields()?;
            cones.push(self.cone(name, below(size, MAX_DECLARED + 1)?)?);
        }
        match cones.iter().map(|cone| cone.1).sum::<usize>() {
            total if total == dimension => Ok(Product { cones, dimension, scalars: dimension }),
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
                let declared = &self.0[usize::from(family == "POW*")];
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
}

fn read_weights(lines: &mut Lines<'_>) -> Parsed<Vec<Rc<[f64]>>> {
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
