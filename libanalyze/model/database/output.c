#include "model/database/output.h"

#include "model/database/lineage.h"
#include "store/connect.h"
#include "store/header.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

struct td_output {
	struct td_target target;
	struct td_inputs inputs;
	struct td_arena names;
	const char *path, *old_path; // with a link resolved
	struct td_partial *partial;
	enum td_output_manner manner;
};

static bool is_our_database(const char *path)
{
	return td_header_read(path).kind == TD_FILE_OUR_DATABASE;
}

static bool is_worth_keeping(const struct td_output *output)
{
	struct td_file_header header = td_header_read(output->path);
	return header.kind == TD_FILE_OUR_DATABASE && !(output->manner == TD_REGENERATED && header.sealed);
}

static struct td_error *check_targets(const struct td_output *output)
{
	struct td_target old = output->target;
	old.path = output->old_path;
	TD_TRY(td_target_check(&output->target));
	return is_worth_keeping(output) ? td_target_check(&old) : NULL;
}

struct td_error *td_output_open(const struct td_target *target, enum td_output_manner manner,
				struct td_output **output)
{
	td_scoped(output) struct td_output *made = TD_NEED(calloc(1, sizeof(*made)));
	td_scoped(free) char *path = TD_NEED(td_target_real_path(target));
	made->manner = manner;
	made->target = (struct td_target){ TD_NEED(td_arena_printf(&made->names, "%s", target->path)),
					   &td_database_output, &made->inputs, target->force };
	made->path = TD_NEED(td_arena_printf(&made->names, "%s", path));
	made->old_path = TD_NEED(td_arena_printf(&made->names, "%s.old", path));
	TD_TRY(target->inputs ? td_inputs_add_all(&made->inputs, target->inputs) : NULL);
	TD_TRY(check_targets(made));
	TD_TRY(td_target_begin(&made->target, manner == TD_REGENERATED, &made->partial));
	TD_TRY(td_error_wrap(td_sql_check_path(made->partial->path), "%s", target->path));
	*output = td_take(made);
	return NULL;
}

const char *td_output_partial_path(const struct td_output *output)
{
	return output->partial->path;
}

/* Give @from's sidecars to @to, or remove them if @to is NULL. SQLite would apply them to any file there. */
static struct td_error *move_sidecars(struct td_output *output, const char *from, const char *to)
{
	for (const char *const *sidecar = td_sidecars; *sidecar; sidecar++) {
		const char *source = TD_NEED(td_arena_printf(&output->names, "%s%s", from, *sidecar));
		const char *target = TD_NEED(td_arena_printf(&output->names, "%s%s", to ? to : "", *sidecar));
		struct stat status;
		if (lstat(source, &status))
			continue;
		if (td_inputs_include(&output->inputs, &status))
			return td_error_new(TD_E_EXISTS, "%s: this is the input; name another file to write",
					    source);
		if (to ? rename(source, target) : unlink(source))
			return td_error_errno("%s: cannot move it out of the way", source);
	}
	return NULL;
}

static bool is_expendable(const struct td_output *output)
{
	struct td_lineage old = td_lineage_of(output->old_path, &output->inputs);
	bool is_stale_cache = old.implicit && old.of_input;
	return old.sealed && (old.source_remains || is_stale_cache);
}

static struct td_error *vacate_old_path(struct td_output *output)
{
	if (!is_our_database(output->old_path) || is_expendable(output)) {
		if (unlink(output->old_path) && errno != ENOENT)
			return td_error_errno("%s: cannot keep the earlier database", output->old_path);
		return move_sidecars(output, output->old_path, NULL);
	}
	for (unsigned number = 1;; number++) {
		const char *path =
			TD_NEED(td_arena_printf(&output->names, "%s.%u", output->old_path, number));
		struct stat status;
		if (lstat(path, &status) == 0)
			continue;
		if (rename(output->old_path, path))
			return td_error_errno("%s: cannot keep it as %s", output->old_path, path);
		return move_sidecars(output, output->old_path, path);
	}
}

/* A second name, not a rename, so that the output's name is never without a whole database. */
static struct td_error *keep_old(struct td_output *output)
{
	td_error_free(td_settle(output->path)); // if it cannot be done, the sidecars move with the file
	TD_TRY(vacate_old_path(output));
	if (link(output->path, output->old_path) && rename(output->path, output->old_path))
		return td_error_errno("%s: cannot keep the earlier database", output->old_path);
	return move_sidecars(output, output->path, output->old_path);
}

struct td_error *td_output_commit(struct td_output *output)
{
	if (fsync(output->partial->fd))
		return td_error_errno("%s: cannot write", output->target.path);
	// The lock orders imports to one name. Where the file system has none, each rename is still atomic.
	td_scoped(fd) int folder = open(output->partial->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		flock(folder, LOCK_EX);
	TD_TRY(check_targets(output) ?: td_target_grant(&output->target, output->partial));
	TD_TRY(is_worth_keeping(output) ? keep_old(output) : move_sidecars(output, output->path, NULL));
	TD_TRY(td_error_wrap(td_partial_rename(output->partial, output->path), "%s", output->target.path));
	if (folder >= 0)
		fsync(folder);
	return NULL;
}

void td_output_free(struct td_output *output)
{
	if (!output)
		return;
	td_partial_free(output->partial);
	td_inputs_free(&output->inputs);
	td_arena_free(&output->names);
	free(output);
}
