//! One size or choice of a problem, and how a value is drawn for it within its bounds.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::extents::Class;
use crate::generate::Draw;

/// Writes a value into a problem.
pub(super) type Setter<P> = Arc<dyn Fn(&mut P, usize) + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Long,
    Short,
    /// The position of one of some options.
    Choice,
}

/// One number that is drawn for each problem.
#[derive(Clone)]
pub(super) struct Variable<P> {
    pub name: String,
    pub kind: Kind,
    pub bounds: RangeInclusive<usize>,
    pub multiple: usize,
    pub set: Setter<P>,
}

impl<P> Variable<P> {
    /// The least and the greatest value, counted in multiples.
    pub fn counts(&self) -> RangeInclusive<usize> {
        self.bounds.start().div_ceil(self.multiple)..=self.bounds.end() / self.multiple
    }

    /// The allowed value that stands for an `extent` that was drawn with no thought of bounds.
    pub fn fit(&self, extent: usize, class: Class, draw: &mut Draw) -> usize {
        let (least, most) = self.counts().into_inner();
        let mut count = extent.div_ceil(self.multiple);
        if self.multiple > 1 && class == Class::Edges && draw.chance(50) {
            count = draw.within(1..=5) as usize;
        }
        if count < least {
            count = count.saturating_add(least - 1);
        }
        if count > most {
            count = match class {
                Class::Thin | Class::Long | Class::Large => most.saturating_sub(draw.index(2)),
                Class::Edges | Class::CommonFactor | Class::Scan => {
                    least + (count - least) % (most - least + 1)
                }
            };
        }
        if least == 0 && draw.chance(5) {
            count = 0;
        }
        count.max(least) * self.multiple
    }

    /// A value of a short size, which is often its least, or of a choice.
    pub fn pick(&self, class: Class, draw: &mut Draw) -> usize {
        let (least, mut most) = self.counts().into_inner();
        if self.kind == Kind::Short {
            if draw.chance(if class.is_costly() { 60 } else { 30 }) {
                most = least;
            } else if class.is_costly() {
                most = most.min(least + 1);
            }
        }
        (least + draw.index((most - least).saturating_add(1))) * self.multiple
    }
}
