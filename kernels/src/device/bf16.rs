//! Whether `cpu` can round to bf16 on this host.
//!
//! It claims the type everywhere. A processor with no instruction for the rounding needs a function
//! that libgcc has only from version 13 on, and without it the kernel does not link.

use std::sync::OnceLock;

use cubecl::prelude::*;
use half::bf16;

#[cube(launch)]
fn round_to_bf16(wide: &[f32], narrow: &mut [bf16]) {
    narrow[0] = bf16::cast_from(wide[0]);
}

/// Launches such a kernel on the CPU's client, once in a process.
pub(super) fn links_on_cpu(client: &Client) -> bool {
    static LINKS: OnceLock<bool> = OnceLock::new();
    *LINKS.get_or_init(|| {
        let wide = client.create_from_slice(f32::as_bytes(&[1.0]));
        let narrow = client.empty(size_of::<bf16>());
        // SAFETY: each handle holds one element.
        let [input, output] =
            [wide, narrow.clone()].map(|handle| unsafe { BufferArg::from_raw_parts(handle, 1) });
        round_to_bf16::launch(
            client,
            CubeCount::new_single(),
            CubeDim::new_single(),
            input,
            output,
        );
        client.read_one(narrow).is_ok()
    })
}
