#![doc = include_str!("../../../docs/library-operations.md")]

mod attention;
mod convolution;
mod matmul;
mod normalise;
mod pooling;
mod precision;
mod reduction;
mod resize;
mod routed;
mod scaled;
mod windows;

pub use attention::{Attention, attention};
pub use convolution::{Convolution, Pass, convolution};
pub use matmul::{Activation, Matmul, fused_matmul, matmul};
pub use normalise::{LayerNorm, Softmax, layer_norm, softmax};
pub use pooling::{Placement, Pooled, Pooling, pooling};
pub use reduction::{Nan, Reduced, Reduction, reduction};
pub use resize::{Interpolation, Resize, resize};
pub use routed::{RoutedMatmul, Table, routed_matmul};
pub use scaled::{Packed, ScaledMatmul, scaled_matmul};
