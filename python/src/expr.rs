//! Expressions, relations and handles. Every expression is a matrix here; Python keeps its NumPy shape.

use karush::nalgebra::DMatrix;
use karush::{Relation, ToExpr, atom};
use pyo3::prelude::*;

use crate::arrays::{Indices, Matrix};
use crate::error::{Failure, Result};

#[pyclass(frozen, from_py_object, module = "karush._native")]
#[derive(Clone)]
pub struct Expr(pub karush::Expr);

impl ToExpr for Expr {
    fn to_expr(&self) -> karush::Expr {
        self.0.clone()
    }
}

impl Expr {
    /// Raises a mistake at once, so that the traceback shows the line that made it.
    pub fn checked(expr: karush::Expr) -> Result<Self> {
        expr.error().map_or(Ok(Self(expr)), |error| Err(error.into()))
    }
}

#[pymethods]
impl Expr {
    #[new]
    fn new(values: Matrix<'_>, name: Option<String>) -> Result<Self> {
        let expr = match &values {
            Matrix::Sparse(sparse) => sparse.to_csc()?.to_expr(),
            Matrix::Dense(dense) => {
                let dense = dense.as_array();
                DMatrix::from_iterator(dense.nrows(), dense.ncols(), dense.t().iter().copied()).to_expr()
            }
        };
        Self::checked(name.into_iter().fold(expr, |expr, name| atom::constant(name, expr)))
    }

    /// An operator or an atom by its name, with the numbers that it takes beside its operands.
    #[staticmethod]
    fn apply(name: &str, operands: Vec<Self>, numbers: Vec<f64>) -> Result<Self> {
        macro_rules! plain {
            ($operands:tt => $($function:ident)+) => {$(plain!(@one $operands $function);)+};
            (@one [$($operand:ident),+] $function:ident) => {
                if let (stringify!($function), [$($operand),+]) = (name, &operands[..]) {
                    return Self::checked(atom::$function($($operand),+));
                }
            };
        }
        plain!([x] => sum row_sums column_sums cumulative_sum trace diagonal_matrix square sum_squares abs pos hinge exp log
            logistic entropy sqrt inv_pos norm max min log_sum_exp geo_mean lambda_max lambda_min log_det spectral_norm
            nuclear_norm);
        plain!([a, b] => times dot quad_form maximum minimum rel_entropy kl_div quad_over_lin matrix_fraction);
        Self::checked(match (name, &operands[..], &numbers[..]) {
            ("add", [a, b], []) => &a.0 + b,
            ("subtract", [a, b], []) => &a.0 - b,
            ("divide", [a, b], []) => &a.0 / b,
            ("matmul", [a, b], []) => &a.0 * b,
            ("negative", [x], []) => -&x.0,
            ("transpose", [x], []) => x.0.transpose(),
            ("diagonal", [x], []) => x.0.diagonal(),
            ("reshape", [x], &[rows, columns]) => x.0.reshape(rows as usize, columns as usize),
            ("slice", [x], &[start, end]) => x.0.slice(start as usize..end as usize),
            ("stack", parts, []) => atom::stack(parts),
            ("hstack", parts, []) => atom::hstack(parts),
            ("vstack", parts, []) => atom::vstack(parts),
            ("row_norm_p", [x], &[p]) => atom::each_row(x).norm_p(p),
            ("row_log_sum_exp", [x], []) => atom::each_row(x).log_sum_exp(),
            ("row_max", [x], []) => atom::each_row(x).max(),
            ("row_min", [x], []) => atom::each_row(x).min(),
            ("row_sum_largest", [x], &[count]) => atom::each_row(x).sum_largest(count as usize),
            ("huber", [x], &[threshold]) => atom::huber(x, threshold),
            ("power", [x], &[p]) => atom::power(x, p),
            ("norm_p", [x], &[p]) => atom::norm_p(x, p),
            ("sum_largest", [x], &[count]) => atom::sum_largest(x, count as usize),
            ("weighted_geo_mean", [x], weights) => atom::weighted_geo_mean(x, weights),
            _ => return Err(Failure::internal(format!("there is no function `{name}` of these operands"))),
        })
    }

    /// The entries at these places, which count down the columns, as a vector.
    fn select(&self, places: Indices<'_>) -> Result<Self> {
        Self::checked(self.0.select(places.as_array().iter().map(|&place| place as usize)))
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }
}

/// A relation by the name of its constructor.
pub fn relation(kind: &str, operands: &[Expr], numbers: &[f64]) -> Result<Relation> {
    Ok(match (kind, operands, numbers) {
        ("at_most", [a, b], []) => Relation::at_most(a, b),
        ("at_least", [a, b], []) => Relation::at_least(a, b),
        ("equal", [a, b], []) => Relation::equal(a, b),
        ("between", [lower, x, upper], []) => Relation::between(lower, x, upper),
        ("second_order_cone", [t, x], []) => Relation::second_order_cone(t, x),
        ("rotated_cone", [a, b, x], []) => Relation::rotated_cone(a, b, x),
        ("exponential_cone", [x, y, z], []) => Relation::exponential_cone(x, y, z),
        ("power_cone", [x, y, z], &[alpha]) => Relation::power_cone(x, y, z, alpha),
        ("semidefinite", [x], []) => Relation::semidefinite(x),
        _ => return Err(Failure::internal(format!("there is no relation `{kind}` of these operands"))),
    })
}

#[pyclass(frozen, module = "karush._native")]
pub struct Variable(pub karush::Variable);

#[pymethods]
impl Variable {
    fn expr(&self) -> Expr {
        Expr(self.0.to_expr())
    }

    fn bounds(&self) -> Constraint {
        Constraint(self.0.bounds())
    }
}

#[pyclass(frozen, module = "karush._native")]
pub struct Parameter(pub karush::Parameter);

#[pymethods]
impl Parameter {
    fn expr(&self) -> Expr {
        Expr(self.0.to_expr())
    }
}

#[pyclass(frozen, from_py_object, module = "karush._native")]
#[derive(Clone, Copy)]
pub struct Constraint(pub karush::Constraint);

#[pymethods]
impl Constraint {
    fn lower(&self) -> Self {
        Self(self.0.lower())
    }

    fn upper(&self) -> Self {
        Self(self.0.upper())
    }
}
