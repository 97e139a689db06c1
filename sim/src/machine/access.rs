//! Loads, stores and atomics, where each lane has a pointer to a scalar or a vector.

use super::registers::Registers;
use super::turn::{Turn, storage};
use crate::check::uninitialised::{Origin, Use};
use crate::check::{Access, Home, Kind, alignment, bounds};
use crate::device::Ability;
use crate::lanes::{Lanes, MOST_LANES};
use crate::memory::{Pointer, Storage};
use crate::program::{Operation, Reading, Slot};

/// Calls a function whose first argument is a scalar's size, with that size as a constant.
macro_rules! by_size {
    ($function:ident($size:expr, $($argument:expr),*)) => {
        match $size {
            1 => $function(1, $($argument),*),
            2 => $function(2, $($argument),*),
            4 => $function(4, $($argument),*),
            _ => $function(8, $($argument),*),
        }
    };
}

/// The lanes whose stores did each thing.
#[derive(Default)]
struct Effects {
    changed: Lanes,
    strayed: Lanes,
}

impl Turn<'_, '_> {
    /// Visits the active lanes' accesses, a region at a time, less those that cannot be made.
    /// A lane that cannot load gets zeros, so that one fault is reported once.
    #[inline(always)]
    fn each_access(
        &mut self,
        pointer: Slot,
        kind: Kind,
        sizes: [usize; 2],
        outputs: &[Slot],
        visit: impl FnMut(&mut Self, &Access<'_>),
    ) {
        let pointers = self.plane.registers.snapshot(pointer);
        self.each_access_at((pointer, pointers), kind, sizes, outputs, visit);
    }

    /// The same, given the slot and each lane's pointer.
    #[inline(always)]
    fn each_access_at(
        &mut self,
        (pointer, pointers): (Slot, [u64; MOST_LANES]),
        kind: Kind,
        [size, count]: [usize; 2],
        outputs: &[Slot],
        mut visit: impl FnMut(&mut Self, &Access<'_>),
    ) {
        let launch = self.launch;
        let mut refused = self.require_defined(pointer, Use::Address);
        let mut rest = self.plane.active - refused;
        self.charge(4 + rest.len() * count / 2);
        for &output in outputs {
            self.plane.registers.define(output);
        }
        while !rest.is_empty() {
            let (lanes, furthest) = in_last_region(&pointers, rest);
            rest = rest - lanes;
            let mut access = Access {
                actor: self.actor(),
                channel: None,
                kind,
                window: launch.window(furthest.region()),
                size: size * count,
                lanes,
                pointers: &pointers,
                furthest,
            };
            access.lanes = bounds::check(&access, &mut self.world.log);
            refused |= lanes - access.lanes;
            if access.lanes.is_empty() {
                continue;
            }
            if access.window.alignment < access.size
                && !launch.config.device.has(Ability::UnalignedAccess)
            {
                alignment::check(&access, &mut self.world.log);
            }
            visit(self, &access);
        }
        for lane in refused {
            for &output in outputs {
                self.plane.registers.set(output, lane, 0, None);
            }
        }
    }

    pub fn load(&mut self, pointer: Slot, outputs: &[Slot], size: usize, reading: Reading) {
        let kind = if reading == Reading::Atomic { Kind::AtomicRead } else { Kind::Read };
        let mut pointers = self.plane.registers.snapshot(pointer);
        if reading == Reading::Masked {
            // It may leave its slice. `masked_read` checks the lanes that keep its value.
            pointers = pointers.map(|each| Pointer(each).unmarked().0);
        }
        let sizes = [size, outputs.len()];
        self.each_access_at((pointer, pointers), kind, sizes, outputs, |turn, access| {
            for (index, &output) in outputs.iter().enumerate() {
                turn.load_scalars(access, index * size, size, output, reading);
            }
            if reading != Reading::Masked {
                turn.watch(access, Lanes::NONE);
            }
        });
    }

    pub fn masked_read(&mut self, pointer: Slot, size: usize, conditions: &[Slot], kept_if: u8) {
        let active = self.plane.active;

        // The load itself has reported any pointer that is undefined.
        let mut kept = active - self.plane.registers.undefined(pointer);
        for (bit, &condition) in conditions.iter().enumerate() {
            let holds = self.plane.registers.true_lanes(condition);
            kept = if (kept_if >> bit) & 1 == 1 { kept & holds } else { kept - holds };
        }
        self.plane.active = kept;
        self.each_access(pointer, Kind::Read, [size, 1], &[], |turn, access| {
            if let Home::Global(allocation) = access.window.home {
                let memory = &turn.world.allocations[allocation];
                bounds::check_undefined_load(access, access.lanes, memory, &mut turn.world.log);
            }
            turn.watch(access, Lanes::NONE)
        });
        self.plane.active = active;
    }

    /// Loads the scalar that is `skip` bytes into each lane's access.
    #[inline]
    fn load_scalars(
        &mut self,
        access: &Access<'_>,
        skip: usize,
        size: usize,
        output: Slot,
        reading: Reading,
    ) {
        let registers = &mut self.plane.registers;
        if let Home::Local { first, scalar_size } = access.window.home {
            for lane in access.lanes {
                let variable = Variable { first, scalar_size, lane };
                let (value, origin) = variable.load(registers, access.address(lane) + skip, size);
                registers.set(output, lane, value, origin);
            }
            return;
        }
        let memory = storage(self.world, self.cube, access.window.home);
        let mut undefined =
            by_size!(gather(size, memory, access, skip, registers.lanes_mut(output)));
        if undefined.is_empty() {
            return;
        }
        // A masked load may reach the margin. `masked_read` checks the lanes that keep its value.
        if let Home::Global(allocation) = access.window.home
            && reading != Reading::Masked
        {
            let memory = &self.world.allocations[allocation];
            undefined = undefined
                - bounds::check_undefined_load(access, undefined, memory, &mut self.world.log);
        }
        if !undefined.is_empty() {
            registers.undefine(
                output,
                undefined,
                Origin::of_load(access, undefined.lowest(), skip),
            );
        }
    }

    pub fn store(&mut self, pointer: Slot, values: &[Slot], size: usize, atomic: bool) {
        let kind = if atomic { Kind::AtomicWrite } else { Kind::Write };
        self.each_access(pointer, kind, [size, values.len()], &[], |turn, access| {
            let mut effects = Effects::default();
            for (index, &value) in values.iter().enumerate() {
                turn.store_scalars(access, index * size, size, value, &mut effects);
            }
            turn.finish_store(access, &effects);
        });
    }

    #[inline]
    fn store_scalars(
        &mut self,
        access: &Access<'_>,
        skip: usize,
        size: usize,
        value: Slot,
        effects: &mut Effects,
    ) {
        let registers = &mut self.plane.registers;
        if let Home::Local { first, scalar_size } = access.window.home {
            for lane in access.lanes {
                let (bits, origin) = registers.get(value, lane);
                let variable = Variable { first, scalar_size, lane };
                variable.store(registers, access.address(lane) + skip, size, bits, origin);
            }
            return;
        }
        let memory = storage(self.world, self.cube, access.window.home);
        let undefined = registers.undefined(value) & access.lanes;
        by_size!(scatter(size, memory, access, skip, registers.lanes(value), undefined, effects));
        for lane in undefined {
            self.world.uses.store(
                access,
                lane,
                skip,
                registers.origin(value),
                &self.world.allocations,
            );
        }
    }

    fn finish_store(&mut self, access: &Access<'_>, effects: &Effects) {
        if let (Home::Global(allocation), false) = (access.window.home, effects.strayed.is_empty())
        {
            let memory = &self.world.allocations[allocation];
            bounds::report_stray_store(
                access,
                effects.strayed.lowest(),
                memory,
                &mut self.world.log,
            );
        }
        self.watch(access, effects.changed);
    }

    pub fn update(&mut self, size: usize, operation: Operation, outputs: &[Slot], inputs: &[Slot]) {
        self.read_modify_write(
            inputs[0],
            size,
            outputs,
            |registers, lane, index, (old, origin)| {
                let (operand, operand_origin) = registers.get(inputs[1 + index], lane);
                let inherited = if let Operation::Replace = operation { None } else { origin };
                (operation.evaluate([old, operand, 0]), inherited.or(operand_origin))
            },
        );
    }

    pub fn compare_exchange(&mut self, size: usize, outputs: &[Slot], inputs: &[Slot]) {
        let (expected, replacements) = inputs[1..].split_at(outputs.len());
        self.read_modify_write(
            inputs[0],
            size,
            outputs,
            |registers, lane, index, (old, origin)| {
                if origin.is_none() && registers.lanes(expected[index])[lane] == old {
                    registers.get(replacements[index], lane)
                } else {
                    (old, origin)
                }
            },
        );
    }

    /// Replaces each scalar, a lane at a time, with what `modify` makes of it.
    fn read_modify_write(
        &mut self,
        pointer: Slot,
        size: usize,
        outputs: &[Slot],
        modify: impl Fn(&Registers, usize, usize, (u64, Option<Origin>)) -> (u64, Option<Origin>),
    ) {
        self.each_access(
            pointer,
            Kind::AtomicWrite,
            [size, outputs.len()],
            outputs,
            |turn, access| {
                let mut effects = Effects::default();
                for lane in access.lanes {
                    for (index, &output) in outputs.iter().enumerate() {
                        let skip = index * size;
                        let memory = storage(turn.world, turn.cube, access.window.home);
                        let (old, is_defined) = memory.load(access.address(lane) + skip, size);
                        let origin = (!is_defined).then(|| Origin::of_load(access, lane, skip));
                        let (new, new_origin) =
                            modify(&turn.plane.registers, lane, index, (old, origin));
                        let stored = memory.store(
                            access.address(lane) + skip,
                            size,
                            new,
                            new_origin.is_none(),
                        );
                        effects.changed.insert_if(lane, stored.changed);
                        effects.strayed.insert_if(lane, stored.strayed);
                        turn.plane.registers.set(output, lane, old, origin);
                        if let Some(origin) = new_origin {
                            turn.world.uses.store(
                                access,
                                lane,
                                skip,
                                origin,
                                &turn.world.allocations,
                            );
                        }
                    }
                }
                turn.charge(3 * access.lanes.len());
                turn.finish_store(access, &effects);
            },
        );
    }
}

/// The lanes that point into the same region as the greatest pointer does, and that pointer.
#[inline]
fn in_last_region(pointers: &[u64; MOST_LANES], lanes: Lanes) -> (Lanes, Pointer) {
    let mut least = u64::MAX;
    let mut greatest = 0;
    for lane in lanes {
        least = least.min(pointers[lane]);
        greatest = greatest.max(pointers[lane]);
    }
    let region = Pointer(greatest).region();
    if Pointer(least).region() == region {
        return (lanes, Pointer(greatest));
    }
    (lanes.matching(|lane| Pointer(pointers[lane]).region() == region), Pointer(greatest))
}

/// Loads a scalar for each lane, and gives the lanes where it is undefined.
#[inline(always)]
fn gather(
    size: usize,
    memory: &Storage,
    access: &Access<'_>,
    skip: usize,
    values: &mut [u64],
) -> Lanes {
    let mut undefined = Lanes::NONE;
    for lane in access.lanes {
        let (value, is_defined) = memory.load(access.address(lane).wrapping_add(skip), size);
        values[lane] = value;
        undefined.insert_if(lane, !is_defined);
    }
    undefined
}

#[inline(always)]
fn scatter(
    size: usize,
    memory: &mut Storage,
    access: &Access<'_>,
    skip: usize,
    values: &[u64],
    undefined: Lanes,
    effects: &mut Effects,
) {
    for lane in access.lanes {
        let address = access.address(lane).wrapping_add(skip);
        let stored = memory.store(address, size, values[lane], !undefined.contains(lane));
        effects.changed.insert_if(lane, stored.changed);
        effects.strayed.insert_if(lane, stored.strayed);
    }
}

/// One unit's local variable, addressed by bytes.
struct Variable {
    first: Slot,
    scalar_size: usize,
    lane: usize,
}

impl Variable {
    /// The slot that holds a byte. A scalar's size is a power of two.
    #[inline(always)]
    fn slot(&self, offset: usize) -> Slot {
        self.first.plus(offset >> self.scalar_size.trailing_zeros())
    }

    #[inline]
    fn load(&self, registers: &Registers, offset: usize, size: usize) -> (u64, Option<Origin>) {
        if size == self.scalar_size {
            return registers.get(self.slot(offset), self.lane);
        }
        let mut value = 0;
        for byte in (offset..offset + size).rev() {
            let scalar = registers.lanes(self.slot(byte))[self.lane];
            value = (value << 8) | u64::from(scalar.to_le_bytes()[byte % self.scalar_size]);
        }
        (value, registers.get(self.slot(offset), self.lane).1)
    }

    #[inline]
    fn store(
        &self,
        registers: &mut Registers,
        offset: usize,
        size: usize,
        value: u64,
        origin: Option<Origin>,
    ) {
        if size == self.scalar_size {
            return registers.set(self.slot(offset), self.lane, value, origin);
        }
        for (byte, new) in (offset..offset + size).zip(value.to_le_bytes()) {
            let mut scalar = registers.lanes(self.slot(byte))[self.lane].to_le_bytes();
            scalar[byte % self.scalar_size] = new;
            registers.set(self.slot(byte), self.lane, u64::from_le_bytes(scalar), origin);
        }
    }
}
