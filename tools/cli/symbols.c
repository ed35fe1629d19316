/* The shared options that say where symbols come from. */
#include "cli/internal.h"

#include <sys/stat.h>
#include <td/symbol.h>

static struct td_symbol_options chosen = { .size = sizeof(chosen) };
static struct cli_list debug_dirs, maps;

const struct cli_option cli_symbol_options[] = {
	{ "sysroot", 0, "DIR", "Find the traced machine's programs and libraries under DIR",
	  .text = &chosen.sysroot },
	{ "debug-dir", 0, "DIR", "Also look for separate debug files in DIR; may be repeated",
	  .list = &debug_dirs },
	{ "debuginfod", 0, NULL, "Fetch missing debug files from $DEBUGINFOD_URLS",
	  .flag = &chosen.debuginfod },
	{ "maps", 0, "PID=FILE", "Take a process's maps from a saved /proc/PID/maps; may be repeated",
	  .list = &maps },
	{ "kallsyms", 0, "FILE", "Take kernel symbols from a saved /proc/kallsyms, or a System.map",
	  .text = &chosen.kallsyms },
	{ "vmlinux", 0, "FILE", "Take kernel source lines, and symbols if the trace has none, from FILE",
	  .text = &chosen.vmlinux },
	{ "kaslr", 0, "HEX", "How far KASLR moved the kernel, where the trace does not tell",
	  .text = &chosen.kaslr },
	{ 0 },
};

void cli_add_symbol_files(struct td_open_options *options)
{
	options->sysroot = chosen.sysroot;
	struct stat status; // a pipe can be read only once, and the queries need it
	if (chosen.kallsyms && (stat(chosen.kallsyms, &status) || !S_ISREG(status.st_mode)))
		return;
	options->kallsyms = chosen.kallsyms;
	options->vmlinux = chosen.vmlinux;
	options->kaslr = chosen.kallsyms || chosen.vmlinux ? chosen.kaslr : NULL;
}

struct td_error *cli_configure_symbols(struct td_db *db)
{
	if (chosen.kaslr && !chosen.vmlinux && !chosen.kallsyms)
		cli_usage_error("--kaslr needs --vmlinux or --kallsyms");
	chosen.debug_dirs = debug_dirs.items;
	chosen.maps = maps.items;
	return td_symbol_configure(db, &chosen);
}
