//! Primal recovery: from the numbers that solve a dual to those that solve its primal.

use crate::duality::{Dual, Link, Recovery};
use crate::error::Result;
use crate::model::{Affine, Expander, Expr, Problem, Side};
use crate::program::{Candidate, Kind, Qp};

pub(super) struct PrimalRecovery {
    variables: Vec<Piece>,
    multipliers: Vec<Piece>,
    dual: Problem,
}

enum Value {
    Affine(Affine),
    /// A quotient by a multiplier, which only a point has.
    Curved(Expr),
}

struct Piece {
    places: Vec<usize>,
    value: Value,
    /// With the place of that constraint's multipliers.
    link: Option<(Link, usize)>,
}

impl PrimalRecovery {
    pub(super) fn new(dual: &Dual) -> Result<Self> {
        let model = dual.whole().model();
        let mut expander = Expander::new(model);
        let mut piece = |recovery: &Recovery| {
            let link = recovery
                .link
                .clone()
                .map(|link| model.locate(link.constraint.target).map(|(_, span)| (link, span.start)));
            let places = recovery.entries.iter().map(|entry| recovery.start + entry).collect();
            let value = match &recovery.value {
                value if value.traits().curved => Value::Curved(value.clone()),
                value => Value::Affine(expander.affine(value)?),
            };
            Ok(Piece { places, value, link: link.transpose()? })
        };
        Ok(Self {
            dual: dual.whole().clone(),
            variables: dual.variables.iter().map(&mut piece).collect::<Result<_>>()?,
            multipliers: dual.multipliers.iter().map(&mut piece).collect::<Result<_>>()?,
        })
    }

    /// The primal's candidate, kept inside its bounds and signs, from one of the whole dual. The dual's rays change kind: a
    /// direction of its variables is one of the primal's multipliers, and the other way round.
    pub(super) fn cross(&self, primal: &Qp, of_dual: &Candidate, kind: Kind) -> Candidate {
        let (mut x, mut y) = (vec![0.0; primal.columns()], vec![0.0; primal.lower.len()]);
        self.variables.iter().for_each(|piece| piece.add_to(&mut x, &self.dual, of_dual, kind));
        self.multipliers.iter().for_each(|piece| piece.add_to(&mut y, &self.dual, of_dual, kind));
        if kind == Kind::Point {
            x.iter_mut().enumerate().for_each(|(j, x)| *x = primal.clip(j, *x));
        }
        y.iter_mut().enumerate().for_each(|(k, y)| *y = primal.clip_multiplier(k, *y));
        // The dual's variables meet their cones only to the tolerance.
        for (cone, span) in primal.cone_spans() {
            cone.correct_multipliers(&mut y[span]);
        }
        Candidate { x, y }
    }
}

impl Piece {
    fn add_to(&self, sums: &mut [f64], dual: &Problem, Candidate { x, y }: &Candidate, kind: Kind) {
        let curved = match &self.value {
            Value::Curved(expr) => Expander::at(dual.model(), x).values(expr).ok(),
            Value::Affine(_) => None,
        };
        for (k, &place) in self.places.iter().enumerate() {
            sums[place] += match &self.value {
                Value::Affine(Affine { forms, offsets }) => {
                    forms.column_dot(k, x) + if kind == Kind::Point { offsets[k] } else { 0.0 }
                }
                Value::Curved(_) => curved.as_ref().map_or(f64::NAN, |values| values[k]),
            };
            if let Some((Link { factor, constraint, positions }, start)) = &self.link {
                let net = y[start + positions.get(k)];
                sums[place] += factor
                    * match constraint.side {
                        Some(Side::Lower) => net.min(0.0),
                        Some(Side::Upper) => net.max(0.0),
                        Some(Side::Cone) | None => net,
                    };
            }
        }
    }
}
