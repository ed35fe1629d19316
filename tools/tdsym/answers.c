#include "tdsym/answers.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum column {
	ADDR,
	FUNCTION,
	OFFSET,
	MODULE,
	OBJECT,
	MAP_OFFSET,
	ELF_ADDR,
	FILE_NAME,
	LINE,
	SYMBOL,
	INLINED_BY,
	NAME,
	COLUMNS
};

static const char *const column_names[COLUMNS] = {
	"addr",	    "function", "offset", "module", "object",	  "map_offset",
	"elf_addr", "file",	"line",	  "symbol", "inlined_by", "name",
};

struct row {
	struct td_value cells[COLUMNS];
	char hex[COLUMNS][sizeof("0x0123456789abcdef")];
	char *callers;
};

void answers_add(struct answers *answers, const struct td_location *location, const char *name)
{
	if (answers->count == answers->capacity) {
		answers->capacity = 2 * answers->capacity + 16;
		answers->at =
			cli_allocated(reallocarray(answers->at, answers->capacity, sizeof(*answers->at)));
	}
	answers->at[answers->count++] =
		(struct answer){ location, name ? cli_allocated(strdup(name)) : NULL };
}

void answers_free(struct answers *answers)
{
	for (size_t i = 0; i < answers->count; i++)
		free(answers->at[i].name);
	free(answers->at);
}

static char *callers_as_json(const struct td_caller *caller)
{
	json_t *list = cli_allocated(json_array());
	for (; caller; caller = caller->next)
		json_array_append_new(list, json_pack("{s:s?, s:s?, s:o?}", "function", caller->function,
						      "file", caller->file, "line",
						      caller->line ? json_integer(caller->line) : NULL));
	char *text = cli_allocated(json_dumps(list, 0));
	json_decref(list);
	return text;
}

static char *callers_as_text(const struct td_caller *caller)
{
	char *text = NULL;
	size_t size;
	FILE *stream = cli_allocated(open_memstream(&text, &size));
	for (; caller; caller = caller->next)
		fprintf(stream, "%s at %s:%u%s", caller->function ?: "?", caller->file ?: "?", caller->line,
			caller->next ? "; " : "");
	return cli_allocated(fclose(stream) ? NULL : text);
}

static void set_text(struct row *row, enum column column, const char *text)
{
	row->cells[column] =
		(struct td_value){ text ? TD_TEXT : TD_NULL, text ? strlen(text) : 0, .text = text };
}

static void set_hex(struct row *row, enum column column, bool known, uint64_t value)
{
	if (known)
		snprintf(row->hex[column], sizeof(row->hex[column]), "0x%" PRIx64, value);
	set_text(row, column, known ? row->hex[column] : NULL);
}

/** The caller frees @row->callers. */
static void fill_row(struct row *row, const struct answer *answer, bool json)
{
	const struct td_location *at = answer->location;
	row->callers = at->inlined_by ? (json ? callers_as_json : callers_as_text)(at->inlined_by) : NULL;
	set_hex(row, ADDR, true, at->addr);
	set_text(row, FUNCTION, at->function);
	set_hex(row, OFFSET, at->symbol, at->offset);
	set_text(row, MODULE, at->module);
	set_text(row, OBJECT, at->object);
	set_hex(row, MAP_OFFSET, at->object, at->map_offset);
	set_hex(row, ELF_ADDR, at->has_elf_addr, at->elf_addr);
	set_text(row, FILE_NAME, at->file);
	row->cells[LINE] = (struct td_value){ at->line ? TD_INTEGER : TD_NULL, .integer = at->line };
	set_text(row, SYMBOL, at->symbol);
	set_text(row, INLINED_BY, row->callers);
	set_text(row, NAME, answer->name);
}

static void find_telling_columns(const struct answers *answers, bool shown[COLUMNS])
{
	for (size_t i = 0; i < answers->count; i++) {
		struct row row;
		fill_row(&row, &answers->at[i], false);
		for (int column = 0; column < COLUMNS; column++) {
			const struct td_value *cell = &row.cells[column];
			bool repeats_function = (column == SYMBOL || column == NAME) && cell->text &&
						row.cells[FUNCTION].text &&
						!strcmp(cell->text, row.cells[FUNCTION].text);
			shown[column] |= cell->type != TD_NULL && !repeats_function;
		}
		free(row.callers);
	}
}

struct td_error *answers_print(const struct answers *answers, const struct td_print_options *options)
{
	bool for_people = cli_is_for_people();
	bool json = options->format == TD_FORMAT_JSON, shown[COLUMNS] = { [ADDR] = true, [FUNCTION] = true };
	if (for_people)
		find_telling_columns(answers, shown);
	struct td_column columns[COLUMNS];
	int picked[COLUMNS], count = 0;
	for (int column = 0; column < COLUMNS; column++) {
		if (for_people && !shown[column])
			continue;
		bool nested = json && column == INLINED_BY;
		columns[count] =
			(struct td_column){ column_names[column], nested ? TD_COLUMN_JSON : TD_COLUMN_PLAIN };
		picked[count++] = column;
	}
	struct td_printer *printer = NULL;
	struct td_error *error = td_printer_new(columns, count, options, stdout, &printer);
	for (size_t i = 0; i < answers->count && !error; i++) {
		struct row row;
		fill_row(&row, &answers->at[i], json);
		for (int place = 0; place < count; place++)
			row.cells[place] = row.cells[picked[place]];
		error = td_printer_row(printer, row.cells);
		free(row.callers);
	}
	error = error ?: td_printer_finish(printer);
	td_printer_free(printer);
	return error;
}
