#include "read/filter.h"

#include "read/filter_rules.h"
#include "read/message.h"

#include <inttypes.h>

struct td_filter {
	struct td_trace *trace;
	struct td_filter_rules rules; // by type id
	struct td_buf text;
};

struct candidate {
	const struct td_trace *trace;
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
		if (addr.exists && !td_trace_function(candidate->trace, addr.bits, text))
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

struct numbering {
	struct td_trace *trace;
	TD_VEC(struct td_event_type) names; // by id; a name is NULL where the file has no such type
};

static struct td_error *give_type(void *context, size_t id, bool with_fields,
				  const struct td_event_type **type)
{
	struct numbering *numbering = context;
	*type = numbering->names.at[id].name ? &numbering->names.at[id] : NULL;
	return with_fields ? td_trace_type(numbering->trace, id, type) : NULL;
}

static struct td_error *bind_rules(struct td_filter *filter, struct numbering *numbering,
				   const char *const *expressions)
{
	td_vec_each(type, &td_trace_info(filter->trace)->types) {
		TD_TRY(td_vec_extend(&numbering->names, type->id + 1));
		numbering->names.at[type->id] = (struct td_event_type){ type->id, type->system, type->name };
	}
	return td_filter_rules_bind(&filter->rules,
				    &(struct td_filter_types){ numbering->names.count, give_type, numbering },
				    expressions);
}

struct td_error *td_filter_new(struct td_trace *trace, const char *const *expressions,
			       struct td_filter **filter)
{
	td_scoped(filter) struct td_filter *made = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->trace = trace;
	struct numbering numbering = { trace };
	struct td_error *error = bind_rules(made, &numbering, expressions);
	td_vec_free(&numbering.names);
	TD_TRY(error);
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
