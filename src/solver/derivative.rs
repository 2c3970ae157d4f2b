//! The derivative of a program's solution by its matrices and vectors.

use std::fmt;

use nalgebra_sparse::CscMatrix;

use super::settings::Settings;
use crate::error::{Error, Result};
use crate::linalg::Sparse;
use crate::linalg::vector::add_scaled;
use crate::program::{Candidate, Program, finite_vector};
use crate::sensitivity::{Forcing, Kink, Linearisation};

/// A number for each number of a [`Program`]: a direction in which they change, or the gradient of a loss by them.
///
/// A vector that is empty, or a matrix that is `None`, stands for zeros. The rows are in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Perturbation {
    /// For `P`, with both triangles. Only its symmetric part counts.
    pub hessian: Option<CscMatrix<f64>>,
    /// For `q`.
    pub costs: Vec<f64>,
    /// For the rows of `A` and `G` together.
    pub matrix: Option<CscMatrix<f64>>,
    /// For the lower bounds of the variables.
    pub lower_bounds: Vec<f64>,
    /// For their upper bounds.
    pub upper_bounds: Vec<f64>,
    /// For the lower limits of all the rows. Those of cones have no effect. Of an equality's two limits, only the one that its
    /// multiplier weighs has any, so move both, or add up their gradients.
    pub lower_limits: Vec<f64>,
    /// For their upper limits.
    pub upper_limits: Vec<f64>,
    /// For a constant that is added to each row, which in a cone is its entry of `h`.
    pub offsets: Vec<f64>,
}

/// A number for each number of a [`Solution`](super::Solution): the rate at which they change, or the gradient of a loss by them.
///
/// A vector that is empty stands for zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variation {
    /// For the point.
    pub x: Vec<f64>,
    /// For the multipliers of the bounds.
    pub bound_multipliers: Vec<f64>,
    /// For those of all the rows.
    pub row_multipliers: Vec<f64>,
}

/// The derivative of a solution by its program's numbers, as a linear map. [`Solver::derivative`](super::Solver::derivative) gives it.
///
/// ```
/// use karush::Settings;
/// use karush::conic::{Perturbation, Program, Solver, Variation};
/// use karush::nalgebra::{self, dmatrix};
/// use karush::nalgebra_sparse::CscMatrix;
///
/// // Minimise ½‖x‖² − 3x₀ − x₁ subject to x₀ + x₁ ≤ 3.
/// let program = Program::new(&[-3.0, -1.0])?
///     .with_hessian(&CscMatrix::identity(2))?
///     .with_rows(&CscMatrix::from(&dmatrix![1.0, 1.0]), &[f64::NEG_INFINITY], &[3.0])?;
/// let mut solver = Solver::new(program, &Settings::new())?;
/// solver.solve()?.optimal()?;
///
/// let mut derivative = solver.derivative()?;
/// let rate = derivative.forward(&Perturbation { upper_limits: vec![1.0], ..Perturbation::default() })?;
/// let gradient = derivative.reverse(&Variation { x: vec![1.0, 0.0], ..Variation::default() })?;
/// assert!((rate.x[0] - 0.5).abs() < 1e-9 && (gradient.upper_limits[0] - 0.5).abs() < 1e-9);
/// # Ok::<(), karush::Error>(())
/// ```
pub struct Derivative<'a> {
    pub(super) program: &'a Program,
    pub(super) point: &'a Candidate,
    pub(super) settings: &'a Settings,
    pub(super) linearisation: &'a mut Linearisation,
}

impl Derivative<'_> {
    /// Why the solution may have no derivative. If there is no reason, it has one. Otherwise this is the least-squares derivative.
    pub fn kinks(&self) -> Vec<Kink> {
        self.linearisation.kinks(self.point.x.len())
    }

    /// The rate at which the solution changes as the data move in this direction.
    ///
    /// # Errors
    /// If a size is wrong or a number is not finite. [`Error::Unfinished`] if the time limit or an interrupt ends the work.
    pub fn forward(&mut self, direction: &Perturbation) -> Result<Variation> {
        let (Candidate { x, y }, qp) = (self.point, &self.program.qp);
        let (n, m) = (qp.columns(), qp.rows());
        let mut forcing = Forcing {
            gradient: joined([("the costs", &direction.costs, n)])?,
            activities: joined([("", &[], n), ("the offsets", &direction.offsets, m)])?,
            limits: [
                joined([
                    ("the lower bounds", &direction.lower_bounds, n),
                    ("the lower limits", &direction.lower_limits, m),
                ])?,
                joined([
                    ("the upper bounds", &direction.upper_bounds, n),
                    ("the upper limits", &direction.upper_limits, m),
                ])?,
            ],
        };
        qp.cone_spans().for_each(|(_, span)| forcing.limits[0][span].fill(0.0));
        for (i, j, value) in entries("P", direction.hessian.as_ref(), (n, n))? {
            forcing.gradient[i] += value * x[j] / 2.0;
            forcing.gradient[j] += value * x[i] / 2.0;
        }
        for (i, j, value) in entries("the matrix", direction.matrix.as_ref(), (m, n))? {
            forcing.gradient[j] += value * y[n + i];
            forcing.activities[n + i] += value * x[j];
        }
        let (Candidate { x, mut y }, _) = self.linearisation.forward(&forcing, &self.settings.alarm())?;
        Ok(Variation { x, row_multipliers: y.split_off(n), bound_multipliers: y })
    }

    /// The gradient of a loss by the data, from its gradient by the solution. The matrices have the program's sparsity patterns.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward).
    pub fn reverse(&mut self, slopes: &Variation) -> Result<Perturbation> {
        let (Candidate { x, y }, qp) = (self.point, &self.program.qp);
        let (n, m) = (qp.columns(), qp.rows());
        let of_multipliers = [
            ("the bound multipliers", &slopes.bound_multipliers[..], n),
            ("the row multipliers", &slopes.row_multipliers, m),
        ];
        let slopes = Candidate { x: joined([("the point", &slopes.x, n)])?, y: joined(of_multipliers)? };
        let Forcing { gradient, mut activities, limits: [mut lower, mut upper] } =
            self.linearisation.reverse(&slopes, &self.settings.alarm())?;
        qp.cone_spans().for_each(|(_, span)| lower[span].fill(0.0));
        let ([hessian, matrix], offsets) = (self.program.matrices(), activities.split_off(n));
        Ok(Perturbation {
            hessian: Some(on_pattern(hessian, |i, j| (gradient[i] * x[j] + gradient[j] * x[i]) / 2.0)),
            matrix: Some(on_pattern(matrix, |i, j| gradient[j] * y[n + i] + offsets[i] * x[j])),
            lower_limits: lower.split_off(n),
            upper_limits: upper.split_off(n),
            lower_bounds: lower,
            upper_bounds: upper,
            costs: gradient,
            offsets,
        })
    }
}

impl fmt::Debug for Derivative<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivative").field("kinks", &self.kinks()).finish_non_exhaustive()
    }
}

/// Vectors one after another, each with its name and the length that it must have unless it is empty.
fn joined<const COUNT: usize>(parts: [(&str, &[f64], usize); COUNT]) -> Result<Vec<f64>> {
    let mut whole = Vec::new();
    for (name, part, length) in parts {
        let start = whole.len();
        whole.resize(start + length, 0.0);
        if !part.is_empty() {
            finite_vector(&format!("the vector for {name}"), part, length)?;
            add_scaled(&mut whole[start..], 1.0, part);
        }
    }
    Ok(whole)
}

fn entries<'a>(
    name: &str,
    matrix: Option<&'a CscMatrix<f64>>,
    (rows, columns): (usize, usize),
) -> Result<impl Iterator<Item = (usize, usize, f64)> + use<'a>> {
    if let Some(matrix) = matrix {
        if (matrix.nrows(), matrix.ncols()) != (rows, columns) {
            let found = format!("{}×{}; that is {rows}×{columns}", matrix.nrows(), matrix.ncols());
            return Err(Error::argument(
                format!("the shape of the change of {name}"),
                "the program's own",
                found,
            ));
        }
        finite_vector(&format!("the change of {name}"), matrix.values(), matrix.nnz())?;
    }
    Ok(matrix.into_iter().flat_map(|matrix| matrix.triplet_iter().map(|(i, j, &value)| (i, j, value))))
}

fn on_pattern(pattern: &Sparse, value: impl Fn(usize, usize) -> f64) -> CscMatrix<f64> {
    let (mut starts, mut rows, mut values) =
        (vec![0], Vec::with_capacity(pattern.nonzeros()), Vec::with_capacity(pattern.nonzeros()));
    for j in 0..pattern.columns() {
        rows.extend(pattern.column(j).map(|(i, _)| i));
        values.extend(pattern.column(j).map(|(i, _)| value(i, j)));
        starts.push(rows.len());
    }
    CscMatrix::try_from_csc_data(pattern.rows(), pattern.columns(), starts, rows, values)
        .expect("the pattern is a valid one")
}
