//! Splits a Lagrangian into independent blocks, once for all multipliers.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Lagrangian;
use super::coefficients::Coefficients;
use super::components::{Components, Members};
use super::part::Part;
use super::separable::{Closed, Separable, Term};
use super::structure::Structure;
use super::vector_atom::{Form, VectorAtom};
use crate::error::Result;
use crate::model::{Expander, Problem};

/// Beyond this many components to solve, neighbours share a solve, whose fixed cost would be most of theirs.
const MAX_PARTS: usize = 256;

/// The independent blocks, by how each is minimised.
pub(super) struct Split {
    components: Components,
    separable: Separable,
    vector_atoms: Vec<VectorAtom>,
    pub(super) solved: Vec<Part>,
    /// All that the user's minimisers decide.
    pub(super) supplied: Option<Part>,
}

impl Split {
    /// There is none with a feature vector, or if a variable with a minimiser of the user's is tied to another.
    pub(super) fn new(lagrangian: &Lagrangian, structure: &Structure) -> Result<Option<Self>> {
        let (whole, model, table) = (&lagrangian.problem, lagrangian.problem.model(), &structure.table);
        if !model.features.is_empty() {
            return Ok(None);
        }
        let mut is_term = structure.varies.clone();
        table.weights.column(model.rows()).for_each(|(entry, _)| is_term[entry] = true);
        let components = Components::new(table, &is_term, &structure.kept_rows);
        let (mut separable, own) = Separable::new(&mut Expander::new(model), table, &is_term)?;
        let mut owners = vec![None; model.columns()];
        for (k, oracle) in lagrangian.oracles.iter().enumerate() {
            owners[oracle.columns(model)?].fill(Some(k));
        }

        let (mut solved, mut supplied, mut vector_atoms, mut forms) =
            (Vec::new(), Vec::new(), Vec::new(), FxHashMap::default());
        let mut as_vector_atom = |members: &Members| -> Result<Option<VectorAtom>> {
            let is_free = |&j: &usize| structure.kept.iter().all(|side| side[j].is_infinite());
            let mut terms = members.entries.iter().filter(|&&entry| is_term[entry]);
            let (Some(&entry), None, true) =
                (terms.next(), terms.next(), members.rows.is_empty() && members.columns.iter().all(is_free))
            else {
                return Ok(None);
            };
            let form = match forms.entry(table.node_of(entry)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let form = Form::of(&mut Expander::new(model), &table.nodes[*new.key()].expr)?;
                    new.insert(form.map(Arc::new))
                }
            };
            Ok(form.as_ref().and_then(|form| VectorAtom::new(form, table, entry, members)))
        };
        for (component, members) in components.iter() {
            let Members { columns, entries, rows } = &members;
            let owner = columns.first().and_then(|&j| owners[j]);
            if columns.iter().any(|&j| owners[j] != owner) {
                return Ok(None);
            }
            let terms: Option<Vec<Term>> = entries.iter().filter(|&&k| is_term[k]).map(|&k| own[k]).collect();
            match (&columns[..], terms) {
                _ if owner.is_some() => supplied.push(component),
                (&[j], Some(terms))
                    if rows.is_empty()
                        && structure.kept[0][j] <= structure.kept[1][j]
                        && separable.admit(j, &terms) => {}
                _ if let Some(atom) = as_vector_atom(&members)? => vector_atoms.push(atom),
                _ => solved.push(component),
            }
        }
        let supplied =
            (!supplied.is_empty()).then(|| Part::new(whole, structure, components.members(&supplied)));
        let solved = parts(whole, structure, &components, &solved);
        Ok(Some(Self { components, separable, vector_atoms, solved, supplied }))
    }

    /// The minimum over each column that has a closed form.
    pub(super) fn closed_forms(
        &self,
        structure: &Structure,
        at: &Coefficients,
    ) -> impl Iterator<Item = (usize, Closed)> {
        self.separable
            .minima(at, &structure.kept)
            .chain(self.vector_atoms.iter().flat_map(|atom| atom.minima(at)))
    }

    /// Parts for those of them whose closed form has failed.
    pub(super) fn parts_for(&self, whole: &Problem, structure: &Structure, columns: &[usize]) -> Vec<Part> {
        parts(whole, structure, &self.components, columns)
    }
}

fn parts(whole: &Problem, structure: &Structure, components: &Components, chosen: &[usize]) -> Vec<Part> {
    let bundles = chosen.chunks(chosen.len().div_ceil(MAX_PARTS).max(1));
    bundles.map(|bundle| Part::new(whole, structure, components.members(bundle))).collect()
}
