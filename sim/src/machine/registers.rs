//! A plane's registers: for each slot, a value in each lane, and the lanes where it is undefined.

use std::hash::Hasher;

use crate::check::uninitialised::Origin;
use crate::lanes::{Lanes, MOST_LANES};
use crate::program::{Program, Slot};

/// The lanes that are computed together.
pub const CHUNK: usize = 8;

/// Some lanes of one slot.
pub type Chunk = [u64; CHUNK];

/// A plane's registers.
#[derive(Clone, Debug)]
pub struct Registers {
    /// The chunks in a slot.
    pub chunks: usize,
    pub values: Vec<Chunk>,
    undefined: Vec<Lanes>,
    /// For each slot, where the latest of its undefined values came from.
    origins: Vec<Origin>,
}

impl Registers {
    /// Registers that hold a program's constants.
    pub fn new(program: &Program, lanes: usize) -> Self {
        let chunks = lanes.div_ceil(CHUNK);
        let mut registers = Self {
            chunks,
            values: vec![[0; CHUNK]; program.slots * chunks],
            undefined: vec![Lanes::NONE; program.slots],
            origins: vec![Origin::default(); program.slots],
        };
        for &(slot, value) in &program.constants {
            registers.lanes_mut(slot).fill(value);
        }
        registers
    }

    #[inline(always)]
    pub fn lanes(&self, slot: Slot) -> &[u64] {
        self.values[slot.index().wrapping_mul(self.chunks)..][..self.chunks].as_flattened()
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, slot: Slot) -> &mut [u64] {
        self.values[slot.index().wrapping_mul(self.chunks)..][..self.chunks].as_flattened_mut()
    }

    /// A copy of a slot's values, for use while others are written.
    #[inline]
    pub fn snapshot(&self, slot: Slot) -> [u64; MOST_LANES] {
        let mut copy = [0; MOST_LANES];
        let lanes = self.lanes(slot);
        copy[..lanes.len()].copy_from_slice(lanes);
        copy
    }

    /// The lanes where a slot is not zero.
    #[inline]
    pub fn true_lanes(&self, slot: Slot) -> Lanes {
        let mut lanes = 0;
        for chunk in self.lanes(slot).as_chunks::<CHUNK>().0.iter().rev() {
            let byte =
                chunk.iter().rev().fold(0, |byte, &value| (byte << 1) | u64::from(value != 0));
            lanes = (lanes << CHUNK) | byte;
        }
        Lanes(lanes)
    }

    #[inline(always)]
    pub fn undefined(&self, slot: Slot) -> Lanes {
        self.undefined[slot.index()]
    }

    #[inline]
    pub fn origin(&self, slot: Slot) -> Origin {
        self.origins[slot.index()]
    }

    /// Marks every lane of a slot as defined.
    #[inline(always)]
    pub fn define(&mut self, slot: Slot) {
        self.undefined[slot.index()] = Lanes::NONE;
    }

    /// Marks some more lanes of a slot as undefined.
    #[inline]
    pub fn undefine(&mut self, slot: Slot, lanes: Lanes, origin: Origin) {
        if !lanes.is_empty() {
            self.undefined[slot.index()] |= lanes;
            self.origins[slot.index()] = origin;
        }
    }

    /// One lane's value, and its origin if it is undefined.
    #[inline]
    pub fn get(&self, slot: Slot, lane: usize) -> (u64, Option<Origin>) {
        (self.lanes(slot)[lane], self.undefined(slot).contains(lane).then(|| self.origin(slot)))
    }

    /// Sets one lane's value, which is undefined if it has an origin.
    #[inline]
    pub fn set(&mut self, slot: Slot, lane: usize, value: u64, origin: Option<Origin>) {
        self.lanes_mut(slot)[lane] = value;
        match origin {
            Some(origin) => self.undefine(slot, Lanes::only(lane), origin),
            None => self.undefined[slot.index()] = self.undefined(slot) - Lanes::only(lane),
        }
    }

    /// Gives every lane one defined value.
    pub fn fill(&mut self, slot: Slot, value: u64) {
        self.lanes_mut(slot).fill(value);
        self.define(slot);
    }

    /// Copies every lane.
    #[inline]
    pub fn copy(&mut self, to: Slot, from: Slot) {
        let [target, source] = [to, from].map(|slot| slot.index().wrapping_mul(self.chunks));
        for chunk in 0..self.chunks {
            self.values[target.wrapping_add(chunk)] = self.values[source.wrapping_add(chunk)];
        }
        self.undefined[to.index()] = self.undefined(from);
        self.origins[to.index()] = self.origin(from);
    }

    /// Copies some lanes.
    pub fn assign(&mut self, to: Slot, from: Slot, lanes: Lanes) {
        let [target, source] = [to, from].map(|slot| slot.index() * self.chunks * CHUNK);
        let values = self.values.as_flattened_mut();
        for lane in lanes {
            values[target + lane] = values[source + lane];
        }
        let undefined = self.undefined(from) & lanes;
        self.undefined[to.index()] = self.undefined(to) - lanes;
        self.undefine(to, undefined, self.origin(from));
    }

    pub fn hash_values(&self, hasher: &mut impl Hasher) {
        std::hash::Hash::hash(self.values.as_flattened(), hasher);
    }
}
