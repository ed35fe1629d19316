/* The writer of each format. */
#pragma once

#include "model/database/selection.h"

#include <td/export.h>

struct td_export_job {
	struct td_db *db;
	struct td_export_options options;
	struct td_scope scope;
	FILE *out;
};

struct td_error *td_write_perfetto(const struct td_export_job *job);
struct td_error *td_write_folded(const struct td_export_job *job);
struct td_error *td_write_flamegraph(const struct td_export_job *job);
struct td_error *td_write_kernelshark(const struct td_export_job *job);

/** Whether a file that starts with these bytes is one that td_write_perfetto() wrote. */
bool td_is_perfetto_export(const char *head, size_t size);

/** Whether --stacks takes @name. */
struct td_error *td_stacks_check(const char *name);
