/*
 * Keeping text from a trace as text, wherever it goes. Each function appends to @out, takes any bytes and
 * gives valid UTF-8. "Unsafe" characters are those that steer a terminal or reorder a line: C0, DEL, C1,
 * the bidirectional controls, and the line and paragraph separators. Unless a format has its own way, they
 * become \xNN for each byte, as in stored text (base/text.h).
 */
#pragma once

#include "base/buf.h"

/** One line for a terminal. */
void td_escape_terminal(struct td_buf *out, const char *text, size_t size);
/** The same, but newlines stay. */
void td_escape_lines(struct td_buf *out, const char *text, size_t size);
/** A JSON string, with its quotes. It is also safe inside an HTML script element. */
void td_escape_json(struct td_buf *out, const char *text, size_t size);
/** Valid JSON as it is, but on one line and with no unsafe character. Other text becomes a string. */
void td_escape_json_value(struct td_buf *out, const char *text, size_t size);
/** The content of an element or of a quoted attribute, in HTML, SVG or XML. Newlines stay. */
void td_escape_html(struct td_buf *out, const char *text, size_t size);
/** Inline Markdown, fit for a table's cell. */
void td_escape_markdown(struct td_buf *out, const char *text, size_t size);
/** One word of a command line, quoted if need be. Unsafe characters take the $'...' form. */
void td_escape_shell(struct td_buf *out, const char *text, size_t size);

typedef void td_escaper(struct td_buf *out, const char *text, size_t size);
/** Append @text, escaped, between two pieces of markup. If @text is NULL, append nothing at all. */
void td_put_escaped(struct td_buf *out, td_escaper *escaper, const char *before, const char *text,
		    const char *after);
#define td_put_html(out, ...) td_put_escaped(out, td_escape_html, __VA_ARGS__)
#define td_put_markdown(out, ...) td_put_escaped(out, td_escape_markdown, __VA_ARGS__)
#define td_put_safely(out, ...) td_put_escaped(out, td_escape_terminal, __VA_ARGS__)

/** How far a field of CSV or TSV may differ from its text. */
enum td_field_guard {
	TD_GUARD_ALL, // and a ' goes before what a spreadsheet would run as a formula
	TD_GUARD_TERMINAL, // unsafe characters are escaped
	TD_GUARD_NONE, // only what the format itself needs; the bytes are not checked
};

void td_escape_csv(struct td_buf *out, const char *text, size_t size, enum td_field_guard guard);
/** TSV has no quotes, so tabs and line ends always become \xNN. */
void td_escape_tsv(struct td_buf *out, const char *text, size_t size, enum td_field_guard guard);
