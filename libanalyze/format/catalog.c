#include "format/catalog.h"

static const struct td_anomaly unusable_format = {
	"formats_skipped",
	"Event formats without a name or an id, or with the id of an earlier one",
};
static const struct td_anomaly unknown_id = {
	"unknown_event_ids",
	"Event ids that the file does not describe; their records are kept as bytes",
};

static const struct td_field whole_record = {
	.name = "data",
	.declared_type = "u8[]",
	.class = TD_CLASS_BYTES,
	.place = TD_PLACE_TAIL,
	.element_size = 1,
	.value_size = 1,
};

/* Where every kernel has it, for records whose format does not say. */
static const struct td_field usual_pid[2] = {
	{ .offset = 4, .size = 4, .element_size = 4, .value_size = 4, .is_signed = true },
	{ .offset = 4, .size = 4, .element_size = 4, .value_size = 4, .is_signed = true, .big_endian = true },
};

static struct td_error *add_entry(struct td_catalog *catalog, struct td_event_type type)
{
	struct td_catalog_entry *entry = TD_NEED(td_arena_alloc(&catalog->arena, sizeof(*entry)));
	TD_TRY(td_vec_extend(&catalog->by_id, type.id + 1));
	entry->type = type;
	catalog->by_id.at[type.id] = entry;
	return NULL;
}

static bool has_id(const struct td_catalog *catalog, size_t id)
{
	return id < catalog->by_id.count && catalog->by_id.at[id];
}

struct td_error *td_catalog_add(struct td_catalog *catalog, const char *system, struct td_bytes text,
				const struct td_event_type **added)
{
	*added = NULL;
	const char *format = TD_NEED(td_arena_copy(&catalog->arena, text.data, text.size));
	const char *name = td_starts_with(format, "name: ") ? format + 6 : "";
	const char *name_end = strchrnul(name, '\n');
	bool has_both = name_end > name && td_starts_with(name_end, "\nID: ");
	unsigned long id = has_both ? strtoul(name_end + 5, NULL, 10) : 0;
	if (!has_both || id > UINT16_MAX || has_id(catalog, id)) {
		td_stats_add(catalog->stats, &unusable_format, 1);
		return NULL;
	}
	name = TD_NEED(td_arena_copy(&catalog->arena, name, name_end - name));
	TD_TRY(add_entry(catalog, (struct td_event_type){ id, system, name, format }));
	*added = &catalog->by_id.at[id]->type;
	return NULL;
}

struct td_error *td_catalog_put(struct td_catalog *catalog, const struct td_event_type *type,
				const struct td_event_type **added)
{
	TD_TRY(add_entry(catalog, *type));
	*added = &catalog->by_id.at[type->id]->type;
	return td_catalog_parse(catalog, type->id);
}

struct td_error *td_catalog_parse(struct td_catalog *catalog, uint16_t id)
{
	if (!has_id(catalog, id)) {
		const char *name = TD_NEED(td_arena_printf(&catalog->arena, "unknown_%u", id));
		TD_TRY(add_entry(catalog, (struct td_event_type){ id, "unknown", name, .is_unknown = true }));
		td_stats_add(catalog->stats, &unknown_id, 1);
	}
	struct td_catalog_entry *entry = catalog->by_id.at[id];
	if (entry->type.format)
		TD_TRY(td_fields_parse(&entry->type, catalog->abi, &catalog->arena, catalog->stats));
	if (!entry->type.field_count) {
		entry->type.fields = &whole_record;
		entry->type.field_count = 1;
	}
	entry->pid = td_type_field(&entry->type, "common_pid") ?: &usual_pid[catalog->abi.big_endian];
	entry->is_parsed = true;
	return NULL;
}

void td_catalog_free(struct td_catalog *catalog)
{
	td_vec_free(&catalog->by_id);
	td_arena_free(&catalog->arena);
}
