//! `tilecheck explain`

use std::path::Path;

use tilecheck_interp::explain::explain_each;

use super::{plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::report::explain::{JsonListing, Listing};

pub fn explain(console: &Console, path: &Path, cell: &[u64], all: bool) -> Result<Exit, BadInput> {
    let (_, plan) = progress::during("reading the case", || open(path))?;
    let mut print = |piece: &str| console.write(piece);
    if console.json {
        let mut listing = JsonListing::new(&plan, &mut print);
        let explanation = explain_each(&plan, cell, |event| listing.push(&event))?;
        listing.finish(&explanation);
    } else {
        // The cell's value heads the table, so its terms are gone through twice and never kept.
        let explanation = progress::during("tracing the cell", || explain_each(&plan, cell, drop))?;
        let mut listing = Listing::new(&plan, &explanation, all, &mut print);
        explain_each(&plan, cell, |event| listing.push(event))?;
        listing.finish();
        console.write(&plain(&plan));
    }
    Ok(Exit::Agree)
}
