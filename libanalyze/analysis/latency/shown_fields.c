#include "analysis/latency/shown_fields.h"

#include "symbol/field_use.h"
#include "symbol/resolver.h"

#include <inttypes.h>

enum {
	MINOR_BITS = 20, // of the kernel's dev_t
};

const char *td_field_own_name(const char *name)
{
	return strncmp(name, "start.", strlen("start.")) ? name : name + strlen("start.");
}

static bool has_bytes(struct td_value value)
{
	return value.type == TD_TEXT || value.type == TD_BLOB;
}

void td_value_pack(struct td_buf *packed, struct td_value value)
{
	struct td_value head = { value.type, has_bytes(value) ? value.size : 0,
				 .integer = has_bytes(value) || value.type == TD_NULL ? 0 : value.integer };
	td_buf_add(packed, &head, sizeof(head));
	if (head.size)
		td_buf_add(packed, value.blob, head.size);
}

static struct td_value unpack(const char **packed)
{
	struct td_value value;
	memcpy(&value, *packed, sizeof(value));
	*packed += sizeof(value);
	if (has_bytes(value))
		value.text = *packed;
	*packed += value.size;
	return value;
}

static struct td_error *put_symbolic(struct td_shown_fields *fields, const char *name, int64_t number,
				     struct td_buf *text)
{
	if (!fields->symbolic)
		TD_TRY(td_sql_prepare(fields->db->sqlite, &fields->symbolic, "SELECT symbolic(?, ?, ?)"));
	TD_TRY(td_sql_bind(fields->symbolic,
			   TD_ROW(td_text(fields->event), td_text(name), td_integer(number))));
	struct td_error *error = NULL;
	if (td_sql_next(fields->symbolic, &error))
		td_buf_puts(text, td_sql_column_text(fields->symbolic, 0));
	sqlite3_reset(fields->symbolic);
	return error;
}

/* Appends nothing for a number that is best shown as it is. Code is shown by function, without the offset. */
static struct td_error *put_name(struct td_shown_fields *fields, size_t index, int64_t number,
				 struct td_buf *text)
{
	const char *name = td_field_own_name(fields->names[index]);
	const struct td_picked_field *field = &fields->picked[index];
	enum td_field_use use = td_field_use_of(name);
	bool is_code = use == TD_USE_INSTRUCTION || use == TD_USE_RETURN;
	const struct td_ksym *function = NULL;
	if (is_code)
		TD_TRY(td_resolver_function(fields->db->resolver, number, &function));
	if (function) {
		td_buf_puts(text, function->name);
		return NULL;
	}
	if (field->is_of_kernel)
		TD_TRY(put_symbolic(fields, name, number, text));
	if (text->size)
		return NULL;
	if (field->is_device)
		td_buf_printf(text, "%" PRId64 ",%" PRId64, number >> MINOR_BITS,
			      number & ((1 << MINOR_BITS) - 1));
	else if (is_code || field->is_pointer || (field->is_unsigned && number < 0))
		td_buf_printf(text, "0x%" PRIx64, (uint64_t)number);
	return NULL;
}

static struct td_error *show(struct td_shown_fields *fields, size_t index, struct td_value *value)
{
	td_scoped(buf) struct td_buf text = { 0 };
	if (value->type == TD_INTEGER && fields->event)
		TD_TRY(put_name(fields, index, value->integer, &text));
	else if (value->type == TD_TEXT)
		td_buf_add(&text, value->text, value->size);
	for (size_t i = 0; value->type == TD_BLOB && i < value->size; i++)
		td_buf_printf(&text, "%02x", ((const unsigned char *)value->blob)[i]);
	TD_TRY(td_buf_check(&text));
	if (!text.size && !has_bytes(*value))
		return NULL;
	const char *kept = td_buf_text(&text);
	TD_TRY(td_keep_text(&fields->texts, &kept));
	*value = td_text(kept);
	return NULL;
}

static struct td_error *add_list(struct td_shown_fields *fields, const char *packed)
{
	struct td_value values[TD_MAX_FIELDS];
	memset(values, 0, sizeof(values));
	for (size_t i = 0; fields->names[i]; i++) {
		values[i] = unpack(&packed);
		TD_TRY(show(fields, i, &values[i]));
	}
	const struct td_string *list = td_strings_add(&fields->shown, values, sizeof(values));
	return list ? td_vec_push(&fields->lists, (const void *)list->text) : td_error_nomem();
}

struct td_error *td_shown_fields_get(struct td_shown_fields *fields, const char *packed, size_t size,
				     const struct td_value **values)
{
	const struct td_string *known = TD_NEED(td_strings_add(&fields->packed, packed, size));
	if (known->id == fields->lists.count)
		TD_TRY(add_list(fields, known->text));
	*values = fields->lists.at[known->id];
	return NULL;
}

void td_shown_fields_free(struct td_shown_fields *fields)
{
	td_strings_free(&fields->packed);
	td_vec_free(&fields->lists);
	td_strings_free(&fields->texts);
	td_strings_free(&fields->shown);
	sqlite3_finalize(fields->symbolic);
}
