//! The words of an LP file, and which of them open a section.

use std::collections::VecDeque;

use crate::model::Sense;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    Objective(Sense),
    Constraints,
    Bounds,
    Integers,
    Binaries,
    Unsupported,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    /// A run of `<`, `>` and `=`.
    Relation,
    /// One of `+-*^/:[]`.
    Symbol,
    EndOfText,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) line: usize,
}

/// The section that a word opens, in either case.
pub(super) fn keyword(word: &str) -> Option<Section> {
    Some(match word.to_ascii_lowercase().as_str() {
        "min" | "minimize" | "minimise" | "minimum" => Section::Objective(Sense::Minimize),
        "max" | "maximize" | "maximise" | "maximum" => Section::Objective(Sense::Maximize),
        "st" | "st." | "s.t." | "subject" | "such" => Section::Constraints,
        "bound" | "bounds" => Section::Bounds,
        "gen" | "general" | "generals" | "integer" | "integers" => Section::Integers,
        "bin" | "binary" | "binaries" => Section::Binaries,
        "semi" | "semis" | "sos" => Section::Unsupported,
        "end" => Section::End,
        _ => return None,
    })
}

/// Whether a name, though CPLEX might take it, is more likely arithmetic or another format's syntax:
/// `2(x + y)`, `x/2`, `x²`, or a closing `;`.
pub(super) fn is_arithmetic(name: &str) -> bool {
    let is_unbalanced = name.starts_with('(') || name.matches('(').count() != name.matches(')').count();
    let divides = name.rsplit_once('/').is_some_and(|(_, divisor)| divisor.parse::<f64>().is_ok());
    is_unbalanced || divides || name.ends_with([';', ',', '²', '³'])
}

/// An operator as a word processor sets it, if a name holds one. `x−y` would otherwise be a variable of its own.
pub(super) fn typeset_operator(name: &str) -> Option<char> {
    name.chars().find(|&c| !c.is_ascii() && "‐‑‒–—―−±·×÷⋅∗∙∕⁄≤≥≦≧⩽⩾≠＋－＊／＜＞＝".contains(c))
}

pub(super) fn is_infinity(word: &str) -> bool {
    word.eq_ignore_ascii_case("inf") || word.eq_ignore_ascii_case("infinity")
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
    line: usize,
    ahead: VecDeque<Token<'a>>,
    /// The line of the token last taken.
    pub(super) last_line: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text.trim_end(), line: 1, ahead: VecDeque::new(), last_line: 0 }
    }

    /// The token `distance` places after the next.
    pub(super) fn peek(&mut self, distance: usize) -> Token<'a> {
        while self.ahead.len() <= distance {
            let token = self.scan();
            self.ahead.push_back(token);
        }
        self.ahead[distance]
    }

    pub(super) fn take(&mut self) -> Token<'a> {
        let token = self.ahead.pop_front().unwrap_or_else(|| self.scan());
        self.last_line = token.line;
        token
    }

    /// Takes the next token if it is this text, in either case.
    pub(super) fn skip(&mut self, text: &str) -> bool {
        let matches = self.peek(0).text.eq_ignore_ascii_case(text);
        if matches {
            self.take();
        }
        matches
    }

    /// Whether the next two tokens are a keyword, which they are wherever they stand: no two names follow each other.
    fn has_keyword_of_two_words(&mut self) -> bool {
        let (first, second) = (self.peek(0), self.peek(1));
        let are =
            |(a, b): (&str, &str)| first.text.eq_ignore_ascii_case(a) && second.text.eq_ignore_ascii_case(b);
        first.line == second.line
            && [("subject", "to"), ("such", "that"), ("lazy", "constraints")].into_iter().any(are)
    }

    /// The section that the next token opens, where a variable could stand too. One word does so only at the start of a line.
    pub(super) fn section(&mut self) -> Option<Section> {
        let starts_line = self.peek(0).line != self.last_line;
        if starts_line || self.has_keyword_of_two_words() { self.section_anywhere() } else { None }
    }

    /// The same anywhere in a line, but not where the word is plainly a name, as in `gen <= 5` or `end: x >= 1`.
    pub(super) fn section_anywhere(&mut self) -> Option<Section> {
        if self.has_keyword_of_two_words() {
            return Some(Section::Constraints);
        }
        let (word, next) = (self.peek(0), self.peek(1));
        let section = keyword(word.text)?;
        let continues = next.line == word.line && next.kind != Kind::EndOfText;
        let is_name =
            next.kind == Kind::Relation || next.text == ":" || next.text.eq_ignore_ascii_case("free");
        let may_continue = matches!(
            section,
            Section::Objective(_) | Section::Constraints | Section::Bounds | Section::Unsupported
        );
        (!continues || !is_name && (may_continue || next.kind == Kind::Name)).then_some(section)
    }

    fn scan(&mut self) -> Token<'a> {
        loop {
            let trimmed = self.rest.trim_start();
            self.line += self.rest[..self.rest.len() - trimmed.len()].matches('\n').count();
            self.rest = trimmed;
            if !trimmed.starts_with('\\') {
                break;
            }
            self.rest = trimmed.find('\n').map_or("", |end| &trimmed[end..]);
        }
        let run = |accepts: fn(char) -> bool| self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len());
        let (kind, length) = match self.rest.chars().next() {
            None => (Kind::EndOfText, 0),
            Some('0'..='9' | '.') => (Kind::Number, number_length(self.rest)),
            Some('<' | '>' | '=') => (Kind::Relation, run(|c| matches!(c, '<' | '>' | '='))),
            Some('+' | '-' | '*' | '^' | '/' | ':' | '[' | ']') => (Kind::Symbol, 1),
            Some(_) => (Kind::Name, name_length(self.rest)),
        };
        let text;
        (text, self.rest) = self.rest.split_at(length);
        Token { kind: if is_infinity(text) { Kind::Number } else { kind }, text, line: self.line }
    }
}

/// Commas and further points count too, so that `12,5` is one bad number and not 12 times `,5`.
fn number_length(text: &str) -> usize {
    let digits = |from: usize| {
        from + text[from..].bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')).count()
    };
    let end = digits(0);
    match text.as_bytes()[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        _ => end,
    }
}

/// A name may hold brackets that it opens itself, as Gurobi's `x[1,2]` does.
fn name_length(text: &str) -> usize {
    let mut depth = 0_usize;
    let ends = |c: char| match c {
        '[' => {
            depth += 1;
            false
        }
        ']' => depth.checked_sub(1).map(|shallower| depth = shallower).is_none(),
        _ => c.is_whitespace() || "+-*^:<>=\\".contains(c),
    };
    text.find(ends).unwrap_or(text.len())
}
