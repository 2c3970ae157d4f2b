//! Short names for the variables that a dual adds to the multipliers.

use crate::model::{Model, Problem};
use std::collections::HashMap;

/// Names each variable by its letter, with a number if that is shared or means something else. `eliminated` variables come
/// last, since only the steps show them.
pub(super) fn assign(primal: &Model, dual: &mut Problem, [kept, eliminated]: [Vec<(usize, char)>; 2]) {
    if kept.is_empty() && eliminated.is_empty() {
        return;
    }
    let mut taken = primal.names(usize::MAX);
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
