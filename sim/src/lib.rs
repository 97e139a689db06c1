//! A CubeCL runtime that interprets a kernel's IR on the host, and reports its hazards.
