//! Prints the public items in the rustdoc JSON file that the first argument names, one to a line.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;

/// Traits that the compiler implements of itself, and that karush does not promise.
const UNPROMISED: [&str; 4] = ["Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq"];

fn main() -> Result<(), Box<dyn Error>> {
    let json = std::env::args().nth(1).ok_or("usage: interface RUSTDOC.json")?;
    let interface = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let items = Vec::from_iter(interface.items().map(|item| (item, item.to_string())));
    let is_of_trait = |line: &str| line.starts_with("impl") && line.contains(" for ");
    let of_traits: HashSet<_> =
        items.iter().filter(|(_, line)| is_of_trait(line)).map(|(item, _)| item.id()).collect();
    // The line of a trait's implementation stands for its methods and types.
    let kept = items.iter().filter(|(item, line)| {
        !item.parent_id().is_some_and(|parent| of_traits.contains(&parent))
            && !UNPROMISED.iter().any(|name| line.contains(&format!("{name} for ")))
    });
    // The prelude lists its items again, under other names.
    let lines = BTreeSet::from_iter(kept.map(|(_, line)| line));
    lines.iter().for_each(|line| println!("{line}"));
    Ok(())
}
