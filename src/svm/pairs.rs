//! The order of the functions in a one-against-one classifier.

/// Each pair of classes, in the order of a classifier's functions. A positive value favours the second.
pub(crate) fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// The place of a pair among those of so many classes.
pub(crate) fn pair_number(classes: usize, first: usize, second: usize) -> usize {
    first * (2 * classes - first - 3) / 2 + second - 1
}
