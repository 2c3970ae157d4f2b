//! Reading problems and data.

use std::path::PathBuf;

use karush::format::{DataReader, Encoding, ProblemReader};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::Numbers;
use crate::error::Result;
use crate::problem::Problem;
use crate::worker;

#[pyfunction]
pub fn read(py: Python<'_>, path: PathBuf, relax_integers: bool, encoding: &str) -> Result<Problem> {
    let reader = ProblemReader::new().relax_integers(relax_integers).encoding(encoding.parse::<Encoding>()?);
    worker::run(py, move || reader.read(path).map(Problem))
}

/// Points as the arrays of a CSR matrix, with the file's own indices, and their labels as numbers or else as text.
#[derive(IntoPyObject)]
pub struct Data<'py> {
    offsets: Bound<'py, PyArray1<i64>>,
    indices: Bound<'py, PyArray1<i64>>,
    values: Numbers,
    largest_index: u32,
    is_table: bool,
    targets: Option<Numbers>,
    labels: Option<Vec<String>>,
}

#[pyfunction]
pub fn read_data<'py>(
    py: Python<'py>,
    path: PathBuf,
    label_column: Option<String>,
    encoding: &str,
) -> Result<Data<'py>> {
    let reader = DataReader::new().encoding(encoding.parse::<Encoding>()?);
    let reader = label_column.into_iter().fold(reader, DataReader::label_column);
    let data = worker::run(py, move || reader.read(path))?;
    let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for point in data.points.iter() {
        entries.extend(point.entries().map(|(index, value)| (i64::from(index), value)));
        offsets.push(entries.0.len() as i64);
    }
    let targets = data.targets().ok().map(Numbers::from);
    Ok(Data {
        offsets: PyArray1::from_vec(py, offsets),
        indices: PyArray1::from_vec(py, entries.0),
        values: Numbers(entries.1),
        largest_index: data.largest_index,
        is_table: data.layout.is_some(),
        labels: if targets.is_none() { data.labels() } else { None },
        targets,
    })
}
