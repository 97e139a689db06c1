//! The fixes of CubeCL's core and its backends.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
    Fix {
        finding: "cpu-bf16-does-not-link",
        given: "A kernel on `cpu` casts 1.5 from f32 to bf16. The processor has neither \
                AVX512-BF16 nor AVX-NE-CONVERT, and libgcc is older than 13, as on Debian 12.",
        expected: "1.5, since the runtime lists bf16 among its types on every host.",
        actual: "The launch fails: \"Failed to materialize symbols\".",
        cause: "On such a processor LLVM rounds by calling `__truncsfbf2`. The JIT defines no \
                symbols of its own and looks only in the process, where an older libgcc does not \
                provide it.",
        change: "On x86-64 Linux, the JIT defines the symbol itself.",
        refusals: &[],
    },
    Fix {
        finding: "safe-launch-checks-no-bounds",
        given: "A kernel is given the first 64 elements of an allocation of 128, by a safe \
                `launch` on `cpu`. It stores 7 at index 70.",
        expected: "The index is clamped to the buffer, and element 70 of the allocation stays 0.",
        actual: "Element 70 is 7.",
        cause: "`CheckedIo` asks whether the base of an index has the type of a runtime array. The \
                base is always a pointer to one, so the pass matches nothing on any backend. The \
                LLVM pipeline (cubecl-llvm `shared/base.rs:467`) does not list the pass either.",
        change: "The pass looks through the pointer, and the LLVM pipeline runs it. It leaves an \
                 unchecked launch alone, whose indexes it would otherwise erase. A buffer that was \
                 reinterpreted has its length counted again in its new elements. `validate_index`, \
                 which now runs, clamps to the last element and not to one past it. A pointer that \
                 cannot be traced to an argument of the kernel stays unchecked.",
        refusals: &[],
    },
    Fix {
        finding: "spirv-shared-types-swapped",
        given: "A kernel stages two floats in shared memory and sums them. It is compiled to \
                SPIR-V for a driver that lacks `VK_KHR_workgroup_memory_explicit_layout`, such as \
                lavapipe 22.3.",
        expected: "The sum, 1297.",
        actual: "The module is invalid, and lavapipe dies of SIGSEGV.",
        cause: "`lower_shared_implicit` binds the variable's type to `ty` and its pointer's to \
                `value_ty`, and then uses each by its name. The variable is declared as a pointer, \
                and its address has the type of the value.",
        change: "The two bindings are swapped.",
        refusals: &[],
    },
    Fix {
        finding: "wgsl-claims-device-sync",
        given: "A build with the feature `vulkan` opens `WgpuRuntime<WgslCompiler>` on a Vulkan \
                adapter. If the client reports `device_memory_scope`, eight cubes relay one sum \
                through a buffer.",
        expected: "`device_memory_scope` is false, as `sync_storage` documents for WGSL.",
        actual: "It is true. On a GPU, the relay then reads stale parts and gives wrong sums.",
        cause: "`register_features` registers what the adapter offers to the SPIR-V compiler \
                whenever that is linked, before the client's compiler is chosen. WGSL has no \
                barrier that orders the writes of different workgroups.",
        change: "`WgslCompiler::limit_properties` turns the feature off, so cubek's relayed \
                 matmuls decline.",
        refusals: &[],
    },
];
