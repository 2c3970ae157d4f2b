//! The arithmetic that leads from parameters to a program's numbers, recorded so that it can be run again.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::linalg::vector::{Total, add_scaled, all_finite};
use crate::model::atom::Atom;
use crate::model::{Model, ParameterData};

/// `factor` times the value in a slot of the tape. Slot 0 holds 1, and the parameters' entries follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    factor: f64,
    slot: u32,
}

#[derive(Clone)]
enum Step {
    /// Of a run of the tape's terms.
    Sum(Range<usize>),
    Product(u32, u32),
    Reciprocal(u32),
    /// Fills a slot for each of its entries.
    Atom(Arc<dyn Atom>, Vec<Vec<Number>>, usize),
}

#[derive(Clone)]
pub(super) struct Tape {
    values: Vec<f64>,
    /// The first slot of each parameter, and then that of the first step.
    starts: Vec<usize>,
    /// Each with its first slot.
    steps: Vec<(usize, Step)>,
    terms: Vec<Number>,
    products: FxHashMap<(u32, u32), u32>,
}

impl Number {
    pub(super) fn fixed(factor: f64) -> Self {
        Self { factor, slot: 0 }
    }

    pub(super) fn varies(self) -> bool {
        self.slot != 0
    }

    pub(super) fn as_fixed(self) -> Option<f64> {
        (!self.varies()).then_some(self.factor)
    }

    pub(super) fn is_zero(self) -> bool {
        self.factor == 0.0
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        Self { factor: factor * self.factor, ..self }
    }

    pub(super) fn slot(self) -> usize {
        self.slot as usize
    }

    /// Its value or its rate, from those of all the slots.
    #[inline]
    pub(super) fn read(self, slots: &[f64]) -> f64 {
        self.factor * slots[self.slot()]
    }

    fn of_slot(slot: usize) -> Self {
        Self { factor: 1.0, slot: slot as u32 }
    }
}

impl Tape {
    pub(super) fn new(parameters: &[ParameterData]) -> Self {
        let (mut values, mut starts) = (vec![1.0], vec![1]);
        for parameter in parameters {
            values.extend_from_slice(&parameter.values);
            starts.push(values.len());
        }
        Self { values, starts, steps: Vec::new(), terms: Vec::new(), products: FxHashMap::default() }
    }

    pub(super) fn entries_of(&self, parameter: usize) -> impl Iterator<Item = Number> + use<> {
        (self.starts[parameter]..self.starts[parameter + 1]).map(Number::of_slot)
    }

    #[inline]
    pub(super) fn value(&self, number: Number) -> f64 {
        number.read(&self.values)
    }

    /// Adds a step and runs it. Returns its first slot.
    fn record(&mut self, step: Step, count: usize) -> usize {
        let slot = self.values.len();
        self.values.resize(slot + count, 0.0);
        self.steps.push((slot, step));
        self.run(self.steps.len() - 1);
        slot
    }

    pub(super) fn times(&mut self, a: Number, b: Number) -> Number {
        let (factor, key) = (a.factor * b.factor, (a.slot.min(b.slot), a.slot.max(b.slot)));
        if factor == 0.0 || key.0 == 0 {
            return Number { factor, slot: if factor == 0.0 { 0 } else { key.1 } };
        }
        let slot = self.products.get(&key).copied().unwrap_or_else(|| {
            let slot = self.record(Step::Product(key.0, key.1), 1) as u32;
            self.products.insert(key, slot);
            slot
        });
        Number { factor, slot }
    }

    pub(super) fn sum(&mut self, numbers: impl IntoIterator<Item = Number>) -> Number {
        let (start, mut fixed) = (self.terms.len(), Total::default());
        for number in numbers.into_iter().filter(|number| !number.is_zero()) {
            if number.varies() { self.terms.push(number) } else { fixed.add(number.factor) }
        }
        self.terms.extend(Some(Number::fixed(fixed.value())).filter(|number| !number.is_zero()));
        match self.terms.len() - start {
            0 | 1 => self.terms.drain(start..).next().unwrap_or(Number::fixed(0.0)),
            _ => Number::of_slot(self.record(Step::Sum(start..self.terms.len()), 1)),
        }
    }

    pub(super) fn reciprocal(&mut self, number: Number) -> Number {
        Number::of_slot(self.record(Step::Reciprocal(number.slot), 1)).scaled(number.factor.recip())
    }

    pub(super) fn atom(
        &mut self,
        atom: &Arc<dyn Atom>,
        operands: Vec<Vec<Number>>,
        count: usize,
    ) -> Vec<Number> {
        let first = self.record(Step::Atom(Arc::clone(atom), operands, count), count);
        (first..first + count).map(Number::of_slot).collect()
    }

    fn arguments(&self, operands: &[Vec<Number>]) -> Vec<Arc<[f64]>> {
        operands.iter().map(|operand| operand.iter().map(|&number| self.value(number)).collect()).collect()
    }

    fn run(&mut self, step: usize) {
        let (slot, ref step) = self.steps[step];
        self.values[slot] = match *step {
            Step::Sum(ref terms) => Total::of(self.terms[terms.clone()].iter().map(|&term| self.value(term))),
            Step::Product(a, b) => self.values[a as usize] * self.values[b as usize],
            Step::Reciprocal(a) => self.values[a as usize].recip(),
            Step::Atom(ref atom, ref operands, count) => {
                let entries = atom.value(&self.arguments(operands));
                return self.values[slot..][..count].copy_from_slice(&entries);
            }
        };
    }

    /// Runs it at the model's present values.
    pub(super) fn replay(&mut self, model: &Model) {
        for (parameter, &start) in model.parameters.iter().zip(&self.starts) {
            self.values[start..][..parameter.values.len()].copy_from_slice(&parameter.values);
        }
        (0..self.steps.len()).for_each(|step| self.run(step));
    }

    /// The rate of each slot, if the entries of some parameters change at these.
    pub(super) fn rates(&self, of_parameters: &[(usize, Arc<[f64]>)]) -> Vec<f64> {
        let mut rates = vec![0.0; self.values.len()];
        for (parameter, own) in of_parameters {
            add_scaled(&mut rates[self.starts[*parameter]..][..own.len()], 1.0, own);
        }
        for &(slot, ref step) in &self.steps {
            match *step {
                Step::Sum(ref terms) => {
                    rates[slot] = self.terms[terms.clone()].iter().map(|term| term.read(&rates)).sum()
                }
                Step::Product(a, b) => {
                    rates[slot] = rates[a as usize] * self.values[b as usize]
                        + self.values[a as usize] * rates[b as usize]
                }
                Step::Reciprocal(a) => rates[slot] = -rates[a as usize] * self.values[slot].powi(2),
                Step::Atom(ref atom, ref operands, count) => {
                    for (operand, own) in operands.iter().zip(atom.derivatives(&self.arguments(operands))) {
                        for (k, (number, own)) in operand.iter().zip(own).enumerate() {
                            let rate = number.read(&rates);
                            rates[slot + k % count] += if rate == 0.0 { 0.0 } else { rate * own };
                        }
                    }
                }
            }
        }
        rates
    }

    /// The degree of each slot as a polynomial in a parameter, with 2 for anything above 1.
    pub(super) fn degrees(&self, parameter: usize) -> Vec<u8> {
        let mut degrees = vec![0_u8; self.values.len()];
        degrees[self.starts[parameter]..self.starts[parameter + 1]].fill(1);
        for &(slot, ref step) in &self.steps {
            let highest =
                |numbers: &[Number]| numbers.iter().map(|number| degrees[number.slot()]).fold(0, u8::max);
            let (degree, count) = match *step {
                Step::Sum(ref terms) => (highest(&self.terms[terms.clone()]), 1),
                Step::Product(a, b) => (degrees[a as usize] + degrees[b as usize], 1),
                Step::Reciprocal(a) => (2 * degrees[a as usize], 1),
                Step::Atom(_, ref operands, count) => (2 * highest(&operands.concat()), count),
            };
            degrees[slot..][..count].fill(degree.min(2));
        }
        degrees
    }

    /// For each parameter, whether any of these numbers depends on it.
    pub(super) fn sources(&self, numbers: impl Iterator<Item = Number>) -> Vec<bool> {
        let mut marks = numbers.map(|number| (number, f64::NAN)).peekable();
        match marks.peek() {
            None => vec![false; self.starts.len() - 1],
            // NaN survives all arithmetic.
            Some(_) => self.gradient(marks).iter().map(|adjoints| !all_finite(adjoints)).collect(),
        }
    }

    /// The derivative of a weighted sum of numbers, by each entry of each parameter.
    pub(super) fn gradient(&self, weighted: impl Iterator<Item = (Number, f64)>) -> Vec<Vec<f64>> {
        let mut adjoints = vec![0.0; self.values.len()];
        let pass = |adjoints: &mut [f64], number: Number, adjoint: f64| {
            adjoints[number.slot as usize] += number.factor * adjoint
        };
        weighted.for_each(|(number, weight)| pass(&mut adjoints, number, weight));
        for &(slot, ref step) in self.steps.iter().rev() {
            let adjoint = adjoints[slot];
            match *step {
                Step::Sum(ref terms) => {
                    self.terms[terms.clone()].iter().for_each(|&term| pass(&mut adjoints, term, adjoint))
                }
                Step::Product(a, b) => {
                    adjoints[a as usize] += adjoint * self.values[b as usize];
                    adjoints[b as usize] += adjoint * self.values[a as usize];
                }
                Step::Reciprocal(a) => adjoints[a as usize] -= adjoint * self.values[slot].powi(2),
                Step::Atom(ref atom, ref operands, count) => {
                    for (operand, own) in operands.iter().zip(atom.derivatives(&self.arguments(operands))) {
                        for (k, (&number, own)) in operand.iter().zip(own).enumerate() {
                            let adjoint = adjoints[slot + k % count];
                            pass(&mut adjoints, number, if adjoint == 0.0 { 0.0 } else { adjoint * own });
                        }
                    }
                }
            }
        }
        self.starts.windows(2).map(|ends| adjoints[ends[0]..ends[1]].to_vec()).collect()
    }
}
