//! Checks CubeCL kernels bit for bit against a reference interpreter.
