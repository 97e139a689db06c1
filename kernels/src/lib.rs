//! General CubeCL tile kernels that run a case on a real device.
