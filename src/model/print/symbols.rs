//! One symbol for one thing. Two things under one name would read as one, and a printed sum could then be false.

use std::collections::{HashMap, HashSet};

use super::Printer;
use crate::model::expr::{Entries, Expr, Op, Selection, Shape};
use crate::model::{Model, Problem};

/// The name, or if that is taken the first of `name#2`, `name#3`, … that is not; which is then taken.
fn claim(taken: &mut HashSet<String>, name: &str, first_number: usize) -> String {
    let mut numbered =
        (first_number..).map(|number| if number == 1 { name.into() } else { format!("{name}#{number}") });
    let free = numbered.find(|free| !taken.contains(free)).expect("the numbers never run out");
    taken.insert(free.clone());
    free
}

impl Model {
    /// The names of its variables, its parameters and so many constraints, and of the data in those and in the objective.
    pub(crate) fn names(&self, constraints: usize) -> HashSet<String> {
        let blocks = || self.variables.iter().chain(self.constraints.iter().take(constraints));
        let mut names = HashSet::from_iter(blocks().map(|block| block.name.text.clone()));
        names.extend(self.parameters.iter().map(|parameter| parameter.name.clone()));
        names.extend(self.features.iter().map(|feature| feature.name.clone()));
        let parts =
            blocks().flat_map(|block| [Some(&block.body), block.bounds.lower(), block.bounds.upper()]);
        for node in parts.flatten().chain([&self.objective]).flat_map(|expr| expr.nodes_where(|_| true)) {
            if let Op::Constant(constant) = node.op() {
                names.extend(constant.name.as_deref().map(str::to_owned));
            }
        }
        names
    }
}

impl Problem {
    /// The same problem, with a number after each name that an earlier variable, parameter or constraint has.
    pub(crate) fn with_distinct_names(&self) -> Self {
        let mut problem = self.clone();
        let model = problem.edit();
        let names = (model.variables.iter_mut().map(|block| &mut block.name.text))
            .chain(model.features.iter_mut().map(|feature| &mut feature.name))
            .chain(model.parameters.iter_mut().map(|parameter| &mut parameter.name))
            .chain(model.constraints.iter_mut().map(|block| &mut block.name.text));
        let (mut taken, mut uses) = (HashSet::new(), HashMap::new());
        for name in names {
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            *name = claim(&mut taken, name, *count);
        }
        problem
    }
}

impl Printer<'_> {
    /// The letter for a piece of data, which is given out and explained on first use.
    pub(super) fn letter(&mut self, node: &Expr, choices: &str, meaning: &str) -> String {
        if let Some(letter) = self.letters.get(&node.serial()) {
            return letter.clone();
        }
        let letter = self.new_letter(choices, meaning);
        self.letters.insert(node.serial(), letter.clone());
        letter
    }

    fn new_letter(&mut self, choices: &str, meaning: &str) -> String {
        let numbered = (1..).flat_map(|round| {
            choices.chars().map(move |c| if round == 1 { c.into() } else { format!("{c}{round}") })
        });
        let mut unused = numbered.filter(|letter: &String| !self.taken.contains(letter));
        let letter = unused.next().expect("the numbers never run out");
        self.taken.insert(letter.clone());
        self.legend.push(format!("{letter} is {meaning}"));
        letter
    }

    /// `I`, unless something else has that name.
    pub(super) fn identity(&mut self) -> String {
        self.has_identity = true;
        if self.taken.contains("I") { "Diag(1)" } else { "I" }.to_owned()
    }

    /// A constant's name, with a number after it if a variable, a parameter or other data have that name too.
    pub(super) fn constant_name(&mut self, name: &str, entries: &Entries) -> String {
        let model = self.model;
        let mut namesakes = self.constants.iter().filter(|(given, ..)| given == name).peekable();
        let is_shared = namesakes.peek().is_some()
            || model.variables.iter().any(|block| block.name.text == name)
            || model.parameters.iter().any(|parameter| parameter.name == name);
        if let Some((.., shown)) = namesakes.find(|(_, other, _)| other == entries) {
            return shown.clone();
        }
        let shown = if is_shared { claim(&mut self.taken, name, 2) } else { name.to_owned() };
        self.constants.push((name.to_owned(), entries.clone(), shown.clone()));
        shown
    }

    /// A function's name, with a number after it if another function has that name too.
    pub(super) fn function_name(&mut self, (name, address): (&str, usize)) -> String {
        let namesakes = self.functions.entry(name.to_owned()).or_default();
        if !namesakes.contains(&address) {
            namesakes.push(address);
        }
        match namesakes.iter().take_while(|&&other| other != address).count() {
            0 => name.to_owned(),
            earlier => format!("{name}#{}", earlier + 1),
        }
    }

    /// What stands between brackets for these entries: the indices, or a letter for a long list of them.
    pub(super) fn indices(&mut self, selection: &Selection, shape: Shape) -> String {
        if let Some(text) = selection.spelt_out(shape) {
            return text;
        }
        if let Some((_, letter)) = self.lists.iter().find(|(other, _)| other == selection) {
            return letter.clone();
        }
        let letter = self.new_letter(
            if self.has_identity { "JK" } else { "IJ" },
            &format!("a list of {} indices", selection.len()),
        );
        self.lists.push((selection.clone(), letter.clone()));
        letter
    }
}
