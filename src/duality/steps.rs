//! The derivation of a dual, told step by step.

use std::fmt::Write;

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
                "the slope fixes the multiplier of its own atom or cone, and both are eliminated"
            }
            Self::Limited => {
                "the slope is the multiplier of its own limit, which is eliminated and leaves its sign"
            }
            Self::Free => "it is linear in L, so the slope must be 0",
        }
    }
}

impl Dual {
    /// The derivation as text: the Lagrangian, each variable's stationarity with what it eliminated, and the dual.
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
        if model.variables.len() > self.primal.model().variables.len() {
            text += "Atoms without a conjugate have their conic forms, in the variables τ.\n";
        }
        _ = writeln!(text, "{lagrangian}\n2. Its minimum over each variable");
        let mut printer = Printer::new(self.problem.model());
        for Step { variable, slope, fates } in self.steps.iter().take(MOST_TOLD) {
            let fates: Vec<&str> = fates.iter().map(|fate| fate.in_words()).collect();
            let slope = printer.expr(slope);
            _ = writeln!(
                text,
                "{} has the slope {}\n    {}",
                inert(variable),
                inert(&slope),
                fates.join("\n    for other entries, ")
            );
        }
        if self.steps.len() > MOST_TOLD {
            _ = writeln!(text, "… and {} more", self.steps.len() - MOST_TOLD);
        }
        format!("{text}\n3. The dual\n{self}")
    }
}
