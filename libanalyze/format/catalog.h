/* A trace's event types by id. A file describes thousands and uses few, so each is parsed on first use. */
#pragma once

#include "base/vec.h"
#include "format/fields.h"

struct td_catalog_entry {
	struct td_event_type type;
	const struct td_field *pid;
	bool is_parsed;
};

/** All zeros is empty; set abi before the first lookup. */
struct td_catalog {
	struct td_abi abi;
	struct td_stats *stats;
	struct td_arena arena;
	TD_VEC(struct td_catalog_entry *) by_id;
};

/**
 * Add a copy of the text of a format file. *@added, of which only the id and names are ready, is NULL if the
 * text has no name or id, or if the id is taken.
 */
struct td_error *td_catalog_add(struct td_catalog *catalog, const char *system, struct td_bytes text,
				const struct td_event_type **added);
/** Add a copy of a whole @type that has no format. Its id is free, and what it points at lasts. */
struct td_error *td_catalog_put(struct td_catalog *catalog, const struct td_event_type *type,
				const struct td_event_type **added);
/** What td_catalog_get() does the first time. */
struct td_error *td_catalog_parse(struct td_catalog *catalog, uint16_t id);
void td_catalog_free(struct td_catalog *catalog);
/** The architecture that has these events, as uname -m gives it; NULL if they do not tell. */
const char *td_guess_architecture(const struct td_catalog *catalog);

static inline bool td_catalog_describes(const struct td_catalog *catalog, uint16_t id)
{
	return id < catalog->by_id.count && catalog->by_id.at[id] && catalog->by_id.at[id]->type.format;
}

/** NULL before td_catalog_get() has been asked for @id. */
static inline const struct td_catalog_entry *td_catalog_parsed(const struct td_catalog *catalog, uint16_t id)
{
	const struct td_catalog_entry *entry = id < catalog->by_id.count ? catalog->by_id.at[id] : NULL;
	return entry && entry->is_parsed ? entry : NULL;
}

/** An id without a format gets a type with a single field, "data". */
static inline struct td_error *td_catalog_get(struct td_catalog *catalog, uint16_t id,
					      const struct td_catalog_entry **entry)
{
	if (td_unlikely(!td_catalog_parsed(catalog, id)))
		TD_TRY(td_catalog_parse(catalog, id));
	*entry = catalog->by_id.at[id];
	return NULL;
}
