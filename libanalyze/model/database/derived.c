#include "model/database/derived.h"

static const char first_tables[] = "td_option td_printk td_source td_span_kind td_symbol td_unread_line "
				   "td_unused_type";

struct td_error *td_derivation_record(sqlite3 *sqlite)
{
	return td_sql_exec(sqlite,
			   "REPLACE INTO meta VALUES ('tdtools_version', %Q), ('derivation', %d),"
			   " ('derived_tables', (SELECT group_concat(name, ' ') FROM (SELECT name"
			   " FROM sqlite_master WHERE name GLOB 'td_*' AND type != 'index' ORDER BY name)))",
			   td_version(), TD_DERIVATION);
}

struct td_error *td_derivation_read(sqlite3 *sqlite, int64_t *derivation)
{
	TD_TRY(td_sql_integer(sqlite, derivation, "SELECT value FROM meta WHERE key = 'derivation'"));
	*derivation = td_max(*derivation, TD_FIRST_DERIVATION);
	return NULL;
}

struct td_error *td_is_derived(sqlite3 *sqlite, const char *name, bool *derived)
{
	int64_t found;
	TD_TRY(td_sql_integer(
		sqlite, &found,
		"SELECT %Q NOT GLOB 'td_*' OR %Q IN (SELECT name FROM sqlite_temp_master)"
		" OR instr(' ' || ifnull((SELECT value FROM meta WHERE key = 'derived_tables'), %Q)"
		" || ' ', ' %q ') > 0",
		name, name, first_tables, name));
	*derived = found == 1;
	return NULL;
}

struct td_error *td_require_derived(sqlite3 *sqlite, const char *name, const char *what)
{
	bool derived;
	TD_TRY(td_is_derived(sqlite, name, &derived));
	if (derived)
		return NULL;
	return td_error_new(TD_E_NOT_FOUND,
			    "the release that made this database did not derive %s; import the trace again",
			    what);
}
