#include "counter/parse/map_json.h"

#include "base/text.h"
#include "counter/lines.h"
#include "counter/number.h"

#include <errno.h>

enum {
	MAX_KEY_LABELS = 256,
};

/* Gets each number or text of a value, with the path to it: "outer.inner", or "list.0". */
typedef struct td_error *leaf_visitor(void *context, const char *path, json_t *leaf);

static struct td_error *visit_leaves(json_t *value, struct td_buf *path, leaf_visitor *visit, void *context)
{
	TD_TRY(td_buf_check(path));
	if (!json_is_object(value) && !json_is_array(value))
		return visit(context, td_buf_text(path), value);
	size_t size = path->size, index;
	const char *dot = size ? "." : "", *name;
	json_t *member;
	json_object_foreach(value, name, member) {
		td_buf_printf(path, "%s%s", dot, name);
		TD_TRY(visit_leaves(member, path, visit, context));
		td_buf_truncate(path, size);
	}
	json_array_foreach(value, index, member) {
		td_buf_printf(path, "%s%zu", dot, index);
		TD_TRY(visit_leaves(member, path, visit, context));
		td_buf_truncate(path, size);
	}
	return NULL;
}

static struct td_error *add_key_label(void *labels, const char *path, json_t *leaf)
{
	if (json_object_size(labels) >= MAX_KEY_LABELS)
		return td_error_new(TD_E_LIMIT, "a key has more than %d members", MAX_KEY_LABELS);
	if (json_is_real(leaf) && td_number_of(json_real_value(leaf)).type == TD_INTEGER)
		return td_label_add_integer(labels, path, (int64_t)json_real_value(leaf));
	td_scoped(free) char *text = json_is_string(leaf) ? NULL : json_dumps(leaf, JSON_ENCODE_ANY);
	if (!json_is_string(leaf))
		return text ? td_label_add(labels, path, text) : td_error_nomem();
	td_scoped(buf) struct td_buf bytes = { 0 }; // so that an \xNN is not escaped a second time
	td_text_restore(&bytes, json_string_value(leaf), json_string_length(leaf));
	TD_TRY(td_buf_check(&bytes));
	return td_label_add(labels, path, td_buf_text(&bytes));
}

struct td_error *td_map_key_labels(json_t *labels, const char *name, json_t *key)
{
	td_scoped(buf) struct td_buf path = { 0 };
	td_buf_puts(&path, json_is_object(key) ? "" : name);
	return visit_leaves(key, &path, add_key_label, labels);
}

/* Numbers that are too long for JSON come as strings, and so do bpftool's bit fields. */
static struct td_value number_in_text(const char *text)
{
	struct td_value number = td_null();
	char *end;
	if (td_after(text, "0x")) {
		errno = 0;
		uint64_t bits = strtoull(text, &end, 16);
		return *end || errno ? td_null() : td_integer((int64_t)bits);
	}
	const char *digits = text + (*text == '-');
	if (td_is_digits(digits))
		td_number_read(digits, strlen(digits), TD_MARK_UNKNOWN, &number);
	return digits > text ? td_number_subtract(td_null(), number) : number;
}

static struct td_value number_in(const json_t *leaf)
{
	if (json_is_string(leaf))
		return number_in_text(json_string_value(leaf));
	if (json_is_real(leaf))
		return td_real(json_real_value(leaf));
	if (json_is_boolean(leaf))
		return td_integer(json_is_true(leaf));
	return json_is_integer(leaf) ? td_integer(json_integer_value(leaf)) : td_null();
}

struct entry {
	const struct td_map_sink *sink;
	json_t *labels;
};

static struct td_error *add_value_sample(void *context, const char *path, json_t *leaf)
{
	const struct entry *entry = context;
	struct td_metric metric = entry->sink->metric;
	struct td_metric_sample sample = entry->sink->sample;
	td_scoped(json) json_t *labels = json_deep_copy(entry->labels);
	if (*path)
		TD_TRY(td_label_add(labels, entry->sink->member_label, path));
	sample.value = number_in(leaf);
	if (json_is_null(leaf)) {
		sample.status = TD_STATUS_NOT_COUNTED;
	} else if (sample.value.type == TD_NULL || strcmp(metric.type, "info") == 0) {
		metric.type = "info";
		sample.value = td_integer(1);
		TD_TRY(add_key_label(labels, "value", leaf));
	}
	sample.raw = sample.value;
	return td_counts_add(entry->sink->counts, metric, labels, sample);
}

struct td_error *td_map_value_samples(const struct td_map_sink *sink, json_t *labels, json_t *value)
{
	td_scoped(buf) struct td_buf path = { 0 };
	return visit_leaves(value, &path, add_value_sample, &(struct entry){ sink, labels });
}
