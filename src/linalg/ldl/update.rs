//! What one supernode subtracts from a later one.

use std::ops::Range;

use pulp::Simd;

use super::pivots::Pending;
use super::supernode::Supernode;
use super::tile::{FROM, Product, STRIP, Strip, TILE, Tile, ZERO, fused, fused_each};

pub(super) struct Update {
    pub(super) source: usize,
    pub(super) target: usize,
    /// The places among the source's rows of the target's columns.
    places: Range<usize>,
    /// For each row of the source's tiles from there on, its slot in the target's first column. Rows that the target lacks
    /// have some other slot of that column, from which they subtract zero.
    slots: Vec<[u32; TILE]>,
}

impl Update {
    /// Adds the source's last row to its `updates`. It is a column of the target, and has `slot(p)` in supernode `p`.
    pub(super) fn push_row(
        updates: &mut Vec<Self>,
        (source, target): (usize, usize),
        supernodes: &[Supernode],
        slot: impl Fn(usize) -> u32,
    ) {
        let (place, start) = (supernodes[source].height - 1, supernodes[target].start);
        match updates.last_mut() {
            Some(update) if update.target == target => update.places.end += 1,
            _ => {
                let count = supernodes[source].rows.len() - place / TILE;
                let slots = vec![std::array::from_fn(|lane| (start + lane) as u32); count];
                updates.push(Self { source, target, places: place..place + 1, slots });
            }
        }
        for update in updates {
            update.slots[place / TILE - update.places.start / TILE][place % TILE] = slot(update.target);
        }
    }

    /// Its multiplications, with the time of placing each product counted as so many more.
    pub(super) fn work(&self, supernodes: &[Supernode]) -> f64 {
        const PLACING: usize = 8;
        (self.places.len() * self.slots.len() * TILE * (supernodes[self.source].columns.len() + PLACING))
            as f64
    }

    /// Subtracts `L·(LD)ᵀ` from the target's `values`, given the source's `finished` ones. `scaled` is scratch storage for `LD`.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        (source, finished): (&Supernode, &[Tile]),
        (target, values, pivots): (&Supernode, &mut [f64], &mut Pending<'_>),
        (scaled, strip): (&mut [Tile], &mut Strip),
    ) {
        let (places, width, count) = (&self.places, source.columns.len(), source.rows.len());
        let ((left, diagonal), first) = (finished.split_at(count * width), places.start / TILE);
        let lanes_of =
            |tile: usize| places.start.saturating_sub(tile * TILE)..TILE.min(places.end - tile * TILE);
        let columns_of = |tile: usize| {
            source.rows[tile][lanes_of(tile)].iter().map(|&column| column as usize - target.columns.start)
        };
        for tile in first..places.end.div_ceil(TILE) {
            let (known, mut sizes) =
                (left[tile * width..].iter().zip(&diagonal.as_flattened()[..width]), ZERO);
            for (scaled, (tile, &pivot)) in scaled[(tile - first) * width..].iter_mut().zip(known) {
                *scaled = fused(simd, tile, pivot, ZERO);
                sizes = fused_each(simd, &fused(simd, tile, pivot.abs(), ZERO), tile, sizes);
            }
            if pivots.are_guarded() {
                columns_of(tile).zip(&sizes[lanes_of(tile)]).for_each(|(j, size)| pivots.updates[j] += size);
            }
        }
        for start in (first..count).step_by(STRIP) {
            let end = count.min(start + STRIP);
            for tile in first..places.end.div_ceil(TILE).min(end) {
                let (lanes, top) = (lanes_of(tile), start.max(tile));
                let product = Product { left, width, right: &scaled[(tile - first) * width..][..width] };
                product.write(simd, lanes.clone(), top..end, strip);
                if top == first {
                    for product in &mut strip[0][lanes.clone()] {
                        *product = fused_each(simd, product, &FROM[places.start % TILE], ZERO);
                    }
                }
                let columns = columns_of(tile);
                for (slots, products) in self.slots[top - first..end - first].iter().zip(&*strip) {
                    let slots = slots.map(|slot| slot as usize - target.start);
                    let is_whole = (1..TILE).all(|lane| slots[lane] == slots[0] + lane);
                    for (j, product) in columns.clone().zip(&products[lanes.clone()]) {
                        let column = &mut values[j * TILE..];
                        match column[slots[0]..].first_chunk_mut() {
                            Some(whole) if is_whole => *whole = fused(simd, product, -1.0, *whole),
                            _ => (0..TILE).for_each(|lane| column[slots[lane]] -= product[lane]),
                        }
                    }
                }
            }
        }
    }
}
