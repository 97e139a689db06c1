//! The values of a TOML document, read with their places.

use std::ops::Range;
use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeValue, ValueDeserializer};

use super::cursor::Cursor;
use super::error::{Cause, Parsed, fail};
use crate::arith::Format;
use crate::model::{Type, UnknownName, Word};

/// A value of the document, with the text that it was read from.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub file: &'a str,
    pub toml: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn span(self) -> Range<usize> {
        self.toml.span()
    }

    pub fn expected<T>(self, what: &'static str) -> Parsed<T> {
        fail(Cause::Expected(what), self.span())
    }

    /// Checks that it is a table with no keys but `known`.
    pub fn table<'k>(self, known: impl IntoIterator<Item = &'k str>) -> Parsed<Self> {
        let Some(table) = self.toml.get_ref().as_table() else { return self.expected("a table") };
        let known: Vec<_> = known.into_iter().collect();
        match table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
            Some(key) => {
                fail(Cause::Unknown("key", UnknownName::new(key.get_ref(), known)), key.span())
            }
            None => Ok(self),
        }
    }

    pub fn get(self, key: &str) -> Option<Self> {
        Some(Self { toml: self.toml.get_ref().get(key)?, ..self })
    }

    pub fn need(self, key: &'static str) -> Parsed<Self> {
        self.get(key).map_or_else(|| fail(Cause::Missing(key), self.span()), Ok)
    }

    /// Reads a key if it is there.
    pub fn optional<T>(self, key: &str, read: impl FnOnce(Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn is_string(self) -> bool {
        self.toml.get_ref().is_str()
    }

    pub fn is_array(self) -> bool {
        self.toml.get_ref().is_array()
    }

    /// The first item, if the value is an array that has one.
    pub fn first_item(self) -> Option<Self> {
        Some(Self { toml: self.toml.get_ref().as_array()?.first()?, ..self })
    }

    pub fn string(self) -> Parsed<&'a str> {
        self.toml.get_ref().as_str().map_or_else(|| self.expected("a string in quotes"), Ok)
    }

    pub fn cursor(self) -> Parsed<Cursor<'a>> {
        Ok(Cursor::new(self.string()?, self.file, self.span()))
    }

    pub fn keyword<K: FromStr<Err = UnknownName>>(self) -> Parsed<K> {
        self.string()?
            .trim()
            .parse()
            .or_else(|name| fail(Cause::Unknown("value", name), self.span()))
    }

    pub fn boolean(self) -> Parsed<bool> {
        self.toml.get_ref().as_bool().map_or_else(|| self.expected("`true` or `false`"), Ok)
    }

    pub fn integer<T: TryFrom<i128>>(self) -> Parsed<T> {
        let Some(integer) = self.toml.get_ref().as_integer() else {
            return self.expected("a whole number");
        };
        let wide = i128::from_str_radix(integer.as_str(), integer.radix()).ok();
        wide.and_then(|wide| T::try_from(wide).ok())
            .map_or_else(|| fail(Cause::Overflow, self.span()), Ok)
    }

    pub fn array<T>(self, item: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let Some(array) = self.toml.get_ref().as_array() else {
            return self.expected("an array, in `[..]`");
        };
        array.iter().map(|toml| Self { toml, ..self }).map(item).collect()
    }

    /// An element of `ty`. A float is rounded to the type, unless that would make it infinite.
    pub fn word(self, ty: Type) -> Parsed<Word> {
        let wide = match self.toml.get_ref() {
            DeValue::Integer(_) if ty == Type::I32 => return self.integer().map(Word::from_i32),
            DeValue::Integer(_) => self.integer::<i128>()? as f64,
            DeValue::Float(float) if ty.is_float() => {
                let text = float.as_str();
                let parsed =
                    if ty == Type::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
                match parsed {
                    Ok(value)
                        if value.is_finite() || text.ends_with("inf") || text.ends_with("nan") =>
                    {
                        value
                    }
                    _ => return fail(Cause::Overflow, self.span()),
                }
            }
            _ => return fail(Cause::Value(ty), self.span()),
        };
        match Format::of(ty).nearest(wide) {
            value if value.is_infinite() && wide.is_finite() => fail(Cause::Overflow, self.span()),
            value => Ok(Word::from_f32(if value.is_nan() { f32::NAN } else { value })),
        }
    }

    /// A table that serde reads.
    pub fn decode<T: serde::de::DeserializeOwned>(self) -> Parsed<T> {
        Ok(T::deserialize(ValueDeserializer::from(self.toml.clone()))?)
    }
}
