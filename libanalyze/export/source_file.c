#include "export/source_file.h"

#include "base/text.h"
#include "read/trace.h"
#include "store/source.h"

#include <fcntl.h>

/* The name may come from a database, and so be that of a pipe. */
static int open_without_waiting(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct td_error *td_source_file_path(struct td_db *db, struct td_buf *path)
{
	if (strcmp(db->name, db->path) != 0) {
		td_buf_puts(path, db->name);
		return td_buf_check(path);
	}
	td_scoped(buf) struct td_buf stored = { 0 };
	TD_TRY(td_sql_text(db->sqlite, &stored, "SELECT value FROM meta WHERE key = 'source_file'"));
	td_scoped(buf) struct td_buf named = { 0 };
	td_text_restore(&named, td_buf_text(&stored), stored.size);
	td_scoped(buf) struct td_buf beside = { 0 };
	td_buf_printf(&beside, "%.*s%s", (int)(basename(db->path) - db->path), db->path,
		      basename(td_buf_text(&named)));
	TD_TRY(td_buf_check(&named) ?: td_buf_check(&beside));
	bool has_moved = access(td_buf_text(&named), F_OK) != 0 && access(beside.data, F_OK) == 0;
	td_buf_puts(path, has_moved ? beside.data : td_buf_text(&named));
	return td_buf_check(path);
}

bool td_is_trace_dat(const char *path)
{
	char start[sizeof(TD_DAT_MAGIC) - 1];
	td_scoped(fd) int fd = open_without_waiting(path);
	return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, TD_DAT_MAGIC, sizeof(start)) == 0;
}

struct td_error *td_source_file_check(struct td_db *db, const char *path)
{
	td_scoped(fd) int fd = open_without_waiting(path);
	if (fd < 0)
		return td_error_errno("%s: give its trace.dat with --trace-file; %s", db->name, path);
	if (!td_is_trace_dat(path))
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: KernelShark reads only a trace.dat, and not a packed one", path);
	struct td_source source;
	bool matches;
	TD_TRY(td_error_wrap(td_source_identify(fd, &source), "%s", path));
	TD_TRY(td_source_matches(db->sqlite, &source, &matches));
	if (!matches)
		return td_error_new(
			TD_E_NOT_FOUND,
			"%s is not the file that %s was made from, or has changed; export from it, "
			"or give the right one with --trace-file",
			path, db->name);
	return NULL;
}
