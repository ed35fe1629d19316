/* What every other header uses: errors, warnings, values and options structs. */
#ifndef TD_BASE_H
#define TD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TD_API extern "C" __attribute__((visibility("default")))
#else
#define TD_API __attribute__((visibility("default")))
#endif

/** The release of the library, such as "1.0.0". */
TD_API const char *td_version(void);

/** A function that can fail returns NULL, or an error that the caller must free or pass up. */
struct td_error;

enum td_error_code {
	TD_E_NOMEM = 1,
	TD_E_IO,
	TD_E_CORRUPT, // the input is damaged
	TD_E_UNSUPPORTED, // the input is not something that we read
	TD_E_INVALID, // the caller's arguments are wrong
	TD_E_NOT_FOUND,
	TD_E_EXISTS,
	TD_E_SQL,
	TD_E_LIMIT, // the input exceeds a documented limit
	TD_E_CANCELLED,
};

/** An error of the caller's own, to pass up beside the library's. Never NULL. */
TD_API struct td_error *td_error_new(enum td_error_code code, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull, warn_unused_result, cold));
TD_API enum td_error_code td_error_code(const struct td_error *error);
/** The file, the cause and what to do. It may quote a trace, so escape it for where it goes. */
TD_API const char *td_error_message(const struct td_error *error);
/** NULL is fine. */
TD_API void td_error_free(struct td_error *error);

/** How the library talks to its caller while it works. Any member may be NULL. */
struct td_observer {
	void (*warn)(void *context, const char *message);
	/** Called by one thread at a time. Return false to cancel the work with TD_E_CANCELLED. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/**
 * An options struct starts with its own size, so that it can grow, and zero is every member's default:
 *
 *	struct td_import_options options = TD_OPTIONS(td_import_options, .jobs = 2);
 */
#define TD_OPTIONS(type, ...) ((struct type){ .size = sizeof(struct type), __VA_ARGS__ })

enum td_value_type {
	TD_NULL,
	TD_INTEGER,
	TD_REAL,
	TD_TEXT,
	TD_BLOB,
};

/** One cell, of one of SQLite's types. Text and blobs are borrowed, and need not end in NUL. */
struct td_value {
	enum td_value_type type;
	uint32_t size; // bytes of text or blob
	union {
		int64_t integer;
		double real;
		const char *text;
		const void *blob;
	};
};

/** A part of a trace, in the words of the tools' shared options. NULL selects everything. */
struct td_selection {
	const char *from, *to; // "123.456789", "+1.5s" from the start, "-20ms" before the end
	const char *pids, *cpus; // "1,4-7"
	const char *comm; // a glob
	const char *buffer; // an instance's name
};

/** In a selection's comm, these join globs: "a*" TD_OR_COMM "b*" TD_NOT_COMM "bash". Either may come first.
 */
#define TD_OR_COMM "\036"
#define TD_NOT_COMM "\037"
/** In its to, this starts the window's length: TD_AFTER_FROM "20ms". */
#define TD_AFTER_FROM "from+"

#endif
