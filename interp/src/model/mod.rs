//! A case as plain data, as its file states it.
//!
//! Nothing here computes an index, so the kernels may depend on this module without sharing
//! arithmetic with the interpreter. A `None` is a key left to its default;
//! [`Plan`](crate::Plan) fills those in.

/// Declares an enum whose variants are spelt as keywords in a case file.
#[doc(hidden)]
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every variant, in the order declared. A later release may add more.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The keyword that spells the variant in files and reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().copied();
                known.clone().find(|keyword| keyword.name() == text).ok_or_else(|| {
                    $crate::model::UnknownName::new(text, known.map(Self::name))
                })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

mod capabilities;
mod case;
mod field;
mod kernel;
mod levels;
mod map;
mod name;
mod operand;
mod place;
mod profile;
mod properties;
mod space;
mod staging;
mod tensor;
mod window;

pub use capabilities::{Capabilities, Fragment};
pub use case::{Case, DataStyle, Monoid, Op, Role};
pub use field::Field;
pub use kernel::{
    Accumulator, Combine, CopyBy, Drain, Kernel, Lanes, Load, MmaIo, Ranges, RegisterBlock,
    ScaleAt, Verb,
};
pub use levels::{Chain, CubeOrder, Method, PlaneOrder};
pub use map::{Divisor, Map, Offset, Scale, Term};
pub use name::UnknownName;
pub use operand::{Bind, Boundary, IndexTable, Indexing, Operand, TableBy};
pub use place::{Call, KernelKey, OperandKey, Place};
pub use profile::{BlockModel, HalfRounding, Profile};
#[doc(hidden)]
pub use properties::OpKind;
pub use space::{Axis, Extent, Space};
pub use staging::{Delivery, Prefetch, StageLayout};
pub use tensor::{Tensor, Type, Word};
pub use window::{PageTable, Within};
