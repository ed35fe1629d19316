#include "show/event_filter.h"

#include "base/text.h"
#include "format/c_type.h"
#include "model/database/selection.h"
#include "read/filter_rules.h"
#include "symbol/resolver.h"

#include <fnmatch.h>
#include <inttypes.h>

/* A type's fields are these, and then one for each of its columns. */
enum {
	COMMON_PID,
	COMMON_FLAGS,
	COMMON_PREEMPT_COUNT,
	COMMON_COUNT,
};

struct td_event_filter {
	TD_VEC(struct td_event_type) types; // the stored ones, and then those that have no events
	struct td_filter_rules rules;
	struct td_arena arena;
	struct td_buf text;
};

static struct td_field field_of(const struct td_stored_type *type, const struct td_stored_column *column)
{
	bool is_number = column->encoding == TD_STORED_INT || column->encoding == TD_STORED_UINT;
	bool is_text = column->encoding == TD_STORED_STRING || column->encoding == TD_STORED_MESSAGE;
	bool is_function = !type->kernel.format && strstr(column->declared_type, "placeholder");
	return (struct td_field){ column->name, is_function ? "void *" : column->declared_type,
				  .class = is_number ? TD_CLASS_NUMBER
					   : is_text ? TD_CLASS_STRING
						     : TD_CLASS_BYTES,
				  .is_signed = column->encoding == TD_STORED_INT };
}

static struct td_error *add_type(struct td_event_filter *filter, const struct td_stored_type *type)
{
	static const char *const common[] = { "common_pid", "common_flags", "common_preempt_count" };
	size_t count = COMMON_COUNT + type->columns.count;
	struct td_field *fields = TD_NEED(td_arena_alloc(&filter->arena, count * sizeof(*fields)));
	for (size_t i = 0; i < count; i++)
		fields[i] = i < COMMON_COUNT ? (struct td_field){ common[i], "int", .class = TD_CLASS_NUMBER,
								  .is_signed = true }
					     : field_of(type, &type->columns.at[i - COMMON_COUNT]);
	return td_vec_push(&filter->types, (struct td_event_type){ .system = type->kernel.system,
								   .name = type->kernel.name,
								   .fields = fields,
								   .field_count = count });
}

static struct td_error *give_type(void *context, size_t number, bool with_fields,
				  const struct td_event_type **type)
{
	(void)with_fields;
	*type = &((struct td_event_filter *)context)->types.at[number];
	return NULL;
}

struct td_error *td_event_filter_new(struct td_stored_types *const *types, size_t count,
				     const char *const *expressions, struct td_event_filter **filter)
{
	struct td_event_filter *made = *filter = TD_NEED(calloc(1, sizeof(*made)));
	for (size_t i = 0; i < count; i++)
		td_vec_each(type, &types[i]->all)
			TD_TRY(add_type(made, type));
	for (size_t i = 0; i < count; i++) {
		td_scoped(vec) td_unused_types unused = { 0 };
		TD_TRY(td_unused_types_read(types[i]->model, &unused));
		td_vec_each(type, &unused)
			TD_TRY(td_vec_push(&made->types, (struct td_event_type){ .system = type->system,
										 .name = type->name }));
	}
	TD_TRY(td_filter_rules_bind(
		&made->rules, &(struct td_filter_types){ made->types.count, give_type, made }, expressions));
	for (size_t i = 0, number = 0; i < count; i++)
		td_vec_each(type, &types[i]->all)
			type->selected &= td_filter_rules_of(&made->rules, number++) != NULL;
	return NULL;
}

struct candidate {
	const struct td_stored_event *event;
	const struct td_event_type *type;
	const struct td_filter_rule *rule;
	struct td_resolver *resolver;
};

static struct td_value value_in(const struct candidate *candidate, size_t slot)
{
	const struct td_stored_event *event = candidate->event;
	const struct td_field *field = candidate->rule->fields[slot];
	if (!field)
		return td_null();
	if (field == &td_filter_comm || field == &td_filter_cpu)
		return field == &td_filter_comm ? td_text(event->comm) : td_integer(event->cpu);
	size_t index = field - candidate->type->fields;
	const int64_t common[] = { event->pid, event->flags, event->preempt_count };
	return index < COMMON_COUNT ? td_integer(common[index]) : event->values[index - COMMON_COUNT];
}

static struct td_operand number_in(const void *event, size_t slot)
{
	const struct candidate *candidate = event;
	struct td_value value = value_in(candidate, slot);
	if (value.type != TD_INTEGER)
		return (struct td_operand){ 0 };
	return (struct td_operand){ true, value.integer < 0 && !candidate->rule->fields[slot]->is_signed,
				    value.integer };
}

static bool text_in(const void *event, size_t slot, struct td_buf *text)
{
	const struct candidate *candidate = event;
	struct td_value value = value_in(candidate, slot);
	if (value.type == TD_TEXT)
		td_text_restore(text, value.text, value.size);
	if (value.type != TD_INTEGER)
		return value.type == TD_TEXT;
	const struct td_ksym *function = NULL;
	td_error_free(td_resolver_function(candidate->resolver, value.integer, &function));
	if (function)
		td_buf_puts(text, function->name);
	else
		td_buf_printf(text, "0x%" PRIx64, (uint64_t)value.integer);
	return true;
}

bool td_event_filter_keeps(struct td_event_filter *filter, size_t type_number,
			   const struct td_stored_event *event, struct td_resolver *resolver)
{
	struct candidate candidate = { event, &filter->types.at[type_number], .resolver = resolver };
	const struct td_subject subject = { number_in, text_in, &candidate, &filter->text };
	for (candidate.rule = td_filter_rules_of(&filter->rules, type_number); candidate.rule;
	     candidate.rule = candidate.rule->next)
		if (!candidate.rule->root || td_term_holds(&subject, candidate.rule->root))
			return true;
	return false;
}

void td_event_filter_free(struct td_event_filter *filter)
{
	if (!filter)
		return;
	td_filter_rules_free(&filter->rules);
	td_vec_free(&filter->types);
	td_arena_free(&filter->arena);
	td_buf_free(&filter->text);
	free(filter);
}

/* A narrow "pid" or "tid" is something else, such as a USB product or a Wi-Fi queue. */
static bool names_a_thread(const struct td_stored_types *types, const struct td_stored_column *column)
{
	unsigned size = td_c_type_named(column->declared_type, types->abi.long_size).size;
	if ((column->encoding != TD_STORED_INT && column->encoding != TD_STORED_UINT) || size == 1 ||
	    size == 2)
		return false;
	return fnmatch("?(*_)@(pid|tid)", column->name, FNM_EXTMATCH) == 0 ||
	       (strstr(column->declared_type, "pid_t") && !strstr(column->name, "gid"));
}

struct td_error *td_select_involving(struct td_stored_types *types, const char *pids)
{
	td_scoped(scope) struct td_scope threads = { 0 };
	TD_TRY(td_ranges_parse(pids, "pids", &threads.pids));
	td_vec_each(type, &types->all) {
		td_scoped(buf) struct td_buf condition = { 0 };
		td_scoped(buf) struct td_buf name = { 0 };
		td_buf_putc(&condition, '1');
		td_scope_where(&threads, &(struct td_scope_columns){ .pid = "common_pid" }, &condition);
		td_vec_each(column, &type->columns) {
			if (!names_a_thread(types, column))
				continue;
			td_buf_truncate(&name, 0);
			td_sql_append(&name, "\"%w\"", column->column_name);
			td_buf_puts(&condition, " OR 1");
			td_scope_where(&threads, &(struct td_scope_columns){ .pid = td_buf_text(&name) },
				       &condition);
		}
		TD_TRY(td_buf_check(&condition) ?: td_buf_check(&name));
		type->condition = TD_NEED(td_arena_copy(&types->arena, condition.data, condition.size));
	}
	return NULL;
}
