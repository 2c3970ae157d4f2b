//! Minimises the Lagrangian over one variable at a time.
//!
//! The variable `x` enters as `rᵀx` and perhaps a separable quadratic term, where the reduced cost `r` is affine
//! in the dual's variables. Entry by entry:
//!
//! | separable term | adds to the dual function | asks of the dual | gives back |
//! | --- | --- | --- | --- |
//! | `D(x − c)²` | `cr − r²/4D` | nothing | `x = c − r/2D` |
//! | none | nothing | `r = 0` | `x`, as that constraint's multiplier |
//! | `x ≥ a` | `ar` | `r ≥ 0` | `x − a` likewise, and `r` as the bound's multiplier |
//! | `x ≤ a` | `ar` | `r ≤ 0` | the same with the signs turned |
//! | `x = a` | `ar` | nothing | `x = a` |

use super::curvature::{Curvature, Own};
use super::definition::Definition;
use super::separable_term::SeparableTerm;
use super::sides::{Kind, Side};
use super::sign::signs;
use super::symmetry::symmetrised;
use super::{Dual, Fate, Link, Note, NoteKind, Recovery, Step};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::atom::{inv_pos, quad_over_lin};
use crate::model::expr::functions::constant;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Block, Bounds, Constraint, Expander, Expr, Model, Name, Relation, Target, ToExpr};

/// A bound beyond this size keeps its multiplier. Substituting it would add `a·r` to the objective,
/// whose large terms would have to cancel.
const FAR_BOUND: f64 = 1e6;

/// A side on a variable's own entries, whose multiplier is eliminated.
pub(super) struct Anchor<'a> {
    side: Side<'a>,
    term: SeparableTerm,
    /// The side as a bound on the variable itself, whose factor may have been negative.
    kind: Kind,
}

/// `r = cost + pull`: the objective's part, which is data, and the multipliers' part.
#[derive(Clone)]
pub(super) struct ReducedCost {
    pub(super) cost: Expr,
    pub(super) pull: Expr,
}

impl ReducedCost {
    fn part(&self, entries: &Selection) -> Self {
        Self { cost: self.cost.part(entries), pull: self.pull.part(entries) }
    }

    pub(super) fn selected(&self, entries: &Selection, shape: Shape) -> Self {
        let select = |whole: &Expr| whole.selected(entries.clone(), shape);
        Self { cost: select(&self.cost), pull: select(&self.pull) }
    }

    pub(super) fn total(&self) -> Expr {
        self.cost.plus(&self.pull)
    }

    /// For a symmetric variable `X`, an `M` with which its term is `⟨M, X⟩`.
    pub(super) fn of_matrix(&self, order: usize) -> Expr {
        unfolded(&self.cost, order).plus(&unfolded(&self.pull, order))
    }

    /// The same for a symmetric variable, folded from symmetric matrices so that it prints as those.
    fn symmetrised(&self, dual: &Model, order: usize) -> Result<Self> {
        let fold = |part: &Expr| {
            symmetrised(dual, &unfolded(part, order))
                .map(|whole| whole.scattered(Selection::Mirror(order), part.dimensions()))
        };
        Ok(Self { cost: fold(&self.cost)?, pull: fold(&self.pull)? })
    }
}

fn unfolded(triangle: &Expr, order: usize) -> Expr {
    match triangle.split_scale() {
        (factor, folded) if let Op::Scatter(Selection::Mirror(_), matrix) = folded.op() => {
            matrix.scaled(factor)
        }
        _ => triangle.scattered(Selection::Triangle(order), Shape::new(order, order)),
    }
}

/// For each of a variable's entries, whether it has an own quadratic term.
fn curved_entries(expander: &mut Expander<'_>, own: &Own, count: usize) -> Result<Vec<bool>> {
    match own {
        Own::Diagonal { weights, .. } => {
            Ok(expander.values(weights)?.iter().map(|&weight| weight > 0.0).collect())
        }
        _ => Ok(vec![matches!(own, Own::Inverse(_)); count]),
    }
}

/// For each of the variables' columns, whether it has an own quadratic term.
pub(super) fn curved_columns(expander: &mut Expander<'_>, curvature: &Curvature) -> Result<Vec<bool>> {
    let mut is_curved = Vec::new();
    for (block, own) in expander.model().variables.iter().zip(&curvature.own) {
        is_curved.extend(curved_entries(expander, own, block.body.len())?);
    }
    Ok(is_curved)
}

/// Lets each column that is not yet `taken` absorb one of its own bounds: an equality, or else
/// the bound nearest zero. Returns the sides that remain, and each variable's anchors.
pub(super) fn absorb<'a>(
    expander: &mut Expander<'a>,
    sides: Vec<Side<'a>>,
    taken: &[bool],
) -> Result<(Vec<Side<'a>>, Vec<Vec<Anchor<'a>>>)> {
    let model = expander.model();
    // For each column: the rank of its best bound, and that bound's side and position.
    let mut best: Vec<Option<(f64, usize, usize)>> = vec![None; model.ordinary_columns()];
    let mut terms = Vec::new();
    for (number, side) in sides.iter().enumerate() {
        let term = SeparableTerm::of(expander, &side.body())?
            .and_then(|term| Some((term.factor.as_uniform()?, term)));
        if let Some((_, term)) = &term {
            let bounds = expander.values(&anchor_point(side, term))?;
            for (position, entry) in term.entries.iter().enumerate() {
                let column = model.variables[term.variable].start + entry;
                let rank = if side.kind == Kind::Equal { -1.0 } else { bounds[position].abs() };
                if !taken[column] && rank <= FAR_BOUND && best[column].is_none_or(|best| rank < best.0) {
                    best[column] = Some((rank, number, position));
                }
            }
        }
        terms.push(term);
    }

    let (mut relaxed, mut anchors) = (Vec::new(), Vec::from_iter(model.variables.iter().map(|_| Vec::new())));
    for (number, (side, term)) in sides.into_iter().zip(terms).enumerate() {
        let Some((factor, term)) = term else {
            relaxed.push(side);
            continue;
        };
        let start = model.variables[term.variable].start;
        let is_chosen = |k: &usize| {
            best[start + term.entries.get(*k)].is_some_and(|best| (best.1, best.2) == (number, *k))
        };
        let (chosen, others): (Vec<usize>, Vec<usize>) = (0..side.entries.len()).partition(is_chosen);
        if !others.is_empty() {
            relaxed.push(side.part(&others.into_iter().collect()));
        }
        if !chosen.is_empty() {
            let chosen: Selection = chosen.into_iter().collect();
            let kind = match side.kind {
                Kind::Lower if factor < 0.0 => Kind::Upper,
                Kind::Upper if factor < 0.0 => Kind::Lower,
                kind => kind,
            };
            let (entries, factor, offset) =
                (term.entries.pick(&chosen), term.factor.part(&chosen), term.offset.part(&chosen));
            anchors[term.variable].push(Anchor {
                side: side.part(&chosen),
                term: SeparableTerm { entries, factor, offset, ..term },
                kind,
            });
        }
    }
    Ok((relaxed, anchors))
}

/// The value of the variable at which the side holds with equality.
fn anchor_point(side: &Side<'_>, term: &SeparableTerm) -> Expr {
    side.bound().minus(&term.offset).times(&term.factor.reciprocal())
}

/// The dual under construction, and its function so far.
pub(super) struct Stationarity<'a> {
    pub(super) expander: Expander<'a>,
    pub(super) dual: Dual,
    pub(super) value: Expr,
    pub(super) definitions: Vec<Definition>,
}

impl Stationarity<'_> {
    pub(super) fn of_variable(
        &mut self,
        block: &Block,
        reduced_cost: &ReducedCost,
        own: &Own,
        anchors: &[Anchor<'_>],
        taken: &[bool],
    ) -> Result<()> {
        let shape = block.body.dimensions();
        let reduced_cost = &match block.name.symmetric_order().filter(|_| !taken.contains(&true)) {
            Some(order) => reduced_cost.symmetrised(self.dual.problem.model(), order)?,
            None => reduced_cost.clone(),
        };
        let (is_curved, mut is_settled) =
            (curved_entries(&mut self.expander, own, shape.len())?, taken.to_vec());
        let curved: Selection = (0..shape.len()).filter(|&k| is_curved[k]).collect();
        let r = reduced_cost.part(&curved).total();
        let minimiser = match own {
            Own::Diagonal { weights, centre } if curved.len() > 0 => {
                let (inverse, centre) = (weights.part(&curved).reciprocal(), centre.part(&curved));
                self.value +=
                    centre.inner_product(&r).minus(&inverse.inner_product(&r.squared()).scaled(0.25));
                Some(centre.minus(&inverse.times(&r).scaled(0.5)))
            }
            Own::Inverse(inverse) => {
                self.value -= r.quadratic_form(inverse).scaled(0.25);
                Some(inverse.product(false, &r).scaled(-0.5))
            }
            _ => None,
        };
        if let Some(value) = minimiser {
            self.dual.notes.push(Note::of_variable(block.name.part(shape, &curved, ""), value.clone()));
            self.dual.variables.push(Recovery::new(block.start, curved, value));
        }

        for Anchor { side, term, kind } in anchors {
            term.entries.iter().for_each(|k| is_settled[k] = true);
            let (reduced_cost, point) =
                (reduced_cost.selected(&term.entries, term.factor.dimensions()), anchor_point(side, term));
            self.value += point.inner_product(&reduced_cost.total());
            let name = block.name.part(shape, &term.entries, "");
            let link =
                if *kind == Kind::Equal { None } else { Some(self.require(name, &reduced_cost, *kind)?) };
            self.dual
                .variables
                .push(Recovery { link, ..Recovery::new(block.start, term.entries.clone(), point) });
            let value = reduced_cost.total().times(&term.factor.reciprocal()).scaled(-1.0);
            self.dual.notes.push(Note::of_multiplier(side.name(), value.scaled(side.kind.sign())));
            self.dual.multipliers.push(Recovery::new(side.start, side.entries.clone(), value));
        }

        let free: Selection = (0..shape.len()).filter(|&k| !is_settled[k]).collect();
        let is_claimed = taken.iter().zip(&is_curved).any(|(&taken, &is_curved)| taken && !is_curved);
        let fates = [
            (is_curved.contains(&true), Fate::Quadratic),
            (is_claimed, Fate::Claimed),
            (!anchors.is_empty(), Fate::Bounded),
            (free.len() > 0, Fate::Free),
        ];
        let whole = block
            .name
            .symmetric_order()
            .map_or_else(|| reduced_cost.total(), |order| reduced_cost.of_matrix(order));
        self.dual.steps.push(Step {
            variable: block.name.text.clone(),
            reduced_cost: whole,
            fates: fates.into_iter().filter_map(|(holds, fate)| holds.then_some(fate)).collect(),
        });
        if free.len() > 0 {
            let reduced_cost = reduced_cost.part(&free);
            let link = Some(self.require(block.name.part(shape, &free, ""), &reduced_cost, Kind::Equal)?);
            let value = Expr::zeros(reduced_cost.cost.dimensions());
            self.dual.variables.push(Recovery { link, ..Recovery::new(block.start, free, value) });
        }
        Ok(())
    }

    /// With `⟨w, Σ rᵢΦ(xᵢ)⟩ + c‖w‖²`, the minimiser is `w = −Σ rᵢΦ(xᵢ)/2c` and the minimum `−rᵀKr/4c`. The
    /// weight `c` holds the multipliers of any constraints on the norm.
    pub(super) fn of_feature_vector(
        &mut self,
        index: usize,
        reduced_cost: &ReducedCost,
        weight: &Expr,
    ) -> Result<()> {
        let model = self.expander.model();
        let feature = &model.features[index];
        if weight.is_data() && !signs(&mut self.expander, weight)?.is_positive() {
            let what =
                format!("a feature vector without a positive weight on ‖{}‖² in the objective", feature.name);
            return Err(Error::Unsupported {
                what,
                advice: "add the term, with a positive number or a `Positive` parameter",
            });
        }
        let r = reduced_cost.total();
        let (inverse, least) = if weight.is_data() {
            (weight.reciprocal(), weight.reciprocal().times(&r.quadratic_form(&feature.gram.to_expr())))
        } else {
            let spectrum = feature.gram.spectrum(Threads::All)?;
            let root = constant("√K", spectrum.vectors_times(0.5) * spectrum.vectors.transpose());
            (inv_pos(weight), quad_over_lin(root.product(false, &r), weight))
        };
        self.dual.steps.push(Step {
            variable: feature.name.clone(),
            reduced_cost: r.clone(),
            fates: vec![Fate::Feature],
        });
        self.value -= least.scaled(0.25);
        let value = inverse.times(&r).scaled(-0.5);
        let note = Note::of_variable(Name::new(&feature.name), value.clone());
        self.dual.notes.push(Note { kind: NoteKind::FeatureVector, ..note });
        self.dual.variables.push(Recovery::new(
            model.feature_columns(index).start,
            Selection::all(r.len()),
            value,
        ));
        Ok(())
    }

    /// Asks of the dual that `r ≥ 0` (for a lower bound on the variable), `r ≤ 0` or `r = 0`. Returns
    /// the constraint whose net multiplier, times the factor, is the variable's distance from its anchor.
    pub(super) fn require(&mut self, name: Name, reduced_cost: &ReducedCost, kind: Kind) -> Result<Link> {
        // Written as `−pull ≤ cost`, or with both sides negated if that spares a minus sign.
        let factor = if reduced_cost.pull.split_scale().0.value > 0.0 { -1.0 } else { 1.0 };
        let (body, bound) = (reduced_cost.pull.scaled(-factor), reduced_cost.cost.scaled(factor));
        let bounds = match kind {
            Kind::Equal => Bounds::Equal(bound),
            _ if (kind == Kind::Lower) == (factor > 0.0) => Bounds::Upper(bound),
            _ => Bounds::Lower(bound),
        };
        let constraint = match self.as_bound(&body, &bounds)? {
            Some(handle) => handle,
            None => self.dual.problem.add_constraint(name, Relation { body, bounds }),
        };
        Ok(Link { factor, constraint, positions: Selection::all(reduced_cost.cost.len()) })
    }

    /// States `multiplier ≤ data` as a bound of that variable, if it has none yet: the box `0 ≤ α ≤ C`.
    fn as_bound(&mut self, body: &Expr, bounds: &Bounds) -> Result<Option<Constraint>> {
        let (Op::Variable(key), Bounds::Upper(bound)) = (body.op(), bounds) else { return Ok(None) };
        let Bounds::Between(lower, upper) = self.dual.problem.model().variables[key.index].bounds.clone()
        else {
            return Ok(None);
        };
        if !upper.traits().infinite || signs(&mut self.expander, bound)?.negative {
            return Ok(None);
        }
        self.dual.problem.edit().variables[key.index].bounds = Bounds::Between(lower, bound.to_expr());
        Ok(Some(Constraint { target: Target::Bounds(*key), side: None }.upper()))
    }
}
