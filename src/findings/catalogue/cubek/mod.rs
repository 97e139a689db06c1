//! Findings in cubek's kernels, and in the helpers of CubeCL that they call. Only their standalone
//! tests and `examples/cubek` show them, since `check` and `sweep` launch tilecheck's own kernel.

pub mod attention;
pub mod convolution;
pub mod helpers;
pub mod interpolate;
pub mod matmul;
pub mod pool;
pub mod quant;
pub mod reduce;
