/* The saved queries: the files of schemas/queries/, whose first line says what each shows. */
#include "base/buf.h"
#include "base/embedded.h"
#include "base/table.h"

#include <fnmatch.h>
#include <td/guess.h>
#include <td/query.h>

#define FOLDER "schemas/queries/"

/* Empty if @file is not a saved query. */
static struct td_value name_of(const struct td_embedded *file)
{
	if (fnmatch(FOLDER "*.sql", file->path, 0) != 0)
		return td_null();
	return td_sized_text(file->path + strlen(FOLDER), strlen(file->path) - strlen(FOLDER ".sql"));
}

struct td_error *td_query_list(struct td_table **table)
{
	static const struct td_column columns[] = { { "name" }, { "shows" } };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	for (const struct td_embedded *file = td_embedded_files; file->path; file++) {
		const char *title = file->text + strspn(file->text, "- ");
		if (name_of(file).size)
			TD_TRY(td_table_add_row(
				made, TD_ROW(name_of(file), td_sized_text(title, strcspn(title, "\n")))));
	}
	*table = td_take(made);
	return NULL;
}

struct td_error *td_query_saved(const char *name, const char **sql)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_printf(&path, FOLDER "%s.sql", name);
	*sql = td_embedded_text(td_buf_text(&path));
	if (*sql)
		return NULL;
	td_scoped(table) struct td_table *list = NULL;
	TD_TRY(td_query_list(&list));
	struct td_guess guess = { .word = name };
	for (size_t i = 0; i < td_table_row_count(list); i++)
		td_guess_offer(&guess, td_table_row(list, i)->text);
	if (guess.best)
		return td_error_new(TD_E_INVALID, "there is no saved query @%s; did you mean @%s?", name,
				    guess.best);
	return td_error_new(TD_E_INVALID, "there is no saved query @%s; tdsql --list names them", name);
}
