/* Folded stacks, and their flame graph. */
#include "analysis/stacks/folded.h"

#include "export/formats.h"
#include "model/gaps.h"
#include "render/escape.h"
#include "render/flame.h"
#include "render/printer.h"

#include <inttypes.h>
#include <td/units.h>

/** TD_STACK_SOURCE_COUNT if there is none of that name. */
static enum td_stack_source source_named(const char *name)
{
	enum td_stack_source source = 0;
	while (source < TD_STACK_SOURCE_COUNT && strcmp(td_stack_source_name(source), name) != 0)
		source++;
	return source;
}

struct td_error *td_stacks_check(const char *name)
{
	if (source_named(name) < TD_STACK_SOURCE_COUNT)
		return NULL;
	td_scoped(buf) struct td_buf names = { 0 };
	for (enum td_stack_source source = 0; source < TD_STACK_SOURCE_COUNT; source++)
		td_buf_printf(&names, "%s%s",
			      !source				   ? ""
			      : source + 1 < TD_STACK_SOURCE_COUNT ? ", "
								   : " or ",
			      td_stack_source_name(source));
	return td_error_new(TD_E_INVALID, "--stacks takes %s, not '%s'", td_buf_text(&names), name);
}

/* Time off the CPU is the last resort, since it can be folded by thread and state alone. */
static struct td_error *choose_source(const struct td_export_job *job, enum td_stack_source *source,
				      bool *has)
{
	if (job->options.stacks) {
		*source = source_named(job->options.stacks);
		return td_folded_has_stacks(job->db, *source, has);
	}
	for (*source = 0;; ++*source) {
		TD_TRY(td_folded_has_stacks(job->db, *source, has));
		if (*has || *source == TD_STACKS_OFF_CPU)
			return NULL;
	}
}

static struct td_error *fold(const struct td_export_job *job, struct td_table **stacks)
{
	struct td_db *db = job->db;
	enum td_stack_source source;
	bool has;
	TD_TRY(choose_source(job, &source, &has));
	TD_TRY(td_folded_stacks(db, &job->scope, source, stacks, NULL));
	const char *name = td_stack_source_name(source), *recording = td_stack_source_command(source);
	for (size_t i = 0; td_table_note(*stacks, i); i++)
		td_warn(&db->observer, "%s", td_table_note(*stacks, i));
	if (!td_table_row_count(*stacks) && has)
		return td_error_new(TD_E_NOT_FOUND, "%s: the selection has no stacks (--stacks %s); widen it",
				    db->name, name);
	if (!td_table_row_count(*stacks))
		return td_error_new(TD_E_NOT_FOUND, "%s: there are no stacks (--stacks %s). Record with: %s",
				    db->name, name, recording);
	if (!has)
		td_warn(&db->observer,
			"%s has no stacks, so this is time off the CPU by thread and state. Record with: "
			"%s",
			db->name, recording);
	return NULL;
}

struct td_error *td_write_folded(const struct td_export_job *job)
{
	td_scoped(table) struct td_table *stacks = NULL;
	TD_TRY(fold(job, &stacks));
	td_scoped(buf) struct td_buf line = { 0 };
	for (size_t i = 0; i < td_table_row_count(stacks); i++) {
		const struct td_value *row = td_table_row(stacks, i);

		td_escape_terminal(&line, row[0].text, row[0].size);
		td_buf_printf(&line, " %" PRId64 "\n", row[1].integer);
		TD_TRY(td_write_out(&line, job->out));
	}
	return NULL;
}

struct td_error *td_write_flamegraph(const struct td_export_job *job)
{
	td_scoped(table) struct td_table *stacks = NULL;
	TD_TRY(fold(job, &stacks));
	td_scoped(vec) td_stored_gaps gaps = { 0 };
	TD_TRY(td_gaps_read(job->db, &job->scope, &gaps));
	td_scoped(buf) struct td_buf title = { 0 };
	td_buf_printf(&title, "%s: %s", basename(job->db->name), td_table_title(stacks));
	if (gaps.count)
		td_buf_printf(&title, " (incomplete: events were lost in %s gap%s)",
			      td_count_text((int64_t)gaps.count).text, gaps.count == 1 ? "" : "s");
	TD_TRY(td_buf_check(&title));
	td_scoped(buf) struct td_buf svg = { 0 };
	TD_TRY(td_flame_draw(stacks, &(struct td_flame_options){ .title = title.data }, &svg));
	return td_write_out(&svg, job->out);
}
