/* Stands in for the compiler's omp.h, which does not parse without -fopenmp. */
#ifndef ANNOTATE_OMP_H
#define ANNOTATE_OMP_H
#include <stddef.h>
#include <stdint.h>
#ifdef __clang__
#include <stdlib.h> /* Clang's omp.h includes it, and programs rely on that. */
#endif
#ifdef __cplusplus
extern "C" {
#define ANNOTATE_OPTIONAL = omp_null_allocator
#else
#define ANNOTATE_OPTIONAL
#endif

typedef struct { void *opaque; } omp_lock_t, omp_nest_lock_t;
typedef void *omp_depend_t;
typedef uintptr_t omp_uintptr_t, omp_allocator_handle_t, omp_memspace_handle_t;
typedef uintptr_t omp_event_handle_t, omp_interop_t;
typedef int omp_sched_t, omp_proc_bind_t, omp_sync_hint_t, omp_lock_hint_t;
typedef int omp_pause_resource_t, omp_alloctrait_key_t, omp_alloctrait_value_t;
typedef struct { omp_alloctrait_key_t key; omp_uintptr_t value; } omp_alloctrait_t;

enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto };
enum { omp_proc_bind_false, omp_proc_bind_true, omp_proc_bind_master, omp_proc_bind_close,
       omp_proc_bind_spread, omp_proc_bind_primary = 2 };
enum { omp_sync_hint_none, omp_sync_hint_uncontended, omp_sync_hint_contended,
       omp_sync_hint_nonspeculative = 4, omp_sync_hint_speculative = 8 };
enum { omp_pause_soft = 1, omp_pause_hard };
enum { omp_null_allocator, omp_default_mem_alloc, omp_large_cap_mem_alloc, omp_const_mem_alloc,
       omp_high_bw_mem_alloc, omp_low_lat_mem_alloc, omp_cgroup_mem_alloc, omp_pteam_mem_alloc,
       omp_thread_mem_alloc };
enum { omp_default_mem_space, omp_large_cap_mem_space, omp_const_mem_space,
       omp_high_bw_mem_space, omp_low_lat_mem_space };
enum { omp_atk_sync_hint = 1, omp_atk_alignment, omp_atk_access, omp_atk_pool_size,
       omp_atk_fallback, omp_atk_fb_data, omp_atk_pinned, omp_atk_partition };
enum { omp_atv_false, omp_atv_true, omp_atv_default_mem_fb = 11, omp_atv_null_fb,
       omp_atv_abort_fb, omp_atv_allocator_fb };
enum { omp_initial_device = -1, omp_invalid_device = -4 };

int omp_get_num_threads(void), omp_get_max_threads(void), omp_get_thread_num(void),
    omp_get_num_procs(void), omp_in_parallel(void), omp_in_final(void), omp_get_dynamic(void),
    omp_get_nested(void), omp_get_cancellation(void), omp_get_thread_limit(void),
    omp_get_max_active_levels(void), omp_get_supported_active_levels(void), omp_get_level(void),
    omp_get_active_level(void), omp_get_ancestor_thread_num(int), omp_get_team_size(int),
    omp_get_max_task_priority(void), omp_get_num_places(void), omp_get_place_num(void),
    omp_get_place_num_procs(int), omp_get_partition_num_places(void), omp_get_proc_bind(void),
    omp_get_num_teams(void), omp_get_team_num(void), omp_get_max_teams(void),
    omp_get_teams_thread_limit(void), omp_get_default_device(void), omp_get_num_devices(void),
    omp_get_device_num(void), omp_get_initial_device(void), omp_is_initial_device(void),
    omp_pause_resource(omp_pause_resource_t, int), omp_pause_resource_all(omp_pause_resource_t);
void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int),
    omp_set_max_active_levels(int), omp_set_schedule(omp_sched_t, int),
    omp_get_schedule(omp_sched_t *, int *), omp_set_num_teams(int),
    omp_set_teams_thread_limit(int), omp_set_default_device(int), omp_display_env(int),
    omp_get_place_proc_ids(int, int *), omp_get_partition_place_nums(int *),
    omp_display_affinity(const char *), omp_set_affinity_format(const char *),
    omp_fulfill_event(omp_event_handle_t);
double omp_get_wtime(void), omp_get_wtick(void);

void omp_init_lock(omp_lock_t *), omp_destroy_lock(omp_lock_t *), omp_set_lock(omp_lock_t *),
    omp_unset_lock(omp_lock_t *), omp_init_lock_with_hint(omp_lock_t *, omp_sync_hint_t),
    omp_init_nest_lock(omp_nest_lock_t *), omp_destroy_nest_lock(omp_nest_lock_t *),
    omp_set_nest_lock(omp_nest_lock_t *), omp_unset_nest_lock(omp_nest_lock_t *);
int omp_test_lock(omp_lock_t *), omp_test_nest_lock(omp_nest_lock_t *);

void *omp_target_alloc(size_t, int), omp_target_free(void *, int);
void *omp_get_mapped_ptr(const void *, int);
int omp_target_is_present(const void *, int), omp_target_is_accessible(const void *, size_t, int),
    omp_target_memcpy(void *, const void *, size_t, size_t, size_t, int, int),
    omp_target_memcpy_async(void *, const void *, size_t, size_t, size_t, int, int, int,
                            omp_depend_t *),
    omp_target_memcpy_rect(void *, const void *, size_t, int, const size_t *, const size_t *,
                           const size_t *, const size_t *, const size_t *, int, int),
    omp_target_associate_ptr(const void *, const void *, size_t, size_t, int),
    omp_target_disassociate_ptr(const void *, int);

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t, int, const omp_alloctrait_t *),
    omp_get_default_allocator(void);
void omp_destroy_allocator(omp_allocator_handle_t),
    omp_set_default_allocator(omp_allocator_handle_t);
void *omp_alloc(size_t, omp_allocator_handle_t ANNOTATE_OPTIONAL);
void *omp_calloc(size_t, size_t, omp_allocator_handle_t ANNOTATE_OPTIONAL);
void *omp_aligned_alloc(size_t, size_t, omp_allocator_handle_t ANNOTATE_OPTIONAL);
void omp_free(void *, omp_allocator_handle_t ANNOTATE_OPTIONAL);

#undef ANNOTATE_OPTIONAL
#ifdef __cplusplus
}
#endif
#endif
