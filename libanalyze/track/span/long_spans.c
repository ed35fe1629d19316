#include "track/span/long_spans.h"

#include "base/file.h"
#include "base/times.h"

enum {
	SORT_MEMORY = 1 << 20,
	SCALES = 16, // of the longest time that 63 bits hold
};

/* What the key of kind and scale, ts and id leaves out. */
struct rest {
	int64_t end;
	uint32_t utid, cpu;
};

struct td_error *td_long_spans_add(struct td_long_span_list *list, const struct td_open_span *span,
				   int64_t end)
{
	if (!list->sorter) {
		td_scratch_init(&list->scratch, td_temporary_folder());
		TD_TRY(td_sorter_new(&list->scratch, SORT_MEMORY, &list->sorter));
	}
	int64_t group = (int64_t)span->kind * SCALES + td_long_span_scale(td_time_sub(end, span->ts));
	struct rest rest = { end, span->utid, span->cpu };
	return td_sorter_add(list->sorter, &(struct td_key){ { group, span->ts, span->id } },
			     (struct td_row){ (const uint8_t *)&rest, sizeof(rest) });
}

static struct td_error *append(void *sink, const struct td_key *key, struct td_row row)
{
	struct rest rest;
	memcpy(&rest, row.bytes, sizeof(rest));
	return td_sink_append(sink, TD_ROW(td_span_kinds[key->part[0] / SCALES].name,
					   td_integer(key->part[0] % SCALES), td_integer(key->part[1]),
					   td_integer(key->part[2]), td_integer(rest.end),
					   td_id_value(rest.utid), td_integer(rest.cpu)));
}

struct td_error *td_long_spans_write(struct td_long_span_list *list, struct td_loader *loader)
{
	struct td_sink *sink;
	TD_TRY(td_loader_sink(loader, "td_long_span", &sink));
	struct td_error *error = list->sorter ? td_sorter_drain(list->sorter, append, sink) : NULL;
	td_long_spans_free(list);
	return error;
}

void td_long_spans_free(struct td_long_span_list *list)
{
	if (list->sorter)
		td_scratch_free(&list->scratch);
	td_sorter_free(td_take(list->sorter));
}
