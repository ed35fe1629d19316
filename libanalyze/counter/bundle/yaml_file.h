/* Reading a YAML file whose shape is known. Errors name the line. */
#pragma once

#include "base/arena.h"
#include "base/scope.h"

#include <yaml.h>

enum {
	TD_YAML_LIMIT = 1 << 20, // bytes
	TD_YAML_MAX_ITEMS = 256, // events or columns of one definition
};

/** Set @arena, which gets the texts that are read, and leave the rest zero. */
struct td_yaml {
	struct td_arena *arena;
	yaml_document_t document;
};

/** *@root is a mapping. */
struct td_error *td_yaml_parse(struct td_yaml *yaml, const char *text, size_t size, yaml_node_t **root);
void td_yaml_free(struct td_yaml *yaml);
#define td_drop_yaml td_yaml_free

TD_NEVER_NULL struct td_error *td_yaml_error(const yaml_node_t *node, const char *format, ...)
	TD_PRINTF(2, 3);

/** The value of @key; NULL if it is absent or empty, or if @mapping is none. */
yaml_node_t *td_yaml_member(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key);
/** Require a mapping whose keys are among @keys, which has ", " between them. NULL allows any. */
struct td_error *td_yaml_check_keys(struct td_yaml *yaml, const yaml_node_t *mapping, const char *keys);

/** The items of a list, or the pairs of a mapping. NULL has none, and any other node is a list of one. */
size_t td_yaml_list_size(const yaml_node_t *list);
yaml_node_t *td_yaml_item(struct td_yaml *yaml, yaml_node_t *list, size_t index);
size_t td_yaml_pair_count(const yaml_node_t *mapping);
struct td_error *td_yaml_pair(struct td_yaml *yaml, const yaml_node_t *mapping, size_t index,
			      const char **key, yaml_node_t **value);

/* These leave their result alone if @node is NULL. */
struct td_error *td_yaml_text(struct td_yaml *yaml, const yaml_node_t *node, const char **text);
/** A NULL follows the last. */
struct td_error *td_yaml_texts(struct td_yaml *yaml, yaml_node_t *node, const char *const **texts);
/** Decimal or 0x, and not negative. */
struct td_error *td_yaml_integer(struct td_yaml *yaml, const yaml_node_t *node, int64_t *integer);
struct td_error *td_yaml_flag(struct td_yaml *yaml, const yaml_node_t *node, bool *flag);

struct td_error *td_yaml_optional_text(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key,
				       const char **text);
struct td_error *td_yaml_required_text(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key,
				       const char **text);

/** Set the pointer at @items to an array, in the arena, for the @count things that @node lists. */
struct td_error *td_yaml_allocate(struct td_yaml *yaml, const yaml_node_t *node, size_t count,
				  size_t item_size, void *items);
