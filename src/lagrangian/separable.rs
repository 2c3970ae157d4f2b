//! The minimum over one column that has only separable terms and bounds: squares, or one term with a conjugate.
//!
//! With the reduced cost `r` and the term `F(a·x + b)`, the operand is `∇F*(−r/a)` at the minimum. If `−r/a` is beyond the
//! derivatives that `F` has, it runs off to that side. Either way `x` is then clipped to its bounds.

use std::ops::Range;

use super::coefficients::Coefficients;
use super::table::Table;
use crate::duality::conjugate;
use crate::error::Result;
use crate::linalg::vector::NoisySum;
use crate::model::atom::{Conjugate, Conjugator, Curve, Domain};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Problem};

/// The minimum over one column.
pub(super) enum Closed {
    /// Or approached to within rounding. With the reduced cost that was taken for zero.
    Attained { x: f64, value: f64, forgiven: f64 },
    /// It falls without end; steadily along this step, unless that is zero.
    Unbounded(f64),
    /// The minimiser or the minimum is finite, but beyond the range of `f64`. No solve would do better.
    Overflow,
    /// The terms are not convex, or the bounds leave their domain.
    Unknown,
}

/// The columns that have closed forms.
#[derive(Default)]
pub(super) struct Separable {
    profiles: Vec<Profile>,
    terms: Vec<Term>,
    /// Each with its run of the terms.
    columns: Vec<(usize, Range<usize>)>,
}

/// A convex function of one number, at a weight of 1.
struct Profile {
    /// −1 if the node is its negative.
    sign: f64,
    /// The least and the greatest of its slopes.
    slopes: [f64; 2],
    /// Whether it is unbounded below on the side where its slope tends to zero.
    is_unbounded_below: bool,
    form: Form,
}

enum Form {
    /// Its conjugate is `gain·ν²/2` within the slopes.
    Pieces {
        gain: f64,
    },
    Smooth(Curve),
}

/// A profile of `factor·x + offset`, which is an entry of the table.
#[derive(Clone, Copy)]
pub(super) struct Term {
    entry: usize,
    profile: usize,
    factor: f64,
    offset: f64,
    /// That of its curve.
    setting: f64,
}

impl Separable {
    /// With no column yet; and each entry of the table as a term of one column, if it is such.
    pub(super) fn new(
        expander: &mut Expander<'_>,
        table: &Table,
        is_term: &[bool],
    ) -> Result<(Self, Vec<Option<Term>>)> {
        let (mut profiles, mut terms) = (Vec::new(), vec![None; table.entries()]);
        for node in &table.nodes {
            let entries = node.entries();
            if !is_term[entries.clone()].contains(&true) {
                continue;
            }
            let Some((profile, operand)) = Profile::of(expander, &node.expr)? else { continue };
            let affine = expander.affine(&operand)?;
            let settings = if let Form::Smooth(curve) = &profile.form {
                expander.values(&curve.settings)?
            } else {
                [0.0].into()
            };
            for (k, entry) in entries.enumerate().filter(|(k, _)| affine.forms.span(*k).len() == 1) {
                let factor =
                    affine.forms.column(k).map(|(_, factor)| factor).find(|factor| factor.is_normal());
                terms[entry] = factor.map(|factor| Term {
                    entry,
                    profile: profiles.len(),
                    factor,
                    offset: affine.offsets[k],
                    setting: settings[k % settings.len()],
                });
            }
            profiles.push(profile);
        }
        Ok((Self { profiles, ..Self::default() }, terms))
    }

    /// Takes a column with these terms, if they have a closed form.
    pub(super) fn admit(&mut self, column: usize, terms: &[Term]) -> bool {
        let fits = terms.len() <= 1 || terms.iter().all(|term| self.profiles[term.profile].is_square());
        if fits {
            self.columns.push((column, self.terms.len()..self.terms.len() + terms.len()));
            self.terms.extend(terms);
        }
        fits
    }

    /// Each column's minimum within its bounds.
    pub(super) fn minima(
        &self,
        at: &Coefficients,
        [lower, upper]: &[Vec<f64>; 2],
    ) -> impl Iterator<Item = (usize, Closed)> {
        self.columns.iter().map(move |&(j, ref run)| {
            (j, self.minimum(j, &self.terms[run.clone()], at, [lower[j], upper[j]]))
        })
    }

    #[inline]
    fn minimum(&self, j: usize, terms: &[Term], at: &Coefficients, [lower, upper]: [f64; 2]) -> Closed {
        let weighed = |term: &Term| {
            let profile = &self.profiles[term.profile];
            (profile, profile.sign * at.weights[term.entry].value())
        };
        // Where it would go without its bounds, and how fast the Lagrangian still falls as it grows beyond that.
        let (slope, mut is_unbounded_below) = (at.reduced_costs[j].value(), false);
        let (best, surplus) = match terms {
            [term]
                if let (profile, weight) = weighed(term)
                    && weight > 0.0 =>
            {
                let wanted = -slope / term.factor;
                let allowed = wanted.max(weight * profile.slopes[0]).min(weight * profile.slopes[1]);
                is_unbounded_below = profile.is_unbounded_below && allowed == 0.0;
                (
                    (profile.argument(allowed / weight, term.setting) - term.offset) / term.factor,
                    (wanted - allowed) * term.factor,
                )
            }
            [term] if weighed(term).1 < 0.0 => return Closed::Unknown,
            _ => {
                let (mut curvature, mut slope) = (NoisySum::default(), at.reduced_costs[j]);
                for (term, weight) in terms.iter().map(|term| (term, 2.0 * weighed(term).1 * term.factor)) {
                    curvature.add(weight * term.factor);
                    slope.add(weight * term.offset);
                }
                match curvature.value() {
                    0.0 => (0.0, -slope.value()),
                    curvature @ 0.0.. => (-slope.value() / curvature, 0.0),
                    _ => return Closed::Unknown,
                }
            }
        };
        let bound = if surplus > 0.0 { upper } else { lower };
        let runs_off = surplus != 0.0 && (bound.is_finite() || surplus.abs() > at.threshold(j));
        let x = if runs_off { bound } else { best.max(lower).min(upper) };
        if x.is_infinite() && (runs_off || is_unbounded_below) {
            return Closed::Unbounded(if runs_off { surplus } else { 0.0 });
        }
        let curved = terms.iter().map(|term| match weighed(term) {
            (_, 0.0) => 0.0,
            (profile, weight) => weight * profile.value(term.factor * x + term.offset, term.setting),
        });
        let curved: f64 = curved.sum();
        match slope * x + curved {
            _ if best.is_nan() => Closed::Unknown,
            value if value.is_finite() => {
                Closed::Attained { x, value, forgiven: if runs_off { 0.0 } else { -surplus } }
            }
            _ if x != best && curved == f64::INFINITY => Closed::Unknown,
            _ => Closed::Overflow,
        }
    }
}

impl Profile {
    /// That of a node whose conjugate has a gradient, and the operand that it is a function of.
    fn of(expander: &mut Expander<'_>, node: &Expr) -> Result<Option<(Self, Expr)>> {
        let (sign, curve) = match node.op() {
            Op::Atom(atom, operands) if atom.piece().is_some() || atom.curve(operands).is_some() => {
                (atom.curvature().sign(), atom.curve(operands))
            }
            Op::Square(_) => (1.0, None),
            _ => return Ok(None),
        };
        let (mut dual, ones) = (Problem::new(), Expr::uniform(1.0, node.dimensions()));
        let Conjugate { slopes, argument, remainder, .. } =
            conjugate(expander, node, Conjugator::new(&mut dual, ones.clone()));
        let ([slope], None) = (&slopes[..], remainder) else { return Ok(None) };
        let form = match (curve, argument) {
            _ if slope.operand.traits().curved => return Ok(None),
            (Some(curve), _) => Form::Smooth(curve),
            (None, Some(argument)) => {
                Form::Pieces { gain: expander.values(&argument.with_variables(|_, _| ones.clone()))?[0] }
            }
            (None, None) => return Ok(None),
        };
        let (bounds, least) = (
            &dual.checked()?.variables[0].bounds,
            if slope.domain == Domain::All { f64::NEG_INFINITY } else { 0.0 },
        );
        let bound = |bound: Option<&Expr>, absent: f64| bound.map_or(Some(absent), Expr::as_uniform);
        let (Some(lower), Some(upper)) = (bound(bounds.lower(), least), bound(bounds.upper(), f64::INFINITY))
        else {
            return Ok(None);
        };
        let is_unbounded_below = slope.domain == Domain::Positive;
        Ok(Some((Self { sign, slopes: [lower, upper], is_unbounded_below, form }, slope.operand.clone())))
    }

    /// Whether it is `u²`.
    fn is_square(&self) -> bool {
        matches!(self.form, Form::Pieces { gain: 0.5 }) && self.slopes.iter().all(|slope| slope.is_infinite())
    }

    /// Where it has this slope. If it only tends to that, and is bounded below, it is where the rest of the fall is lost in rounding.
    fn argument(&self, slope: f64, setting: f64) -> f64 {
        match self.form {
            Form::Pieces { gain } => gain * slope,
            Form::Smooth(Curve { argument, .. }) => {
                let inward = f64::from(slope == self.slopes[0]) - f64::from(slope == self.slopes[1]);
                let is_approached = inward != 0.0 && slope.is_finite() && !self.is_unbounded_below;
                match argument(slope, setting) {
                    far if far.is_infinite() && is_approached => {
                        argument(slope + inward * f64::EPSILON * slope.abs().max(f64::EPSILON), setting)
                    }
                    near => near,
                }
            }
        }
    }

    fn value(&self, u: f64, setting: f64) -> f64 {
        let [least, greatest] = self.slopes;
        match self.form {
            Form::Pieces { gain: 0.0 } => (least * u).max(greatest * u),
            Form::Pieces { gain } => {
                let slope = (u / gain).max(least).min(greatest);
                slope * (u - gain * slope / 2.0)
            }
            Form::Smooth(Curve { value, .. }) => value(u, setting),
        }
    }
}
