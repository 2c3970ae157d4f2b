//! The single bounds that a problem is made of, and problems made of some of them.

use std::fmt;
use std::ops::Range;

use crate::cone::Space;
use crate::error::Result;
use crate::linalg::Sparse;
use crate::linalg::vector::norm_inf;
use crate::model::expr::Op;
use crate::model::{
    Block, Bounds, Constraint, Expander, Expr, Multipliers, Name, Point, Problem, Relation, Terms, ToExpr,
};

/// What a [`Member`] asks of its entry.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Limit {
    /// That it is at least this.
    AtLeast(f64),
    /// That it is at most this.
    AtMost(f64),
    /// That it equals this.
    Equal(f64),
    /// That it lies in its cone.
    Cone,
}

/// One side of one entry of a constraint or of a variable's bounds, or one cone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// The entry's name, such as `cap[3]`. A bound goes by its variable's.
    pub name: String,
    /// The handle of its constraint, or its variable's [`bounds`](crate::Variable::bounds).
    pub constraint: Constraint,
    /// Its place among that handle's entries, as [`Problem::constraint_at`] lists them; for a cone, that of its first entry.
    pub entry: usize,
    /// Whether it is a bound.
    pub is_bound: bool,
    /// What it asks.
    pub limit: Limit,
}

impl fmt::Display for Member {
    /// The name of a constraint, with its side; a bound as an inequality.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.escape_debug();
        f.pad(&match (self.limit, self.is_bound) {
            (Limit::AtLeast(limit), true) => format!("{name} ≥ {limit}"),
            (Limit::AtMost(limit), true) => format!("{name} ≤ {limit}"),
            (Limit::Equal(limit), true) => format!("{name} = {limit}"),
            (Limit::AtLeast(_), false) => format!("{name} (≥)"),
            (Limit::AtMost(_), false) => format!("{name} (≤)"),
            _ => name.to_string(),
        })
    }
}

/// A member, by its block and its first entry.
#[derive(Clone, Copy)]
pub(super) struct Place {
    block: usize,
    entry: usize,
    limit: Limit,
}

/// How a point stands to a member.
pub(super) struct Residuals {
    /// The member; of an equality, the side that the point is beyond.
    pub(super) side: Place,
    /// At most zero if it is met, and not finite outside the domain of an atom.
    pub(super) miss: f64,
    /// The size of its bound, plus 1 or its largest coefficient if that is smaller.
    pub(super) scale: f64,
}

pub(super) struct Members<'a> {
    problem: &'a Problem,
    /// The variables and then the constraints.
    blocks: Vec<&'a Block>,
    /// Grouped by block and by kind of bound.
    pub(super) all: Vec<Place>,
}

/// The problem of meeting some members.
pub(super) struct Part {
    pub(super) problem: Problem,
    /// Where each member's multipliers are, among the columns and the rows. A loosened equality has two places.
    spans: Vec<[Range<usize>; 2]>,
}

impl Part {
    /// Makes the first columns stand for their distances from this point.
    pub(super) fn move_origin(&mut self, origin: &[f64]) {
        let model = self.problem.edit();
        let is_above = |node: &Expr| !node.is_data() && !matches!(node.op(), Op::Variable(_));
        let moved = |node: &Expr| match node.op() {
            Op::Variable(key) if let Some(own) = origin.get(model.variables[key.index].span()) => {
                node + Expr::dense(own, node.dimensions())
            }
            _ => node.clone(),
        };
        model.constraints.iter_mut().for_each(|block| block.body = block.body.rebuilt(is_above, moved));
    }

    /// Each member's: positive for an inequality, signed for an equality, and for a cone its largest entry's size.
    pub(super) fn weights<'a>(
        &'a self,
        places: &'a [Place],
        multipliers: &'a Multipliers,
    ) -> impl Iterator<Item = f64> {
        places.iter().zip(&self.spans).map(|(place, spans)| {
            let indices = spans.clone().into_iter().flatten();
            match place.limit {
                Limit::AtLeast(_) => indices.map(|k| multipliers.lower[k]).sum(),
                Limit::AtMost(_) => indices.map(|k| multipliers.upper[k]).sum(),
                Limit::Equal(_) => indices.map(|k| multipliers.net(k)).sum(),
                Limit::Cone => indices.map(|k| multipliers.net(k).abs()).fold(0.0, f64::max),
            }
        })
    }
}

impl<'a> Members<'a> {
    pub(super) fn new(problem: &'a Problem) -> Result<Self> {
        let model = problem.checked()?;
        let (blocks, mut all) = (Vec::from_iter(model.blocks().map(|(_, block, _)| block)), Vec::new());
        for (number, block) in blocks.iter().enumerate() {
            let place = |entry: usize, limit: Limit| Place { block: number, entry, limit };
            if let Some(cone) = block.bounds.cone() {
                all.extend(
                    (0..block.body.len()).step_by(cone.dimension()).map(|entry| place(entry, Limit::Cone)),
                );
                continue;
            }
            let [lower, upper] = Expander::new(model).bounds_of(block)?;
            let entries = |is_equal: bool| {
                (0..lower.len()).filter({
                    let (lower, upper) = (&lower, &upper);
                    move |&k| (lower[k] == upper[k]) == is_equal
                })
            };
            all.extend(entries(true).map(|k| place(k, Limit::Equal(lower[k]))));
            all.extend(
                entries(false).filter(|&k| lower[k].is_finite()).map(|k| place(k, Limit::AtLeast(lower[k]))),
            );
            all.extend(
                entries(false).filter(|&k| upper[k].is_finite()).map(|k| place(k, Limit::AtMost(upper[k]))),
            );
        }
        Ok(Self { problem, blocks, all })
    }

    pub(super) fn named(&self, place: Place) -> Member {
        let is_bound = place.block < self.problem.model().variables.len();
        let (block, Place { entry, limit, .. }) = (self.blocks[place.block], place);
        let constraint = if is_bound { block.bounds() } else { block.handle() };
        Member { name: block.member_name(entry), constraint, entry, is_bound, limit }
    }

    /// How a point stands to each member.
    pub(super) fn residuals(&self, point: &Point) -> Result<Vec<Residuals>> {
        let (mut expander, mut residuals) = (self.problem.expander_at(point)?, Vec::new());
        for run in self.all.chunk_by(|a, b| a.block == b.block) {
            let block = self.blocks[run[0].block];
            let values = expander.values(&block.body)?;
            let sizes = expander.terms(&block.body)?.largest_coefficients(values.len());
            residuals.extend(run.iter().map(|&place| {
                let span = place.entry..place.entry + block.bounds.cone().map_or(1, |cone| cone.dimension());
                let (unit, value) = (norm_inf(&sizes[span.clone()]).min(1.0), values[place.entry]);
                let side = match place.limit {
                    Limit::Equal(limit) if value < limit => Limit::AtLeast(limit),
                    Limit::Equal(limit) => Limit::AtMost(limit),
                    limit => limit,
                };
                let (miss, limit) = match side {
                    Limit::AtLeast(limit) => (limit - value, limit),
                    Limit::AtMost(limit) => (value - limit, limit),
                    _ => {
                        (block.bounds.cone().map_or(0.0, |cone| cone.miss(Space::Primal, &values[span])), 0.0)
                    }
                };
                Residuals { side: Place { limit: side, ..place }, miss, scale: unit + limit.abs() }
            }));
        }
        Ok(residuals)
    }

    /// The coefficients of each of these members, as a column; `None` unless all are linear.
    pub(super) fn normals(&self, places: &[Place]) -> Result<Option<Sparse>> {
        let model = self.problem.model();
        let (mut expander, mut terms) = (Expander::new(model), Terms::default());
        for run in places.chunk_by(|a, b| a.block == b.block) {
            expander.expand(
                &self.blocks[run[0].block].body.select(run.iter().map(|place| place.entry)),
                &mut terms,
            )?;
        }
        let is_linear = model.features.is_empty()
            && terms.curved.iter().all(|(_, weights)| weights.is_empty())
            && places.iter().all(|place| place.limit != Limit::Cone);
        Ok(is_linear.then(|| Sparse::from_triplets(places.len(), model.columns(), &terms.linear).transpose()))
    }

    /// The problem's variables, with no bound and no objective.
    pub(super) fn bare(&self) -> Problem {
        let mut bare = self.problem.clone();
        bare.minimize(0.0);
        bare.edit().constraints.clear();
        bare.edit().variables.iter_mut().for_each(|block| block.bounds = Bounds::None);
        bare
    }

    /// The problem of the least slack with which these members hold, if each may be missed by its share of it.
    pub(super) fn with_common_slack(&self, places: &[Place], shares: &Expr) -> Part {
        let mut problem = self.bare();
        let slack = problem.scalar("slack");
        problem.set_bounds(slack, 0.0, f64::INFINITY);
        problem.minimize(slack);
        self.part(problem, places, Some(&(shares * slack)))
    }

    /// Adds the members to a bare problem, in their order. With `slacks`, each may be missed by its entry of those.
    pub(super) fn part(&self, mut problem: Problem, places: &[Place], slacks: Option<&Expr>) -> Part {
        let (mut spans, columns) = (Vec::new(), problem.model().columns());
        let is_alike = |a: &Place, b: &Place| {
            a.block == b.block && std::mem::discriminant(&a.limit) == std::mem::discriminant(&b.limit)
        };
        for run in places.chunk_by(is_alike) {
            let block = self.blocks[run[0].block];
            let (cone, first) = (block.bounds.cone(), spans.len());
            let width = cone.map_or(1, |cone| cone.dimension());
            let entries = run.iter().flat_map(|place| place.entry..place.entry + width);
            let body = block.body.select(entries);
            let slack = slacks.map(|slacks| slacks.select((0..run.len() * width).map(|k| first + k / width)));
            let bounds = Expr::vector(Vec::from_iter(run.iter().map(|place| match place.limit {
                Limit::AtLeast(limit) | Limit::AtMost(limit) | Limit::Equal(limit) => limit,
                Limit::Cone => 0.0,
            })));
            let give = slack.clone().unwrap_or_default();
            let (at_least, at_most) =
                (|| Relation::at_least(&body + &give, &bounds), || Relation::at_most(&body - &give, &bounds));
            let relations = match (run[0].limit, cone) {
                (_, Some(cone)) => {
                    let axis = Vec::from_iter((0..body.len()).map(|k| cone.centre(k % width))).to_expr();
                    vec![Relation { body: &body + axis.times(&give), bounds: block.bounds.clone() }]
                }
                (Limit::AtLeast(_), _) => vec![at_least()],
                (Limit::AtMost(_), _) => vec![at_most()],
                _ if slack.is_some() => vec![at_least(), at_most()],
                _ => vec![Relation::equal(&body, &bounds)],
            };
            spans.resize(first + run.len(), [0..0, 0..0]);
            for (copy, relation) in relations.into_iter().enumerate() {
                let start = columns + problem.constraint_count();
                spans[first..]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, own)| own[copy] = start + k * width..start + (k + 1) * width);
                problem.add_constraint(Name::new(&block.name.text), relation);
            }
        }
        Part { problem, spans }
    }
}
