//! Models as `svm-predict` reads them. There a positive value favours the first of two classes, so signs are turned.

use std::fmt;

use super::data::{list, put_row};
use super::extras::Extras;
use super::read::NEEDS_SCALING;
use super::{ModelFile, Predictor};
use crate::format::number::{Exact, put};
use crate::kernel::Standard;
use crate::svm::{Calibration, Loss, Machine, Parameters, owners, pairs};

impl fmt::Display for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Machine { kernel, centres, counts, coefficients, biases, is_nu, parameters, calibration, .. } =
            self.predictor.machine();
        let (kinds, labels, sign) = match &self.predictor {
            Predictor::Classifier(model) => (["c_svc", "nu_svc"], model.classes(), -1.0),
            Predictor::Regressor(_) => (["epsilon_svr", "nu_svr"], &[][..], 1.0),
            Predictor::OneClass(_) => (["one_class"; 2], &[][..], 1.0),
        };
        writeln!(f, "svm_type {}", kinds[usize::from(*is_nu)])?;
        match **kernel {
            Standard::Linear => writeln!(f, "kernel_type linear"),
            Standard::Polynomial(k) => writeln!(
                f,
                "kernel_type polynomial\ndegree {}\ngamma {}\ncoef0 {}",
                k.degree(),
                Exact(k.gamma()),
                Exact(k.offset())
            ),
            Standard::Rbf(k) => writeln!(f, "kernel_type rbf\ngamma {}", Exact(k.gamma())),
            Standard::Sigmoid(k) => {
                writeln!(f, "kernel_type sigmoid\ngamma {}\ncoef0 {}", Exact(k.gamma()), Exact(k.offset()))
            }
            Standard::Precomputed => writeln!(f, "kernel_type precomputed"),
        }?;
        let classes = if labels.is_empty() { 2 } else { labels.len() };
        writeln!(f, "nr_class {classes}\ntotal_sv {}", centres.len())?;
        list(f, "rho", biases.iter().map(|bias| Exact(-sign * bias)))?;
        let are_whole =
            labels.iter().all(|label| label.parse::<i32>().is_ok_and(|number| number.to_string() == *label));
        if !labels.is_empty() {
            // The plus signs tell a reader that names must follow.
            list(
                f,
                "label",
                (1..)
                    .zip(labels)
                    .map(|(number, label)| if are_whole { label.clone() } else { format!("+{number}") }),
            )?;
        }
        match calibration {
            Calibration::None => {}
            Calibration::Noise(scale) => list(f, "probA", [Exact(*scale)])?,
            Calibration::Marks(marks) => list(f, "prob_density_marks", marks.map(Exact))?,
            Calibration::Curves(curves) => {
                list(f, "probA", curves.iter().map(|curve| Exact(curve[0])))?;
                list(f, "probB", curves.iter().map(|curve| Exact(-curve[1])))?;
            }
        }
        if !labels.is_empty() {
            list(f, "nr_sv", counts)?;
        }
        if self.scaling.is_some() {
            writeln!(f, "{NEEDS_SCALING}")?;
        }
        writeln!(f, "SV")?;

        let (contests, mut row) = (Vec::from_iter(pairs(classes)), String::new());
        let owners = owners(counts).chain(std::iter::repeat(0));
        for ((number, centre), class) in centres.iter().enumerate().zip(owners) {
            // One for each other class.
            let mut leading = vec![0.0; classes - 1];
            for (function, beta) in coefficients.column(number) {
                let (first, second) = contests[function];
                leading[if class == first { second - 1 } else { first }] = sign * beta;
            }
            let features = centre.entries().filter(|entry| **kernel != Standard::Precomputed || entry.0 == 0);
            // The format has no field for the width. A plus sign on the first row's last index says it, and every reader takes that.
            let marked = self.width().filter(|&width| {
                number == 0 && self.columns.is_none() && centre.largest_index() <= Some(width)
            });
            row.clear();
            put_row(&mut row, &leading, features.filter(|entry| Some(entry.0) != marked));
            if let Some(width) = marked {
                row.pop();
                put!(row, " +{width}:{}\n", Exact(centre.feature(width)));
            }
            f.write_str(&row)?;
        }
        let labels = if are_whole { Vec::new() } else { labels.to_vec() };
        let mut extras = Extras {
            labels,
            columns: self.columns.clone(),
            scaling: self.scaling.clone(),
            parameters: None,
            remainders: self.predictor.machine().remainders.clone(),
        };
        // The parameters alone are not worth a file that strict readers refuse, unless its header names the wrong loss.
        let is_misnamed =
            |parameters: &Parameters| matches!(parameters.loss, Loss::Logistic | Loss::Squared | Loss::Own);
        extras.parameters =
            parameters.clone().filter(|parameters| !extras.is_empty() || is_misnamed(parameters));
        extras.fmt(f)
    }
}
