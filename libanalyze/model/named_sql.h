/* SQL that a page shows to its reader as a command. A file of schemas/ has each under a line "-- NAME:". */
#pragma once

#include "store/sql.h"

#define TD_REPORT_SQL "schemas/report/commands.sql"

/** Append the query @name of the file at @path as one line, filled in as by td_sql_append(). */
void td_named_sql(struct td_buf *sql, const char *path, const char *name, ...);
void td_named_vsql(struct td_buf *sql, const char *path, const char *name, va_list args);
