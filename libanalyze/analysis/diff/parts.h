/* The parts of a comparison. Each is a file, and adds its rows or completes them. */
#pragma once

#include "analysis/diff/comparison.h"

struct td_error *td_compare_latencies(struct td_comparison *comparison);
struct td_error *td_compare_cpu_time(struct td_comparison *comparison);
struct td_error *td_compare_events(struct td_comparison *comparison);
struct td_error *td_compare_counters(struct td_comparison *comparison);
/** Name the causes of the first rows that got slower. */
struct td_error *td_compare_causes(struct td_comparison *comparison);
/** Mark the changes that the machine's own promptness explains as noise. The rows must be in order, with
 * their causes. */
struct td_error *td_allow_for_machine(struct td_comparison *comparison);
struct td_error *td_comparison_table(const struct td_comparison *comparison, struct td_table **table);
