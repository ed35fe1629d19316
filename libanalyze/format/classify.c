/*
 * Deciding what a field holds, from its declaration and from how the print format shows it. libtraceevent's
 * own guesses (strings, element sizes) are not reliable.
 */
#include "format/c_text.h"
#include "format/c_type.h"
#include "format/fields.h"

#include <ctype.h>

/* From @start up to, and without, @end. */
struct slice {
	const char *start, *end;
};

static bool starts_with_name(const char *at, const char *name)
{
	size_t size = strlen(name);
	return strncmp(at, name, size) == 0 && !isalnum((unsigned char)at[size]) && at[size] != '_';
}

static bool has_after(struct slice text, const char *prefix, const char *name)
{
	size_t size = strlen(prefix);
	for (const char *at = text.start; (at = memmem(at, text.end - at, prefix, size));)
		if (starts_with_name(at += size, name))
			return true;
	return false;
}

/* Whether the print format has @call directly followed by the field's @name. */
static bool is_printed_by(const char *format, const char *name, const char *call)
{
	return has_after((struct slice){ format, strchr(format, '\0') }, call, name);
}

/* The argument that follows @previous and its comma; an empty one after the last. */
static struct slice next_argument(struct slice previous)
{
	const char *start = previous.end + (*previous.end == ',');
	return (struct slice){ start, td_c_argument_end(start) };
}

static bool uses_field(struct slice argument, const char *name)
{
	return has_after(argument, "REC->", name) || has_after(argument, "_array(", name) ||
	       has_after(argument, "_str(", name);
}

static bool shows_bytes(const char *conversion, struct slice argument)
{
	if (*conversion == 'p')
		return conversion[1] && strchr("MmIiUh", conversion[1]);
	return has_after(argument, "__print_", "hex") || has_after(argument, "__print_", "hex_str") ||
	       has_after(argument, "__print_", "hex_dump") || has_after(argument, "__print_", "array");
}

/* Whether it shows the array @name as hex, a MAC or IP address or a UUID, and never as a string. */
static bool is_printed_as_bytes(const char *format, const char *name)
{
	const char *at = strstr(format, "\nprint fmt: \"");
	if (!at)
		return false;
	at = strchr(at, '"');
	const struct slice text = next_argument((struct slice){ .end = at });
	struct slice argument = text;
	bool as_bytes = false;
	while ((at = memchr(at, '%', text.end - at))) {
		for (at++; *at && strchr("-+ #0123456789.*hlLzZt", *at); at++)
			if (*at == '*')
				argument = next_argument(argument);
		if (at >= text.end)
			break;
		const char *conversion = at++;
		if (*conversion == '%')
			continue;
		argument = next_argument(argument);
		if (!uses_field(argument, name))
			continue;
		if (shows_bytes(conversion, argument))
			as_bytes = true;
		else if (*conversion == 's')
			return false;
	}
	return as_bytes;
}

static bool is_integer_width(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool is_event(const struct td_event_type *type, const char *name)
{
	return strcmp(type->system, "ftrace") == 0 && strcmp(type->name, name) == 0;
}

static enum td_field_place place_of(const struct td_field *field)
{
	// An array of locators, as a kprobe's string array is, stays raw.
	bool one_locator = field->size > 1 && is_integer_width(field->size) &&
			   strchr(field->declared_type, '[') == strrchr(field->declared_type, '[');
	if (one_locator && strstr(field->declared_type, "__data_loc"))
		return TD_PLACE_DATA_LOC;
	if (one_locator && strstr(field->declared_type, "__rel_loc"))
		return TD_PLACE_REL_LOC;
	return field->size ? TD_PLACE_FIXED : TD_PLACE_TAIL;
}

/* For a fixed array of a type that we do not know, a plain length tells the width. 0 if nothing does. */
static unsigned width_from_length(const struct td_field *field)
{
	const char *bracket = strchr(field->declared_type, '[');
	if (!bracket || field->place != TD_PLACE_FIXED)
		return 0;
	char *end;
	unsigned long length = strtoul(bracket + 1, &end, 10);
	if (!length || strcmp(end, "]") != 0 || field->size % length)
		return 0;
	return is_integer_width(field->size / length) ? field->size / length : 0;
}

static bool holds_cpumask(const struct td_field *field, const struct td_event_type *type)
{
	return is_printed_by(type->format, field->name, "__get_cpumask(") ||
	       (strstr(field->name, "cpu") && is_printed_by(type->format, field->name, "__get_bitmask("));
}

static void set_class(struct td_field *field, enum td_field_class class, unsigned width)
{
	field->class = class;
	field->element_size = field->value_size = width;
}

static void classify_array(struct td_field *field, const struct td_event_type *type, struct td_c_type element,
			   struct td_abi abi)
{
	bool is_fixed = field->place == TD_PLACE_FIXED;
	if (is_fixed && strstr(field->declared_type, "_loc "))
		return;
	if (element.is_text) {
		if (!is_event(type, "raw_data") && !is_printed_as_bytes(type->format, field->name))
			set_class(field, TD_CLASS_STRING, 1);
		return;
	}
	if (element.is_cpumask || holds_cpumask(field, type)) {
		set_class(field, TD_CLASS_CPUMASK, abi.long_size);
		field->is_signed = false;
		return;
	}
	unsigned width = element.size ?: width_from_length(field);
	if (!width || (width == 1 && !element.is_signed) || (is_fixed && field->size % width))
		return;
	set_class(field, TD_CLASS_ARRAY, width);
	if (element.size)
		field->is_signed = element.is_signed;
}

static void classify_number(struct td_field *field, const struct td_event_type *type,
			    struct td_c_type declared)
{
	set_class(field, TD_CLASS_NUMBER, field->size);
	// A syscall's arguments are recorded as whole unsigned registers, whatever their type.
	if (strcmp(type->system, "syscalls") == 0 && declared.size) {
		field->value_size = td_min(declared.size, field->size);
		field->is_signed = declared.is_signed;
	}
	uint64_t end = (uint64_t)field->offset + field->size;
	if (field->big_endian || field->value_size < field->size || end < 8 || end > UINT32_MAX)
		return;
	field->word.end = end;
	field->word.shift = 64 - 8 * field->size;
	field->word.mask = field->is_signed ? UINT64_MAX : UINT64_MAX >> field->word.shift;
}

void td_field_classify(struct td_field *field, const struct td_event_type *type, struct td_abi abi)
{
	field->big_endian = abi.big_endian;
	field->place = place_of(field);
	set_class(field, TD_CLASS_BYTES, 1);

	bool is_kernel_stack = is_event(type, "kernel_stack");
	if ((is_kernel_stack || is_event(type, "user_stack")) && strcmp(field->name, "caller") == 0) {
		set_class(field, TD_CLASS_STACK, abi.long_size);
		if (is_kernel_stack) // declared with 8 frames, recorded with any number
			field->place = TD_PLACE_TAIL;
		return;
	}
	struct td_c_type element = td_c_type_named(field->declared_type, abi.long_size);
	if (element.is_struct)
		return;
	if (field->place != TD_PLACE_FIXED || strchr(field->declared_type, '[') || element.is_cpumask)
		classify_array(field, type, element, abi);
	else if (is_integer_width(field->size))
		classify_number(field, type, element);
}
