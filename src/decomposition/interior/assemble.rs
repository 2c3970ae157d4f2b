//! Sorts a thread's blocks into batches by their patterns, as they are made.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::batch::{Batch, Member};
use super::lanes::{Lanes, Wide};
use super::layout::{Graph, Layout, NONE, Ports, for_each_entry, write_signature};
use super::survey::Survey;
use super::worker::{Group, Worker};
use crate::decomposition::piece::{Piece, Pieces};
use crate::decomposition::team::in_block;
use crate::error::Result;
use crate::linalg::{Alarm, Sparse, claim};
use crate::presolve::geometric_units;
use crate::program::Qp;

/// Fewer blocks than this are faster one by one than with idle lanes, and take less memory.
const LEAST_WIDE: usize = 4;

/// A block keeps the units of an earlier one whose coefficients are within this factor of its own.
const ALIKE: f64 = 4.0;

/// The blocks that have one pattern.
struct Family {
    waiting: Vec<Member>,
    cheaper: Ports,
    /// For each kind of ports, once it is needed.
    layouts: [Option<Arc<Layout>>; 2],
    /// The last units that were found, and the matrix that they are for.
    scaled: Option<(Arc<[f64]>, Sparse)>,
}

impl Family {
    fn units(&mut self, matrix: &Sparse) -> Arc<[f64]> {
        let is_alike = |(a, b): (&f64, &f64)| a.abs() <= ALIKE * b.abs() && b.abs() <= ALIKE * a.abs();
        self.scaled.take_if(|(_, old)| !old.values().iter().zip(matrix.values()).all(is_alike));
        let fresh = || (geometric_units(&matrix.without_zeros()).into(), matrix.clone());
        Arc::clone(&self.scaled.get_or_insert_with(fresh).0)
    }

    fn layout(&mut self, kind: Ports, piece: &Piece) -> Result<Arc<Layout>> {
        let known = &mut self.layouts[kind as usize];
        let layout = known.take().map_or_else(|| Graph::of(piece).layout(kind).map(Arc::new), Ok)?;
        Ok(Arc::clone(known.insert(layout)))
    }

    /// Makes these members a batch, and returns the memory that it takes.
    fn enlist<V: Lanes>(
        &mut self,
        groups: &mut Vec<Group<V>>,
        members: &[Member],
        master: &Qp,
    ) -> Result<f64> {
        let (first, blame) = (&members[0].piece, in_block(members[0].index));
        let mut layout = self.layout(self.cheaper, first).map_err(&blame)?;
        let border = |member: &Member| {
            let (mut slots, mut values) = (layout.slots.iter(), Vec::new());
            for_each_entry(&member.piece.qp, |_, _, value| {
                values.extend((slots.next() == Some(&NONE)).then_some(value))
            });
            values
        };
        if self.cheaper == Ports::Touched
            && !members.iter().map(border).collect::<Vec<_>>().is_sorted_by(|a, b| a == b)
        {
            layout = self.layout(Ports::Linked, first).map_err(&blame)?;
        }
        Group::enlist(groups, &layout, layout.border(first, master), members);
        Ok(Batch::<V>::bytes(&layout))
    }
}

/// For one of so many threads, in a problem with so many blocks. It stops short if the alarm rings.
pub(super) fn assemble(
    pieces: &dyn Pieces,
    blocks: Range<usize>,
    [threads, count]: [usize; 2],
    alarm: &Alarm,
) -> Result<(Worker, Survey)> {
    let (master, mut signature) = (pieces.master(), Vec::new());
    let (mut worker, mut survey) =
        (Worker { blocks: blocks.clone(), wide: Vec::new(), narrow: Vec::new() }, Survey::new(master));
    let (mut numbers, mut families) = (FxHashMap::<Vec<u32>, usize>::default(), Vec::new());
    let mut is_claimed = false;
    for index in blocks.clone().take_while(|_| !alarm.has_rung()) {
        let piece = pieces.piece(index).into_owned();
        write_signature(&mut signature, &piece);
        let number = numbers.get(&signature).copied().unwrap_or_else(|| {
            let cheaper = Graph::of(&piece).cheaper_ports();
            families.push(Family { waiting: Vec::new(), cheaper, layouts: [None, None], scaled: None });
            *numbers.entry(signature.clone()).or_insert(families.len() - 1)
        });
        let family = &mut families[number];
        let units = family.units(&piece.qp.matrix);
        survey.add(&piece, &units, (piece.weight * count as f64).min(1.0));
        family.waiting.push(Member { index, piece, units });
        if family.waiting.len() == Wide::COUNT {
            let members = std::mem::take(&mut family.waiting);
            let bytes = family.enlist(&mut worker.wide, &members, master)?;
            // If the blocks begin alike, the rest are taken to be like them, and too many are refused at once.
            if !std::mem::replace(&mut is_claimed, true) && families.len() < Wide::COUNT {
                claim("the state of the blocks", bytes * (threads * blocks.len() / Wide::COUNT) as f64)?;
            }
        }
    }
    for family in &mut families {
        let members = std::mem::take(&mut family.waiting);
        if members.len() >= LEAST_WIDE {
            family.enlist(&mut worker.wide, &members, master)?;
            continue;
        }
        for member in members.chunks(1) {
            family.enlist(&mut worker.narrow, member, master)?;
        }
    }
    Ok((worker, survey))
}
