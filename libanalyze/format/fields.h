/* From the text of a format file to its fields. */
#pragma once

#include "base/arena.h"
#include "base/stats.h"
#include "format/event.h"

/** How the traced kernel lays out numbers. */
struct td_abi {
	unsigned long_size;
	bool big_endian;
	unsigned release; // TD_RELEASE(), or 0 if it is not known
};

#define TD_RELEASE(major, minor) ((major) << 8 | (minor))

/** The TD_RELEASE() of a kernel as uname -r names it; 0 for NULL or any other text. */
static inline unsigned td_release_of(const char *kernel)
{
	char *dot;
	uint8_t major = strtoul(kernel ?: "", &dot, 10);
	return *dot == '.' ? TD_RELEASE(major, (uint8_t)strtoul(dot + 1, NULL, 10)) : 0;
}

/** Fill in all of @type that follows from its system, name and format. What it points at is in @arena. */
struct td_error *td_fields_parse(struct td_event_type *type, struct td_abi abi, struct td_arena *arena,
				 struct td_stats *stats);
/** Set the class, place and widths of @field of @type, from its declaration. */
void td_field_classify(struct td_field *field, const struct td_event_type *type, struct td_abi abi);
