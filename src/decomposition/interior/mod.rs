//! The primal-dual interior-point method on a linear or quadratic program in blocks.
//!
//! Its Newton matrix is an arrow: a diagonal of blocks, with a border that ties them to the master. Each process factors its own
//! blocks, and their Schur complements are added up on the master's unknowns, as in OOPS and PIPS. Blocks with the same pattern
//! are worked on eight at a time, with vector instructions. Like every method, it decides no status.

mod assemble;
mod batch;
mod corner;
mod face;
mod fill;
mod lanes;
mod layout;
mod newton;
mod pass;
mod point;
mod survey;
mod system;
mod worker;

use batch::Readout;
use newton::{Aim, BLENDS, Blend, Complete, Diagonal, Ignore, Miss, Nothing};
use pass::{Pass, Tally};
use point::{Advance, Begin, Lighten, Measure, Shift, Weigh};
use system::System;

use super::piece::{Answer, Pieces};
use super::team::Team;
use crate::error::Result;
use crate::linalg::{Alarm, Threads};
use crate::program::Candidate;
use crate::status::Status;

/// The least regularisation of a step and the most, in units. One that breaks down tries the most, and then the third.
const REGULARISATIONS: [f64; 3] = [1e-11, 1e-8, 1e-5];

/// Tiny pivots in the rows leave rounding in the columns, and the reverse. So where refinement falls short in one of the two, the
/// regularisation of the other rises by the first factor. Otherwise it falls by the second.
const ADAPTATION: (f64, f64) = (10.0, 3.0);

/// A block starts with at least this share of the mean weight. However rare a scenario is, its constraints may bind, and its multipliers
/// are then as large as any.
const LEAST_WEIGHT: f64 = 1e-3;

/// The most centrality correctors in a step. Each costs a solve, and another is tried only if the last has lengthened the steps by
/// the second factor, and their mean is still below the third number.
const CORRECTORS: (usize, f64, f64) = (3, 1.1, 0.85);

/// A direction may leave this share of a residual, or the second share of `μ`, or the third of the residual's terms.
const INEXACTNESS: [f64; 3] = [0.05, 1e-4, 1e-14];
const MOST_REFINEMENTS: usize = 6;

/// The share of the way to the boundary that a very short step takes, and a full one. A short step is a sign of poor centrality.
const FRACTIONS: [f64; 2] = [0.9, 0.999];

/// A value is noise below this share of the largest term of its kind, if it is also below the second share of its own unit.
const NOISE: (f64, f64) = (1e-15, 1e-11);

/// What the method knows of its own iterate. The residuals are relative, and in its own units.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub(super) objective: f64,
    pub(super) dual_objective: f64,
    /// The sum of the products of slacks and multipliers.
    pub(super) complementarity: f64,
    /// Primal and dual.
    pub(super) residuals: [f64; 2],
    /// What each is relative to.
    pub(super) sizes: [f64; 2],
}

pub(super) struct InteriorPoint<'a> {
    system: System<'a>,
    /// The sum of the weights of all the sides.
    degree: f64,
    /// Of the rows and of the columns.
    regularisation: [f64; 2],
    pub(super) progress: Progress,
}

impl<'a> InteriorPoint<'a> {
    /// At a point that is positive and no more. Or the limit that has cut the work short.
    pub(super) fn new(
        team: Team<'a>,
        pieces: &dyn Pieces,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<Result<Self, Status>> {
        Ok(System::new(team, pieces, threads, alarm)?.map(|mut system| {
            system.apply(&Weigh(LEAST_WEIGHT / team.blocks.max(1) as f64));
            let mut method = Self {
                system,
                degree: 0.0,
                regularisation: [REGULARISATIONS[0]; 2],
                progress: Progress::default(),
            };
            method.begin();
            method
        }))
    }

    fn begin(&mut self) {
        self.degree = self.system.tally(&Nothing, &Begin).sums[0].max(f64::MIN_POSITIVE);
        self.advance([0.0; 2]);
    }

    /// Starts again if some rare blocks have turned out not to bind, and tells whether it did. With their true weights, their multipliers
    /// get as many digits as the others.
    pub(super) fn restart_lighter(&mut self) -> bool {
        let is_lighter = self.system.tally(&Nothing, &Lighten).maxima[0] > 1.0;
        if is_lighter {
            self.begin();
            self.start();
        }
        is_lighter
    }

    /// Takes a full Newton step, and shifts the slacks and the multipliers until they are positive and balanced (Mehrotra, 1992).
    ///
    /// The variables heed only the limits, and the multipliers only the costs. A huge penalty would otherwise throw the point as far.
    pub(super) fn start(&mut self) {
        self.system.factor(&Diagonal([REGULARISATIONS[1]; 2]));
        for (columns, blend) in [(true, [1.0; 2]), (false, [0.0, 1.0])] {
            let tally = self.system.solve(&(&Ignore { columns }, &Aim::Optimum), &Complete::First);
            self.system.tally(&Nothing, &Measure);
            if !tally.sums[2].is_finite() {
                return;
            }
            self.system.apply(&Blend(blend));
        }
        self.system.apply(&Advance([1.0; 2]));
        let mut shift = |by, is_last| self.system.tally(&Nothing, &Shift { by, is_last });
        let deficits = shift([0.0; 2], false).maxima;
        let [products, slacks, multipliers, _] = shift([0, 1].map(|k| 1.5 * deficits[k] + 0.1), false).sums;
        shift([multipliers, slacks].map(|sum| 0.5 * products / sum.max(f64::MIN_POSITIVE)), true);
        self.advance([0.0; 2]);
    }

    fn advance(&mut self, lengths: [f64; 2]) {
        let Tally { sums, maxima } = self.system.tally(&Advance(lengths), &Measure);
        let ([complementarity, linear, form, support], sizes) = (sums, [1.0 + maxima[2], 1.0 + maxima[3]]);
        let half = if self.system.is_quadratic { form / 2.0 } else { 0.0 };
        self.progress = Progress {
            objective: self.system.constant + linear + half,
            dual_objective: self.system.constant + support - half,
            complementarity,
            residuals: [0, 1].map(|k| maxima[k] / sizes[k]),
            sizes,
        };
    }

    /// The steps to the boundary of the trial's blend with this number. A quadratic program takes both steps alike.
    fn reach(&self, tally: &Tally<f64>, blend: usize) -> [f64; 2] {
        let reach = [0, 1].map(|k| tally.maxima[2 * blend + k].recip());
        if self.system.is_quadratic { [reach[0].min(reach[1]); 2] } else { reach }
    }

    /// Solves for a correction, and takes as much of it, but at least this share, as gives the longest steps. Returns those, unless
    /// `is_better` refuses them.
    fn correct(&mut self, aim: Aim, least: f64, is_better: impl Fn([f64; 2]) -> bool) -> Option<[f64; 2]> {
        let tally = self.system.solve(&aim, &Complete::Corrected);
        let best = |k: usize| {
            let blends = (0..BLENDS.len()).rev().filter(|&blend| BLENDS[blend] >= least.min(1.0));
            let reach = |blend: &usize| self.reach(&tally, *blend)[k].min(1.0);
            blends.max_by(|a, b| reach(a).total_cmp(&reach(b))).unwrap_or(0)
        };
        let blends = [best(0), best(1)];
        let reach = [0, 1].map(|k| self.reach(&tally, blends[k])[k]);
        (tally.sums[2].is_finite() && is_better(reach)).then(|| {
            self.system.apply(&Blend(blends.map(|blend| BLENDS[blend])));
            reach
        })
    }

    /// Refines the direction until it misses little beside the residuals that it is to remove. Returns its steps to the boundary.
    fn refine(&mut self, mut reach: [f64; 2]) -> Option<[f64; 2]> {
        let Progress { residuals, sizes, complementarity, .. } = self.progress;
        let ([of_residual, of_mu, of_terms], mu) =
            (INEXACTNESS, complementarity / (self.degree * self.system.scale.product));
        let wanted = [0, 1].map(|k| ((of_residual * residuals[k]).max(of_terms) * sizes[k]).max(of_mu * mu));
        let mut last = [f64::INFINITY; 2];
        for round in 0..=MOST_REFINEMENTS {
            let misses = self.system.tally(&Nothing, &Miss).maxima;
            let excesses = [0, 1].map(|k| misses[k] / wanted[k]);
            let worst = usize::from(excesses[1] > excesses[0]);
            if excesses[worst] <= 1.0 || excesses[worst] > 0.5 * last[worst] || round == MOST_REFINEMENTS {
                for (level, excess) in self.regularisation.iter_mut().rev().zip(excesses) {
                    let factor = if excess > 1.0 { ADAPTATION.0 } else { ADAPTATION.1.recip() };
                    *level = (*level * factor).clamp(REGULARISATIONS[0], REGULARISATIONS[1]);
                }
                break;
            }
            let tally = self.solve(&Nothing, Complete::Refined)?;
            (reach, last) = (self.reach(&tally, 0), excesses);
        }
        Some(reach)
    }

    /// Solves for a new direction, unless the linear algebra breaks down.
    fn solve(&mut self, right_side: &impl Pass, complete: Complete) -> Option<Tally<f64>> {
        let tally = self.system.solve(right_side, &complete);
        tally.sums[2].is_finite().then(|| self.system.apply(&Blend([1.0; 2]))).map(|()| tally)
    }

    /// The steps to the boundary along a new direction, unless the linear algebra breaks down.
    fn find_direction(&mut self, regularisation: [f64; 2]) -> Option<[f64; 2]> {
        self.system.factor(&Diagonal(regularisation));
        // The further the predictor gets, the less centring is needed.
        let (affine, now) = (self.solve(&Aim::Optimum, Complete::First)?, self.progress.complementarity);
        let [primal, dual] = self.reach(&affine, 0).map(|reach| reach.min(1.0));
        let then = now + primal * affine.sums[0] + dual * affine.sums[1] + primal * dual * affine.sums[2];
        let mu = (then / now.max(f64::MIN_POSITIVE)).powi(3).clamp(1e-4, 1.0) * now / self.degree;
        let mut reach = self.correct(Aim::Centre { mu }, primal * dual, |_| true)?;

        let mean = |reach: [f64; 2]| (reach[0].min(1.0) + reach[1].min(1.0)) / 2.0;
        let ((most, least_gain, enough), mut before) = (CORRECTORS, 0.0);
        for _ in 0..most {
            if mean(reach) > enough || mean(reach) < least_gain * before {
                break;
            }
            before = mean(reach);
            let aim = Aim::NoOutliers { mu, lengths: reach.map(|reach| (1.5 * reach + 0.3).min(1.0)) };
            let Some(longer) = self.correct(aim, 0.0, |reach| mean(reach) > before) else { break };
            reach = longer;
        }
        self.refine(reach)
    }

    /// Tells whether it could take one.
    pub(super) fn step(&mut self) -> bool {
        let levels = [self.regularisation, [REGULARISATIONS[1]; 2], [REGULARISATIONS[2]; 2]];
        let Some(reach) = levels.into_iter().find_map(|level| self.find_direction(level)) else {
            return false;
        };
        let fraction = |reach: f64| FRACTIONS[0] + (FRACTIONS[1] - FRACTIONS[0]) * reach.min(1.0).powi(2);
        self.advance(reach.map(|reach| (fraction(reach) * reach).min(1.0)));
        true
    }

    /// The master's part of the iterate. This needs no message.
    pub(super) fn master(&self) -> Candidate {
        self.system.master(Readout::default())
    }

    /// Noise that is left in a linking variable or a multiplier fails the check where nothing else is in its row or column.
    fn without_noise(&self) -> Readout {
        let ([primal, dual], scale) =
            (self.progress.sizes.map(|size| (NOISE.0 * size).min(NOISE.1)), self.system.scale);
        Readout { is_on_face: false, noise: [primal * scale.primal, dual * scale.product / scale.primal] }
    }

    /// The iterate, with its noise or without.
    pub(super) fn answer(&mut self, is_cleaned: bool) -> Answer {
        self.system.answer(if is_cleaned { self.without_noise() } else { Readout::default() })
    }

    /// The iterate, projected onto the face that it seems to be heading for.
    pub(super) fn polished(&mut self) -> Answer {
        /// Each step gains several digits where it gains any.
        const MOST_STEPS: usize = 12;
        let distance = |system: &mut System<'_>| system.tally(&Nothing, &face::Distance).maxima[0];
        self.system.factor(&face::Enter);
        let mut left = distance(&mut self.system);
        for _ in 0..MOST_STEPS {
            self.system.solve(&Nothing, &face::Slide);
            let before = std::mem::replace(&mut left, distance(&mut self.system));
            if left >= 0.5 * before {
                break;
            }
        }
        let answer = self.system.answer(Readout { is_on_face: true, ..self.without_noise() });
        self.system.apply(&face::Leave);
        self.system.tally(&Nothing, &Measure);
        answer
    }

    /// The iterate of each of so many blocks of this process, and then that of the master.
    pub(super) fn state(&mut self, blocks: usize) -> Vec<Vec<f64>> {
        let mut state = vec![Vec::new(); blocks + 1];
        self.system.visit_point(|place, value| state[place].push(*value));
        state
    }

    /// Goes back to a state of the same problem.
    pub(super) fn restore(&mut self, state: Vec<Vec<f64>>) {
        let mut state = Vec::from_iter(state.into_iter().map(Vec::into_iter));
        self.system.visit_point(|place, value| *value = state[place].next().unwrap_or(*value));
        self.advance([0.0; 2]);
    }
}
