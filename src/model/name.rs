//! The names of variables and constraints, and of their entries.

use std::sync::Arc;

use super::expr::{Selection, Shape};
use crate::linalg::packed::unpacked_place;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) text: String,
    entries: EntryNames,
}

#[derive(Clone, Debug)]
enum EntryNames {
    /// `text[i]` or `text[i,j]`.
    Indexed,
    /// `text[i,j]` over the lower triangle, row by row, of a symmetric matrix of this order.
    Symmetric(usize),
    /// Each entry has its own, as in a file.
    Listed(Arc<[String]>),
    /// Some entries of another name, each followed by a suffix.
    Part(Arc<(Name, Shape, Selection, &'static str)>),
}

impl Name {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), entries: EntryNames::Indexed }
    }

    pub(crate) fn symmetric(text: impl Into<String>, order: usize) -> Self {
        Self { text: text.into(), entries: EntryNames::Symmetric(order) }
    }

    /// The order of the symmetric matrix whose triangle the entries are, if they are one.
    pub(crate) fn symmetric_order(&self) -> Option<usize> {
        if let EntryNames::Symmetric(order) = self.entries { Some(order) } else { None }
    }

    pub(crate) fn listed(text: &str, entries: Vec<String>) -> Self {
        Self { text: text.into(), entries: EntryNames::Listed(entries.into()) }
    }

    /// Whether its entries go by their indices.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.entries, EntryNames::Indexed | EntryNames::Symmetric(_))
    }

    pub(crate) fn is_listed(&self) -> bool {
        matches!(self.entries, EntryNames::Listed(_))
    }

    /// A name for the chosen entries of this one, in which each keeps its own name.
    pub(crate) fn part(&self, shape: Shape, selection: &Selection, suffix: &'static str) -> Self {
        let is_whole = *selection == Selection::all(shape.len());
        let renamed = Self { text: format!("{}{suffix}", self.text), entries: self.entries.clone() };
        let (whole, suffix) = match self.entries {
            EntryNames::Indexed | EntryNames::Symmetric(_) if is_whole => return renamed,
            EntryNames::Indexed | EntryNames::Symmetric(_) => (renamed.clone(), ""),
            _ => (self.clone(), suffix),
        };
        let text =
            if is_whole { renamed.text } else { format!("{}[{}]", renamed.text, selection.describe(shape)) };
        Self { text, entries: EntryNames::Part(Arc::new((whole, shape, selection.clone(), suffix))) }
    }

    pub(crate) fn entry(&self, shape: Shape, index: usize) -> String {
        match &self.entries {
            EntryNames::Symmetric(_) => {
                let (i, j) = unpacked_place(index);
                format!("{}[{i},{j}]", self.text)
            }
            EntryNames::Listed(names) => names[index].clone(),
            EntryNames::Part(part) => {
                let (whole, shape, selection, suffix) = &**part;
                whole.entry(*shape, selection.get(index)) + suffix
            }
            EntryNames::Indexed if shape == Shape::SCALAR => self.text.clone(),
            EntryNames::Indexed if shape.columns == 1 => format!("{}[{index}]", self.text),
            EntryNames::Indexed => format!("{}[{},{}]", self.text, index % shape.rows, index / shape.rows),
        }
    }
}
