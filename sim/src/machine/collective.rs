//! Operations across a plane's lanes. Sums and products are combined in the order that CubeCL's
//! CUDA backends use: a butterfly for a reduction, and doubling steps for a scan.

use cubecl_core::ir::features::Plane as PlaneFeature;

use super::turn::Turn;
use crate::check::uninitialised::{Cause, Origin};
use crate::lanes::{Lanes, MOST_LANES};
use crate::program::{Collective, Operation, Slot, Source};
use crate::report::Severity;

/// A value for each lane that takes part.
type Values = [Option<u64>; MOST_LANES];

impl Turn<'_, '_> {
    pub fn collective(&mut self, collective: Collective, outputs: &[Slot], inputs: &[Slot]) {
        let active = self.plane.active;
        let output = outputs[0];
        self.sync_plane();
        self.charge(self.world.plane_size / 2);
        match collective {
            Collective::Elect => {
                self.plane.registers.fill(output, 0);
                self.plane.registers.set(output, active.lowest(), 1, None);
            }
            Collective::Ballot => {
                let votes = u128::from((self.plane.registers.true_lanes(inputs[0]) & active).0);
                for (index, &word) in outputs.iter().enumerate() {
                    self.plane.registers.fill(word, ((votes >> (32 * index)) as u32).into());
                }
            }
            Collective::Shuffle(source) => self.shuffle(source, output, inputs[0], inputs[1]),
            Collective::Reduce(operation) => {
                let values = self.combine(operation, inputs[0], |lane, step| Some(lane ^ step));
                self.give(output, inputs[0], |lane| (values[lane], Lanes::ALL));
            }
            Collective::InclusiveScan(operation) => {
                let values = self.combine(operation, inputs[0], usize::checked_sub);
                self.give(output, inputs[0], |lane| (values[lane], Lanes::first_n(lane + 1)));
            }
            Collective::ExclusiveScan(operation) => {
                let values = self.combine(operation, inputs[0], usize::checked_sub);
                let identity = Some(self.plane.registers.lanes(inputs[1])[0]);
                self.give(output, inputs[0], |lane| match lane {
                    0 => (identity, Lanes::NONE),
                    _ => (values[lane - 1].or(identity), Lanes::first_n(lane)),
                });
            }
        }
    }

    fn shuffle(&mut self, source: Source, output: Slot, value: Slot, operand: Slot) {
        let plane_size = self.world.plane_size;
        let active = self.plane.active;
        let registers = &mut self.plane.registers;
        for lane in active {
            let (operand, operand_origin) = registers.get(operand, lane);
            let operand = operand as u32 as usize;
            let from = match source {
                Source::Lane => operand % plane_size,
                Source::Xor => lane ^ operand,
                Source::Up => lane.wrapping_sub(operand),
                Source::Down => lane + operand,
            };
            // A lane whose source is outside the plane keeps its own value.
            let from = if from < plane_size { from } else { lane };
            let (value, origin) = if active.contains(from) {
                registers.get(value, from)
            } else {
                (0, Some(Origin { site: self.site, cause: Cause::IdleLane }))
            };
            registers.set(output, lane, value, operand_origin.or(origin));
        }
    }

    /// Combines each lane's value with a partner's, at distances that double.
    fn combine(
        &mut self,
        operation: Operation,
        input: Slot,
        partner: fn(usize, usize) -> Option<usize>,
    ) -> Values {
        let offered = self.launch.config.device.planes;
        let is_forbidden = offered.contains(PlaneFeature::Ops)
            && !offered.contains(PlaneFeature::NonUniformControlFlow);
        let severity = if is_forbidden { Severity::Hazard } else { Severity::Note };
        self.require_all_units("a plane's reduction", severity);

        let plane_size = self.world.plane_size;
        let mut values = [None; MOST_LANES];
        for lane in self.plane.active {
            values[lane] = Some(self.plane.registers.lanes(input)[lane]);
        }
        for step in (0..plane_size.ilog2()).map(|doublings| 1 << doublings) {
            let before = values;
            for (lane, value) in values[..plane_size].iter_mut().enumerate() {
                *value = match (*value, partner(lane, step).and_then(|partner| before[partner])) {
                    (Some(own), Some(other)) => Some(operation.evaluate([own, other, 0])),
                    (own, other) => own.or(other),
                };
            }
            self.charge(plane_size / 2);
        }
        values
    }

    /// Gives each active lane its result, which depends on some lanes of the input.
    fn give(&mut self, output: Slot, input: Slot, result: impl Fn(usize) -> (Option<u64>, Lanes)) {
        let registers = &mut self.plane.registers;
        let undefined = registers.undefined(input) & self.plane.active;
        for lane in self.plane.active {
            let (value, sources) = result(lane);
            let origin = (!(sources & undefined).is_empty()).then(|| registers.origin(input));
            registers.set(output, lane, value.unwrap_or(0), origin);
        }
    }
}
