//! How an operand's stage is laid out and filled. None of this changes a value.

crate::keywords! {
    /// How a stage lays its cells out in shared memory.
    #[derive(Default)]
    StageLayout {
        /// Row-major over the whole stage.
        #[default]
        Strided = "strided",
        /// In blocks, each with its rows in order.
        Blocks = "blocks",
        /// In blocks, with 16 unused bytes after each row.
        Padded = "padded",
        /// In blocks, with each row's chunks of 16 bytes permuted.
        Swizzled = "swizzled",
        /// A line in each unit of a plane. It is for scales.
        Lines = "lines",
    }
}

crate::keywords! {
    /// Where a stage's next fill waits while the current one is used.
    #[derive(Default)]
    Prefetch {
        /// Nowhere: a fill goes straight to a free slot.
        #[default]
        None = "none",
        /// In the units' registers.
        Registers = "registers",
    }
}

crate::keywords! {
    /// Who moves an operand between global and shared memory.
    #[derive(Default)]
    Delivery {
        /// Each unit loads its lines and stores them.
        #[default]
        Sync = "sync",
        /// Each unit hands its lines to the copy engine.
        Async = "async",
        /// One unit hands the whole box to the tensor memory accelerator.
        Tma = "tma",
    }
}
