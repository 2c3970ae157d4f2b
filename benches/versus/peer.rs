//! A problem as Clarabel takes it: minimise `½xᵀPx + qᵀx` subject to `b − Ax` in a list of cones.
//!
//! It is read from the MPS or CBF text that karush writes, which has one entry to a line and no dialects.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettingsBuilder, DefaultSolver, IPSolver, SolverStatus, SupportedConeT as Cone,
};
use karush::format::{self, Format};
use karush::{Problem, Sense, Status};

use super::Answer;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The lines of each section, as words.
type Sections<'a> = HashMap<&'a str, Vec<Vec<&'a str>>>;

/// A row's terms and its constant.
type Row = (Vec<(usize, f64)>, f64);

/// In the file's own sense, with the rows that must lie in the cones.
#[derive(Default)]
struct Draft {
    hessian: Vec<(usize, usize, f64)>,
    linear: Vec<f64>,
    constant: f64,
    rows: Vec<Row>,
    cones: Vec<Cone<f64>>,
}

pub struct Form {
    sign: f64,
    constant: f64,
    p: CscMatrix,
    q: Vec<f64>,
    a: CscMatrix,
    b: Vec<f64>,
    cones: Vec<Cone<f64>>,
}

impl Form {
    pub fn of(problem: &Problem, read_from: Format) -> Result<Self> {
        let draft = match read_from {
            Format::Mps | Format::Lp => quadratic(&sections(&format::to_string(problem, Format::Mps)?))?,
            _ => conic(&sections(&format::to_string(problem, Format::Cbf)?))?,
        };
        let (n, sign) = (draft.linear.len(), if problem.sense() == Sense::Minimize { 1.0 } else { -1.0 });
        let terms =
            draft.rows.iter().enumerate().flat_map(|(i, row)| row.0.iter().map(move |&(j, a)| (i, j, -a)));
        Ok(Self {
            p: matrix(n, n, draft.hessian.iter().map(|&(i, j, p)| (i.min(j), i.max(j), sign * p))),
            q: draft.linear.iter().map(|q| sign * q).collect(),
            a: matrix(draft.rows.len(), n, terms),
            b: draft.rows.iter().map(|row| row.1).collect(),
            cones: draft.cones,
            constant: draft.constant,
            sign,
        })
    }

    pub fn solve(&self, limit: Duration) -> Result<Answer> {
        let settings =
            DefaultSettingsBuilder::default().verbose(false).time_limit(limit.as_secs_f64()).build()?;
        let mut solver = DefaultSolver::new(&self.p, &self.q, &self.a, &self.b, &self.cones, settings)?;
        solver.solve();
        let status = match solver.solution.status {
            SolverStatus::Solved => Status::Optimal,
            SolverStatus::PrimalInfeasible => Status::Infeasible,
            SolverStatus::DualInfeasible => Status::Unbounded,
            SolverStatus::MaxTime => Status::TimeLimit,
            SolverStatus::MaxIterations => Status::IterationLimit,
            _ => Status::Inaccurate,
        };
        let objective =
            (status == Status::Optimal).then_some(self.sign * solver.solution.obj_val + self.constant);
        Ok(Answer { status, objective })
    }
}

fn matrix(rows: usize, columns: usize, entries: impl Iterator<Item = (usize, usize, f64)>) -> CscMatrix {
    let (i, j, values) = entries.collect();
    CscMatrix::new_from_triplets(rows, columns, i, j, values)
}

/// A heading is one word of capitals, at the start of its line.
fn sections(text: &str) -> Sections<'_> {
    let (mut sections, mut heading) = (Sections::new(), "");
    for line in text.lines().filter(|line| !line.is_empty()) {
        match line.bytes().all(|byte| byte.is_ascii_uppercase()) {
            true => heading = line,
            false => sections.entry(heading).or_default().push(line.split_whitespace().collect()),
        }
    }
    sections
}

fn lines<'a>(sections: &'a Sections<'a>, heading: &str) -> &'a [Vec<&'a str>] {
    sections.get(heading).map_or(&[], Vec::as_slice)
}

fn quadratic(file: &Sections<'_>) -> Result<Draft> {
    // The first row is the objective.
    let mut rows = vec![(Vec::new(), 0.0, None); lines(file, "ROWS").len()];
    let row_of: HashMap<&str, usize> = lines(file, "ROWS").iter().map(|line| line[1]).zip(0..).collect();
    let (mut column_of, mut draft) = (HashMap::new(), Draft::default());
    for line in lines(file, "COLUMNS") {
        let next = column_of.len();
        rows[row_of[line[1]]].0.push((*column_of.entry(line[0]).or_insert(next), line[2].parse()?));
    }
    for line in lines(file, "RHS") {
        rows[row_of[line[1]]].1 = line[2].parse()?;
    }
    for line in lines(file, "RANGES") {
        rows[row_of[line[1]]].2 = Some(line[2].parse()?);
    }
    for line in lines(file, "QUADOBJ") {
        draft.hessian.push((column_of[line[0]], column_of[line[1]], line[2].parse()?));
    }
    let mut limited = Vec::from_iter((0..column_of.len()).map(|j| (vec![(j, 1.0)], 0.0, f64::INFINITY)));
    for line in lines(file, "BOUNDS") {
        let (_, lower, upper) = &mut limited[column_of[line[2]]];
        match line[0] {
            "FX" => (*lower, *upper) = (line[3].parse()?, line[3].parse()?),
            "LO" => *lower = line[3].parse()?,
            "UP" => *upper = line[3].parse()?,
            _ => *lower = f64::NEG_INFINITY,
        }
    }
    draft.linear = vec![0.0; column_of.len()];
    for (line, (terms, side, range)) in lines(file, "ROWS").iter().zip(rows) {
        match line[0] {
            "E" => limited.push((terms, side, side)),
            "G" => limited.push((terms, side, side + range.unwrap_or(f64::INFINITY))),
            "L" => limited.push((terms, side - range.unwrap_or(f64::INFINITY), side)),
            _ => {
                terms.into_iter().for_each(|(j, cost)| draft.linear[j] = cost);
                draft.constant = -side;
            }
        }
    }
    let (equalities, inequalities): (Vec<_>, Vec<_>) = limited.into_iter().partition(|row| row.1 == row.2);
    draft.rows.extend(equalities.into_iter().map(|(terms, limit, _)| (terms, -limit)));
    let zeros = draft.rows.len();
    for (terms, lower, upper) in inequalities {
        for (sign, limit) in [(1.0, lower), (-1.0, upper)].into_iter().filter(|side| side.1.abs() < 1e20) {
            draft.rows.push((terms.iter().map(|&(j, a)| (j, sign * a)).collect(), -sign * limit));
        }
    }
    draft.cones = vec![Cone::ZeroConeT(zeros), Cone::NonnegativeConeT(draft.rows.len() - zeros)];
    Ok(draft)
}

fn conic(file: &Sections<'_>) -> Result<Draft> {
    if file.contains_key("PSDVAR") || file.contains_key("PSDCON") {
        return Err("Clarabel needs LAPACK for semidefinite cones".into());
    }
    let size = |heading: &str| lines(file, heading).first().map_or(Ok(0), |line| line[0].parse());
    let entries = |heading: &str| lines(file, heading).iter().skip(1);
    let (linear, rows) = (vec![0.0; size("VAR")?], vec![Row::default(); size("CON")?]);
    let constant = lines(file, "OBJBCOORD").first().map_or(Ok(0.0), |line| line[0].parse())?;
    let mut draft = Draft { linear, rows, constant, ..Draft::default() };
    for line in entries("OBJACOORD") {
        draft.linear[line[0].parse::<usize>()?] = line[1].parse()?;
    }
    for line in entries("ACOORD") {
        draft.rows[line[0].parse::<usize>()?].0.push((line[1].parse()?, line[2].parse()?));
    }
    for line in entries("BCOORD") {
        draft.rows[line[0].parse::<usize>()?].1 = line[1].parse()?;
    }
    let mut start = 0;
    for line in entries("CON") {
        let size: usize = line[1].parse()?;
        draft.cones.push(match line[0] {
            "L=" => Cone::ZeroConeT(size),
            "L+" => Cone::NonnegativeConeT(size),
            "Q" => Cone::SecondOrderConeT(size),
            "EXP" => {
                draft.rows[start..start + size].reverse();
                Cone::ExponentialConeT()
            }
            power => {
                let number: usize = power.trim_start_matches('@').trim_end_matches(":POW").parse()?;
                Cone::PowerConeT(lines(file, "POWCONES")[2 + 3 * number][0].parse()?)
            }
        });
        start += size;
    }
    Ok(draft)
}
