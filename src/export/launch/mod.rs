//! Writes the host's side of a test: the function that fills the buffers and launches the kernels.

mod operands;

use itertools::Itertools;
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Boundary, Case, Chain, Role, Type};
use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{Grid, Program, ScratchName, Workspace, slots_may_overhang};
use tilecheck_kernels::inputs::InputName;

use super::buffers::InputBuffer;
use super::names::Names;
use super::parameter::Parameter;
use super::source::Source;
use super::support::{Needs, Support};
use super::values;
use crate::judge::Poison;

pub struct LaunchWriter<'a> {
    pub source: &'a mut Source,
    pub needs: &'a mut Needs,
    pub names: &'a Names,
    pub plan: &'a Plan,
    /// The plan's case, with the levels that the kernel adds to it.
    pub case: &'a Case,
    pub inputs: &'a [InputBuffer],
    pub program: &'a Program,
    pub workspace: Option<&'a Workspace>,
    /// Whether the output may differ from `EXPECTED` by `BOUNDS`.
    pub is_bounded: bool,
}

impl LaunchWriter<'_> {
    pub fn write(mut self) -> Result<(), Unserved> {
        let case = self.case;
        let scratch = ScratchName::all(case, self.program.destination);
        self.line("/// Launches the case, and gives each buffer with what it should then hold.");
        self.line("fn launch_case(client: &Client) -> Result<Vec<Buffer>, launch::Refusal> {");
        let extents: Vec<_> = case.space.axes().map(|axis| (axis, case.space[axis].size)).collect();
        let dynamic: Vec<_> = case.space.axes().filter(|&axis| case.space[axis].dynamic).collect();
        self.launcher(&extents, &dynamic, &case.levels, Grid::of(case)?)?;

        for buffer in self.inputs {
            self.source.blank();
            self.input_buffer(buffer)?;
            if let Some(operand) = buffer.name.operand(case) {
                self.spec(buffer.name, operand)?;
            }
        }
        self.source.blank();
        self.output_buffer(Role::Out.name())?;
        self.spec(InputName::Values(Role::Out), &case.out)?;
        self.source.blank();
        let mut checked = vec![Role::Out.to_string()];
        for name in scratch.into_iter().filter(|name| !name.is_table()) {
            self.scratch(name)?;
            checked.push(name.to_string());
        }
        checked.extend(self.inputs.iter().map(|buffer| buffer.name.to_string()));

        if self.program.destination.hands_on() {
            self.source.blank();
            self.line("// The second launch starts from the counters that the first leaves.");
            self.line(format!("for out in [&out, &{}] {{", ScratchName::SecondOutput));
            self.launch()?;
            self.line("}");
        } else {
            self.launch()?;
        }
        if let Some(workspace) = self.workspace {
            self.source.blank();
            self.reduction(workspace)?;
        }
        self.line(format!("Ok(vec![{}])", checked.join(", ")));
        self.line("}");
        Ok(())
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.source.line(line);
    }

    fn launcher(
        &mut self,
        extents: &[(Axis, u64)],
        dynamic: &[Axis],
        chains: &[Chain],
        grid: Grid,
    ) -> Result<(), Unserved> {
        self.line(format!("let space = Space::new({});", self.names.counts(extents)));
        self.line(format!("let levels = {};", values::levels(self.names, chains)?));
        if grid != Grid::FromLevels || self.program.destination.hands_on() {
            self.line("let concrete = Partitioning::new(space.clone(), levels.clone());");
        }
        self.line(match grid {
            Grid::Stated { lanes } => {
                let cubes = "cube_count: concrete.cube_count()";
                let cube = format!("cube_dim: concrete.cube_dim({lanes})");
                format!("let grid = launch::Grid::Stated {{ {cubes}, {cube} }};")
            }
            Grid::FromLevels => "let grid = launch::Grid::FromLevels;".into(),
        });
        let mut compiled = "space.clone()".to_string();
        if !dynamic.is_empty() {
            compiled += &format!(".with_dynamic({})", self.names.axes(dynamic));
        }
        self.line(format!("let partitioning = Partitioning::new({compiled}, levels);"));
        self.line("let launcher = Launcher::new(client, partitioning, &space, grid)?;");
        Ok(())
    }

    fn poison(&self, poison: Poison, ty: Type) -> String {
        values::wide_literal(poison.word(self.plan.case().op, ty).value(ty))
    }

    /// An input's buffer, in the variable of its name. What its gaps hold must show in any sum.
    fn input_buffer(&mut self, buffer: &InputBuffer) -> Result<(), Unserved> {
        let name = buffer.name;
        let values = buffer.constant_name();
        let dims = format!("&{:?}, &{:?}", buffer.values.shape(), buffer.strides);
        let made = if let Some(words) = &buffer.words {
            self.needs.add(Support::Words);
            let in_words = format!("&{:?}, &{:?}", words.shape, words.strides);
            let gap = format!("{:#010x}u32.into()", words.poison);
            format!("U32, {in_words}, {values}, {gap}).counting_values({dims})")
        } else {
            let element = self.needs.element(buffer.values.ty())?;
            let gap = self.poison(Poison::Loud, buffer.values.ty());
            format!("{element}, {dims}, {values}, {gap})")
        };
        self.line(format!("let {name} = Buffer::new(client, \"{name}\", {made};"));
        Ok(())
    }

    /// An output, in the variable `name`. What its gaps hold must show any write.
    fn output_buffer(&mut self, name: &str) -> Result<(), Unserved> {
        let layout = &self.plan.out;
        let element = self.needs.element(layout.ty)?;
        let dims = format!("&{:?}, &{:?}", layout.shape, layout.strides);
        let gap = self.poison(Poison::Finite, layout.ty);
        let mut buffer = format!("Buffer::new(client, {name:?}, {element}, {dims}, OUT, {gap})");
        buffer += ".should_hold(EXPECTED)";
        if self.is_bounded {
            self.needs.add(Support::Bounds);
            buffer += ".within(BOUNDS)";
        }
        self.line(format!("let {name} = {buffer};"));
        Ok(())
    }

    fn scratch(&mut self, name: ScratchName) -> Result<(), Unserved> {
        let loud = self.poison(Poison::Loud, self.plan.sum_type);
        let masked = values::boundary(Some(Boundary::Zero))?;
        match name {
            ScratchName::Workspace => {
                let workspace = self.workspace.ok_or(Unserved::new("scratch buffer", name))?;
                let fill = workspace.fill.map(|fill| fill.value(self.plan.sum_type));
                let shape = format!("{:?}", workspace.stacked());
                self.partial_sums(name, &shape, &fill.map_or(loud, values::wide_literal))?;
                let kept = self.names.axes(&workspace.kept);
                self.line(format!("let workspace_spec = TileSpec::direct({kept}){masked};"));
            }
            ScratchName::Carry => {
                self.partial_sums(name, &format!("{:?}", self.plan.out.shape), &loud)?;
                self.line("let carry_spec = out_spec.clone();");
            }
            ScratchName::Slots => {
                self.partial_sums(name, "concrete.arrival_slots(out_spec.axes())", &loud)?;
                let direct = "TileSpec::direct(out_spec.axes())";
                if slots_may_overhang(self.plan.case()) {
                    self.line(format!("let mut slots_spec = {direct};"));
                    self.line("if !out_spec.boundaries.is_empty() {");
                    self.line(format!("slots_spec = slots_spec{masked};"));
                    self.line("}");
                } else {
                    self.line(format!("let slots_spec = {direct};"));
                }
            }
            ScratchName::Turns => self.counters(name, "concrete.relay_counters()")?,
            ScratchName::Arrivals => self.counters(name, "concrete.arrival_counters()")?,
            ScratchName::SecondOutput => self.output_buffer(&name.to_string())?,
            // A table is made where its input is bound.
            ScratchName::Table(_) | ScratchName::Pages(_) | ScratchName::Rows(..) => {}
        }
        Ok(())
    }

    fn partial_sums(&mut self, name: ScratchName, shape: &str, fill: &str) -> Result<(), Unserved> {
        self.needs.add(Support::Scratch);
        let element = self.needs.element(self.plan.sum_type)?;
        let gap = self.poison(Poison::Loud, self.plan.sum_type);
        let arguments = format!("client, \"{name}\", {element}, &{shape}, {fill}, {gap}");
        self.line(format!("let {name} = Buffer::scratch({arguments});"));
        Ok(())
    }

    fn counters(&mut self, name: ScratchName, count: &str) -> Result<(), Unserved> {
        self.needs.add(Support::Counters);
        self.line(format!("let {name} = Buffer::counters(client, \"{name}\", {count});"));
        Ok(())
    }

    fn sequence(&mut self, numbers: impl IntoIterator<Item = u64>) -> String {
        self.needs.add(Support::Sequence);
        format!("sequence(&[{}])", numbers.into_iter().join(", "))
    }

    fn argument(&mut self, parameter: Parameter) -> Result<String, Unserved> {
        let width = self.plan.out.width;
        let workspace = self.workspace.ok_or(Unserved::new("parameter", parameter));
        Ok(match parameter {
            Parameter::Tile(name) => match self.tensor_map(Role::Out, &self.case.out)? {
                Some(arg) => arg,
                None => format!("{name}.arg({width}, &{name}_spec)"),
            },
            Parameter::AtomicOut => {
                let tensor = "out.binding().into_tensor_arg()";
                format!("launch::AccumulateArgLaunch::new({tensor}, {width}, out_spec)")
            }
            Parameter::Counters(name) => format!("{name}.counters_arg()"),
            Parameter::Space => "launcher.partitioning_arg()".into(),
            Parameter::Windows => {
                let ranges = self.plan.case().kernel.ranges.iter();
                let windows = ranges.flat_map(|ranges| &ranges.windows);
                self.sequence(windows.flat_map(|&(first, steps)| [first, steps]))
            }
            Parameter::Parts => self.sequence(workspace?.parts.iter().map(|&parts| parts as u64)),
            Parameter::Rows => workspace?.slab[0].to_string(),
            Parameter::SumType => format!("{}.kind", self.needs.element(self.plan.sum_type)?),
            Parameter::OutType => "out.element.kind".into(),
        })
    }

    fn launch(&mut self) -> Result<(), Unserved> {
        let mut arguments = Vec::new();
        for (role, operand) in self.case.inputs() {
            arguments.extend(self.input(role, operand)?);
        }
        for parameter in Parameter::all(self.program) {
            arguments.push(self.argument(parameter)?);
        }
        self.call("kernel", &arguments);
        Ok(())
    }

    fn call(&mut self, kernel: &str, arguments: &[String]) {
        let grid = "client, launcher.cube_count(), launcher.cube_dim()";
        self.line(format!("{kernel}::launch({grid}, {});", arguments.join(", ")));
    }

    /// The second launch of a workspace.
    fn reduction(&mut self, workspace: &Workspace) -> Result<(), Unserved> {
        self.needs.add(Support::View);
        self.line("// A second launch reduces the slabs, with one cube for each cell.");
        let chains = std::slice::from_ref(&workspace.levels);
        self.launcher(&workspace.extents, &workspace.dynamic, chains, Grid::Stated { lanes: 1 })?;
        let (axes, shape) = workspace.unstacked();
        let arguments = [
            format!("workspace.viewed({}, &{shape:?})", self.names.axes(&axes)),
            "out.arg(1, &out_spec)".into(),
            "launcher.partitioning_arg()".into(),
        ];
        self.call("reduce_slabs", &arguments);
        Ok(())
    }
}
