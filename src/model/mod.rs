//! A problem as its user states it: expressions, variables, parameters and constraints.

pub(crate) mod atom;
mod cones;
mod evaluate;
mod expand;
pub(crate) mod expr;
mod family;
mod feature;
mod gradient;
mod handle;
mod inspect;
mod layout;
mod matrices;
mod multipliers;
mod name;
mod point;
pub(crate) mod print;
mod problem;
mod relation;
mod side_set;
mod store;

pub(crate) use expand::{Affine, Expander, Terms, Weight};
pub use expr::{Expr, ToExpr};
pub use family::{Family, FamilyKey};
pub use feature::FeatureVector;
pub use handle::{Constraint, Parameter, Sign, Value, Variable};
pub(crate) use handle::{Key, Side, SideSet, Target};
pub(crate) use layout::Layout;
pub use multipliers::Multipliers;
pub(crate) use name::Name;
pub use point::Point;
pub use problem::Problem;
pub use relation::Relation;
pub use store::Sense;
pub(crate) use store::{Block, Bounds, Epigraph, Membership, Model, ParameterData, Shift};
