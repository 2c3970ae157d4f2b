//! Divides the columns of a factor into thin ones and dense supernodes, by an estimate of the time that each way takes.
//!
//! A column joins its parent's block, or a block of its siblings, if the zeros that this stores cost less than working
//! apart does. Any order that keeps children before their parents has the same fill, so the fastest is chosen.

use std::ops::Range;

use crate::linalg::Groups;
use crate::linalg::ordering::{BYTES_PER_ENTRY, NONE, Tree};

/// The longest thin column. It lists the place of each product, which takes the square of its length.
pub(super) const LONGEST_THIN: usize = 40;

/// Wide enough to repay scattering its products. With a power of two, a column's tiles would share a few sets of the cache.
pub(super) const WIDEST_SUPERNODE: usize = 136;

/// A block of siblings takes no more once it has this width, since its own corner is stored as if it were dense.
const SIBLINGS: u32 = 16;

/// A chain of columns this long may be worth a supernode, even though no two of them are.
const PROMISING: u32 = 8;

/// Thin columns go level by level within so many neighbours in the tree, whose products stay in the cache.
const NEIGHBOURHOOD: usize = 8192;

/// What any supernode costs, and any column of one.
const SUPERNODE: f32 = 400.0;
const SUPERNODE_COLUMN: f32 = 100.0;

/// Processor cycles for a factorisation and four solves, from measurements.
fn thin_cost(count: u32) -> f32 {
    let c = count as f32;
    if count as usize > LONGEST_THIN { f32::INFINITY } else { 30.0 + 10.0 * c + 0.6 * c * c }
}

fn supernode_cost(width: u32, below: u32) -> f32 {
    let (w, b) = (width as f32, below as f32);
    let (entries, products) = (w * (w / 2.0 + b + 8.0), w * (w * w / 6.0 + w * b / 2.0 + b * b / 2.0));
    SUPERNODE + SUPERNODE_COLUMN * w + 30.0 * b + 5.0 * entries + products / 6.0 + 0.7 * b * b
}

/// Columns that are worked on together, named after the last of them.
#[derive(Clone, Copy)]
struct Block {
    width: u32,
    below: u32,
    /// What it costs as thin columns, which must not come after a supernode.
    as_thin: f32,
    has_children: bool,
}

impl Block {
    fn as_supernode(self) -> f32 {
        supernode_cost(self.width, self.below)
    }

    fn is_thin(self) -> bool {
        self.as_thin <= SUPERNODE || self.as_thin <= self.as_supernode()
    }

    fn absorb(&mut self, other: Self) {
        self.width += other.width;
        self.as_thin += other.as_thin;
    }
}

pub(super) struct Partition {
    /// The columns in their new order: the thin ones, and then the supernodes.
    pub(super) order: Vec<u32>,
    pub(super) thin: usize,
    pub(super) supernodes: Vec<Range<usize>>,
}

impl Partition {
    /// The memory of the factor, roughly.
    pub(super) fn bytes(&self, tree: &Tree) -> f64 {
        let counts = self.order.iter().map(|&j| f64::from(tree.counts[j as usize]));
        let targets: f64 = counts.clone().take(self.thin).map(|count| count * (count + 1.0) / 2.0).sum();
        BYTES_PER_ENTRY * counts.sum::<f64>() + size_of::<u32>() as f64 * targets
    }

    pub(super) fn new(tree: &Tree) -> Self {
        let n = tree.parents.len();
        let (blocks, owners) = amalgamate(tree);
        let is_thin = Vec::from_iter(owners.iter().map(|&owner| blocks[owner as usize].is_thin()));

        // Columns on one level of the tree do not wait for each other, and those of one length share a loop.
        let mut levels = vec![0_u32; n];
        for j in (0..n).filter(|&j| is_thin[j] && tree.parents[j] != NONE) {
            let parent = tree.parents[j] as usize;
            levels[parent] = levels[parent].max(levels[j] + 1);
        }
        let by_count = (0..n).filter(|&j| is_thin[j]).map(|j| (tree.counts[j] as usize, j as u32));
        let by_count = Groups::new(LONGEST_THIN + 1, by_count).into_items();
        let by_level =
            Groups::new(n, by_count.iter().map(|&j| (levels[j as usize] as usize, j))).into_items();
        let places = tree.postorder();
        let by_place = by_level.iter().map(|&j| (places[j as usize] as usize / NEIGHBOURHOOD, j));
        let mut order = Groups::new(n.div_ceil(NEIGHBOURHOOD), by_place).into_items();
        let thin = order.len();

        let wide = (0..n).filter(|&j| !is_thin[j]).map(|j| (places[owners[j] as usize] as usize, j as u32));
        order.extend(Groups::new(n, wide).into_items());
        let (mut supernodes, mut end) = (Vec::new(), thin);
        for block in order[thin..].chunk_by(|&a, &b| owners[a as usize] == owners[b as usize]) {
            for part in block.chunks(WIDEST_SUPERNODE) {
                supernodes.push(end..end + part.len());
                end += part.len();
            }
        }
        Self { order, thin, supernodes }
    }
}

/// The blocks, and the one that owns each column.
fn amalgamate(Tree { parents, counts, .. }: &Tree) -> (Vec<Block>, Vec<u32>) {
    let n = parents.len();
    let block = |&below: &u32| Block { width: 1, below, as_thin: thin_cost(below), has_children: false };
    let (mut blocks, mut owners) = (Vec::from_iter(counts.iter().map(block)), Vec::from_iter(0..n as u32));
    let children = || (0..n).filter(|&j| parents[j] != NONE).map(|j| (j, parents[j] as usize));

    // One child with its parent's very pattern joins it for nothing.
    for (j, parent) in children() {
        blocks[parent].has_children = true;
        if counts[j] == counts[parent] + 1 && blocks[parent].width == 1 {
            let child = blocks[j];
            blocks[parent].absorb(child);
            owners[j] = parent as u32;
        }
    }
    resolve(&mut owners);

    let heads = children().filter(|&(j, _)| owners[j] == j as u32);
    let families = Groups::new(n, heads.map(|(j, parent)| (owners[parent] as usize, j as u32)));
    let mut siblings = Vec::new();
    for j in (0..n).filter(|&j| !families.of(j).is_empty()) {
        let (mut parent, height) = (blocks[j], blocks[j].width + blocks[j].below);
        for &k in families.of(j).iter().rev() {
            let child = blocks[k as usize];
            let is_promising = child.has_children && child.below >= PROMISING;
            if child.as_thin <= SUPERNODE_COLUMN * child.width as f32 {
                continue;
            }
            let apart =
                if is_promising { child.as_supernode() } else { child.as_supernode().min(child.as_thin) };
            let merged = supernode_cost(parent.width + child.width, parent.below) - parent.as_supernode();
            let grouped = supernode_cost(SIBLINGS, height) * child.width as f32 / SIBLINGS as f32;
            let is_groupable = child.width < SIBLINGS && families.of(j).len() > SIBLINGS as usize;
            if merged < apart && !(is_groupable && grouped < merged) {
                parent.absorb(child);
                owners[k as usize] = j as u32;
            } else if is_groupable && grouped < apart {
                siblings.push(k as usize);
            } else if !child.is_thin() {
                parent.as_thin = f32::INFINITY;
            }
        }
        let (mut last, mut width) = (0, SIBLINGS);
        for k in siblings.drain(..) {
            if width >= SIBLINGS {
                (last, width) = (k, 0);
                (blocks[k].as_thin, parent.as_thin) = (f32::INFINITY, f32::INFINITY);
            }
            (owners[k], width) = (last as u32, width + blocks[k].width);
        }
        blocks[j] = parent;
    }
    resolve(&mut owners);
    (blocks, owners)
}

/// Replaces each owner by the one that owns it in the end. An owner never comes before what it owns.
fn resolve(owners: &mut [u32]) {
    (0..owners.len()).rev().for_each(|j| owners[j] = owners[owners[j] as usize]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::Sparse;

    /// Many chains of four columns hang from one dense corner.
    #[test]
    fn siblings_are_grouped_by_their_columns() {
        let (chained, n) = (400_u32, 424_u32);
        let below = |j: u32| (j..if j < chained { j / 4 * 4 + 4 } else { j }).chain(chained.max(j)..n);
        let entries = Vec::from_iter((0..n).flat_map(|j| below(j).map(move |i| (j, i, 1.0))));
        let upper = Sparse::from_triplets(n as usize, n as usize, &entries);
        let Partition { thin, supernodes, .. } = Partition::new(&Tree::new(&upper, &Vec::from_iter(0..n)));
        let groups = &supernodes[..supernodes.len() - 1];
        assert!(
            thin == 0 && groups.len() > 20 && groups.iter().all(|group| group.len() <= SIBLINGS as usize)
        );
    }
}
