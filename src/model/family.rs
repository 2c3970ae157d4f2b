//! Constraints that share a name and differ by an index, like `balance[p,t]`.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Index;

use super::{Constraint, Problem, Relation};

/// An index of a family: a whole number, a string, or a tuple of up to four of these.
pub trait FamilyKey: Clone + Eq + Hash {
    /// What stands between the brackets of the member's name.
    fn label(&self) -> String;
}

macro_rules! simple_keys {
    ($($key:ty),+) => {$(
        impl FamilyKey for $key {
            fn label(&self) -> String {
                self.to_string()
            }
        }
    )+};
}
simple_keys!(usize, u32, u64, i32, i64, char, &str, String);

macro_rules! tuple_keys {
    ($(($($part:ident $index:tt),+)),+) => {$(
        impl<$($part: FamilyKey),+> FamilyKey for ($($part,)+) {
            fn label(&self) -> String {
                [$(self.$index.label()),+].join(",")
            }
        }
    )+};
}
tuple_keys!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));

/// The members of a family of constraints, by key.
#[derive(Clone, Debug)]
pub struct Family<K> {
    members: Vec<(K, Constraint)>,
    positions: HashMap<K, usize>,
}

impl<K: FamilyKey> Family<K> {
    /// The member with this key; the last one, if the key was repeated.
    pub fn get(&self, key: K) -> Option<Constraint> {
        self.positions.get(&key).map(|&position| self.members[position].1)
    }

    /// The members in the order in which they were added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, Constraint)> {
        self.members.iter().map(|(key, member)| (key, *member))
    }
}

/// The member with this key. As a map does, it panics if there is none; [`get`](Family::get) does not.
impl<K: FamilyKey> Index<K> for Family<K> {
    type Output = Constraint;

    #[track_caller]
    fn index(&self, key: K) -> &Constraint {
        match self.positions.get(&key) {
            Some(&position) => &self.members[position].1,
            None => panic!("the family has no member [{}]", key.label()),
        }
    }
}

impl Problem {
    /// Adds one constraint for each key, named `name[key]`.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let stock = problem.matrix("stock", 2, 12);
    /// let months = (0..2).flat_map(|p| (1..12).map(move |t| (p, t)));
    /// let growth = problem.constrain_each("growth", months, |(p, t)| {
    ///     constraint!(stock.at((p, t)) <= stock.at((p, t - 1)) + 5.0)
    /// });
    /// assert_eq!(growth.get((1, 7)), problem.find_constraint("growth[1,7]"));
    /// ```
    #[track_caller]
    pub fn constrain_each<K: FamilyKey>(
        &mut self,
        name: impl Into<String>,
        keys: impl IntoIterator<Item = K>,
        mut relation: impl FnMut(K) -> Relation,
    ) -> Family<K> {
        let (name, mut family) = (name.into(), Family { members: Vec::new(), positions: HashMap::new() });
        for key in keys {
            let member = self.constrain(format!("{name}[{}]", key.label()), relation(key.clone()));
            family.positions.insert(key.clone(), family.members.len());
            family.members.push((key, member));
        }
        family
    }
}
