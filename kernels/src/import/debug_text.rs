//! Picks fields out of a value's `Debug` text.

/// The text between `open` and the next `close`.
pub fn between<'a>(text: &'a str, open: &str, close: char) -> Option<&'a str> {
    text.split_once(open)?.1.split(close).next()
}

/// The numbers in some text, in order.
pub fn numbers(text: &str) -> impl Iterator<Item = i64> {
    text.split(|c: char| !c.is_ascii_digit() && c != '-').filter_map(|digits| digits.parse().ok())
}

/// The numbers in the list that is the value of `field`.
pub fn listed(text: &str, field: &str) -> Vec<i64> {
    numbers(between(text, &format!("{field}: ["), ']').unwrap_or_default()).collect()
}
