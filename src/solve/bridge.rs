//! The way back from a dual to its primal, in numbers.

use crate::duality::{Dual, Recovery};
use crate::error::Result;
use crate::model::{Affine, Expander, Side};
use crate::program::{Candidate, Kind, Qp};

pub(super) struct Bridge {
    variables: Vec<Piece>,
    multipliers: Vec<Piece>,
}

struct Piece {
    places: Vec<usize>,
    value: Affine,
    /// A factor, the place of a dual constraint's multipliers, and the side of it that counts.
    link: Option<(f64, usize, Option<Side>)>,
}

impl Bridge {
    pub(super) fn new(dual: &Dual) -> Result<Self> {
        let model = dual.problem().model();
        let mut expander = Expander::new(model);
        let mut piece = |recovery: &Recovery| {
            let link = recovery.link.map(|(factor, link)| {
                model.locate(link.target).map(|(_, span)| (factor, span.start, link.side))
            });
            let places = recovery.entries.iter().map(|entry| recovery.start + entry).collect();
            Ok(Piece { places, value: expander.affine(&recovery.value)?, link: link.transpose()? })
        };
        Ok(Self {
            variables: dual.variables.iter().map(&mut piece).collect::<Result<_>>()?,
            multipliers: dual.multipliers.iter().map(&mut piece).collect::<Result<_>>()?,
        })
    }

    /// The primal's candidate, kept inside its bounds and signs. The dual's rays change kind: a
    /// direction of its variables is one of the primal's multipliers, and the other way round.
    pub(super) fn cross(&self, primal: &Qp, of_dual: &Candidate, kind: Kind) -> Candidate {
        let (mut x, mut y) = (vec![0.0; primal.columns()], vec![0.0; primal.lower.len()]);
        self.variables.iter().for_each(|piece| piece.add_to(&mut x, of_dual, kind));
        self.multipliers.iter().for_each(|piece| piece.add_to(&mut y, of_dual, kind));
        if kind == Kind::Point {
            x.iter_mut().enumerate().for_each(|(j, x)| *x = primal.clip(j, *x));
        }
        y.iter_mut().enumerate().for_each(|(k, y)| *y = primal.clip_multiplier(k, *y));
        Candidate { x, y }
    }
}

impl Piece {
    fn add_to(&self, sums: &mut [f64], Candidate { x, y }: &Candidate, kind: Kind) {
        for (k, &place) in self.places.iter().enumerate() {
            sums[place] += self.value.forms.column_dot(k, x);
            sums[place] += if kind == Kind::Point { self.value.offsets[k] } else { 0.0 };
            sums[place] += self.link.map_or(0.0, |(factor, start, side)| match side {
                Some(Side::Lower) => factor * y[start + k].min(0.0),
                Some(Side::Upper) => factor * y[start + k].max(0.0),
                Some(Side::Cone) | None => factor * y[start + k],
            });
        }
    }
}
