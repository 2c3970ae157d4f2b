//! Operator precedence, which decides where parentheses are needed.

/// How tightly a piece of text holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binding {
    Sum,
    Product,
    Atom,
}

pub(super) type Text = (String, Binding);

impl Binding {
    /// Text that holds together so, in parentheses if more is `needed`.
    pub(super) fn enclosing(self, text: &str, needed: Self) -> String {
        if self < needed { format!("({text})") } else { text.to_owned() }
    }
}
