//! The optimality conditions of the whole problem, from sums and maxima over its blocks.

use super::judge::{Judge, coefficients, merge, raise};
use super::member::{products, with_gradient, zeros};
use crate::check::{ENTRYWISE_ALLOWANCE, Measures, OBJECTIVE_ALLOWANCE, Sums, TERMS_SHARE, support_terms};
use crate::decomposition::piece::Answer;
use crate::decomposition::team::Team;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, all_finite, compensated_sum, norm_inf};
use crate::program::{Candidate, Qp};

/// The conditions in some of the columns and rows.
#[derive(Clone, Copy, Default)]
struct Ledger {
    constant: f64,
    /// The rest of the objective.
    varying: f64,
    gap: f64,
    /// Each residual times what it multiplies.
    weighed: f64,
    /// The largest violation, activity, and violation against its own data.
    rows: [f64; 3],
    /// The same for the Lagrangian's gradient and its terms.
    columns: [f64; 3],
}

impl Ledger {
    /// Enters a program's objective, and the limits that its multipliers weigh. Returns the gradient.
    fn enter_objective(&mut self, qp: &Qp, Candidate { x, y }: &Candidate) -> Vec<f64> {
        let gradient = with_gradient(zeros(x.len()), qp, x).values;
        self.constant += qp.constant;
        self.varying += compensated_sum((0..x.len()).map(|j| x[j] * (gradient[j] + qp.linear[j]) / 2.0));
        self.gap += compensated_sum((0..x.len()).map(|j| x[j] * gradient[j]).chain(support_terms(qp, y)));
        gradient
    }

    /// Enters some columns and rows, whose sums are complete. The point is within its bounds.
    fn enter(
        &mut self,
        (qp, Candidate { x, y }): (&Qp, &Candidate),
        lines: impl Iterator<Item = usize>,
        (sums, gradient, coefficients): (&Sums, &[f64], &[f64]),
        unit: f64,
    ) {
        for (k, sum, terms) in lines.map(|k| (k, sums.values[k], sums.sizes[k])) {
            if let Some(&value) = x.get(k) {
                let (slope, residual) = (gradient[k], sum + y[k]);
                let own = unit + slope.abs() + TERMS_SHARE * (terms + y[k].abs());
                let largest = norm_inf(&[slope, residual - slope, qp.linear[k]]);
                raise(&mut self.columns, &[residual, largest, residual / own]);
                raise(&mut self.rows, &[0.0, value]);
                self.weighed += (value * residual).abs();
            } else {
                let nearest = qp.clip(k, sum);
                let (violation, own) =
                    (sum - nearest, coefficients[k].min(1.0) + nearest.abs() + TERMS_SHARE * terms);
                raise(
                    &mut self.rows,
                    &[violation, sum, if violation == 0.0 { 0.0 } else { violation / own }],
                );
                self.weighed += (y[k] * violation).abs();
            }
        }
    }

    /// Of all the threads and all the processes.
    fn total(team: Team<'_>, parts: impl Iterator<Item = Self>) -> Self {
        let (mut sums, mut maxima) = ([0.0; 4], [[0.0; 3]; 2]);
        for part in parts {
            let terms = [part.constant, part.varying, part.gap, part.weighed];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            raise(maxima.as_flattened_mut(), [part.rows, part.columns].as_flattened());
        }
        team.combine(&mut sums, maxima.as_flattened_mut());
        let ([constant, varying, gap, weighed], [rows, columns]) = (sums, maxima);
        Self { constant, varying, gap, weighed, rows, columns }
    }

    fn measures(self, unit: f64) -> Measures {
        let (objective, gap) = (self.constant + self.varying, self.gap.abs());
        let (primal_residual, dual_residual) =
            (self.rows[0] / (1.0 + self.rows[1]), self.columns[0] / (unit + self.columns[1]));
        let relative_gap = gap / (unit + self.varying.abs().max(objective.abs()));
        let entrywise = self.rows[2].max(self.columns[2]) / ENTRYWISE_ALLOWANCE;
        let of_objective = (gap + self.weighed) / objective.abs().max(unit) / OBJECTIVE_ALLOWANCE;
        let errors = [primal_residual, dual_residual, relative_gap, entrywise, of_objective];
        Measures {
            objective,
            dual_objective: objective - self.gap,
            primal_residual,
            dual_residual,
            gap,
            relative_gap,
            error: if all_finite(&errors) && objective.is_finite() {
                norm_inf(&errors)
            } else {
                f64::INFINITY
            },
            ..Measures::default()
        }
    }
}

/// Puts a point within its bounds, and drops the multipliers of limits that do not exist. Any fault then shows in the residuals.
fn tidy(qp: &Qp, Candidate { x, y }: &mut Candidate) {
    x.iter_mut().enumerate().for_each(|(j, x)| *x = qp.clip(j, *x));
    y.iter_mut().enumerate().for_each(|(k, y)| *y = qp.clip_multiplier(k, *y));
}

impl Judge<'_> {
    /// Tidies the answer, fills in what is linked from the master, and measures that. Also returns what the blocks add to the master.
    pub(in crate::decomposition) fn measure(
        &self,
        Answer { master: top, blocks }: &mut Answer,
    ) -> Result<(Measures, Sums)> {
        let (master, unit) = (&self.master.qp, self.unit);
        tidy(master, top);
        let blank = (Ledger::default(), vec![0.0; master.columns()]);
        let (parts, shared) = self.survey(blocks, blank, |(ledger, slopes), piece, candidate| {
            // A link has no limits here, so this also drops the prices, which weigh those of the master.
            let (qp, mut is_own) = (&piece.qp, vec![true; candidate.y.len()]);
            piece.follow(top, candidate);
            tidy(qp, candidate);
            let gradient = ledger.enter_objective(qp, candidate);
            piece.follow(top, candidate);
            piece.links(0).for_each(|(k, _)| is_own[k] = false);
            piece.linked_columns.iter().for_each(|&(j, column)| slopes[column] += gradient[j]);
            let sums = with_gradient(products(qp, candidate), qp, &candidate.x);
            let own = (0..is_own.len()).filter(|&k| is_own[k]);
            ledger.enter((qp, candidate), own, (&sums, &gradient, &coefficients(qp)), unit);
            sums
        })?;

        let (mut ledger, mut gradient) =
            (Ledger::total(self.team, parts.iter().map(|part| part.0)), vec![0.0; master.columns()]);
        parts.iter().for_each(|part| add_scaled(&mut gradient, 1.0, &part.1));
        self.team.sum(&mut gradient);
        add_scaled(&mut gradient, 1.0, &ledger.enter_objective(master, top));
        let mut sums = with_gradient(products(master, top), master, &top.x);
        merge(&mut sums, &shared);
        ledger.enter((master, top), 0..top.y.len(), (&sums, &gradient, &self.coefficients), unit);
        Ok((ledger.measures(unit), shared))
    }
}
