#include "read/filter.h"

#include "base/condition.h"
#include "read/message.h"

#include <inttypes.h>

/* Stand-ins for what every record has, though no field holds it. */
static const struct td_field comm_field = { .name = "COMM", .class = TD_CLASS_STRING };
static const struct td_field cpu_field = { .name = "CPU", .class = TD_CLASS_NUMBER };

/* One expression, as it applies to one type. */
struct rule {
	const struct rule *next;
	const struct td_term *root; // NULL keeps every record
	const struct td_field *fields[]; // by slot; NULL where the type lacks one
};

struct td_filter {
	struct td_trace *trace;
	TD_VEC(struct td_condition) conditions;
	TD_VEC(const struct rule *) rules; // by type id
	struct td_arena arena;
	struct td_buf text;
};

struct candidate {
	const struct td_trace *trace;
	const struct td_record *record;
	const struct rule *rule;
};

static struct td_operand field_number(const void *event, size_t slot)
{
	const struct candidate *candidate = event;
	const struct td_field *field = candidate->rule->fields[slot];
	const struct td_record *record = candidate->record;
	if (field == &cpu_field)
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
	if (field == &comm_field) {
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
	const struct rule *rule =
		record->type->id < filter->rules.count ? filter->rules.at[record->type->id] : NULL;
	for (; rule; rule = rule->next) {
		struct candidate candidate = { filter->trace, record, rule };
		struct td_subject subject = { field_number, field_text, &candidate, &filter->text };
		if (!rule->root || td_term_holds(&subject, rule->root))
			return true;
	}
	return false;
}

/* Which types one expression names, and what they have of its fields. */
struct binding {
	const struct td_condition *condition;
	TD_VEC(const struct td_event_type *) types;
};

static const struct td_field *find_field(const struct td_event_type *type, const char *name)
{
	const struct td_field *field = td_type_field(type, name);
	if (field)
		return field;
	return strcmp(name, comm_field.name) == 0  ? &comm_field
	       : strcmp(name, cpu_field.name) == 0 ? &cpu_field
						   : NULL;
}

/* Such a field compares with text as the name of its function. */
static bool may_be_address(const struct td_field *field)
{
	return field->class == TD_CLASS_NUMBER && field != &cpu_field && !field->is_signed &&
	       (strchr(field->declared_type, '*') || strstr(field->declared_type, "long"));
}

static const struct td_field *usable_field(const struct td_event_type *type, const struct td_term *term)
{
	const struct td_field *field = find_field(type, term->text);
	if (field && term->as_text)
		return field->class == TD_CLASS_STRING || may_be_address(field) ? field : NULL;
	return field && field->class == TD_CLASS_NUMBER ? field : NULL;
}

static struct td_error *check_field(const struct binding *binding, const struct td_term *term)
{
	bool exists = false;
	td_vec_each(type, &binding->types) {
		if (usable_field(*type, term))
			return NULL;
		exists |= find_field(*type, term->text) != NULL;
	}
	if (exists)
		return td_error_new(TD_E_INVALID, "the field %s is not %s", term->text,
				    term->as_text ? "text" : "a number");
	if (binding->types.count != 1)
		return td_error_new(TD_E_INVALID, "none of these events has a field %s", term->text);
	const struct td_event_type *type = binding->types.at[0];
	td_scoped(buf) struct td_buf names = { 0 };
	for (size_t i = 0; i < type->field_count; i++)
		td_buf_printf(&names, "%s, ", type->fields[i].name);
	return td_error_new(TD_E_INVALID, "%s has no field %s; it has %sCOMM and CPU", type->name, term->text,
			    td_buf_text(&names));
}

static struct td_error *add_rule(struct td_filter *filter, const struct td_condition *condition,
				 const struct td_event_type *type)
{
	struct rule *rule = td_arena_alloc(&filter->arena,
					   sizeof(*rule) + condition->fields.count * sizeof(*rule->fields));
	if (!rule)
		return td_error_nomem();
	TD_TRY(td_vec_extend(&filter->rules, type->id + 1));
	rule->root = condition->root;
	rule->next = filter->rules.at[type->id];
	filter->rules.at[type->id] = rule;
	td_vec_each(term, &condition->fields)
		rule->fields[(*term)->slot] = usable_field(type, *term);
	return NULL;
}

/* Mark in @matches, which has an entry for each of the trace's types, those whose system or name fits. */
static struct td_error *match_names(const struct td_trace_info *info, const char *pattern, bool by_system,
				    bool *matches)
{
	td_scoped(buf) struct td_buf whole = { 0 };
	td_buf_printf(&whole, "^%s$", pattern);
	TD_TRY(td_buf_check(&whole));
	regex_t compiled;
	if (regcomp(&compiled, whole.data, REG_ICASE | REG_NOSUB) != 0)
		return td_error_new(TD_E_INVALID, "\"%s\" is not a regular expression", pattern);
	for (size_t i = 0; i < info->types.count; i++)
		matches[i] = regexec(&compiled, by_system ? info->types.at[i].system : info->types.at[i].name,
				     0, NULL, 0) == 0;
	regfree(&compiled);
	return NULL;
}

/* @events is SYSTEM/EVENT, or one pattern for either. */
static struct td_error *add_types(struct td_trace *trace, char *events, struct binding *binding)
{
	const struct td_trace_info *info = td_trace_info(trace);
	size_t count = info->types.count, before = binding->types.count;
	td_scoped(free) bool *matches = calloc(2 * count + 1, sizeof(*matches));
	if (!matches)
		return td_error_nomem();
	const char *system = strsep(&events, "/");
	const char *name = events && *events ? events : NULL;
	TD_TRY(match_names(info, system, true, matches));
	TD_TRY(match_names(info, name ?: system, false, matches + count));
	for (size_t i = 0; i < count; i++) {
		if (name ? !matches[i] || !matches[count + i] : !matches[i] && !matches[count + i])
			continue;
		const struct td_event_type *type;
		TD_TRY(td_trace_type(trace, info->types.at[i].id, &type));
		TD_TRY(td_vec_push(&binding->types, type));
	}
	if (binding->types.count > before)
		return NULL;
	return td_error_new(TD_E_INVALID,
			    "the trace has no event or system \"%s%s%s\"; write EVENTS: CONDITION, "
			    "with .* for any characters",
			    system, name ? "/" : "", name ?: "");
}

static struct td_error *bind_expression(struct td_filter *filter, const char *expression,
					struct binding *binding)
{
	td_scoped(buf) struct td_buf list = { 0 };
	for (const char *at = expression; *at && *at != ':'; at++)
		if (*at != ' ' && *at != '\t')
			td_buf_putc(&list, *at);
	td_buf_putc(&list, '\0');
	TD_TRY(td_buf_check(&list));
	for (char *rest = list.data, *events; (events = strsep(&rest, ","));)
		TD_TRY(add_types(filter->trace, events, binding));
	td_vec_each(term, &binding->condition->fields)
		TD_TRY(check_field(binding, *term));
	td_vec_each(type, &binding->types)
		TD_TRY(add_rule(filter, binding->condition, *type));
	return NULL;
}

static struct td_error *add_expression(struct td_filter *filter, const char *expression)
{
	TD_TRY(td_vec_extend(&filter->conditions, filter->conditions.count + 1));
	struct td_condition *condition = &filter->conditions.at[filter->conditions.count - 1];
	const char *colon = strchr(expression, ':');
	if (colon)
		TD_TRY(td_condition_parse(condition, colon + 1));
	struct binding binding = { condition };
	struct td_error *error = bind_expression(filter, expression, &binding);
	td_vec_free(&binding.types);
	return error;
}

struct td_error *td_filter_new(struct td_trace *trace, const char *const *expressions,
			       struct td_filter **filter)
{
	td_scoped(filter) struct td_filter *made = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->trace = trace;
	for (; *expressions; expressions++)
		TD_TRY(td_error_wrap(add_expression(made, *expressions), "filter '%.200s'", *expressions));
	*filter = td_take(made);
	return NULL;
}

void td_filter_free(struct td_filter *filter)
{
	if (!filter)
		return;
	td_vec_each(condition, &filter->conditions)
		td_condition_free(condition);
	td_vec_free(&filter->conditions);
	td_vec_free(&filter->rules);
	td_arena_free(&filter->arena);
	td_buf_free(&filter->text);
	free(filter);
}
