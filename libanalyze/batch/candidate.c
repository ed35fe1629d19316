#include "batch/candidate.h"

#include "counter/parse/parse.h"
#include "export/formats.h"
#include "model/database/source.h"
#include "read/formats.h"
#include "read/input.h"
#include "read/unpack.h"
#include "store/header.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

static bool matches_any(const char *name, const char *const *globs)
{
	while (*globs && fnmatch(*globs, name, FNM_CASEFOLD) != 0)
		globs++;
	return *globs;
}

static bool is_named_like_trace(const char *name)
{
	static const char *const globs[] = { "*.dat", "*.dat.*", "*.data", "*.data.*", NULL };
	return matches_any(name, globs);
}

/* Programs, pictures and documents, as they lie beside the traces of a test. */
static bool is_other_binary(const char *head)
{
	static const char *const magics[] = { "\177ELF", "\x89PNG", "\xff\xd8\xff", "GIF8", "%PDF-" };
	for (size_t i = 0; i < td_countof(magics); i++)
		if (td_starts_with(head, magics[i]))
			return true;
	return false;
}

static bool is_text(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)head[i] < '\a')
			return false;
	return true;
}

/* A trace's database counts unless the batch has the trace itself, as when that came through a pipe. */
static bool is_only_copy(const struct td_batch *batch, const char *path)
{
	static const char *const superseded[] = { "*.db.old", "*.db.old.*", NULL };
	if (matches_any(basename(path), superseded))
		return false;
	td_scoped(db) struct td_db *db = NULL;
	td_scoped(buf) struct td_buf source = { 0 };
	td_scoped(error) struct td_error *unreadable = td_db_open_file(path, path, NULL, &db);
	if (unreadable || !db->has_events)
		return unreadable;
	unreadable = td_source_find(db->sqlite, path, &source);
	td_scoped(free) char *real = realpath(td_buf_text(&source), NULL);
	return !td_batch_lists(batch, td_buf_text(&source)) && !(real && td_batch_lists(batch, real));
}

static enum td_file_class judge_content(int fd)
{
	td_scoped(free) char *head = calloc(1, TD_HEAD_SIZE + 1);
	size_t size = head ? td_input_head(fd, head, TD_HEAD_SIZE) : 0;
	if (!size)
		return TD_CANDIDATE_DOUBTFUL;
	if (td_is_perfetto_export(head, size))
		return TD_CANDIDATE_OTHER;
	if (size == TD_HEAD_SIZE && td_is_packed(fd) &&
	    !is_text(head, size)) // an archive may go on with a trace
		return TD_CANDIDATE_DOUBTFUL;
	if (is_other_binary(head) || td_counter_file_recognise(head, size))
		return TD_CANDIDATE_OTHER;
	if (!is_text(head, size))
		return TD_CANDIDATE_DOUBTFUL;
	return size == TD_HEAD_SIZE ? TD_CANDIDATE_LOG : TD_CANDIDATE_OTHER;
}

static bool is_housekeeping(const char *path)
{
	return *basename(path) == '.' || strstr(path, "/.git/");
}

enum td_file_class td_candidate_of(const struct td_batch *batch, const struct td_batch_file *file)
{
	static const char *const sidecars[] = { "*.db-wal", "*.db-shm", "*.db-journal", NULL };
	if (file->named)
		return TD_CANDIDATE_TRACE;
	enum td_file_kind kind = td_header_read(file->path).kind;
	if (kind == TD_FILE_OUR_DATABASE || kind == TD_FILE_FOREIGN_DATABASE)
		return kind == TD_FILE_OUR_DATABASE && batch->settings.budgets &&
				       !is_housekeeping(file->path) && is_only_copy(batch, file->path)
			       ? TD_CANDIDATE_DOUBTFUL
			       : TD_CANDIDATE_OTHER;
	td_scoped(fd) int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 ? errno != ENOENT : td_trace_recognised(fd))
		return TD_CANDIDATE_TRACE;
	const char *name = basename(file->path);
	if (is_housekeeping(file->path) || matches_any(name, sidecars))
		return TD_CANDIDATE_OTHER;
	enum td_file_class candidate = fd < 0 ? TD_CANDIDATE_DOUBTFUL : judge_content(fd);
	bool is_text_file = candidate == TD_CANDIDATE_LOG || candidate == TD_CANDIDATE_OTHER;
	static const char *const companions[] = { "*.txt", "*.log",  "*.json", "*.html",
						  "*.md5", "*.sha*", NULL };
	return is_text_file && is_named_like_trace(name) && !matches_any(name, companions)
		       ? TD_CANDIDATE_DOUBTFUL
		       : candidate;
}
