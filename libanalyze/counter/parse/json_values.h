/* The JSON values of a file, one at a time, so that memory does not grow with the number of values. */
#pragma once

#include "counter/parse/parse.h"

struct td_json_visitor {
	/** Gets each object of the file, and each item of a list that stands outside any object. */
	struct td_error *(*visit)(void *context, json_t *value);
	void (*end_list)(void *context); // or NULL
	void *context;
};

/**
 * Lines that start no value are passed over. Bytes that are not UTF-8 become \xNN, and an integer beyond 63
 * bits becomes a string. Errors name the line.
 */
struct td_error *td_json_each(const struct td_counter_file *file, const char *text,
			      const struct td_json_visitor *visitor);
