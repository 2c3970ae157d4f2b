//! A kernel on words: how many runs of two letters they share. It tells Italian from English.

use karush::kernel::FnKernel;
use karush::prelude::*;

fn main() -> karush::Result<()> {
    let italian = ["gatto", "pizza", "bello", "notte", "giorno", "ragazzo", "sorella", "tutto"];
    let english = ["thing", "night", "weather", "through", "shout", "walking", "bright", "other"];
    let words: Dataset<&str> = italian.into_iter().chain(english).collect();
    let y = [[1.0; 8], [-1.0; 8]].concat();
    let shared_pairs = FnKernel::new(|u: &&str, v: &&str| {
        u.as_bytes()
            .windows(2)
            .map(|pair| v.as_bytes().windows(2).filter(|other| *other == pair).count())
            .sum::<usize>() as f64
    });

    let mut problem = Problem::new();
    let w = problem.feature_vector("w", shared_pairs.normalized());
    problem.minimize(0.5 * w.norm_squared() + 10.0 * sum(hinge(times(constant("y", y), w.at(&words)))));
    println!("{}", problem.dual()?);

    let score = problem.solve()?.optimal()?.feature_value(&w)?;
    for (word, is_italian) in [("piazza", true), ("fratello", true), ("thought", false), ("nothing", false)] {
        println!("{word:10}{:+.2}", score.evaluate(&word));
        assert_eq!(score.evaluate(&word) > 0.0, is_italian);
    }
    Ok(())
}
