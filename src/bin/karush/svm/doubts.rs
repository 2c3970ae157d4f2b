//! Data that can be used, but may not be what was meant. Each doubt is a warning.

use std::collections::BTreeSet;

use karush::format::Data;
use karush::format::libsvm::Predictor;
use karush::kernel::{Dataset, Expansion, Standard};
use karush::svm::Scaling;

use super::is_same_label;
use crate::number::short;

/// The classes that are looked over for slips.
const MOST_DOUBTED: usize = 100;

/// So many classes may well have only a row or two each, in a small example.
const FEW_CLASSES: usize = 4;

/// So many rows may well have only zeros in their last features.
const FEW_ROWS: usize = 10;

/// Features are badly scaled if one is wider than the first number, and the second times as wide as another.
const WIDE: f64 = 10.0;
const LOPSIDED: f64 = 100.0;

/// The share of a margin, or of a regression's values, that rounding may take unremarked.
const VISIBLE: f64 = 0.05;

pub fn about_scaling(points: &Dataset) -> Option<String> {
    let scaling = Scaling::fit(points, 0.0, 1.0).ok()?;
    let widths = || scaling.ranges().iter().map(|&(index, least, most)| (index, most - least));
    let (widest, narrowest) =
        (widths().max_by(|a, b| a.1.total_cmp(&b.1))?, widths().min_by(|a, b| a.1.total_cmp(&b.1))?);
    (widest.1 > WIDE && widest.1 > LOPSIDED * narrowest.1).then(|| {
        format!(
            "the features are badly scaled: feature {} spans {}, and feature {} only {}; `--scale standard` or `karush svm tune` scales them",
            widest.0, short(widest.1), narrowest.0, short(narrowest.1)
        )
    })
}

/// karush adds a linear model up to `w`, with twice the digits. LIBSVM adds up kernel values, which may cancel.
pub fn about_cancellation(model: &Predictor) -> Option<&'static str> {
    let rounding = |w: Expansion<Standard>| {
        let terms = w.centers().zip(w.coefficients()).map(|(x, beta)| (beta * x.dot(x)).powi(2));
        f64::EPSILON * (terms.sum::<f64>() * w.coefficients().len() as f64).sqrt()
    };
    let is_lost = match model {
        Predictor::Classifier(model) if *model.kernel() == Standard::Linear => {
            model.weights().any(|w| w.remainder().is_some() || rounding(w) > VISIBLE)
        }
        Predictor::Regressor(model) if *model.kernel() == Standard::Linear => {
            model.weights().remainder().is_some()
                || rounding(model.weights()) > VISIBLE * model.predict(model.support_vectors()).ok()?.amax()
        }
        _ => false,
    };
    is_lost.then_some("the features are so large that LIBSVM's svm-predict may lose this model's values in rounding; `karush svm predict` does not")
}

pub fn about_classes(names: &[String], classes: &[usize]) -> Option<String> {
    if names.len() > FEW_CLASSES && 2 * names.len() >= classes.len() {
        return Some(format!(
            "there are {} classes in only {} rows; --label-column names a table's labels, and -s 3 predicts a number",
            names.len(),
            classes.len()
        ));
    }
    (0..names.len().min(MOST_DOUBTED)).find_map(|class| {
        Some(format!("the label `{}` {}", names[class], doubt_about(class, names, classes)?))
    })
}

/// Why a class may be a slip: a header taken for a row, a missing value, or another spelling.
fn doubt_about(class: usize, names: &[String], classes: &[usize]) -> Option<String> {
    let plain = |name: &str| name.trim_end_matches('.').to_lowercase();
    match names[..class].iter().find(|other| plain(other) == plain(&names[class])) {
        Some(other) => Some(format!("is not the same class as `{other}`")),
        None if ["na", "n/a", "nan", "null", "?"].contains(&&*plain(&names[class])) => {
            Some("is taken for a class, not for a missing value".into())
        }
        None => (classes.len() > 2 * names.len() && classes.iter().filter(|&&own| own == class).count() == 1)
            .then(|| "has only one row".into()),
    }
}

/// What would lower a model's score for no fault of its own.
pub fn about_new_data(model: &Predictor, data: &Data) -> impl Iterator<Item = String> {
    let (kernel, vectors, width, classes) = match model {
        Predictor::Classifier(model) => {
            (model.kernel(), model.support_vectors(), model.width(), Some(model.classes()))
        }
        Predictor::Regressor(model) => (model.kernel(), model.support_vectors(), model.width(), None),
        Predictor::OneClass(model) => (model.kernel(), model.support_vectors(), model.width(), None),
        _ => unreachable!("the program and the library are released together"),
    };
    let unknown = classes.zip(data.labels()).and_then(|(classes, labels)| {
        // A lone label is how LIBSVM text says that there are none.
        let distinct = Some(BTreeSet::from_iter(labels)).filter(|distinct| distinct.len() > 1)?;
        let is_unknown = |label: &String| !classes.iter().any(|class| is_same_label(class, label));
        let label = distinct.into_iter().find(is_unknown)?;
        Some(format!("the model has no class `{}`, so its rows count as wrong", label.escape_debug()))
    });
    let is_shifted = |from_zero: &Dataset, from_one: &Dataset| {
        2 * with_index_zero(from_zero) > from_zero.len()
            && with_index_zero(from_one) == 0
            && !from_one.is_empty()
    };
    let shift = (*kernel != Standard::Precomputed
        && (is_shifted(vectors, &data.points) || is_shifted(&data.points, vectors)))
    .then(|| {
        "only one of the model and the data has a feature 0, so they may number their features differently"
            .into()
    });
    let extent = about_extent(vectors, data, width.is_some()).filter(|_| *kernel != Standard::Precomputed);
    unknown.into_iter().chain(shift.or(extent))
}

/// LIBSVM text does not say how many features it has, so between it and a model only a doubt can be raised.
fn about_extent(vectors: &Dataset, data: &Data, has_width: bool) -> Option<String> {
    let ends = || vectors.iter().map(|vector| vector.entries().last().map_or(0, |entry| entry.0));
    let (used, found) = (ends().max()?, data.largest_index);
    let is_doubtful = match data.columns {
        Some(_) => found > used && !has_width,
        None => data.points.len() > FEW_ROWS && 2 * ends().filter(|&end| end > found).count() > vectors.len(),
    };
    is_doubtful.then(|| format!("the data end at feature {found}, and the model at feature {used}"))
}

/// How many of the points have a feature 0, as in the files that scikit-learn writes.
pub fn with_index_zero(points: &Dataset) -> usize {
    points.iter().filter(|point| point.entries().next().is_some_and(|(index, _)| index == 0)).count()
}
