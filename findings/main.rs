//! The standalone tests of CubeCL's findings. Each fails until upstream gives the right values or
//! refuses its case.

#[path = "arrival-slots-alias/test.rs"]
mod arrival_slots_alias;
#[path = "batch-unravelled-by-dimension/test.rs"]
mod batch_unravelled_by_dimension;
#[path = "bounced-copy-syncs-the-cube/test.rs"]
mod bounced_copy_syncs_the_cube;
#[path = "cmma-cast-has-no-intrinsic/test.rs"]
mod cmma_cast_has_no_intrinsic;
#[path = "cmma-ignores-layout/test.rs"]
mod cmma_ignores_layout;
#[path = "cmma-orients-by-last-axis/test.rs"]
mod cmma_orients_by_last_axis;
#[path = "copy-counts-a-windows-gaps/test.rs"]
mod copy_counts_a_windows_gaps;
#[path = "copy-ignores-axis-order/test.rs"]
mod copy_ignores_axis_order;
#[path = "copy-takes-a-load-for-a-line/test.rs"]
mod copy_takes_a_load_for_a_line;
#[path = "cpu-bf16-does-not-link/test.rs"]
mod cpu_bf16_does_not_link;
#[path = "cpu-masked-max-drops-terms/test.rs"]
mod cpu_masked_max_drops_terms;
#[path = "cuda-unrolls-a-whole-sum/test.rs"]
mod cuda_unrolls_a_whole_sum;
#[path = "cyclic-merge-drops-the-scale/test.rs"]
mod cyclic_merge_drops_the_scale;
#[path = "decoding-copy-shuffles-apart/test.rs"]
mod decoding_copy_shuffles_apart;
#[path = "decoding-fill-overruns-its-stage/test.rs"]
mod decoding_fill_overruns_its_stage;
#[path = "distributed-units-lose-adds/test.rs"]
mod distributed_units_lose_adds;
#[path = "drain-adds-any-monoid/test.rs"]
mod drain_adds_any_monoid;
#[path = "drain-counts-tiles-in-the-buffer/test.rs"]
mod drain_counts_tiles_in_the_buffer;
#[path = "drain-deals-in-its-own-order/test.rs"]
mod drain_deals_in_its_own_order;
#[path = "fillers-keep-the-phase/test.rs"]
mod fillers_keep_the_phase;
#[path = "fragment-drain-takes-the-last-axes/test.rs"]
mod fragment_drain_takes_the_last_axes;
#[path = "fragment-load-misaligned/test.rs"]
mod fragment_load_misaligned;
#[path = "gather-leaf-misplaces-columns/test.rs"]
mod gather_leaf_misplaces_columns;
#[path = "gl-floor-of-a-negative/test.rs"]
mod gl_floor_of_a_negative;
#[path = "idle-units-miss-the-fold/test.rs"]
mod idle_units_miss_the_fold;
#[path = "lane-runs-assume-blocks-of-16/test.rs"]
mod lane_runs_assume_blocks_of_16;
#[path = "lane-runs-take-a-load-for-a-run/test.rs"]
mod lane_runs_take_a_load_for_a_run;
#[path = "lane-runs-take-any-shape/test.rs"]
mod lane_runs_take_any_shape;
#[path = "lavapipe-loses-atomic-adds/test.rs"]
mod lavapipe_loses_atomic_adds;
#[path = "ldmatrix-ignores-layout/test.rs"]
mod ldmatrix_ignores_layout;
#[path = "lhs-lined-across-the-sum/test.rs"]
mod lhs_lined_across_the_sum;
#[path = "lined-lhs-under-a-scalar-rhs/test.rs"]
mod lined_lhs_under_a_scalar_rhs;
#[path = "lines-along-another-dimension/test.rs"]
mod lines_along_another_dimension;
#[path = "load-across-rows-read-as-a-line/test.rs"]
mod load_across_rows_read_as_a_line;
#[path = "masked-word-is-decoded/test.rs"]
mod masked_word_is_decoded;
#[path = "matrix-leaf-groups-by-extent/test.rs"]
mod matrix_leaf_groups_by_extent;
#[path = "matrix-leaf-ignores-shared-edge/test.rs"]
mod matrix_leaf_ignores_shared_edge;
#[path = "min-plus-ragged-k/test.rs"]
mod min_plus_ragged_k;
#[path = "narrow-planes-deadlock/test.rs"]
mod narrow_planes_deadlock;
#[path = "one-block-for-many-tiles/test.rs"]
mod one_block_for_many_tiles;
#[path = "outer-scale-read-at-the-origin/test.rs"]
mod outer_scale_read_at_the_origin;
#[path = "packed-pool-counts-words/test.rs"]
mod packed_pool_counts_words;
#[path = "padded-columns-taken-as-one-run/test.rs"]
mod padded_columns_taken_as_one_run;
#[path = "padded-stage-flattened/test.rs"]
mod padded_stage_flattened;
#[path = "pipelined-unrolled-walk-panics/test.rs"]
mod pipelined_unrolled_walk_panics;
#[path = "placed-e2m1-is-cast-before-its-lift/test.rs"]
mod placed_e2m1_is_cast_before_its_lift;
#[path = "plane-group-adds-twice/test.rs"]
mod plane_group_adds_twice;
#[path = "pool-tap-overhang/test.rs"]
mod pool_tap_overhang;
#[path = "pool-under-a-launch-level-panics/test.rs"]
mod pool_under_a_launch_level_panics;
#[path = "prefetch-drops-the-scales/test.rs"]
mod prefetch_drops_the_scales;
#[path = "ragged-store-in-longer-buffer/test.rs"]
mod ragged_store_in_longer_buffer;
#[path = "ragged-sum-in-longer-buffer/test.rs"]
mod ragged_sum_in_longer_buffer;
#[path = "ragged-tile-reads-past-its-stage/test.rs"]
mod ragged_tile_reads_past_its_stage;
#[path = "reduce-zeroes-under-its-writer/test.rs"]
mod reduce_zeroes_under_its_writer;
#[path = "reduction-ignores-scales/test.rs"]
mod reduction_ignores_scales;
#[path = "register-block-is-one-matrix/test.rs"]
mod register_block_is_one_matrix;
#[path = "reopened-stage-resets-its-barriers/test.rs"]
mod reopened_stage_resets_its_barriers;
#[path = "restage-shares-units-twice/test.rs"]
mod restage_shares_units_twice;
#[path = "routed-zero-becomes-clamp/test.rs"]
mod routed_zero_becomes_clamp;
#[path = "run-past-the-buffer-hangs/test.rs"]
mod run_past_the_buffer_hangs;
#[path = "safe-launch-checks-no-bounds/test.rs"]
mod safe_launch_checks_no_bounds;
#[path = "scales-follow-an-unclamped-entry/test.rs"]
mod scales_follow_an_unclamped_entry;
#[path = "spirv-shared-types-swapped/test.rs"]
mod spirv_shared_types_swapped;
#[path = "split-edge-folds-apart/test.rs"]
mod split_edge_folds_apart;
#[path = "split-k-into-plain-output/test.rs"]
mod split_k_into_plain_output;
#[path = "stage-drops-the-table/test.rs"]
mod stage_drops_the_table;
#[path = "stage-reads-its-widest-window/test.rs"]
mod stage_reads_its_widest_window;
#[path = "staged-padding-is-zero/test.rs"]
mod staged_padding_is_zero;
#[path = "straight-fill-ignores-axis-order/test.rs"]
mod straight_fill_ignores_axis_order;
#[path = "swizzled-surplus-wraps/test.rs"]
mod swizzled_surplus_wraps;
#[path = "tma-lands-a-batch-across-blocks/test.rs"]
mod tma_lands_a_batch_across_blocks;
#[path = "uneven-nest-counts-twice/test.rs"]
mod uneven_nest_counts_twice;
#[path = "unit-bits-in-level-order/test.rs"]
mod unit_bits_in_level_order;
#[path = "unit-stage-outgrows-its-plane/test.rs"]
mod unit_stage_outgrows_its_plane;
#[path = "unit-stages-share-one-width/test.rs"]
mod unit_stages_share_one_width;
#[path = "unrolled-walk-stalls-the-compiler/test.rs"]
mod unrolled_walk_stalls_the_compiler;
#[path = "wgsl-claims-device-sync/test.rs"]
mod wgsl_claims_device_sync;
#[path = "wgsl-plane-sync-stops-the-cube/test.rs"]
mod wgsl_plane_sync_stops_the_cube;
#[path = "within-counts-lines/test.rs"]
mod within_counts_lines;
#[path = "within-leaves-the-scales/test.rs"]
mod within_leaves_the_scales;
#[path = "zero-boundary-dropped/test.rs"]
mod zero_boundary_dropped;
