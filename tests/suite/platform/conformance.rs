//! The tests of the lake that every store must pass, run again over HTTP.

macro_rules! on_platform {
    ($($($module:ident)::+ => $test:ident,)*) => {
        pub const TESTS: &[&str] = &[$(concat!($(stringify!($module), "::",)+ stringify!($test))),*];
        $(
        #[test]
        fn $test() -> impl std::process::Termination {
            crate::support::on_platform(crate::$($module::)+$test)
        }
        )*
    };
}

on_platform! {
    accepted_forms => parameters_match_by_name_in_any_order_and_spelling,
    changes::merge => a_history_of_whole_states,
    changes::writing => changes_go_by_key,
    changes::writing => delete_keys_takes_old_rows_and_earlier_writes,
    changes::writing => without_keys_each_change_takes_one_copy,
    checks => an_upsert_is_judged_without_the_rows_that_it_replaces,
    checks => each_rule_catches_its_fault_and_nothing_is_committed,
    checks => nulls_and_bounds_pass_and_a_warning_commits,
    context => all_the_parameters_fill_a_struct,
    context => sql_reaches_the_tables_that_it_is_passed_and_no_others,
    files => a_path_that_leaves_the_dataset_is_an_error,
    files => any_unicode_name_hits_its_own_file,
    files => an_output_s_files_are_written_deleted_and_cleared,
    files => listings_and_globs,
    outputs => a_returned_frame_can_depend_on_the_output_s_previous_and_mode,
    outputs => a_schema_shapes_the_empty_previous_of_a_first_run_only,
    outputs => current_has_this_run_s_writes_under_append_and_under_replace,
    rows => an_output_is_held_to_its_struct,
    rows => rows_arrive_and_are_returned_and_narrower_types_widen,
    schema => a_lossy_append_shows_both_schemas_and_a_replace_may_change_anything,
    schema => odd_column_names_stay_text,
    transforms => a_failure_after_some_writes_commits_none_of_them,
    transforms => a_missing_input_suggests_the_near_one,
    transforms => a_plan_outlives_its_view_and_later_commits,
    transforms => a_returned_frame_replaces_and_none_writes_nothing,
    transforms => a_run_replaces_once_and_its_later_writes_add,
    transforms => everything_works_inside_a_tokio_runtime,
    verify => their_corrected_forms_pass_and_the_store_is_untouched,
    views => a_mistake_in_a_view_is_reported_by_the_read,
    views => arrow_batches_go_in_and_out,
    views => batches_can_be_walked_once_per_epoch_or_left_early,
    views => no_chunks_empty_the_output_on_replace_and_leave_it_on_append,
    views => options_on_the_binding_shape_frames_and_chunks,
    writes => a_row_that_was_upserted_and_then_swapped_out_stays_gone,
    writes => an_append_cannot_repeat_a_key_that_the_table_has,
    writes => current_follows_every_kind_of_write_and_previous_none,
    writes => replace_where_swaps_the_matching_rows_only,
    writes => the_mode_comes_from_the_binding_or_from_set_mode_before_the_first_write,
}
