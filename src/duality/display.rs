//! A dual as text.

use std::fmt;

use super::atoms::DOMAIN_SUFFIX;
use super::{Dual, Note, NoteKind};
use crate::model::print::{Printer, latex};
use crate::model::{Block, Target};

impl Dual {
    /// What `{}` prints, as an `aligned` environment of LaTeX's `amsmath`. Names are escaped.
    pub fn to_latex(&self) -> String {
        latex(&self.to_string())
    }

    /// A constraint shows the variable of the primal that it stands for, if there is one, and so does a bound.
    fn label(&self, block: &Block) -> String {
        if self.problem.model().variable(block.key).is_err() {
            return if block.name.text.ends_with(DOMAIN_SUFFIX) {
                String::new()
            } else {
                block.name.text.clone()
            };
        }
        let is_it = |target: Target| matches!(target, Target::Bounds(key) if self.whole().model().variables[key.index].name.text == block.name.text);
        let linked = self
            .variables
            .iter()
            .filter(|own| own.link.as_ref().is_some_and(|link| is_it(link.constraint.target)));
        let names =
            linked.filter_map(|own| Some(&self.extended.model().variable_at(own.start)?.name.text[..]));
        Vec::from_iter(names).join(", ")
    }
}

impl Note {
    fn lines(&self, printer: &mut Printer<'_>, by_entries: bool) -> Vec<String> {
        let Self { name, value, solved, kind } = self;
        let text = match solved {
            Some(system) => printer.solution(value, system),
            None if *kind == NoteKind::FeatureVector => format!("Σ {}ᵢΦ(xᵢ)", printer.atom(value)),
            None if by_entries => {
                let is_folded = name.symmetric_order().is_some() && value.shape().1 > 1;
                let stored = if is_folded { value.lower_triangle() } else { value.clone() };
                let entries = printer.entries(&stored).unwrap_or_default().into_iter().enumerate();
                return entries
                    .map(|(k, entry)| format!("{} = {entry}", name.entry(stored.dimensions(), k)))
                    .collect();
            }
            None => printer.expr(value),
        };
        vec![format!("{} = {text}", name.text)]
    }
}

/// `{}` keeps matrices and sums whole, unless the primal was written entry by entry. `{:#}` always
/// writes every entry out.
impl fmt::Display for Dual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indexed = (!f.alternate()).then(|| Printer::if_indexed(self.problem.model())).flatten();
        let by_entries = f.alternate() || indexed.is_some();
        let mut printer = indexed.unwrap_or_else(|| Printer::new(self.problem.model()));
        let mut notes = Vec::from_iter(&self.notes);
        notes.sort_by_key(|note| note.kind);
        let notes = notes.into_iter().flat_map(|note| note.lines(&mut printer, by_entries)).collect();
        match by_entries {
            true => printer.problem_by_entries(f, notes),
            false => printer.problem(f, Some(&|block| self.label(block)), notes),
        }
    }
}

impl fmt::Debug for Dual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
