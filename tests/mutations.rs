//! Every reader, on seeded mutations of good files: it returns a value or an error, and what it reads can be used.
//!
//! `PROPTEST_CASES=1000000 cargo test --release --test main mutations` is the long run.

use karush::format::libsvm::{self, ModelFile, Predictor, Ranges};
use karush::format::{self, DataReader, Format, ProblemReader, solution};
use karush::prelude::*;
use karush::{Claim, ClaimKind};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

const MPS: &str = include_str!("../samples/workshop.mps");
const LP: &str = include_str!("../samples/dispatch.lp");
const QPS: &str = "NAME\nROWS\n N f\n G g\n E e\nCOLUMNS\n x f 1 g 1\n y g 2 e 1\nRHS\n b g 1 f 3\nRANGES\n r g 4\n\
    BOUNDS\n MI b x\n UP b y 4\nQUADOBJ\n x x 2\n x y 1\n y y 2\nQCMATRIX g\n x x -1\nENDATA\n";
const CBF: &str = "VER\n3\nOBJSENSE\nMAX\nPOWCONES\n1 2\n2\n1\n1\nPSDVAR\n1\n2\nVAR\n4 2\nF 1\nQR 3\nCON\n7 3\nEXP 3\n\
    @0:POW 3\nL= 1\nOBJACOORD\n1\n0 1\nFCOORD\n1\n6 0 1 0 1\nACOORD\n4\n0 1 1\n2 0 1\n3 2 1\n6 3 1\nBCOORD\n2\n1 1\n6 -6\n";
const SDPA: &str = "2\n2\n2 -1\n1.0 2.0\n0 1 1 2 -1\n1 1 1 1 1\n2 1 2 2 1\n1 2 1 1 1\n0 2 1 1 0.5\n";
const ROWS: &str = "1 1:0.5 3:-2\n-1 2:1e3 # note\n+1 qid:2 1:1\n";
const TABLE: &str = "Survey\nx;\"y, cm\";kind\n1,5;2;a b\n-3;0;c\n";
const MODEL: &str = "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 3\ntotal_sv 3\nrho 0.1 0 -0.2\nlabel 1 2 3\n\
    probA -1 -2 -1\nprobB 0 0.1 0\nnr_sv 1 1 1\nSV\n1 1 1:1 2:0.5\n-1 1 1:-1\n-1 -1 2:2\n";
const RANGES: &str = "y\n0 1\n-2 5\nx\n-1 1\n1 0 4\n3 -2 2\n";
const SOLUTIONS: [&str; 3] = [
    "chairs 24\ntables 14\nrow_duals\nwood 1\nhours 4\n",
    r#"{"format_version":1,"status":"optimal","x":[24,14],"row_duals":[1,4,0],"column_duals":[0,0]}"#,
    "Model status\nOptimal\n\n# Primal solution values\nFeasible\nObjective 1\n# Columns 2\nchairs 24\ntables 14\n# Rows 0\n\
    # Dual solution values\nNone\n",
];

/// What tends to break a reader: the ends of its numbers' ranges, and its own punctuation.
const WORDS: [&str; 24] = [
    "",
    "0",
    "-1",
    "2",
    "7",
    "99999",
    "4294967296",
    "18446744073709551615",
    "1e308",
    "-1e20",
    "1e-320",
    "nan",
    "inf",
    "\n",
    " ",
    "é",
    "\"",
    ":",
    "[",
    "]",
    "^",
    "*",
    "<=",
    "\u{0}",
];

type Edit = (u8, Index, Index);

/// Each edit works on the text's words, which keep the separator that follows them.
fn mutated(text: &str, edits: &[Edit]) -> String {
    let mut words = Vec::from_iter(text.split_inclusive([' ', '\n', ':', ',', ';']).map(String::from));
    for (kind, place, choice) in edits {
        let (k, other) = (place.index(words.len()), choice.index(words.len()));
        let end = words[k].chars().last().map_or(String::new(), String::from);
        match kind {
            0 => words[k].clear(),
            1 => words.swap(k, other),
            2 => words.insert(k, words[other].clone()),
            3 => words.truncate(k + 1),
            4 => words[k].insert_str(0, WORDS[choice.index(WORDS.len())]),
            _ => words[k] = format!("{}{end}", choice.get(&WORDS)),
        }
    }
    words.concat()
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec((0_u8..8, any::<Index>(), any::<Index>()), 1..4)
}

/// An error must say something, on one line, however odd the text was.
fn usable<T>(result: karush::Result<T>) -> Option<T> {
    result.map_err(|error| assert!(error.to_string().lines().count() == 1, "{error}")).ok()
}

/// An optimal point is nearly feasible, and has the objective that is reported.
fn assert_is_sound(problem: &Problem, solution: &Solution, text: &str) -> karush::Result<()> {
    // A mutation can bring in huge numbers, so errors are held against the largest term that the file could have.
    let numbers =
        (0..text.len()).filter_map(|k| fast_float2::parse_partial::<f64, _>(&text.as_bytes()[k..]).ok());
    let data = numbers.map(|(number, _)| number.abs()).filter(|size| size.is_finite()).fold(1.0, f64::max);
    let point = solution.point();
    let term = data * point.entries().iter().fold(1.0_f64, |size, x| size.max(x.abs())).powi(2);
    let (violation, objective) = (problem.violation_at(point)?, problem.objective_at(point)?);
    assert!(violation <= 1e-5 * term, "a violation of {violation} in\n{text}");
    let error = (objective - solution.objective()).abs();
    assert!(error <= 1e-6 * (1.0 + objective.abs()) + 1e-9 * term, "an error of {error} in\n{text}");
    Ok(())
}

/// Whether a claim on the workshop is verified, which it may be only if it is true.
fn is_rightly_verified(workshop: &Problem, claim: &Claim) -> bool {
    let Some(found) = usable(workshop.verify(claim, 1e-6)).filter(|found| found.is_verified) else {
        return false;
    };
    let solution = found.solution.expect("the workshop is feasible and bounded, so it has no ray");
    let &[chairs, tables] = solution.point().entries() else { panic!("the workshop has two variables") };
    let (wood, hours) = (5.0 * chairs + 20.0 * tables, 10.0 * chairs + 15.0 * tables);
    let slacks = [400.0 - wood, 450.0 - hours, chairs - 10.0, tables, 30.0 - tables];
    assert!(slacks.iter().all(|&slack| slack >= -1e-2), "{claim:?}");
    let profit = 45.0 * chairs + 80.0 * tables;
    assert!((solution.objective() - profit).abs() < 1e-6, "{claim:?}");
    assert!(found.kind == ClaimKind::Feasible || (profit - 2200.0).abs() < 0.1, "{claim:?}");
    true
}

const PROBLEMS: [(&str, Format); 5] =
    [(MPS, Format::Mps), (QPS, Format::Mps), (LP, Format::Lp), (CBF, Format::Cbf), (SDPA, Format::Sdpa)];

#[test]
fn the_files_are_good_before_they_are_mutated() -> karush::Result<()> {
    PROBLEMS.into_iter().try_for_each(|(text, format)| ProblemReader::new().parse(text, format).map(drop))?;
    let workshop = ProblemReader::new().parse(MPS, Format::Mps)?;
    for text in SOLUTIONS {
        assert!(is_rightly_verified(&workshop, &solution::parse(text, &workshop)?), "{text}");
    }
    assert_eq!(
        (libsvm::parse_data(ROWS)?.points.len(), DataReader::new().parse_table(TABLE)?.points.len()),
        (3, 2)
    );
    MODEL.parse::<ModelFile>().and(RANGES.parse::<Ranges>()).map(drop)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_problem_that_is_read_is_solved_or_refused_and_written_readably(edits in edits()) {
        for (text, format) in PROBLEMS {
            let text = mutated(text, &edits);
            let Some(problem) = usable(ProblemReader::new().parse(&text, format)) else { continue };
            if problem.variable_count() < 100 && problem.constraint_names().count() < 100 {
                if let Some(Outcome::Optimal(solution)) = usable(problem.solve_with(&Settings::new().max_iterations(30))) {
                    assert_is_sound(&problem, &solution, &text).unwrap();
                }
                if let Some(written) = usable(format::to_string(&problem, format)) {
                    prop_assert!(ProblemReader::new().parse(&written, format).is_ok(), "{written}");
                }
            }
        }
    }

    #[test]
    fn a_solution_that_is_read_is_verified_only_if_it_is_right(edits in edits()) {
        let problem = ProblemReader::new().parse(MPS, Format::Mps).unwrap();
        for claim in SOLUTIONS.into_iter().filter_map(|text| usable(solution::parse(&mutated(text, &edits), &problem))) {
            is_rightly_verified(&problem, &claim);
        }
    }

    #[test]
    fn data_models_and_ranges_that_are_read_can_be_used(edits in edits()) {
        let tables = [libsvm::parse_data(&mutated(ROWS, &edits)), DataReader::new().parse_table(&mutated(TABLE, &edits))];
        for data in tables.into_iter().filter_map(usable) {
            prop_assert!(data.labels().is_none_or(|labels| labels.len() == data.points.len()));
        }
        let points = libsvm::parse_data(ROWS).unwrap().points;
        if let Some(ModelFile { predictor: Predictor::Classifier(model), .. }) = usable(mutated(MODEL, &edits).parse()) {
            prop_assert!(usable(model.predict(&points)).is_none_or(|labels| labels.len() == points.len()));
        }
        if let Some(ranges) = usable(mutated(RANGES, &edits).parse::<Ranges>()) {
            prop_assert!(ranges.to_string().parse::<Ranges>().is_ok());
        }
    }
}
