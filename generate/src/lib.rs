//! Draws and shrinks cases of CubeCL's tile DSL for tilecheck.
