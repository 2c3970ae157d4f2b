//! Reads CPLEX LP. Columns are numbered in the order in which they first appear.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::tokens::{Kind, Section, Tokens, is_arithmetic, keyword, typeset_operator};
use super::write::CONSTANT_NOTE;
use crate::error::{Error, Result};
use crate::format::draft::{Draft, Row, allow_bounds, allow_integer};
use crate::format::number::{Parsed, finite, parse_bound, quoted};
use crate::format::text::legible;

pub(in crate::format) fn read(text: &str, relax: bool) -> Result<Draft<'_>> {
    let mut reader = Reader {
        tokens: Tokens::new(text),
        draft: Draft::default(),
        row_names: FxHashSet::default(),
        folded_names: None,
        relax,
    };
    reader.file().map_err(|cause| Error::parse(reader.tokens.last_line.max(1), cause))?;
    if let Some(name) = text.strip_prefix(CONSTANT_NOTE).and_then(|rest| rest.split_whitespace().next()) {
        reader.draft.take_as_constant(name);
    }
    Ok(reader.draft)
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    draft: Draft<'a>,
    row_names: FxHashSet<&'a str>,
    /// The variables of the objective and the rows in lower case, once they are needed.
    folded_names: Option<FxHashSet<String>>,
    relax: bool,
}

/// Narrows `(lower, upper)` by `body relation value`.
fn narrow((lower, upper): (f64, f64), relation: Ordering, value: f64) -> (f64, f64) {
    (if relation.is_lt() { lower } else { value }, if relation.is_gt() { upper } else { value })
}

impl<'a> Reader<'a> {
    fn file(&mut self) -> Parsed<()> {
        let Some(Section::Objective(sense)) = self.tokens.section() else {
            return self.unexpected("Minimize or Maximize");
        };
        self.tokens.take();
        self.draft.sense = sense;
        self.label();
        self.draft.constants = self.expression(None)?;
        loop {
            let Some(section) = self.section() else {
                return self.unexpected("`+`, `-` or a section such as Subject To");
            };
            let word = self.tokens.take().text.to_ascii_lowercase();
            match word.as_str() {
                "subject" if !self.tokens.skip("to") => return self.unexpected("Subject To"),
                "such" if !self.tokens.skip("that") => return self.unexpected("Such That"),
                "semi" if self.tokens.skip("-") && !self.tokens.skip("continuous") => {
                    return self.unexpected("Semi-Continuous");
                }
                "lazy" => self.finish_lazy_heading(),
                _ => {}
            }
            if section == Section::End {
                return if self.tokens.peek(0).kind == Kind::EndOfText {
                    Ok(())
                } else {
                    self.unexpected("nothing after End")
                };
            }
            while self.section().is_none() {
                match section {
                    _ if self.tokens.peek(0).kind == Kind::EndOfText => return self.unexpected("End"),
                    Section::Constraints => self.constraint()?,
                    Section::Bounds => self.bound()?,
                    Section::Integers | Section::Binaries => self.integer(section == Section::Binaries)?,
                    _ => return Err(format!("the section {} is not supported here", quoted(&word))),
                }
            }
        }
    }

    /// The section that opens after a whole objective, row or bound. In the middle of a line a known variable opens none, and nor does
    /// a word that would leave its list of variables empty: in `x <= 2 bin` it is more likely a factor.
    fn section(&mut self) -> Option<Section> {
        self.tokens.section().or_else(|| {
            let (section, word) = (self.tokens.section_anywhere()?, self.tokens.peek(0));
            let is_empty_list =
                matches!(section, Section::Integers | Section::Binaries | Section::Unsupported)
                    && (self.tokens.peek(1).line != word.line);
            (!is_empty_list && self.draft.declared_column(word.text).is_err()).then_some(section)
        })
    }

    /// Lazy constraints are constraints. Gurobi ends their heading with a number that says how lazy.
    fn finish_lazy_heading(&mut self) {
        let (line, level) = (self.tokens.take().line, self.tokens.peek(0));
        if level.kind == Kind::Number && level.line == line && self.tokens.peek(1).line > line {
            self.tokens.take();
        }
    }

    /// Takes the next token, so that the error is on its line.
    fn unexpected<T>(&mut self, expected: &str) -> Parsed<T> {
        let token = self.tokens.take();
        Err(match token.kind {
            _ if let Some(operator) = typeset_operator(token.text) => {
                format!(
                    "{} has a typeset `{operator}`; LP format takes only `+ - * / < > =`",
                    quoted(token.text)
                )
            }
            Kind::EndOfText => "the file ends without End, so it may be truncated".into(),
            _ => format!("expected {expected}, found {}", quoted(token.text)),
        })
    }

    fn label(&mut self) -> Option<&'a str> {
        let is_label =
            matches!(self.tokens.peek(0).kind, Kind::Name | Kind::Number) && self.tokens.peek(1).text == ":";
        is_label.then(|| (self.tokens.take().text, self.tokens.take()).0)
    }

    /// The product of any signs that come next.
    fn sign(&mut self) -> Option<f64> {
        let mut sign = None;
        while matches!(self.tokens.peek(0).text, "+" | "-") {
            sign = Some(sign.unwrap_or(1.0) * if self.tokens.take().text == "-" { -1.0 } else { 1.0 });
        }
        sign
    }

    fn number(&mut self, parse: fn(&str) -> Parsed<f64>) -> Parsed<f64> {
        let sign = self.sign().unwrap_or(1.0);
        if self.tokens.peek(0).kind == Kind::Number {
            Ok(sign * parse(self.tokens.take().text)?)
        } else {
            self.unexpected("a number")
        }
    }

    fn variable(&mut self) -> Parsed<usize> {
        let token = self.tokens.peek(0);
        if token.kind != Kind::Name
            || token.text.eq_ignore_ascii_case("nan")
            || typeset_operator(token.text).is_some()
        {
            return self.unexpected("a number or a variable");
        }
        if is_arithmetic(token.text) {
            return self.unexpected("a variable's name; LP format has no parentheses, division or `;`, and writes a square as `[ x^2 ]`");
        }
        self.draft.column(self.tokens.take().text)
    }

    fn relation(&mut self) -> Parsed<Ordering> {
        let relation = match self.tokens.peek(0).text {
            "<" | "<=" | "=<" => Ordering::Less,
            ">" | ">=" | "=>" => Ordering::Greater,
            "=" | "==" => Ordering::Equal,
            _ => return self.unexpected("an operator: `+`, `-`, `<=`, `>=` or `=`"),
        };
        self.tokens.take();
        Ok(relation)
    }

    /// Reads terms into a row, or into the objective. Returns the constants among them.
    fn expression(&mut self, row: Option<usize>) -> Parsed<Vec<f64>> {
        let (mut constants, mut is_first) = (Vec::new(), true);
        loop {
            let is_empty = self.tokens.section().is_some() || self.tokens.peek(0).kind == Kind::Relation;
            let Some(mut value) = self.sign().or((std::mem::take(&mut is_first) && !is_empty).then_some(1.0))
            else {
                return Ok(constants);
            };
            if self.tokens.skip("[") {
                self.bracket(row, value)?;
                continue;
            }
            if self.tokens.peek(0).kind == Kind::Number {
                value *= self.number(finite)?;
                if !self.tokens.skip("*")
                    && (self.tokens.peek(0).kind != Kind::Name || self.tokens.section().is_some())
                {
                    constants.push(value);
                    continue;
                }
            }
            let column = self.variable()?;
            self.draft.add_term(row, column, value);
        }
    }

    /// The quadratic terms after `[`, and any divisor after `]`.
    fn bracket(&mut self, row: Option<usize>, sign: f64) -> Parsed<()> {
        let mut terms = Vec::new();
        while !self.tokens.skip("]") {
            let Some(mut value) = self.sign().or(terms.is_empty().then_some(1.0)) else {
                return self.unexpected("`+`, `-` or `]`");
            };
            if self.tokens.peek(0).kind == Kind::Number {
                value *= self.number(finite)?;
                self.tokens.skip("*");
            }
            let first = self.variable()?;
            let second = match self.tokens.take().text {
                "*" => self.variable()?,
                "^" if self.number(finite)? == 2.0 => first,
                _ => return Err("expected a quadratic term before `]`: `x * y` or `x ^ 2`".into()),
            };
            terms.push((first, second, value));
        }
        let divisor = if self.tokens.skip("/") { self.number(finite)? } else { 1.0 };
        if divisor == 0.0 {
            return Err("the quadratic terms are divided by zero".into());
        }
        terms
            .into_iter()
            .try_for_each(|(i, j, value)| self.draft.add_product(row, (i, j), sign * value, divisor))
    }

    /// The bounds that a leading `value relation` sets, if there is one.
    fn leading_bound(&mut self) -> Parsed<Option<(Ordering, f64)>> {
        let signs = usize::from(matches!(self.tokens.peek(0).text, "+" | "-"));
        if self.tokens.peek(signs).kind != Kind::Number || self.tokens.peek(signs + 1).kind != Kind::Relation
        {
            return Ok(None);
        }
        let value = self.number(parse_bound)?;
        Ok(Some((self.relation()?.reverse(), value)))
    }

    /// Applies the relations on either side of a body that has just been read.
    fn bounds(&mut self, mut bounds: (f64, f64), leading: Option<(Ordering, f64)>) -> Parsed<(f64, f64)> {
        if let Some((relation, value)) = leading {
            bounds = narrow(bounds, relation, value);
        }
        if leading.is_none() || self.tokens.peek(0).kind == Kind::Relation {
            let relation = self.relation()?;
            if leading.is_some_and(|(first, _)| first.is_eq() || first != relation.reverse()) {
                return Err("the two relations must both be `<=` or both be `>=`".into());
            }
            bounds = narrow(bounds, relation, self.number(parse_bound)?);
        }
        allow_bounds(bounds.0, bounds.1).map(|()| bounds)
    }

    fn constraint(&mut self) -> Parsed<()> {
        let (row, label) = (self.draft.rows.len(), self.label().map(legible).transpose()?);
        if let Some(name) =
            label.filter(|name| keyword(name).is_some() && self.tokens.peek(0).line > self.tokens.last_line)
        {
            return Err(format!("the section {} takes no colon", quoted(name)));
        }
        if let Some(name) = label.filter(|name| !self.row_names.insert(name)) {
            return Err(format!("the row {} is declared twice", quoted(name)));
        }
        let leading = self.leading_bound()?;
        let constants = self.expression(Some(row))?;
        let bounds = self.bounds((f64::NEG_INFINITY, f64::INFINITY), leading)?;
        // Otherwise the rest of `x <= 3 + y` would be read as the start of the next row.
        let next = self.tokens.peek(0);
        if next.line == self.tokens.last_line
            && next.kind != Kind::EndOfText
            && self.tokens.peek(1).text != ":"
            && self.section().is_none()
        {
            return self.unexpected("the end of the row, whose right side is one number");
        }
        let name = label.map_or_else(|| format!("c{}", row + 1), str::to_owned);
        self.draft.rows.push(Row { name, bounds, constants });
        Ok(())
    }

    fn bound(&mut self) -> Parsed<()> {
        let (leading, known) = (self.leading_bound()?, self.draft.columns.len());
        let number = self.variable()?;
        // A variable may first appear here, but hardly one that differs from another only by case, or lists others.
        if number == known {
            let (name, earlier) = (self.draft.columns[number].name, &self.draft.columns[..known]);
            let in_rows = self
                .folded_names
                .get_or_insert_with(|| earlier.iter().map(|column| column.name.to_lowercase()).collect());
            if in_rows.contains(&name.to_lowercase()) {
                return Err(format!("unknown variable {}: names are case-sensitive", quoted(name)));
            }
            if name.to_lowercase().split([',', ';']).all(|part| in_rows.contains(part)) {
                return Err(format!("unknown variable {}: each variable takes its own bound", quoted(name)));
            }
        }
        let old = (self.draft.columns[number].lower.unwrap_or(0.0), self.draft.columns[number].upper);
        let is_free = leading.is_none() && self.tokens.skip("free");
        // CBC writes an upper bound alone as that bound and then `Free`.
        let (lower, upper) = if is_free { (f64::NEG_INFINITY, old.1) } else { self.bounds(old, leading)? };
        (self.draft.columns[number].lower, self.draft.columns[number].upper) = (Some(lower), upper);
        Ok(())
    }

    fn integer(&mut self, is_binary: bool) -> Parsed<()> {
        let number = self.variable()?;
        let column = &mut self.draft.columns[number];
        if is_binary {
            (column.lower, column.upper) = (column.lower.map(|lower| lower.max(0.0)), column.upper.min(1.0));
        }
        allow_integer(column.name, self.relax)
    }
}
