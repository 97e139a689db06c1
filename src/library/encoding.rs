//! A user's problem as JSON, for the trip to a worker and for its regression file.
//!
//! JSON has no NaN, no infinity and only strings for keys. A value that would not come back the
//! same is therefore held as CBOR: `{"cbor": "a1…", "reads": "Scaled { by: NaN }"}`.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The most characters of a problem's `Debug` text that are shown.
const SHOWN: usize = 2000;

/// A problem whose `Serialize` or `Deserialize` fails.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum CodingError {
    #[error("a problem cannot be serialized: {0}")]
    Write(String),
    #[error("a problem does not read back: {0}")]
    Read(String),
}

/// A value that JSON cannot hold.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Binary {
    /// Its CBOR, in hexadecimal.
    cbor: String,
    /// Its `Debug` text, for people.
    reads: String,
}

/// The start of a problem's `Debug` text.
pub(super) fn shown(problem: &impl Debug) -> String {
    format!("{problem:?}").chars().take(SHOWN).collect()
}

fn cbor(value: &impl Serialize) -> Result<Vec<u8>, CodingError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)
        .map_err(|error| CodingError::Write(error.to_string()))?;
    Ok(bytes)
}

/// The value's plain JSON, if that reads back as the value whose CBOR is `bytes`.
fn faithful_json<T: Serialize + DeserializeOwned>(value: &T, bytes: &[u8]) -> Option<Value> {
    let json = serde_json::to_value(value).ok()?;
    let parsed: Value = serde_json::from_str(&json.to_string()).ok()?;
    let is_faithful = parsed == json && cbor(&decode::<T>(&parsed).ok()?).ok()? == bytes;
    is_faithful.then_some(json)
}

pub(super) fn encode<T>(value: &T) -> Result<Value, CodingError>
where
    T: Debug + Serialize + DeserializeOwned,
{
    let bytes = cbor(value)?;
    if let Some(json) = faithful_json(value, &bytes) {
        return Ok(json);
    }
    let cbor = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let json = serde_json::to_value(Binary { cbor, reads: shown(value) })
        .map_err(|error| CodingError::Write(error.to_string()))?;
    decode::<T>(&json)?;
    Ok(json)
}

pub(super) fn decode<T: DeserializeOwned>(json: &Value) -> Result<T, CodingError> {
    let unreadable = |cause: &dyn ToString| CodingError::Read(cause.to_string());
    let binary = if json.is_object() { Binary::deserialize(json).ok() } else { None };
    let Some(Binary { cbor, .. }) = binary else {
        return T::deserialize(json).map_err(|error| unreadable(&error));
    };
    let byte = |at: usize| u8::from_str_radix(cbor.get(at..at + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..cbor.len()).step_by(2).map(byte).collect();
    let bytes = bytes.ok_or_else(|| unreadable(&"`cbor` is not hexadecimal"))?;
    ciborium::from_reader(&bytes[..]).map_err(|error| unreadable(&error))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn through_text<T: Debug + Serialize + DeserializeOwned>(value: &T) -> T {
        decode(&serde_json::from_str(&encode(value).unwrap().to_string()).unwrap()).unwrap()
    }

    #[test]
    fn a_plain_value_stays_plain_json() {
        assert_eq!(encode(&(3, 0.5, Some(true))).unwrap().to_string(), "[3,0.5,true]");
    }

    #[test]
    fn what_json_cannot_hold_comes_back_the_same() {
        for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1.0715660391465826e-75] {
            assert_eq!(through_text(&Some(value)).map(f64::to_bits), Some(value.to_bits()));
        }
        let keyed_by_pairs = BTreeMap::from([((1, 2), u128::MAX)]);
        assert_eq!(through_text(&keyed_by_pairs), keyed_by_pairs);
    }

    #[test]
    fn damaged_cbor_is_an_error() {
        for cbor in ["f", "zz", "é0", "ff"] {
            assert!(decode::<f64>(&serde_json::json!({"cbor": cbor, "reads": ""})).is_err());
        }
    }
}
