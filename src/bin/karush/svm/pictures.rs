//! The pictures of `svm train` and `svm tune`.

use std::path::Path;

use karush::format::Data;
use karush::format::libsvm::Predictor;
use karush::nalgebra::DMatrix;
use karush::plot::{self, Boundary, Picture};

use super::flags::Flags;
use crate::failure::Failure;
use crate::number::to_digits;
use crate::picture;

/// Refuses a file that cannot take a picture, or that is the data, the weights or the model.
pub fn check_file(path: &Path, flags: &Flags, model: &Path) -> Result<(), Failure> {
    picture::check(path, &[&[&*flags.data, model], flags.sample_weights.as_deref().as_slice()].concat())
}

/// The data of a decision boundary, which wait for their model.
pub struct Plane<'a> {
    path: &'a Path,
    boundary: Boundary<String>,
    /// Of a table's features, if it has just two.
    names: Option<&'a [String; 2]>,
}

impl<'a> Plane<'a> {
    pub fn new(path: &'a Path, flags: &Flags, data: &'a Data) -> Result<Self, Failure> {
        if !matches!(flags.machine, 0 | 1 | 5) {
            return Err(picture::impossible(
                path,
                "only a classifier (-s 0, 1 or 5) has a decision boundary",
            ));
        }
        if flags.kernel == 4 {
            return Err(picture::impossible(path, "a precomputed kernel has no values between its points"));
        }
        let boundary = Boundary::new(&data.points, &data.labels().unwrap_or_default())
            .map_err(|error| picture::impossible(path, error))?;
        let names = data.columns.as_ref().and_then(|columns| columns.features.as_array());
        Ok(Self { path, boundary, names: names.filter(|names| !names.contains(&String::new())) })
    }

    pub fn draw(&self, model: &Predictor) -> Result<(), Failure> {
        let Predictor::Classifier(model) = model else { unreachable!("`new` refuses any other machine") };
        let named =
            |picture| self.names.iter().fold(picture, |picture: Picture, [x, y]| picture.axis_names(x, y));
        picture::write(self.path, self.boundary.draw(model).map(named))
    }
}

/// A kernel that has no gamma has one column, whose gamma is NaN.
pub fn grid(
    errors: &DMatrix<f64>,
    are_labels: bool,
    costs: &[f64],
    gammas: &[f64],
) -> karush::Result<Picture> {
    let (title, unit) = if are_labels { ("error (%)", 100.0) } else { ("mean squared error", 1.0) };
    let name = |gamma: &f64| match gamma.is_nan() {
        true => String::new(),
        false => to_digits(*gamma, 2),
    };
    let picture = plot::tuning(&(unit * errors), costs, &Vec::from_iter(gammas.iter().map(name)))?;
    let columns = if gammas.iter().any(|gamma| gamma.is_nan()) { "" } else { "gamma" };
    Ok(picture.title(format!("Cross-validated {title}")).axis_names(columns, "C"))
}
