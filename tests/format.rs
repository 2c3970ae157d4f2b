//! Dialects, broken files, and writing.

use std::fs;

use crate::common::*;
use karush::format::{self, Format, ProblemReader};
use karush::prelude::*;
use karush::{Error, Result};

const MPS: &str = include_str!("../samples/workshop.mps");
const LP: &str = include_str!("../samples/dispatch.lp");

/// The problem written out entry by entry, on one line.
fn meaning(text: &str, format: Format) -> String {
    let problem = ProblemReader::new().relax_integers(true).parse(text, format).unwrap();
    format!("{problem:#}")
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn the_samples_have_their_known_optima() -> Result<()> {
    assert_near(optimum(&ProblemReader::new().parse(MPS, Format::Mps)?).objective(), 2200.0, 1e-9);
    assert_near(optimum(&ProblemReader::new().parse(LP, Format::Lp)?).objective(), 5290.0, 1e-9);
    Ok(())
}

#[test]
fn mps_dialects() {
    let free = "OBJSENSE MAX\nOBJNAME\n gain\nROWS\n N other\n N gain\n E up\n E down\n L less\n G more\nCOLUMNS\n\
                 \x20x gain 1D1 other 9\n x up 1 down 1\n m 'MARKER' 'INTORG'\n y less 1 more 1\n m 'MARKER' 'INTEND'\n z gain 1\n\
                 RHS\n a gain -7 up 1\n down 1\nb up 99\n a less 4 more 4\nRANGES\n r up 2 down -2\n r less 3 more -3\n\
                 BOUNDS\n UP b x -1\n BV b y\n LO b z -1e30\n UP later z 5\n UP later x 5\nQMATRIX\n x x -2\nENDATA";
    assert_eq!(
        meaning(free, Format::Mps),
        "maximise 10 x + z − x² + 7; subject to 1 ≤ x ≤ 3 (up); −1 ≤ x ≤ 1 (down); 1 ≤ y ≤ 4 (less); 4 ≤ y ≤ 7 (more); x ≤ −1; 0 ≤ y ≤ 1"
    );
    let fixed = "ROWS\n N  cost      $ a comment\n G  my row\nCOLUMNS\n    dépôt 1   cost      2\n              my row    3\n\
                 RHS\n              my row    6\nENDATA";
    assert_eq!(
        meaning(fixed, Format::Mps),
        "minimise 2 dépôt 1; subject to 3 dépôt 1 ≥ 6 (my row); dépôt 1 ≥ 0"
    );
    let triangle = "ROWS\n N f\nCOLUMNS\n x f 0\n y f 0\nQUADOBJ\n x x 2\n x y 1\n y y 2\nENDATA";
    let matrix = triangle.replace("QUADOBJ", "QMATRIX").replace(" x y 1\n", " x y 1\n y x 1\n");
    assert_eq!(meaning(triangle, Format::Mps), meaning(&matrix, Format::Mps));
}

#[test]
fn lp_dialects() {
    let text = "MAXIMISE\n 2x+x - [ 4 x^2+y[1,2]*x ]/2 + 7 \\ End\nsuch that\n end: gen - 4 => 1e0\n -1 <= x - gen <= 1 c3: 2 * x = 3\n\
                bounds\n gen free\n -inf <= x <= 4\n 3 >= y[1,2]\nbinaries\n b\nsemi-continuous\nend";
    assert_eq!(
        meaning(text, Format::Lp),
        "maximise 3 x − 2 x² − 0.5 x·y[1,2] + 7; subject to gen ≥ 5 (end); −1 ≤ x − gen ≤ 1 (c2); \
         2 x = 3 (c3); x ≤ 4; 0 ≤ y[1,2] ≤ 3; 0 ≤ b ≤ 1"
    );
}

#[test]
fn quadratic_rows_are_read_and_solved() -> Result<()> {
    let lp = "max\n x + y\nst\n slack: x - y >= -1\n ellipse: [ x^2 + x * y + y^2 ] <= 3\nend";
    let mps = "OBJSENSE MAX\nROWS\n N f\n G slack\n L ellipse\nCOLUMNS\n x f 1 slack 1\n y f 1 slack -1\nRHS\n b slack -1 ellipse 3\nQCMATRIX ellipse\n x x 1 y 0.5\n y x 0.5 y 1\nENDATA";
    for (text, format) in [(lp, Format::Lp), (mps, Format::Mps)] {
        let solution = ProblemReader::new().parse(text, format)?.solve()?.optimal()?;
        assert_all_near(solution.point().entries(), &[1.0, 1.0], 1e-7);
        assert_all_near(
            &solution.multipliers().net_of_constraints().collect::<Vec<_>>(),
            &[0.0, 1.0 / 3.0],
            1e-7,
        );
    }
    let ring = ProblemReader::new().parse(&lp.replace("<= 3", ">= 3"), Format::Lp)?;
    assert!(matches!(ring.solve(), Err(Error::Composition { .. })));
    Ok(())
}

#[test]
fn conic_files_are_read_and_solved() -> Result<()> {
    // The largest log of a geometric mean: x₀ ≤ log x₁, x₁ ≤ √(x₂x₃), x₂ + x₃ = 6.
    let cbf = "VER\n3\nOBJSENSE\nMAX\nPOWCONES\n1 2\n2\n1\n1\nVAR\n4 1\nF 4\nCON\n7 3\nEXP 3\n@0:POW 3\nL= 1\nOBJACOORD\n1\n0 1\nACOORD\n7\n0 1 1\n2 0 1\n3 2 1\n4 3 1\n5 1 1\n6 2 1\n6 3 1\nBCOORD\n2\n1 1\n6 -6\n";
    // The least eigenvalue of [2, 1; 1, 2], by a matrix variable of trace 1.
    let matrix = "VER\n1\nOBJSENSE\nMIN\nPSDVAR\n1\n2\nCON\n1 1\nL= 1\nOBJFCOORD\n3\n0 0 0 2\n0 1 0 1\n0 1 1 2\nFCOORD\n2\n0 0 0 0 1\n0 0 1 1 1\nBCOORD\n1\n0 -1\n";
    // x + 4y with xy ≥ 9 and x ≥ 1.
    let sdpa =
        "\"a comment\n2 = mDIM\n2\n(2, -1)\n1 4\n0 1 1 2 -3\n1 1 1 1 1\n2 1 2 2 1\n0 2 1 1 1\n1 2 1 1 1\n";
    for (text, format, value) in
        [(cbf, Format::Cbf, 3.0_f64.ln()), (matrix, Format::Cbf, 1.0), (sdpa, Format::Sdpa, 12.0)]
    {
        assert_near(ProblemReader::new().parse(text, format)?.solve()?.optimal()?.objective(), value, 1e-7);
    }
    for (text, format, line) in [
        (cbf.replace("6 3 1", "7 3 1"), Format::Cbf, 29),
        (sdpa.replace("2 1 2 2", "2 1 2 3"), Format::Sdpa, 8),
    ] {
        let error = ProblemReader::new().parse(&text, format).unwrap_err().to_string();
        assert!(error.starts_with(&format!("line {line}: ")) && error.contains("out of range"), "{error}");
    }
    Ok(())
}

#[test]
fn a_broken_file_gets_its_line_and_its_cause() {
    let cases = [
        (Format::Mps, "profit    45 ", "profit    NaN", 11, "expected a number"),
        (Format::Mps, "profit    45   ", "profit    1e999", 11, "overflows"),
        (Format::Mps, "tables    hours", "tables    ghost", 14, "unknown row `ghost`"),
        (Format::Mps, "tables    hours", "tables    wood ", 14, "repeated"),
        (Format::Mps, " L  hours", " L  wood", 8, "declared twice"),
        (Format::Mps, "stock     tables", "stock     stools", 19, "unknown column"),
        (Format::Mps, " UP ", " UI ", 19, "`tables` is an integer"),
        (Format::Mps, "orders    10", "orders    1e30", 17, "infinite"),
        (Format::Mps, "BOUNDS", "BONDS", 18, "section `BONDS`"),
        (Format::Mps, "ENDATA\n", "", 19, "without ENDATA"),
        (Format::Mps, "limits    orders    10", "later     ghost     10", 17, "unknown row"),
        (Format::Mps, "RHS\n", "    chairs    wood      1\nRHS\n", 15, "repeated"),
        (Format::Mps, "ENDATA\n", "QMATRIX\n    chairs    tables    1\nENDATA\n", 22, "not symmetric"),
        (Format::Mps, "ENDATA\n", "ENDATA\nNAME\nQUADOBJ\n", 22, "after ENDATA"),
        (Format::Lp, "Bounds", "Bounds:", 7, "no colon"),
        (Format::Lp, "0.5 gas", "0.5(gas + hydro)", 6, "no parentheses"),
        (Format::Lp, "0.5 gas", "gas/2", 6, "division"),
        (Format::Lp, "hydro <= 40", "Hydro <= 40", 10, "case-sensitive"),
        (Format::Lp, "hydro <= 40", "gas,hydro <= 40", 10, "its own bound"),
        (Format::Lp, "0.5 gas", "hydro−gas", 6, "typeset `−`"),
        (Format::Lp, "+ 0.5 gas", "– 0.5 gas", 6, "typeset `–`"),
        (Format::Lp, "0.5 gas", "0.5×gas", 6, "typeset `×`"),
        (Format::Lp, "hydro <= 40", "hydro ≤ 40", 10, "typeset `≤`"),
        (Format::Lp, "= 150", "= 150,5", 5, "expected a number"),
        (Format::Lp, "= 150", "= 150 + gas", 5, "end of the row"),
        (Format::Lp, "coal + 0.5", "coal 0.5", 6, "operator"),
        (Format::Lp, "gas^2", "gas^3", 3, "quadratic term"),
        (Format::Lp, "End", "General\n gas\nEnd", 12, "`gas` is an integer"),
        (Format::Lp, "End\n", "", 10, "without End"),
    ];
    for (format, old, new, line, words) in cases {
        let text = if format == Format::Mps { MPS } else { LP }.replace(old, new);
        let Err(Error::Parse { place, cause, .. }) = ProblemReader::new().parse(&text, format) else {
            panic!("{new} was accepted")
        };
        assert!(place.line == Some(line) && cause.contains(words), "{new}: {place}: {cause}");
    }
}

#[test]
fn every_cut_of_a_file_is_refused() {
    for (text, format) in [(MPS, Format::Mps), (LP, Format::Lp)] {
        assert!(
            (0..text.trim_end().len()).all(|end| ProblemReader::new().parse(&text[..end], format).is_err())
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() -> Result<()> {
    let (folder, clean) = (tempfile::tempdir().unwrap(), meaning(LP, Format::Lp));
    let utf16: Vec<u8> = format!("\u{feff}{LP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        format!("\u{feff}{}", LP.replace('\n', "\r\n")).into_bytes(),
        LP.replace('\n', "\r").into(),
        utf16,
        LP.replacen('\n', "\r", 3).replacen('\n', "\r\n", 2).into(),
        [b"\\ mod\xe8le\n", LP.as_bytes()].concat(),
    ];
    for (bytes, name) in forms.iter().zip(["a.LP", "b.lp.gz", "c.lp", "mixed.lp", "d.Lp.GZ"]) {
        let path = folder.path().join(name);
        format::write_atomically(&path, bytes)?;
        assert_eq!(meaning(&format::to_string(&format::read(path)?, Format::Lp)?, Format::Lp), clean);
    }
    Ok(())
}

#[test]
fn bad_bytes_in_a_name_are_refused_until_the_encoding_is_named() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let files: [(&str, &[u8], usize); 4] = [
        ("column.lp", b"min\n caf\xe9\nend", 2),
        ("row.lp", b"min\n x\nst\n caf\xe9: x >= 1\nend", 4),
        ("column.mps", b"NAME \xff\nROWS\n N f\nCOLUMNS\n caf\xe9 f 1\nENDATA", 5),
        ("row.mps", b"ROWS\n N f\n G caf\xe9\nCOLUMNS\n x f 1\nENDATA", 3),
    ];
    for (name, bytes, line) in files {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        let refusal = format::read(&path).unwrap_err().to_string();
        assert!(refusal.contains(&format!("{name}:{line}: ")) && refusal.contains("--encoding"), "{refusal}");
        let problem = ProblemReader::new().encoding("latin1".parse()?).read(&path)?;
        assert!(problem.variable_names().chain(problem.constraint_names()).any(|name| name == "café"));
    }
    assert!("klingon".parse::<format::Encoding>().is_err());
    Ok(())
}

#[test]
fn awkward_names_survive_writing() -> Result<()> {
    let mut problem = Problem::new();
    let names =
        ["two words", "end", "inf", "1st", "a+b", "a-b", "", "x: <= \\", "objective", "(ξ²", "$", "'MARKER'"];
    let all = names.map(|name| problem.scalar(name));
    problem.minimize(sum_squares(stack(all)));
    for ((name, x), floor) in names.into_iter().zip(all).zip((1..).map(f64::from)) {
        problem.constrain(name, constraint!(floor <= x <= 99.0));
    }
    for format in [Format::Mps, Format::Lp] {
        let copy = ProblemReader::new().parse(&format::to_string(&problem, format)?, format)?;
        assert_all_near(optimum(&copy).point().entries(), &tabulate(12, |i| i), 1e-7);
    }
    Ok(())
}

#[test]
fn a_failed_write_leaves_the_old_file() -> Result<()> {
    let (folder, mut problem) = (tempfile::tempdir().unwrap(), Problem::new());
    let (path, x) = (folder.path().join("old.mps"), problem.scalar("x"));
    fs::write(&path, "old").unwrap();
    problem.set_bounds(x, 0.0, 1e25);
    assert!(matches!(format::write(&problem, &path), Err(Error::Unsupported { .. })));
    assert!(matches!(
        format::write_atomically(folder.path().join("absent/new.mps"), ""),
        Err(Error::Io { .. })
    ));
    assert_eq!(
        (fs::read_to_string(&path).unwrap(), fs::read_dir(folder.path()).unwrap().count()),
        ("old".into(), 1)
    );
    Ok(())
}

/// The most of `x + y` with `x² + xy + y² ≤ 3` is 2.
#[test]
fn mps_as_pulp_and_scip_write_it() -> Result<()> {
    let text = "*SENSE:Maximize\nNAME p\nROWS\n N gain\n L oval\nCOLUMNS\n x gain 1 oval 0\n x oval 0\n y gain 1\nRHS\n R oval 3\n\
                QCMATRIX oval\n x x 1\n y y 1\n x y 0.25\n y x 0.25\n x y 0.25\n y x 0.25\nENDATA\n";
    assert_near(ProblemReader::new().parse(text, Format::Mps)?.solve()?.optimal()?.objective(), 2.0, 1e-7);
    Ok(())
}

fn relaxed_optimum(text: &str, format: Format) -> f64 {
    optimum(&ProblemReader::new().relax_integers(true).parse(text, format).unwrap()).objective()
}

#[test]
fn mps_as_other_programs_write_it() {
    let marked = "ROWS\n N f\n L cap\nCOLUMNS\n m 'MARKER' 'INTORG'\n x f -1 cap 1\n m 'MARKER' 'INTEND'\nRHS\n b cap 9\n";
    let plain =
        "ROWS\n N f $ costs\n L $cap\nCOLUMNS\n x f -1 $ 2\n x f 0 $cap 1 $ hours\nRHS\n b $cap 8 $ a day\n";
    for (start, rest, value) in [
        (marked, "", -1.0),
        (marked, "BOUNDS\n UP b x 4\n", -4.0),
        (marked, "BOUNDS\n LO b x 0\n", -9.0),
        (marked, "BOUNDS\n PL b x\n", -9.0),
        (plain, "BOUNDS\n MI b x $ none\n", -8.0),
        (plain, " other $cap 5\n", -8.0),
        (plain, "QSECTION $cap\n x x 2\nQSECTION f\n x x 0.5\n", -1.0),
        (plain, "QSECTION $cap\n x x 1\n", 1.0 - 17.0_f64.sqrt()),
        ("ROWS\n N f\nLAZYCONS\n L cap\nCOLUMNS\n x f -1 cap 1\nRHS\n b cap 3\n", "", -3.0),
    ] {
        assert_near(relaxed_optimum(&format!("{start}{rest}ENDATA"), Format::Mps), value, 1e-7);
    }
}

#[test]
fn a_second_set_that_may_continue_the_first_is_refused() {
    let start = "ROWS\n N f\n L p\n L q\nCOLUMNS\n x p 1 q 1\n";
    for rest in ["RHS\n a p 1\n b q 1", "RANGES\n a p 1\n b q 1", "BOUNDS\n LO a x 1\n UP b x 2"] {
        let refusal = ProblemReader::new().parse(&format!("{start}{rest}\nENDATA"), Format::Mps).unwrap_err();
        assert!(
            refusal.to_string().starts_with("line 9: some programs skip the second set `b`"),
            "{refusal}"
        );
    }
}

#[test]
fn lp_as_other_programs_write_it() {
    for (text, value) in [
        ("max y\nst\n y >= -9\nbounds\n y <= -3\n y Free\nend", -3.0),
        ("max y\nst\n y <= 9\nLazy Constraints\n 2 y <= 8\nLazy Constraints 2\n y <= 3\nend", 3.0),
        ("max lazy\nst\n lazy <= 2\nend", 2.0),
        ("max y + 1 subject to y <= 9 bounds y <= 4 general y end", 5.0),
        ("max 2 end + gen st a: end + gen <= 3 b: end <= 1\nend", 4.0),
    ] {
        assert_near(relaxed_optimum(text, Format::Lp), value, 1e-7);
    }
    for text in ["max y\nst\n y <= 2 bin\nend", "max y - end\nst\n y <= 2 end", "min [ y^2 ] / 3\nend"] {
        assert!(ProblemReader::new().relax_integers(true).parse(text, Format::Lp).is_err(), "{text}");
    }
}

#[test]
fn conic_files_as_other_programs_write_them() {
    let cbf = "VER\n4\nOBJSENSE\nMAX\nVAR\n1 1\nL- 1\nOBJACOORD\n1\n0 1\nOBJBCOORD\n3\n";
    let sdpa = "1\n1\n1\n2 = costs\n0 1 1 1 3 \"the floor, 3\n1 1 1 1 1 * x\n";
    assert_near(relaxed_optimum(cbf, Format::Cbf), 3.0, 1e-7);
    assert_near(relaxed_optimum(sdpa, Format::Sdpa), 6.0, 1e-7);
    assert!(ProblemReader::new().parse(&sdpa.replace("1 3", "1 3,5"), Format::Sdpa).is_err());
}

#[test]
fn a_cone_may_be_written_as_a_row() -> Result<()> {
    let with = |objective: &str, row: &str, bounds: &str| {
        let text =
            format!("min\n {objective}\nst\n cone: {row}\n a: x = 3\n b: y = 4\nbounds\n {bounds}\nend");
        ProblemReader::new().parse(&text, Format::Lp)
    };
    for (objective, row, bounds, value, multiplier) in [
        ("z", "[ x^2 + y^2 - z^2 ] <= 0", "", 5.0, 1.0),
        ("z", "[ 3 z^2 - 2 x^2 - 5 y^2 ] >= 0", "", (98.0_f64 / 3.0).sqrt(), -1.0),
        ("- z", "[ x^2 - z^2 ] <= -16", "-inf <= z <= 0", 5.0, 1.0),
        ("z", "[ x^2 - 2 y * z ] <= 0", "", 9.0 / 8.0, 41.0 / 64.0),
        ("z", "[ y * z ] >= 2", "", 0.5, -9.0 / 16.0),
        ("- z", "[ x^2 + z * y ] <= 0", "-inf <= z <= -1", 2.25, 25.0 / 32.0),
    ] {
        let problem = with(objective, row, bounds)?;
        let outcome = problem.solve()?;
        let (certificate, solution) = (outcome.certify()?, outcome.optimal()?);
        let multipliers = Vec::from_iter(solution.multipliers().net_of_constraints());
        assert_near(solution.objective(), value, 1e-7);
        assert!(
            multipliers.len() == 3 && (multipliers[0] - multiplier).abs() < 1e-5,
            "{row}: {multipliers:?}"
        );
        let (lower, upper) = (certificate.lower.unwrap(), certificate.upper.unwrap());
        assert!(lower <= value && value <= upper && upper - lower < 1e-5, "{row}");
        assert_near(optimum(problem.dual()?.problem()).objective(), value, 1e-6);
        assert_near(relaxed_optimum(&format::to_string(&problem, Format::Cbf)?, Format::Cbf), value, 1e-7);
        assert!(matches!(format::to_string(&problem, Format::Lp), Err(Error::Unsupported { .. })));
    }
    for (row, bounds) in [
        ("[ x^2 - z^2 ] <= 0", "z free"),
        ("[ x^2 - z^2 ] <= 1", ""),
        ("[ x^2 - z^2 ] = 0", ""),
        ("y + [ x^2 - z^2 ] <= 0", ""),
        ("[ x^2 - y * z ] <= 0", "y >= -1"),
        ("[ x^2 - y^2 - z^2 ] <= 0", ""),
    ] {
        assert!(matches!(with("z", row, bounds)?.solve(), Err(Error::Composition { .. })), "{row}");
    }
    let apex = "ROWS\n N f\n L cone\nCOLUMNS\n x f 1\n z f 2\nBOUNDS\n FR b x\nQCMATRIX cone\n x x 1\n z z -1\nENDATA";
    assert_near(relaxed_optimum(apex, Format::Mps), 0.0, 1e-7);
    Ok(())
}

/// In each, a sum that is rounded as it is read loses the `1e-17`, and with it the only feasible points, or the optimum's sign.
#[test]
fn a_proof_is_about_the_terms_as_they_are_written() -> Result<()> {
    let ranged = "ROWS\n N f\n G r\n E s\nCOLUMNS\n x r 1 s 1\n y s -1\nRHS\n b r 1 s 1\nRANGES\n b r 2e-17\nBOUNDS\n FX b y 1e-17\nENDATA";
    for (text, format, value) in [
        ("min\n 0 x\nst\n x + 1e-17 x - x >= 1\nend", Format::Lp, 0.0),
        ("min\n 0 x\nst\n x + 1 + 1e-17 - 1 >= 1e-17\nbounds\n x = 0\nend", Format::Lp, 0.0),
        ("min\n x + 1e-17 x - 1\nbounds\n x = 1\nend", Format::Lp, 1e-17),
        ("min\n 1 + 1e-17 - x\nbounds\n x = 1\nend", Format::Lp, 1e-17),
        ("min\n [ x^2 + 1e-17 x^2 ] - 1\nbounds\n x = 1\nend", Format::Lp, 1e-17),
        (ranged, Format::Mps, 0.0),
    ] {
        let certificate = ProblemReader::new().parse(text, format)?.solve()?.certify()?;
        assert!(certificate.lower.is_err() || certificate.lower.is_ok_and(|lower| lower <= value), "{text}");
        assert!(certificate.upper.is_err() || certificate.upper.is_ok_and(|upper| upper >= value), "{text}");
    }
    let cancelling = "min\n x\nst\n a: 1000000000000001 x - 1000000000000000 x >= 1\nend";
    assert_eq!(meaning(cancelling, Format::Lp), "minimise x; subject to x ≥ 1 (a); x ≥ 0");
    Ok(())
}

#[test]
fn terms_add_up_where_their_sum_is_not_exact() -> Result<()> {
    for (text, value) in [
        ("min\n 0.1 x + 0.2 x + 0.1 + 0.7\nst\n 0.1 x + 0.7 x - 0.1 >= 0.7\nend", 1.1),
        ("min\n - 0.6 x + [ 0.1 x^2 + 0.2 x^2 + y^2 + 0.1 x * y + 0.7 y * x ]\nend", -0.3),
        ("max\n x\nst\n [ 0.1 x^2 + 0.2 x^2 + y^2 ] <= 1.2\nend", 2.0),
        ("min\n x\nst\n x + 1e17 + 1 >= 1e17\nbounds\n x free\nend", -1.0),
        ("min\n y + 0.3 x - 0.1 x - 0.2 x\nbounds\n y >= 1\nend", 1.0),
    ] {
        let problem = ProblemReader::new().parse(text, Format::Lp)?;
        assert_near(optimum(&problem).objective(), value, 1e-7);
        assert_near(optimum(problem.dual()?.problem()).objective(), value, 1e-6);
        assert_near(relaxed_optimum(&format::to_string(&problem, Format::Cbf)?, Format::Cbf), value, 1e-7);
    }
    Ok(())
}

/// `½·X₁₀ ≥ 0` and `X₁₀ ≥ 0` are the ends of a rotated cone around 1, and the trace of `X` is least.
#[test]
fn a_matrix_variable_may_stand_in_a_rotated_cone() {
    let cbf = "VER\n3\nOBJSENSE\nMIN\nPSDVAR\n1\n2\nCON\n3 1\nQR 3\nOBJFCOORD\n2\n0 0 0 1\n0 1 1 1\n\
               FCOORD\n2\n0 0 1 0 0.25\n1 0 1 0 0.5\nBCOORD\n1\n2 1\n";
    assert_near(relaxed_optimum(cbf, Format::Cbf), 2.0, 1e-7);
}

#[test]
fn what_is_written_avoids_what_other_programs_misread() -> Result<()> {
    let mut problem = Problem::new();
    let all = ["e1", "east", "a|b", "BOUND", "name", "Constant", &"long".repeat(99)]
        .map(|name| problem.scalar(name));
    problem.maximize(7.0 - sum_squares(stack(all)));
    problem.constrain("RHS", constraint!(all[0] >= 1.0));
    let [lp, mps] = [Format::Lp, Format::Mps].map(|format| format::to_string(&problem, format).unwrap());
    for part in [" _e1 free", " east free", " a_b free", "+ 7 Constant_2 +", " Constant_2 = 1"] {
        assert!(lp.contains(part), "{part}: {lp}");
    }
    for part in ["NAME karush FREE", " FR BOUND_2 BOUND\n", " FR BOUND_2 _name\n", " RHS_2 RHS 1\n"] {
        assert!(mps.contains(part), "{part}: {mps}");
    }
    assert!(lp.split_whitespace().chain(mps.split_whitespace()).all(|word| word.len() < 159));
    assert_near(relaxed_optimum(&lp, Format::Lp), 6.0, 1e-7);
    assert_near(relaxed_optimum(&mps, Format::Mps), 6.0, 1e-7);

    assert!(matches!(format::to_string(&problem, Format::Sdpa), Err(Error::Unsupported { .. })));
    let negated = format::to_string(&format::as_minimization(&problem), Format::Sdpa)?;
    assert_near(relaxed_optimum(&negated, Format::Sdpa), -6.0, 1e-6);

    let original = ProblemReader::new().parse("min\n x + 7\nend", Format::Lp)?;
    assert!(original.verify(&format::solution::parse("x 0\nConstant 1", &original)?, 1e-6)?.is_verified);
    Ok(())
}

#[test]
fn a_row_that_is_not_convex_is_named() -> Result<()> {
    let text = "min\n x\nst\n flat: x + y >= 1\n saddle: [ x^2 - y^2 ] <= 1\nend";
    let refusal = ProblemReader::new().parse(text, Format::Lp)?.solve().unwrap_err().to_string();
    assert!(refusal.starts_with("the constraint `saddle`"), "{refusal}");
    Ok(())
}
