//! The standalone tests of the findings in cubek, and in the helpers of CubeCL that it calls. Each
//! fails until its fault is fixed.

#[path = "copy-into-bounds-by-the-buffer/test.rs"]
mod copy_into_bounds_by_the_buffer;
#[path = "copy-into-runs-ignore-output-stride/test.rs"]
mod copy_into_runs_ignore_output_stride;
#[path = "cubek-adaptive-pool-bounds-overflow/test.rs"]
mod cubek_adaptive_pool_bounds_overflow;
#[path = "cubek-attention-gradient-lines-past-one-cell/test.rs"]
mod cubek_attention_gradient_lines_past_one_cell;
#[path = "cubek-auto-panics-on-a-layout/test.rs"]
mod cubek_auto_panics_on_a_layout;
#[path = "cubek-average-pool-sums-in-f16/test.rs"]
mod cubek_average_pool_sums_in_f16;
#[path = "cubek-data-gradient-takes-specialized-tma/test.rs"]
mod cubek_data_gradient_takes_specialized_tma;
#[path = "cubek-direct-conv-ignores-bias-stride/test.rs"]
mod cubek_direct_conv_ignores_bias_stride;
#[path = "cubek-direct-conv-ignores-channel-stride/test.rs"]
mod cubek_direct_conv_ignores_channel_stride;
#[path = "cubek-direct-conv-lines-from-weights/test.rs"]
mod cubek_direct_conv_lines_from_weights;
#[path = "cubek-few-rows-matmul-panics-on-its-output/test.rs"]
mod cubek_few_rows_matmul_panics_on_its_output;
#[path = "cubek-flash-drops-ragged-values/test.rs"]
mod cubek_flash_drops_ragged_values;
#[path = "cubek-flash-lines-ignore-strides/test.rs"]
mod cubek_flash_lines_ignore_strides;
#[path = "cubek-flash-mask-ignores-key-stride/test.rs"]
mod cubek_flash_mask_ignores_key_stride;
#[path = "cubek-flash-reads-past-its-mask/test.rs"]
mod cubek_flash_reads_past_its_mask;
#[path = "cubek-fp4-fragments-take-any-scales/test.rs"]
mod cubek_fp4_fragments_take_any_scales;
#[path = "cubek-gemm-lines-ignore-strides/test.rs"]
mod cubek_gemm_lines_ignore_strides;
#[path = "cubek-gemm-panics-on-packed-weights/test.rs"]
mod cubek_gemm_panics_on_packed_weights;
#[path = "cubek-gemv-lines-ignore-strides/test.rs"]
mod cubek_gemv_lines_ignore_strides;
#[path = "cubek-hypercube-matmul-never-runs-in-f32/test.rs"]
mod cubek_hypercube_matmul_never_runs_in_f32;
#[path = "cubek-k-grouped-lines-cross-its-runs/test.rs"]
mod cubek_k_grouped_lines_cross_its_runs;
#[path = "cubek-key-gradient-walks-past-its-queries/test.rs"]
mod cubek_key_gradient_walks_past_its_queries;
#[path = "cubek-max-pool-index-starts-at-zero/test.rs"]
mod cubek_max_pool_index_starts_at_zero;
#[path = "cubek-max-pool-starts-finite/test.rs"]
mod cubek_max_pool_starts_finite;
#[path = "cubek-nearest-gradient-counts-in-floats/test.rs"]
mod cubek_nearest_gradient_counts_in_floats;
#[path = "cubek-nearest-gradient-lines-from-one-side/test.rs"]
mod cubek_nearest_gradient_lines_from_one_side;
#[path = "cubek-one-scale-row-is-cut-below-a-word/test.rs"]
mod cubek_one_scale_row_is_cut_below_a_word;
#[path = "cubek-packed-shuffle-overruns-its-rows/test.rs"]
mod cubek_packed_shuffle_overruns_its_rows;
#[path = "cubek-plane-fragment-syncs-part-of-its-units/test.rs"]
mod cubek_plane_fragment_syncs_part_of_its_units;
#[path = "cubek-plane-matmuls-assume-the-widest-plane/test.rs"]
mod cubek_plane_matmuls_assume_the_widest_plane;
#[path = "cubek-plane-reduce-overruns-on-narrow-planes/test.rs"]
mod cubek_plane_reduce_overruns_on_narrow_planes;
#[path = "cubek-pool-lines-from-the-input/test.rs"]
mod cubek_pool_lines_from_the_input;
#[path = "cubek-quant-lines-ignore-strides/test.rs"]
mod cubek_quant_lines_ignore_strides;
#[path = "cubek-reduce-axis-check-off-by-one/test.rs"]
mod cubek_reduce_axis_check_off_by_one;
#[path = "cubek-reduce-forced-planes-miscounted/test.rs"]
mod cubek_reduce_forced_planes_miscounted;
#[path = "cubek-reduce-ignores-output-strides/test.rs"]
mod cubek_reduce_ignores_output_strides;
#[path = "cubek-reduce-lines-skip-an-axis/test.rs"]
mod cubek_reduce_lines_skip_an_axis;
#[path = "cubek-reduce-tree-races-for-its-root/test.rs"]
mod cubek_reduce_tree_races_for_its_root;
#[path = "cubek-resize-pads-a-lined-input/test.rs"]
mod cubek_resize_pads_a_lined_input;
#[path = "cubek-resize-stages-the-whole-image/test.rs"]
mod cubek_resize_stages_the_whole_image;
#[path = "cubek-resize-surplus-reads-unmasked/test.rs"]
mod cubek_resize_surplus_reads_unmasked;
#[path = "cubek-specialized-bias-overruns-its-stage/test.rs"]
mod cubek_specialized_bias_overruns_its_stage;
#[path = "cubek-specialized-conv-reads-its-padding/test.rs"]
mod cubek_specialized_conv_reads_its_padding;
#[path = "cubek-specialized-tma-asks-an-absent-lane/test.rs"]
mod cubek_specialized_tma_asks_an_absent_lane;
#[path = "cubek-tma-matmul-panics-on-a-batch-of-one/test.rs"]
mod cubek_tma_matmul_panics_on_a_batch_of_one;
#[path = "cubek-top-k-lines-ignore-its-slots/test.rs"]
mod cubek_top_k_lines_ignore_its_slots;
#[path = "cubek-weight-gradient-checks-the-wrong-edges/test.rs"]
mod cubek_weight_gradient_checks_the_wrong_edges;
#[path = "packed-copy-ignores-ragged-rows/test.rs"]
mod packed_copy_ignores_ragged_rows;
#[path = "perpendicular-lines-ignore-outer-strides/test.rs"]
mod perpendicular_lines_ignore_outer_strides;
#[path = "zeros-misses-pitched-rows/test.rs"]
mod zeros_misses_pitched_rows;
