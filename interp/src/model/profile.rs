//! How a device rounds: the `[arithmetic]` table, and what probing a device finds.

use serde::{Deserialize, Serialize};

use super::{Accumulator, Type};

crate::keywords! {
    /// How a multiply-add on a 16-bit type rounds.
    HalfRounding {
        /// Once, after the sum.
        Fused = "fused",
        /// After the product and after the sum.
        Unfused = "unfused",
        /// To f32, and then to the type.
        ThroughF32 = "through-f32",
        /// In none of these ways, so that only exact data can be compared.
        Unknown = "unknown",
    }
}

/// A device's arithmetic. The default is IEEE 754 with a fused multiply-add and a plane of 32.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Profile {
    /// Whether an f32 multiply-add rounds once.
    pub fused: bool,
    /// How an f16 multiply-add rounds.
    pub f16: HalfRounding,
    /// How a bf16 multiply-add rounds.
    pub bf16: HalfRounding,
    /// Whether f32 arithmetic keeps subnormals, where otherwise it reads and gives them as zero.
    pub subnormals: bool,
    /// Whether f16 arithmetic keeps subnormals.
    pub half_subnormals: bool,
    /// Whether an f32 atomic add keeps subnormals.
    pub atomic_subnormals: bool,
    /// Whether the sign of a zero is as IEEE 754 has it.
    pub signed_zeros: bool,
    /// Whether the device promises infinities and NaN.
    pub specials: bool,
    /// Whether the compiler makes every operation as written. One that does not drops additions
    /// of zero, and then fuses or skips what that uncovers.
    pub literal: bool,
    /// Units in a plane.
    pub plane: u32,
    /// Whether a whole plane's sum is the XOR butterfly, lowest bit first.
    pub plane_butterfly: bool,
    /// The number of steps after which the driver silently ends a unit's loops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_limit: Option<u64>,
    /// The tensor cores' arithmetic, for each pair of types whose model is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tensor_cores: Vec<BlockModel>,
    /// Whether the compiler makes one multiply-add of a line's scaled sum and the addition that
    /// alone uses it.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub contracts: bool,
}

impl Profile {
    /// The keys of its table, in the order that they are written.
    pub(crate) const KEYS: [&str; 14] = [
        "fused",
        "f16",
        "bf16",
        "subnormals",
        "half_subnormals",
        "atomic_subnormals",
        "signed_zeros",
        "specials",
        "literal",
        "contracts",
        "plane",
        "plane_butterfly",
        "loop_limit",
        "tensor_cores",
    ];
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            fused: true,
            f16: HalfRounding::Fused,
            bf16: HalfRounding::Fused,
            subnormals: true,
            half_subnormals: true,
            atomic_subnormals: true,
            signed_zeros: true,
            specials: true,
            literal: true,
            plane: 32,
            plane_butterfly: true,
            loop_limit: None,
            tensor_cores: Vec::new(),
            contracts: true,
        }
    }
}

/// How a tensor core adds a block of products to an accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BlockModel {
    /// `Cmma` or `Mma`.
    pub instruction: Accumulator,
    /// The factors' type.
    pub input: Type,
    /// The accumulator's type.
    pub accumulator: Type,
    /// The products added before each rounding.
    pub block: u32,
    /// The bits that each term keeps below the block's largest exponent.
    pub bits: u32,
}

impl BlockModel {
    /// The model of `instruction` on these types, which rounds once for each `block` products and
    /// keeps `bits` bits of each.
    pub fn new(
        instruction: Accumulator,
        input: Type,
        accumulator: Type,
        block: u32,
        bits: u32,
    ) -> Self {
        Self { instruction, input, accumulator, block, bits }
    }
}
