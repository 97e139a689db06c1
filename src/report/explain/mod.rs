//! One cell's explanation, as a table and as JSON.
//!
//! A cell may have millions of terms. So both forms take its events one at a time, and hand their
//! text to a [`Sink`] in pieces.

mod json;
mod text;

pub use json::{JsonListing, point};
pub use text::{Listing, text};

/// Where a listing's text goes.
pub type Sink<'a> = &'a mut dyn FnMut(&str);
