//! `tilecheck export`

use std::path::{Path, PathBuf};

use serde_json::json;
use tilecheck_kernels::Backend;

use super::outlet::Outlet;
use super::progress;
use crate::cli::{BadInput, Console, Exit, open};
use crate::export::{OnRefusal, export_with};

pub fn export(
    console: &Console,
    path: &Path,
    backend: Backend,
    out: Option<PathBuf>,
    may_refuse: bool,
) -> Result<Exit, BadInput> {
    let (file, _) = progress::during("reading the case", || open(path))?;
    let outlet = Outlet::new(console, out, file.sources())?;
    let on_refusal = if may_refuse { OnRefusal::Pass } else { OnRefusal::PassIfWrong };
    let source = progress::during("writing the test", || export_with(&file, backend, on_refusal))?;
    outlet.write(|file| file.write_all(source.as_bytes()))?;
    if !outlet.is_wanted() {
        console.text(|| source.clone());
    }
    console.object(|| json!({ "source": source }));
    Ok(Exit::Agree)
}
