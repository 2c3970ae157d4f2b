//! Reads MPS and QPS: as free format if it can, and otherwise as fixed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::Layout;
use super::sets::Sets;
use crate::error::{Error, Result};
use crate::format::draft::{self, Draft, allow_bounds, allow_integer};
use crate::format::number::{Parsed, finite, parse_bound, quoted};
use crate::format::text::legible;
use crate::model::Sense;

pub(in crate::format) fn read(text: &str, relax: bool) -> Result<Draft<'_>> {
    read_as(text, relax, false)
}

/// The core file of a stochastic program may give a right-hand side twice over, as some in the public collections do.
pub(in crate::format) fn read_as(text: &str, relax: bool, is_core: bool) -> Result<Draft<'_>> {
    let attempt = |layout| {
        let mut reader = Reader { layout, relax, is_core, ..Reader::default() };
        // PuLP gives the sense nowhere else.
        if text.starts_with("*SENSE:Maximize") {
            reader.draft.sense = Sense::Maximize;
        }
        reader.read(text)
    };
    let reader = attempt(Layout::Free)
        .or_else(|free| {
            // The reading that got further is the one that was meant.
            attempt(Layout::Fixed).map_err(|fixed| if fixed.0 > free.0 { fixed } else { free })
        })
        .map_err(|(line, cause)| Error::parse(line.min(text.lines().count()), cause))?;
    reader.finish()
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Section {
    #[default]
    Name,
    ObjectiveSense,
    ObjectiveName,
    Rows,
    Columns,
    Rhs,
    Ranges,
    Bounds,
    /// One triangle of `Q`, for `½xᵀQx` in this row or in the objective.
    Triangle(Option<usize>),
    /// All of `Q`.
    Matrix,
    /// All of `M`, for `xᵀMx` in this row.
    RowMatrix(usize),
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Objective,
    Dropped,
    Equal,
    AtMost,
    AtLeast,
}

struct Row {
    kind: Kind,
    /// Its place among the constraints.
    number: usize,
    rhs: Option<f64>,
    range: Option<f64>,
    /// The column of its latest entry, to notice a repeat.
    last_column: Option<usize>,
}

#[derive(Default)]
struct Reader<'a> {
    layout: Layout,
    relax: bool,
    is_core: bool,
    draft: Draft<'a>,
    section: Section,
    rows: FxHashMap<&'a str, Row>,
    objective_name: Option<&'a str>,
    line_number: usize,
    right_sides: Sets<'a>,
    ranges: Sets<'a>,
    bounds: Sets<'a>,
    latest_column: Option<usize>,
    among_integers: bool,
    /// The marked integers that no bound has named. They are binary.
    binaries: FxHashSet<usize>,
    /// The columns that have a cost.
    costed: FxHashSet<usize>,
    /// Every entry so far, once a column has been resumed and a repeat can be far from its twin.
    places: Option<FxHashSet<(usize, usize)>>,
    hessian_places: FxHashSet<(usize, usize)>,
}

impl<'a> Reader<'a> {
    fn read(mut self, text: &'a str) -> Result<Self, (usize, String)> {
        let mut fields = Vec::new();
        let mut lines =
            (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('*') && !line.trim().is_empty());
        while self.section != Section::End {
            let truncated = || (usize::MAX, "the file ends without ENDATA, so it may be truncated".into());
            let (number, line) = lines.next().ok_or_else(truncated)?;
            self.line_number = number;
            self.line(line, &mut fields).map_err(|cause| (number, cause))?;
        }
        // Some collections append the quadratic part as a second problem, which must not pass for a comment.
        match lines.find(|(_, line)| {
            ["QUADOBJ", "QSECTION", "QMATRIX", "ENDATA"].iter().any(|word| line.starts_with(word))
        }) {
            Some((number, _)) => {
                Err((number, "unexpected section after ENDATA; move it before the first ENDATA".into()))
            }
            None => Ok(self),
        }
    }

    fn finish(mut self) -> Result<Draft<'a>> {
        (self.draft.objective_name, self.draft.right_side_set) =
            (self.objective_name, self.right_sides.first);
        [self.right_sides, self.ranges, self.bounds].iter().try_for_each(Sets::check)?;
        self.binaries.iter().for_each(|&column| self.draft.columns[column].upper = 1.0);
        Ok(self.draft)
    }

    /// In free format a comment runs from a `$` that starts the third field or a later one, unless that is a name.
    fn drop_comment(&self, fields: &mut Vec<&'a str>) {
        let is_name = |word: &str| match self.section {
            Section::Rows => false,
            Section::Columns | Section::Rhs | Section::Ranges => self.rows.contains_key(word),
            _ => self.draft.declared_column(word).is_ok(),
        };
        let start = (2..fields.len()).find(|&k| fields[k].starts_with('$') && !is_name(fields[k]));
        fields.truncate(start.filter(|_| self.layout == Layout::Free).unwrap_or(usize::MAX));
    }

    fn line(&mut self, line: &'a str, fields: &mut Vec<&'a str>) -> Parsed<()> {
        if !line.starts_with(char::is_whitespace) && self.heading(line)? {
            return Ok(());
        }
        self.layout.split(line, fields)?;
        self.drop_comment(fields);
        match (self.section, &fields[..]) {
            (_, []) => Ok(()),
            (Section::Name | Section::End, _) => {
                Err(format!("expected a section such as ROWS, found {}", quoted(line.trim())))
            }
            (Section::ObjectiveSense, _) => self.sense(line.trim()),
            (Section::ObjectiveName, _) => self.name_objective(line.trim()),
            (Section::Rows, &[kind, name]) => self.row(kind, legible(name)?),
            (Section::Rows, _) => Err("expected a row's type and its name".into()),
            (Section::Columns, fields) => self.column(fields),
            (Section::Rhs | Section::Ranges, fields) => self.row_values(fields),
            (Section::Bounds, [kind, rest @ ..]) => self.bound(kind, rest),
            (Section::Triangle(_) | Section::Matrix | Section::RowMatrix(_), [name, rest @ ..]) => {
                self.quadratic(name, rest)
            }
        }
    }

    /// Whether the line opens a section. Some writers do not indent their data.
    fn heading(&mut self, line: &'a str) -> Parsed<bool> {
        let (word, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let is_data = self.section != Section::Name && rest.split_whitespace().nth(1).is_some();
        let section = match word.to_ascii_uppercase().as_str() {
            _ if is_data => return Ok(false),
            "NAME" => Section::Name,
            "OBJSENSE" | "OBJSENS" if !rest.is_empty() => return self.sense(rest).map(|()| true),
            "OBJSENSE" | "OBJSENS" => Section::ObjectiveSense,
            "OBJNAME" if !rest.is_empty() => return self.name_objective(rest).map(|()| true),
            "OBJNAME" => Section::ObjectiveName,
            "ROWS" | "LAZYCONS" => Section::Rows,
            "COLUMNS" => Section::Columns,
            "RHS" => Section::Rhs,
            "RANGES" => Section::Ranges,
            "BOUNDS" => Section::Bounds,
            "QSECTION" if !rest.is_empty() && self.objective_name != Some(rest) => {
                Section::Triangle(Some(self.constraint(rest)?))
            }
            "QUADOBJ" | "QSECTION" => Section::Triangle(None),
            "QMATRIX" => Section::Matrix,
            "QCMATRIX" => Section::RowMatrix(self.constraint(rest)?),
            "ENDATA" => Section::End,
            _ if self.section == Section::ObjectiveSense
                || (self.section == Section::ObjectiveName && self.objective_name.is_none()) =>
            {
                return Ok(false);
            }
            _ if self.section != Section::Name && !rest.is_empty() => return Ok(false),
            _ => return Err(format!("unknown or unsupported section {}", quoted(word))),
        };
        if let Some(name) =
            self.objective_name.filter(|name| section == Section::End && !self.rows.contains_key(name))
        {
            return Err(format!("OBJNAME names the unknown row {}", quoted(name)));
        }
        if !matches!(self.section, Section::Triangle(_))
            && self.hessian_places.iter().any(|&(i, j)| !self.hessian_places.contains(&(j, i)))
        {
            return Err("the matrix above is not symmetric; only QUADOBJ lists one triangle".into());
        }
        self.hessian_places.clear();
        self.section = section;
        Ok(true)
    }

    /// The number of a row that is to get quadratic terms.
    fn constraint(&mut self, name: &str) -> Parsed<usize> {
        let row = declared_row(&mut self.rows, name)?;
        let refusal = || format!("this section needs a constraint, and {} is an N row", quoted(name));
        row.bounds().map(|_| row.number).ok_or_else(refusal)
    }

    fn sense(&mut self, word: &str) -> Parsed<()> {
        self.draft.sense = match word.to_ascii_uppercase().as_str() {
            "MIN" | "MINIMIZE" | "MINIMISE" => Sense::Minimize,
            "MAX" | "MAXIMIZE" | "MAXIMISE" => Sense::Maximize,
            _ => return Err(format!("expected MIN or MAX, found {}", quoted(word))),
        };
        Ok(())
    }

    fn name_objective(&mut self, name: &'a str) -> Parsed<()> {
        match self.objective_name.replace(name) {
            Some(earlier) if earlier != name => Err("OBJNAME must come once, before ROWS".into()),
            _ => Ok(()),
        }
    }

    fn row(&mut self, kind: &str, name: &'a str) -> Parsed<()> {
        let kind = match kind {
            "N" | "n" if *self.objective_name.get_or_insert(name) == name => Kind::Objective,
            "N" | "n" => Kind::Dropped,
            _ if self.objective_name == Some(name) && !self.rows.contains_key(name) => {
                return Err("the objective row must have type N".into());
            }
            "E" | "e" => Kind::Equal,
            "L" | "l" => Kind::AtMost,
            "G" | "g" => Kind::AtLeast,
            _ => return Err(format!("unknown row type {}", quoted(kind))),
        };
        let row = Row { kind, number: self.draft.rows.len(), rhs: None, range: None, last_column: None };
        self.draft.rows.extend(row.bounds().map(|(bounds, constants)| draft::Row {
            name: name.into(),
            bounds,
            constants,
        }));
        self.rows
            .insert(name, row)
            .map_or(Ok(()), |_| Err(format!("the row {} is declared twice", quoted(name))))
    }

    fn column(&mut self, fields: &[&'a str]) -> Parsed<()> {
        let (column, pairs) = match (fields, self.latest_column) {
            ([_, marker, kind], _) if marker.eq_ignore_ascii_case("'MARKER'") => {
                self.among_integers = match kind.to_ascii_uppercase().as_str() {
                    "'INTORG'" => true,
                    "'INTEND'" => false,
                    _ => return Err(format!("unsupported marker {}", quoted(kind))),
                };
                return Ok(());
            }
            (_, Some(latest)) if self.layout == Layout::Fixed && fields.len().is_multiple_of(2) => {
                (latest, fields)
            }
            _ => (self.draft.column(fields[0])?, &fields[1..]),
        };
        if self.places.is_none() && column + 1 < self.draft.columns.len() {
            self.places = Some(self.draft.matrix.iter().map(|&(i, j, _)| (i as usize, j as usize)).collect());
        }
        self.latest_column = Some(column);
        if self.among_integers {
            allow_integer(self.draft.columns[column].name, self.relax)?;
            self.binaries.insert(column);
        }
        for [name, value] in named_values(pairs)? {
            let (row, value) = (declared_row(&mut self.rows, name)?, finite(value)?);
            // SCIP writes a zero for each product that a column has in a row.
            if value == 0.0 {
                continue;
            }
            let is_repeated = match row.kind {
                Kind::Objective => !self.costed.insert(column),
                Kind::Dropped => false,
                _ => self.places.as_mut().is_some_and(|places| !places.insert((row.number, column))),
            };
            if row.last_column.replace(column) == Some(column) || is_repeated {
                return Err(format!("this column has a repeated entry in the row {}", quoted(name)));
            }
            match row.kind {
                Kind::Objective => self.draft.add_term(None, column, value),
                Kind::Dropped => {}
                _ => self.draft.add_term(Some(row.number), column, value),
            }
        }
        Ok(())
    }

    fn row_values(&mut self, fields: &[&'a str]) -> Parsed<()> {
        let (set, pairs) = fields.split_at(fields.len() % 2);
        let pairs = named_values(pairs)?;
        let sets = if self.section == Section::Rhs { &mut self.right_sides } else { &mut self.ranges };
        for [name, word] in pairs {
            let row = declared_row(&mut self.rows, name)?;
            if !sets.admit(set.first().copied(), self.line_number, &[(name, false)]) {
                parse_bound(word)?;
                continue;
            }
            let slot = if self.section == Section::Rhs { &mut row.rhs } else { &mut row.range };
            if slot.replace(parse_bound(word)?).is_some_and(|old| !self.is_core || *slot != Some(old)) {
                return Err(format!("the row {} has a repeated entry in this section", quoted(name)));
            }
            if let Some((bounds, constants)) = row.bounds() {
                allow_bounds(bounds.0, bounds.1)?;
                let own = &mut self.draft.rows[row.number];
                (own.bounds, own.constants) = (bounds, constants);
            } else if row.kind == Kind::Objective && self.section == Section::Rhs {
                self.draft.constants = vec![-finite(word)?];
            }
        }
        Ok(())
    }

    fn bound(&mut self, kind: &str, fields: &[&'a str]) -> Parsed<()> {
        let kind = kind.to_ascii_uppercase();
        let needs_value = match kind.as_str() {
            "LO" | "UP" | "FX" | "LI" | "UI" => true,
            "FR" | "MI" | "PL" | "BV" => false,
            _ => return Err(format!("unknown or unsupported bound type {}", quoted(&kind))),
        };
        let (set, name, value) = match (needs_value, fields) {
            (true, &[name, value]) => (None, name, parse_bound(value)?),
            (true, &[set, name, value]) => (Some(set), name, parse_bound(value)?),
            (false, &[name]) => (None, name, 0.0),
            (false, &[name, ignored])
                if self.draft.declared_column(ignored).is_err() && parse_bound(ignored).is_ok() =>
            {
                (None, name, 0.0)
            }
            (false, &[set, name]) => (Some(set), name, 0.0),
            (false, &[set, name, ignored]) => (Some(set), name, parse_bound(ignored)?),
            _ => {
                return Err(format!(
                    "expected a column{} after {kind}",
                    if needs_value { " and a number" } else { "" }
                ));
            }
        };
        let number = self.draft.declared_column(name)?;
        let sides: &[_] = match kind.as_str() {
            "LO" | "LI" | "MI" => &[(name, false)],
            "UP" | "UI" | "PL" => &[(name, true)],
            _ => &[(name, false), (name, true)],
        };
        if !self.bounds.admit(set, self.line_number, sides) {
            return Ok(());
        }
        self.binaries.remove(&number);
        let column = &mut self.draft.columns[number];
        if matches!(kind.as_str(), "BV" | "LI" | "UI") {
            allow_integer(name, self.relax)?;
        }
        match kind.as_str() {
            "LO" | "LI" => column.lower = Some(value),
            "UP" | "UI" => {
                (column.lower, column.upper) =
                    (column.lower.or((value < 0.0).then_some(f64::NEG_INFINITY)), value)
            }
            "FX" => (column.lower, column.upper) = (Some(value), value),
            "FR" => (column.lower, column.upper) = (Some(f64::NEG_INFINITY), f64::INFINITY),
            "MI" => column.lower = Some(f64::NEG_INFINITY),
            "PL" => column.upper = f64::INFINITY,
            _ => (column.lower, column.upper) = (Some(0.0), 1.0),
        }
        allow_bounds(column.lower.unwrap_or(0.0), column.upper)
    }

    fn quadratic(&mut self, name: &str, fields: &[&'a str]) -> Parsed<()> {
        let (i, is_triangle) =
            (self.draft.declared_column(name)?, matches!(self.section, Section::Triangle(_)));
        for [other, value] in named_values(fields)? {
            let (j, value) = (self.draft.declared_column(other)?, finite(value)?);
            let is_new = self.hessian_places.insert(if is_triangle { (i.min(j), i.max(j)) } else { (i, j) });
            // A row's entries add up, since SCIP writes them term by term.
            if !is_new && !matches!(self.section, Section::RowMatrix(_)) {
                let hint = if is_triangle { "; QUADOBJ lists one triangle, and QMATRIX both" } else { "" };
                return Err(format!("repeated entry for {} and {}{hint}", quoted(name), quoted(other)));
            }
            let (row, divisor) = match self.section {
                Section::RowMatrix(row) => (Some(row), 1.0),
                Section::Triangle(row) => (row, if i == j { 2.0 } else { 1.0 }),
                _ => (None, 2.0),
            };
            self.draft.add_product(row, (i, j), value, divisor)?;
        }
        Ok(())
    }
}

fn named_values<'f, 'a>(fields: &'f [&'a str]) -> Parsed<&'f [[&'a str; 2]]> {
    match fields.as_chunks() {
        (pairs @ ([_] | [_, _]), []) => Ok(pairs),
        _ => Err("expected one or two pairs of a name and a number; a field is missing or extra".into()),
    }
}

fn declared_row<'r>(rows: &'r mut FxHashMap<&str, Row>, name: &str) -> Parsed<&'r mut Row> {
    rows.get_mut(name).ok_or_else(|| format!("unknown row {}", quoted(name)))
}

impl Row {
    /// Its bounds and its constants; `None` unless it is a constraint. The far end of a range is a sum that may round, so a
    /// range bounds the row less its right-hand side.
    fn bounds(&self) -> Option<((f64, f64), Vec<f64>)> {
        let (rhs, width) = (self.rhs.unwrap_or(0.0), self.range.map_or(f64::INFINITY, f64::abs));
        let is_below = match (self.kind, self.range) {
            (Kind::Objective | Kind::Dropped, _) => return None,
            (Kind::Equal, None) => return Some(((rhs, rhs), Vec::new())),
            (Kind::Equal, Some(range)) => range < 0.0,
            (kind, _) => kind == Kind::AtMost,
        };
        let (near, far, constants) = match (rhs.is_finite(), width.is_finite()) {
            (true, true) => (0.0, width, vec![-rhs]),
            (_, false) => (rhs, width, Vec::new()),
            (false, true) => (rhs, if is_below { -rhs } else { rhs }, Vec::new()),
        };
        Some((if is_below { (-far, near) } else { (near, far) }, constants))
    }
}
