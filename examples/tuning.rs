//! Tunes a kernel machine's `C` and its class weights by the gradient of a validation loss.
//!
//! Only the primal is written. Its dual is compiled once, and each step costs one warm solve and one reverse pass, however many
//! parameters there are.

use karush::prelude::*;
use karush::{Cotangent, Result};

const STEPS: usize = 25;

/// Two rings that overlap, with one point in four on the inner one.
fn rings(indices: std::ops::Range<u32>) -> Result<(Dataset, DVector<f64>)> {
    let label = |i: u32| if i.is_multiple_of(4) { 1.0 } else { -1.0 };
    let points = indices.clone().map(|i| {
        let (radius, angle) = (1.5 - 0.4 * label(i) + 0.6 * f64::from(i * i).sin(), 2.4 * f64::from(i));
        [radius * angle.cos(), radius * angle.sin()]
    });
    Ok((Dataset::from_rows(points)?, Vec::from_iter(indices.map(label)).into()))
}

fn main() -> Result<()> {
    let ((points, y), (held_out, truth)) = (rings(0..120)?, rings(120..320)?);
    let kernel = Rbf::with_sigma(1.0)?;
    let between = kernel.block(&held_out, &points) * DMatrix::from_diagonal(&y);

    let mut primal = Problem::new();
    let (w, b, slack) = (primal.feature_vector("w", kernel), primal.scalar("b"), primal.vector("ξ", y.len()));
    let parameters = ["C", "inner", "outer"].map(|name| primal.parameter(name, 1.0, Sign::Positive));
    let [c, inner, outer] = parameters;
    let costs = c * (inner * y.map(|y| f64::from(y > 0.0)) + outer * y.map(|y| f64::from(y < 0.0)));
    primal.minimize(0.5 * w.norm_squared() + dot(costs, slack));
    primal.constrain("α", constraint!(times(&y, w.at(&points) + b) >= 1.0 - slack));
    primal.constrain("r", constraint!(slack >= 0.0));

    // In the dual, the margins' multipliers are variables, and the offset is a multiplier.
    let dual = primal.dual()?;
    let alpha = dual.problem().find_variable("α").expect("each constraint names a variable of the dual");
    let offset = dual.problem().find_constraint("b").expect("and each variable a constraint");
    let mut solver = dual.problem().compile()?;

    // The loss is logistic, and counts each class as a half.
    let shares = truth.map(|own| 0.5 / truth.iter().filter(|&&other| other == own).count() as f64);
    let mut values = [0.05, 1.0, 1.0];
    println!("step      C  inner  outer    loss  balanced error");
    for step in 0..=STEPS {
        parameters
            .into_iter()
            .zip(values)
            .try_for_each(|(parameter, value)| solver.set_parameter(parameter, value))?;
        let solution = solver.solve()?.as_optimal()?;
        let scores = (&between * solution.value(alpha)?).add_scalar(solution.multiplier_scalar(offset)?);
        let margins = scores.component_mul(&truth);
        let (loss, error) = (
            shares.dot(&margins.map(|m| (-m).exp().ln_1p())),
            shares.dot(&margins.map(|m| f64::from(m <= 0.0))),
        );
        println!("{step:4} {:6.2} {:6.2} {:6.2} {loss:7.4} {error:15.3}", values[0], values[1], values[2]);

        let by_scores = margins.map(|m| -1.0 / (1.0 + m.exp())).component_mul(&truth).component_mul(&shares);
        let cotangent =
            Cotangent::new().variable(alpha, between.tr_mul(&by_scores)).multiplier(offset, by_scores.sum());
        let gradient = solver.derivative()?.reverse(&cotangent)?;

        // A step in the logarithms keeps the parameters positive. Its length shrinks, since the loss has kinks.
        let mut slopes = DVector::zeros(3);
        for (k, parameter) in parameters.into_iter().enumerate() {
            slopes[k] = values[k] * gradient.by(parameter)?[0];
        }
        let direction = slopes.try_normalize(0.0).unwrap_or(slopes);
        values = std::array::from_fn(|k| values[k] * (-direction[k] / (1.0 + step as f64 / 3.0)).exp());
    }
    Ok(())
}
