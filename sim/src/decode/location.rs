//! Interns the IR's source locations.

use std::collections::HashMap;
use std::sync::Arc;

use cubecl_core::ir::pliron::location::{Location, Source};
use cubecl_core::ir::pliron::uniqued_any;
use cubecl_core::ir::prelude::Context;

use crate::program::{Frame, Site, Sites};

/// The names of functions and files that have been met.
#[derive(Debug, Default)]
pub struct Names {
    functions: HashMap<String, Arc<str>>,
    files: HashMap<Source, Arc<str>>,
}

impl Names {
    /// The site of a location, as called from `caller`.
    pub fn site(
        &mut self,
        context: &Context,
        location: &Location,
        caller: Site,
        sites: &mut Sites,
    ) -> Site {
        match location {
            Location::CallSite { callee, caller: call } => {
                let caller = self.site(context, call, caller, sites);
                self.site(context, callee, caller, sites)
            }
            Location::Named { name, child_loc } => match self.frame(context, name, child_loc) {
                Some(frame) => sites.intern(frame, caller),
                None => caller,
            },
            Location::Fused { locations, .. } => {
                locations.first().map_or(caller, |first| self.site(context, first, caller, sites))
            }
            Location::SrcPos { .. } | Location::Unknown => caller,
        }
    }

    fn frame(&mut self, context: &Context, function: &str, position: &Location) -> Option<Frame> {
        let &Location::SrcPos { src: source @ Source::File(key), pos } = position else {
            return None;
        };
        if !self.functions.contains_key(function) {
            self.functions.insert(function.to_owned(), function.into());
        }
        let path = || uniqued_any::get(context, key).to_string_lossy().into();
        Some(Frame {
            function: self.functions[function].clone(),
            file: self.files.entry(source).or_insert_with(path).clone(),
            line: pos.line.try_into().ok()?,
            column: pos.column.try_into().ok()?,
        })
    }
}
