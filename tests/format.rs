//! Dialects, broken files, and writing.

mod common;

use std::fs;

use common::*;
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
                 BOUNDS\n UP b x -1\n BV b y\n LO b z -1e30\n UP later z 5\nQMATRIX\n x x -2\nENDATA";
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

#[test]
fn a_row_that_is_not_convex_is_named() -> Result<()> {
    let text = "min\n x\nst\n flat: x + y >= 1\n saddle: [ x^2 - y^2 ] <= 0\nend";
    let refusal = ProblemReader::new().parse(text, Format::Lp)?.solve().unwrap_err().to_string();
    assert!(refusal.starts_with("the constraint `saddle`"), "{refusal}");
    Ok(())
}
