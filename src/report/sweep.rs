//! A sweep's summary, and a device's description, as text.

use std::fmt::Write;

use super::{counts, headline, table};
use crate::generate::feature::FEATURES;
use crate::probe::DeviceInfo;
use crate::sweep::THOROUGH;
use crate::sweep::summary::Summary;

/// The reasons and the saved failures that are listed.
const LISTED: usize = 5;

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

pub fn summary(summary: &Summary) -> Result<String, std::fmt::Error> {
    let (tally, mut text, seconds) = (&summary.tally, String::new(), summary.seconds.max(1e-3));
    for device in &summary.devices {
        writeln!(text, "{device}")?;
        device.notes.iter().try_for_each(|note| writeln!(text, "  note: {note}"))?;
    }
    let seeds: std::collections::BTreeSet<_> = summary.parts.iter().map(|part| part.seed).collect();
    writeln!(
        text,
        "seed {}: {} cases, {} kernels, {} distinct geometries, {:.1} s",
        list(seeds),
        tally.cases,
        summary.kernels,
        summary.distinct_geometries,
        summary.seconds
    )?;
    writeln!(
        text,
        "{:.0} cases and {:.0} terms a second; 1 case in {THOROUGH} was launched again with other poison",
        tally.cases as f64 / seconds,
        tally.terms as f64 / seconds
    )?;
    let mut rows = vec![
        vec!["verdicts".into(), counts(&tally.verdicts)],
        vec!["comparisons".into(), counts(&tally.comparisons)],
    ];
    rows.extend(
        tally
            .families
            .iter()
            .map(|(family, verdicts)| vec![format!("  {family}"), counts(verdicts)]),
    );
    rows.extend(tally.values.iter().map(|(knob, values)| vec![knob.to_string(), list(values)]));
    let ran = summary.features.values().filter(|&&cases| cases > 0).count();
    rows.push(vec![
        "features".into(),
        format!(
            "{ran} of {} ran, in {} pairs; `--json` counts each",
            FEATURES.len(),
            summary.pairs.len()
        ),
    ]);
    rows.extend(tally.tensor_core_cells.iter().map(|(route, cells)| {
        vec!["tensor cores".into(), format!("{route}: {cells} cells match by bits")]
    }));
    text += &table(&rows);
    if !tally.matched.is_empty() {
        let count = |counts: &std::collections::BTreeMap<String, u64>, name| {
            counts.get(name).copied().unwrap_or(0).to_string()
        };
        let row = |name| {
            vec![
                format!("  {name}"),
                count(&tally.matched, name),
                count(&tally.matched_and_failed, name),
                count(&tally.known, name),
            ]
        };
        let heading =
            ["known findings", "matched", "failed", "counted here"].map(String::from).into();
        text += &table(
            &std::iter::once(heading).chain(tally.matched.keys().map(row)).collect::<Vec<_>>(),
        );
    }
    for (title, reasons) in
        [("not checked", &tally.reasons), ("refusal mispredicted", &tally.mispredictions)]
    {
        let mut reasons: Vec<_> = reasons.iter().collect();
        reasons.sort_by_key(|&(_, &cases)| std::cmp::Reverse(cases));
        reasons.iter().take(LISTED).try_for_each(|(reason, cases)| {
            writeln!(
                text,
                "{title}, {cases} times: {}",
                reason.chars().take(160).collect::<String>()
            )
        })?;
    }
    if tally.skipped + tally.unexplained_deaths > 0 {
        writeln!(
            text,
            "{} cases were skipped after their kernels failed; {} workers died of no one case",
            tally.skipped, tally.unexplained_deaths
        )?;
    }
    for (cause, mut saved) in summary.by_cause() {
        saved.sort_by_key(|each| each.shrunk.is_none());
        writeln!(text, "{cause}: {} saved", saved.len())?;
        for each in saved.iter().take(LISTED) {
            writeln!(
                text,
                "  {}\n    {}",
                each.shrunk.as_ref().unwrap_or(&each.file).display(),
                headline(&each.judgement)
            )?;
        }
    }
    match (tally.new_failures(), summary.mostly_agrees()) {
        (0, true) => writeln!(text, "no new failure"),
        (0, false) => writeln!(text, "too little was checked: most cases did not agree"),
        (failures, _) => {
            writeln!(text, "{failures} new failures; `tilecheck check FILE` replays one")
        }
    }?;
    Ok(text)
}

pub fn device(device: &DeviceInfo) -> String {
    let (can, profile) = (&device.capabilities, &device.arithmetic);
    let extras = [
        (can.device_sync, "device-scope sync"),
        (can.plane_ops, "plane operations"),
        (can.barriers, "barriers"),
    ];
    let fragments = can.fragments.iter().map(|each| {
        format!(
            "{} {}x{}x{} {}>{}",
            each.instruction,
            each.shape[0],
            each.shape[1],
            each.shape[2],
            each.input,
            each.accumulator
        )
    });
    let rows = [
        ("types", list(&can.types)),
        ("atomic add", list(&can.atomic_add)),
        ("features", list(extras.into_iter().filter(|(has, _)| *has).map(|(_, name)| name))),
        (
            "cube",
            format!(
                "planes of {}, at most {} units, {} bytes shared",
                can.plane, can.max_units, can.shared_memory
            ),
        ),
        ("fragments", list(fragments)),
        (
            "arithmetic",
            if device.modelled { list(profile.to_string().lines()) } else { "unknown".into() },
        ),
    ];
    let notes = device.notes.iter().map(|note| ("note", note.clone()));
    format!(
        "{device}\n{}",
        table(
            &rows
                .into_iter()
                .chain(notes)
                .map(|(key, value)| vec![format!("  {key}"), value])
                .collect::<Vec<_>>()
        )
    )
}
