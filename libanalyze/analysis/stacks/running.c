#include "analysis/stacks/running.h"

#include "model/stacks.h"
#include "symbol/resolver.h"

struct td_error *td_running_code(struct td_db *db, struct td_model *model, int64_t utid, int64_t from,
				 int64_t to, struct td_running_code *code)
{
	*code = (struct td_running_code){ 0 };
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_model_read_thread_samples(&reading, model, utid, from, to));
	td_scoped(strings) struct td_strings keys = { 0 };
	td_scoped(vec) TD_VEC(int64_t) counts = { 0 };
	struct td_error *error = NULL;
	for (struct td_stacked_row row; td_reading_next(&reading, &row, &error);) {
		const struct td_location *location = &(struct td_location){ 0 };
		if (row.addr != TD_UNKNOWN)
			TD_TRY(td_resolver_locate(
				db->resolver, &(struct td_address){ row.addr, row.pid, row.ts }, &location));
		// The resolver keeps one copy of each name.
		const char *identity[] = { location->symbol ?: location->function, location->object };
		const struct td_string *key = TD_NEED(td_strings_add(&keys, identity, sizeof(identity)));
		if (key->id >= counts.count)
			TD_TRY(td_vec_push(&counts, 0));
		code->samples++;
		if (++counts.at[key->id] > code->count)
			*code = (struct td_running_code){ code->samples, counts.at[key->id], identity[0] };
	}
	return error;
}
