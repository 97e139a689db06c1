//! The backends, and why one may have no device.

tilecheck_interp::keywords! {
    /// A way to run a kernel.
    Backend {
        /// The host's processor, through LLVM.
        Cpu = "cpu",
        /// An NVIDIA GPU.
        Cuda = "cuda",
        /// wgpu, given WGSL.
        Wgsl = "wgsl",
        /// wgpu over Vulkan, given SPIR-V.
        Spirv = "spirv",
        /// tilecheck's simulator, which interprets a kernel's IR and reports its hazards.
        Sim = "sim",
        /// A runtime of the user's own, whose client a test supplies. No build links it.
        Custom = "custom",
    }
}

impl Backend {
    /// The backends that a build can link, and so that a command can name.
    #[doc(hidden)]
    pub const BUILT_IN: &'static [Self] =
        &[Self::Cpu, Self::Cuda, Self::Wgsl, Self::Spirv, Self::Sim];

    /// The backends whose Cargo features this build has.
    pub fn linked() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|backend| match backend {
            Self::Cpu => cfg!(feature = "cpu"),
            Self::Cuda => cfg!(feature = "cuda"),
            Self::Wgsl => cfg!(feature = "wgsl"),
            Self::Spirv => cfg!(feature = "spirv"),
            Self::Sim => cfg!(feature = "sim"),
            Self::Custom => false,
        })
    }

    /// Whether the backend runs over wgpu, whose drivers may cut a long loop short.
    #[doc(hidden)]
    pub fn is_wgpu(self) -> bool {
        match self {
            Self::Wgsl | Self::Spirv => true,
            Self::Cpu | Self::Cuda | Self::Sim | Self::Custom => false,
        }
    }
}

/// Why a backend has no device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum OpenError {
    /// The backend is not in this build.
    #[error("`{0}` is not in this build; add `--features {0}`")]
    NotLinked(Backend),
    /// wgpu found no adapter.
    #[error(
        "wgpu found no adapter; on Debian, `apt install mesa-vulkan-drivers` gives a software one"
    )]
    NoAdapter,
    /// The driver is missing, or failed.
    #[error("the driver did not start: {0}")]
    Driver(String),
    /// The Vulkan adapter of this name lacks what CubeCL's SPIR-V needs, and would be given WGSL.
    #[error("`{0}` lacks the Vulkan features that CubeCL's SPIR-V needs; use `wgsl` on it")]
    NoSpirv(String),
}
