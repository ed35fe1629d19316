#include "counter/destination.h"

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

struct td_error *td_destination_create(struct td_destination *destination, const char *path, bool force)
{
	destination->path = path;
	return td_output_begin(path, -1, force, &destination->output);
}

struct td_error *td_destination_extend(struct td_destination *destination, const char *path)
{
	destination->path = path;
	TD_TRY(td_db_open_file(path, path, &TD_OPTIONS(td_open_options, .writable = true), &destination->db));
	if (sqlite3_db_readonly(destination->db->sqlite, "main"))
		return td_error_new(TD_E_IO, "%s: it is read-only; add the counts to a copy", path);
	return NULL;
}

static struct td_error *write_new(struct td_destination *destination, const struct td_counts *counts)
{
	td_scoped(sqlite) sqlite3 *sqlite = NULL;
	TD_TRY(td_sql_open(td_output_partial_path(destination->output), SQLITE_OPEN_READWRITE, NULL,
			   &sqlite));
	return td_counts_fill(counts, destination->observer, sqlite);
}

struct td_error *td_destination_commit(struct td_destination *destination, const struct td_counts *counts,
				       bool *added)
{
	const struct td_counter_rows rows = rows_of(counts, destination->observer);
	if (destination->db)
		return td_error_wrap(td_counter_rows_add(destination->db->sqlite, &rows, added), "%s",
				     destination->path);
	*added = true;
	TD_TRY(td_error_wrap(write_new(destination, counts), "%s", destination->path));
	return td_output_commit(destination->output);
}

void td_destination_close(struct td_destination *destination)
{
	td_output_free(destination->output);
	td_db_close(destination->db);
}
