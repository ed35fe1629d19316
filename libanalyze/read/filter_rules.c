#include "read/filter_rules.h"

const struct td_field td_filter_comm = { .name = "COMM", .class = TD_CLASS_STRING };
const struct td_field td_filter_cpu = { .name = "CPU", .class = TD_CLASS_NUMBER, .is_signed = true };

struct named_type {
	size_t number;
	const struct td_event_type *type;
};

/* Which types one expression names. */
struct binding {
	const struct td_filter_types *all;
	const struct td_condition *condition;
	TD_VEC(struct named_type) types;
};

static const struct td_field *find_field(const struct td_event_type *type, const char *name)
{
	const struct td_field *field = td_type_field(type, name);
	if (field)
		return field;
	return strcmp(name, td_filter_comm.name) == 0  ? &td_filter_comm
	       : strcmp(name, td_filter_cpu.name) == 0 ? &td_filter_cpu
						       : NULL;
}

/* Such a field compares with text as the name of its function. */
static bool may_be_address(const struct td_field *field)
{
	return field->class == TD_CLASS_NUMBER && field != &td_filter_cpu && !field->is_signed &&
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
	td_vec_each(named, &binding->types) {
		if (!named->type->field_count || usable_field(named->type, term))
			return NULL;
		exists |= find_field(named->type, term->text) != NULL;
	}
	if (exists)
		return td_error_new(TD_E_INVALID, "the field %s is not %s", term->text,
				    term->as_text ? "text" : "a number");
	if (binding->types.count != 1)
		return td_error_new(TD_E_INVALID, "none of these events has a field %s", term->text);
	const struct td_event_type *type = binding->types.at[0].type;
	td_scoped(buf) struct td_buf names = { 0 };
	for (size_t i = 0; i < type->field_count; i++)
		td_buf_printf(&names, "%s, ", type->fields[i].name);
	return td_error_new(TD_E_INVALID, "%s has no field %s; it has %sCOMM and CPU", type->name, term->text,
			    td_buf_text(&names));
}

static struct td_error *add_rule(struct td_filter_rules *rules, const struct td_condition *condition,
				 struct named_type named)
{
	struct td_filter_rule *rule = TD_NEED(td_arena_alloc(
		&rules->arena, sizeof(*rule) + condition->fields.count * sizeof(*rule->fields)));
	TD_TRY(td_vec_extend(&rules->by_type, named.number + 1));
	rule->root = condition->root;
	rule->next = rules->by_type.at[named.number];
	rules->by_type.at[named.number] = rule;
	td_vec_each(term, &condition->fields)
		rule->fields[(*term)->slot] = usable_field(named.type, *term);
	return NULL;
}

/* Mark in @matches, which has an entry for each of @types, those whose system or name fits. */
static struct td_error *match_names(const struct td_filter_types *types, const char *pattern, bool by_system,
				    bool *matches)
{
	td_scoped(buf) struct td_buf whole = { 0 };
	td_buf_printf(&whole, "^%s$", pattern);
	TD_TRY(td_buf_check(&whole));
	regex_t compiled;
	if (regcomp(&compiled, whole.data, REG_ICASE | REG_NOSUB) != 0)
		return td_error_new(TD_E_INVALID, "\"%s\" is not a regular expression", pattern);
	struct td_error *error = NULL;
	const struct td_event_type *type;
	for (size_t i = 0; i < types->count && !(error = types->get(types->context, i, false, &type)); i++)
		matches[i] =
			type && regexec(&compiled, by_system ? type->system : type->name, 0, NULL, 0) == 0;
	regfree(&compiled);
	return error;
}

/* @events is SYSTEM/EVENT, or one pattern for either. */
static struct td_error *add_types(char *events, struct binding *binding)
{
	const struct td_filter_types *all = binding->all;
	size_t count = all->count, before = binding->types.count;
	td_scoped(free) bool *matches = TD_NEED(calloc(2 * count + 1, sizeof(*matches)));
	const char *system = strsep(&events, "/");
	const char *name = events && *events ? events : NULL;
	TD_TRY(match_names(all, system, true, matches));
	TD_TRY(match_names(all, name ?: system, false, matches + count));
	for (size_t i = 0; i < count; i++) {
		if (name ? !matches[i] || !matches[count + i] : !matches[i] && !matches[count + i])
			continue;
		const struct td_event_type *type;
		TD_TRY(all->get(all->context, i, true, &type));
		TD_TRY(td_vec_push(&binding->types, (struct named_type){ i, type }));
	}
	if (binding->types.count > before)
		return NULL;
	return td_error_new(TD_E_INVALID,
			    "the trace has no event or system \"%s%s%s\"; write EVENTS: CONDITION, "
			    "with .* for any characters",
			    system, name ? "/" : "", name ?: "");
}

static struct td_error *bind_expression(struct td_filter_rules *rules, const char *expression,
					struct binding *binding)
{
	td_scoped(buf) struct td_buf list = { 0 };
	for (const char *at = expression; *at && *at != ':'; at++)
		if (*at != ' ' && *at != '\t')
			td_buf_putc(&list, *at);
	td_buf_putc(&list, '\0');
	TD_TRY(td_buf_check(&list));
	for (char *rest = list.data, *events; (events = strsep(&rest, ","));)
		TD_TRY(add_types(events, binding));
	td_vec_each(term, &binding->condition->fields)
		TD_TRY(check_field(binding, *term));
	td_vec_each(type, &binding->types)
		TD_TRY(add_rule(rules, binding->condition, *type));
	return NULL;
}

static struct td_error *add_expression(struct td_filter_rules *rules, const struct td_filter_types *types,
				       const char *expression)
{
	TD_TRY(td_vec_extend(&rules->conditions, rules->conditions.count + 1));
	struct td_condition *condition = &rules->conditions.at[rules->conditions.count - 1];
	const char *colon = strchr(expression, ':');
	if (colon)
		TD_TRY(td_condition_parse(condition, colon + 1));
	struct binding binding = { types, condition };
	struct td_error *error = bind_expression(rules, expression, &binding);
	td_vec_free(&binding.types);
	return error;
}

struct td_error *td_filter_rules_bind(struct td_filter_rules *rules, const struct td_filter_types *types,
				      const char *const *expressions)
{
	for (; *expressions; expressions++)
		TD_TRY(td_error_wrap(add_expression(rules, types, *expressions), "filter '%.200s'",
				     *expressions));
	return NULL;
}

void td_filter_rules_free(struct td_filter_rules *rules)
{
	td_vec_each(condition, &rules->conditions)
		td_condition_free(condition);
	td_vec_free(&rules->conditions);
	td_vec_free(&rules->by_type);
	td_arena_free(&rules->arena);
}
