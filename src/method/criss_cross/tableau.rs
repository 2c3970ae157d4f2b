//! A sparse simplex tableau in rational numbers.

use dashu_ratio::RBig;
use dashu_ratio::ops::EstimatedLog2;

use crate::linalg::Alarm;

/// The work of an operation on the shortest numbers, in products of machine words.
const OVERHEAD: usize = 16;

/// A sum that is this many bits shorter than its terms may be all rounding.
const NOISE_BITS: f32 = 46.0;

/// The work allowed has been done, or the alarm has rung.
pub(super) struct OutOfWork;

/// A variable and its coefficient. Those of a row are in increasing order, and none is zero.
pub(super) type Term = (usize, RBig);

/// Each basic variable as a linear function of the others, and the present values of all.
pub(super) struct Tableau<'a> {
    /// `None` for a variable that is not basic.
    rows: Vec<Option<Vec<Term>>>,
    pub(super) values: Vec<RBig>,
    /// Whether two numbers have agreed in all but the last digits that an `f64` holds.
    pub(super) has_met_noise: bool,
    work_left: usize,
    alarm: &'a Alarm,
}

impl<'a> Tableau<'a> {
    pub(super) fn new(
        rows: Vec<Option<Vec<Term>>>,
        values: Vec<RBig>,
        work: usize,
        alarm: &'a Alarm,
    ) -> Self {
        Self { rows, values, has_met_noise: false, work_left: work, alarm }
    }

    pub(super) fn is_basic(&self, variable: usize) -> bool {
        self.rows[variable].is_some()
    }

    pub(super) fn row(&self, basic: usize) -> &[Term] {
        self.rows[basic].as_deref().unwrap_or_default()
    }

    /// How fast a basic variable follows another, unless it does not.
    pub(super) fn rate(&self, basic: usize, other: usize) -> Option<&RBig> {
        find(self.row(basic), other).map(|place| &self.row(basic)[place].1)
    }

    /// Gives a variable that is not basic a value. The basic ones follow.
    pub(super) fn assign(&mut self, variable: usize, value: RBig) -> Result<(), OutOfWork> {
        let (step, mut work) = (&value - &self.values[variable], self.rows.len());
        for (row, value) in self.rows.iter().zip(&mut self.values).filter(|_| !step.is_zero()) {
            if let Some(row) = row
                && let Some(place) = find(row, variable)
            {
                work += OVERHEAD + words(&row[place].1) * words(&step);
                self.has_met_noise |= add(value, &(&row[place].1 * &step));
            }
        }
        self.values[variable] = value;
        self.spend(work)
    }

    /// Makes `entering` basic in place of `leaving`, whose row must hold it. No value changes.
    pub(super) fn pivot(&mut self, leaving: usize, entering: usize) -> Result<(), OutOfWork> {
        let mut solved = self.rows[leaving].take().expect("it is basic");
        let (_, pivot) = solved.remove(find(&solved, entering).expect("the row holds it"));
        solved.insert(solved.partition_point(|term| term.0 < leaving), (leaving, RBig::NEG_ONE));
        let factor = RBig::NEG_ONE / pivot;
        solved.iter_mut().for_each(|term| term.1 *= &factor);
        let length: usize = solved.iter().map(|term| words(&term.1)).sum();
        for basic in 0..self.rows.len() {
            if let Some(row) = &mut self.rows[basic]
                && let Some(place) = find(row, entering)
            {
                let (_, factor) = row.remove(place);
                row.extend(solved.iter().map(|(variable, rate)| (*variable, rate * &factor)));
                self.has_met_noise |= collect_terms(row);
                self.spend(OVERHEAD * solved.len() + words(&factor) * length)?;
            }
        }
        self.rows[entering] = Some(solved);
        Ok(())
    }

    fn spend(&mut self, work: usize) -> Result<(), OutOfWork> {
        self.work_left =
            self.work_left.checked_sub(work).filter(|_| !self.alarm.has_rung()).ok_or(OutOfWork)?;
        Ok(())
    }
}

/// Adds a term to a sum, and tells whether they cancelled to noise.
fn add(sum: &mut RBig, term: &RBig) -> bool {
    *sum += term;
    !sum.is_zero() && sum.log2_est() + NOISE_BITS <= term.log2_est()
}

/// Sorts terms by their variables, adds up repeats and drops zeros. Tells whether any cancelled to noise.
pub(super) fn collect_terms(terms: &mut Vec<Term>) -> bool {
    let mut has_noise = false;
    terms.sort_by_key(|term| term.0);
    terms.dedup_by(|later, earlier| {
        let is_repeat = later.0 == earlier.0;
        has_noise |= is_repeat && add(&mut earlier.1, &later.1);
        is_repeat
    });
    terms.retain(|term| !term.1.is_zero());
    has_noise
}

fn find(row: &[Term], variable: usize) -> Option<usize> {
    row.binary_search_by_key(&variable, |term| term.0).ok()
}

fn words(value: &RBig) -> usize {
    value.numerator().as_sign_words().1.len() + value.denominator().as_words().len()
}
