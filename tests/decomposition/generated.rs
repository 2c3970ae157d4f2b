//! Random linear and quadratic programs in blocks, each with a twin that is one problem.

use fastrand::Rng;
use karush::decomposition::{Block, BlockProblem, BlockRun};
use karush::prelude::*;

const INFINITY: f64 = f64::INFINITY;

#[derive(Clone, Copy, Debug)]
pub struct Generated {
    pub seed: u64,
    pub blocks: usize,
    pub linking_variables: usize,
    pub linking_constraints: usize,
    /// The blocks take turns with so many patterns.
    pub patterns: usize,
    pub is_quadratic: bool,
    /// Whether a point meets all the constraints, and whether every variable has two bounds.
    pub is_planted: bool,
    pub is_boxed: bool,
    /// Rows and columns have units that are up to so many powers of ten apart.
    pub decades: i32,
}

/// One member's part of a problem.
struct Part {
    objective: Expr,
    share: Expr,
    /// The share at the planted point.
    planted: DVector<f64>,
}

/// An interval of some kind around a value.
fn around(value: f64, unit: f64, kind: usize, numbers: &mut Rng) -> (f64, f64) {
    let [below, above] = [-1.0, 1.0].map(|way| value + way * unit * f64::from(numbers.u8(..3)));
    [(below, above + unit), (value, value), (below, INFINITY), (-INFINITY, above), (-INFINITY, INFINITY)]
        [kind]
}

impl Generated {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            seed,
            blocks: random.usize(1..24),
            linking_variables: random.usize(..4),
            linking_constraints: random.usize(..4),
            patterns: [1, 2, 100][random.usize(..3)],
            is_quadratic: random.bool(),
            is_planted: true,
            is_boxed: true,
            decades: 0,
        }
    }

    fn random(&self, stream: usize) -> Rng {
        Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(stream as u64).u64(..))
    }

    fn unit(&self, random: &mut Rng) -> f64 {
        10_f64.powi(random.i32(0..=self.decades) - self.decades / 2)
    }

    /// Adds a member's variables and constraints. The master comes after the blocks, and gives `z` its bounds.
    fn add(&self, problem: &mut Problem, z: Variable, index: usize) -> Part {
        let is_master = index == self.blocks;
        let (mut shape, mut numbers) =
            (self.random(if is_master { 999 } else { index % self.patterns }), self.random(1000 + index));
        let (own, linked) = (shape.usize(1..6), self.linking_variables);
        let (x, mut common) = (problem.vector(format!("x{index}"), own), self.random(998));
        let mut units = Vec::from_iter((0..linked).map(|_| self.unit(&mut common)));
        units.extend((0..own).map(|_| self.unit(&mut shape)));
        let row_units = Vec::from_iter((0..self.linking_constraints).map(|_| self.unit(&mut common)));
        let whole = |random: &mut Rng| f64::from(random.i8(-4..=4));
        let planted = DVector::from_fn(linked + own, |j, _| {
            units[j] * whole(if j < linked { &mut common } else { &mut numbers })
        });
        for (variable, span) in
            [(x, linked..linked + own)].into_iter().chain(is_master.then_some((z, 0..linked)))
        {
            let kinds: &[usize] = if self.is_boxed { &[0, 0, 0, 0, 1] } else { &[0, 0, 1, 2, 2, 3, 4] };
            let bounds =
                span.map(|j| around(planted[j], units[j], kinds[shape.usize(..kinds.len())], &mut numbers));
            let (lower, upper): (Vec<f64>, Vec<f64>) = bounds.unzip();
            problem.set_bounds(variable, lower, upper);
        }

        // Half of the families share their coefficients, as scenarios do.
        let mut values = if shape.bool() { shape.fork() } else { numbers.fork() };
        let mut matrix = |shape: &mut Rng, rows: &[f64]| {
            let mut entry = || f64::from(values.i8(1..=3) * [-1, 1][values.usize(..2)]);
            DMatrix::from_fn(rows.len(), linked + own, |i, j| {
                if shape.bool() { entry() * rows[i] / units[j] } else { 0.0 }
            })
        };
        let (all, own_units) =
            (stack([z, x]), Vec::from_iter((0..shape.usize(..4)).map(|_| self.unit(&mut shape))));
        let (rows, shares, form) =
            (matrix(&mut shape, &own_units), matrix(&mut shape, &row_units), matrix(&mut shape, &[1.0, 0.5]));
        let is_astray = !self.is_planted && numbers.usize(..self.blocks) == 0;
        let limits =
            (&rows * &planted).data.as_vec().clone().into_iter().zip(&own_units).map(|(value, &unit)| {
                around(
                    value + if is_astray { unit * whole(&mut numbers) } else { 0.0 },
                    unit,
                    shape.usize(..4),
                    &mut numbers,
                )
            });
        let (lower, upper): (Vec<f64>, Vec<f64>) = limits.unzip();
        problem.constrain(format!("rows{index}"), Relation::between(lower, rows * &all, upper));
        let costs = Vec::from_iter(units.iter().map(|unit| whole(&mut numbers) / unit));
        let curved = if self.is_quadratic { sum_squares(form * &all - 1.0) } else { 1.0.to_expr() };
        let offset = DVector::from_vec(row_units);
        Part {
            objective: dot(costs, &all) + curved,
            planted: &shares * planted + &offset,
            share: shares * all + offset,
        }
    }

    fn block(&self, index: usize) -> (Block, DVector<f64>) {
        let mut problem = Problem::new();
        let z = problem.vector("z", self.linking_variables);
        let Part { objective, share, planted } = self.add(&mut problem, z, index);
        problem.minimize(objective);
        (Block::new(problem).share(share).linking(z), planted)
    }

    fn limits(&self) -> (Vec<f64>, Vec<f64>) {
        let (total, mut random) =
            ((0..=self.blocks).map(|index| self.block(index).1).sum::<DVector<f64>>(), self.random(997));
        let mut limits = |&value: &f64| {
            let stray = if self.is_planted { 0.0 } else { f64::from(random.i8(-1..=1) * random.i8(0..20)) };
            around(value + stray, 1.0, random.usize(..4), &mut random)
        };
        total.iter().map(&mut limits).unzip()
    }

    pub fn in_blocks(&self) -> BlockProblem<'_> {
        let (lower, upper) = self.limits();
        BlockProblem::new(self.blocks, |index| Ok(self.block(index).0))
            .master(self.block(self.blocks).0)
            .limits(&lower, &upper)
    }

    /// Its variables are `z`, and then those of each block and of the master. Its last constraints are the linking ones.
    pub fn as_one(&self) -> Problem {
        let (mut problem, (lower, upper)) = (Problem::new(), self.limits());
        let z = problem.vector("z", self.linking_variables);
        let parts = Vec::from_iter((0..=self.blocks).map(|index| self.add(&mut problem, z, index)));
        problem.minimize(parts.iter().map(|part| &part.objective).sum::<Expr>());
        problem.constrain(
            "links",
            Relation::between(lower, parts.iter().map(|part| &part.share).sum::<Expr>(), upper),
        );
        problem
    }

    /// The point of the twin that a run in one process stands for, given the master's part.
    pub fn joined(&self, twin: &Problem, master: &Point, run: &BlockRun) -> Point {
        let (z, own) = master.entries().split_at(self.linking_variables);
        let of_blocks = run.blocks.iter().flat_map(|block| &block.point.entries()[z.len()..]);
        Point::from_entries(twin, &Vec::from_iter(z.iter().chain(of_blocks).chain(own).copied())).unwrap()
    }
}
