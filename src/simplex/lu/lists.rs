//! Lists that grow and shrink within one allocation.

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    length: u32,
    capacity: u32,
}

/// A list that outgrows its place moves to the end, with space to double.
#[derive(Default)]
pub(super) struct Lists<T> {
    spans: Vec<Span>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Starts again with `count` lists, which hold these items in their order.
    pub(super) fn refill(&mut self, count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        self.spans.clear();
        self.spans.resize(count, Span { start: 0, length: 0, capacity: 0 });
        pairs.clone().for_each(|(list, _)| self.spans[list].capacity += 1);
        let mut total = 0;
        for span in &mut self.spans {
            (span.start, total) = (total, total + span.capacity);
        }
        self.items.resize(total as usize, T::default());
        pairs.for_each(|(list, item)| {
            let span = &mut self.spans[list];
            self.items[(span.start + span.length) as usize] = item;
            span.length += 1;
        });
    }

    /// Adds a list after the others.
    pub(super) fn append(&mut self, items: impl IntoIterator<Item = T>) {
        let start = self.items.len() as u32;
        self.items.extend(items);
        let length = self.items.len() as u32 - start;
        self.spans.push(Span { start, length, capacity: length });
    }

    #[inline]
    pub(super) fn of(&self, list: usize) -> &[T] {
        let Span { start, length, .. } = self.spans[list];
        &self.items[start as usize..(start + length) as usize]
    }

    #[inline]
    pub(super) fn of_mut(&mut self, list: usize) -> &mut [T] {
        let Span { start, length, .. } = self.spans[list];
        &mut self.items[start as usize..(start + length) as usize]
    }

    #[inline]
    pub(super) fn push(&mut self, list: usize, item: T) {
        let span = &mut self.spans[list];
        if span.length == span.capacity {
            let start = self.items.len();
            self.items.extend_from_within(span.start as usize..(span.start + span.length) as usize);
            (span.start, span.capacity) = (start as u32, 2 * span.length + 2);
            self.items.resize(start + span.capacity as usize, T::default());
        }
        self.items[(span.start + span.length) as usize] = item;
        span.length += 1;
    }

    /// Removes the first item that `is_it`, and puts the last in its place.
    #[inline]
    pub(super) fn take(&mut self, list: usize, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let items = self.of_mut(list);
        let place = items.iter().position(is_it)?;
        let item = items[place];
        items[place] = items[items.len() - 1];
        self.spans[list].length -= 1;
        Some(item)
    }

    pub(super) fn truncate(&mut self, list: usize, length: usize) {
        self.spans[list].length = length as u32;
    }
}
