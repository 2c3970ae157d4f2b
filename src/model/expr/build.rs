//! The constructors of nodes. Each checks shapes, and folds what would only clutter a printed dual.
//!
//! Folded numbers keep a bound on their rounding, so that a proof is about the expression as it was written. A term is
//! dropped only if it is exactly 0, and a factor only if it is exactly 1.

use std::sync::Arc;

use super::{Constant, Entries, Expr, Op, Selection, Shape, SparseData};
use crate::error::ModelFault;
use crate::interval::{Ball, Interval};
use crate::linalg::vector::Total;
use crate::linalg::{Sparse, Triplet};
use crate::model::atom::reciprocal;

/// Returns the first operand's fault, as an expression, from the function that it is used in.
macro_rules! pass_faults {
    ($($operand:expr),+) => {$(
        if let Err(error) = $operand.check() {
            return Expr::invalid(error);
        }
    )+};
}
pub(super) use pass_faults;

impl Expr {
    #[track_caller]
    pub(crate) fn uniform(number: impl Into<Ball>, shape: Shape) -> Self {
        let number = number.into();
        if number.value.is_nan() {
            Self::fault(ModelFault::NotFinite { value: number.value })
        } else {
            Self::node(Op::Uniform(number), shape)
        }
    }

    #[track_caller]
    pub(crate) fn zeros(shape: Shape) -> Self {
        Self::uniform(0.0, shape)
    }

    /// Entries listed down the columns.
    #[track_caller]
    pub(crate) fn dense(values: impl Into<Arc<[f64]>>, shape: Shape) -> Self {
        let values = values.into();
        match values.first() {
            Some(&first) if shape.columns == 1 && values.iter().all(|&value| value == first) => {
                Self::uniform(first, shape)
            }
            _ => Self::constant(Constant::exact(Entries::Dense(values)), shape),
        }
    }

    #[track_caller]
    pub(crate) fn vector(values: impl Into<Arc<[f64]>>) -> Self {
        let values = values.into();
        let shape = Shape::vector(values.len());
        Self::dense(values, shape)
    }

    #[track_caller]
    pub(crate) fn sparse(matrix: Sparse) -> Self {
        let shape = Shape::new(matrix.rows(), matrix.columns());
        Self::constant(Constant::exact(Entries::Sparse(Arc::new(SparseData::new(matrix)))), shape)
    }

    /// A sparse matrix whose repeated entries add up, with a record of what that has rounded.
    #[track_caller]
    pub(crate) fn from_triplets(rows: usize, columns: usize, triplets: &[Triplet]) -> Self {
        let (matrix, mut radii) = (Sparse::from_triplets(rows, columns, triplets), Vec::new());
        if matrix.nonzeros() < triplets.iter().filter(|entry| entry.2 != 0.0).count() {
            let mut sorted = triplets.to_vec();
            sorted.sort_by_key(|&(i, j, _)| (j, i));
            for run in sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|run| run.len() > 1) {
                let ((i, j, _), exact) = (run[0], run.iter().map(|entry| Interval::from(entry.2)).sum());
                radii.push((i, j, Ball::new(matrix.get(i as usize, j as usize), exact).radius()));
            }
        }
        let (entries, shape) =
            (Entries::Sparse(Arc::new(SparseData::new(matrix))), Shape::new(rows, columns));
        Self::constant(Constant::rounded(entries, shape, &radii), shape)
    }

    /// A vector of computed numbers, under a name.
    #[track_caller]
    pub(crate) fn computed(name: &str, numbers: &[Ball]) -> Self {
        let radii = Vec::from_iter((0..).zip(numbers).map(|(i, number)| (i, 0, number.radius())));
        let (entries, shape) = (
            Entries::Dense(numbers.iter().map(|number| number.value).collect()),
            Shape::vector(numbers.len()),
        );
        Self::constant(
            Constant { name: Some(name.into()), ..Constant::rounded(entries, shape, &radii) },
            shape,
        )
    }

    #[track_caller]
    pub(super) fn constant(constant: Constant, shape: Shape) -> Self {
        match constant.entries.stored().iter().find(|value| value.is_nan()) {
            Some(&value) => Self::fault(ModelFault::NotFinite { value }),
            None => Self::node(Op::Constant(Box::new(constant)), shape),
        }
    }

    /// A number that was computed from finite ones, and so may not be infinite.
    #[track_caller]
    fn folded(number: Ball, shape: Shape) -> Self {
        if number.value.is_finite() {
            Self::uniform(number, shape)
        } else {
            Self::fault(ModelFault::NotFinite { value: number.value })
        }
    }

    #[track_caller]
    pub(crate) fn mismatch(operation: &'static str, left: Shape, right: Shape) -> Self {
        Self::fault(ModelFault::Shapes { operation, left: left.pair(), right: right.pair() })
    }

    #[track_caller]
    pub(crate) fn plus(&self, other: &Self) -> Self {
        pass_faults!(self, other);
        let Some(shape) = self.common_shape(other) else {
            return Self::mismatch("add or subtract", self.dimensions(), other.dimensions());
        };
        match (self.as_ball(), other.as_ball()) {
            (Some(a), Some(b)) => {
                Self::folded(Ball::new(Total::of([a.value, b.value]), a.interval() + b.interval()), shape)
            }
            (Some(Ball::ZERO), _) => other.stretched(shape),
            (_, Some(Ball::ZERO)) => self.stretched(shape),
            _ => Self::node(Op::Add([self.stretched(shape), other.stretched(shape)]), shape),
        }
    }

    #[track_caller]
    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1.0))
    }

    #[track_caller]
    pub(crate) fn scaled(&self, factor: impl Into<Ball>) -> Self {
        pass_faults!(self);
        let factor: Ball = factor.into();
        match self.op() {
            _ if !factor.value.is_finite() => Self::fault(ModelFault::NotFinite { value: factor.value }),
            _ if factor == Ball::ONE => self.clone(),
            Op::Uniform(value) => Self::folded(factor * *value, self.dimensions()),
            Op::Scale(inner, operand) => operand.scaled(factor * *inner),
            _ => Self::node(Op::Scale(factor, self.clone()), self.dimensions()),
        }
    }

    /// The expression as a number times the rest.
    pub(crate) fn split_scale(&self) -> (Ball, &Self) {
        if let Op::Scale(factor, operand) = self.op() { (*factor, operand) } else { (Ball::ONE, self) }
    }

    /// The product entry by entry.
    #[track_caller]
    pub(crate) fn times(&self, other: &Self) -> Self {
        pass_faults!(self, other);
        let Some(shape) = self.common_shape(other) else {
            return Self::mismatch("multiply entry by entry", self.dimensions(), other.dimensions());
        };
        match (self.as_ball(), other.as_ball()) {
            (Some(Ball::ZERO), _) if other.is_data() => return Self::zeros(shape),
            (_, Some(Ball::ZERO)) if self.is_data() => return Self::zeros(shape),
            (Some(factor), _) => return other.stretched(shape).scaled(factor),
            (_, Some(factor)) => return self.stretched(shape).scaled(factor),
            (None, None) => {}
        }
        let ((a, left), (b, right)) = (self.split_scale(), other.split_scale());
        if left.serial() == right.serial() {
            return left.squared().scaled(a * b);
        }
        // The first factor is evaluated on its own, so it should be the shallower.
        let mut factors = [left.stretched(shape), right.stretched(shape)];
        factors.sort_by_key(|factor| (!factor.is_data(), factor.traits().nesting));
        Self::node(Op::Times(factors), shape).scaled(a * b)
    }

    /// The `*` operator: a scaling or a matrix product.
    #[track_caller]
    pub(crate) fn multiplied(&self, other: &Self) -> Self {
        let scales = self.dimensions() == Shape::SCALAR || other.dimensions() == Shape::SCALAR;
        if scales { self.times(other) } else { self.matrix_times(other) }
    }

    #[track_caller]
    pub(crate) fn matrix_times(&self, other: &Self) -> Self {
        pass_faults!(self, other);
        let (left, right) = (self.dimensions(), other.dimensions());
        if left.columns != right.rows {
            Self::mismatch("take the matrix product (`times` and `dot` go entry by entry) of", left, right)
        } else if self.is_data() {
            self.product(false, other)
        } else if other.is_data() {
            other.product(true, &self.transposed()).transposed()
        } else if (left.rows, right.columns) == (1, 1) {
            self.transposed().inner_product(other)
        } else {
            Self::fault(ModelFault::NeedsData { role: "one factor of a matrix product" })
        }
    }

    /// `self·operand` or `selfᵀ·operand`, for a matrix without variables whose shape fits.
    #[track_caller]
    pub(crate) fn product(&self, transposed: bool, operand: &Self) -> Self {
        let ((a, matrix), (b, operand)) = (self.split_scale(), operand.split_scale());
        if let Op::Transpose(inner) = matrix.op() {
            return inner.product(!transposed, operand).scaled(a * b);
        }
        let rows = if transposed { matrix.dimensions().columns } else { matrix.dimensions().rows };
        let shape = Shape::new(rows, operand.dimensions().columns);
        let product = match (matrix.as_ball(), operand.op()) {
            (Some(number), _) if operand.shape().0 == 1 => operand.stretched(shape).scaled(number),
            (Some(number), Op::Select(Selection::RowOf(_), column)) => {
                column.summed().broadcast(shape).scaled(number)
            }
            _ => Self::node(Op::Product { transposed, factors: [matrix.clone(), operand.clone()] }, shape),
        };
        product.scaled(a * b)
    }

    #[track_caller]
    pub(crate) fn summed(&self) -> Self {
        pass_faults!(self);
        match self.op() {
            _ if self.dimensions() == Shape::SCALAR => self.clone(),
            Op::Uniform(value) => Self::folded(*value * self.len() as f64, Shape::SCALAR),
            Op::Scale(factor, operand) => operand.summed().scaled(*factor),
            Op::Broadcast(operand) => operand.scaled(self.len() as f64),
            _ => Self::node(Op::Sum(self.clone()), Shape::SCALAR),
        }
    }

    #[track_caller]
    pub(super) fn column_sums(&self) -> Self {
        pass_faults!(self);
        Self::uniform(1.0, Shape::vector(self.shape().0)).product(true, self).transposed()
    }

    /// The sum of the entrywise product; zero, as it stands, if either side is.
    #[track_caller]
    pub(crate) fn inner_product(&self, other: &Self) -> Self {
        if self.is_zero() || other.is_zero() {
            Self::zeros(Shape::SCALAR)
        } else {
            self.times(other).summed()
        }
    }

    /// The chosen entries, which must be in range, laid out in `shape`.
    #[track_caller]
    pub(crate) fn selected(&self, selection: Selection, shape: Shape) -> Self {
        match self.op() {
            Op::Invalid(_) => self.clone(),
            _ if shape == self.dimensions() && selection == Selection::all(self.len()) => self.clone(),
            Op::Uniform(value) => Self::uniform(*value, shape),
            Op::Constant(constant)
                if (constant.name.is_none() && constant.radii.is_none()) || self.traits().infinite =>
            {
                Self::dense(selection.iter().map(|k| constant.entries.get(k)).collect::<Vec<_>>(), shape)
            }
            Op::Broadcast(operand) => operand.broadcast(shape),
            Op::Scale(factor, operand) => operand.selected(selection, shape).scaled(*factor),
            // Only a whole column or row is repeated by these two, and into their own shape, as other rules assume.
            _ if let Some(line) = selection.repeated_line() => {
                let fits = line == self.dimensions() && selection.is_laid_out_in(shape);
                Self::node(
                    Op::Select(if fits { selection } else { selection.iter().collect() }, self.clone()),
                    shape,
                )
            }
            Op::Select(inner, _) if inner.repeated_line().is_some() && selection.len() == self.len() => {
                Self::node(Op::Select(selection, self.clone()), shape)
            }
            // A symmetric variable keeps its whole matrix under a part of it, which then prints as that part.
            Op::Select(Selection::Mirror(_), _) if selection.len() > 1 => {
                Self::node(Op::Select(selection, self.clone()), shape)
            }
            Op::Select(inner, operand) => match inner.pick(&selection) {
                all if all == Selection::all(operand.len()) && shape == operand.dimensions() => {
                    operand.clone()
                }
                picked => Self::node(Op::Select(picked, operand.clone()), shape),
            },
            _ => Self::node(Op::Select(selection, self.clone()), shape),
        }
    }

    /// The chosen entries as a vector; or the expression as it is, if they are all of it in order.
    #[track_caller]
    pub(crate) fn part(&self, selection: &Selection) -> Self {
        if *selection == Selection::all(self.len()) {
            return self.clone();
        }
        self.selected(selection.clone(), Shape::vector(selection.len()))
    }

    /// Zeros of `shape`, with this expression's entries added at the chosen places.
    #[track_caller]
    pub(crate) fn scattered(&self, selection: Selection, shape: Shape) -> Self {
        match self.op() {
            _ if selection == Selection::all(shape.len()) => self.selected(selection, shape),
            Op::Uniform(Ball::ZERO) => Self::zeros(shape),
            Op::Scale(factor, operand) => operand.scattered(selection, shape).scaled(*factor),
            _ => match selection {
                Selection::RowOf(whole)
                    if whole == self.dimensions() && shape == Shape::vector(whole.rows) =>
                {
                    self.transposed().column_sums()
                }
                Selection::ColumnOf(whole)
                    if whole == self.dimensions() && shape.pair() == (1, whole.columns) =>
                {
                    self.column_sums().transposed()
                }
                _ => Self::node(Op::Scatter(selection, self.clone()), shape),
            },
        }
    }

    #[track_caller]
    pub(crate) fn transposed(&self) -> Self {
        let shape = self.dimensions().transposed();
        match self.op() {
            _ if shape == Shape::SCALAR => self.clone(),
            Op::Uniform(value) => Self::uniform(*value, shape),
            Op::Transpose(operand) => operand.clone(),
            Op::Scale(factor, operand) => operand.transposed().scaled(*factor),
            Op::Select(Selection::RowOf(_), column) => {
                column.transposed().selected(Selection::ColumnOf(shape), shape)
            }
            Op::Select(Selection::ColumnOf(_), row) => {
                row.transposed().selected(Selection::RowOf(shape), shape)
            }
            _ => Self::node(Op::Transpose(self.clone()), shape),
        }
    }

    #[track_caller]
    pub(crate) fn reciprocal(&self) -> Self {
        pass_faults!(self);
        match self.op() {
            _ if !self.is_data() => reciprocal(self),
            Op::Uniform(value) => Self::folded(value.recip(), self.dimensions()),
            Op::Constant(constant)
                if constant.entries.stored().len() < self.len()
                    || constant.entries.stored().contains(&0.0) =>
            {
                Self::fault(ModelFault::NotFinite { value: f64::INFINITY })
            }
            Op::Scale(factor, operand) => operand.reciprocal().scaled(factor.recip()),
            Op::Broadcast(operand) => operand.reciprocal().broadcast(self.dimensions()),
            Op::Reciprocal(operand) => operand.clone(),
            _ => Self::node(Op::Reciprocal(self.clone()), self.dimensions()),
        }
    }

    #[track_caller]
    pub(crate) fn squared(&self) -> Self {
        pass_faults!(self);
        match self.op() {
            Op::Uniform(value) => Self::folded(*value * *value, self.dimensions()),
            Op::Scale(factor, operand) => operand.squared().scaled(*factor * *factor),
            _ => Self::node(Op::Square(self.clone()), self.dimensions()),
        }
    }

    /// `selfᵀ·matrix·self`.
    #[track_caller]
    pub(crate) fn quadratic_form(&self, matrix: &Self) -> Self {
        pass_faults!(self, matrix);
        let order = self.len();
        if self.dimensions() != Shape::vector(order) || matrix.dimensions() != Shape::new(order, order) {
            return Self::mismatch("take the quadratic form of", self.dimensions(), matrix.dimensions());
        }
        if !matrix.is_data() {
            return match self.is_data() {
                true => self.times(&matrix.matrix_times(self)).summed(),
                false => Self::fault(ModelFault::NeedsData { role: "the matrix of a quadratic form" }),
            };
        }
        let ((a, vector), (b, matrix)) = (self.split_scale(), matrix.split_scale());
        Self::node(Op::QuadForm([vector.clone(), matrix.clone()]), Shape::SCALAR).scaled(a * a * b)
    }
}
