//! Rows or columns, sorted by their number of entries.

const NONE: u32 = u32::MAX;

/// Doubly linked lists. The first nodes are the lines, and the head of each count's list follows them.
#[derive(Default)]
pub(super) struct Buckets {
    lines: usize,
    /// The previous node and the next.
    links: Vec<[u32; 2]>,
}

impl Buckets {
    pub(super) fn reset(&mut self, lines: usize, largest_count: usize) {
        self.lines = lines;
        self.links.clear();
        self.links.resize(lines + largest_count + 1, [NONE; 2]);
    }

    /// Moves a line to the front of a list. One without entries is in none.
    pub(super) fn place(&mut self, line: usize, count: usize) {
        let [previous, next] = std::mem::replace(&mut self.links[line], [NONE; 2]);
        self.link(previous, next);
        if count > 0 {
            let head = self.lines + count;
            self.link(line as u32, self.links[head][1]);
            self.link(head as u32, line as u32);
        }
    }

    fn link(&mut self, previous: u32, next: u32) {
        self.links.get_mut(previous as usize).into_iter().for_each(|links| links[1] = next);
        self.links.get_mut(next as usize).into_iter().for_each(|links| links[0] = previous);
    }

    pub(super) fn first(&self, count: usize) -> Option<usize> {
        self.after(self.lines + count)
    }

    pub(super) fn after(&self, line: usize) -> Option<usize> {
        self.links.get(line).filter(|links| links[1] != NONE).map(|links| links[1] as usize)
    }
}
