//! Two rings of points that no line separates, and that the quadratic kernel does.
//! `cargo run --example rings -- FILE.svg` also draws them.

use karush::format::write_atomically;
use karush::plot::Boundary;
use karush::prelude::*;
use karush::svm::Classifier;

fn main() -> karush::Result<()> {
    let labels: Vec<f64> = (1..=60).map(|i| if i % 2 == 1 { 1.0 } else { -1.0 }).collect();
    let points = Dataset::from_rows((1..=60).map(f64::from).zip(&labels).map(|(i, y)| {
        let radius = 1.5 - 0.5 * y + 0.3 * (i * i).sin();
        [radius * (2.4 * i).cos(), radius * (2.4 * i).sin()]
    }))?;

    if let Err(error) = Classifier::new(Linear).hard_margin().fit(&points, &labels) {
        println!("With the linear kernel: {error}.\n");
    }

    let classifier = Classifier::new(Polynomial::quadratic()).hard_margin();
    let primal = classifier.primal(&points, &labels)?;
    println!(
        "The primal, which is all that is written\n{primal}\nThe dual, derived from it\n{}",
        primal.dual()?
    );

    let fit = classifier.fit(&points, &labels)?;
    println!(
        "With the quadratic kernel: a margin of {:.4}, a gap of {:.1e}",
        (2.0 * fit.primal_objective).sqrt().recip(),
        fit.gap
    );
    println!("and the support vectors {:?}.\n", fit.support);
    for row in (-10..=10).rev() {
        let line =
            Dataset::from_rows((-20..=20).map(|column| [f64::from(column) / 8.0, f64::from(row) / 4.0]))?;
        let shade = |value: &f64| {
            if value.abs() < 1.0 {
                ' '
            } else if *value > 0.0 {
                '+'
            } else {
                '-'
            }
        };
        println!("{}", fit.model.decision_values(&line)?.iter().map(shade).collect::<String>());
    }

    if let Some(path) = std::env::args_os().nth(1) {
        let picture = Boundary::new(&points, &labels)?.draw(&fit.model)?;
        write_atomically(path, picture.title("Two rings and the quadratic kernel").to_svg())?;
    }
    Ok(())
}
