//! The parts of the Newton system that vary off its diagonal. A cone has a block `−H` on its rows, or what
//! eliminating them leaves; a function has its derivatives.

use std::ops::Range;

use faer::Mat;

use super::condensed::{Condensed, Structure};
use super::tangent::Tangent;
use crate::cone::{Cone, Scaling, Space, Spectrum};
use crate::error::Result;
use crate::linalg::{Alarm, Doubled, Threads};
use crate::program::Qp;

pub(crate) struct Block {
    /// Its place in the system.
    pub(crate) span: Range<usize>,
    scaling: Box<dyn Scaling>,
    condensed: Option<Box<Condensed>>,
    /// Where its extra rows start, after all the program's own.
    extra: usize,
}

pub(crate) struct Blocks<'a> {
    pub(crate) list: Vec<Block>,
    /// The blocks that are not [rotated](super::rotation), which are often few of very many.
    unrotated: Vec<usize>,
    pub(crate) tangents: Vec<Tangent<'a>>,
    /// The order of the system with the extra rows.
    pub(super) order: usize,
}

/// The scaling as the method sees it, whether the block holds `H` or `H⁻¹`.
impl Block {
    /// Present if the block holds `H⁻¹`. Its complementarity then reads `dz + H⁻¹ds = change`.
    pub(crate) fn inverted(&self) -> Option<&Condensed> {
        self.condensed.as_deref().filter(|condensed| condensed.is_onto_columns())
    }

    pub(crate) fn is_condensed(&self) -> bool {
        self.condensed.is_some()
    }

    fn oriented<T>(&self, primal: T, dual: T) -> (T, T) {
        if self.inverted().is_some() { (dual, primal) } else { (primal, dual) }
    }

    pub(crate) fn update(&mut self, s: &[f64], z: &[f64]) {
        let (s, z) = self.oriented(s, z);
        self.scaling.update(s, z);
        if let Some(condensed) = &mut self.condensed {
            condensed.update(&*self.scaling);
        }
    }

    /// The change that aims straight at optimality.
    pub(crate) fn predict(&self, change: &mut [f64], (s, z): (&[f64], &[f64])) {
        change.iter_mut().zip(self.oriented(s, z).0).for_each(|(change, entry)| *change = -entry);
    }

    /// As [`Scaling::aim`].
    pub(crate) fn aim(
        &mut self,
        change: &mut [f64],
        (s, z): (&[f64], &[f64]),
        mu: f64,
        predicted: Option<(&[f64], &[f64])>,
    ) {
        let (s, predicted) = (self.oriented(s, z).0, predicted.map(|(ds, dz)| self.oriented(ds, dz)));
        self.scaling.aim(change, s, mu, predicted);
    }

    /// As [`Scaling::step_to_boundary`].
    pub(crate) fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        self.scaling.step_to_boundary(self.oriented(space, space.other()).0, point, direction, most)
    }

    /// As [`Scaling::confirms`].
    pub(crate) fn confirms(&mut self, space: Space, point: &[f64], step: f64, direction: &[f64]) -> bool {
        self.scaling.confirms(self.oriented(space, space.other()).0, point, step, direction)
    }

    /// Visits its own entries in the system, without their mirror images.
    fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let Self { span, extra, .. } = self;
        let place = |k: usize| if k < span.len() { span.start + k } else { extra + k - span.len() };
        match &self.condensed {
            Some(condensed) => condensed.entries(visit),
            None => self.scaling.entries(&mut |i, j, value| visit(place(i), place(j), value)),
        }
    }

    /// Takes its product with `x` from `out`. It must not be rotated or condensed.
    fn subtract_product(&self, out: &mut [f64], x: &[f64]) {
        if self.scaling.extra_rows() > 0 {
            self.entries(|i, j, value| subtract_entry(out, x, (i, j, value)));
        } else {
            self.scaling.add_product(&mut out[self.span.clone()], 1.0, &x[self.span.clone()]);
        }
    }
}

/// Takes from `out` what an entry and its mirror image add to the product with `x`.
fn subtract_entry(out: &mut [f64], x: &[f64], (i, j, value): (usize, usize, f64)) {
    out[i] -= value * x[j];
    out[j] -= if i == j { 0.0 } else { value * x[i] };
}

impl<'a> Blocks<'a> {
    pub(super) fn new(qp: &'a Qp, threads: Threads, alarm: &Alarm) -> Result<Self> {
        let (mut list, mut order, mut structure) = (Vec::new(), qp.lower.len(), None);
        // The complement of a semidefinite cone can lie on other cones' rows, in the coordinates that were stated.
        let (may_rotate, mut unrotated) = (!qp.has_matrix(), Vec::new());
        for (cone, span) in qp.cone_spans() {
            let condensed = match cone {
                Cone::Semidefinite(_) => {
                    structure.get_or_insert_with(|| Structure::of(qp, threads)).condense(&span)?
                }
                _ => None,
            };
            let (mut scaling, extra) = (cone.scaling(threads), order);
            scaling.heed(alarm);
            order += scaling.extra_rows();
            unrotated.extend((!may_rotate || scaling.spectrum().is_none()).then_some(list.len()));
            list.push(Block { span, scaling, condensed: condensed.map(Box::new), extra });
        }
        let tangents = qp.smooth.iter().map(|term| Tangent::flat(term, qp.columns())).collect();
        Ok(Self { list, unrotated, tangents, order })
    }

    /// For a system whose method treats the cones itself.
    pub(super) fn none(order: usize) -> Self {
        Self { list: Vec::new(), unrotated: Vec::new(), tangents: Vec::new(), order }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty() && self.tangents.is_empty()
    }

    fn unrotated(&self) -> impl Iterator<Item = &Block> {
        self.unrotated.iter().map(|&k| &self.list[k])
    }

    /// Visits the blocks' entries without their mirror images, in the same order every time. Repeats add up.
    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.tangents.iter().for_each(|tangent| tangent.entries(&mut visit));
        self.unrotated().for_each(|block| block.entries(&mut visit));
    }

    /// Adds them to a matrix in which the unknowns have these `places`. The first of a pair names the column.
    pub(super) fn add_to(&self, matrix: &mut Mat<f64>, places: &[usize]) {
        self.tangents
            .iter()
            .for_each(|tangent| tangent.entries(|j, i, value| matrix[(places[i], places[j])] += value));
        for block in self.unrotated() {
            match &block.condensed {
                Some(condensed) => condensed.schur.add_to(matrix, places, condensed.sign()),
                None => block.entries(|j, i, value| matrix[(places[i], places[j])] += value),
            }
        }
    }

    /// The upper triangle, with the entries of the Schur complements in twice the precision.
    pub(super) fn precise_entries(&self, visit: &mut (dyn FnMut(usize, usize, Doubled) + Send)) {
        self.tangents.iter().for_each(|tangent| tangent.entries(|i, j, value| visit(i, j, value.into())));
        for block in self.unrotated() {
            match &block.condensed {
                Some(condensed) => condensed.precise_entries(&*block.scaling, visit),
                None => block.entries(|i, j, value| visit(i, j, value.into())),
            }
        }
    }

    /// As [`Schur::flops`](super::schur::Schur::flops), for each cone that is condensed.
    pub(super) fn flops(&self) -> impl Iterator<Item = [f64; 2]> {
        self.unrotated().filter_map(|block| Some(block.condensed.as_ref()?.schur.flops()))
    }

    /// The rows and the spectrum of each cone that is rotated.
    pub(super) fn rotated(&self) -> impl Iterator<Item = (Range<usize>, Spectrum<'_>)> {
        let mut others = self.unrotated.iter().peekable();
        let rotated = self.list.iter().enumerate().filter(move |(k, _)| others.next_if_eq(&k).is_none());
        rotated.filter_map(|(_, block)| Some((block.span.clone(), block.scaling.spectrum()?)))
    }

    /// Writes `H·dy` for each cone that is neither rotated nor condensed.
    pub(super) fn write_products(&self, products: &mut [f64], solution: &[f64]) {
        for block in self.unrotated().filter(|block| !block.is_condensed()) {
            products[block.span.clone()].fill(0.0);
            products[block.extra..][..block.scaling.extra_rows()].fill(0.0);
            block.subtract_product(products, solution);
        }
    }

    /// The unknowns that are not part of the matrix that is factored.
    pub(super) fn eliminated(&self) -> impl Iterator<Item = usize> {
        let condensed = self.unrotated().filter_map(|block| Some((&block.span, block.condensed.as_ref()?)));
        condensed.flat_map(|(span, condensed)| span.clone().chain(condensed.own_columns()))
    }

    /// Solves the whole system in place, given a solve of what is left of it.
    pub(super) fn solve_around(&mut self, x: &mut [f64], solve: impl FnOnce(&mut [f64])) {
        self.each_condensed(x, Condensed::reduce);
        solve(x);
        self.each_condensed(x, Condensed::expand);
    }

    fn each_condensed(
        &mut self,
        x: &mut [f64],
        act: fn(&mut Condensed, &mut [f64], &Range<usize>, &dyn Scaling),
    ) {
        for &k in &self.unrotated {
            let block = &mut self.list[k];
            block.condensed.iter_mut().for_each(|condensed| act(condensed, x, &block.span, &*block.scaling));
        }
    }

    /// Takes these parts' products from `rhs − Kx`. The rows of a condensed cone hold by construction.
    pub(super) fn complete_residual(&self, residual: &mut [f64], x: &[f64]) {
        for tangent in &self.tangents {
            tangent.entries(|i, j, value| subtract_entry(residual, x, (i, j, value)));
        }
        for block in self.unrotated() {
            match block.condensed {
                Some(_) => residual[block.span.clone()].fill(0.0),
                None => block.subtract_product(residual, x),
            }
        }
    }
}
