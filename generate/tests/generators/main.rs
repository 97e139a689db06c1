//! What the generators promise, and the obligations that they rest on.

mod coverage;
mod exclusions;
mod obligations;
mod upstream;
