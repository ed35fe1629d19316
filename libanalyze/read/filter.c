#include "read/filter.h"

#include "read/filter_rules.h"
#include "read/source.h"

#include <inttypes.h>

struct td_filter {
	struct td_trace *trace;
	struct td_filter_rules rules; // by type id
	struct td_buf text;
};

struct candidate {
	struct td_trace *trace;
	const struct td_record *record;
	const struct td_filter_rule *rule;
};

static struct td_operand field_number(const void *event, size_t slot)
{
	const struct candidate *candidate = event;
	const struct td_field *field = candidate->rule->fields[slot];
	const struct td_record *record = candidate->record;
	if (field == &td_filter_cpu)
		return (struct td_operand){ .exists = true, .bits = record->cpu };
	if (!td_field_bytes(field, record).data || !td_field_has_number(field, record))
		return (struct td_operand){ 0 };
	return (struct td_operand){ true, !field->is_signed && field->value_size == 8,
				    td_field_number(field, record, 0) };
}

static bool field_text(const void *event, size_t slot, struct td_buf *text)
{
	const struct candidate *candidate = event;
	const struct td_field *field = candidate->rule->fields[slot];
	if (field == &td_filter_comm) {
		td_buf_puts(text, td_trace_saved_name(candidate->trace, candidate->record->pid));
		return true;
	}
	if (field && field->class == TD_CLASS_NUMBER) {
		struct td_operand addr = field_number(event, slot);
		if (addr.exists && !td_trace_function(candidate->trace, addr.bits, false, text))
			td_buf_printf(text, "0x%" PRIx64, addr.bits);
		return addr.exists;
	}
	struct td_bytes string = td_field_string(field, candidate->record);
	if (string.data)
		td_buf_add(text, string.data, string.size);
	return string.data != NULL;
}

bool td_filter_keeps(struct td_filter *filter, const struct td_record *record)
{
	if (!record->type)
		return true;
	for (const struct td_filter_rule *rule = td_filter_rules_of(&filter->rules, record->type->id); rule;
	     rule = rule->next) {
		struct candidate candidate = { filter->trace, record, rule };
		struct td_subject subject = { field_number, field_text, &candidate, &filter->text };
		if (!rule->root || td_term_holds(&subject, rule->root))
			return true;
	}
	return false;
}

/* Types are numbered by their ids. Only those that the file describes can be named. */
static struct td_error *give_type(void *context, size_t id, bool with_fields,
				  const struct td_event_type **type)
{
	struct td_trace *trace = context;
	const struct td_catalog_entry *entry = trace->catalog.by_id.at[id];
	*type = entry && !entry->type.is_unknown ? &entry->type : NULL;
	return with_fields ? td_trace_type(trace, id, type) : NULL;
}

struct td_error *td_filter_new(struct td_trace *trace, const char *const *expressions,
			       struct td_filter **filter)
{
	td_scoped(filter) struct td_filter *made = TD_NEED(calloc(1, sizeof(*made)));
	made->trace = trace;
	const struct td_filter_types types = { trace->catalog.by_id.count, give_type, trace };
	TD_TRY(td_filter_rules_bind(&made->rules, &types, expressions));
	*filter = td_take(made);
	return NULL;
}

void td_filter_free(struct td_filter *filter)
{
	if (!filter)
		return;
	td_filter_rules_free(&filter->rules);
	td_buf_free(&filter->text);
	free(filter);
}
