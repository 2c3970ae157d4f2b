//! Lists of items under small whole keys, all in one allocation.

pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    /// A counting sort, which keeps the order of the items under each key.
    pub(crate) fn new(keys: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0_u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (2..keys + 2).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![T::default(); starts[keys + 1] as usize];
        pairs.for_each(|(key, item)| {
            items[starts[key + 1] as usize] = item;
            starts[key + 1] += 1;
        });
        Self { starts, items }
    }

    #[inline]
    pub(crate) fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }

    #[inline]
    pub(crate) fn of_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }

    /// How many items there are.
    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    /// Where each key's items start, with their end; and the items.
    pub(crate) fn into_parts(mut self) -> (Vec<u32>, Vec<T>) {
        self.starts.pop();
        (self.starts, self.items)
    }

    /// All the items, by key.
    pub(crate) fn into_items(self) -> Vec<T> {
        self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_order_under_each_key() {
        let groups = Groups::new(3, [(2, 'a'), (0, 'b'), (2, 'c')].into_iter());
        assert_eq!([groups.of(0), groups.of(1), groups.of(2)], [&['b'][..], &[], &['a', 'c']]);
    }
}
