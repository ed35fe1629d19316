/* An event's fields in words, with no help from its print format. All text is stored text. */
#pragma once

#include "model/stored_event.h"

/** Append "name=value name=value". */
void td_put_fields(struct td_buf *out, const struct td_stored_event *event);
/** Append the "name=" of one of those, after a blank unless it comes first in @out from @start on. */
void td_put_field_name(struct td_buf *out, size_t start, const struct td_stored_column *column);
/** Append one value as td_put_fields() words it. */
void td_put_field_value(struct td_buf *out, const struct td_stored_column *column, struct td_value value);
/** Append a JSON object, with the table's names and values. */
void td_put_fields_json(struct td_buf *out, const struct td_stored_event *event);
