//! Names the optional keys that a case uses, so that whoever does not serve one can refuse it.

use super::{Case, CopyBy, Delivery, Drain, Operand, Prefetch, ScaleAt, StageLayout, TableBy};

impl Operand {
    fn extensions(&self) -> impl Iterator<Item = &'static str> {
        let used = [
            ("packed", self.packed.is_some()),
            ("codebook", self.codebook.is_some()),
            ("scales", !self.scales.is_empty()),
            ("paged", self.pages.is_some()),
            ("within", self.within.is_some()),
            ("by", self.index.as_ref().is_some_and(|table| table.by != TableBy::Operand)),
            ("stage_type", self.stage_type.is_some()),
            ("stage_layout", self.stage_layout != StageLayout::Strided),
            ("restage_at", !self.restage_at.is_empty()),
            ("prefetch", self.prefetch != Prefetch::None),
            ("delivery", self.delivery != Delivery::Sync),
            ("stored_tiles", !self.stored_tiles.is_empty()),
            ("scale", self.scale.is_some()),
        ];
        used.into_iter().filter_map(|(name, is_used)| is_used.then_some(name))
    }
}

impl Case {
    /// The keys of quantised, paged and specially staged operands that the case uses.
    #[doc(hidden)]
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        let buffers = self.operands().flat_map(|(_, operand)| operand.with_scales());
        let scale_at = (self.kernel.scale_at != ScaleAt::Read).then_some("scale_at");
        let copy = (self.kernel.copy != CopyBy::Tile).then_some("copy");
        let drain = (self.kernel.drain != Drain::Descend).then_some("drain");
        let mut scales = self.inputs().flat_map(|(_, input)| &input.scales);
        let staged_scale = scales.any(|scale| scale.stage > 0).then_some("staged scales");
        buffers
            .flat_map(Operand::extensions)
            .chain(scale_at)
            .chain(staged_scale)
            .chain(copy)
            .chain(drain)
    }
}
