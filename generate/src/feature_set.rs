//! A set of features, of any size.

use std::fmt;

use fixedbitset::FixedBitSet;
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tilecheck_interp::Plan;

use crate::feature::FEATURES;

/// The features that one case has.
///
/// It is saved as a hexadecimal number, whose bit `i` stands for entry `i` of [`FEATURES`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FeatureSet(FixedBitSet);

impl FeatureSet {
    /// The features of a case.
    pub fn of(plan: &Plan) -> Self {
        let mut bits = FixedBitSet::with_capacity(FEATURES.len());
        for (index, (_, has)) in FEATURES.iter().enumerate() {
            bits.set(index, has(plan));
        }
        Self(bits)
    }

    /// The place of each member in [`FEATURES`], in ascending order.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.0.ones()
    }

    /// The name of each member.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.indices().map(|index| FEATURES[index].0)
    }

    /// Reads a saved set. A feature that only a later release knows is left out.
    fn from_hexadecimal(text: &str) -> Option<Self> {
        let mut bits = FixedBitSet::with_capacity(FEATURES.len());
        for (place, digit) in text.chars().rev().enumerate() {
            let digit = digit.to_digit(16)?;
            for bit in 0..4 {
                let index = 4 * place + bit;
                if index < FEATURES.len() {
                    bits.set(index, digit >> bit & 1 == 1);
                }
            }
        }
        Some(Self(bits))
    }
}

impl fmt::LowerHex for FeatureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let highest = self.0.maximum().unwrap_or(0);
        for place in (0..=highest / 4).rev() {
            let digit: u8 =
                (0..4).map(|bit| u8::from(self.0.contains(4 * place + bit)) << bit).sum();
            write!(f, "{digit:x}")?;
        }
        Ok(())
    }
}

impl Serialize for FeatureSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{self:x}"))
    }
}

impl<'de> Deserialize<'de> for FeatureSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::from_hexadecimal(&text)
            .ok_or_else(|| Error::invalid_value(Unexpected::Str(&text), &"a hexadecimal number"))
    }
}

#[cfg(test)]
mod tests {
    use super::FeatureSet;

    #[test]
    fn a_saved_set_keeps_its_bits_and_drops_those_of_a_later_release() {
        let set = FeatureSet::from_hexadecimal("10000000000000015").unwrap();
        assert_eq!(set.indices().collect::<Vec<_>>(), [0, 2, 4, 64]);
        assert_eq!(set.names().take(2).collect::<Vec<_>>(), ["stride", "padding"]);
        assert_eq!(format!("{set:x}"), "10000000000000015");
        let later = FeatureSet::from_hexadecimal(&format!("f{}5", "0".repeat(200))).unwrap();
        assert_eq!(format!("{later:x}"), "5");
        assert_eq!(FeatureSet::from_hexadecimal("0x5"), None);
    }
}
