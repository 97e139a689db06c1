//! A device's description, as text.

use tilecheck_interp::model::{Accumulator, Fragment};

use super::{list, table};
use crate::probe::DeviceInfo;

/// The device's name, and what could not be probed on it.
pub fn heading(device: &DeviceInfo) -> String {
    let mut text = format!("{device}\n");
    for note in &device.notes {
        text += &format!("  note: {note}\n");
    }
    text
}

/// The device's name, features, limits and arithmetic.
pub fn description(device: &DeviceInfo) -> String {
    let offers = &device.capabilities;
    let optional = [
        (offers.device_sync, "device-scope sync"),
        (offers.plane_ops, "plane operations"),
        (offers.barriers, "barriers"),
        (offers.async_copy, "asynchronous copies"),
        (offers.tma, "TMA"),
    ];
    let features = optional.into_iter().filter(|&(has, _)| has).map(|(_, name)| name);
    // Instructions that differ only in `n`, as the many of `wgmma` do, are one entry.
    let alike = |a: &Fragment, b: &Fragment| {
        let but_for_n = Fragment { shape: [a.shape[0], b.shape[1], a.shape[2]], ..*a };
        a.instruction == Accumulator::Wgmma && but_for_n == *b
    };
    let fragments = offers.fragments.chunk_by(alike).map(|run| {
        let each = run[0];
        let [m, n, k] = each.shape;
        let n = match run {
            [_, .., last] => format!("({n} to {})", last.shape[1]),
            _ => n.to_string(),
        };
        format!("{} {m}x{n}x{k} {}>{}", each.instruction, each.input, each.accumulator)
    });
    let cube = format!(
        "planes of {}, at most {} units, {} bytes shared",
        offers.plane, offers.max_units, offers.shared_memory
    );
    let arithmetic = if device.modelled {
        list(device.arithmetic.to_string().lines())
    } else {
        "unknown".into()
    };

    let mut facts = vec![
        ("types", list(&offers.types)),
        ("atomic add", list(&offers.atomic_add)),
        ("features", list(features)),
        ("cube", cube),
        ("fragments", list(fragments)),
        ("arithmetic", arithmetic),
    ];
    facts.extend(device.notes.iter().map(|note| ("note", note.clone())));
    let rows: Vec<_> =
        facts.into_iter().map(|(name, value)| vec![format!("  {name}"), value]).collect();
    format!("{device}\n{}", table(&rows))
}
