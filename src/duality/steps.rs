//! The derivation of a dual, told step by step.

use std::fmt::Write;

use super::definition::Definition;
use super::reduction::Reduction;
use super::{Dual, Fate, Step};
use crate::model::print::{Printer, inert};

/// The most variables whose steps are told.
const MOST_TOLD: usize = 40;

impl Fate {
    fn in_words(self) -> &'static str {
        match self {
            Self::Quadratic => "its own squares give the minimiser in closed form, and it is eliminated",
            Self::Feature => {
                "its norm makes the minimiser a sum of feature vectors, so only kernel values are left"
            }
            Self::Claimed => {
                "the reduced cost fixes the slope of the variable's atom, or the multiplier of its cone, and both are eliminated"
            }
            Self::Bounded => {
                "the reduced cost is the multiplier of its bound, which is eliminated and leaves only its sign"
            }
            Self::Free => "it is linear in L, so the reduced cost must be 0",
        }
    }
}

impl Dual {
    /// The derivation as text: the Lagrangian, the slopes of its atoms, each variable's stationarity, what was eliminated, and the dual.
    pub fn steps(&self) -> String {
        let lagrangian = self
            .extended
            .lagrangian()
            .map_or_else(|error| format!("{error}\n"), |lagrangian| lagrangian.to_string());
        let (model, mut text) = (self.extended.model(), String::from("1. The Lagrangian\n"));
        for shift in &model.shifts {
            let (name, w) = (model.column_name(shift.column), &model.features[shift.feature].name);
            _ = writeln!(
                text,
                "The constraints' ‖{}‖² has been collected into {}, which is free.",
                inert(w),
                inert(&name)
            );
        }
        text += &lagrangian;
        let (whole, mut of_primal) = (self.whole().model(), Printer::new(model));
        for (node, slopes) in self.tangents.terms.iter().take(MOST_TOLD) {
            let names =
                Printer::list(slopes.iter().map(|&index| whole.variables[index].name.text.clone()).collect());
            _ = writeln!(
                text,
                "{} is the maximum of its tangents, whose slope is {}",
                inert(&of_primal.expr(node)),
                inert(&names)
            );
        }
        text += "\n2. Its minimum over each variable\n";
        let mut printer = Printer::new(whole);
        for Step { variable, reduced_cost, fates } in self.steps.iter().take(MOST_TOLD) {
            let fates: Vec<&str> = fates.iter().map(|fate| fate.in_words()).collect();
            let cost = printer.expr(&reduced_cost.simplified());
            _ = writeln!(
                text,
                "{} has the reduced cost {}\n    {}",
                inert(variable),
                inert(&cost),
                fates.join("\n    for other entries, ")
            );
        }
        if self.steps.len() > MOST_TOLD {
            _ = writeln!(text, "… and {} more", self.steps.len() - MOST_TOLD);
        }
        let removed =
            self.reductions.iter().map(|reduction| (Printer::new(reduction.before.model()), reduction));
        for (mut printer, Reduction { before, removed, .. }) in removed {
            for Definition { variable, value, source } in removed.iter().take(MOST_TOLD) {
                let (name, value) =
                    (&before.model().variables[*variable].name.text, printer.expr(&value.simplified()));
                _ = writeln!(
                    text,
                    "{} = {} {}, which removes it",
                    inert(name),
                    inert(&value),
                    source.in_words()
                );
            }
        }
        format!("{text}\n3. The dual\n{self}")
    }
}
