#include "base/embedded.h"

#include <string.h>

const char *td_embedded_text(const char *path)
{
	for (const struct td_embedded *file = td_embedded_files; file->path; file++)
		if (strcmp(file->path, path) == 0)
			return file->text;
	return NULL;
}
