/* The writers behind td_document_render(), and what they share. */
#pragma once

#include "render/document.h"

struct td_error *td_document_as_text(const struct td_document *document, bool summary, bool color,
				     struct td_buf *out);
struct td_error *td_document_as_markdown(const struct td_document *document, struct td_buf *out);
struct td_error *td_document_as_html(const struct td_document *document, struct td_buf *out);
struct td_error *td_document_as_json(const struct td_document *document, struct td_buf *out);

/** Append at most @limit rows of @table as a printer would, without its title and notes. */
struct td_error *td_document_put_rows(const struct td_table *table, size_t limit, enum td_format format,
				      bool color, struct td_buf *out);
/** Append the value at @column of a facts block, not yet escaped. False, and nothing, if it is not known. */
bool td_document_put_fact(const struct td_table *facts, size_t column, struct td_buf *out);
