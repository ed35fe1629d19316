/* Results: a table in memory, and a printer that streams rows in any of the shared formats. */
#ifndef TD_TABLE_H
#define TD_TABLE_H

#include <stdio.h>
#include <td/base.h>

/** What a column's values mean. Formats for people use it; csv, tsv and json keep integer times. */
enum td_column_kind {
	TD_COLUMN_PLAIN,
	TD_COLUMN_TIME, // 123.456789012
	TD_COLUMN_DURATION, // 1.50 ms
	TD_COLUMN_ADDRESS, // an integer; every format shows it as the text 0xffffffff81000000
	TD_COLUMN_PRIORITY, // 19 (rt 80)
	TD_COLUMN_PERCENT, // 0 to 100
	TD_COLUMN_JSON, // text that is JSON, and that the json format nests as it is
};

struct td_column {
	const char *name;
	enum td_column_kind kind;
};

struct td_table;

/** NULL is fine. */
TD_API void td_table_free(struct td_table *table);
TD_API size_t td_table_column_count(const struct td_table *table);
TD_API const struct td_column *td_table_column(const struct td_table *table, size_t column);
/** The position of the column called @name, or -1. */
TD_API int td_table_find_column(const struct td_table *table, const char *name);
TD_API size_t td_table_row_count(const struct td_table *table);
/** One value for each column; text ends in NUL. NULL past the last row. */
TD_API const struct td_value *td_table_row(const struct td_table *table, size_t row);
/** What the table shows, or NULL. */
TD_API const char *td_table_title(const struct td_table *table);
/** What a reader must know to trust the rows. NULL past the last note. */
TD_API const char *td_table_note(const struct td_table *table, size_t note);
/** Whether times count clock ticks rather than nanoseconds. */
TD_API bool td_table_in_ticks(const struct td_table *table);

enum td_format {
	TD_FORMAT_TABLE,
	TD_FORMAT_CSV,
	TD_FORMAT_TSV,
	TD_FORMAT_JSON,
	TD_FORMAT_MARKDOWN,
};

TD_API struct td_error *td_format_parse(const char *name, enum td_format *format);

struct td_print_options {
	size_t size;
	enum td_format format;
	bool color;
	bool ticks; // for a printer; a table knows its own unit
	bool raw_text; // csv and tsv: guard neither formulas nor, but on a terminal, control characters
};

/** Print the rows; in the table and markdown formats, the title and the notes too. */
TD_API struct td_error *td_table_print(const struct td_table *table, const struct td_print_options *options,
				       FILE *out);

/** Prints any number of rows in bounded memory. */
struct td_printer;

TD_API struct td_error *td_printer_new(const struct td_column *columns, size_t count,
				       const struct td_print_options *options, FILE *out,
				       struct td_printer **printer);
TD_API struct td_error *td_printer_row(struct td_printer *printer, const struct td_value *values);
/** Print what is held back, and close the format. */
TD_API struct td_error *td_printer_finish(struct td_printer *printer);
/** NULL is fine. */
TD_API void td_printer_free(struct td_printer *printer);

/** Write @text so that it cannot steer a terminal: control characters but newline become \xNN. */
TD_API void td_print_safely(const char *text, FILE *out);

#endif
