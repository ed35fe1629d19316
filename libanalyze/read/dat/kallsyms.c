/*
 * The kernel's symbols, which are read only when asked for.
 *
 * A persistent ring buffer keeps its events across a reboot. The file's kernel symbols, strings and thread
 * names are those of the boot that saved it, in which the kernel lay elsewhere and pids were others'.
 */
#include "read/dat/dat.h"
#include "read/dat/machines.h"

#include <inttypes.h>

static struct td_error *append_kallsyms(const struct td_dat *dat, struct td_buf *text)
{
	uint64_t offset = dat->blocks[TD_DAT_KALLSYMS];
	td_scoped(cursor) struct td_cursor block =
		td_dat_cursor(dat, offset, td_dat_block_name(TD_DAT_KALLSYMS));
	if (dat->version == 7)
		TD_TRY(td_dat_open_section(dat, TD_DAT_KALLSYMS, offset, &block));
	struct td_bytes symbols = td_cursor_sized(&block, 4);
	td_buf_add(text, symbols.data, symbols.size);
	return td_cursor_check(&block) ?: td_buf_check(text);
}

static struct td_error *read_saved(struct td_dat *dat, struct td_buf *text)
{
	if (!dat->blocks[TD_DAT_KALLSYMS])
		return NULL;
	return td_damage_absorb(&dat->trace->damage, append_kallsyms(dat, text));
}

/* Append @kallsyms with the kernel's own symbols moved by @shift. Each module moved by its own amount. */
static void shift_symbols(const char *kallsyms, uint64_t start, uint64_t shift, struct td_buf *text)
{
	for (const char *line = kallsyms, *end; *line; line = end + (*end == '\n')) {
		end = strchrnul(line, '\n');
		char *rest;
		uint64_t addr = strtoull(line, &rest, 16);
		if (rest < end && addr >= start && end[-1] != ']')
			td_buf_printf(text, "%0*" PRIx64 "%.*s\n", (int)(rest - line), addr + shift,
				      (int)(end - rest), rest);
	}
}

/* 0 if @kallsyms lacks it, or hides it. */
static uint64_t text_address(const char *kallsyms)
{
	const char *line = strstr(kallsyms, " _text\n") ?: strstr(kallsyms, " _stext\n");
	while (line && line > kallsyms && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

struct td_error *td_dat_kallsyms(struct td_trace_source *source, struct td_buf *text)
{
	struct td_dat *dat = (struct td_dat *)source;
	if (!dat->earlier_text)
		return read_saved(dat, text);
	td_scoped(buf) struct td_buf saved = { 0 };
	TD_TRY(read_saved(dat, &saved));
	uint64_t start = text_address(td_buf_text(&saved));
	if (start)
		shift_symbols(td_buf_text(&saved), start, dat->earlier_text - start, text);
	return td_buf_check(text);
}

static struct td_error *restore_strings(struct td_dat *dat)
{
	td_scoped(buf) struct td_buf kallsyms = { 0 };
	TD_TRY(read_saved(dat, &kallsyms));
	uint64_t start = text_address(td_buf_text(&kallsyms));
	td_vec_each(string, &dat->trace->info.printk)
		string->addr += start ? dat->earlier_text - start : 0;
	return NULL;
}

static void warn_of_boots(const struct td_dat *dat)
{
	const char *consequence =
		dat->earlier_text
			? "so it has no symbols for modules, and only the thread names that its events carry"
			: "and kernel addresses may have moved since; tdimport takes that boot's symbols with "
			  "--kallsyms, or --vmlinux and --kaslr";
	td_vec_each(option, &dat->trace->info.options) {
		const char *text = (const char *)option->data.data;
		if (option->id == TD_DAT_LAST_BOOT_INFO && !strstr(text, "# Current"))
			td_warn(dat->trace->options.observer, "instance %.*s is from an earlier boot, %s",
				(int)strcspn(text, ":"), text, consequence);
	}
}

struct td_error *td_dat_restore_boot(struct td_dat *dat)
{
	struct td_trace_info *info = &dat->trace->info;
	size_t filled = 0, earlier = 0, last = 0;
	for (size_t buffer = 0; buffer < info->buffers.count; buffer++) {
		filled += !info->buffers.at[buffer].is_empty;
		if (!info->buffers.at[buffer].is_empty && td_earlier_boot(info, buffer)) {
			earlier++;
			last = buffer;
		}
	}
	if (earlier && earlier == filled) {
		info->names.count = info->tgids.count = 0;
		dat->earlier_text = td_earlier_text_address(info, last);
	}
	warn_of_boots(dat);
	return dat->earlier_text ? restore_strings(dat) : NULL;
}
