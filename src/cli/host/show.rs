//! `tilecheck show`

use std::path::{Path, PathBuf};

use serde_json::json;
use tilecheck_interp::model::Place;

use super::outlet::Outlet;
use super::{plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::show::{self, Owners, Survey};

pub fn show(
    console: &Console,
    path: &Path,
    html: Option<PathBuf>,
    cell: Option<&[u64]>,
) -> Result<Exit, BadInput> {
    let (file, plan) = progress::during("reading the case", || open(path))?;
    let outlet = Outlet::new(console, html, file.sources())?;
    let too_large = |limit| file.error(limit, Place::Levels);
    let survey = progress::during("following the schedule", || Survey::new(&plan));
    let survey = survey.map_err(too_large)?;
    let owners = progress::during("drawing the owners", || Owners::new(&plan, &survey));
    let owners = owners.map_err(too_large)?;
    if outlet.is_wanted() {
        let page =
            progress::during("drawing the page", || show::page(&file, &plan, &survey, cell))?;
        outlet.write(|file| file.write_all(page.as_bytes()))?;
    }
    outlet.text(|| show::text(&plan, &owners) + &plain(&plan));
    console.object(|| json!(owners));
    Ok(Exit::Agree)
}
