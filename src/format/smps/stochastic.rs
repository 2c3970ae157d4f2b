//! The stochastic file: `INDEP`, `BLOCKS` and `SCENARIOS` sections, all discrete.

use rustc_hash::{FxHashMap, FxHashSet};

use super::core::Core;
use super::distribution::{Distribution, Element, Place, Realisation};
use super::lines::{self, Reader};
use super::time::Stages;
use crate::error::{Error, Result};
use crate::format::number::{INFINITE, Parsed, finite, quoted};

/// The probabilities of an element are used as they are written, if their sum is within this of 1. Files round them to few digits.
const ROUNDING: f64 = 1e-2;

#[derive(Clone, Copy)]
enum Combination {
    Replace,
    Add,
    Multiply,
}

/// What tells the elements apart.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Independent(Place),
    Block(&'a str),
    Scenarios,
}

struct StochasticReader<'a, 'c> {
    core: &'c Core,
    stages: &'c Stages,
    section: &'static str,
    combination: Combination,
    /// Each with its first line.
    elements: Vec<(usize, Vec<Realisation>)>,
    numbers: FxHashMap<Key<'a>, usize>,
    /// The element that each number belongs to.
    owners: FxHashMap<Place, usize>,
    scenarios: FxHashMap<&'a str, usize>,
    /// The element whose last realisation is being read, and what that has set so far.
    open: Option<usize>,
    seen: FxHashSet<Place>,
}

impl<'a> StochasticReader<'a, '_> {
    /// Begins a realisation, and returns its number within its element.
    fn open(&mut self, key: Key<'a>, line: usize, probability: &str, parent: Option<usize>) -> Parsed<usize> {
        let probability = finite(probability)?;
        if !(0.0..=1.0).contains(&probability) {
            return Err(format!("a probability must lie between 0 and 1, and this is {probability}"));
        }
        let number = *self.numbers.entry(key).or_insert(self.elements.len());
        if number == self.elements.len() {
            self.elements.push((line, Vec::new()));
        }
        let realisations = &mut self.elements[number].1;
        realisations.push(Realisation {
            probability,
            parent: parent.filter(|_| !realisations.is_empty()),
            values: Vec::new(),
        });
        self.open = Some(number);
        self.seen.clear();
        Ok(realisations.len() - 1)
    }

    fn period(&self, name: &str, may_be_first: bool) -> Parsed<()> {
        match self.stages.names.iter().position(|known| known == name) {
            None => Err(format!("the time file has no period {}", quoted(name))),
            Some(0) if !may_be_first => {
                Err(format!("{} is the first period, in which nothing may be random", quoted(name)))
            }
            Some(_) => Ok(()),
        }
    }

    fn place(&self, column: &str, row: &str) -> Parsed<Place> {
        let core = self.core;
        // If the core has no set to compare it with, only a customary name tells one from a mistyped column.
        let name = column.to_ascii_uppercase();
        let is_customary = matches!(name.trim_end_matches(|c: char| c.is_ascii_digit()), "RHS" | "RIGHT");
        let is_right_side =
            name == "RHS" || core.right_side_set.as_deref().map_or(is_customary, |set| set == column);
        Ok(match (core.columns.find(column), core.is_objective(row)) {
            (Ok(column), true) => Place::Cost(column),
            (Ok(column), false) => Place::Entry { row: core.rows.find(row)?, column },
            (Err(unknown), _) if !is_right_side => {
                return Err(unknown + ", and no such set of right-hand sides; `RHS` names those in any file");
            }
            (Err(_), true) => Place::Constant,
            (Err(_), false) => Place::RightSide(core.rows.find(row)?),
        })
    }

    /// The numbers that a line sets, each with its value as written, and the fields after them.
    fn targets<'f>(&self, fields: &'f [&'a str]) -> Parsed<(Vec<Place>, &'a str, &'f [&'a str])> {
        let core = self.core;
        match *fields {
            [kind @ ("UP" | "LO" | "FX"), _, column, value, ref rest @ ..]
                if core.columns.find(kind).is_err() =>
            {
                let column = core.columns.find(column)?;
                let sides = [("UP", Place::Lower(column)), ("LO", Place::Upper(column))];
                Ok((
                    sides.into_iter().filter(|side| side.0 != kind).map(|side| side.1).collect(),
                    value,
                    rest,
                ))
            }
            [column, row, value, ref rest @ ..] => Ok((vec![self.place(column, row)?], value, rest)),
            _ => Err("expected a column, a row and a number".into()),
        }
    }

    /// A number's value in the core, as the file has it, and whether it belongs to the second stage.
    fn in_core(&self, place: Place) -> (f64, bool) {
        let (Core { qp, sense, right_sides, .. }, is_second) = (self.core, &self.stages.is_second);
        match place {
            Place::Constant => (-sense.sign() * qp.constant, true),
            Place::Cost(j) => (sense.sign() * qp.linear[j], is_second[j]),
            Place::Entry { row, column } => (qp.matrix.get(row, column), is_second[qp.columns() + row]),
            Place::RightSide(row) => (right_sides[row].value, is_second[qp.columns() + row]),
            Place::Lower(j) => (qp.lower[j], is_second[j]),
            Place::Upper(j) => (qp.upper[j], is_second[j]),
        }
    }

    /// Gives the open realisation a value.
    fn set(&mut self, place: Place, written: &str) -> Parsed<()> {
        let number = self.open.ok_or("expected a line that starts with BL or SC before this one")?;
        let ((old, is_second), written) = (self.in_core(place), finite(written)?);
        let value = match self.combination {
            Combination::Replace => written,
            Combination::Add => old + written,
            Combination::Multiply => old * written,
        };
        if !is_second {
            // A scenario may repeat the first stage.
            return if value == old {
                Ok(())
            } else {
                Err("this number belongs to the first stage, and cannot be random".into())
            };
        } else if value.is_nan()
            || value.abs() >= INFINITE
            || (matches!(place, Place::RightSide(_)) && old.is_infinite())
        {
            return Err("a random number must be below 1e20 in size, and a random right-hand side must be so in the core too".into());
        } else if !self.seen.insert(place) {
            return Err("this number is given twice in one realisation".into());
        }
        let owner = *self.owners.entry(place).or_insert(number);
        if owner != number {
            return Err(format!(
                "this number is already random in the distribution that starts on line {}",
                self.elements[owner].0
            ));
        }
        self.elements[number].1.last_mut().expect("a realisation is open").values.push((place, value));
        Ok(())
    }
}

impl<'a> Reader<'a> for StochasticReader<'a, '_> {
    const SECTIONS: &'static [&'static str] = &[
        "STOCH",
        "NAME",
        "INDEP",
        "BLOCKS",
        "SCENARIOS",
        "SIMPLE",
        "CHANCE",
        "ICC",
        "NODES",
        "DISTRIB",
        "ROBUST",
        "PLINQUAD",
    ];

    fn heading(&mut self, section: &'static str, options: &[&'a str]) -> Parsed<()> {
        (self.section, self.combination, self.open) = (section, Combination::Replace, None);
        match section {
            "STOCH" | "NAME" => return Ok(()),
            "INDEP" | "BLOCKS" | "SCENARIOS" => {}
            _ => {
                return Err(format!(
                    "the section {section} is not supported; only INDEP, BLOCKS and SCENARIOS are"
                ));
            }
        }
        for option in options {
            self.combination = match option.to_ascii_uppercase().as_str() {
                "DISCRETE" => self.combination,
                "REPLACE" => Combination::Replace,
                "ADD" => Combination::Add,
                "MULTIPLY" => Combination::Multiply,
                _ => {
                    return Err(format!(
                        "the distribution {} is not supported; only DISCRETE is",
                        quoted(option)
                    ));
                }
            };
        }
        Ok(())
    }

    fn data(&mut self, line: usize, fields: &[&'a str]) -> Parsed<()> {
        let opens =
            |code: &str| fields[0].eq_ignore_ascii_case(code) && self.core.columns.find(fields[0]).is_err();
        match (self.section, fields) {
            ("INDEP", _) => {
                let (places, value, rest) = self.targets(fields)?;
                let (&probability, period) = rest
                    .split_last()
                    .filter(|_| rest.len() <= 2)
                    .ok_or("expected a value, its period and its probability")?;
                period.iter().try_for_each(|period| self.period(period, false))?;
                self.open(Key::Independent(places[0]), line, probability, None)?;
                places.into_iter().try_for_each(|place| self.set(place, value))
            }
            // A block's later realisations list only where they differ from its first.
            ("BLOCKS", &[_, name, period, probability]) if opens("BL") => self
                .period(period, false)
                .and_then(|()| self.open(Key::Block(name), line, probability, Some(0)))
                .map(drop),
            ("BLOCKS", _) if opens("BL") => {
                Err("expected a block's name, its period and its probability".into())
            }
            ("SCENARIOS", &[_, name, parent, probability, period]) if opens("SC") => {
                self.period(period, true)?;
                let known = self.scenarios.get(parent).copied();
                if known.is_none() && !parent.trim_matches('\'').eq_ignore_ascii_case("ROOT") {
                    return Err(format!(
                        "the parent {} is neither ROOT nor an earlier scenario",
                        quoted(parent)
                    ));
                }
                let number = self.open(Key::Scenarios, line, probability, known)?;
                self.scenarios
                    .insert(name, number)
                    .map_or(Ok(()), |_| Err(format!("the scenario {} is declared twice", quoted(name))))
            }
            ("SCENARIOS", _) if opens("SC") => {
                Err("expected a scenario's name, its parent, its probability and its period".into())
            }
            ("BLOCKS" | "SCENARIOS", _) => {
                let (places, value, rest) = self.targets(fields)?;
                places.into_iter().try_for_each(|place| self.set(place, value))?;
                match *rest {
                    [] => Ok(()),
                    [row, value] => self.set(self.place(fields[0], row)?, value),
                    _ => {
                        Err("expected one or two pairs of a row and a number; a field is missing or extra"
                            .into())
                    }
                }
            }
            _ => Err(format!("expected a section such as INDEP, found {}", quoted(fields[0]))),
        }
    }
}

pub(super) fn parse(text: &str, core: &Core, stages: &Stages) -> Result<Distribution> {
    let new = || {
        let (elements, numbers, owners, scenarios, open, seen) = Default::default();
        StochasticReader {
            core,
            stages,
            section: "",
            combination: Combination::Replace,
            elements,
            numbers,
            owners,
            scenarios,
            open,
            seen,
        }
    };
    let complete = |(line, realisations)| match Element::new(realisations) {
        element if (element.total() - 1.0).abs() <= ROUNDING * (1.0 + 1e-9) => Ok(element),
        element => {
            let cause = format!(
                "the probabilities of the distribution that starts here add up to {:.6}, and not to 1",
                element.total()
            );
            Err(Error::parse(line, cause))
        }
    };
    let elements = lines::read(text, new)?.elements.into_iter().map(complete).collect::<Result<_>>()?;
    Ok(Distribution { elements, sample: None })
}
