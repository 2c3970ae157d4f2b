//! What a model records of the primal that it was trained on.

use super::primal::Primal;
use crate::error::{Result, positive};

/// The term that a machine adds to `½‖w‖²`. Each is stated with the trainer's setting that chooses it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Loss {
    /// C-SVC.
    Hinge,
    /// A margin that no row may enter.
    HardMargin,
    /// ν-SVC, with its `ν`.
    NuHinge(f64),
    /// Kernel logistic regression.
    Logistic,
    /// The one-class machine, with its `ν`.
    OneClass(f64),
    /// ε-SVR, with its `ε`.
    EpsilonInsensitive(f64),
    /// ν-SVR, with its `ν`.
    NuInsensitive(f64),
    /// Kernel ridge regression.
    Squared,
    /// A primal of your own, which a model cannot hold.
    Own,
}

/// The settings that decide what a model is optimal for, beside its kernel and its data. Sample weights count as data.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Parameters {
    /// The type of machine.
    pub loss: Loss,
    /// `C`, if the loss has one.
    pub cost: Option<f64>,
    /// One for each of a classifier's classes, in their order. It is empty if they are all 1.
    pub class_weights: Vec<f64>,
}

impl Loss {
    /// What its machine predicts, with so many classes if it has any; `None` for a primal of the user's own.
    pub(super) fn output(self, classes: usize) -> Option<Output> {
        match self {
            Self::Hinge | Self::HardMargin | Self::NuHinge(_) | Self::Logistic => {
                Some(Output::Classes(classes))
            }
            Self::EpsilonInsensitive(_) | Self::NuInsensitive(_) | Self::Squared => Some(Output::Value),
            Self::OneClass(_) => Some(Output::Novelty),
            Self::Own => None,
        }
    }

    /// `None` for a primal of the user's own.
    pub(super) fn primal(self) -> Option<Primal> {
        Some(match self {
            Self::Hinge => Primal::SoftMargin,
            Self::HardMargin => Primal::HardMargin,
            Self::NuHinge(nu) => Primal::NuMargin { nu },
            Self::Logistic => Primal::Logistic,
            Self::OneClass(nu) => Primal::OneClass { nu },
            Self::EpsilonInsensitive(epsilon) => Primal::Tube { epsilon },
            Self::NuInsensitive(nu) => Primal::NuTube { nu },
            Self::Squared => Primal::Ridge,
            Self::Own => return None,
        })
    }
}

/// What a model predicts, as far as its parameters must agree with that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Classes(usize),
    Value,
    Novelty,
}

impl Parameters {
    pub(super) fn of(primal: &Primal, cost: f64) -> Self {
        let loss = match *primal {
            Primal::SoftMargin => Loss::Hinge,
            Primal::HardMargin => Loss::HardMargin,
            Primal::NuMargin { nu } => Loss::NuHinge(nu),
            Primal::Logistic => Loss::Logistic,
            Primal::OneClass { nu } => Loss::OneClass(nu),
            Primal::Tube { epsilon } => Loss::EpsilonInsensitive(epsilon),
            Primal::NuTube { nu } => Loss::NuInsensitive(nu),
            Primal::Ridge => Loss::Squared,
            Primal::Own(_) => Loss::Own,
        };
        Self { loss, cost: primal.has_cost().then_some(cost), class_weights: Vec::new() }
    }

    /// Whether training could have recorded them for such a model. Those from a file are put to this test.
    pub(crate) fn suit(&self, output: Output, has_nu: bool) -> bool {
        let classes = if let Output::Classes(count) = output { count } else { 0 };
        self.loss.output(classes).is_none_or(|own| own == output && own != Output::Classes(0))
            && has_nu == matches!(self.loss, Loss::NuHinge(_) | Loss::NuInsensitive(_))
            && self.cost.is_some() == self.loss.primal().is_none_or(|primal| primal.has_cost())
            && self.check_ranges().is_ok()
            && [0, classes].contains(&self.class_weights.len())
            && self.class_weights.iter().all(|weight| *weight >= 0.0 && weight.is_finite())
    }

    fn check_ranges(&self) -> Result<()> {
        let cost = positive("C", self.cost.unwrap_or(1.0))?;
        // Two classes of one weight allow every ν that any rows do.
        self.loss.primal().map_or(Ok(()), |primal| primal.check(cost, &[-1.0, 1.0], &[1.0; 2], "nu"))
    }
}
