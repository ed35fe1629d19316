/* Reading addresses. */
#pragma once

#include "base/scope.h"

/** One more than the value of each hex digit; 0 for any other byte. */
extern const uint8_t td_hex_digits[256];

/** Read the hex digits at *@at, and move past them. False if there are none, or more than 16. */
static inline bool td_hex_read(const char **at, uint64_t *value)
{
	const char *start = *at, *end = start;
	uint64_t number = 0;
	for (unsigned digit; (digit = td_hex_digits[(uint8_t)*end]); end++)
		number = number << 4 | (digit - 1);
	*at = end;
	*value = number;
	return end > start && end - start <= 16;
}

/** A whole word as an address, in any spelling that td_address_parse() lists. */
bool td_hex_parse(const char *text, uint64_t *value);
