//! LIBSVM's text formats: data, models, and the ranges of `svm-scale`.

mod data;
mod extras;
mod ranges;
mod read;
mod write;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub use data::{data_to_string, parse_data};
pub use ranges::Ranges;

use super::file::{Appetite, read_with};
use super::{Columns, Data, Encoding, write_atomically};
use crate::error::{Error, Result};
use crate::kernel::{Dataset, Kernel, Sample, Standard};
use crate::svm::{Classification, Intake, Machine, Model, Novelty, Parameters, Regression, Scaling};

/// What a model file holds. `{}` writes it, with every digit, and `parse` reads it.
///
/// ```
/// use karush::format::libsvm::{ModelFile, Predictor};
/// use karush::kernel::{Dataset, Standard};
///
/// let points = Dataset::from_rows([[0.0], [4.0]])?;
/// let model = karush::svm::Classifier::new(Standard::Linear).fit(&points, &[3, 8])?.model;
/// let file: ModelFile = ModelFile::new(model).to_string().parse()?;
/// let Predictor::Classifier(model) = &file.predictor else { unreachable!() };
/// assert_eq!(model.predict(&points)?, ["3", "8"]);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelFile {
    /// The model. It takes raw points, and applies the scaling of a file that was read. It leaves alone those that are
    /// [scaled already](Self::scale).
    pub predictor: Predictor,
    /// The scaling that is written with the model. LIBSVM refuses a file that has one.
    pub scaling: Option<Scaling>,
    /// The [columns](Data::columns) of the table that it was trained on.
    pub columns: Option<Columns>,
}

/// A model of any task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Predictor {
    /// Unless its labels are all whole numbers of 32 bits, LIBSVM sees them as 1, 2, 3, ….
    Classifier(Model<Standard, Classification<String>>),
    /// LIBSVM sees any regression as ε-SVR or ν-SVR.
    Regressor(Model<Standard, Regression>),
    /// A one-class machine.
    OneClass(Model<Standard, Novelty>),
}

impl ModelFile {
    /// With the model's [own scaling](Model::with_scaling), if any, and no columns. A model that was trained on scaled
    /// points and has no scaling refuses from now on the points that are not scaled alike.
    pub fn new(model: impl Into<Predictor>) -> Self {
        let mut predictor = model.into();
        let Machine { intake, centres, .. } = predictor.machine_mut();
        intake.demand_origin_of(centres);
        Self { scaling: intake.scaling.clone(), predictor, columns: None }
    }

    /// Reads a model from karush or from LIBSVM.
    ///
    /// # Errors
    /// If the file cannot be read, a field is missing, or fields disagree.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_with(path.as_ref(), Encoding::default(), Appetite::ROWS, str::parse)
    }

    /// The points for its predictor: those of the data, scaled if it has a scaling.
    ///
    /// # Errors
    /// If the data have too few features, or too many. LIBSVM text may leave any out, but a table and a precomputed kernel have all theirs.
    pub fn prepare(&self, data: &Data) -> Result<Dataset> {
        let machine = self.predictor.machine();
        if *machine.kernel == Standard::Precomputed
            && let Some(needed) = machine.centres.iter().map(|centre| centre.feature(0) as u32).max()
            && needed > data.shortest_row
        {
            let found = format!("{}; it needs {needed}", data.shortest_row);
            return Err(Error::argument("the number of features in each row", "the model's", found));
        }
        self.scale(&data.points)
    }

    /// The same for points that come from no file. Those that are scaled already stay as they are.
    ///
    /// # Errors
    /// If a point has other features than the model, or as for [`Scaling::apply`].
    pub fn scale(&self, points: &Dataset) -> Result<Dataset> {
        let intake = Intake { width: self.width(), scaling: self.scaling.clone(), origin: None };
        intake.admit(points, &self.predictor.machine().centres)
    }

    fn width(&self) -> Option<u32> {
        let of_table = self.columns.as_ref().map(|columns| columns.features.len() as u32);
        of_table.or(self.predictor.machine().intake.width)
    }

    /// Writes it atomically.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path, self.to_string())
    }
}

impl Predictor {
    /// The loss, `C` and class weights of its training, if they are [recorded](Model::parameters).
    pub fn parameters(&self) -> Option<&Parameters> {
        self.machine().parameters.as_ref()
    }

    fn machine_mut(&mut self) -> &mut Machine<Standard> {
        match self {
            Self::Classifier(Model { machine, .. })
            | Self::Regressor(Model { machine, .. })
            | Self::OneClass(Model { machine, .. }) => machine,
        }
    }

    fn machine(&self) -> &Machine<Standard> {
        match self {
            Self::Classifier(Model { machine, .. })
            | Self::Regressor(Model { machine, .. })
            | Self::OneClass(Model { machine, .. }) => machine,
        }
    }
}

impl<K: Kernel<Input = Sample> + Copy + Into<Standard>, L: Display> From<Model<K, Classification<L>>>
    for Predictor
{
    fn from(model: Model<K, Classification<L>>) -> Self {
        Self::Classifier(standard(model.map_labels(|label| label.to_string())))
    }
}

impl<K: Kernel<Input = Sample> + Copy + Into<Standard>> From<Model<K, Regression>> for Predictor {
    fn from(model: Model<K, Regression>) -> Self {
        Self::Regressor(standard(model))
    }
}

impl<K: Kernel<Input = Sample> + Copy + Into<Standard>> From<Model<K, Novelty>> for Predictor {
    fn from(model: Model<K, Novelty>) -> Self {
        Self::OneClass(standard(model))
    }
}

fn standard<K: Kernel<Input = Sample> + Copy + Into<Standard>, Task>(
    Model { machine, task }: Model<K, Task>,
) -> Model<Standard, Task> {
    let Machine {
        kernel,
        centres,
        counts,
        coefficients,
        remainders,
        biases,
        is_nu,
        parameters,
        intake,
        calibration,
        threads,
    } = machine;
    Model {
        machine: Machine {
            kernel: Arc::new((*kernel).into()),
            centres,
            counts,
            coefficients,
            remainders,
            biases,
            is_nu,
            parameters,
            intake,
            calibration,
            threads,
        },
        task,
    }
}
