//! Places in a kernel's source, each with the stack of `#[cube]` calls that led there.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// An interned call stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub u16);

impl Site {
    /// The site of an op that has no location.
    pub const UNKNOWN: Self = Self(0);
}

/// A position in one function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

/// The call stacks of one kernel.
#[derive(Debug, Default)]
pub struct Sites {
    /// Each site's innermost frame and its caller, from site 1 on.
    frames: Vec<(Frame, Site)>,
    known: HashMap<(Frame, Site), Site>,
    /// The text of each file that the kernel's debug data holds.
    pub sources: BTreeMap<String, &'static str>,
}

impl Sites {
    /// The site of a frame that `caller` called. Once the table is full, it is the caller's.
    pub fn intern(&mut self, frame: Frame, caller: Site) -> Site {
        let key = (frame, caller);
        if let Some(&site) = self.known.get(&key) {
            return site;
        }
        let Ok(index) = u16::try_from(self.frames.len() + 1) else { return caller };
        self.frames.push(key.clone());
        self.known.insert(key, Site(index));
        Site(index)
    }

    /// A site's frames, from the innermost to the kernel's own.
    pub fn stack(&self, mut site: Site) -> Vec<&Frame> {
        let mut stack = Vec::new();
        while site != Site::UNKNOWN {
            let (frame, caller) = &self.frames[usize::from(site.0) - 1];
            stack.push(frame);
            site = *caller;
        }
        stack
    }
}
