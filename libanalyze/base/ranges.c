#include "base/ranges.h"

#include <ctype.h>
#include <string.h>

static bool read_number(const char **at, int64_t *number)
{
	*at += strspn(*at, " ");
	if (!isdigit((unsigned char)**at))
		return false;
	char *end;
	*number = strtoll(*at, &end, 10);
	*at = end + strspn(end, " ");
	return *number <= INT32_MAX;
}

struct td_error *td_ranges_parse(const char *text, const char *what, td_ranges *ranges)
{
	if (!text)
		return NULL;
	struct td_range range;
	for (const char *at = text; read_number(&at, &range.first);) {
		range.last = range.first;
		if (*at == '-') {
			at++;
			if (!read_number(&at, &range.last) || range.last < range.first)
				break;
		}
		TD_TRY(td_vec_push(ranges, range));
		if (!*at)
			return NULL;
		if (*at++ != ',')
			break;
	}
	return td_error_new(TD_E_INVALID, "'%s' is not a list of %s: write it like 1,4-7", text, what);
}
