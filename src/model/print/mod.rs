//! Problems and expressions as a person would write them.
//!
//! Matrices and sums stay whole. Data without a name get a letter, explained under `where`.

mod binding;
mod entrywise;
mod expression;
mod latex;
mod matrices;
mod notation;
mod number;
mod relation;
mod symbols;

use std::collections::HashSet;
use std::fmt;

use rustc_hash::FxHashMap;

pub(crate) use latex::latex;

use super::expr::{Entries, Op, Selection};
use super::{Block, Bounds, Expander, Expr, Model, Problem, Sense};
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
    /// Whether `I` has stood for the identity.
    has_identity: bool,
    /// Whether atoms go by the names of their functions, as a message about the user's code needs.
    is_code: bool,
    /// Whether it prints a derived dual, whose expressions the user did not write.
    is_dual: bool,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        Self {
            model,
            expander: Expander::new(model),
            letters: FxHashMap::default(),
            constants: Vec::new(),
            lists: Vec::new(),
            functions: FxHashMap::default(),
            legend: Vec::new(),
            taken: model.names(MOST_SHOWN),
            budget: 0,
            most_entries: usize::MAX,
            has_identity: false,
            is_code: false,
            is_dual: false,
        }
    }

    pub(crate) fn for_code(model: &'a Model) -> Self {
        Self { is_code: true, ..Self::new(model) }
    }

    /// A printer for the entry-by-entry form, cut short, if the problem is put together from scattered entries and so has no
    /// matrices to keep whole. A Gram matrix, a matrix inequality and an atom of a whole vector are always worth keeping.
    pub(crate) fn if_indexed(model: &'a Model) -> Option<Self> {
        let blocks = || model.constraints.iter().take(MOST_SHOWN);
        let bodies = blocks().flat_map(|block| match &block.bounds {
            Bounds::Cone(set) if !set.parts.is_empty() => &set.parts[..],
            _ => std::slice::from_ref(&block.body),
        });
        let nodes: Vec<&Expr> =
            bodies.chain([&model.objective]).flat_map(|expr| expr.nodes_where(|_| true)).collect();
        let has_plain_names = model.blocks().all(|(_, block, _)| block.name.is_plain());
        let is_piece = |node: &&Expr| match node.op() {
            Op::Scatter(Selection::Mirror(_), _) => false,
            Op::Scatter(Selection::Range { len: 2.., .. }, _) if has_plain_names => false,
            Op::Scatter(places, _) => !places.is_diagonal_of(node.dimensions()),
            _ => false,
        };
        let is_whole = |node: &&Expr| match node.op() {
            Op::Atom(_, operands) => operands[0].len() > node.len(),
            op => matches!(op, Op::Gram(_)),
        };
        let has_matrix = |block: &Block| matches!(&block.bounds, Bounds::Cone(set) if matches!(set.cone, Cone::Semidefinite(_)) && !set.parts.is_empty());
        let is_indexed =
            nodes.iter().any(is_piece) && !nodes.iter().any(is_whole) && !blocks().any(has_matrix);
        is_indexed.then(|| Self { most_entries: MOST_SHOWN, ..Self::new(model) })
    }

    pub(crate) fn list(mut items: Vec<String>) -> String {
        if items.len() > MOST_SHOWN {
            items.splice(MOST_SHOWN - 1.., ["…".to_owned()]);
        }
        items.join(", ")
    }

    /// Writes the whole problem, with `notes` under `where`. A dual gives the label of each constraint and bound, and has a line
    /// for each run of entries that a constraint falls into.
    pub(crate) fn problem(
        mut self,
        f: &mut fmt::Formatter<'_>,
        label_in_dual: Option<&dyn Fn(&Block) -> String>,
        notes: Vec<String>,
    ) -> fmt::Result {
        let model = self.model;
        self.is_dual = label_in_dual.is_some();
        section(f, heading(model), vec![self.expr(&model.objective)], 1)?;
        let bounded = model.variables.iter().filter(|block| !matches!(block.bounds, Bounds::None));
        let constraints = model.constraints.iter().map(|block| (block, &block.name.text[..]));
        let (mut lines, mut count) = (Vec::new(), model.constraints.len() + bounded.clone().count());
        for (block, name) in constraints.chain(bounded.map(|block| (block, ""))).take(MOST_SHOWN) {
            let label = label_in_dual.map_or_else(|| name.to_owned(), |label| label(block));
            let runs = (self.is_dual && !label.is_empty()).then(|| self.relations_by_runs(block));
            let own = runs.flatten().unwrap_or_else(|| vec![(self.relation(block), label)]);
            count += own.len() - 1;
            lines.extend(own);
        }
        lines.truncate(MOST_SHOWN);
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
            Ok(model) => Printer::new(model).problem(f, None, Vec::new()),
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
