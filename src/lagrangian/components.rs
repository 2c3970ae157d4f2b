//! The sets of columns that no curved term and no kept constraint ties to any other.

use super::table::Table;
use crate::linalg::Forest;

/// Some columns, with the table's entries and the kept rows that hold them. Each list is sorted.
#[derive(Default)]
pub(super) struct Members {
    pub(super) columns: Vec<usize>,
    pub(super) entries: Vec<usize>,
    pub(super) rows: Vec<usize>,
}

/// The columns, the entries and the rows are numbered in that order as *items*. A component goes by its first.
pub(super) struct Components {
    /// As (component, item), sorted.
    items: Vec<(usize, usize)>,
    first_entry: usize,
    first_row: usize,
}

impl Components {
    /// From the entries that are terms of the Lagrangian, and each kept row with the first row of its cone, or itself.
    pub(super) fn new(table: &Table, is_term: &[bool], kept: &[(usize, usize)]) -> Self {
        let first_entry = table.forms.rows();
        let first_row = first_entry + table.entries();
        let mut forest = Forest::new(first_row + kept.last().map_or(0, |last| last.0 + 1));
        let mut is_reached = is_term.to_vec();
        let mut waiting: Vec<usize> = (0..is_term.len()).filter(|&entry| is_term[entry]).collect();
        let mut tie = |forest: &mut Forest, waiting: &mut Vec<usize>, item: usize, line: usize| {
            table.forms.column(line).for_each(|(column, _)| forest.join(item, column));
            for (entry, _) in table.weights.column(line) {
                forest.join(item, first_entry + entry);
                if !std::mem::replace(&mut is_reached[entry], true) {
                    waiting.push(entry);
                }
            }
        };
        for &(row, apex) in kept {
            forest.join(first_row + row, first_row + apex);
            tie(&mut forest, &mut waiting, first_row + row, row);
        }
        while let Some(entry) = waiting.pop() {
            let node = &table.nodes[table.node_of(entry)];
            for line in node.operands.iter().flat_map(|operand| node.lines(operand, entry)) {
                tie(&mut forest, &mut waiting, first_entry + entry, line);
            }
        }
        let entries = (first_entry..first_row).filter(|item| is_reached[item - first_entry]);
        let all = (0..first_entry).chain(entries).chain(kept.iter().map(|(row, _)| first_row + row));
        let mut items: Vec<(usize, usize)> = all.map(|item| (forest.root(item), item)).collect();
        items.sort_unstable();
        Self { items, first_entry, first_row }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, Members)> {
        let runs = self.items.chunk_by(|a, b| a.0 == b.0);
        runs.map(|run| (run[0].0, self.sorted(run.iter().map(|pair| pair.1))))
    }

    /// The members of several components together.
    pub(super) fn members(&self, components: &[usize]) -> Members {
        let items = |&component: &usize| {
            let from = &self.items[self.items.partition_point(|pair| pair.0 < component)..];
            from.iter().take_while(move |pair| pair.0 == component).map(|pair| pair.1)
        };
        let mut all: Vec<usize> = components.iter().flat_map(items).collect();
        all.sort_unstable();
        self.sorted(all.into_iter())
    }

    fn sorted(&self, items: impl Iterator<Item = usize>) -> Members {
        let mut members = Members::default();
        for item in items {
            match item {
                _ if item < self.first_entry => members.columns.push(item),
                _ if item < self.first_row => members.entries.push(item - self.first_entry),
                _ => members.rows.push(item - self.first_row),
            }
        }
        members
    }
}
