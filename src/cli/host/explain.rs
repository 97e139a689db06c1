//! `tilecheck explain`

use std::path::Path;

use super::{plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::report::explain::{JsonListing, Listing};

pub fn explain(console: &Console, path: &Path, cell: &[u64], all: bool) -> Result<Exit, BadInput> {
    let (_, plan) = progress::during("reading the case", || open(path))?;
    let explanation =
        progress::during("tracing the cell", || tilecheck_interp::explain(&plan, cell))?;
    let mut print = |piece: &str| console.write(piece);
    if console.json {
        let mut listing = JsonListing::new(&plan, &mut print);
        for event in &explanation.events {
            listing.push(event);
        }
        listing.finish(&explanation);
    } else {
        let mut listing = Listing::new(&plan, &explanation, all, &mut print);
        for event in &explanation.events {
            listing.push(event.clone());
        }
        listing.finish();
        console.write(&plain(&plan));
    }
    Ok(Exit::Agree)
}
