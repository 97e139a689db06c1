//! Who owns each part of the output and of the contraction, on a terminal and on a page.
//!
//! `pieces` follows the schedule and `faults` asks `lint` about single cells. `owners` samples
//! them for `terminal`, and `page` hands them whole to a script. Whatever is left out is said.

mod faults;
mod owners;
mod page;
mod pieces;
mod survey;
mod terminal;

pub use owners::Owners;
pub use page::page;
pub use survey::Survey;
pub use terminal::text;
