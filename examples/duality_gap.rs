//! The duality gap of a small quadratic program: wide at a guess, and zero at the optimum.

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
    Ok(())
}
