/* What a file is, going by SQLite's header alone. Looking changes nothing, and drops none of our locks. */
#pragma once

#include "store/sql.h"

enum {
	TD_APPLICATION_ID = 0x54444231,
	TD_FORMAT_VERSION = 1,
};

enum td_file_kind {
	TD_FILE_ABSENT,
	TD_FILE_OTHER, // or unreadable
	TD_FILE_FOREIGN_DATABASE,
	TD_FILE_OUR_DATABASE,
};

struct td_file_header {
	enum td_file_kind kind;
	uint32_t format_version;
	bool intact; // nothing was written to it since it was marked
	bool sealed; // intact, and made from its source alone
};

struct td_file_header td_header_read(const char *path);
/** That of the very file that a connection has open. */
struct td_file_header td_header_of(sqlite3 *sqlite);
/** Mark a closed database, so that any later write to it shows. */
struct td_error *td_header_seal(const char *path);
/** The same for one that was given more than its source, such as symbols, and so is not to be replaced. */
struct td_error *td_header_mark_intact(const char *path);
