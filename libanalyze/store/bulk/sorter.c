#include "store/bulk/sorter.h"

#include "base/heap.h"

struct run {
	struct td_spool rows;
	struct td_key key; // of the row that the merge takes next
	struct td_row row;
};

struct td_sorter {
	struct td_scratch *scratch;
	size_t memory;
	td_keyed_rows held;
	struct td_buf bytes;
	TD_VEC(struct run) runs;
};

struct td_error *td_sorter_new(struct td_scratch *scratch, size_t memory, struct td_sorter **sorter)
{
	*sorter = TD_NEED(calloc(1, sizeof(**sorter)));
	**sorter = (struct td_sorter){ .scratch = scratch, .memory = memory };
	return NULL;
}

void td_sorter_free(struct td_sorter *sorter)
{
	if (!sorter)
		return;
	td_vec_each(run, &sorter->runs)
		td_spool_free(&run->rows);
	td_vec_free(&sorter->runs);
	td_vec_free(&sorter->held);
	td_buf_free(&sorter->bytes);
	free(sorter);
}

static struct td_error *emit_held(struct td_sorter *sorter, td_row_fn *emit, void *context)
{
	TD_TRY(td_key_sort(&sorter->held));
	const uint8_t *bytes = (const uint8_t *)sorter->bytes.data;
	td_vec_each(entry, &sorter->held)
		TD_TRY(emit(context, &entry->key, (struct td_row){ bytes + entry->offset, entry->size }));
	sorter->held.count = 0;
	td_buf_truncate(&sorter->bytes, 0);
	return NULL;
}

static struct td_error *add_to_run(void *run, const struct td_key *key, struct td_row row)
{
	return td_spool_add(&((struct run *)run)->rows, key, sizeof(*key), row.bytes, row.size);
}

static struct td_error *write_run(struct td_sorter *sorter)
{
	TD_TRY(td_vec_push(&sorter->runs, (struct run){ .rows.scratch = sorter->scratch }));
	struct run *run = &sorter->runs.at[sorter->runs.count - 1];
	TD_TRY(emit_held(sorter, add_to_run, run));
	return td_spool_put_away(&run->rows);
}

struct td_error *td_sorter_add(struct td_sorter *sorter, const struct td_key *key, struct td_row row)
{
	if (sorter->bytes.size + sorter->held.count * sizeof(struct td_keyed) > sorter->memory)
		TD_TRY(write_run(sorter));
	TD_TRY(td_vec_push(&sorter->held,
			   (struct td_keyed){ *key, .offset = sorter->bytes.size, .size = row.size }));
	struct td_buf *bytes = &sorter->bytes;
	if (bytes->capacity - bytes->size <= row.size && !td_buf_reserve(bytes, row.size))
		return td_error_nomem();
	td_copy_short(bytes->data + bytes->size, row.bytes, row.size);
	bytes->size += row.size;
	return NULL;
}

static struct td_error *advance(struct run *run)
{
	return td_spool_next(&run->rows, &run->key, sizeof(run->key), &run->row.bytes, &run->row.size);
}

static inline bool is_before(const void *context, struct run *const *a, struct run *const *b)
{
	(void)context;
	return td_key_before(&(*a)->key, &(*b)->key);
}

TD_DEFINE_HEAP(runs, struct run *, is_before)

static struct td_error *merge_runs(struct td_sorter *sorter, td_row_fn *emit, void *context)
{
	td_scoped(vec) TD_VEC(struct run *) heap = { 0 };
	td_vec_each(run, &sorter->runs) {
		TD_TRY(advance(run));
		if (run->row.bytes)
			TD_TRY(td_vec_push(&heap, run));
	}
	runs_order(NULL, heap.at, heap.count);
	while (heap.count) {
		struct run *first = heap.at[0];
		TD_TRY(emit(context, &first->key, first->row));
		TD_TRY(advance(first));
		if (first->row.bytes)
			runs_sift(NULL, heap.at, heap.count, 0, first);
		else
			runs_pop(NULL, heap.at, &heap.count);
	}
	return NULL;
}

struct td_error *td_sorter_drain(struct td_sorter *sorter, td_row_fn *emit, void *context)
{
	if (!sorter->runs.count)
		return emit_held(sorter, emit, context);
	TD_TRY(write_run(sorter));
	td_vec_free(&sorter->held);
	td_buf_free(&sorter->bytes);
	return merge_runs(sorter, emit, context);
}
