#include "print/printed_text.h"

#include "base/times.h"
#include "format/task_state.h"
#include "print/fields_text.h"
#include "read/text/known.h"

#include <inttypes.h>

struct printer {
	struct td_kernel_names *kernel;
	const struct td_stored_event *event;
	const struct td_known_event *known; // NULL if it is to be raw
	const char *pattern; // empty if there is none to follow
	struct td_buf *out;
};

static void put_state(struct td_buf *out, int64_t bits)
{
	struct td_task_states states;
	td_task_states_init(&states, NULL);
	struct td_task_state state = td_task_state_decode(&states, bits, (struct td_bytes){ 0 });
	td_buf_printf(out, "%c%s", state.letter, state.preempted ? "+" : "");
}

static void put_number(const struct printer *printer, const struct td_stored_column *column, uint64_t number)
{
	const struct td_known_field *field = td_known_field_named(printer->known, td_chars_of(column->name));
	enum td_style style = field ? field->style : TD_AS_UNKNOWN;
	struct td_buf *out = printer->out;
	if (strcmp(column->name, "prev_state") == 0)
		put_state(out, (int64_t)number);
	else if (style == TD_AS_HEX && *printer->pattern)
		td_buf_printf(out, "%" PRIx64, number);
	else if (style == TD_AS_HEX || style == TD_AS_RETURN)
		td_buf_printf(out, "0x%" PRIx64, number);
	else if (style == TD_AS_DEVICE)
		td_buf_printf(out, "%" PRIu64 ",%" PRIu64, number >> TD_MINOR_BITS,
			      number & ((1U << TD_MINOR_BITS) - 1));
	else if (style == TD_AS_SECONDS)
		td_buf_printf(out, "%" PRIu64 ".%09" PRIu64, number / TD_NS_PER_SECOND,
			      number % TD_NS_PER_SECOND);
	else if (style == TD_AS_UNSIGNED || (number <= UINT32_MAX && !strchr(column->declared_type, '*')))
		td_buf_printf(out, "%" PRIu64, number); // a small number is likely no address
	else
		td_put_field_value(out, column, td_integer((int64_t)number));
}

static void put_value(const struct printer *printer, size_t index)
{
	const struct td_stored_column *column = &printer->event->type->columns.at[index];
	struct td_value value = printer->event->values[index];
	if (value.type != TD_INTEGER)
		td_put_field_value(printer->out, column, value);
	else if (strstr(column->declared_type, "placeholder"))
		td_put_kernel_address(printer->kernel, value.integer, strcmp(column->name, "ip") != 0,
				      printer->out);
	else
		put_number(printer, column, value.integer);
}

/** The column of the {field} at @brace; negative if the event has no value for it. */
static int column_at(const struct td_stored_event *event, const char *brace)
{
	char name[32];
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(brace + 1, "}"), brace + 1);
	int column = td_stored_column_find(event->type, name);
	return column >= 0 && event->values[column].type != TD_NULL ? column : -1;
}

/* The first pattern is the kernel's own. It will not do if it has a word that was not kept, or padding. */
static const char *usable_pattern(const struct td_stored_event *event, const struct td_known_event *known)
{
	const char *pattern = known ? known->patterns[0] : NULL;
	if (!pattern || strchr(pattern, '~'))
		return "";
	for (const char *at = pattern; (at = strchr(at, '{')); at++)
		if (column_at(event, at) < 0)
			return "";
	return pattern;
}

static bool is_in_pattern(const struct td_stored_event *event, const char *pattern, size_t column)
{
	for (const char *at = pattern; (at = strchr(at, '{')); at++)
		if (column_at(event, at) == (int)column)
			return true;
	return false;
}

static void put_pattern(const struct printer *printer)
{
	for (const char *at = printer->pattern; *at; at++) {
		if (*at == '{') {
			put_value(printer, column_at(printer->event, at));
			at = strchr(at, '}');
		} else if (!strchr("?!*", *at)) {
			td_buf_putc(printer->out, *at);
		}
	}
}

void td_put_as_printed(struct td_kernel_names *kernel, const struct td_stored_event *event, bool raw,
		       struct td_buf *out)
{
	const struct td_known_event *known =
		raw ? NULL : td_known_event_named(td_chars_of(event->type->kernel.name), NULL);
	const struct printer printer = { kernel, event, known, usable_pattern(event, known), out };
	size_t start = out->size;
	put_pattern(&printer);
	for (size_t i = 0; i < event->type->columns.count; i++) {
		const struct td_stored_column *column = &event->type->columns.at[i];
		if (event->values[i].type == TD_NULL || is_in_pattern(event, printer.pattern, i))
			continue;
		if (strcmp(column->name, "text") != 0) // the part that had no names
			td_put_field_name(out, start, column);
		else if (out->size > start)
			td_buf_putc(out, ' ');
		put_value(&printer, i);
	}
}
