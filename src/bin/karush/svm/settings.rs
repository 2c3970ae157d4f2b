//! The training flags that a model stands for: those that it records, or else those that its coefficients imply.

use karush::format::Data;
use karush::format::libsvm::Predictor;
use karush::kernel::{Dataset, Standard};
use karush::svm::{Classification, Loss, Model, Regression};

use super::flags::Flags;
use super::is_same_label;
use crate::number::readable;

/// The `-s` of a loss, if the program has it.
pub fn machine_of(loss: Loss) -> Option<u8> {
    match loss {
        Loss::Hinge | Loss::HardMargin => Some(0),
        Loss::NuHinge(_) => Some(1),
        Loss::OneClass(_) => Some(2),
        Loss::EpsilonInsensitive(_) => Some(3),
        Loss::NuInsensitive(_) => Some(4),
        Loss::Logistic => Some(5),
        Loss::Squared => Some(6),
        _ => None,
    }
}

/// Gives each flag that was not typed the value that the model records.
pub fn adopt_recorded(flags: &mut Flags, model: &Predictor, is_typed: impl Fn(&str) -> bool) {
    let Some(parameters) = model.parameters() else { return };
    flags.cost = flags.cost.or(parameters.cost);
    match parameters.loss {
        Loss::HardMargin => flags.cost = flags.cost.or(Some(f64::INFINITY)),
        Loss::NuHinge(nu) | Loss::OneClass(nu) | Loss::NuInsensitive(nu) if !is_typed("nu") => flags.nu = nu,
        Loss::EpsilonInsensitive(epsilon) if !is_typed("tube") => flags.tube = epsilon,
        _ => {}
    }
    if let Predictor::Classifier(model) = model
        && !is_typed("weight")
    {
        flags.model_weights = model.classes().iter().cloned().zip(parameters.class_weights.clone()).collect();
    }
}

/// Flags under which a model that records none would be optimal, plainest first. A coefficient at its bound is `C`, and
/// if none is, the largest serves as well as any greater `C`. Their sum gives `ν`, and the rows outside the tube `ε`.
pub fn implied(flags: &Flags, model: &Predictor, data: &Data, points: &Dataset) -> Vec<Flags> {
    let (mut own, rows) = (flags.clone(), points.len() as f64);
    own.common.quiet = true;
    let found = match (model, flags.machine) {
        (Predictor::Classifier(model), 0) => with_costs(own, model),
        (Predictor::Classifier(model), 1) => vec![Flags { nu: nu_of(model, data), ..own }],
        (Predictor::OneClass(model), _) => {
            vec![Flags { nu: sizes(model.weights().coefficients()).1 / rows, ..own }]
        }
        (Predictor::Regressor(model), 3 | 4) => {
            let (largest, total) = sizes(model.weights().coefficients());
            let tube = error_at_rank(model, data, points, (total / largest) as usize).unwrap_or(own.tube);
            vec![Flags { cost: Some(largest), nu: (total / (largest * rows)).min(1.0), tube, ..own }]
        }
        _ => Vec::new(),
    };
    found.into_iter().filter(|flags| flags.cost != Some(0.0) && flags.nu > 0.0 && flags.nu <= 1.0).collect()
}

/// The largest in size, and the sum of the sizes.
fn sizes(coefficients: &[f64]) -> (f64, f64) {
    coefficients
        .iter()
        .fold((0.0, 0.0), |(largest, total), beta| (beta.abs().max(largest), total + beta.abs()))
}

fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}

/// With one `C`, and then with one for each class.
fn with_costs(flags: Flags, model: &Model<Standard, Classification<String>>) -> Vec<Flags> {
    let mut costs = vec![0.0_f64; model.classes().len()];
    for (pair, w) in pairs(costs.len()).zip(model.weights()) {
        for &beta in w.coefficients() {
            let cost = &mut costs[pair[usize::from(beta > 0.0)]];
            *cost = cost.max(beta.abs());
        }
    }
    let largest = sizes(&costs).0;
    let model_weights =
        model.classes().iter().cloned().zip(costs.iter().map(|cost| cost / largest)).collect();
    let even = Flags { cost: Some(largest), ..flags };
    vec![even.clone(), Flags { model_weights, ..even }]
}

/// A pair with no coefficient at its bound suits any smaller `ν` too, so the least suits all.
fn nu_of(model: &Model<Standard, Classification<String>>, data: &Data) -> f64 {
    let labels = data.labels().unwrap_or_default();
    let count = |class: &String| labels.iter().filter(|label| is_same_label(label, class)).count() as f64;
    let counts = Vec::from_iter(model.classes().iter().map(count));
    let of_pair = pairs(counts.len()).zip(model.weights()).map(|([first, second], w)| {
        let (largest, total) = sizes(w.coefficients());
        (total / largest).min(2.0 * counts[first].min(counts[second])) / (counts[first] + counts[second])
    });
    of_pair.fold(1.0, f64::min)
}

/// The size of the error that so many others exceed.
fn error_at_rank(
    model: &Model<Standard, Regression>,
    data: &Data,
    points: &Dataset,
    rank: usize,
) -> Option<f64> {
    let (values, targets) = (model.predict(points).ok()?, data.targets().ok()?);
    let mut errors = Vec::from_iter(values.iter().zip(targets).map(|(value, target)| (value - target).abs()));
    errors.sort_by(|a, b| b.total_cmp(a));
    errors.get(rank).or(errors.last()).copied()
}

/// The flags that decide the primal, as they would be typed.
pub fn spelt(flags: &Flags) -> String {
    let (machine, mut words) = (flags.machine, Vec::new());
    words.push(format!("-s {machine}"));
    words.extend((!matches!(machine, 1 | 2)).then(|| format!("-c {}", readable(flags.cost.unwrap_or(1.0)))));
    words.extend(matches!(machine, 1 | 2 | 4).then(|| format!("-n {}", readable(flags.nu))));
    words.extend((machine == 3).then(|| format!("-p {}", readable(flags.tube))));
    let of_model = flags.model_weights.iter().filter(|weight| weight.1 != 1.0);
    words.extend(of_model.map(|(label, weight)| format!("-w{label} {}", readable(*weight))));
    words.extend(flags.weight.as_chunks().0.iter().map(|[label, weight]| format!("-w{label} {weight}")));
    words.join(" ")
}
