//! Draws the owners as rows of characters.

use anstyle::{Ansi256Color, AnsiColor, Style};
use itertools::Itertools;
use tilecheck_interp::Plan;

use super::owners::{Owners, Picture, Ruler};

/// The owners and the shares that are named under the pictures.
const LEGEND: usize = 12;
const MARKS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// The owners' colours, of the terminal's 256. None is red, which is kept for faults.
const COLOURS: [u8; 12] = [33, 34, 178, 135, 37, 142, 69, 71, 171, 44, 106, 105];
const FAULT: Style = AnsiColor::Red.on_default().bold();

pub fn text(plan: &Plan, owners: &Owners) -> String {
    let launch = &plan.partitioning;
    let [x, y, z] = launch.cubes;
    let cube = format!("{} x {} units", launch.planes, launch.lanes);
    let mut text = format!("{x} x {y} x {z} cubes, each of {cube}\n");
    text += &picture("the output", &owners.output, |row, column| owners.wrong[row][column]);
    if !plan.contracted.is_empty() {
        text += &picture("the contraction", &owners.contraction, |_, _| Some(false));
    }
    text + &legend(owners) + &shares(plan, owners) + &verdict(owners)
}

fn caption(ruler: &Ruler) -> String {
    match ruler.step {
        _ if ruler.names.is_empty() => "nothing".into(),
        1 => ruler.names.join(" and "),
        step => format!("{}, one in {step}", ruler.names.join(" and ")),
    }
}

fn mark(owner: usize) -> char {
    MARKS[owner % MARKS.len()].into()
}

fn picture(
    title: &str,
    picture: &Picture,
    is_wrong: impl Fn(usize, usize) -> Option<bool>,
) -> String {
    let down = caption(&picture.rows);
    let mut text = format!("{title}: {down} down; {} across\n", caption(&picture.columns));
    for (row, points) in picture.owners.iter().enumerate() {
        text += "  ";
        for (column, owners) in points.iter().enumerate() {
            text += &match (&owners[..], is_wrong(row, column)) {
                ([], _) => format!("{FAULT}.{FAULT:#}"),
                (_, Some(true)) => format!("{FAULT}!{FAULT:#}"),
                ([owner], _) => {
                    let colour = Ansi256Color(COLOURS[owner % COLOURS.len()]).on_default();
                    format!("{colour}{}{colour:#}", mark(*owner))
                }
                (_, Some(false)) => "*".into(),
                (_, None) => "?".into(),
            };
        }
        text.push('\n');
    }
    text
}

fn legend(owners: &Owners) -> String {
    let mut entries = vec!["* several".to_string(), ". none".into()];
    let judgements = || owners.wrong.iter().flatten();
    if judgements().contains(&Some(true)) {
        entries.push("! wrong".into());
    }
    if judgements().contains(&None) {
        entries.push("? several, not judged".into());
    }
    let named = owners.instances.iter().enumerate().take(LEGEND);
    entries.extend(named.map(|(owner, who)| format!("{} {who}", mark(owner))));
    let unnamed = owners.instances.len().saturating_sub(LEGEND);
    if owners.instances.len() > MARKS.len() {
        entries.push(format!("and {unnamed} more, with marks used again"));
    } else if unnamed > 0 {
        entries.push(format!("and {unnamed} more"));
    }
    entries.join("; ") + "\n"
}

fn shares(plan: &Plan, owners: &Owners) -> String {
    let mut text = String::new();
    for (share, steps) in owners.shares.iter().enumerate().take(LEGEND) {
        let steps = if steps.is_empty() { "no steps".into() } else { format!("steps {steps:?}") };
        text += &format!("share {share}: {steps}\n");
    }
    let shares = plan.levels().iter().find_map(|level| level.shared_by).unwrap_or(0);
    if shares > LEGEND as u64 {
        text += &format!("and {} more shares\n", shares - LEGEND as u64);
    }
    text
}

fn verdict(owners: &Owners) -> String {
    let unjudged = owners.wrong.iter().flatten().filter(|wrong| wrong.is_none()).count();
    let mut text = if !owners.faults.is_empty() {
        let kinds = owners.faults.iter().join(", ");
        format!("{FAULT}the schedule is wrong{FAULT:#} ({kinds}); `tilecheck lint` says why\n")
    } else if owners.undecided {
        "the schedule is not proved right; `tilecheck lint` says why\n".into()
    } else {
        String::new()
    };
    if unjudged > 0 {
        text += &format!("{unjudged} of the cells drawn were not judged, and may be wrong\n");
    }
    text
}
