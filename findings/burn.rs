//! The standalone tests of Burn's findings. Each fails until its fault is fixed.

#[path = "burn-deform-gradient-reads-one-tap/test.rs"]
mod burn_deform_gradient_reads_one_tap;
#[path = "burn-grid-sample-ignores-last-stride/test.rs"]
mod burn_grid_sample_ignores_last_stride;
#[path = "burn-scatter-nd-races-on-duplicates/test.rs"]
mod burn_scatter_nd_races_on_duplicates;
#[path = "burn-slice-assign-misreads-windows/test.rs"]
mod burn_slice_assign_misreads_windows;
#[path = "burn-transposed-conv3d-drops-wide-strides/test.rs"]
mod burn_transposed_conv3d_drops_wide_strides;
#[path = "burn-transposed-conv-ignores-bias-stride/test.rs"]
mod burn_transposed_conv_ignores_bias_stride;
