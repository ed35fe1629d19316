/* An event's fields in words, with no help from its print format. All text is stored text. */
#pragma once

#include "show/event_stream.h"

/** Append "name=value name=value". */
void td_put_fields(struct td_buf *out, const struct td_stored_event *event);
/** Append one value as td_put_fields() words it. */
void td_put_field_value(struct td_buf *out, const struct td_stored_column *column, struct td_value value);
/** Append a JSON object, with the table's names and values. */
void td_put_fields_json(struct td_buf *out, const struct td_stored_event *event);
