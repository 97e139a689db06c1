//! The findings that have a `fix.patch`, and what a maintainer needs to know of each.
//!
//! A patch that makes a finding's test pass proves its cause. `scripts/patched` shows that.

mod burn;
mod compilers;
mod cubek;
mod dsl;
mod helpers;

/// The report that goes with a finding's `fix.patch`. Its texts are whole sentences, in Markdown.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fix {
    /// The finding's name.
    pub finding: &'static str,
    /// What its standalone test does.
    pub given: &'static str,
    /// What that should give.
    pub expected: &'static str,
    /// What it gives with the published crates.
    pub actual: &'static str,
    /// Why, at the finding's source line.
    pub cause: &'static str,
    /// What the patch changes.
    pub change: &'static str,
    /// A part of each message with which the patched crate refuses the finding's tests. With none,
    /// a refusal fixes nothing.
    pub refusals: &'static [&'static str],
}

/// Every fix.
pub fn fixes() -> impl Iterator<Item = &'static Fix> + Clone {
    [burn::FIXES, compilers::FIXES, cubek::FIXES, dsl::FIXES, helpers::FIXES].into_iter().flatten()
}
