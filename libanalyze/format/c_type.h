/* What the name of a kernel C type tells about its values. */
#pragma once

#include <stdbool.h>

struct td_c_type {
	unsigned size; // 0 if the name does not tell
	bool is_signed;
	bool is_text; // plain char
	bool is_struct; // or union, or a typedef of one
	bool is_cpumask;
};

/** The type of one element of @declared, such as "__data_loc const u32[]". */
struct td_c_type td_c_type_named(const char *declared, unsigned long_size);
