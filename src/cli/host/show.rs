//! `tilecheck show`

use std::path::{Path, PathBuf};

use serde_json::json;
use tilecheck_interp::model::Place;

use super::outlet::Outlet;
use super::{plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::show::{Owners, page};

pub fn show(console: &Console, path: &Path, html: Option<PathBuf>) -> Result<Exit, BadInput> {
    let (file, plan) = progress::during("reading the case", || open(path))?;
    let outlet = Outlet::new(console, html, file.sources())?;
    let too_large = |limit| file.error(limit, Place::Levels);
    let owners = progress::during("following the schedule", || Owners::new(&plan));
    let owners = owners.map_err(too_large)?;
    if outlet.is_wanted() {
        let page = progress::during("drawing the page", || page(&file, &plan))?;
        outlet.write(|file| file.write_all(page.as_bytes()))?;
    }
    outlet.text(|| owners.text(&plan) + &plain(&plan));
    console.object(|| json!(owners));
    Ok(Exit::Agree)
}
