/* Fills kernel_symbol, from the trace or from the files that stand in for it. */
#include "track/symbols.h"

#include "base/text.h"
#include "base/workers.h"
#include "model/amend.h"
#include "symbol/kernel/kernel_files.h"

static const struct td_anomaly hidden_addresses = {
	"kallsyms_hidden",
	"The trace's kernel symbols are all at address 0, so they were left out",
};

struct symbols {
	struct td_tracker base;
	struct td_kernel kernel;
	struct td_background writing; // which is much of a short trace's import
};

static struct td_error *load_files(struct symbols *symbols)
{
	const struct td_tracking_options *options = symbols->base.options;
	const struct td_trace_info *info = symbols->base.info;
	td_scoped(vec) td_kernel_strings strings = { 0 };
	td_vec_each(format, &info->printk)
		TD_TRY(td_vec_push(&strings, (struct td_kernel_string){ format->addr, format->text }));
	struct td_kernel_files files = {
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.kaslr = options->kaslr,
		.long_size = info->long_size,
		.architecture = info->architecture,
		.strings = &strings,
		.observer = options->observer,
	};
	if (info->tasks) {
		files.build_id = info->tasks->kernel.build_id;
		files.anchor = info->tasks->kernel.anchor;
		files.anchor_addr = info->tasks->kernel.anchor_addr;
	}
	return td_kernel_load(&symbols->kernel, &files);
}

static struct td_error *append_half(struct td_sink *sink, const struct td_kallsyms *names, bool upper)
{
	td_vec_each(symbol, &names->symbols) {
		if ((symbol->addr > INT64_MAX) != upper)
			continue;
		struct td_value row[TD_KSYM_COLUMNS];
		td_ksym_row(symbol, row);
		TD_TRY(td_sink_append(sink, row, td_countof(row)));
	}
	return NULL;
}

static struct td_error *write_rows(void *context)
{
	const struct symbols *symbols = context;
	struct td_sink *sink;
	TD_TRY(td_loader_sink(symbols->base.options->loader, "kernel_symbol", &sink));
	// In SQLite's order, where addresses with the top bit set are negative.
	TD_TRY(append_half(sink, &symbols->kernel.names, true));
	return append_half(sink, &symbols->kernel.names, false);
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct symbols *symbols = (struct symbols *)tracker;
	const struct td_tracking_options *options = tracker->options;
	struct td_kallsyms *names = &symbols->kernel.names;
	if (!options->kallsyms) {
		TD_TRY(td_trace_kallsyms(options->trace, &names->text));
		TD_TRY(td_kallsyms_parse(names));
	}
	TD_TRY(load_files(symbols));
	if (names->hidden) {
		td_stats_add(options->stats, &hidden_addresses, 1);
		td_warn(options->observer,
			"its kallsyms is all zeros (hidden by kptr_restrict), so the database has no kernel symbols; tdimport takes --kallsyms FILE or --vmlinux FILE");
	}
	td_background_start(&symbols->writing, options->jobs > 1 && names->symbols.count, write_rows,
			    symbols);
	return NULL;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	return td_background_finish(&((struct symbols *)tracker)->writing);
}

/** What lets a later --vmlinux or --kallsyms be checked and placed. */
static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	if (!tracker->info->tasks)
		return NULL;
	const struct td_kernel_identity *kernel = &tracker->info->tasks->kernel;
	TD_TRY(td_meta_set(sqlite, "kernel_build_id", td_text(kernel->build_id)));
	if (!kernel->anchor || !td_text_is_plain(kernel->anchor, strlen(kernel->anchor)))
		return NULL;
	TD_TRY(td_meta_set(sqlite, "kernel_anchor", td_text(kernel->anchor)));
	return td_meta_set(sqlite, "kernel_anchor_addr", td_integer((int64_t)kernel->anchor_addr));
}

static void release(struct td_tracker *tracker)
{
	td_error_free(finish(tracker));
	td_kernel_free(&((struct symbols *)tracker)->kernel);
}

const struct td_tracker_class td_symbol_tracker = {
	.size = sizeof(struct symbols),
	.start = start,
	.finish = finish,
	.amend = amend,
	.free = release,
};

const struct td_kallsyms *td_tracked_symbols(const struct td_tracker *tracker)
{
	return &((struct symbols *)td_tracker_find(tracker, &td_symbol_tracker))->kernel.names;
}
