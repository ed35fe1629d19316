#include "symbol/field_use.h"

#include "base/scope.h"

#include <string.h>

enum td_field_use td_field_use_of(const char *name)
{
	static const struct {
		const char *name;
		enum td_field_use use;
	} fields[] = {
		{ "ip", TD_USE_INSTRUCTION },
		{ "func", TD_USE_INSTRUCTION },
		{ "function", TD_USE_INSTRUCTION },
		{ "__probe_ip", TD_USE_INSTRUCTION },
		{ "__probe_func", TD_USE_INSTRUCTION },
		{ "call_site", TD_USE_RETURN },
		{ "parent_ip", TD_USE_RETURN },
		{ "__probe_ret_ip", TD_USE_RETURN },
		{ "caller_ip", TD_USE_RETURN },
		{ "ret_ip", TD_USE_RETURN },
		{ "retaddr", TD_USE_RETURN },
		{ "location", TD_USE_RETURN },
		{ "caller_offs", TD_USE_RETURN_OFFSET },
		{ "parent_offs", TD_USE_RETURN_OFFSET },
	};
	for (size_t i = 0; i < td_countof(fields); i++)
		if (!strcmp(name, fields[i].name))
			return fields[i].use;
	return TD_USE_UNKNOWN;
}
