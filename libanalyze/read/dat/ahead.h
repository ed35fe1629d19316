/*
 * Unpacking a compressed file's chunks on another thread, before the merge needs them. It only saves time: a
 * chunk that is not ready, or is in any way unusual, is unpacked and judged by the merge itself.
 */
#pragma once

#include "read/dat/codec.h"
#include "read/trace.h"

struct td_dat_ahead;

/** Prepare for it, while no thread reads @trace. Does nothing for any other kind of file. */
struct td_error *td_dat_start_ahead(struct td_trace *trace);
/** Unpack as many chunks as there is room for. One thread may do so while another is in the merge. */
struct td_error *td_dat_unpack_ahead(struct td_trace *trace);

/** Copy @chunk of the stream @index to @plain, if it is ready. */
bool td_dat_take_ahead(struct td_dat_ahead *ahead, size_t index, struct td_packed_block chunk, void *plain);
void td_dat_ahead_free(struct td_dat_ahead *ahead);
