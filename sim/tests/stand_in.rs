//! The runtime that `cargo tilecheck test` gives a project. It is a binary apart from the other
//! tests, since it watches every launch of its process.

use std::path::PathBuf;
use std::sync::LazyLock;

use cubecl::device::{CudaDevice, WgpuBackend, WgpuDevice};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl_common::device::Device;
use cubecl_server::runtime::Runtime;
use tilecheck_sim::HazardKind;
use tilecheck_sim::stand_in::{
    Allowance, Event, LOG_EXTENSION, SETTINGS_FILE, Settings, StandIn, report_to,
};

const UNITS: usize = 64;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stand-in");
    drop(std::fs::remove_dir_all(&folder));
    std::fs::create_dir_all(&folder).unwrap();
    let allowance = Allowance {
        hazard: HazardKind::DataRace,
        kernel: Some("any_writer*".to_owned()),
        at: Some("tests/stand_in.rs".to_owned()),
        reason: "Any one writer may win.".to_owned(),
    };
    let settings = Settings { allowances: vec![allowance], ..Settings::default() };
    std::fs::write(folder.join(SETTINGS_FILE), serde_json::to_vec(&settings).unwrap()).unwrap();
    report_to(&folder);
    folder
});

#[cube(launch, debug_symbols)]
fn reverse(out: &mut [u32], #[comptime] has_barrier: bool) {
    let mut stage = Shared::<[u32]>::new_slice(UNITS);
    let unit = UNIT_POS as usize;
    stage[unit] = UNIT_POS;
    if has_barrier {
        sync_cube();
    }
    out[unit] = stage[UNITS - 1 - unit];
}

#[cube(launch, debug_symbols)]
fn any_writer_wins(out: &mut [u32]) {
    out[0] = UNIT_POS;
}

#[cube(launch, debug_symbols)]
fn copy_unwritten(out: &mut [u32]) {
    let stage = Shared::<[u32]>::new_slice(UNITS);
    out[UNIT_POS as usize] = stage[UNIT_POS as usize];
}

/// One launch of one cube, on a buffer with a cell for each unit.
macro_rules! launch {
    ($kernel:ident($client:expr, $out:expr $(, $more:expr)?)) => {{
        // SAFETY: the length is the handle's own.
        let out = unsafe { BufferArg::from_raw_parts($out.clone(), UNITS) };
        let units = CubeDim::new_1d(UNITS as u32);
        $kernel::launch($client, CubeCount::new_single(), units, out $(, $more)?);
    }};
}

/// How a project's test ended, and what the log has of it.
struct Subject {
    panic: Option<String>,
    events: Vec<Event>,
}

/// Runs a project's test as libtest would, on a thread of its name.
fn subject(name: &str, test: fn(&Client, Handle)) -> Subject {
    let folder = &*FOLDER;
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || {
        let client = StandIn::<CudaDevice>::client(&CudaDevice::default());
        test(&client, client.empty(UNITS * size_of::<u32>()));
    });
    let panic = thread.unwrap().join().err().map(|payload| *payload.downcast::<String>().unwrap());

    let mut files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let log = files.find(|path| path.extension().unwrap() == LOG_EXTENSION).unwrap();
    let log = std::fs::read_to_string(log).unwrap();
    let all: Vec<Event> = log.lines().map_while(|line| serde_json::from_str(line).ok()).collect();
    let own = all.iter().find_map(|event| match event {
        Event::Named { stream, test } if test == name => Some(*stream),
        _ => None,
    });
    let events = all.into_iter().filter(|event| match event {
        Event::Named { .. } => false,
        Event::Ran { stream } | Event::Failed { stream, .. } | Event::Found { stream, .. } => {
            Some(*stream) == own
        }
    });
    Subject { panic, events: events.collect() }
}

#[test]
fn a_right_kernel_passes_and_is_counted() {
    let Subject { panic, events } = subject("right", |client, out| {
        launch!(reverse(client, out, true));
        assert_eq!(u32::from_bytes(&client.read_one(out).unwrap())[0], 63);
    });
    assert_eq!(panic, None);
    assert!(matches!(events[..], [Event::Ran { .. }]), "{events:?}");
}

#[test]
fn a_race_fails_a_test_that_never_reads_and_names_both_lines() {
    let Subject { panic, events } =
        subject("racy", |client, out| launch!(reverse(client, out, false)));
    let report = panic.unwrap();
    assert!(report.contains("error[data-race]"), "{report}");
    assert!(report.contains("stage[unit] = UNIT_POS;"), "{report}");
    assert!(report.contains("out[unit] = stage[UNITS - 1 - unit];"), "{report}");
    assert!(matches!(events[..], [Event::Ran { .. }, Event::Found { allowance: None, .. }]));
}

#[test]
fn a_launch_from_the_devices_thread_fails_the_tests_next_read() {
    let Subject { panic, .. } = subject("tuned", |client, out| {
        client.exclusive(|| launch!(reverse(client, out, false))).unwrap();
        client.read_one(out).unwrap();
    });
    assert!(panic.unwrap().contains("error[data-race]"));
}

#[test]
fn an_allowed_hazard_is_logged_and_fails_nothing() {
    let Subject { panic, events } =
        subject("allowed", |client, out| launch!(any_writer_wins(client, out)));
    assert_eq!(panic, None);
    let [Event::Ran { .. }, Event::Found { hazard, allowance: Some(0), .. }] = &events[..] else {
        panic!("{events:?}");
    };

    let line = hazard.places[0].line;
    let covers = |kind, at: &str| {
        let at = Some(at.to_owned());
        Allowance { hazard: kind, kernel: None, at, reason: String::new() }.covers(hazard)
    };
    assert!(covers(HazardKind::DataRace, &format!("stand_in.rs:{line}")));
    assert!(!covers(HazardKind::DataRace, &format!("stand_in.rs:{}", line + 1)));
    assert!(!covers(HazardKind::DataRace, "in.rs"));
    assert!(!covers(HazardKind::OutOfBounds, "stand_in.rs"));
}

#[test]
fn an_undefined_value_is_a_hazard_only_if_the_host_reads_it() {
    let read = subject("read", |client, out| {
        launch!(copy_unwritten(client, out));
        client.read_one(out).unwrap();
    });
    assert!(read.panic.unwrap().contains("error[uninitialised]"));

    let replaced = subject("replaced", |client, out| {
        launch!(copy_unwritten(client, out));
        launch!(reverse(client, out, true));
        client.read_one(out).unwrap();
    });
    assert_eq!(replaced.panic, None);
}

#[test]
fn a_refused_launch_is_logged_with_its_reason_and_is_not_counted() {
    let Subject { events, .. } = subject("refused", |client, out| {
        // SAFETY: the length is the handle's own.
        let out = unsafe { BufferArg::from_raw_parts(out, UNITS) };
        any_writer_wins::launch(client, CubeCount::new_single(), CubeDim::new_2d(64, 64), out);
    });
    let [Event::Failed { reason, .. }] = &events[..] else { panic!("{events:?}") };
    assert!(reason.contains("4096 units"), "{reason}");
}

#[test]
fn each_runtime_has_one_device_under_any_graphics_api() {
    let vulkan = WgpuDevice::default().on(WgpuBackend::Vulkan);
    assert_eq!(StandIn::<WgpuDevice>::find_device(vulkan.to_id()), Ok(()));
    assert_eq!(StandIn::<CudaDevice>::find_device(CudaDevice::new(0).to_id()), Ok(()));
    assert_eq!(StandIn::<CudaDevice>::find_device(CudaDevice::new(1).to_id()), Err(1));
}
