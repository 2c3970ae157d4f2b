//! What a file of any format states, and the places of its numbers in the problem.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::format::lp;
use crate::format::number::{finite, quoted};

/// What a file holds, in its own order and signs.
#[derive(Default)]
pub(super) struct Stated {
    pub(super) status: Status,
    pub(super) values: Option<List>,
    pub(super) row_duals: Option<List>,
    pub(super) column_duals: Option<List>,
}

/// A file's status only tells a ray from a point. Nothing else is taken on its word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    Infeasible,
    Unbounded,
    #[default]
    Other,
}

impl Status {
    pub(super) fn named(word: &str) -> Self {
        match &*word.trim().to_lowercase() {
            "infeasible" => Self::Infeasible,
            "unbounded" => Self::Unbounded,
            _ => Self::Other,
        }
    }
}

/// The lines that hold something, trimmed, with their numbers.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// A line's last word, and what comes before it, which may be a name with blanks.
pub(super) fn split_last(line: &str) -> (&str, &str) {
    line.rsplit_once(char::is_whitespace).map_or(("", line), |(rest, last)| (rest.trim_end(), last))
}

pub(super) struct List {
    /// Where it starts.
    line: usize,
    /// Whether its entries have names. If it has no entry and no names, all are missing; with names, all are 0.
    is_named: bool,
    entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) line: usize,
    /// Empty if it has none.
    pub(super) name: String,
    pub(super) value: f64,
    /// Its place in the problem, for use if its name is one that the solver made up.
    pub(super) index: Option<usize>,
}

impl Entry {
    pub(super) fn new(line: usize, name: &str, value: &str) -> Result<Self> {
        let value = finite(value).map_err(|cause| Error::parse(line, cause))?;
        Ok(Self { line, name: name.into(), value, index: None })
    }
}

impl List {
    pub(super) fn new(line: usize, entries: Vec<Entry>) -> Self {
        Self { line, is_named: entries.iter().any(|entry| !entry.name.is_empty()), entries }
    }

    /// A list that leaves out the zeros, and so may be empty.
    pub(super) fn sparse(line: usize, entries: Vec<Entry>) -> Self {
        Self { line, is_named: true, entries }
    }

    /// A number for each of the problem's names, which are those of this kind of thing.
    pub(super) fn arranged(self, names: &[String], kind: &str) -> Result<Vec<f64>> {
        let Self { line, is_named, entries } = self;
        if !is_named && entries.len() != names.len() {
            let cause =
                format!("expected {} numbers, one for each {kind}, found {}", names.len(), entries.len());
            return Err(Error::parse(line, cause));
        }
        // This also serves a problem whose names repeat.
        if !is_named || entries.iter().map(|entry| &entry.name).eq(names) {
            return Ok(entries.iter().map(|entry| entry.value).collect());
        }
        // Writers of free formats turn blanks into underscores, and an LP file has `x(0)` for `x[0]`.
        let spellings: [fn(&str) -> String; 3] =
            [str::to_owned, |name| name.replace(' ', "_"), lp::legal_name];
        let spellings = spellings.map(|spell| LazyCell::new(move || places(names, spell)));
        let mut found: Vec<Option<&Entry>> = vec![None; names.len()];
        for entry in &entries {
            let refuse =
                |fault: &str| Error::parse(entry.line, format!("the {kind} {} {fault}", quoted(&entry.name)));
            let known = spellings.iter().find_map(|places| places.get(&entry.name));
            let place = match known.or_else(|| spellings[0].get(&lp::legal_name(&entry.name))) {
                Some(place) => place.ok_or_else(|| refuse("is one of several with that name"))?,
                None => match entry.index.filter(|&index| index < names.len()) {
                    Some(index) => index,
                    None if entry.name.is_empty() => {
                        return Err(Error::parse(entry.line, "this number has no name, though others have"));
                    }
                    // An LP file that karush writes has one more variable, for the objective's constant.
                    None if entry.name == lp::CONSTANT => continue,
                    None => return Err(refuse("is not in the problem")),
                },
            };
            if let Some(first) = found[place].replace(entry) {
                return Err(refuse(&format!("is repeated, after line {}", first.line)));
            }
        }
        Ok(found.iter().map(|entry| entry.map_or(0.0, |entry| entry.value)).collect())
    }
}

/// The place of each name in this spelling, or `None` if it has several.
fn places(names: &[String], spell: impl Fn(&str) -> String) -> FxHashMap<String, Option<usize>> {
    let mut places = FxHashMap::default();
    for (k, name) in names.iter().enumerate() {
        places.entry(spell(name)).and_modify(|place| *place = None).or_insert(Some(k));
    }
    places
}
