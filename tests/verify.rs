//! Solutions and rays from elsewhere, against values worked by hand.

use crate::common::*;
use karush::format::{Format, ProblemReader, solution};
use karush::prelude::*;
use karush::{Claim, ClaimKind, Error, Miss, Verification};

/// Its maximum is 14 at (1, 3, 0). The shadow prices are 2 and 0 for the rows, and 1, 0 and −3 for the bounds.
const PLAN: &str =
    "max\n 3 x + 2 y - z + 5\nst\n cap: x + y + z <= 4\n e: x - y >= -10\nbounds\n x <= 1\nend";
const BEST: [f64; 3] = [1.0, 3.0, 0.0];

const RAW: &str = "Model status\nOptimal\n\n# Primal solution values\nFeasible\nObjective 14\n# Columns 3\nx 1\ny 3\nz 0\n\
    # Rows 2\ncap 4\ne -2\n\n# Dual solution values\nFeasible\n# Columns 3\nx 1\ny 0\nz -3\n# Rows 2\ncap 2\ne 0\n\n# Basis\n";

const PRETTY: &str = "Columns
    Index Status        Lower        Upper       Primal         Dual  Name
        0     UB            0            1            1            1  x
        1     BS            0          inf            3           -0  y
        2     LB            0          inf            0           -3  z
Rows
    Index Status        Lower        Upper       Primal         Dual  Name
        0     UB         -inf            4            4            2  cap
        1     BS          -10          inf           -2            0  e

Model status: Optimal
";

fn lp(text: &str) -> Problem {
    ProblemReader::new().parse(text, Format::Lp).unwrap()
}

#[track_caller]
fn judge(problem: &Problem, claim: Claim) -> Verification {
    problem.verify(&claim, 1e-6).unwrap()
}

fn listed(misses: &[Miss]) -> Vec<(&str, f64)> {
    misses.iter().map(|miss| (&*miss.name, miss.size)).collect()
}

#[test]
fn the_multipliers_of_bounds_are_derived() {
    let found = judge(&lp(PLAN), Claim::optimal(BEST, [2.0, 0.0]));
    assert!(
        found.is_verified
            && [
                &found.primal_feasibility,
                &found.dual_feasibility,
                &found.stationarity,
                &found.complementarity
            ]
            .iter()
            .all(|misses| misses.is_empty())
    );
    let solution = found.solution.unwrap();
    assert_eq!((solution.objective(), solution.dual_objective()), (14.0, 14.0));
    assert_eq!(Vec::from_iter(solution.multipliers().net_of_bounds()), [1.0, 0.0, -3.0]);

    // Noise of 1e-12 times this bound would be a gap of 1000.
    let far = lp("min\n x\nst\n floor: x >= 1\nbounds\n -1e15 <= x <= 1e15\nend");
    assert!(judge(&far, Claim::optimal([1.0], [-1.0 - 1e-12])).is_verified);
    assert!(!judge(&far, Claim::optimal([1.0], [-1.1])).is_verified);
}

#[test]
fn a_small_slope_towards_a_far_bound_is_a_gap() {
    // The minimum is −99, at y = −10⁹.
    let linear = lp("min\n x + 1e-7 y\nst\n a: x >= 1\nbounds\n -1e9 <= y <= 1e9\nend");
    let mut curved = Problem::new();
    let (x, y) = (curved.scalar("x"), curved.scalar("y"));
    curved.set_bounds(y, -1e9, 1e9);
    curved.minimize(abs(x) + 1e-7 * y);
    curved.constrain("a", constraint!(x >= 1.0));
    for problem in [linear, curved] {
        let claim = Claim::optimal([1.0, 0.0], [-1.0]);
        for claim in [claim.clone(), claim.with_bound_multipliers([0.0, 0.0])] {
            let found = judge(&problem, claim);
            let mut misses = found.complementarity.iter().chain(&found.stationarity);
            assert!(!found.is_verified && misses.any(|miss| miss.name == "y"), "{found}");
            assert!(found.solution.unwrap().dual_objective() <= -99.0 + 1e-6);
        }
        assert!(judge(&problem, Claim::optimal([1.0, -1e9], [-1.0])).is_verified);
    }
}

#[test]
fn large_terms_excuse_only_their_rounding() {
    let apart = lp("min\n 0 x\nst\n a: x - y >= 1\n b: x - y <= 0\nend");
    assert!(!judge(&apart, Claim::feasible([1e13; 2])).is_verified);
    assert!(!judge(&apart, Claim::optimal([1e13; 2], [0.0; 2])).is_verified);
    let tenth = lp("min\n 0 x\nst\n a: x - y = 0.1\nend");
    assert!(judge(&tenth, Claim::feasible([1e13 + 0.1, 1e13])).is_verified);
}

#[test]
fn a_point_outside_a_domain_is_told_which() {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(-log(x));
    for (x, miss) in
        [(-1.0, ("the domain of log", 1.0)), (0.0, ("the domain of the objective", f64::INFINITY))]
    {
        let found = judge(&problem, Claim::feasible([x]));
        assert!(!found.is_verified && listed(&found.primal_feasibility) == [miss], "{found}");
    }
}

#[test]
fn each_condition_names_its_offenders_worst_first() {
    let problem = lp(PLAN);
    let found = judge(&problem, Claim::optimal([1.25, 4.0, -0.5], [2.0, 0.0]));
    assert_eq!(listed(&found.primal_feasibility), [("cap", 0.75), ("z", 0.5), ("x", 0.25)]);
    assert!(!found.is_verified);

    let found = judge(&problem, Claim::optimal([0.5, 2.5, 0.0], [2.0, 0.0]));
    assert_eq!(listed(&found.complementarity), [("cap", 2.0), ("x", 0.5)]);
    assert!(!found.is_verified && found.solution.unwrap().gap() == 2.5);

    let found = judge(&problem, Claim::optimal(BEST, [2.0, 0.0]).with_bound_multipliers([1.5, 0.0, -1.0]));
    assert_eq!(listed(&found.stationarity), [("z", 2.0), ("x", 0.5)]);
    assert!(!found.is_verified);

    let found = judge(&problem, Claim::optimal(BEST, [2.0, 0.25]));
    assert!(!found.is_verified && listed(&found.dual_feasibility) == [("e", 0.25)]);
    assert!(judge(&problem, Claim::optimal(BEST, [2.0, 1e-9])).is_verified);
}

#[test]
fn a_point_alone_is_never_called_optimal() {
    let found = judge(&lp(PLAN), Claim::feasible([0.0; 3]));
    assert!(found.is_verified && found.kind == ClaimKind::Feasible);
    assert!(found.to_string().contains("optimality was not judged"));
    let solution = found.solution.unwrap();
    assert_eq!((solution.objective(), solution.dual_objective()), (5.0, f64::INFINITY));
    assert!(!judge(&lp(PLAN), Claim::feasible([2.0, 0.0, 0.0])).is_verified);
}

#[test]
fn a_solve_and_its_verification_agree() {
    let problem = karush::format::read(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/dispatch.lp")).unwrap();
    let solved = problem.solve_with(&Settings::new().tolerance(1e-4)).unwrap().optimal().unwrap();
    let claim =
        Claim::optimal(solved.point().entries(), Vec::from_iter(solved.multipliers().net_of_constraints()))
            .with_bound_multipliers(Vec::from_iter(solved.multipliers().net_of_bounds()));
    assert_eq!(judge(&problem, claim).least_tolerance, Some(solved.least_tolerance()));
}

#[test]
fn a_multiplier_outside_its_cone_is_a_fault_of_sign() {
    // Minimise t over (t, 3, 4) in the second-order cone. The multiplier is (1, −0.6, −0.8).
    let text = "VER\n3\nOBJSENSE\nMIN\nVAR\n1 1\nF 1\nCON\n3 1\nQ 3\nOBJACOORD\n1\n0 1\nACOORD\n1\n0 0 1\nBCOORD\n2\n1 3\n2 4\n";
    let problem = ProblemReader::new().parse(text, Format::Cbf).unwrap();
    assert!(judge(&problem, Claim::optimal([5.0], [-1.0, 0.6, 0.8])).is_verified);
    let found = judge(&problem, Claim::optimal([5.0], [-1.0, 3.0, 4.0]));
    assert!(!found.is_verified && listed(&found.dual_feasibility) == [("cone0", 4.0)]);
}

#[test]
fn atoms_and_quadratic_rows_are_judged_by_weak_duality() {
    let disc = lp("max\n x + y\nst\n disc: [ x^2 + y^2 ] <= 2\nend");
    assert!(judge(&disc, Claim::optimal([1.0, 1.0], [0.5])).is_verified);
    let found = judge(&disc, Claim::optimal([1.0, 1.0], [1.0]));
    assert!(!found.is_verified);
    assert_near(found.solution.unwrap().dual_objective(), 2.5, 1e-7);
    assert_eq!(listed(&judge(&disc, Claim::feasible([2.0, 1.0])).primal_feasibility), [("disc", 3.0)]);
    assert!(matches!(disc.verify(&Claim::infeasible([1.0]), 1e-6), Err(Error::Unsupported { .. })));

    // The minimum is at a kink, where one subgradient need not vanish.
    let mut kinked = Problem::new();
    let x = kinked.scalar("x");
    kinked.set_bounds(x, -5.0, 5.0);
    kinked.minimize(abs(x - 1.0) + 0.5 * x);
    assert!(judge(&kinked, Claim::optimal([1.0], [])).is_verified);
    assert!(!judge(&kinked, Claim::optimal([1.1], [])).is_verified);
}

#[test]
fn rays_are_judged_as_rays() {
    let clash = lp("max\n x\nst\n a: x + y >= 4\n b: x + 2 y <= 1\nend");
    let read = |problem: &Problem, text: &str| judge(problem, solution::parse(text, problem).unwrap());
    let found = read(&clash, r#"{"status": "infeasible", "row_duals": [1, -1]}"#);
    assert!(found.is_verified && found.kind == ClaimKind::Infeasible && found.margin == Some(3.0));
    let found = read(&clash, r#"{"status": "infeasible", "row_duals": [1, -0.75]}"#);
    assert!(!found.is_verified && listed(&found.stationarity) == [("x", 0.25)]);
    assert!(!judge(&clash, Claim::infeasible([0.0, 0.0])).is_verified);
    let crossed = lp("min\n x\nst\n a: x >= 0\nbounds\n 2 <= x <= 1\nend");
    assert!(judge(&crossed, Claim::infeasible([0.0])).is_verified);

    let open = lp("max\n x + y\nst\n a: x - y <= 4\nend");
    let found = read(&open, r#"{"status": "unbounded", "x": [1, 1]}"#);
    assert!(found.is_verified && found.kind == ClaimKind::Unbounded && found.margin == Some(2.0));
    let found = judge(&open, Claim::unbounded([3.0, 1.0]));
    assert!(!found.is_verified && listed(&found.primal_feasibility) == [("a", 2.0)]);
}

#[test]
fn every_format_reads_as_the_same_claim() {
    let problem = lp(PLAN);
    let whole = Claim::optimal(BEST, [2.0, 0.0]).with_bound_multipliers([1.0, 0.0, -3.0]);
    for text in [
        RAW,
        PRETTY,
        &RAW.replace("cap", "HiGHS_R0"),
        &PRETTY.replace("UB", "  "),
        r#"{"x": [1, 3, 0], "row_duals": [2, 0], "column_duals": [1, 0, -3]}"#,
        r#"{"column_names": ["z", "x", "y"], "x": [0, 1, 3], "column_duals": [-3, 1, 0], "row_names": ["cap"], "row_duals": [2]}"#,
        "# by hand\ny\t3 # most\nx 1\ncolumn_duals\nz -3\nx 1\nrow_duals\n2\n0",
    ] {
        assert_eq!(solution::parse(text, &problem).unwrap(), whole, "{text}");
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(solution::parse(&saved, &problem).unwrap(), whole, "{text}");
    }
    let sparse = "Model status\nOptimal\n# Primal solution values\nFeasible\nObjective 14\n# Columns -2 sparse\nx 1 0\ny 3 1\n";
    for text in
        [sparse, "=obj= 14\nx 1\ny 3", "objective value: 14\nx  1 \t(obj:3)\ny  3 \t(obj:2)", "1\n3\n0"]
    {
        assert_eq!(solution::parse(text, &problem).unwrap(), Claim::feasible(BEST), "{text}");
    }
    let least = lp("min\n 2 x\nst\n floor: x >= 1\nend");
    assert_eq!(solution::parse("x 1\nrow_duals\nfloor 2", &least).unwrap(), Claim::optimal([1.0], [-2.0]));
}

#[test]
fn bad_solutions_are_refused_with_their_line() {
    let problem = lp(PLAN);
    for (text, line, words) in [
        ("x 1\nw 2", Some(2), "`w` is not in the problem"),
        ("x 1\ny 2\nx 3", Some(3), "repeated, after line 1"),
        ("x 1\ny nan", Some(2), "expected a number"),
        ("x 1\n2", Some(2), "has no name"),
        ("1\n2", Some(1), "expected 3 numbers"),
        ("# nothing", None, "no values"),
        ("{\"x\": [1],\n\"column_names\": [\n\"w\"]}", Some(3), "`w` is not in the problem"),
        ("{\"x\": [1,\nnull, 0]}", Some(2), "a finite number"),
        ("{\"x\": [1, 3,", Some(1), "cut short"),
        ("{\"format_version\": 2, \"x\": [1, 3, 0]}", Some(1), "reads up to 1"),
        ("{\"status\": \"infeasible\"}", None, "no ray"),
        (&RAW[..RAW.find("z -3").unwrap()], None, "truncated"),
        (&PRETTY[..PRETTY.find("Rows").unwrap()], None, "truncated"),
    ] {
        let Err(Error::Parse { place, cause, .. }) = solution::parse(text, &problem) else {
            panic!("{text}")
        };
        assert!(place.line == line && cause.contains(words), "{text}: {place}: {cause}");
    }
    for text in [RAW, PRETTY] {
        (0..text.len()).for_each(|end| drop(solution::parse(&text[..end], &problem)));
    }
    for claim in [Claim::feasible([1.0]), Claim::optimal(BEST, [f64::NAN, 0.0])] {
        assert!(matches!(problem.verify(&claim, 1e-6), Err(Error::InvalidArgument { .. })));
    }
    let concave = lp("min\n [ - 2 x^2 ] / 2\nst\n a: x <= 1\nend");
    assert!(matches!(concave.verify(&Claim::optimal([0.0], [0.0]), 1e-6), Err(Error::NotConvex { .. })));
}

#[cfg(feature = "cli")]
#[test]
fn the_program_tells_its_verdict_by_its_exit_status() {
    let files = [
        ("plan.lp", PLAN),
        ("raw.sol", RAW),
        ("point.txt", "y 1"),
        ("over.txt", "y 6"),
        ("bad.txt", "\nw 1"),
        ("near.lp", "max\n y\nst\n a: 1.0000000001 y <= 1\n b: y = 1\nend"),
    ];
    let desk = crate::common::desk::Desk::with(&files);
    let run = |arguments: &str, status: i32| desk.report(arguments, status);
    run("solve plan.lp -o own.json.gz", 0);
    run("verify plan.lp own.json.gz --tol 1e-8", 0);
    let (report, _) = run("verify plan.lp raw.sol --json", 0);
    assert!(
        report["verified"] == true && report["subject"] == "optimality" && report["dual_objective"] == 14.0
    );
    let (report, _) = run("verify plan.lp point.txt --json", 0);
    assert!(report["subject"] == "feasibility" && report["objective"] == 7.0 && report["gap"].is_null());
    let (report, _) = run("verify plan.lp over.txt --json", 1);
    assert_eq!(
        report["offenders"],
        serde_json::json!({ "primal_feasibility": [{ "name": "cap", "size": 2.0 }] })
    );
    assert!(run("verify plan.lp bad.txt", 2).1.contains("bad.txt:2: the variable `w`"));

    // It is feasible only to the tolerance, which fails a verification but leaves a solve's status.
    run("verify near.lp point.txt", 0);
    let (report, message) = run("verify near.lp point.txt --certify --json", 1);
    assert!(report["verified"] == false && message.contains("no point is feasible"), "{report}");
    let (report, _) = run("solve near.lp --certify --json", 0);
    assert_eq!(report["certified"]["proved"], "infeasible");
    assert_eq!(report["certified"]["contradiction"].is_string(), report["status"] == "optimal");
    let (report, _) = run("verify plan.lp raw.sol --certify --time-limit 0 --json", 0);
    assert!(report["certified"]["lower_reason"].as_str().unwrap().contains("time limit"));
    assert!(run("svm verify --certify data model", 2).1.contains("--certify"));
}

#[test]
fn a_name_matches_its_spelling_in_an_lp_file() -> Result<(), Error> {
    let mut model = Problem::new();
    let x = model.vector("x", 2);
    model.minimize(sum(x));
    model.set_bounds(x, [1.0, 2.0], [1.0, 2.0]);
    let file = ProblemReader::new().parse(&karush::format::to_string(&model, Format::Lp)?, Format::Lp)?;
    for (problem, text) in [(&model, "x(1) 2\nx(0) 1"), (&file, "x[1] 2\nx[0] 1")] {
        assert_eq!(solution::parse(text, problem)?, Claim::feasible([1.0, 2.0]));
    }
    Ok(())
}
