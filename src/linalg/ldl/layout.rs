//! Where each entry of the factor is stored, and where each product is subtracted.
//!
//! All of it is worked out once, so that a factorisation never searches. A *unit* is a thin column or a supernode; the thin
//! ones are numbered first. An entry's slot is that of its row in its unit, plus an offset for its column.

use super::partition::Partition;
use super::supernode::Supernode;
use super::thin::Thin;
use super::tile::TILE;
use super::update::Update;
use crate::linalg::ordering::{NONE, Tree};

pub(super) struct Layout {
    pub(super) thin: Thin,
    pub(super) supernodes: Vec<Supernode>,
    /// Those that each supernode takes.
    pub(super) updates: Vec<Vec<Update>>,
    /// The slot of each of the matrix's values, and of each pivot.
    pub(super) slots: Vec<u32>,
    pub(super) pivot_slots: Vec<u32>,
    pub(super) length: usize,
}

/// A column's unit, and its offset there.
#[derive(Clone, Copy, Default)]
struct Home {
    unit: u32,
    offset: u32,
}

/// For each row, the units that have it below their own columns.
struct Reach {
    starts: Vec<u32>,
    units: Vec<u32>,
    /// How many such rows each unit has.
    counts: Vec<u32>,
}

impl Reach {
    /// The walk that finds an elimination tree, over units. `homes` is in the tree's own numbers.
    fn new(tree: &Tree, order: &[u32], homes: &[Home], unit_count: usize) -> Self {
        let (mut starts, mut units) =
            (Vec::with_capacity(order.len() + 1), Vec::with_capacity(tree.rows.len()));
        let (mut counts, mut links) = (vec![0; unit_count], vec![(NONE, NONE); unit_count]);
        starts.push(0);
        for &i in order {
            let own = homes[i as usize].unit;
            links[own as usize].0 = i;
            for &(j, _) in tree.rows.of(i as usize) {
                let mut unit = homes[j as usize].unit;
                while let (seen_by, parent) = &mut links[unit as usize]
                    && *seen_by != i
                {
                    units.push(unit);
                    counts[unit as usize] += 1;
                    (*seen_by, *parent) = (i, own.min(*parent));
                    unit = *parent;
                }
            }
            starts.push(units.len() as u32);
        }
        Self { starts, units, counts }
    }

    fn of(&self, row: usize) -> &[u32] {
        &self.units[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}

impl Layout {
    pub(super) fn new(tree: &Tree, Partition { order, thin, supernodes }: &Partition) -> Self {
        let (n, thin_count) = (order.len(), *thin);
        let mut homes = Vec::with_capacity(n);
        homes.extend((0..thin_count as u32).map(|unit| Home { unit, offset: 0 }));
        for (columns, unit) in supernodes.iter().zip(thin_count as u32..) {
            homes.extend((0..columns.len()).map(|k| Home { unit, offset: (k * TILE) as u32 }));
        }
        let mut old_homes = vec![Home::default(); n];
        order.iter().zip(&homes).for_each(|(&old, &home)| old_homes[old as usize] = home);
        let reach = Reach::new(tree, order, &old_homes, thin_count + supernodes.len());

        let (thin, mut cursors) = Thin::new(&reach.counts[..thin_count]);
        let mut length = thin.length().next_multiple_of(TILE);
        let supernodes =
            Vec::from_iter(supernodes.iter().zip(&reach.counts[thin_count..]).map(|(columns, &below)| {
                let supernode = Supernode::new(columns.clone(), below as usize, length, n);
                length += supernode.length();
                supernode
            }));
        let none = || Vec::from_iter(supernodes.iter().map(|_| Vec::new()));
        let (mut given, updates) = (none(), none());
        let mut layout = Self {
            thin,
            supernodes,
            updates,
            slots: vec![0; tree.rows.len()],
            pivot_slots: vec![0; n],
            length,
        };

        // Row by row, since then every unit that a product may fall in knows the slot of that row.
        let mut row_slots = vec![0_u32; reach.counts.len()];
        for (i, &old) in order.iter().enumerate() {
            let own = homes[i].unit as usize;
            row_slots[own] = match own.checked_sub(thin_count) {
                None => i as u32,
                Some(supernode) => {
                    layout.supernodes[supernode].slot(i - layout.supernodes[supernode].columns.start)
                }
            };
            for unit in reach.of(i).iter().map(|&unit| unit as usize) {
                row_slots[unit] = match unit.checked_sub(thin_count) {
                    None => layout.thin.push_row(&mut cursors[unit], i),
                    Some(supernode) => layout.supernodes[supernode].push_row(i),
                };
            }
            let slot = |home: Home| row_slots[home.unit as usize] + home.offset;
            layout.pivot_slots[i] = slot(homes[i]);
            for &(j, place) in tree.rows.of(old as usize) {
                layout.slots[place as usize] = slot(old_homes[j as usize]);
            }
            for unit in reach.of(i).iter().map(|&unit| unit as usize) {
                match unit.checked_sub(thin_count) {
                    None => layout.thin.push_targets(&mut cursors[unit], |j| slot(homes[j as usize])),
                    Some(source) => {
                        let slot = |supernode: usize| row_slots[thin_count + supernode];
                        Update::push_row(
                            &mut given[source],
                            (source, own - thin_count),
                            &layout.supernodes,
                            slot,
                        );
                    }
                }
            }
        }
        given.into_iter().flatten().for_each(|update| layout.updates[update.target].push(update));
        layout
    }
}
