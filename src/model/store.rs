//! What a problem stores, and how its entries are numbered.

use std::ops::Range;
use std::sync::Arc;

use super::expr::{Expr, Op, Shape};
use super::{Constraint, Key, Name, Side, SideSet, Sign, Target, Variable};
use crate::cone::Cone;
use crate::error::{Error, ModelFault, Result};
use crate::function::Smooth;
use crate::kernel::Gram;

/// Whether the objective is minimised or maximised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    /// The least value is sought.
    #[default]
    Minimize,
    /// The greatest value is sought. The multipliers are those of minimising the negative.
    Maximize,
}

impl Sense {
    pub(crate) fn opposite(self) -> Self {
        if self == Self::Minimize { Self::Maximize } else { Self::Minimize }
    }

    /// The factor that turns the objective into one to minimise, and back.
    pub(crate) fn sign(self) -> f64 {
        if self == Self::Minimize { 1.0 } else { -1.0 }
    }
}

/// The entries of the variables are numbered in order as columns, and the coefficients of the feature
/// vectors follow them. The entries of the constraints are numbered in order as rows.
#[derive(Clone, Default)]
pub(crate) struct Model {
    pub(crate) variables: Vec<Block>,
    pub(crate) constraints: Vec<Block>,
    pub(crate) parameters: Vec<ParameterData>,
    pub(crate) features: Vec<FeatureData>,
    /// Only a conic form has any of these two.
    pub(crate) epigraphs: Vec<Epigraph>,
    pub(crate) shifts: Vec<Shift>,
    pub(crate) objective: Expr,
    pub(crate) sense: Sense,
    /// The relative error that a reader left in the numbers of its file, by packing matrices or dividing by weights.
    pub(crate) rounding: f64,
    /// What a compiled solver has switched off. Only its own copy has any, and those in its results. They are dropped
    /// from the conic form, so that the domains of their atoms still hold.
    pub(crate) disabled: Arc<SideSet>,
    /// While a problem is built again, the one whose handles it takes over.
    pub(crate) predecessor: Option<Arc<Model>>,
    /// The first mistake made in building.
    pub(super) fault: Option<Error>,
}

/// A variable or a constraint: in either case a body that is kept within bounds or in a cone.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) key: Key,
    pub(crate) name: Name,
    /// Its first column or row.
    pub(crate) start: usize,
    pub(crate) body: Expr,
    pub(crate) bounds: Bounds,
}

/// Bounds have no variables, and are scalars or of the body's shape.
#[derive(Clone, Debug)]
pub(crate) enum Bounds {
    None,
    Lower(Expr),
    Upper(Expr),
    Equal(Expr),
    Between(Expr, Expr),
    /// The body fills one copy of the cone after another.
    Cone(Arc<Membership>),
}

/// A cone constraint as it was written. Its block's body has the same entries in the cone's own coordinates.
#[derive(Debug)]
pub(crate) struct Membership {
    pub(crate) cone: Cone,
    pub(crate) is_rotated: bool,
    /// The constructor's operands; none for a matrix that was given packed.
    pub(crate) parts: Vec<Expr>,
}

#[derive(Clone)]
pub(crate) struct ParameterData {
    pub(crate) key: Key,
    pub(crate) name: String,
    pub(crate) sign: Sign,
    pub(crate) values: Arc<[f64]>,
    /// The problem is a derived dual that holds for these values only.
    pub(crate) is_settled: bool,
}

#[derive(Clone)]
pub(crate) struct FeatureData {
    pub(crate) key: Key,
    pub(crate) name: String,
    /// Over every point at which the problem evaluates the vector.
    pub(crate) gram: Gram,
}

/// The variable that a column stood for is what it now holds, plus `factor·‖w‖²` of a feature vector.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    pub(crate) column: usize,
    pub(crate) feature: usize,
    pub(crate) factor: f64,
}

/// A term `weight·function(u)` of a row, where `u` is a run of columns.
#[derive(Clone)]
pub(crate) struct Epigraph {
    pub(crate) row: usize,
    pub(crate) first_column: usize,
    pub(crate) function: Arc<Smooth>,
    pub(crate) weight: f64,
    /// A value of `u` in the function's domain.
    pub(crate) start: Vec<f64>,
}

impl FeatureData {
    /// `‖w‖²`.
    pub(crate) fn norm_squared(&self) -> Expr {
        Expr::node(Op::FeatureNorm(self.key), Shape::SCALAR)
    }
}

impl Epigraph {
    pub(crate) fn columns(&self) -> Range<usize> {
        self.first_column..self.first_column + self.start.len()
    }
}

impl Bounds {
    /// The same with each bound, or each operand of the cone, changed.
    pub(crate) fn map(&self, change: impl Fn(&Expr) -> Expr) -> Self {
        match self {
            Self::None => Self::None,
            Self::Lower(bound) => Self::Lower(change(bound)),
            Self::Upper(bound) => Self::Upper(change(bound)),
            Self::Equal(bound) => Self::Equal(change(bound)),
            Self::Between(lower, upper) => Self::Between(change(lower), change(upper)),
            Self::Cone(set) => {
                Self::Cone(Arc::new(Membership { parts: set.parts.iter().map(change).collect(), ..**set }))
            }
        }
    }

    /// The bounds of the body's negative. Those of a cone are not for it.
    pub(crate) fn negated(&self) -> Self {
        let negative = |bound: &Expr| match bound.op() {
            Op::Uniform(number) if bound.traits().infinite => {
                Expr::uniform(-number.value, bound.dimensions())
            }
            Op::Constant(constant) if bound.traits().infinite => {
                let entries = (0..bound.len()).map(|k| -constant.entries.get(k));
                Expr::dense(Vec::from_iter(entries), bound.dimensions())
            }
            _ => -bound,
        };
        match self.map(negative) {
            Self::Lower(bound) => Self::Upper(bound),
            Self::Upper(bound) => Self::Lower(bound),
            Self::Between(lower, upper) => Self::Between(upper, lower),
            other => other,
        }
    }

    pub(crate) fn cone(&self) -> Option<Cone> {
        if let Self::Cone(set) = self { Some(set.cone) } else { None }
    }

    pub(crate) fn lower(&self) -> Option<&Expr> {
        match self {
            Self::Lower(bound) | Self::Equal(bound) | Self::Between(bound, _) => Some(bound),
            Self::None | Self::Cone(_) | Self::Upper(_) => None,
        }
    }

    pub(crate) fn upper(&self) -> Option<&Expr> {
        match self {
            Self::Upper(bound) | Self::Equal(bound) | Self::Between(_, bound) => Some(bound),
            Self::None | Self::Cone(_) | Self::Lower(_) => None,
        }
    }
}

impl Block {
    pub(crate) fn span(&self) -> Range<usize> {
        self.start..self.start + self.body.len()
    }

    pub(crate) fn entry_name(&self, index: usize) -> String {
        self.name.entry(self.body.dimensions(), index)
    }

    /// The same, but a constraint that is one cone goes by its own name.
    pub(crate) fn member_name(&self, index: usize) -> String {
        let is_one_cone = self.bounds.cone().is_some_and(|cone| cone.dimension() == self.body.len());
        if is_one_cone { self.name.text.clone() } else { self.entry_name(index) }
    }

    pub(super) fn entry_names(&self) -> impl Iterator<Item = String> {
        (0..self.body.len()).map(|index| self.entry_name(index))
    }

    /// The variable that it is.
    pub(crate) fn variable(&self) -> Variable {
        Variable::new(self.key, &self.name, self.body.dimensions())
    }

    /// The handle of a variable's bounds.
    pub(crate) fn bounds(&self) -> Constraint {
        Constraint { target: Target::Bounds(self.key), side: None }
    }

    /// The handle of a constraint.
    pub(crate) fn handle(&self) -> Constraint {
        let side = match self.bounds {
            Bounds::Lower(_) => Some(Side::Lower),
            Bounds::Upper(_) => Some(Side::Upper),
            Bounds::Cone(_) => Some(Side::Cone),
            _ => None,
        };
        Constraint { target: Target::Rows(self.key), side }
    }
}

#[track_caller]
fn look_up<T>(list: &[T], key: Key, key_of: fn(&T) -> Key) -> Result<&T> {
    match list.get(key.index) {
        Some(item) if key_of(item) == key => Ok(item),
        _ => Err(ModelFault::ForeignHandle.here()),
    }
}

impl Model {
    #[track_caller]
    pub(crate) fn variable(&self, key: Key) -> Result<&Block> {
        look_up(&self.variables, key, |block| block.key)
    }

    #[track_caller]
    pub(crate) fn parameter(&self, key: Key) -> Result<&ParameterData> {
        look_up(&self.parameters, key, |data| data.key)
    }

    #[track_caller]
    pub(crate) fn feature(&self, key: Key) -> Result<&FeatureData> {
        look_up(&self.features, key, |data| data.key)
    }

    /// A constraint's block, and its place among all the columns followed by all the rows.
    #[track_caller]
    pub(crate) fn locate(&self, target: Target) -> Result<(&Block, Range<usize>)> {
        let (block, offset) = match target {
            Target::Bounds(key) => (self.variable(key)?, 0),
            Target::Rows(key) => (look_up(&self.constraints, key, |block| block.key)?, self.columns()),
        };
        Ok((block, offset + block.start..offset + block.span().end))
    }

    /// Every variable and then every constraint, with its place as in [`Self::locate`].
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (Target, &Block, Range<usize>)> {
        let columns = self.columns();
        let bounds = self.variables.iter().map(|block| (Target::Bounds(block.key), block, block.span()));
        bounds.chain(self.constraints.iter().map(move |block| {
            (Target::Rows(block.key), block, columns + block.start..columns + block.span().end)
        }))
    }

    /// Refuses a conic form that has one of the user's functions, which `place` cannot hold.
    pub(crate) fn refuse_functions(&self, place: &str, advice: &'static str) -> Result<()> {
        let refusal = |term: &Epigraph| Error::Unsupported {
            what: format!("the function `{}` in {place}", term.function.name),
            advice,
        };
        self.epigraphs.first().map(refusal).map_or(Ok(()), Err)
    }

    /// Whether its objective is at most quadratic and its constraints' bodies are affine.
    pub(crate) fn is_conic(&self) -> bool {
        !self.objective.traits().beyond_quadratic
            && !self.constraints.iter().any(|block| block.body.traits().curved)
    }

    /// Each cone with its first row, in order.
    pub(crate) fn cones(&self) -> impl Iterator<Item = (usize, Cone)> {
        let blocks = self.constraints.iter().filter_map(|block| Some((block.span(), block.bounds.cone()?)));
        blocks.flat_map(|(span, cone)| span.step_by(cone.dimension()).map(move |row| (row, cone)))
    }

    /// The first constraint that is not linear.
    pub(crate) fn nonlinear_constraint(&self) -> Option<&Block> {
        self.constraints
            .iter()
            .find(|block| block.body.traits().curved || matches!(block.bounds, Bounds::Cone(_)))
    }

    /// Where the columns lie that `extended` has beyond this model's, if it adds variables to it.
    pub(crate) fn added_columns(&self, extended: &Self) -> Range<usize> {
        self.ordinary_columns()..extended.ordinary_columns()
    }

    pub(crate) fn ordinary_columns(&self) -> usize {
        self.variables.last().map_or(0, |block| block.span().end)
    }

    pub(crate) fn columns(&self) -> usize {
        self.features
            .len()
            .checked_sub(1)
            .map_or(self.ordinary_columns(), |last| self.feature_columns(last).end)
    }

    pub(crate) fn feature_columns(&self, index: usize) -> Range<usize> {
        let before: usize = self.features[..index].iter().map(|feature| feature.gram.order()).sum();
        let start = self.ordinary_columns() + before;
        start..start + self.features[index].gram.order()
    }

    pub(crate) fn rows(&self) -> usize {
        self.constraints.last().map_or(0, |block| block.span().end)
    }

    /// The variable that a column belongs to, unless it is a feature vector's.
    pub(crate) fn variable_at(&self, column: usize) -> Option<&Block> {
        self.variables.get(self.variables.partition_point(|block| block.span().end <= column))
    }

    /// The name of the variable entry in a column.
    pub(crate) fn column_name(&self, column: usize) -> String {
        match self.variable_at(column) {
            Some(block) => block.entry_name(column - block.start),
            None => "a feature vector".into(),
        }
    }

    /// Whether values laid out for `other` mean the same here.
    pub(crate) fn has_columns_of(&self, other: &Self) -> bool {
        let last =
            |model: &Self| (model.variables.last().map(|v| v.key), model.features.last().map(|f| f.key));
        last(self) == last(other) && self.columns() == other.columns()
    }

    /// Whether multipliers laid out for `other` mean the same here.
    pub(crate) fn has_rows_of(&self, other: &Self) -> bool {
        let last = |model: &Self| model.constraints.last().map(|block| block.key);
        self.has_columns_of(other) && last(self) == last(other)
    }
}
