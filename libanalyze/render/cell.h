/* The text of one value. Only JSON is escaped here. */
#pragma once

#include "base/buf.h"

#include <td/table.h>

/** With units, as the table and markdown formats show it; NULL is "-". */
void td_cell_for_people(struct td_buf *out, struct td_value value, enum td_column_kind kind, bool ticks);
/** As csv, tsv and json have it; nothing for NULL. */
void td_cell_for_programs(struct td_buf *out, struct td_value value, enum td_column_kind kind);
/** A blob and an address are strings of hex digits. A real that is not finite is null. */
void td_cell_as_json(struct td_buf *out, struct td_value value, enum td_column_kind kind);
