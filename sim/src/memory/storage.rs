//! An allocation's bytes, each with a byte of state.

use std::ops::Range;

/// The flags in a byte of state.
pub mod state {
    /// Something wrote a defined value here.
    pub const DEFINED: u8 = 1;
    /// The byte is in a declared cell of an output.
    pub const OUTPUT: u8 = 2;
    /// The byte lies between a declared buffer's cells. It is never defined.
    pub const GAP: u8 = 4;
    /// The byte lies after a declared buffer's cells. It is never defined.
    pub const MARGIN: u8 = 8;
    /// Either kind of byte that is in no cell.
    pub const NO_CELL: u8 = GAP | MARGIN;
}

/// What unwritten memory holds. It is a NaN in every float format that has one.
const GARBAGE: u8 = 0xff;

/// Some bytes, and the state of each.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub bytes: Vec<u8>,
    pub states: Vec<u8>,
}

/// What a store did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stored {
    /// It left other bytes, or other definedness, than it found.
    pub changed: bool,
    /// It touched a gap or a margin.
    pub strayed: bool,
}

impl Storage {
    /// Memory that nothing has written.
    pub fn unwritten(size: usize) -> Self {
        Self { bytes: vec![GARBAGE; size], states: vec![0; size] }
    }

    /// Memory that holds defined zeros.
    pub fn zeroed(size: usize) -> Self {
        Self { bytes: vec![0; size], states: vec![state::DEFINED; size] }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Forgets every write.
    pub fn reset(&mut self) {
        self.bytes.fill(GARBAGE);
        self.states.fill(0);
    }

    /// A scalar of `size` bytes, and whether it is defined. One defined byte is enough, since a
    /// word may pack a row's last cells with its padding.
    #[inline(always)]
    pub fn load(&self, at: usize, size: usize) -> (u64, bool) {
        let states = word(&self.states[at..][..size]);
        (word(&self.bytes[at..][..size]), states & each_byte(state::DEFINED) != 0)
    }

    /// Stores a scalar of `size` bytes.
    #[inline(always)]
    pub fn store(&mut self, at: usize, size: usize, value: u64, defined: bool) -> Stored {
        let bytes = &mut self.bytes[at..][..size];
        let states = &mut self.states[at..][..size];
        let old_value = word(bytes);
        let old_states = word(states);
        bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        let strayed = old_states & each_byte(state::NO_CELL) != 0;
        if strayed {
            for state in states.iter_mut() {
                *state = after_write(*state, defined);
            }
        } else {
            let flags = if defined { each_byte(state::DEFINED) } else { 0 };
            let new_states = (old_states & !each_byte(state::DEFINED)) | flags;
            states.copy_from_slice(&new_states.to_le_bytes()[..size]);
        }
        Stored { changed: word(bytes) != old_value || word(states) != old_states, strayed }
    }

    /// Copies a range of `source` to `at`, with its definedness.
    pub fn copy_from(&mut self, at: usize, source: &Self, range: Range<usize>) -> Stored {
        let bytes = &mut self.bytes[at..][..range.len()];
        let mut stored = Stored { changed: *bytes != source.bytes[range.clone()], strayed: false };
        bytes.copy_from_slice(&source.bytes[range.clone()]);
        for (state, source) in self.states[at..].iter_mut().zip(&source.states[range]) {
            let new = after_write(*state, source & state::DEFINED != 0);
            stored.changed |= new != *state;
            stored.strayed |= new & state::NO_CELL != 0;
            *state = new;
        }
        stored
    }

    /// Takes bytes from the host.
    pub fn upload(&mut self, at: usize, data: &[u8]) {
        self.bytes[at..][..data.len()].copy_from_slice(data);
        for state in &mut self.states[at..][..data.len()] {
            *state = after_write(*state, true);
        }
    }

    pub fn is_defined(&self, at: usize) -> bool {
        self.states[at] & state::DEFINED != 0
    }
}

#[inline(always)]
fn after_write(old: u8, defined: bool) -> u8 {
    let holds_value = defined && old & state::NO_CELL == 0;
    (old & !state::DEFINED) | u8::from(holds_value)
}

const fn each_byte(flags: u8) -> u64 {
    u64::from_le_bytes([flags; 8])
}

#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}
