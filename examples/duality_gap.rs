//! The duality gap of a small quadratic program: wide at a guess, and zero at the optimum.
//! `cargo run --example duality_gap -- FILE.svg` also draws it closing.

use karush::format::write_atomically;
use karush::plot;
use karush::prelude::*;

fn main() -> karush::Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(0.5 * dot([1.0, 2.0, 3.0], square(x)));
    let order = problem.constrain("λ₁", constraint!(x.at(0) - x.at(1) <= -1.0));
    problem.constrain("λ₂", constraint!(x.at(2) <= 2.0));
    let budget = problem.constrain("μ", constraint!(sum(x) == 3.0));

    let lagrangian = problem.lagrangian()?;
    println!("The primal\n{problem}\nIts Lagrangian\n{lagrangian}\nIts dual\n{}", problem.dual()?);

    // Any feasible point bounds the optimum from above, and any multipliers bound it from below.
    let point = Point::zero(&problem).with(x, [0.0, 2.0, 1.0])?;
    let multipliers = Multipliers::zero(&problem).with(order, 1.0)?.with(budget, -1.0)?;
    let solution = problem.solve()?.optimal()?;
    for (place, point, multipliers) in
        [("a guess", &point, &multipliers), ("the optimum", solution.point(), solution.multipliers())]
    {
        let (lower, upper) =
            (lagrangian.dual_function(multipliers)?.value(), lagrangian.primal_function(point)?);
        println!("At {place:11}  {lower:.7} ≤ optimum ≤ {upper:.7}, a gap of {:.1e}", upper - lower);
    }

    if let Some(path) = std::env::args_os().nth(1) {
        // Dual ascent raises the lower bound, and each minimiser, once made feasible, gives an upper one.
        let ascent = lagrangian.ascent().step_rule(StepRule::Fixed(0.3)).repair(|minimizer| {
            let third = minimizer.value(x)?[2].min(2.0);
            let first = 1.0 - 0.5 * third;
            minimizer.with(x, [first, first + 1.0, third])
        });
        let history = ascent.solve()?.history;
        let picture = plot::bounds(history.iter().enumerate().map(|(k, step)| (k, step.primal, step.dual)))?;
        write_atomically(path, picture.title("Dual ascent closes the gap").to_svg())?;
    }
    Ok(())
}
