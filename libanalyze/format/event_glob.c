#include "format/event_glob.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

bool td_event_glob_matches(const char *glob, const char *system, const char *name)
{
	const char *colon = strpbrk(glob, ":/");
	if (!colon)
		return fnmatch(glob, name, 0) == 0 || strcmp(glob, system) == 0;
	char system_glob[256];
	snprintf(system_glob, sizeof(system_glob), "%.*s", (int)(colon - glob), glob);
	return fnmatch(system_glob, system, 0) == 0 && fnmatch(colon + 1, name, 0) == 0;
}

struct td_error *td_event_glob_unmatched(const char *glob)
{
	return td_error_new(
		TD_E_INVALID,
		"no event matches '%s': write a name, a system or system:name, with * for any text", glob);
}
