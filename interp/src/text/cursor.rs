//! The tokens of the strings in a case file: names, numbers and punctuation.

use std::ops::Range;

use super::error::{Cause, Parsed, fail};
use crate::limits::NUMBER;
use crate::model::{Axis, Space, UnknownName};

/// A position in one string of a file.
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    /// The string's literal in the file.
    literal: Range<usize>,
    /// Where the string starts in the file, unless escapes make the two differ.
    start: Option<usize>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, file: &str, literal: Range<usize>) -> Self {
        let raw = file.get(literal.clone()).unwrap_or_default().trim_end_matches(['"', '\'']);
        let start = raw.strip_suffix(text).map(|quotes| literal.start + quotes.len());
        Self { text, at: 0, literal, start }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Skips spaces and comments, and gives the position of the next token.
    pub fn mark(&mut self) -> usize {
        loop {
            let rest = self.rest().trim_start();
            self.at = self.text.len() - rest.len();
            if !(rest.starts_with("//") || rest.starts_with('#')) {
                return self.at;
            }
            self.at += rest.find('\n').unwrap_or(rest.len());
        }
    }

    /// The file's bytes from a mark to the end of the last token.
    pub fn since(&self, mark: usize) -> Range<usize> {
        let end = mark + self.text[mark..self.at.max(mark)].trim_end().len();
        self.start.map_or(self.literal.clone(), |start| start + mark..start + end)
    }

    /// Fails at the next token.
    pub fn expected<T>(&mut self, what: &'static str) -> Parsed<T> {
        let mark = self.mark();
        if self.word().is_none() {
            self.at += self.rest().chars().next().map_or(0, char::len_utf8);
        }
        fail(Cause::Expected(what), self.since(mark))
    }

    pub fn sees(&mut self, token: &str) -> bool {
        self.mark();
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        self.at += if seen { token.len() } else { 0 };
        seen
    }

    /// Takes the token that `quoted` spells between backticks.
    pub fn need(&mut self, quoted: &'static str) -> Parsed<()> {
        if self.eat(quoted.trim_matches('`')) { Ok(()) } else { self.expected(quoted) }
    }

    pub fn end(&mut self, what: &'static str) -> Parsed<()> {
        if self.mark() == self.text.len() { Ok(()) } else { self.expected(what) }
    }

    fn word(&mut self) -> Option<&'a str> {
        self.mark();
        let rest = self.rest();
        let word =
            &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
        self.at += word.len();
        Some(word).filter(|word| !word.is_empty())
    }

    pub fn sees_digit(&mut self) -> bool {
        self.mark();
        self.rest().starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn name(&mut self, what: &'static str) -> Parsed<&'a str> {
        if !self.sees_digit()
            && let Some(word) = self.word()
        {
            return Ok(word);
        }
        self.expected(what)
    }

    /// Skips the modules and types before the last name of a Rust path, as in `space::CubeOrder::`.
    pub fn skip_path(&mut self) {
        loop {
            let mark = self.mark();
            if self.word().is_none() || !self.eat("::") {
                self.at = mark;
                return;
            }
        }
    }

    /// Takes `name(`, if that comes next.
    pub fn call(&mut self, name: &str) -> bool {
        let mark = self.mark();
        let found = self.word() == Some(name) && self.eat("(");
        self.at = if found { self.at } else { mark };
        found
    }

    pub fn number(&mut self) -> Parsed<u64> {
        if !self.sees_digit() {
            return self.expected("a whole number");
        }
        let mark = self.at;
        let digits = self.word().unwrap_or_default().replace('_', "");
        let suffixes = ["usize", "u32", "u64"];
        let digits = suffixes.iter().find_map(|ty| digits.strip_suffix(ty)).unwrap_or(&digits);
        match digits.parse::<u64>() {
            Ok(number) if number <= NUMBER => Ok(number),
            _ if digits.bytes().all(|digit| digit.is_ascii_digit()) => fail(
                crate::limits::TooLarge { what: "this number", limit: NUMBER },
                self.since(mark),
            ),
            _ => fail(
                Cause::Expected("a whole number; a product is written `2*k`"),
                self.since(mark),
            ),
        }
    }

    pub fn axis(&mut self, space: &Space) -> Parsed<Axis> {
        self.axis_by(space, |name| space.axis(name))
    }

    /// An axis of `space`, which `find` knows by its name.
    pub fn axis_by(&mut self, space: &Space, find: impl Fn(&str) -> Option<Axis>) -> Parsed<Axis> {
        let mark = self.mark();
        let name = self.name("an axis")?;
        if let Some(axis) = find(name) {
            return Ok(axis);
        }
        let known = space.extents.iter().map(|extent| extent.name.as_str());
        fail(Cause::Unknown("axis", UnknownName::new(name, known)), self.since(mark))
    }

    /// Items between commas, up to a `)`, a `]` or the end. A comma may follow the last.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.sees(")") && !self.sees("]") && !self.rest().is_empty() {
            let mark = self.at;
            items.push(item(self)?);
            crate::limits::within("the items of a list", items.len() as u64, 64)
                .or_else(|limit| fail(limit, self.since(mark)))?;
            if !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }
}
