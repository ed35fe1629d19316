#include "record/btf_json.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

/* The kernel has checked the BTF by now, so types nest only so deep; offsets are checked here again. */
struct field {
	uint32_t type_id;
	uint64_t offset; // in bits
	uint32_t width; // of a bit field; else 0
};

struct data {
	const struct btf *btf;
	const uint8_t *bytes;
	size_t size;
};

static struct td_error *convert(const struct data *data, struct field field, json_t **value);

static const struct btf_type *resolve(const struct btf *btf, uint32_t type_id)
{
	int resolved = btf__resolve_type(btf, type_id);
	return resolved < 0 ? NULL : btf__type_by_id(btf, resolved);
}

static uint64_t read_bits(const uint8_t *bytes, uint64_t offset, uint32_t width)
{
	const bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	uint64_t bits = 0;
	for (uint32_t i = 0; i < width; i++) {
		uint64_t at = offset + (big ? i : width - 1 - i);
		bits = bits << 1 | (bytes[at / CHAR_BIT] >> (big ? 7 - at % CHAR_BIT : at % CHAR_BIT) & 1);
	}
	return bits;
}

static json_t *integer_of(const struct data *data, struct field field, size_t size, bool is_signed)
{
	uint32_t width = field.width ?: size * CHAR_BIT;
	uint64_t bits = read_bits(data->bytes, field.offset, width);
	if (is_signed && width < 64 && bits >> (width - 1))
		bits |= ~UINT64_C(0) << width;
	return is_signed || bits <= INT64_MAX ? json_integer((json_int_t)bits)
					      : json_sprintf("%" PRIu64, bits);
}

static json_t *text_of(const struct data *data, struct field field, size_t size)
{
	const char *text = (const char *)data->bytes + field.offset / CHAR_BIT;
	td_scoped(buf) struct td_buf stored = { 0 };
	td_text_store(&stored, text, strnlen(text, size));
	return stored.failed ? NULL : json_string(td_buf_text(&stored));
}

static struct td_error *convert_array(const struct data *data, struct field field,
				      const struct btf_array *array, json_t **value)
{
	const struct btf_type *element = resolve(data->btf, array->type);
	if (element && strcmp(btf__name_by_offset(data->btf, element->name_off), "char") == 0) {
		*value = text_of(data, field, array->nelems);
		return NULL;
	}
	*value = json_array();
	uint64_t stride = btf__resolve_size(data->btf, array->type) * CHAR_BIT;
	for (uint32_t i = 0; i < array->nelems; i++) {
		td_scoped(json) json_t *item = NULL;
		TD_TRY(convert(data, (struct field){ array->type, field.offset + i * stride }, &item));
		if (json_array_append(*value, item) != 0)
			return td_error_nomem();
	}
	return NULL;
}

static struct td_error *convert_struct(const struct data *data, struct field field,
				       const struct btf_type *type, json_t **value)
{
	*value = json_object();
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(data->btf, member->name_off);
		struct field inner = { member->type, field.offset + btf_member_bit_offset(type, i),
				       btf_member_bitfield_size(type, i) };
		td_scoped(json) json_t *item = NULL;
		TD_TRY(convert(data, inner, &item));
		if (*name ? json_object_set(*value, name, item)
			  : json_is_object(item) && json_object_update(*value, item))
			return td_error_nomem();
	}
	return NULL;
}

/* *@value may be left partly made after an error. */
static struct td_error *convert(const struct data *data, struct field field, json_t **value)
{
	const struct btf_type *type = resolve(data->btf, field.type_id);
	int64_t size = btf__resolve_size(data->btf, field.type_id);
	// Where its struct has no kind flag, a bit field's type gives its place and width.
	if (type && btf_is_int(type) && !field.width && btf_int_bits(type) < size * CHAR_BIT) {
		field.offset += btf_int_offset(type);
		field.width = btf_int_bits(type);
	}
	if (!type || size < 0 ||
	    field.offset + (field.width ?: (uint64_t)size * CHAR_BIT) > data->size * CHAR_BIT)
		return td_error_new(TD_E_CORRUPT, "its BTF does not fit its entries");
	if (btf_is_array(type))
		TD_TRY(convert_array(data, field, btf_array(type), value));
	else if (btf_is_composite(type))
		TD_TRY(convert_struct(data, field, type, value));
	else if (size && size <= 8 && !btf_is_float(type))
		*value = integer_of(data, field, size,
				    btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED
						     : btf_kflag(type));
	else
		return td_error_new(TD_E_UNSUPPORTED,
				    "it has a member of type %s; use integers of up to 64 bits, and text",
				    btf__name_by_offset(data->btf, type->name_off));
	return *value ? NULL : td_error_nomem();
}

struct td_error *td_btf_json(const struct btf *btf, uint32_t type_id, const void *bytes, size_t size,
			     json_t **value)
{
	td_scoped(json) json_t *made = NULL;
	TD_TRY(convert(&(struct data){ btf, bytes, size }, (struct field){ type_id }, &made));
	*value = td_take(made);
	return NULL;
}
