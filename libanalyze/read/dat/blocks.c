/* The blocks of metadata, which are the same in both versions. */
#include "read/dat/dat.h"

#include <ctype.h>

enum {
	MAX_COMM = 15,
};

static struct td_error *read_headers(struct td_dat *dat, struct td_cursor *block)
{
	bool is_labelled = strcmp(td_cursor_string(block), "header_page") == 0;
	struct td_bytes page = td_cursor_sized(block, 8);
	TD_TRY(td_cursor_check(block));
	if (is_labelled && !page.size)
		return td_error_new(TD_E_UNSUPPORTED,
				    "the ring buffer of kernels before 2.6.31 is not supported");
	td_scoped(free) char *text = TD_NEED(strndup((const char *)page.data, page.size));
	td_cursor_string(block);
	td_cursor_sized(block, 8);
	TD_TRY(td_cursor_check(block));

	// A 32-bit recorder may have run on a 64-bit kernel, whose long this is.
	const char *size = strstr(strstr(text, " commit;") ?: "", "size:");
	unsigned long long_size = size ? strtoul(size + 5, NULL, 10) : 0;
	if (!is_labelled || (long_size != 4 && long_size != 8))
		return td_damage_note(&dat->trace->damage, "the description of the page header is damaged");
	dat->trace->info.long_size = long_size;
	return NULL;
}

static struct td_error *count_format(struct td_dat *dat)
{
	if (++dat->format_count <= TD_MAX_FORMATS)
		return NULL;
	return td_error_new(TD_E_LIMIT, "more than the limit of %d event formats and systems",
			    TD_MAX_FORMATS);
}

static struct td_error *read_system(struct td_dat *dat, const char *system, struct td_cursor *block)
{
	for (uint64_t left = td_cursor_number(block, 4); left; left--) {
		struct td_bytes text = td_cursor_sized(block, 8);
		TD_TRY(td_cursor_check(block));
		TD_TRY(count_format(dat));
		TD_TRY(td_trace_add_format(dat->trace, system, text));
	}
	return td_cursor_check(block);
}

static struct td_error *read_ftrace_formats(struct td_dat *dat, struct td_cursor *block)
{
	return read_system(dat, "ftrace", block);
}

static struct td_error *read_event_formats(struct td_dat *dat, struct td_cursor *block)
{
	for (uint64_t left = td_cursor_number(block, 4); left; left--) {
		const char *name = td_cursor_string(block);
		const char *system = TD_NEED(td_arena_copy(&dat->trace->arena, name, strlen(name)));
		TD_TRY(count_format(dat));
		TD_TRY(read_system(dat, system, block));
	}
	return td_cursor_check(block);
}

static struct td_error *skip_kallsyms(struct td_dat *dat, struct td_cursor *block)
{
	dat->blocks[TD_DAT_KALLSYMS] = block->at;
	td_cursor_skip(block, td_cursor_number(block, 4));
	return td_cursor_check(block);
}

/* A copy that lasts, to be cut into lines in place. */
static struct td_error *keep_text(struct td_dat *dat, struct td_cursor *block, unsigned length_size,
				  char **text)
{
	struct td_bytes bytes = td_cursor_sized(block, length_size);
	*text = td_arena_copy(&dat->trace->arena, bytes.data, bytes.size);
	return *text ? td_cursor_check(block) : td_error_nomem();
}

/* The kernel escapes these three, and not the backslash itself. */
static void unescape(char *text)
{
	char *out = text;
	for (const char *in = text; *in; in++) {
		if (*in == '\\' && in[1] && strchr("nt\"", in[1])) {
			in++;
			*out++ = *in == 'n' ? '\n' : *in == 't' ? '\t' : '"';
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
}

TD_DEFINE_ORDER(compare_formats, struct td_printk_format,
		td_compare(a->addr, b->addr) ?: td_compare(a->text, b->text));

/* Lines of: 0xffffffff81000000 : "text" */
static struct td_error *read_printk(struct td_dat *dat, struct td_cursor *block)
{
	typeof(dat->trace->info.printk) *formats = &dat->trace->info.printk;
	char *rest;
	TD_TRY(keep_text(dat, block, 4, &rest));
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *after;
		uint64_t addr = strtoull(line, &after, 16);
		if (after == line || !td_starts_with(after, " : \""))
			continue;
		char *text = after + 4, *quote = strrchr(text, '"');
		if (quote)
			*quote = '\0';
		unescape(text);
		TD_TRY(td_vec_push(formats, (struct td_printk_format){ addr, text }));
	}
	td_vec_sort(formats, compare_formats);
	td_vec_keep(format, formats, format == formats->at || format->addr != format[-1].addr);
	return NULL;
}

/* Lines of: pid name. A name may be empty, and may hold blanks and even newlines. */
static struct td_error *read_cmdlines(struct td_dat *dat, struct td_cursor *block)
{
	char *rest;
	TD_TRY(keep_text(dat, block, 8, &rest));
	const char *previous = NULL;
	for (char *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		char *after;
		unsigned long pid = strtoul(line, &after, 10);
		if (isdigit((unsigned char)*line) && *after == ' ' && pid <= INT32_MAX) {
			previous = after + 1;
			TD_TRY(td_vec_push(&dat->trace->info.names, (struct td_saved_name){ pid, previous }));
		} else if (previous && line + strlen(line) - previous <= MAX_COMM) {
			line[-1] = '\n';
		}
	}
	return NULL;
}

static const struct {
	const char *name;
	struct td_error *(*read)(struct td_dat *dat, struct td_cursor *block);
} blocks[TD_DAT_ID_COUNT] = {
	[TD_DAT_OPTIONS] = { "the options" },
	[TD_DAT_HEADERS] = { "the page header", read_headers },
	[TD_DAT_FTRACE_FORMATS] = { "the ftrace formats", read_ftrace_formats },
	[TD_DAT_EVENT_FORMATS] = { "the event formats", read_event_formats },
	[TD_DAT_KALLSYMS] = { "the kernel symbols", skip_kallsyms },
	[TD_DAT_PRINTK] = { "the printk formats", read_printk },
	[TD_DAT_CMDLINES] = { "the saved command lines", read_cmdlines },
};

const char *td_dat_block_name(enum td_dat_id id)
{
	return blocks[id].name ?: "a section";
}

struct td_error *td_dat_read_block(struct td_dat *dat, enum td_dat_id id, struct td_cursor *block)
{
	block->what = blocks[id].name;
	return blocks[id].read(dat, block);
}
