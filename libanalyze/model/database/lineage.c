#include "model/database/lineage.h"

#include "base/file.h"
#include "model/database/db.h"
#include "model/database/source.h"
#include "store/header.h"

#include <fcntl.h>

/* Whether the file lies beside the database, and their names agree up to the first dot. */
static bool is_sibling(const char *database, const char *source, const struct stat *file)
{
	const char *ours = basename(database), *theirs = basename(source);
	td_scoped(buf) struct td_buf beside = { 0 };
	td_buf_printf(&beside, "%.*s%s", (int)(ours - database), database, theirs);
	struct stat status;
	return strncmp(ours, theirs, strcspn(ours, ".") + 1) == 0 &&
	       stat(td_buf_text(&beside), &status) == 0 && td_same_file(&status, file);
}

static struct td_error *trace_back(const char *path, const struct td_inputs *inputs,
				   struct td_lineage *lineage)
{
	td_scoped(db) struct td_db *db = NULL;
	TD_TRY(td_db_open_file(path, path, NULL, &db));
	static const char has_fact[] = "SELECT count(value) FROM meta WHERE key = %Q";
	int64_t implicit, from_file;
	TD_TRY(td_sql_integer(db->sqlite, &implicit, has_fact, "implicit"));
	TD_TRY(td_sql_integer(db->sqlite, &from_file, has_fact, "source_size"));
	lineage->implicit = implicit > 0;
	lineage->selected = db->selection != NULL;
	lineage->sealed = td_header_of(db->sqlite).sealed;

	td_scoped(buf) struct td_buf source = { 0 };
	TD_TRY(td_source_find(db->sqlite, path, &source));
	struct stat status;
	if (!from_file || stat(td_buf_text(&source), &status) || !S_ISREG(status.st_mode))
		return NULL;
	lineage->of_input = td_inputs_include(inputs, &status);
	lineage->source_is_sibling = is_sibling(path, source.data, &status);
	td_scoped(fd) int fd = open(source.data, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return td_source_is(db->sqlite, fd, &lineage->source_remains);
}

struct td_lineage td_lineage_of(const char *path, const struct td_inputs *inputs)
{
	struct td_lineage lineage = { 0 };
	td_scoped(error) struct td_error *unreadable = trace_back(path, inputs, &lineage);
	return unreadable ? (struct td_lineage){ 0 } : lineage;
}
