#include "import/table_names.h"

#include "base/text.h"
#include "model/database/schema.h"

static const struct td_string *add_folded(struct td_strings *set, const char *name)
{
	td_scoped(buf) struct td_buf folded = { 0 };
	td_buf_puts(&folded, name);
	for (size_t i = 0; i < folded.size; i++)
		if (folded.data[i] >= 'A' && folded.data[i] <= 'Z')
			folded.data[i] += 'a' - 'A';
	return folded.failed ? NULL : td_strings_add(set, folded.data, folded.size);
}

struct td_error *td_claim_name(struct td_strings *taken, struct td_buf *name)
{
	size_t stem = name->size, known = taken->by_hash.count;
	for (unsigned suffix = 2;; suffix++) {
		const struct td_string *claim = add_folded(taken, td_buf_text(name));
		if (!claim || name->failed)
			return td_error_nomem();
		if (claim->id == known)
			return NULL;
		td_buf_truncate(name, stem);
		td_buf_printf(name, "_%u", suffix);
	}
}

static struct td_error *assign(struct td_table_names *names, const struct td_type_name *type, bool qualified,
			       const char **table)
{
	td_scoped(buf) struct td_buf raw = { 0 };
	td_buf_printf(&raw, "%s%s%s", qualified ? type->system : "", qualified ? "_" : "", type->name);
	td_scoped(buf) struct td_buf name = { 0 };
	if (td_schema_reserves(td_buf_text(&raw)))
		td_buf_puts(&name, "event_of_");
	td_text_store(&name, raw.data, raw.size);
	TD_TRY(td_buf_check(&raw));
	TD_TRY(td_claim_name(&names->taken, &name));
	char *kept = td_arena_copy(&names->arena, name.data, name.size);
	*table = kept;
	return kept ? td_map_put(&names->by_id, type->id, kept) : td_error_nomem();
}

/* Whether a user defined the event, as a probe or from other events, or may have. */
static struct td_error *is_dynamic(struct td_trace *trace, const struct td_type_name *name, bool *dynamic)
{
	static const char *const systems[] = { "kprobes",     "uprobes",	   "eprobes",
					       "fprobes",     "tracepoints",	   "synthetic",
					       "user_events", "user_events_multi", "unknown" };
	const struct td_event_type *type;
	TD_TRY(td_trace_type(trace, name->id, &type));
	*dynamic = td_type_field(type, "__probe_ip") || td_type_field(type, "__probe_func");
	for (size_t i = 0; i < td_countof(systems); i++)
		*dynamic |= strcmp(name->system, systems[i]) == 0;
	return NULL;
}

/* The types that have one name, ignoring case. */
struct namesakes {
	unsigned count;
	const struct td_type_name *keeper; // the one whose table has the bare name, if any
};

/* The kernel's own tracepoint keeps a shared name; of several, the one that was registered first. */
static struct td_error *contend(struct td_trace *trace, struct namesakes *group,
				const struct td_type_name *type)
{
	bool dynamic = false;
	if (group->count > 1)
		TD_TRY(is_dynamic(trace, type, &dynamic));
	if (!dynamic && !td_schema_reserves(type->name) && (!group->keeper || type->id < group->keeper->id))
		group->keeper = type;
	return NULL;
}

struct td_error *td_table_names_assign(struct td_table_names *names, struct td_trace *trace)
{
	const struct td_trace_info *info = td_trace_info(trace);
	td_scoped(strings) struct td_strings folded = { 0 };
	td_scoped(vec) TD_VEC(struct namesakes) groups = { 0 };
	td_scoped(vec) TD_VEC(struct namesakes *) group_of = { 0 };
	TD_TRY(td_vec_extend(&groups, info->types.count));
	td_vec_each(type, &info->types) {
		const struct td_string *name = TD_NEED(add_folded(&folded, type->name));
		groups.at[name->id].count++;
		TD_TRY(td_vec_push(&group_of, &groups.at[name->id]));
	}
	for (size_t i = 0; i < group_of.count; i++)
		TD_TRY(contend(trace, group_of.at[i], &info->types.at[i]));
	const char *table;
	td_vec_each(group, &groups)
		if (group->keeper)
			TD_TRY(assign(names, group->keeper, false, &table));
	td_vec_each(type, &info->types)
		if (!td_map_get(&names->by_id, type->id))
			TD_TRY(assign(names, type, true, &table));
	return NULL;
}

struct td_error *td_table_names_get(struct td_table_names *names, const struct td_event_type *type,
				    const char **table)
{
	*table = td_map_get(&names->by_id, type->id);
	if (*table)
		return NULL;
	const struct td_type_name name = { type->id, type->system, type->name };
	return assign(names, &name, td_schema_reserves(type->name), table);
}

void td_table_names_free(struct td_table_names *names)
{
	td_strings_free(&names->taken);
	td_arena_free(&names->arena);
	td_map_free(&names->by_id);
}
