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
use crate::svm::{Classification, Machine, Model, Novelty, Regression, Scaling};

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
/// assert_eq!(model.predict(&file.scale(&points)?)?, ["3", "8"]);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelFile {
    /// The model. It knows nothing of the scaling, so give it only points from [`prepare`](Self::prepare) or [`scale`](Self::scale).
    pub predictor: Predictor,
    /// What [`prepare`](Self::prepare) applies to points before the model sees them. LIBSVM refuses a file that has one.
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
    /// Any regression is recorded as ε-SVR or ν-SVR.
    Regressor(Model<Standard, Regression>),
    /// A one-class machine.
    OneClass(Model<Standard, Novelty>),
}

impl ModelFile {
    /// With no scaling and no columns.
    pub fn new(model: impl Into<Predictor>) -> Self {
        Self { predictor: model.into(), scaling: None, columns: None }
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
        let vectors = self.predictor.support_vectors().iter();
        let needed = match self.predictor.kernel() {
            Standard::Precomputed => vectors.map(|vector| vector.feature(0) as u32).max(),
            _ if data.columns.is_some() => {
                vectors.filter_map(|vector| vector.entries().last()).map(|entry| entry.0).max()
            }
            _ => None,
        };
        let known = self.columns.as_ref().map(|columns| columns.features.len() as u32);
        let mismatch =
            needed.filter(|&needed| needed > data.shortest_row).map(|needed| (data.shortest_row, needed));
        match mismatch
            .or(known.filter(|&known| known < data.largest_index).map(|known| (data.largest_index, known)))
        {
            Some((found, needed)) => Err(Error::argument(
                "the number of features in each row",
                "the model's",
                format!("{found}; it needs {needed}"),
            )),
            None => self.scale(&data.points),
        }
    }

    /// The same for points that come from no file, whose number of features cannot be checked.
    ///
    /// # Errors
    /// As for [`Scaling::apply`].
    pub fn scale(&self, points: &Dataset) -> Result<Dataset> {
        self.scaling.as_ref().map_or_else(|| Ok(points.clone()), |scaling| scaling.apply(points))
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
    fn kernel(&self) -> Standard {
        *self.machine().kernel
    }

    fn support_vectors(&self) -> &Dataset {
        &self.machine().centres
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
    let Machine { kernel, centres, counts, coefficients, biases, is_nu, calibration, threads } = machine;
    Model {
        machine: Machine {
            kernel: Arc::new((*kernel).into()),
            centres,
            counts,
            coefficients,
            biases,
            is_nu,
            calibration,
            threads,
        },
        task,
    }
}
