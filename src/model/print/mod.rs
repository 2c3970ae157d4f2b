//! Problems and expressions as a person would write them.
//!
//! Matrices and sums stay whole. Data without a name get a letter, explained under `where`.

mod entrywise;
mod expression;
mod latex;
mod number;
mod symbols;

use std::collections::HashSet;
use std::fmt;

use rustc_hash::FxHashMap;

pub(crate) use latex::latex;

use super::expr::{Entries, Op, Selection};
use super::{Block, Expander, Expr, Limits, Membership, Model, Problem, Sense, Target};
use crate::cone::Cone;

/// Longer lists of terms, names or constraints are cut short.
const MOST_SHOWN: usize = 40;

pub(crate) struct Printer<'a> {
    model: &'a Model,
    expander: Expander<'a>,
    /// The letters given out, by node, and what each stands for.
    letters: FxHashMap<u64, String>,
    /// Named data with their names as given and as shown, and long lists of indices with their letters.
    constants: Vec<(String, Entries, String)>,
    lists: Vec<(Selection, String)>,
    /// The addresses of the functions with each name.
    functions: FxHashMap<String, Vec<usize>>,
    legend: Vec<String>,
    taken: HashSet<String>,
    /// How many more nodes the present expression may show. Shared nodes could make it exponential.
    budget: usize,
    /// The most terms of a sum, and lines of a section, that are written entry by entry.
    most_entries: usize,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let blocks = || model.variables.iter().chain(model.constraints.iter().take(MOST_SHOWN));
        let mut taken: HashSet<String> = blocks().map(|block| block.name.text.clone()).collect();
        taken.extend(model.parameters.iter().map(|parameter| parameter.name.clone()));
        taken.extend(model.features.iter().map(|feature| feature.name.clone()));
        let parts =
            blocks().flat_map(|block| [Some(&block.body), block.limits.lower(), block.limits.upper()]);
        for node in parts.flatten().chain([&model.objective]).flat_map(|expr| expr.nodes_where(|_| true)) {
            if let Op::Constant(constant) = node.op() {
                taken.extend(constant.name.as_deref().map(str::to_owned));
            }
        }
        Self {
            model,
            expander: Expander::new(model),
            letters: FxHashMap::default(),
            constants: Vec::new(),
            lists: Vec::new(),
            functions: FxHashMap::default(),
            legend: Vec::new(),
            taken,
            budget: 0,
            most_entries: usize::MAX,
        }
    }

    /// A printer for the entry-by-entry form, cut short, if the problem is put together from pieces of
    /// vectors and so has no matrices to keep whole. A Gram matrix is always worth keeping.
    pub(crate) fn if_indexed(model: &'a Model) -> Option<Self> {
        let bodies = model.constraints.iter().take(MOST_SHOWN).flat_map(|block| match &block.limits {
            Limits::Cone(set) if !set.parts.is_empty() => &set.parts[..],
            _ => std::slice::from_ref(&block.body),
        });
        let nodes: Vec<&Expr> =
            bodies.chain([&model.objective]).flat_map(|expr| expr.nodes_where(|_| true)).collect();
        let is_piece = |node: &&Expr| matches!(node.op(), Op::Scatter(places, _) if !places.is_diagonal_of(node.dimensions()));
        let is_indexed =
            nodes.iter().any(is_piece) && !nodes.iter().any(|node| matches!(node.op(), Op::Gram(_)));
        is_indexed.then(|| Self { most_entries: MOST_SHOWN, ..Self::new(model) })
    }

    pub(crate) fn list(mut items: Vec<String>) -> String {
        if items.len() > MOST_SHOWN {
            items.splice(MOST_SHOWN - 1.., ["…".to_owned()]);
        }
        items.join(", ")
    }

    /// Writes the whole problem. `bound_names` labels bounds, and `notes` go under `where`.
    pub(crate) fn problem(
        mut self,
        f: &mut fmt::Formatter<'_>,
        bound_names: impl Fn(Target) -> Vec<String>,
        notes: Vec<String>,
    ) -> fmt::Result {
        let model = self.model;

        section(f, heading(model), vec![self.expr(&model.objective)], 1)?;
        let bounded = model.variables.iter().filter(|block| !matches!(block.limits, Limits::None));
        let constraints = model.constraints.iter().map(|block| (block, true));
        let (mut lines, count) = (Vec::new(), model.constraints.len() + bounded.clone().count());
        for (block, is_constraint) in constraints.chain(bounded.map(|block| (block, false))).take(MOST_SHOWN)
        {
            let names = if is_constraint {
                vec![block.name.text.clone()]
            } else {
                bound_names(Target::Bounds(block.key))
            };
            lines.push((self.relation(block), names.join(", ")));
        }
        let width = lines.iter().map(|(relation, _)| relation.chars().count()).max().unwrap_or(0);
        let labelled = |(relation, name): (String, String)| {
            if name.is_empty() { relation } else { format!("{relation:width$}    ({name})") }
        };
        section(f, "subject to", lines.into_iter().map(labelled).collect(), count)?;
        self.notes(f, notes)
    }

    /// Writes the notes, and the legend of the letters used so far.
    pub(crate) fn notes(self, f: &mut fmt::Formatter<'_>, mut notes: Vec<String>) -> fmt::Result {
        notes.extend(self.legend);
        let count = notes.len();
        notes.truncate(MOST_SHOWN);
        section(f, "where", notes, count)
    }

    pub(crate) fn relation(&mut self, block: &Block) -> String {
        let is_absent = |limit: &Expr| limit.as_uniform().is_some_and(f64::is_infinite);
        let (symbol, limit) = match &block.limits {
            Limits::None => return self.expr(&block.body),
            Limits::Cone(set) => return self.membership(set, &block.body),
            Limits::Equal(limit) => ("=", limit),
            Limits::Lower(limit) => ("≥", limit),
            Limits::Upper(limit) => ("≤", limit),
            Limits::Between(lower, upper) if is_absent(upper) => ("≥", lower),
            Limits::Between(lower, upper) if is_absent(lower) => ("≤", upper),
            Limits::Between(lower, upper)
                if block.body.len() > 1
                    && !matches!(block.body.op(), Op::Variable(_))
                    && is_symmetric_range(lower, upper) =>
            {
                return format!("‖{}‖_∞ ≤ {}", self.expr(&block.body), self.expr(upper));
            }
            Limits::Between(lower, upper) => {
                return format!("{} ≤ {} ≤ {}", self.expr(lower), self.expr(&block.body), self.expr(upper));
            }
        };
        format!("{} {symbol} {}", self.expr(&block.body), self.expr(limit))
    }

    fn membership(&mut self, set: &Membership, body: &Expr) -> String {
        match (set.cone, &set.parts[..]) {
            (Cone::SecondOrder(_), [t, x]) => format!("‖{}‖ ≤ {}", self.expr(x), self.expr(t)),
            (Cone::Semidefinite(_), [x]) => format!("{} ⪰ 0", self.expr(x)),
            (cone, []) => format!("{} ∈ {cone}", self.expr(body)),
            (cone, parts) => {
                let parts: Vec<String> = parts.iter().map(|part| self.expr(part)).collect();
                let cone = if set.is_rotated { "the rotated cone".into() } else { cone.to_string() };
                format!("({}) ∈ {cone}", parts.join(", "))
            }
        }
    }
}

/// Whether the limits are `−t` and `t` for one scalar `t`.
fn is_symmetric_range(lower: &Expr, upper: &Expr) -> bool {
    let ((a, low), (b, high)) = (lower.split_scale(), upper.split_scale());
    let is_scalar = high.len() == 1 || matches!(high.op(), Op::Broadcast(_));
    let is_opposite = a.value == -b.value && low.serial() == high.serial() && is_scalar;
    is_opposite || upper.as_uniform().is_some_and(|t| lower.as_uniform() == Some(-t))
}

/// Writes `lines`, which are the first of `count`, with the heading beside the first.
fn section(
    f: &mut fmt::Formatter<'_>,
    mut heading: &str,
    mut lines: Vec<String>,
    count: usize,
) -> fmt::Result {
    lines.extend((count > lines.len()).then(|| format!("… and {} more", count - lines.len())));
    lines.iter().try_for_each(|line| writeln!(f, "{:12}{}", std::mem::take(&mut heading), inert(line)))
}

/// A name may hold control characters, which would break the lines or command a terminal.
pub(crate) fn inert(text: &str) -> String {
    text.replace(char::is_control, "?")
}

fn heading(model: &Model) -> &'static str {
    if model.sense == Sense::Minimize { "minimise" } else { "maximise" }
}

impl Problem {
    /// What `{}` prints, as an `aligned` environment of LaTeX's `amsmath`. Names are escaped.
    pub fn to_latex(&self) -> String {
        latex(&self.to_string())
    }
}

/// `{}` keeps matrices and sums whole, and `{:#}` writes every entry out.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.with_distinct_names().checked() {
            Ok(model) if f.alternate() => Printer::new(model).problem_by_entries(f, Vec::new()),
            Ok(model) => Printer::new(model).problem(f, |_| Vec::new(), Vec::new()),
            Err(error) => writeln!(f, "a problem with a mistake at {error}"),
        }
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Debug for Expr {
    /// Names belong to a problem, so only the shape can be shown.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.check_bound() {
            Ok(()) => f.debug_struct("Expr").field("shape", &self.shape()).finish_non_exhaustive(),
            Err(error) => f.debug_struct("Expr").field("fault", &error.to_string()).finish(),
        }
    }
}
