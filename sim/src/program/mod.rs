//! A decoded kernel: a flat list of instructions over slots.
//!
//! A slot holds one scalar for each lane of a plane. Vectors, slices, local arrays and matrix
//! fragments are lists of slots, so taking them apart costs nothing at run time.

mod action;
mod compact;
mod layout;
mod masked;
mod operation;
mod site;

pub use action::{
    Action, Async, Collective, Control, Group, Major, Matrix, Operand, Reading, Scope, Source,
};
pub use layout::{Descriptor, Layout, swizzled};
pub use operation::Operation;
pub use site::{Frame, Site, Sites};

/// The index of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);

impl Slot {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The slot that is `count` further on.
    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }
}

/// An action, with its operands and its place in the source.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub action: Action,
    pub site: Site,
    /// Where its outputs start in [`Program::operands`]. Its inputs follow them.
    first: u32,
    outputs: u32,
    inputs: u32,
}

/// Something that a pointer can point into: a buffer, a shared variable or a local one.
#[derive(Clone, Debug)]
pub struct Region {
    /// Where it is declared, or for a buffer, first indexed. Its name is read from the source there,
    /// since the IR has only the last that it was bound to, which is often a callee's parameter.
    pub named_at: Site,
    pub space: Space,
    /// The bytes in what the kernel indexes it by: a scalar or a vector.
    pub item_size: usize,
}

/// Where a region lives.
#[derive(Clone, Copy, Debug)]
pub enum Space {
    /// In the launch's binding whose index is the region's.
    Global { read: bool, written: bool },
    /// In each cube's shared memory.
    Shared { start: usize, size: usize, alignment: usize },
    /// In consecutive slots. Only a variable whose address is used at run time is `pinned` there.
    Local { first: Slot, count: usize, scalar_size: usize, pinned: bool },
}

/// A kernel that is ready to run.
#[derive(Debug, Default)]
pub struct Program {
    pub name: String,
    pub cube_dim: [u32; 3],
    pub constants: Vec<(Slot, u64)>,
    pub code: Vec<Instruction>,
    pub slots: usize,
    pub regions: Vec<Region>,
    /// The bytes that the simulator keeps for a cube's shared variables, which never overlap.
    pub shared_storage: usize,
    /// The bytes of shared memory that a device needs, which reuses what is freed.
    pub shared_demand: usize,
    /// Whether it lays matrices out over the lanes of the device's widest plane.
    pub has_matrices: bool,
    pub sites: Sites,
    operands: Vec<Slot>,
}

impl Program {
    /// The units in a cube.
    pub fn units(&self) -> usize {
        self.cube_dim.iter().map(|&extent| extent as usize).product()
    }

    /// An instruction's outputs, and its inputs.
    #[inline(always)]
    pub fn operands(&self, instruction: &Instruction) -> (&[Slot], &[Slot]) {
        let (outputs, rest) =
            self.operands[instruction.first as usize..].split_at(instruction.outputs as usize);
        (outputs, &rest[..instruction.inputs as usize])
    }

    /// Makes an instruction, which the caller then places in the code.
    pub fn instruction(
        &mut self,
        action: Action,
        site: Site,
        outputs: &[Slot],
        inputs: &[Slot],
    ) -> Instruction {
        let first = self.operands.len() as u32;
        self.operands.extend(outputs.iter().chain(inputs));
        Instruction {
            action,
            site,
            first,
            outputs: outputs.len() as u32,
            inputs: inputs.len() as u32,
        }
    }
}
