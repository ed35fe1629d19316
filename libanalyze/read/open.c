/* Opening and closing a trace. */
#include "read/dat/clock.h"
#include "read/formats.h"
#include "read/source.h"

#include <inttypes.h>

struct td_error *td_trace_open_fd(int fd, const struct td_read_options *options, struct td_trace **trace)
{
	if (options && options->clock_hz > TD_MAX_CLOCK_HZ)
		return td_error_new(TD_E_INVALID, "a clock rate can be %" PRIu64 " Hz at most",
				    TD_MAX_CLOCK_HZ);
	td_scoped(trace) struct td_trace *opened = TD_NEED(calloc(1, sizeof(*opened)));
	opened->fd = fd;
	if (options)
		opened->options = *options;
	opened->catalog.stats = opened->options.stats;
	opened->damage.strict = opened->options.strict;
	pthread_mutex_init(&opened->damage.lock, NULL);
	pthread_mutex_init(&opened->symbols_lock, NULL);
	TD_TRY(td_trace_open_source(opened));
	td_vec_each(name, &opened->info.names)
		TD_TRY(td_map_put(&opened->names, name->pid, name));
	*trace = td_take(opened);
	return NULL;
}

void td_trace_close(struct td_trace *trace)
{
	if (!trace)
		return;
	td_merge_free(trace->merge);
	if (trace->reader)
		trace->free_reader(trace->reader);
	if (trace->source)
		trace->source->ops->close(trace->source);
	td_vec_free(&trace->info.buffers);
	td_vec_free(&trace->info.types);
	td_vec_free(&trace->info.names);
	td_vec_free(&trace->info.tgids);
	td_vec_free(&trace->info.maps);
	td_vec_free(&trace->info.printk);
	td_vec_free(&trace->info.options);
	td_vec_free(&trace->info.worst_latencies);
	td_kallsyms_free(&trace->symbols);
	td_map_free(&trace->names);
	td_catalog_free(&trace->catalog);
	td_arena_free(&trace->arena);
	pthread_mutex_destroy(&trace->damage.lock);
	pthread_mutex_destroy(&trace->symbols_lock);
	free(trace);
}
