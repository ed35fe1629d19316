/*
 * bpftool -j map dump: a list of {"key": ..., "value": ...}, or with "values" for each CPU. Both are lists of
 * bytes, and stand again under "formatted" if the map has BTF. Several maps come each with its "elements".
 */
#include "counter/parse/json_values.h"
#include "counter/parse/map_json.h"

#include <ctype.h>

struct parser {
	const struct td_counter_file *file;
	struct td_map_sink sink;
	bool guessed_order, has_entries, has_listing;
};

/* The value of "0x2a", or -1. */
static int byte_at(const json_t *bytes, size_t index)
{
	const char *digits = td_after(json_string_value(json_array_get(bytes, index)) ?: "", "0x");
	if (!digits || !isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]) ||
	    digits[2])
		return -1;
	return (int)strtol(digits, NULL, 16);
}

static bool is_bytes(const json_t *value)
{
	return td_after(json_string_value(json_array_get(value, 0)) ?: "", "0x");
}

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Append the bytes in hex, and give the last eight as an integer. */
static struct td_error *read_bytes(struct parser *parser, const json_t *bytes, struct td_buf *hex,
				   uint64_t *integer)
{
	size_t size = json_array_size(bytes);
	*integer = 0;
	for (size_t i = 0; i < size; i++) {
		if (byte_at(bytes, i) < 0)
			return td_error_new(TD_E_CORRUPT, "byte %zu is not written like \"0x2a\"", i + 1);
		td_buf_printf(hex, "%02x", byte_at(bytes, i));
		*integer =
			*integer << 8 | (uint8_t)byte_at(bytes, parser->file->big_endian ? i : size - 1 - i);
	}
	parser->guessed_order |= !parser->file->big_endian && size > 1;
	return td_buf_check(hex);
}

static struct td_error *label_key(struct parser *parser, json_t *labels, json_t *key)
{
	if (!is_bytes(key))
		return td_map_key_labels(labels, "key", key);
	td_scoped(buf) struct td_buf text = { 0 };
	uint64_t integer;
	TD_TRY(read_bytes(parser, key, &text, &integer));
	if (is_integer_size(json_array_size(key))) {
		td_buf_truncate(&text, 0);
		td_buf_printf(&text, "%llu", (unsigned long long)integer);
	}
	TD_TRY(td_buf_check(&text));
	return td_label_add(labels, "key", text.data);
}

static struct td_error *add_value(struct parser *parser, json_t *labels, json_t *value)
{
	if (!value)
		return td_error_new(TD_E_CORRUPT, "it has no \"value\"");
	if (json_object_size(value) == 1 && json_is_string(json_object_get(value, "error")))
		return td_map_value_samples(&parser->sink, labels, json_null());
	if (!is_bytes(value))
		return td_map_value_samples(&parser->sink, labels, value);
	if (!is_integer_size(json_array_size(value)))
		return td_error_new(
			TD_E_UNSUPPORTED,
			"a value of %zu bytes is ambiguous, as without BTF nothing tells its members; "
			"build the program with -g and dump the map again",
			json_array_size(value));
	td_scoped(buf) struct td_buf hex = { 0 };
	uint64_t bits;
	TD_TRY(read_bytes(parser, value, &hex, &bits));
	td_scoped(json) json_t *integer = json_integer((json_int_t)bits);
	return integer ? td_map_value_samples(&parser->sink, labels, integer) : td_error_nomem();
}

static struct td_error *add_entry(struct parser *parser, json_t *entry)
{
	json_t *raw_key = json_object_get(entry, "key"); // BTF may describe the value alone
	entry = json_object_get(entry, "formatted") ?: entry;
	td_scoped(json) json_t *labels = json_object();
	json_t *key = json_object_get(entry, "key") ?: raw_key, *values = json_object_get(entry, "values"),
	       *one;
	if (key)
		TD_TRY(label_key(parser, labels, key));
	parser->has_entries = true;
	if (!json_is_array(values))
		return add_value(parser, labels, json_object_get(entry, "value"));
	size_t index;
	json_array_foreach(values, index, one) {
		json_t *cpu = json_object_get(one, "cpu");
		if (!json_is_integer(cpu))
			return td_error_new(TD_E_CORRUPT, "value %zu has no \"cpu\"", index + 1);
		td_scoped(json) json_t *on_cpu = json_deep_copy(labels);
		TD_TRY(td_label_add_integer(on_cpu, "cpu", json_integer_value(cpu)));
		TD_TRY(add_value(parser, on_cpu, json_object_get(one, "value")));
	}
	return NULL;
}

/* A row of "bpftool map show" describes a map and has none of its entries. */
static struct td_error *add_listing(struct parser *parser, json_t *map)
{
	static const char *const facts[] = { "id", "type", "bytes_key", "bytes_value", "max_entries" };
	td_scoped(json) json_t *labels = json_object();
	for (size_t i = 0; i < td_countof(facts); i++)
		if (json_object_get(map, facts[i]))
			TD_TRY(td_map_key_labels(labels, facts[i], json_object_get(map, facts[i])));
	parser->has_listing = true;
	struct td_metric metric = { json_string_value(json_object_get(map, "name")) ?: "map", "info" };
	return td_counts_add(parser->sink.counts, metric, labels, td_metric_sample_of(0, td_integer(1)));
}

static struct td_error *add_item(void *parser, json_t *item);

static struct td_error *add_list(struct parser *parser, json_t *list)
{
	size_t index;
	json_t *item;
	json_array_foreach(list, index, item)
		TD_TRY(td_error_wrap(add_item(parser, item), "entry %zu", index + 1));
	return NULL;
}

/* Maps that are dumped together share a name, so each of those is a source of its own. */
static struct td_error *add_named_map(struct parser *parser, json_t *map, json_t *elements)
{
	struct td_counts *counts = parser->sink.counts;
	if (counts->samples.count &&
	    counts->samples.at[counts->samples.count - 1].source == parser->sink.sample.source) {
		TD_TRY(td_counts_add_source(counts, "bpftool", parser->file->name));
		parser->sink.sample.source++;
	}
	const char *outer_name = parser->sink.metric.name;
	parser->sink.metric.name = json_string_value(json_object_get(map, "name")) ?: outer_name;
	struct td_error *error = add_list(parser, elements);
	parser->sink.metric.name = outer_name;
	return error;
}

static struct td_error *add_item(void *parser, json_t *item)
{
	json_t *elements = json_object_get(item, "elements");
	if (json_is_array(elements))
		return add_named_map(parser, item, elements);
	if (json_object_get(item, "bytes_key"))
		return add_listing(parser, item);
	const char *failure = json_string_value(json_object_get(item, "error"));
	if (failure)
		return td_error_new(TD_E_CORRUPT, "bpftool failed here: %s", failure);
	return add_entry(parser, item);
}

/* Dumps that were appended to one file are readings of one map. */
static void end_dump(void *context)
{
	struct parser *parser = context;
	parser->sink.sample.reading++;
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	// A dump of one map does not name it, so the file does.
	const char *base = basename(file->name);
	td_scoped(free) char *stem = TD_NEED(strndup(base, strcspn(base, ".")));
	struct td_metric metric = { *stem && strcmp(stem, "-") != 0 ? stem : "map", "gauge" };
	struct parser parser = { file, { counts, metric, td_metric_sample_of(0, td_null()), "field" } };
	TD_TRY(td_counts_add_source(counts, "bpftool", file->name));
	TD_TRY(td_json_each(file, text, &(struct td_json_visitor){ add_item, end_dump, &parser }));
	if (parser.has_listing && !parser.has_entries)
		td_warn(file->observer,
			"this only lists maps; for their counts, import \"bpftool -j map dump\"");
	if (parser.guessed_order)
		counts->sources.at[0].note =
			"The map had no BTF: its bytes were read as little-endian integers.";
	return NULL;
}

static bool recognise(const char *text)
{
	const char *list = *td_skip_white(text) == '[' ? text : strstr(text, "\n[");
	const char *first = list ? td_skip_white(td_skip_white(list) + 1) : td_skip_white(text);
	if (*first != '{')
		return false;
	return strstr(first, "\"bytes_key\"") || strstr(first, "\"elements\"") ||
	       strstr(first, "\"formatted\"") || (strstr(first, "\"key\"") && strstr(first, "\"value\""));
}

const struct td_counter_format td_bpftool_format = { true, recognise, parse };
