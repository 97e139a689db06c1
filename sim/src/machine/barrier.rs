//! Barriers in memory, and the asynchronous work that completes on them or on tokens.
//!
//! A copy moves its bytes at once, but as the work of a channel. The race check orders a unit
//! after that work only once the unit has waited for it, so an early use is found whatever it reads.

use super::bulk::{Mover, Parcel, Run};
use super::state::{Barrier, Channel};
use super::turn::{Turn, WARPGROUP};
use crate::check::Home;
use crate::check::alignment::Rule;
use crate::check::deadlock::Wait;
use crate::check::order::Time;
use crate::check::uninitialised::{self, Use};
use crate::memory::Pointer;
use crate::program::{Async, Group, Slot};
use crate::stop::Stop;

impl Turn<'_, '_> {
    /// Runs an instruction for each active lane, or says what one of them must wait for first.
    pub fn asynchronous(
        &mut self,
        action: Async,
        outputs: &[Slot],
        inputs: &[Slot],
    ) -> Result<Option<Wait>, Stop> {
        for &input in inputs {
            self.require_defined(input, Use::Address);
        }
        let mut operands = Vec::new();
        for lane in self.plane.active {
            operands.clear();
            operands.extend(inputs.iter().map(|&input| self.plane.registers.lanes(input)[lane]));
            let barrier = Pointer(operands.first().copied().unwrap_or(0)).unmarked();
            match action {
                Async::InitBarrier => self.init(barrier, operands[1] as i64),
                Async::Arrive => {
                    let phase =
                        self.arrive(lane, barrier, operands[1] as i64, operands[2] as i64)?;
                    self.plane.registers.set(outputs[0], lane, phase, None);
                }
                Async::WaitForPhase | Async::WaitForParity => {
                    let has_ended = |phase: u64| match action {
                        Async::WaitForParity => phase % 2 != operands[1] % 2,
                        _ => phase > operands[1],
                    };
                    if let Some(wait) = self.wait(lane, barrier, has_ended)? {
                        return Ok(Some(wait));
                    }
                }
                Async::BarrierCopy { cooperative, counted } => {
                    self.barrier_copy(lane, barrier, &operands[1..], cooperative, counted)?;
                }
                Async::Copy { size } => self.small_copy(lane, &operands, size)?,
                Async::AttachCopies => self.attach_copies(lane, barrier)?,
                Async::TensorLoad { rank } => {
                    let mover = Mover { lane, channel: Some(self.barrier_channel(barrier)?) };
                    let bytes = self.tensor_load(mover, rank, &operands[1..])?;
                    self.count(lane, barrier, 0, -(bytes as i64))?;
                }
                Async::TensorStore => self.tensor_store(lane, &operands)?,
                Async::Commit => {
                    let token = self.world.timeline.tick();
                    self.plane.registers.set(outputs[0], lane, token.into(), None);
                }
                Async::Wait(group) => self.wait_for_group(group, operands[0] as Time)?,
            }
        }
        self.charge(4 * self.plane.active.len());
        Ok(None)
    }

    /// Whether a barrier is one unit's own. That has only the unit's copies to wait for.
    fn is_local(&self, barrier: Pointer) -> bool {
        matches!(self.launch.window(barrier.region()).home, Home::Local { .. })
    }

    fn barrier_channel(&mut self, barrier: Pointer) -> Result<usize, Stop> {
        if self.is_local(barrier) {
            return self.channel(Channel::LocalBarrier { barrier, plane: self.plane.index });
        }
        self.channel(Channel::Barrier(barrier))
    }

    /// Whether a barrier has phases. It reports a cube's barrier that nothing has initialised.
    fn has_phases(&mut self, lane: usize, barrier: Pointer) -> bool {
        let is_ready = self.cube.barriers.contains_key(&barrier);
        if !is_ready && !self.is_local(barrier) {
            uninitialised::report_barrier(&self.actor(), lane, &mut self.world.log);
        }
        is_ready
    }

    fn init(&mut self, barrier: Pointer, arrivals: i64) {
        if !self.is_local(barrier) {
            let fresh = Barrier {
                arrivals_per_phase: arrivals,
                missing_arrivals: arrivals,
                ..Barrier::default()
            };
            self.cube.barriers.insert(barrier, fresh);
        }
    }

    /// Arrives some times and expects some more bytes. It gives the phase that it arrived in.
    fn arrive(
        &mut self,
        lane: usize,
        barrier: Pointer,
        arrivals: i64,
        bytes: i64,
    ) -> Result<u64, Stop> {
        let mut phase = 0;
        if let Some(state) = self.cube.barriers.get_mut(&barrier) {
            phase = state.phase;
            if arrivals > 0 {
                self.cube.order.release(
                    self.plane.index,
                    &mut state.gathering,
                    &mut self.world.timeline,
                );
            }
        }
        self.count(lane, barrier, arrivals, bytes)?;
        Ok(phase)
    }

    /// Counts arrivals, and bytes that are expected or, if negative, have come. That may end a phase.
    fn count(
        &mut self,
        lane: usize,
        barrier: Pointer,
        arrivals: i64,
        bytes: i64,
    ) -> Result<(), Stop> {
        if !self.has_phases(lane, barrier) {
            return Ok(());
        }
        let channel = self.barrier_channel(barrier)?;
        let state = self.cube.barriers.get_mut(&barrier).expect("it has phases");
        state.missing_arrivals -= arrivals;
        state.missing_bytes += bytes;
        self.world.changes += 1;
        if state.missing_arrivals <= 0 && state.missing_bytes == 0 {
            state.phase += 1;
            state.missing_arrivals += state.arrivals_per_phase;
            state.released.join(&state.gathering);
            self.cube.order.release_channel(channel, &mut state.released, &mut self.world.timeline);
        }
        Ok(())
    }

    fn wait(
        &mut self,
        lane: usize,
        barrier: Pointer,
        has_ended: impl Fn(u64) -> bool,
    ) -> Result<Option<Wait>, Stop> {
        if !self.has_phases(lane, barrier) {
            let channel = self.barrier_channel(barrier)?;
            self.cube.order.acquire_channel(self.plane.index, channel, self.world.timeline.tick());
            return Ok(None);
        }
        let state = &self.cube.barriers[&barrier];
        if !has_ended(state.phase) {
            return Ok(Some(Wait::Phase {
                arrivals: state.missing_arrivals,
                bytes: state.missing_bytes,
            }));
        }
        self.cube.order.acquire(self.plane.index, &state.released);
        Ok(None)
    }

    fn attach_copies(&mut self, lane: usize, barrier: Pointer) -> Result<(), Stop> {
        let channel = self.channel(Channel::Copies { plane: self.plane.index })?;
        if self.has_phases(lane, barrier) {
            let state = self.cube.barriers.get_mut(&barrier).expect("it has phases");
            self.cube.order.release_channel(
                channel,
                &mut state.gathering,
                &mut self.world.timeline,
            );
        } else {
            self.cube.order.acquire_channel(self.plane.index, channel, self.world.timeline.tick());
        }
        Ok(())
    }

    fn wait_for_group(&mut self, group: Group, token: Time) -> Result<(), Stop> {
        let plane = self.plane.index;
        let channels = match group {
            Group::Products => &[Channel::Products { warpgroup: plane / WARPGROUP }][..],
            Group::StoreReads => &[Channel::StoreReads { plane }],
            Group::Stores => &[Channel::StoreReads { plane }, Channel::StoreWrites { plane }],
        };
        for &channel in channels {
            let channel = self.channel(channel)?;
            self.cube.order.acquire_channel(plane, channel, token);
        }
        Ok(())
    }

    fn barrier_copy(
        &mut self,
        lane: usize,
        barrier: Pointer,
        operands: &[u64],
        cooperative: bool,
        counted: bool,
    ) -> Result<(), Stop> {
        let ends = [Pointer(operands[0]), Pointer(operands[1])];
        let mut share = 0..operands[2] as usize;
        if cooperative {
            let size = share.end.div_ceil(self.launch.program.units()).next_multiple_of(4);
            share.start = (size * (self.plane.first_unit + lane)).min(share.end);
            share.end = (share.start + size).min(share.end);
        }
        let mover = Mover { lane, channel: Some(self.barrier_channel(barrier)?) };
        self.copy(mover, ends.map(|end| end.plus(share.start)), [share.len(); 2])?;
        if counted {
            for end in ends {
                self.require_aligned(lane, end, Rule::new("each end of a bulk copy", 16));
            }
            self.count(lane, barrier, 0, -(share.len() as i64))?;
        }
        Ok(())
    }

    fn small_copy(&mut self, lane: usize, operands: &[u64], size: usize) -> Result<(), Stop> {
        let ends = [Pointer(operands[0]), Pointer(operands[1])];
        let read = size.min(operands[2] as usize);
        for &end in &ends[usize::from(read == 0)..] {
            self.require_aligned(lane, end, Rule::new("each end of this copy", size.max(1)));
        }
        let channel = Some(self.channel(Channel::Copies { plane: self.plane.index })?);
        self.copy(Mover { lane, channel }, ends, [read, size])
    }

    /// Reads some bytes, and writes as many or more. The rest are zeros.
    fn copy(
        &mut self,
        mover: Mover,
        [source, destination]: [Pointer; 2],
        sizes: [usize; 2],
    ) -> Result<(), Stop> {
        // A copy that is longer than its destination is reported and not made, however long it is.
        let longest = self.launch.window(destination.region()).size + 1;
        let [read, written] = sizes.map(|size| size.min(longest));
        let mut parcel = Parcel::new(written);
        self.read_runs(mover, [Run { pointer: source, size: read, at: 0 }], &mut parcel)?;
        self.write_runs(mover, [Run { pointer: destination, size: written, at: 0 }], &parcel)
    }
}
