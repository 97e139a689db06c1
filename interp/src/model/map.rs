//! How one dimension of a buffer follows from a point of the space.

use serde::{Deserialize, Serialize};

use super::Axis;

/// `floor((Σ scale·axis + offset) / divisor)`. With no terms it is a broadcast.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Map {
    /// The scaled axes, in the order written.
    pub terms: Vec<Term>,
    /// Added before dividing.
    pub offset: Offset,
    /// `None` where no division is written; to the DSL, `/ 1` is still a gather.
    pub divisor: Option<Divisor>,
    /// The author's word that the terms tile the dimension: `disjoint(..)`.
    pub disjoint: bool,
}

/// One scaled axis of a [`Map`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term {
    /// The axis whose position is scaled.
    pub axis: Axis,
    /// What the position is multiplied by.
    pub scale: Scale,
}

/// A coefficient: `2`, or `dyn(2, max=3)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scale {
    /// Its value at this launch.
    pub value: u64,
    /// For one passed at launch, the largest value that stages are sized for.
    pub max: Option<u64>,
}

/// An offset: `-1`, or `dyn(-1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Offset {
    /// Its value at this launch.
    pub value: i64,
    /// Whether it is passed at launch.
    pub dynamic: bool,
}

/// A divisor: `3`, or `dyn(3, min=2)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Divisor {
    /// Its value at this launch.
    pub value: u64,
    /// For one passed at launch, the smallest value that stages are sized for.
    pub min: Option<u64>,
}

impl Map {
    /// The dimension that is `axis` itself.
    pub fn of(axis: Axis) -> Self {
        Self::affine(&[(axis, 1)])
    }

    /// A sum of axes with static coefficients.
    pub fn affine(terms: &[(Axis, u64)]) -> Self {
        let term = |&(axis, value)| Term { axis, scale: Scale { value, max: None } };
        Self { terms: terms.iter().map(term).collect(), ..Self::default() }
    }

    /// A sum of axes that are claimed to tile the dimension.
    pub fn disjoint(terms: &[(Axis, u64)]) -> Self {
        Self { disjoint: true, ..Self::affine(terms) }
    }

    /// This map with a static offset.
    pub fn shifted(self, value: i64) -> Self {
        Self { offset: Offset { value, dynamic: false }, ..self }
    }

    /// This map under a static divisor.
    pub fn over(self, value: u64) -> Self {
        Self { divisor: Some(Divisor { value, min: None }), ..self }
    }

    /// The value divided by, 1 where there is none.
    pub fn divides_by(&self) -> u64 {
        self.divisor.map_or(1, |divisor| divisor.value)
    }

    /// The axes of its terms, in order.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone + '_ {
        self.terms.iter().map(|term| term.axis)
    }

    /// Whether any of its numbers is passed at launch.
    pub fn is_dynamic(&self) -> bool {
        self.offset.dynamic
            || self.divisor.is_some_and(|divisor| divisor.min.is_some())
            || self.terms.iter().any(|term| term.scale.max.is_some())
    }

    /// Whether the map slides a window: it has terms, and is neither a bare axis nor `disjoint`.
    #[doc(hidden)]
    pub fn is_windowed(&self) -> bool {
        !self.disjoint && self.identity().is_none() && !self.terms.is_empty()
    }

    /// The axis that it is written as, if it is a bare axis.
    pub fn identity(&self) -> Option<Axis> {
        match self.terms[..] {
            [Term { axis, scale: Scale { value: 1, max: None } }]
                if self.offset == Offset::default() && self.divisor.is_none() =>
            {
                Some(axis)
            }
            _ => None,
        }
    }
}
