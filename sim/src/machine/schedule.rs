//! Runs a launch's cubes, one after another in a seeded order.
//!
//! Several are resident only while one polls for another. Then they are started from the lowest
//! up, as a GPU starts them, so a cube that waits for those before it always gets its answer.

use std::collections::VecDeque;

use super::cube::{Pause, Resident};
use super::launch::Launch;
use super::random::Random;
use super::state::World;
use crate::check::uninitialised::Leftover;
use crate::memory::Storage;
use crate::report::Finding;
use crate::stop::Stop;

/// The most cubes that are resident at once.
const MOST_RESIDENT: usize = 1024;

/// What came of a launch.
#[derive(Debug)]
pub struct Outcome {
    pub stop: Option<Stop>,
    pub findings: Vec<Finding>,
    pub leftovers: Vec<Leftover>,
    pub steps: u64,
    pub longest_loop: u64,
}

/// Runs a launch on its allocations.
pub fn run(launch: &Launch<'_>, allocations: Vec<&mut Storage>) -> Outcome {
    let mut world = World::new(launch, allocations);
    let stop = run_cubes(launch, &mut world).err();
    let World { allocations, uses, mut log, steps, longest_loop, .. } = world;

    let mut leftovers = uses.finish(|region| launch.window(region), &allocations, &mut log);
    if stop.is_some() {
        // The rest of the kernel might have replaced them.
        leftovers.clear();
    }
    Outcome { stop, findings: log.findings, leftovers, steps, longest_loop }
}

fn run_cubes(launch: &Launch<'_>, world: &mut World<'_>) -> Result<(), Stop> {
    let mut random = launch.random();
    let mut unstarted = Unstarted::new(launch.cubes(), &mut random);
    let mut waiting: VecDeque<Resident> = VecDeque::new();
    let mut spare = None;
    loop {
        let next = match waiting.len() {
            0 => unstarted.next_seeded(),
            1..MOST_RESIDENT => unstarted.next_lowest(),
            _ => None,
        };
        if let Some(index) = next {
            let mut resident = Resident::start(index, spare.take(), launch, world);
            resident.pause = Pause::Idle;
            waiting.push_front(resident);
        } else if waiting.iter().all(|resident| resident.pause == Pause::Stuck(world.changes)) {
            return waiting.back().map_or(Ok(()), |resident| Err(resident.deadlock(launch, world)));
        }
        for _ in 0..waiting.len() {
            let mut resident = waiting.pop_front().expect("it counts them");
            if resident.pause != Pause::Stuck(world.changes) {
                resident.run(launch, world, &mut random)?;
            }
            if resident.pause == Pause::Finished {
                spare = Some(resident);
            } else {
                waiting.push_back(resident);
            }
        }
    }
}

/// The cubes that have not started. The seeded order goes round them, up or down, from any one.
struct Unstarted {
    count: u64,
    first: u64,
    descending: bool,
    /// How far the seeded order has got.
    taken: u64,
    /// Every cube below this has started.
    lowest: u64,
}

impl Unstarted {
    fn new(count: u64, random: &mut Random) -> Self {
        let count = count.min(u64::MAX / 2);
        let first = random.below(count.max(1));
        Self { count, first, descending: random.below(2) == 1, taken: 0, lowest: 0 }
    }

    fn next_seeded(&mut self) -> Option<u64> {
        while self.taken < self.count {
            let distance = if self.descending { self.count - self.taken } else { self.taken };
            let cube = (self.first + distance) % self.count;
            self.taken += 1;
            if cube >= self.lowest {
                return Some(cube);
            }
        }
        None
    }

    fn next_lowest(&mut self) -> Option<u64> {
        while self.lowest < self.count {
            let cube = self.lowest;
            self.lowest += 1;
            let (from, to) = if self.descending { (cube, self.first) } else { (self.first, cube) };
            if (to + self.count - from) % self.count >= self.taken {
                return Some(cube);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cube_starts_once_however_the_two_orders_are_mixed() {
        for seed in 0..200 {
            let mut random = Random(seed);
            let mut unstarted = Unstarted::new(seed % 9, &mut random);
            let next = || {
                if random.below(2) == 0 { unstarted.next_seeded() } else { unstarted.next_lowest() }
            };
            let mut started: Vec<_> = std::iter::from_fn(next).collect();
            started.sort_unstable();
            assert_eq!(started, (0..seed % 9).collect::<Vec<_>>());
        }
    }
}
