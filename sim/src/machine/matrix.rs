//! Matrix instructions: fragments, `ldmatrix` and `stmatrix`, and the products of `cmma`, `mma`
//! and `wgmma`. Each plane of a warpgroup computes its own 16 rows of a `wgmma`.

use super::bulk::{Mover, Parcel, Run};
use super::state::Channel;
use super::turn::{Turn, WARPGROUP};
use crate::check::alignment::{self, Rule};
use crate::check::divergence;
use crate::check::uninitialised::{Origin, Use};
use crate::lanes::Lanes;
use crate::memory::Pointer;
use crate::number::Product;
use crate::program::{Descriptor, Layout, Major, Matrix, Operand, Slot};
use crate::report::Severity;
use crate::stop::Stop;

/// The bytes in a row of `ldmatrix`, and in a chunk of a swizzled line.
const ROW: usize = 16;

/// A plane as a whole is counted as its first lane.
const PLANE: Mover = Mover { lane: 0, channel: None };

/// A matrix's elements in row-major order, each with its origin if it is undefined.
struct Elements {
    columns: usize,
    values: Vec<u64>,
    undefined: Vec<(usize, Origin)>,
}

impl Elements {
    fn new(rows: usize, columns: usize) -> Self {
        Self { columns, values: vec![0; rows * columns], undefined: Vec::new() }
    }

    /// Sets an element. One outside the matrix is padding in a fragment's last slot.
    #[inline]
    fn set(&mut self, (row, column): (usize, usize), (value, origin): (u64, Option<Origin>)) {
        let index = row * self.columns + column;
        if let Some(element) = self.values.get_mut(index) {
            *element = value;
            self.undefined.extend(origin.map(|origin| (index, origin)));
        }
    }
}

/// A fragment's place in memory, as lines along its contiguous dimension.
struct Lines {
    rows: usize,
    columns: usize,
    size: usize,
    major: Major,
}

impl Lines {
    fn bytes(&self) -> usize {
        self.rows * self.columns * self.size
    }

    fn runs(&self, pointer: Pointer, stride: usize) -> impl Iterator<Item = Run> + use<> {
        let count = if self.major == Major::Row { self.rows } else { self.columns };
        let size = self.bytes() / count;
        (0..count).map(move |line| Run {
            pointer: pointer.plus(line * stride),
            size,
            at: line * size,
        })
    }

    /// Where an element, counted in row-major order, is in a parcel of the lines.
    fn place(&self, element: usize) -> usize {
        self.size
            * match self.major {
                Major::Row => element,
                Major::Column => element % self.columns * self.rows + element / self.columns,
            }
    }
}

impl Turn<'_, '_> {
    pub fn matrix(
        &mut self,
        matrix: Matrix,
        outputs: &[Slot],
        inputs: &[Slot],
    ) -> Result<(), Stop> {
        let lanes = [self.plane.active, Lanes::first_n(self.world.plane_size)];
        let log = &mut self.world.log;
        let actor = self.plane.actor(self.cube.index, self.site);
        divergence::check_lanes(&actor, "a matrix instruction", lanes, Severity::Hazard, log);
        self.sync_plane();
        for &output in outputs {
            self.plane.registers.define(output);
        }
        match matrix {
            Matrix::Load { rows, columns, size, major, is_factor } => {
                self.load_fragment(
                    &Lines { rows, columns, size, major },
                    is_factor,
                    outputs,
                    inputs,
                )?;
            }
            Matrix::Store { rows, columns, size, major } => {
                self.store_fragment(&Lines { rows, columns, size, major }, inputs)?;
            }
            Matrix::LoadRows { transposed } => self.load_rows(transposed, inputs[0], outputs)?,
            Matrix::StoreRows { transposed } => {
                self.store_rows(transposed, inputs[0], &inputs[1..])?
            }
            Matrix::Multiply { product, a, b, sum } => {
                self.multiply(product, [a, b], sum, outputs, inputs)?
            }
        }
        self.sync_plane();
        Ok(())
    }

    /// The value of an address or a stride that the whole plane shares.
    fn uniform(&mut self, slot: Slot) -> u64 {
        self.require_defined(slot, Use::Address);
        self.plane.registers.lanes(slot)[self.plane.active.lowest()]
    }

    /// A fragment's pointer, and its stride in bytes.
    fn fragment_address(
        &mut self,
        lines: &Lines,
        is_factor: bool,
        inputs: &[Slot],
    ) -> (Pointer, usize) {
        let pointer = Pointer(self.uniform(inputs[0]));
        let stride = self.uniform(inputs[1]) as u32 as usize * lines.size;
        let window = self.launch.window(pointer.region());
        let fragment = alignment::Fragment {
            offset: pointer.offset(),
            stride,
            element_size: lines.size,
            is_factor,
            is_row_major: lines.major == Major::Row,
        };
        alignment::check_fragment(&self.actor(), &window, fragment, &mut self.world.log);
        (pointer, stride)
    }

    /// The slot and the lane of each element of a fragment.
    fn holders<'s>(&self, fragment: &'s [Slot]) -> impl Iterator<Item = (Slot, usize)> + use<'s> {
        let lanes = self.world.plane_size;
        fragment.iter().flat_map(move |&slot| (0..lanes).map(move |lane| (slot, lane)))
    }

    fn load_fragment(
        &mut self,
        lines: &Lines,
        is_factor: bool,
        outputs: &[Slot],
        inputs: &[Slot],
    ) -> Result<(), Stop> {
        let (pointer, stride) = self.fragment_address(lines, is_factor, inputs);
        let mut parcel = Parcel::new(lines.bytes());
        self.read_runs(PLANE, lines.runs(pointer, stride), &mut parcel)?;
        for (element, (slot, lane)) in
            self.holders(outputs).take(lines.rows * lines.columns).enumerate()
        {
            let (value, origin) = parcel.get(lines.place(element), lines.size);
            self.plane.registers.set(slot, lane, value, origin);
        }
        self.charge(lines.rows * lines.columns / 2);
        Ok(())
    }

    fn store_fragment(&mut self, lines: &Lines, inputs: &[Slot]) -> Result<(), Stop> {
        let (pointer, stride) = self.fragment_address(lines, false, inputs);
        let mut parcel = Parcel::new(lines.bytes());
        for (element, (slot, lane)) in
            self.holders(&inputs[2..]).take(lines.rows * lines.columns).enumerate()
        {
            parcel.set(lines.place(element), lines.size, self.plane.registers.get(slot, lane));
        }
        self.charge(lines.rows * lines.columns);
        self.write_runs(PLANE, lines.runs(pointer, stride), &parcel)
    }

    /// The rows of some 8 × 8 matrices, each of which one lane points to.
    fn rows(&mut self, pointer: Slot, matrices: usize) -> Vec<Run> {
        let pointers = self.plane.registers.snapshot(pointer);
        let used = Lanes::first_n(8 * matrices) & self.plane.active;
        let all = std::mem::replace(&mut self.plane.active, used);
        self.require_defined(pointer, Use::Address);
        self.plane.active = all;
        let mut runs = Vec::new();
        for lane in used {
            let pointer = Pointer(pointers[lane]);
            self.require_aligned(
                lane,
                pointer,
                Rule::new("each row of `ldmatrix` or `stmatrix`", ROW),
            );
            runs.push(Run { pointer, size: ROW, at: lane * ROW });
        }
        self.charge(32 * matrices);
        runs
    }

    fn load_rows(&mut self, transposed: bool, pointer: Slot, words: &[Slot]) -> Result<(), Stop> {
        let mut parcel = Parcel::new(8 * ROW * words.len());
        let rows = self.rows(pointer, words.len());
        self.read_runs(PLANE, rows, &mut parcel)?;
        for (matrix, &word) in words.iter().enumerate() {
            for lane in 0..self.world.plane_size {
                let [low, high] = halves(matrix, lane, transposed).map(|at| parcel.get(at, 2));
                self.plane.registers.set(word, lane, low.0 | (high.0 << 16), low.1.and(high.1));
            }
        }
        Ok(())
    }

    fn store_rows(&mut self, transposed: bool, pointer: Slot, words: &[Slot]) -> Result<(), Stop> {
        let mut parcel = Parcel::new(8 * ROW * words.len());
        for (matrix, &word) in words.iter().enumerate() {
            for lane in 0..self.world.plane_size {
                let (value, origin) = self.plane.registers.get(word, lane);
                let [low, high] = halves(matrix, lane, transposed);
                parcel.set(low, 2, (value, origin));
                parcel.set(high, 2, (value >> 16, origin));
            }
        }
        let rows = self.rows(pointer, words.len());
        self.write_runs(PLANE, rows, &parcel)
    }

    fn multiply(
        &mut self,
        product: Product,
        [a, b]: [Operand; 2],
        layout: Layout,
        outputs: &[Slot],
        mut inputs: &[Slot],
    ) -> Result<(), Stop> {
        let Product { m, n, k, .. } = product;
        let mut left = Elements::new(m, k);
        let mut right = Elements::new(k, n);
        for (operand, elements, is_left) in [(a, &mut left, true), (b, &mut right, false)] {
            let slots = match operand {
                Operand::Registers { slots, layout } => {
                    self.read_registers(&inputs[..slots], layout, elements);
                    slots
                }
                Operand::Shared { k_major } => {
                    self.read_tile(inputs[0], &product, is_left, k_major, elements)?;
                    1
                }
            };
            inputs = &inputs[slots..];
        }
        let mut sums = Elements::new(m, n);
        self.read_registers(inputs, layout, &mut sums);
        let cores = self.launch.config.device.tensor_cores;
        product.accumulate(cores, &left.values, &right.values, &mut sums.values);

        let origins = undefined_sums(&product, &left, &right, &sums);
        for (nth, &output) in outputs.iter().enumerate() {
            for lane in 0..self.world.plane_size {
                let (row, column) = layout.position(lane, nth);
                if let Some(&value) = sums.values.get(row * n + column) {
                    let origin = origins.get(row * n + column).copied().flatten();
                    self.plane.registers.set(output, lane, value, origin);
                }
            }
        }
        self.charge(m * n * k / 8 + (m * k + k * n) + 2 * m * n);
        Ok(())
    }

    fn read_registers(&self, slots: &[Slot], layout: Layout, elements: &mut Elements) {
        for (nth, &slot) in slots.iter().enumerate() {
            for lane in 0..self.world.plane_size {
                elements.set(layout.position(lane, nth), self.plane.registers.get(slot, lane));
            }
        }
    }

    /// Reads this plane's rows of A, or all of B, through a descriptor.
    fn read_tile(
        &mut self,
        descriptor: Slot,
        product: &Product,
        is_left: bool,
        k_major: bool,
        elements: &mut Elements,
    ) -> Result<(), Stop> {
        let descriptor = Descriptor::unpack(self.uniform(descriptor));
        if descriptor.width > ROW {
            let array = Pointer::to_region(descriptor.start.region());
            self.require_aligned(0, array, Rule::new("a swizzled tile", 8 * descriptor.width));
        }
        let size = if is_left { product.a.size() } else { product.b.size() };
        let first = if is_left { self.plane.index % WARPGROUP * product.m } else { 0 };
        let outer = if is_left { product.m } else { product.n };
        let major = if k_major { Major::Row } else { Major::Column };
        let lines = Lines { rows: outer, columns: product.k, size, major };

        let line_size = size * if k_major { product.k } else { outer };
        let runs = (0..lines.bytes()).step_by(ROW).map(|at| {
            let line = at / line_size + if k_major { first } else { 0 };
            let along = at % line_size + if k_major { 0 } else { first * size };
            Run { pointer: descriptor.address(line, along, k_major), size: ROW, at }
        });
        let channel =
            self.channel(Channel::Products { warpgroup: self.plane.index / WARPGROUP })?;
        let mut parcel = Parcel::new(lines.bytes());
        self.read_runs(Mover { lane: 0, channel: Some(channel) }, runs, &mut parcel)?;
        for element in 0..outer * product.k {
            let (index, term) = (element / product.k, element % product.k);
            let position = if is_left { (index, term) } else { (term, index) };
            elements.set(position, parcel.get(lines.place(element), size));
        }
        Ok(())
    }
}

/// Where the two halves of a lane's word are, in the rows of some 8 × 8 matrices.
fn halves(matrix: usize, lane: usize, transposed: bool) -> [usize; 2] {
    [0, 1].map(|half| {
        let (row, column) = Layout::RowRuns(2).position(lane, half);
        let (row, column) = if transposed { (column, row) } else { (row, column) };
        (8 * matrix + row) * ROW + 2 * column
    })
}

/// The origin of each sum that has an undefined term. It is empty if none has.
fn undefined_sums(
    product: &Product,
    left: &Elements,
    right: &Elements,
    sums: &Elements,
) -> Vec<Option<Origin>> {
    let Product { m, n, k, .. } = *product;
    if [left, right, sums].iter().all(|elements| elements.undefined.is_empty()) {
        return Vec::new();
    }
    let mut origins = vec![None; m * n];
    for &(index, origin) in &left.undefined {
        origins[index / k * n..][..n].fill(Some(origin));
    }
    for &(index, origin) in &right.undefined {
        for row in 0..m {
            origins[row * n + index % n] = Some(origin);
        }
    }
    for &(index, origin) in &sums.undefined {
        origins[index] = Some(origin);
    }
    origins
}
