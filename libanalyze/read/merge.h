/* All of a source's streams as one, in time order. read/trace.h has the functions that read it. */
#pragma once

struct td_merge;

/** The stream of the event that was given last. */
const struct td_stream *td_merge_stream(const struct td_merge *merge);
/** NULL is fine. */
void td_merge_free(struct td_merge *merge);
