//! A diagnosis with its plan, and the names of the cell, the point and the instances that show it.

use tilecheck_interp::model::{Axis, Role};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::Cut;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Diagnosis, Plan};

use crate::report::{cell_name, point_name};

#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub plan: &'a Plan,
    pub diagnosis: &'a Diagnosis,
}

impl<'a> Witness<'a> {
    /// `out[3, 1]`
    pub fn cell(self) -> String {
        cell_name(Role::Out, self.diagnosis.cell.iter().flatten())
    }

    pub fn point(self) -> Point {
        self.diagnosis.witness().unwrap_or_default()
    }

    /// `oh=0, rh=3`
    pub fn at(self) -> String {
        point_name(self.plan, &self.point().0)
    }

    /// An operand, or a level of its scales.
    pub fn buffer(self, role: Role, level: Option<usize>) -> Option<&'a Layout> {
        self.plan.buffers().find(|layout| (layout.role, layout.level) == (role, level))
    }

    /// The name of the diagnosis's `index`th instance.
    pub fn who(self, index: usize) -> String {
        self.diagnosis.instances.get(index).map_or("an instance".into(), ToString::to_string)
    }

    /// The cuts along `axis`, outermost first, each with the extent of the box that it cuts.
    pub fn cuts(self, axis: Axis) -> impl Iterator<Item = (&'a Cut, u64)> {
        let levels = self.plan.levels().iter();
        levels.filter_map(move |level| Some((level.cut(axis)?, level.handed[axis])))
    }
}
