/* What a file is, going by SQLite's header alone. Looking changes nothing, as opening it in SQLite could. */
#pragma once

#include "base/error.h"

enum td_file_kind {
	TD_FILE_ABSENT,
	TD_FILE_OTHER, // or unreadable
	TD_FILE_FOREIGN_DATABASE,
	TD_FILE_OUR_DATABASE,
};

struct td_file_header {
	enum td_file_kind kind;
	uint32_t format_version;
	bool sealed; // nothing was written to it since td_header_seal()
};

struct td_file_header td_header_read(const char *path);
/** Mark a closed database, so that any later write to it shows. */
struct td_error *td_header_seal(const char *path);
