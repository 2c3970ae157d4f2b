//! Short names for the variables that a dual adds to the multipliers.

use std::collections::{HashMap, HashSet};

use crate::model::expr::Op;
use crate::model::{Model, Problem};

/// Names each variable by its letter, with a number if that is shared or means something else. `eliminated` variables come
/// last, since only the steps show them.
pub(super) fn assign(primal: &Model, dual: &mut Problem, [kept, eliminated]: [Vec<(usize, char)>; 2]) {
    if kept.is_empty() && eliminated.is_empty() {
        return;
    }
    let mut taken = names_in(primal);
    taken.extend(dual.model().variables.iter().map(|block| block.name.text.clone()));
    for variables in [kept, eliminated] {
        let mut uses: HashMap<char, (usize, usize)> = HashMap::new();
        variables.iter().for_each(|&(_, letter)| uses.entry(letter).or_default().0 += 1);
        for (index, letter) in variables {
            let (count, last) = uses.get_mut(&letter).expect("it was counted");
            let mut name = letter.to_string();
            while (*count > 1 && name.chars().count() == 1) || !taken.insert(name.clone()) {
                *last += 1;
                name = format!("{letter}{last}");
            }
            dual.edit().variables[index].name.text = name;
        }
    }
}

fn names_in(model: &Model) -> HashSet<String> {
    let mut names = HashSet::from_iter(model.blocks().map(|(_, block, _)| block.name.text.clone()));
    names.extend(model.parameters.iter().map(|parameter| parameter.name.clone()));
    names.extend(model.features.iter().map(|feature| feature.name.clone()));
    let parts = model
        .blocks()
        .flat_map(|(_, block, _)| [Some(&block.body), block.bounds.lower(), block.bounds.upper()]);
    for node in parts.flatten().chain([&model.objective]).flat_map(|expr| expr.nodes_where(|_| true)) {
        if let Op::Constant(constant) = node.op() {
            names.extend(constant.name.as_deref().map(str::to_owned));
        }
    }
    names
}
