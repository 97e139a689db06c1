//! A device's description, as text.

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
    ];
    let features = optional.into_iter().filter(|&(has, _)| has).map(|(_, name)| name);
    let fragments = offers.fragments.iter().map(|each| {
        let [m, n, k] = each.shape;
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
