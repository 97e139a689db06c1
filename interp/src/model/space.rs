//! The named axes that an operation runs over.

use serde::{Deserialize, Serialize};

/// An axis, by its position in the [`Space`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Axis(pub u8);

impl Axis {
    /// Its position, for indexing a point.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// One entry of a space: `m=8`, or `m=dyn(8)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extent {
    /// The axis's name: a letter or `_`, and then letters, digits or `_`.
    pub name: String,
    /// How many positions it has.
    pub size: u64,
    /// Whether the kernel learns the size at launch, not when it is compiled.
    pub dynamic: bool,
}

/// An ordered list of axes. Walks step the last one fastest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Space {
    /// The axes, in order.
    pub extents: Vec<Extent>,
}

impl Space {
    /// Appends a static axis. Validation refuses a space too long for [`Axis`] to number.
    pub fn push(&mut self, name: impl Into<String>, size: u64) -> Axis {
        let axis = Axis(self.rank().try_into().unwrap_or(u8::MAX));
        self.extents.push(Extent { name: name.into(), size, dynamic: false });
        axis
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// Every axis, in order.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + Clone + use<> {
        (0..=u8::MAX).take(self.rank()).map(Axis)
    }

    /// The axis called `name`.
    pub fn axis(&self, name: &str) -> Option<Axis> {
        self.axes().find(|&axis| self[axis].name == name)
    }

    /// The size of each axis, in order.
    pub fn sizes(&self) -> Vec<u64> {
        self.extents.iter().map(|extent| extent.size).collect()
    }
}

impl std::ops::Index<Axis> for Space {
    type Output = Extent;

    fn index(&self, axis: Axis) -> &Extent {
        &self.extents[axis.index()]
    }
}

impl std::ops::IndexMut<Axis> for Space {
    fn index_mut(&mut self, axis: Axis) -> &mut Extent {
        &mut self.extents[axis.index()]
    }
}
