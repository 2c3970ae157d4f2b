//! The order of the functions in a one-against-one classifier.

/// Each pair of classes, in the order of a classifier's functions. A positive value favours the second.
pub(crate) fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}
