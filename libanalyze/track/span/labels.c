#include "track/span/labels.h"

#include "read/dat/machines.h"
#include "track/symbols.h"

#include <inttypes.h>

struct td_error *td_label_from_bytes(struct td_tracker *tracker, const void *bytes, size_t size,
				     const struct td_string **name)
{
	*name = td_tracker_text(tracker, (struct td_bytes){ bytes, size });
	return *name ? NULL : td_error_nomem();
}

struct td_error *td_label_printf(struct td_tracker *tracker, const struct td_string **name,
				 const char *format, ...)
{
	char text[128];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return td_label_from_bytes(tracker, text, strlen(text), name);
}

/* What to add to an address of @buffer, which may be from an earlier boot than the kernel's symbols. */
static uint64_t boot_shift(const struct td_tracker *tracker, unsigned buffer)
{
	uint64_t earlier = td_earlier_text_address(tracker->info, buffer);
	const struct td_ksym *text = earlier ? td_kallsyms_named(td_tracked_symbols(tracker), "_text") : NULL;
	return text ? text->addr - earlier : 0;
}

struct td_error *td_label_of_address(struct td_tracker *tracker, td_label_cache *cache, unsigned buffer,
				     uint64_t addr, const struct td_string **name)
{
	uint64_t key = addr ^ (uint64_t)buffer << 48; // the kernel's text is far smaller
	*name = td_map_get(cache, key);
	if (*name)
		return NULL;
	const struct td_ksym *function =
		td_kallsyms_find(td_tracked_symbols(tracker), addr + boot_shift(tracker, buffer));
	if (function)
		TD_TRY(td_label_from_bytes(tracker, function->name, strlen(function->name), name));
	else
		TD_TRY(td_label_printf(tracker, name, "0x%" PRIx64, addr));
	return td_map_put(cache, key, (void *)*name);
}

struct td_error *td_label_of_function(struct td_tracker *tracker, td_label_cache *cache,
				      const struct td_visit *visit, unsigned field,
				      const struct td_string **name)
{
	const struct td_field *holder = visit->binding->fields[field];
	if (!holder || holder->class != TD_CLASS_NUMBER)
		return td_label_of_string(tracker, visit, field, name);
	return td_label_of_address(tracker, cache, visit->event->record.buffer,
				   td_visit_number(visit, field, 0), name);
}

struct td_error *td_label_of_string(struct td_tracker *tracker, const struct td_visit *visit, unsigned field,
				    const struct td_string **name)
{
	*name = NULL;
	const struct td_field *holder = visit->binding->fields[field];
	if (holder && holder->class == TD_CLASS_STRING) {
		struct td_bytes text = td_visit_string(visit, field);
		return text.data ? td_label_from_bytes(tracker, text.data, text.size, name) : NULL;
	}
	const char *constant = td_printk_text(tracker->info, td_visit_number(visit, field, 0));
	return constant ? td_label_from_bytes(tracker, constant, strlen(constant), name) : NULL;
}

/* The name in the format's entry { 7, "SCHED" }, up to a quote; or else that of kernels since 4.5. */
static const char *softirq_label(const char *format, int64_t vector)
{
	static const char *const usual[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	char entry[32];
	int length = snprintf(entry, sizeof(entry), "{ %" PRId64 ", \"", vector);
	const char *found = format ? strstr(format, entry) : NULL;
	if (found)
		return found + length;
	return (uint64_t)vector < td_countof(usual) ? usual[vector] : NULL;
}

struct td_error *td_label_of_softirq(struct td_tracker *tracker, td_label_cache *cache,
				     const struct td_visit *visit, int64_t vector,
				     const struct td_string **name)
{
	*name = td_map_get(cache, vector);
	if (*name)
		return NULL;
	const char *label = softirq_label(visit->event->record.type->format, vector);
	if (label)
		TD_TRY(td_label_from_bytes(tracker, label, strcspn(label, "\"\n"), name));
	else
		TD_TRY(td_label_printf(tracker, name, "softirq_%" PRId64, vector));
	return td_map_put(cache, vector, (void *)*name);
}
