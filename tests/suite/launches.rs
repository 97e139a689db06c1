//! A launch reports the memory that it damaged, and a slow one is told from a hung one.

use std::time::Duration;

use cubecl::prelude::*;
use tilecheck::model::{Role, Tensor as Values, Word};
use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::Just;
use tilecheck::{Backend, Blame, Buffer, Case, Check, Launch, Op, Outcome, Type, Verdict};
use tilecheck_kernels::{Buffers, Damage, Device, Failure, Job, Kernel, Scratch};

use crate::support::{BACKEND, Desk};

#[cube(launch)]
fn poke(buffer: &mut Tensor<i32>) {
    buffer[0] = 7;
}

/// A kernel that writes the first cell of one buffer.
struct Poking(fn(&Buffers) -> &Buffer);

impl Kernel for Poking {
    fn scratch(&self, _: &Case) -> Result<Vec<Scratch>, Failure> {
        let workspace = Scratch::Dense(Type::I32, vec![2], None);
        Ok(vec![
            workspace,
            Scratch::Counters(2),
            Scratch::SecondOutput,
            Scratch::Table(vec![1], vec![0]),
        ])
    }

    fn launch(&self, client: &Client, _: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        poke::launch(client, CubeCount::new_single(), CubeDim::new_1d(1), self.0(buffers).arg());
        Ok(0)
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let device = Device::open(BACKEND).unwrap();
    let text = "format = 1\nop = 'copy'\nspace = 'm=2'\n\
        lhs = { dims = ['m'], type = 'i32' }\nout = { dims = ['m'], type = 'i32' }";
    let case: Case = text.parse().unwrap();
    let zeros = Values::new(Type::I32, &[2], vec![Word(0); 2]).unwrap();
    let inputs = std::slice::from_ref(&zeros);
    let job = Job { index: 0, case: &case, inputs, before: &zeros, poison: &|_| Word(1) };
    let damage = |target| {
        let kernel = Poking(target);
        let mut readbacks =
            tilecheck_kernels::submit(device.client(), &kernel, &[job]).read().unwrap();
        readbacks.remove(0).unwrap().damage
    };
    assert_eq!(damage(|buffers| &buffers.scratch[0]), None);
    assert_eq!(damage(|buffers| &buffers.inputs[0]), Some(Damage::Input(Role::Lhs)));
    assert_eq!(damage(|buffers| &buffers.scratch[1]), Some(Damage::Counter));
    assert_eq!(damage(|buffers| &buffers.scratch[2]), Some(Damage::Relaunch));
    assert_eq!(damage(|buffers| &buffers.scratch[3]), Some(Damage::Workspace));
}

/// Checks one tiny problem, giving each step of its launch a second.
fn check_briefly(backend: Backend, launch_kernel: fn(&Launch)) -> Outcome {
    let folder = Desk::new();
    let check = Check::new(Just(Reduce::new(Op::Sum, 1, 1))).backend(backend).cases(1);
    let check = check.regressions(folder.path("")).shrink_time(Duration::ZERO);
    check.timeout(Duration::from_secs(1)).outcome(|_, launch| {
        launch_kernel(launch);
        Ok(())
    })
}

#[cube(launch)]
fn slow_to_compile(out: &mut Tensor<f32>) {
    comptime!(std::thread::sleep(Duration::from_secs(600)));
    out[0] = 0f32;
}

fn assert_slow_compilation_is_only_slow(backend: Backend) {
    let outcome = check_briefly(backend, |launch| {
        let cubes = CubeCount::new_single();
        slow_to_compile::launch(launch.client(), cubes, CubeDim::new_1d(1), launch.out().arg());
    });
    assert_eq!(outcome.verdicts.get(&Verdict::Slow), Some(&1), "{outcome}");
    assert!(outcome.failure.is_none() && !outcome.passed(), "{outcome}");
}

#[test]
fn a_slow_compilation_is_no_failure_and_no_pass() {
    assert_slow_compilation_is_only_slow(BACKEND);
    #[cfg(feature = "cpu")]
    assert_slow_compilation_is_only_slow(Backend::Cpu);
}

/// Counts in steps of a size that is zero, which no compiler can know.
#[cube(launch)]
fn endless(out: &mut Tensor<f32>) {
    let mut count = 0usize;
    while count < 2 {
        out[count] = 0f32;
        count += out.shape(0) - 1;
        sync_cube();
    }
}

#[test]
#[ignore = "a long check"]
fn a_kernel_that_never_ends_is_a_timeout_and_its_own_fault() {
    let backend = if cfg!(feature = "cpu") { Backend::Cpu } else { BACKEND };
    let folder = Desk::new();
    let check = Check::new(Just(Reduce::new(Op::Sum, 1, 1))).backend(backend).cases(1);
    let check = check.regressions(folder.path("")).shrink_time(Duration::ZERO);
    let outcome = check.timeout(Duration::from_secs(30)).outcome(|_, launch| {
        endless::launch(
            launch.client(),
            CubeCount::new_single(),
            CubeDim::new_1d(1),
            launch.out().arg(),
        );
        Ok(())
    });
    let judgement = &outcome.failure.as_ref().unwrap_or_else(|| panic!("{outcome}")).judgement;
    assert_eq!((judgement.verdict, judgement.blame), (Verdict::Timeout, Some(Blame::Kernel)));
}
