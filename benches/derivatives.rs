//! Solves and differentiates batches of 128 dense QPs and SOCPs with 100 variables each, and then one large sparse QP. Run with
//! `cargo bench --bench derivatives`. With `-- FOLDER` it also writes the batches there, for `benches/derivatives.py` to time diffcp
//! and Moreau on.

use std::path::Path;
use std::time::{Duration, Instant};

use karush::Cotangent;
use karush::conic::{self, Cone, Program, Variation};
use karush::nalgebra_sparse::CscMatrix;
use karush::prelude::*;

const BATCH: usize = 128;
const COLUMNS: usize = 100;
const EQUALITIES: usize = 10;

/// Each time is the least over so many runs.
const REPEATS: usize = 5;

/// Minimise `½xᵀPx + qᵀx` with `b − Ax` zero in the equalities, and then nonnegative or in the cones.
struct Sample {
    p: DMatrix<f64>,
    q: DMatrix<f64>,
    a: DMatrix<f64>,
    b: DMatrix<f64>,
    cones: Vec<usize>,
}

impl Sample {
    /// A QP has 100 inequalities. An SOCP has ten cones of 20 rows, and a linear objective that a point of their duals bounds.
    fn new(random: &mut fastrand::Rng, has_cones: bool) -> Self {
        let mut draw =
            |rows: usize, columns: usize| DMatrix::from_fn(rows, columns, |_, _| 2.0 * random.f64() - 1.0);
        let (cones, rows) =
            if has_cones { (vec![20; 10], EQUALITIES + 200) } else { (Vec::new(), EQUALITIES + 100) };
        let (root, a, x) = (draw(COLUMNS, COLUMNS), draw(rows, COLUMNS), draw(COLUMNS, 1));
        let [slack, price] = [(); 2].map(|()| {
            draw(rows, 1).map_with_location(|i, _, entry| match i.checked_sub(EQUALITIES) {
                None => 0.0,
                Some(row) if has_cones => entry + if row % 20 == 0 { 5.0 } else { 0.0 },
                Some(_) => entry.abs(),
            })
        });
        let (p, q) = match has_cones {
            true => (DMatrix::zeros(COLUMNS, COLUMNS), -a.tr_mul(&price)),
            false => {
                (root.tr_mul(&root) / 30.0 + 0.1 * DMatrix::identity(COLUMNS, COLUMNS), draw(COLUMNS, 1))
            }
        };
        Self { p, q, b: &a * x + slack, a, cones }
    }

    fn program(&self) -> karush::Result<Program> {
        let (equal, rest) = self.b.as_slice().split_at(EQUALITIES);
        let [top, bottom] = [(0, equal.len()), (equal.len(), rest.len())]
            .map(|(first, count)| self.a.rows(first, count).clone_owned());
        let program = Program::new(self.q.as_slice())?.with_hessian(&CscMatrix::from(&self.p))?.with_rows(
            &CscMatrix::from(&top),
            equal,
            equal,
        )?;
        match self.cones.is_empty() {
            true => program.with_rows(&CscMatrix::from(&bottom), &vec![f64::NEG_INFINITY; rest.len()], rest),
            false => program.with_cones(
                &CscMatrix::from(&-bottom),
                rest,
                &Vec::from_iter(self.cones.iter().copied().map(Cone::SecondOrder)),
            ),
        }
    }
}

fn timed<R>(least: &mut Duration, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *least = start.elapsed().min(*least);
    result
}

fn main() -> karush::Result<()> {
    let folder = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, has_cones) in [("qp", false), ("socp", true)] {
        let random = &mut fastrand::Rng::with_seed(1);
        let samples = Vec::from_iter((0..BATCH).map(|_| Sample::new(random, has_cones)));
        let programs = samples.iter().map(Sample::program).collect::<karush::Result<Vec<_>>>()?;
        let gradients = batch(name, &programs)?;
        if let Some(folder) = &folder {
            let records = Vec::from_iter(samples.iter().zip(gradients).map(|(Sample { p, q, a, b, cones }, gradient)| {
                let [p, q, a, b] = [p, q, a, b].map(|matrix| matrix.as_slice());
                serde_json::json!({ "P": p, "q": q, "A": a, "b": b, "equalities": EQUALITIES, "cones": cones, "gradient": gradient })
            }));
            karush::format::write_atomically(
                Path::new(folder).join(format!("{name}.json")),
                serde_json::Value::from(records).to_string(),
            )?;
        }
    }
    trend_filter(20_000)
}

/// The loss is `Σx`. Returns its gradients by the costs.
fn batch(name: &str, programs: &[Program]) -> karush::Result<Vec<Vec<f64>>> {
    let slopes = Variation { x: vec![1.0; COLUMNS], ..Variation::default() };
    let reverse = |solver: &mut conic::Solver| solver.derivative()?.reverse(&slopes);
    let (mut times, mut whole, mut gradients) =
        (vec![[Duration::MAX; 3]; programs.len()], [Duration::MAX; 2], Vec::new());
    for _ in 0..REPEATS {
        for (program, [solve, first, next]) in programs.iter().zip(&mut times) {
            let mut solver = conic::Solver::new(program.clone(), &Settings::new().threads(1))?;
            timed(solve, || solver.solve()?.optimal().map(drop))?;
            timed(first, || reverse(&mut solver))?;
            timed(next, || reverse(&mut solver))?;
        }
        for (threads, least) in [1, 0].into_iter().zip(&mut whole) {
            gradients = timed(least, || {
                let mut batch = conic::Solver::batch(programs.to_vec(), &Settings::new().threads(threads))?;
                batch
                    .map(|_, solver| solver.solve().map(drop))
                    .into_iter()
                    .collect::<karush::Result<()>>()?;
                batch.map(|_, solver| Ok(reverse(solver)?.costs)).into_iter().collect::<karush::Result<_>>()
            })?;
        }
    }
    let [solve, first, next] = [0, 1, 2].map(|k| times.iter().map(|own| own[k]).sum::<Duration>());
    println!("{name}: forward and backward take {:.2?} on one thread, and {:.2?} on all", whole[0], whole[1]);
    report(name, [solve, first, next]);
    Ok(gradients)
}

fn trend_filter(length: usize) -> karush::Result<()> {
    let (mut random, mut problem) = (fastrand::Rng::with_seed(1), Problem::new());
    let signal = Vec::from_iter((0..length).map(|k| (k as f64 / 200.0).sin() + random.f64()));
    let (x, weight) = (problem.vector("x", length), problem.parameter("weight", 2.0, Sign::Positive));
    problem.minimize(sum_squares(x - signal) + weight * norm_1(differences(x)));
    let mut times = [Duration::MAX; 3];
    for _ in 0..REPEATS {
        let mut solver = problem.compile_with(&Settings::new().threads(1))?;
        timed(&mut times[0], || solver.solve()?.as_optimal().map(drop))?;
        for least in &mut times[1..] {
            timed(least, || solver.derivative()?.reverse(&Cotangent::new().variable(x, 1.0)))?;
        }
    }
    report("total variation", times);
    Ok(())
}

fn report(name: &str, [solve, first, next]: [Duration; 3]) {
    let [first, next] = [first, next].map(|pass| pass.div_duration_f64(solve));
    println!(
        "{name}: solving takes {solve:.2?}; the first reverse pass {first:.3} of that, and another {next:.3}"
    );
}
