//! The standalone tests of cubek's findings. Each fails until its fault is fixed.

#[path = "cubek-auto-panics-on-a-layout/test.rs"]
mod cubek_auto_panics_on_a_layout;
#[path = "cubek-direct-conv-ignores-channel-stride/test.rs"]
mod cubek_direct_conv_ignores_channel_stride;
#[path = "cubek-direct-conv-lines-from-weights/test.rs"]
mod cubek_direct_conv_lines_from_weights;
#[path = "cubek-gemm-lines-ignore-strides/test.rs"]
mod cubek_gemm_lines_ignore_strides;
