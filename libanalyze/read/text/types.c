#include "read/text/types.h"

static const char *const common_fields[] = { TD_FLAGS_FIELD, TD_PREEMPT_COUNT_FIELD };

struct td_error *td_text_types_note(struct td_text_types *types, const struct td_body *body,
				    struct td_text_type **type)
{
	const struct td_string *name =
		TD_NEED(td_strings_add(&types->names, body->name.at, td_chars_size(body->name)));
	uint64_t key = (uint64_t)name->id << 16 | (body->known ? body->known - td_known_events + 1 : 0);
	*type = TD_NEED(td_arena_item(&types->names.arena, &types->by_name, key, sizeof(**type)));
	if ((*type)->count++)
		return NULL;
	if (types->by_id.count == TD_MAX_TEXT_TYPES)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d kinds of event",
				    TD_MAX_TEXT_TYPES);
	**type = (struct td_text_type){ types->by_id.count, name, body->known, .count = 1 };
	return td_vec_push(&types->by_id, *type);
}

static struct td_error *find_column(struct td_text_types *types, struct td_text_type *type,
				    const struct td_printed *value, size_t *index)
{
	if (*index < type->columns.count &&
	    td_chars_equal(td_chars_of_string(type->columns.at[*index].name), value->name))
		return NULL;
	for (*index = 0; *index < type->columns.count; ++*index)
		if (td_chars_equal(td_chars_of_string(type->columns.at[*index].name), value->name))
			return NULL;
	if (type->columns.count == TD_MAX_FIELDS)
		return td_error_new(TD_E_LIMIT, "event %s has more than the limit of %d fields",
				    type->name->text, TD_MAX_FIELDS);
	const struct td_string *name =
		TD_NEED(td_strings_add(&types->names, value->name.at, td_chars_size(value->name)));
	return td_vec_push(&type->columns, (struct td_text_column){ name, value->style });
}

struct td_error *td_text_type_note(struct td_text_types *types, struct td_text_type *type,
				   const struct td_printed *value, size_t *column)
{
	TD_TRY(find_column(types, type, value, column));
	struct td_text_column *noted = &type->columns.at[*column];
	noted->count += !value->is_hidden;
	noted->has_text |= !value->is_number;
	noted->has_unsigned |= value->is_unsigned;
	return NULL;
}

static const char *declared_type_of(const struct td_text_column *column)
{
	static const char *const by_style[] = {
		[TD_AS_FRAMES] = "unsigned long[], placeholders where the text has names",
		[TD_AS_FUNCTION] = "void *, a placeholder where the text has a name",
		[TD_AS_POINTER] = "void *, as printed: the kernel may have hashed it",
		[TD_AS_UNSIGNED] = "u64",
		[TD_AS_HEX] = "unsigned long",
		[TD_AS_SECONDS] = "u64",
		[TD_AS_DEVICE] = "dev_t",
		[TD_AS_SYMBOLIC] = NULL,
	};
	if (column->has_text && column->style != TD_AS_FRAMES)
		return "char[]";
	return by_style[column->style] ?: column->has_unsigned ? "unsigned long" : "long";
}

static struct td_field field_of(const struct td_text_type *type, const struct td_text_column *column,
				size_t slot)
{
	bool is_stack = column->style == TD_AS_FRAMES;
	struct td_field field = {
		.declared_type = declared_type_of(column),
		.offset = TD_SLOTS_START + slot * TD_SLOT_SIZE + 1,
		.size = sizeof(int64_t),
		.big_endian = TD_HOST_IS_BIG_ENDIAN,
		.is_optional = column->count < type->count,
	};
	if (column->has_text) {
		field.class = is_stack ? TD_CLASS_STACK : TD_CLASS_STRING;
		field.place = TD_PLACE_DATA_LOC;
		field.size = sizeof(uint32_t);
	}
	field.element_size = field.value_size = field.class == TD_CLASS_STRING ? 1 : sizeof(int64_t);
	field.is_signed = !strcmp(field.declared_type, "long");
	return field;
}

/* Common fields come first, then a known event's in their binary order, then any others. */
static size_t rank_of(const struct td_text_type *type, const struct td_text_column *column)
{
	for (size_t i = 0; i < td_countof(common_fields); i++)
		if (td_chars_are(td_chars_of_string(column->name), common_fields[i]))
			return i;
	const struct td_known_field *known =
		td_known_field_named(type->known, td_chars_of_string(column->name));
	return td_countof(common_fields) + (known ? known - type->known->fields : TD_KNOWN_FIELDS);
}

static const struct td_field pid_field = {
	"common_pid",
	"int",
	.size = 4,
	.element_size = 4,
	.value_size = 4,
	.is_signed = true,
	.big_endian = TD_HOST_IS_BIG_ENDIAN,
};

/* "high-prec" is high_prec in the binary record. */
static const char *field_name_of(const struct td_text_column *column, struct td_arena *arena)
{
	const char *printed = column->name->text + (column->name->text[0] == '.');
	if (!strpbrk(printed, "-."))
		return printed;
	char *name = td_arena_copy(arena, printed, strlen(printed));
	for (char *at = name; at && (at = strpbrk(at, "-."));)
		*at = '_';
	return name;
}

static struct td_error *settle(struct td_text_type *type, bool keeps_flags, struct td_trace *trace)
{
	struct td_field *fields =
		TD_NEED(td_arena_alloc(&trace->arena, (type->columns.count + 1) * sizeof(*fields)));
	struct td_event_type made = {
		type->id, type->known ? type->known->system : "unknown", type->name->text, NULL, fields, 1, 1,
	};
	fields[0] = pid_field;
	for (size_t rank = keeps_flags ? 0 : td_countof(common_fields);
	     rank <= td_countof(common_fields) + TD_KNOWN_FIELDS; rank++) {
		td_vec_each(column, &type->columns) {
			if (rank_of(type, column) != rank)
				continue;
			fields[made.field_count] = field_of(type, column, column - type->columns.at);
			fields[made.field_count].name = TD_NEED(field_name_of(column, &trace->arena));
			column->field = &fields[made.field_count++];
			made.common_count += rank < td_countof(common_fields);
		}
	}
	// No line has the preemption count without the flags.
	made.flags = made.common_count > 1 ? &fields[1] : NULL;
	made.preempt_count = made.common_count > 2 ? &fields[2] : NULL;
	type->fixed_size = TD_SLOTS_START + type->columns.count * TD_SLOT_SIZE;
	TD_TRY(td_catalog_put(&trace->catalog, &made, &type->settled));
	return td_vec_push(&trace->info.types, (struct td_type_name){ made.id, made.system, made.name });
}

struct td_error *td_text_types_settle(struct td_text_types *types, bool keeps_flags, struct td_trace *trace)
{
	td_vec_each(type, &types->by_id)
		TD_TRY(settle(*type, keeps_flags, trace));
	return NULL;
}

void td_text_types_free(struct td_text_types *types)
{
	td_vec_each(type, &types->by_id)
		td_vec_free(&(*type)->columns);
	td_vec_free(&types->by_id);
	td_map_free(&types->by_name);
	td_strings_free(&types->names);
}
