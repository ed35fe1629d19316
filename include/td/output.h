/*
 * What all files that the toolkit writes have in common. A file appears whole or not at all, and is no more
 * readable than its inputs. It replaces only an empty file or an earlier output of its own kind.
 */
#ifndef TD_OUTPUT_H
#define TD_OUTPUT_H

#include <td/base.h>

struct td_output_options {
	size_t size;
	bool force; // replace any file but an input
	const char *const *inputs; // files that it was made from, besides the trace; a NULL follows the last
};

/** Remove the files that this process has yet to finish. A signal handler may call it before it exits. */
TD_API void td_output_abandon_all(void);

#endif
