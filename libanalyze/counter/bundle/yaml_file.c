#include "counter/bundle/yaml_file.h"

#include "base/buf.h"

#include <errno.h>
#include <strings.h>

enum {
	MAX_DEPTH = 32,
	MAX_NODES = 20000,
	MAX_ANCHORS = 1000,
};

static struct td_error *not_yaml(const yaml_parser_t *parser)
{
	if (!parser->problem)
		return td_error_nomem();
	return td_error_new(TD_E_CORRUPT, "line %zu: not YAML: %s", parser->problem_mark.line + 1,
			    parser->problem);
}

static struct td_error *over_limit(yaml_mark_t mark, int limit, const char *what)
{
	return td_error_new(TD_E_LIMIT, "line %zu: more than %d %s, the limit for a YAML file", mark.line + 1,
			    limit, what);
}

/* libyaml's time grows with the square of the depth and of the anchors, so those are checked first. */
static struct td_error *check_tokens(yaml_parser_t *parser)
{
	for (int depth = 0, anchors = 0;;) {
		yaml_token_t token;
		if (!yaml_parser_scan(parser, &token))
			return NULL; // loading tells why
		yaml_token_type_t type = token.type;
		yaml_mark_t mark = token.start_mark;
		yaml_token_delete(&token);
		depth += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN ||
			 type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_BLOCK_MAPPING_START_TOKEN;
		depth -= depth && (type == YAML_FLOW_SEQUENCE_END_TOKEN ||
				   type == YAML_FLOW_MAPPING_END_TOKEN || type == YAML_BLOCK_END_TOKEN);
		anchors += type == YAML_ANCHOR_TOKEN || type == YAML_ALIAS_TOKEN ||
			   type == YAML_TAG_DIRECTIVE_TOKEN;
		if (depth > MAX_DEPTH)
			return over_limit(mark, MAX_DEPTH, "levels of nesting");
		if (anchors > MAX_ANCHORS)
			return over_limit(mark, MAX_ANCHORS, "anchors and aliases");
		if (type == YAML_STREAM_END_TOKEN || type == YAML_NO_TOKEN)
			return NULL;
	}
}

/* Measure the document as its readers see it, with every alias written out. */
static struct td_error *check_size(yaml_document_t *document, int index, int depth, size_t *nodes,
				   size_t *bytes)
{
	const yaml_node_t *node = yaml_document_get_node(document, index);
	*bytes += node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0;
	if (depth > 2 * MAX_DEPTH)
		return over_limit(node->start_mark, MAX_DEPTH, "levels of nesting");
	if (++*nodes > MAX_NODES)
		return over_limit(node->start_mark, MAX_NODES, "keys and values");
	if (*bytes > TD_YAML_LIMIT)
		return over_limit(node->start_mark, TD_YAML_LIMIT, "bytes of text");
	if (td_yaml_pair_count(node) > TD_YAML_MAX_ITEMS)
		return over_limit(node->start_mark, TD_YAML_MAX_ITEMS, "items in one mapping");
	for (size_t i = 0; i < td_yaml_pair_count(node); i++) {
		TD_TRY(check_size(document, node->data.mapping.pairs.start[i].key, depth + 1, nodes, bytes));
		TD_TRY(check_size(document, node->data.mapping.pairs.start[i].value, depth + 1, nodes,
				  bytes));
	}
	for (size_t i = 0; node->type == YAML_SEQUENCE_NODE && i < td_yaml_list_size(node); i++)
		TD_TRY(check_size(document, node->data.sequence.items.start[i], depth + 1, nodes, bytes));
	return NULL;
}

/* With no @document, only check the tokens. */
static struct td_error *read_text(const char *text, size_t size, yaml_document_t *document)
{
	yaml_parser_t parser;
	if (!yaml_parser_initialize(&parser))
		return td_error_nomem();
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
	struct td_error *error = NULL;
	if (!document)
		error = check_tokens(&parser);
	else if (!yaml_parser_load(&parser, document))
		error = not_yaml(&parser);
	yaml_parser_delete(&parser);
	return error;
}

struct td_error *td_yaml_parse(struct td_yaml *yaml, const char *text, size_t size, yaml_node_t **root)
{
	TD_TRY(read_text(text, size, NULL) ?: read_text(text, size, &yaml->document));
	*root = yaml_document_get_root_node(&yaml->document);
	if (!*root)
		return td_error_new(TD_E_CORRUPT, "the file is empty");
	size_t nodes = 0, bytes = 0;
	return check_size(&yaml->document, 1, 0, &nodes, &bytes) ?: td_yaml_check_keys(yaml, *root, NULL);
}

void td_yaml_free(struct td_yaml *yaml)
{
	yaml_document_delete(&yaml->document);
}

struct td_error *td_yaml_error(const yaml_node_t *node, const char *format, ...)
{
	td_scoped(buf) struct td_buf message = { 0 };
	va_list args;
	va_start(args, format);
	td_buf_vprintf(&message, format, args);
	va_end(args);
	return td_error_new(TD_E_CORRUPT, "line %zu: %s", node->start_mark.line + 1, td_buf_text(&message));
}

static const char *scalar(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static yaml_node_t *key_at(struct td_yaml *yaml, const yaml_node_t *mapping, size_t index)
{
	return yaml_document_get_node(&yaml->document, mapping->data.mapping.pairs.start[index].key);
}

static yaml_node_t *value_at(struct td_yaml *yaml, const yaml_node_t *mapping, size_t index)
{
	return yaml_document_get_node(&yaml->document, mapping->data.mapping.pairs.start[index].value);
}

size_t td_yaml_pair_count(const yaml_node_t *mapping)
{
	if (!mapping || mapping->type != YAML_MAPPING_NODE)
		return 0;
	return mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start;
}

struct td_error *td_yaml_pair(struct td_yaml *yaml, const yaml_node_t *mapping, size_t index,
			      const char **key, yaml_node_t **value)
{
	*value = value_at(yaml, mapping, index);
	return td_yaml_text(yaml, key_at(yaml, mapping, index), key);
}

yaml_node_t *td_yaml_member(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key)
{
	for (size_t i = 0; i < td_yaml_pair_count(mapping); i++) {
		yaml_node_t *value = value_at(yaml, mapping, i);
		if (strcmp(scalar(key_at(yaml, mapping, i)) ?: "", key) == 0)
			return scalar(value) && !*scalar(value) ? NULL : value;
	}
	return NULL;
}

static bool is_listed(const char *list, const char *word)
{
	for (size_t size; (size = strcspn(list, ",")); list += size + strspn(list + size, ", "))
		if (size == strlen(word) && strncmp(list, word, size) == 0)
			return true;
	return false;
}

struct td_error *td_yaml_check_keys(struct td_yaml *yaml, const yaml_node_t *mapping, const char *keys)
{
	if (mapping->type != YAML_MAPPING_NODE)
		return td_yaml_error(mapping, "expected lines of the form 'key: value'");
	for (size_t i = 0; i < td_yaml_pair_count(mapping); i++) {
		const yaml_node_t *node = key_at(yaml, mapping, i);
		const char *key = scalar(node) ?: "";
		if (keys && !is_listed(keys, key))
			return td_yaml_error(node, "unknown key '%s'; the keys here are %s", key, keys);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcmp(scalar(key_at(yaml, mapping, earlier)) ?: "", key) == 0)
				return td_yaml_error(node, "'%s' is given twice", key);
	}
	return NULL;
}

size_t td_yaml_list_size(const yaml_node_t *list)
{
	if (!list || list->type != YAML_SEQUENCE_NODE)
		return list != NULL;
	return list->data.sequence.items.top - list->data.sequence.items.start;
}

yaml_node_t *td_yaml_item(struct td_yaml *yaml, yaml_node_t *list, size_t index)
{
	if (list->type != YAML_SEQUENCE_NODE)
		return list;
	return yaml_document_get_node(&yaml->document, list->data.sequence.items.start[index]);
}

struct td_error *td_yaml_text(struct td_yaml *yaml, const yaml_node_t *node, const char **text)
{
	if (!node)
		return NULL;
	if (!scalar(node))
		return td_yaml_error(node, "expected a single value");
	*text = td_arena_copy(yaml->arena, scalar(node), node->data.scalar.length);
	return *text ? NULL : td_error_nomem();
}

struct td_error *td_yaml_texts(struct td_yaml *yaml, yaml_node_t *node, const char *const **texts)
{
	size_t count = td_yaml_list_size(node);
	if (!count)
		return NULL;
	const char **list = TD_NEED(td_arena_alloc(yaml->arena, (count + 1) * sizeof(*list)));
	for (size_t i = 0; i < count; i++)
		TD_TRY(td_yaml_text(yaml, td_yaml_item(yaml, node, i), &list[i]));
	*texts = list;
	return NULL;
}

struct td_error *td_yaml_integer(struct td_yaml *yaml, const yaml_node_t *node, int64_t *integer)
{
	const char *text = NULL;
	TD_TRY(td_yaml_text(yaml, node, &text));
	if (!text)
		return NULL;
	char *end;
	errno = 0;
	*integer = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (end == text || *end || errno || *integer < 0)
		return td_yaml_error(node, "'%s' is not a number such as 100 or 0x3c", text);
	return NULL;
}

struct td_error *td_yaml_flag(struct td_yaml *yaml, const yaml_node_t *node, bool *flag)
{
	const char *text = NULL;
	TD_TRY(td_yaml_text(yaml, node, &text));
	if (!text)
		return NULL;
	*flag = strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0;
	if (!*flag && strcasecmp(text, "false") != 0 && strcasecmp(text, "no") != 0)
		return td_yaml_error(node, "'%s' is neither true nor false", text);
	return NULL;
}

struct td_error *td_yaml_optional_text(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key,
				       const char **text)
{
	return td_yaml_text(yaml, td_yaml_member(yaml, mapping, key), text);
}

struct td_error *td_yaml_required_text(struct td_yaml *yaml, const yaml_node_t *mapping, const char *key,
				       const char **text)
{
	const yaml_node_t *node = td_yaml_member(yaml, mapping, key);
	return node ? td_yaml_text(yaml, node, text) : td_yaml_error(mapping, "'%s' is missing", key);
}

struct td_error *td_yaml_allocate(struct td_yaml *yaml, const yaml_node_t *node, size_t count,
				  size_t item_size, void *items)
{
	if (count > TD_YAML_MAX_ITEMS)
		return td_yaml_error(node, "more than %d items", TD_YAML_MAX_ITEMS);
	*(void **)items = td_arena_alloc(yaml->arena, (count + 1) * item_size);
	return *(void **)items ? NULL : td_error_nomem();
}
