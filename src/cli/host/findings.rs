//! `tilecheck findings`

use serde_json::json;

use crate::cli::{Console, Exit};
use crate::{findings, report};

pub fn findings(console: &Console) -> Exit {
    let mut rows = Vec::new();
    let mut objects = Vec::new();
    for finding in findings::all() {
        let effect = finding.effect().name();
        let kind = finding.class.name();
        rows.push([finding.name, kind, effect, finding.summary].map(String::from).into());
        objects.push(
            json!({ "name": finding.name, "class": effect, "kind": kind, "summary": finding.summary }),
        );
    }
    console.text(|| report::table(&rows));
    console.object(|| json!({ "findings": objects }));
    Exit::Agree
}
