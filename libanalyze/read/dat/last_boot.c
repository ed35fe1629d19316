/*
 * A persistent ring buffer keeps its events across a reboot. The file's kernel symbols, strings and thread
 * names are those of the boot that saved it, in which the kernel lay elsewhere and pids were others'.
 */
#include "read/dat/dat.h"
#include "read/dat/machines.h"

#include <inttypes.h>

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

struct td_error *td_dat_restore_symbols(const struct td_dat *dat, const char *kallsyms, struct td_buf *text)
{
	uint64_t start = text_address(kallsyms);
	if (start)
		shift_symbols(kallsyms, start, dat->earlier_text - start, text);
	return td_buf_check(text);
}

static struct td_error *restore_strings(struct td_dat *dat)
{
	td_scoped(buf) struct td_buf kallsyms = { 0 };
	TD_TRY(td_dat_saved_kallsyms(dat, &kallsyms));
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
