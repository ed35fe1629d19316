#include "counter/destination.h"

#include "model/database/output.h"

static struct td_counter_rows rows_of(const struct td_counts *counts, const struct td_observer *observer)
{
	return (struct td_counter_rows){ counts->metrics.at,	counts->sources.at,
					 counts->samples.at,	counts->metrics.count,
					 counts->sources.count, counts->samples.count,
					 counts->digest,	observer };
}

struct td_error *td_counts_fill(const struct td_counts *counts, const struct td_observer *observer,
				sqlite3 *sqlite)
{
	const struct td_counter_rows rows = rows_of(counts, observer);
	return td_counter_rows_create(sqlite, &rows);
}

static struct td_error *open_output(const struct td_destination *destination, struct td_output **output)
{
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	TD_TRY(destination->input ? td_inputs_add(&inputs, destination->input) : NULL);
	const struct td_target target = { destination->path, &td_database_output, &inputs,
					  destination->force };
	return td_output_open(&target, TD_KEEP_EARLIER, output);
}

/* The file is only tried, so that a recording which is killed leaves nothing. */
struct td_error *td_destination_create(struct td_destination *destination, const char *path,
				       const char *input, bool force)
{
	*destination = (struct td_destination){ path, force, input };
	td_scoped(output) struct td_output *output = NULL;
	return open_output(destination, &output);
}

struct td_error *td_destination_extend(struct td_destination *destination, const char *path)
{
	destination->path = path;
	TD_TRY(td_db_open_file(path, path, &TD_OPTIONS(td_open_options, .writable = true), &destination->db));
	if (sqlite3_db_readonly(destination->db->sqlite, "main"))
		return td_error_new(TD_E_IO, "%s: it is read-only; add the counts to a copy", path);
	return NULL;
}

static struct td_error *write_new(const char *path, const struct td_counter_rows *rows)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	return td_sql_open(path, SQLITE_OPEN_READWRITE, NULL, &sqlite)
		       ?: td_counter_rows_create(sqlite, rows);
}

struct td_error *td_destination_commit(struct td_destination *destination, const struct td_counts *counts,
				       bool *added)
{
	const struct td_counter_rows rows = rows_of(counts, destination->observer);
	if (destination->db)
		return td_error_wrap(td_counter_rows_add(destination->db->sqlite, &rows, added), "%s",
				     destination->path);
	*added = true;
	td_scoped(output) struct td_output *output = NULL;
	TD_TRY(open_output(destination, &output));
	TD_TRY(td_error_wrap(write_new(td_output_partial_path(output), &rows), "%s", destination->path));
	return td_output_commit(output);
}

void td_destination_close(struct td_destination *destination)
{
	td_db_close(destination->db);
}
