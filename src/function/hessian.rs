//! Which entries a formula's Hessian has, and how to read them all from few of its products.
//!
//! Columns that share no row get one colour, and one product gives them all (Curtis, Powell and Reid, 1974). A long
//! column gets a colour of its own, and by symmetry gives its row too, which then keeps no other columns apart.

use rustc_hash::FxHashSet;

use super::step::{Arithmetic, Step};
use crate::error::{Result, within_limit};

/// The most entries of a function's Hessian, counting both triangles: a dense one of order 5,000.
const MAX_ENTRIES: usize = 25_000_000;

/// The pattern's `entry` is this row of the product with this colour.
pub(super) struct Reading {
    pub(super) colour: u32,
    pub(super) row: u32,
    pub(super) entry: u32,
}

pub(super) struct Plan {
    pub(super) pattern: Vec<(u32, u32)>,
    /// One for each argument.
    pub(super) colours: Vec<u32>,
    /// Sorted by colour.
    pub(super) readings: Vec<Reading>,
}

impl Plan {
    pub(super) fn new(steps: &[Step], arity: usize, result: usize) -> Result<Self> {
        let columns = columns(&couplings(steps, result)?, arity)?;
        let longest_short = 8 + 2 * arity.isqrt();
        let is_long = |j: u32| columns[j as usize].len() > longest_short;
        let colours = colour(&columns, is_long);
        let lower = |(rows, j): (&Vec<u32>, u32)| {
            rows.iter().filter(|&&i| i >= j).map(|&i| (i, j)).collect::<Vec<_>>()
        };
        let pattern: Vec<(u32, u32)> = columns.iter().zip(0..).flat_map(lower).collect();
        let reading = |(&(i, j), entry): (&(u32, u32), u32)| {
            let (row, column) = if is_long(i) { (j, i) } else { (i, j) };
            Reading { colour: colours[column as usize], row, entry }
        };
        let mut readings: Vec<Reading> = pattern.iter().zip(0..).map(reading).collect();
        readings.sort_by_key(|reading| reading.colour);
        Ok(Self { pattern, colours, readings })
    }
}

/// Two sets of arguments, each of which may be coupled with all of the other.
type Coupling = [Vec<u32>; 2];

/// Walks down from the result. A curved function of one operand couples everything under it, so the walk ends there.
fn couplings(steps: &[Step], result: usize) -> Result<FxHashSet<Coupling>> {
    let (mut seen_from, mut searches) = (vec![0; steps.len()], 0_usize);
    let mut arguments_under = |place: u32| {
        let (mut found, mut waiting) = (Vec::new(), vec![place as usize]);
        searches += 1;
        while let Some(place) = waiting.pop() {
            if std::mem::replace(&mut seen_from[place], searches) != searches {
                found.extend(matches!(steps[place], Step::Argument).then_some(place as u32));
                waiting.extend(steps[place].operands());
            }
        }
        found.sort_unstable();
        found
    };
    let is_constant = |place: u32| matches!(steps[place as usize], Step::Constant(_));
    let (mut is_reached, mut couplings) = (vec![false; steps.len()], FxHashSet::default());
    is_reached[result] = true;
    for (place, &step) in steps.iter().enumerate().rev() {
        let (pairs, passed) = match step {
            _ if !is_reached[place] => continue,
            Step::Elementary(_, a) => (vec![[a, a]], 0),
            Step::Arithmetic(Arithmetic::Div, a, b) if !is_constant(b) => (vec![[a, b], [b, b]], 1),
            Step::Arithmetic(Arithmetic::Mul, a, b) if !is_constant(a) && !is_constant(b) => {
                (vec![[a, b]], 2)
            }
            _ => (Vec::new(), 2),
        };
        step.operands().take(passed).for_each(|operand| is_reached[operand] = true);
        for sets in pairs.into_iter().map(|pair| pair.map(&mut arguments_under)) {
            within_limit("the Hessian of a formula", sets[0].len() * sets[1].len(), MAX_ENTRIES)?;
            couplings.insert(sets);
        }
    }
    Ok(couplings)
}

/// The rows of each column's entries, in increasing order.
fn columns(couplings: &FxHashSet<Coupling>, arity: usize) -> Result<Vec<Vec<u32>>> {
    let mut partners: Vec<Vec<&[u32]>> = vec![Vec::new(); arity];
    for [a, b] in couplings {
        a.iter().for_each(|&j| partners[j as usize].push(b));
        b.iter().filter(|_| a != b).for_each(|&j| partners[j as usize].push(a));
    }
    let (mut seen_in, mut entries) = (vec![usize::MAX; arity], 0);
    let column = |(j, sets): (usize, &Vec<&[u32]>)| {
        let all = sets.iter().flat_map(|set| set.iter().copied());
        let mut rows: Vec<u32> =
            all.filter(|&i| std::mem::replace(&mut seen_in[i as usize], j) != j).collect();
        rows.sort_unstable();
        entries += rows.len();
        within_limit("the Hessian of a formula", entries, MAX_ENTRIES).map(|()| rows)
    };
    partners.iter().enumerate().map(column).collect()
}

/// Greedily gives each short column the first colour that no column sharing a short row with it has.
fn colour(columns: &[Vec<u32>], is_long: impl Fn(u32) -> bool) -> Vec<u32> {
    let (mut colours, mut taken_for) = (vec![u32::MAX; columns.len()], Vec::new());
    let (long, short): (Vec<u32>, Vec<u32>) = (0..columns.len() as u32).partition(|&j| is_long(j));
    for j in short {
        let rivals = columns[j as usize].iter().filter(|&&i| !is_long(i)).flat_map(|&i| &columns[i as usize]);
        rivals.for_each(|&k| {
            taken_for.get_mut(colours[k as usize] as usize).into_iter().for_each(|mark| *mark = j)
        });
        let free = taken_for.iter().position(|&mark| mark != j).unwrap_or(taken_for.len());
        taken_for.resize(taken_for.len().max(free + 1), j);
        colours[j as usize] = free as u32;
    }
    long.iter().zip(taken_for.len() as u32..).for_each(|(&j, colour)| colours[j as usize] = colour);
    colours
}
