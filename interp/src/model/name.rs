//! A misspelt name, and the one that was probably meant.

/// A name that is none of those allowed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    found: String,
    known: Vec<String>,
}

impl UnknownName {
    /// `found`, which is not among `known`.
    pub fn new<'a>(found: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let found = found.chars().take(64).collect();
        Self { found, known: known.into_iter().map(String::from).collect() }
    }

    fn nearest(&self) -> Option<&str> {
        let found = self.found.to_lowercase();
        let distance = |name: &&String| strsim::damerau_levenshtein(&found, &name.to_lowercase());
        let nearest = self.known.iter().min_by_key(distance)?;
        (distance(&nearest) <= 1 + found.len() / 3).then_some(nearest)
    }
}

impl std::fmt::Display for UnknownName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`; ", self.found.escape_debug())?;
        match self.nearest() {
            Some(name) => write!(f, "did you mean `{name}`?"),
            None => write!(f, "expected one of `{}`", self.known.join("`, `")),
        }
    }
}
