#include "analysis/latency/pair_side.h"

#include "symbol/resolver.h"

#include <inttypes.h>

#define BLANKS " \t"

const char *td_find_unquoted(const char *text, const char *wanted)
{
	char quote = 0;
	for (int depth = 0; *text; text++) {
		if (!quote && !depth && !strncmp(text, wanted, strlen(wanted)))
			return text;
		if (quote && *text == '\\' && depth && text[1])
			text++;
		else if (quote)
			quote = *text == quote ? '\0' : quote;
		else if (*text == '"' || *text == '\'')
			quote = *text;
		else
			depth += (*text == '[') - (*text == ']' && depth);
	}
	return NULL;
}

static size_t trimmed_size(const char *text, size_t size)
{
	while (size && strchr(BLANKS, text[size - 1]))
		size--;
	return size;
}

struct td_error *td_pair_side_parse(const char *text, struct td_pair_side *side)
{
	text += strspn(text, BLANKS);
	size_t size = trimmed_size(text, strlen(text)), head = strcspn(text, "[");
	td_buf_add(&side->words, text, trimmed_size(text, td_min(head, size)));
	TD_TRY(td_buf_check(&side->words));
	if (!side->words.size)
		return td_error_new(TD_E_INVALID, "expected the name of an event at \"%.30s\"", text);
	if (head >= size)
		return NULL;
	if (text[size - 1] != ']')
		return td_error_new(
			TD_E_INVALID,
			"\"%s\" must end with the ] of its condition: write EVENT:FIELD[CONDITION]", text);
	td_scoped(free) char *condition = TD_NEED(strndup(text + head + 1, size - head - 2));
	return td_error_wrap(td_condition_parse(&side->condition, condition), "in [%s]", condition);
}

/* "a:b" is an event and its field, unless a is a system. */
struct td_error *td_pair_side_find(struct td_db *db, struct td_pair_side *side)
{
	side->db = db;
	char *words = side->words.data, *last = strrchr(words, ':');
	bool is_event = !last;
	if (last && last == strchr(words, ':'))
		TD_TRY(td_event_is_described(db, words, &is_event));
	if (last && !is_event) {
		*last = '\0';
		side->key_names = last + 1;
	}
	return td_event_rows_find(db, words, &side->rows);
}

static struct td_error *pick(struct td_pair_side *side, const char *name, td_picked_fields *fields)
{
	struct td_picked_field field;
	TD_TRY(td_event_rows_pick(side->db, &side->rows, name, &field));
	return td_vec_push(fields, field);
}

struct td_error *td_pair_side_bind(struct td_pair_side *side)
{
	while (side->key_names) {
		const char *name = strsep(&side->key_names, ", ");
		if (*name)
			TD_TRY(pick(side, name, &side->keys));
	}
	td_vec_each(term, &side->condition.fields) {
		TD_TRY(pick(side, (*term)->text, &side->operands));
		const struct td_picked_field *field = &side->operands.at[(*term)->slot];
		if ((*term)->as_text ? !field->is_text && !field->may_be_address : !field->is_number)
			return td_error_new(TD_E_INVALID, "the field %s of %s is not %s", (*term)->text,
					    side->words.data, (*term)->as_text ? "text" : "a number");
	}
	return NULL;
}

static struct td_operand operand_number(const void *event, size_t slot)
{
	const struct td_pair_side *side = event;
	const struct td_picked_field *field = &side->operands.at[slot];
	struct td_value value = td_event_rows_value(&side->rows, field);
	if (value.type != TD_INTEGER)
		return (struct td_operand){ 0 };
	return (struct td_operand){ true, field->is_unsigned && value.integer < 0, value.integer };
}

static bool operand_text(const void *event, size_t slot, struct td_buf *text)
{
	const struct td_pair_side *side = event;
	struct td_value value = td_event_rows_value(&side->rows, &side->operands.at[slot]);
	if (value.type == TD_TEXT)
		td_buf_add(text, value.text, value.size);
	if (value.type != TD_INTEGER)
		return value.type == TD_TEXT;
	const struct td_ksym *function = NULL;
	td_error_free(td_resolver_function(side->db->resolver, value.integer, &function));
	if (function)
		td_buf_puts(text, function->name);
	else
		td_buf_printf(text, "0x%" PRIx64, (uint64_t)value.integer);
	return true;
}

/* A comma within a text is written as stored text could, so that different keys stay different. */
static void add_value(struct td_buf *key, struct td_value value)
{
	const unsigned char *bytes = value.blob;
	if (value.type == TD_INTEGER && value.integer < INT32_MIN) { // a kernel address
		td_buf_printf(key, "0x%" PRIx64, (uint64_t)value.integer);
	} else if (value.type == TD_INTEGER) {
		td_buf_printf(key, "%" PRId64, value.integer);
	} else if (value.type == TD_REAL) {
		td_buf_printf(key, "%.17g", value.real);
	} else if (value.type != TD_NULL) {
		for (size_t i = 0; i < value.size; i++) {
			if (value.type == TD_BLOB || bytes[i] == ',')
				td_buf_printf(key, "\\x%02x", bytes[i]);
			else
				td_buf_putc(key, (char)bytes[i]);
		}
	}
}

static struct td_error *settle_on_event(struct td_pair_side *side)
{
	const struct td_subject subject = { operand_number, operand_text, side, &side->scratch };
	while (side->rows.has_event && side->condition.root && !td_term_holds(&subject, side->condition.root))
		TD_TRY(td_event_rows_next(&side->rows));
	td_buf_truncate(&side->key, 0);
	for (size_t i = 0; side->rows.has_event && i < side->keys.count; i++) {
		if (i)
			td_buf_putc(&side->key, ',');
		add_value(&side->key, td_event_rows_value(&side->rows, &side->keys.at[i]));
	}
	return td_buf_check(&side->key) ?: td_buf_check(&side->scratch);
}

struct td_error *td_pair_side_start(struct td_pair_side *side, int64_t buffer_id)
{
	return td_event_rows_start(side->db, buffer_id, &side->rows) ?: settle_on_event(side);
}

struct td_error *td_pair_side_next(struct td_pair_side *side)
{
	return td_event_rows_next(&side->rows) ?: settle_on_event(side);
}

void td_pair_side_free(struct td_pair_side *side)
{
	td_event_rows_free(&side->rows);
	td_condition_free(&side->condition);
	td_vec_free(&side->keys);
	td_vec_free(&side->operands);
	td_buf_free(&side->words);
	td_buf_free(&side->key);
	td_buf_free(&side->scratch);
}
