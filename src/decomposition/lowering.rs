//! From blocks that are linear or quadratic programs to pieces, and back.

use std::borrow::Cow;
use std::ops::Range;

use super::block::Block;
use super::piece::{Piece, Pieces};
use super::quadratic::Compiled;
use super::team::Team;
use crate::compile::{conic_form, lower};
use crate::error::Result;
use crate::linalg::{Sparse, Threads};
use crate::model::expr::Shape;
use crate::model::{Expr, Multipliers, Point, Problem, Relation};
use crate::program::{Candidate, Qp, Quadratic};
use crate::solve::is_quadratic;

/// Whether the interior point can take it.
pub(super) fn is_quadratic_block(block: &Block) -> Result<bool> {
    let is_affine = block.share.as_ref().is_none_or(|share| !share.traits().curved);
    Ok(is_affine
        && block.minimizer.is_none()
        && is_quadratic(conic_form(&block.problem)?.as_ref().unwrap_or(&block.problem)))
}

/// A conic form as a minimisation with its squares multiplied out, and how far that may fall below its tangents.
pub(crate) fn quadratic_program(conic: &Problem) -> Result<(Qp, f64)> {
    let (model, threads) = (conic.checked()?, Threads::AtMost(1));
    let program = lower(model, threads)?.convex(model, threads)?;
    let mut objective = Quadratic::of(&program.qp, 0);
    objective.add_squares(&program.squares, &Vec::from_iter(0..program.squares.weights.len()))?;
    let (hessian, linear, constant) = objective.finish();
    Ok((Qp { hessian, linear, constant, ..program.qp }, program.concavity))
}

struct Lowered {
    problem: Problem,
    /// With a constraint on its share after its own.
    conic: Problem,
    piece: Piece,
    /// The constants in its share.
    offsets: Vec<f64>,
    /// The linking variables whose bounds in this block have become its last rows.
    bounded: Vec<usize>,
    concavity: f64,
}

pub(super) struct Lowering {
    master: Lowered,
    /// The linking constraints, among its rows.
    links: Range<usize>,
    blocks: Vec<Lowered>,
    first: usize,
    concavity: f64,
}

impl Lowered {
    /// With no limits on the rows of its share, which it returns.
    fn new(block: &Block, share: Option<&Expr>) -> Result<(Self, Range<usize>)> {
        let (mut conic, first) = (block.problem.clone(), block.problem.model().rows());
        share.map(|share| conic.constrain("share", Relation::equal(share, 0.0)));
        let conic = conic_form(&conic)?.unwrap_or(conic);
        let ((mut qp, concavity), rows) =
            (quadratic_program(&conic)?, first..first + share.map_or(0, Expr::len));
        let places = qp.columns() + rows.start..qp.columns() + rows.end;
        let offsets = qp.lower[places.clone()].iter().map(|limit| -limit).collect();
        qp.lower[places.clone()].fill(f64::NEG_INFINITY);
        qp.upper[places].fill(f64::INFINITY);
        let (problem, piece) = (block.problem.clone(), Piece::apart(qp));
        Ok((Self { problem, conic, piece, offsets, bounded: Vec::new(), concavity }, rows))
    }

    /// A bound on a linking variable becomes a row, unless the master's implies it.
    fn link_columns(&mut self, pairs: Vec<(usize, usize)>, master: &Qp) {
        let (qp, mut entries) = (&mut self.piece.qp, Vec::new());
        for &(j, column) in &pairs {
            let lower = std::mem::replace(&mut qp.lower[j], f64::NEG_INFINITY);
            let upper = std::mem::replace(&mut qp.upper[j], f64::INFINITY);
            if lower > master.lower[column] || upper < master.upper[column] {
                entries.push(((qp.rows() + entries.len()) as u32, j as u32, 1.0));
                qp.lower.push(lower);
                qp.upper.push(upper);
                self.bounded.push(j);
            }
        }
        if !entries.is_empty() {
            entries.extend(qp.matrix.entries().map(|(i, j, entry)| (i as u32, j as u32, entry)));
            qp.matrix = Sparse::from_triplets(qp.lower.len() - qp.columns(), qp.columns(), &entries);
        }
        self.piece.linked_columns = pairs;
    }
}

impl Lowering {
    /// For the master and the blocks of this process, and the limits of the linking constraints.
    pub(super) fn new(
        team: Team<'_>,
        master: &Block,
        mut blocks: Vec<Block>,
        [lower, upper]: &[Vec<f64>; 2],
    ) -> Result<Self> {
        let share = master
            .share
            .clone()
            .or_else(|| (!lower.is_empty()).then(|| Expr::zeros(Shape::vector(lower.len()))));
        let (mut top, links) = team.agree(Lowered::new(master, share.as_ref()))?;
        let columns = master.linked_columns()?;
        let blocks = team.try_blocks(&mut blocks, |_, block| {
            let (mut own, rows) = Lowered::new(block, block.share.as_ref())?;
            own.piece.linked_rows = rows.zip(links.clone()).collect();
            own.link_columns(block.linked_columns()?.zip(columns.clone()).collect(), &top.piece.qp);
            Ok(own)
        })?;
        let mut offsets = vec![0.0; links.len()];
        for block in &blocks {
            offsets.iter_mut().zip(&block.offsets).for_each(|(sum, offset)| *sum += offset);
        }
        team.sum(&mut offsets);
        let (qp, concavity) =
            (&mut top.piece.qp, team.total(blocks.iter().map(|block| block.concavity).sum()) + top.concavity);
        for (k, row) in (qp.columns() + links.start..qp.columns() + links.end).enumerate() {
            let offset = offsets[k] + top.offsets[k];
            (qp.lower[row], qp.upper[row]) = (lower[k] - offset, upper[k] - offset);
        }
        Ok(Self { master: top, links, blocks, first: team.own().start, concavity })
    }
}

impl Pieces for Lowering {
    fn master(&self) -> &Qp {
        &self.master.piece.qp
    }

    fn piece(&self, index: usize) -> Cow<'_, Piece> {
        Cow::Borrowed(&self.blocks[index - self.first].piece)
    }
}

impl Compiled for Lowering {
    fn restore(&self, block: Option<usize>, Candidate { x, mut y }: Candidate) -> (Point, Multipliers) {
        let Lowered { problem, conic, bounded, .. } =
            block.map_or(&self.master, |index| &self.blocks[index - self.first]);
        for (&j, multiplier) in bounded.iter().zip(y.split_off(y.len() - bounded.len())) {
            y[j] = multiplier;
        }
        (Point::from_columns(conic, x).narrowed(problem), Multipliers::from_net(conic, &y).narrowed(problem))
    }

    fn prices(&self, master: &Candidate) -> Vec<f64> {
        master.y[master.x.len()..][self.links.clone()].to_vec()
    }

    fn concavity(&self) -> f64 {
        self.concavity
    }
}
