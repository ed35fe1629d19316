#include "symbol/kernel_files.h"

#include "base/file.h"
#include "base/value.h"
#include "symbol/kaslr.h"

enum {
	LARGEST_KALLSYMS = 1 << 30,
};

/** Modules are placed apart from the kernel proper, so its shift does not apply to them. */
static void drop_modules(struct td_kallsyms *table)
{
	size_t kept = 0;
	td_vec_each(symbol, &table->symbols)
		if (!symbol->module)
			table->symbols.at[kept++] = *symbol;
	table->symbols.count = kept;
}

static struct td_error *load_kallsyms(struct td_kallsyms *names, const struct td_kernel_files *files)
{
	td_kallsyms_free(names);
	TD_TRY(td_file_read(files->kallsyms, LARGEST_KALLSYMS, &names->text));
	TD_TRY(td_kallsyms_parse(names));
	if (names->hidden)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: the addresses are all zeros; save /proc/kallsyms as root, with "
				    "kernel.kptr_restrict below 2",
				    files->kallsyms);
	if (!names->symbols.count)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: no symbols; expected plain text lines such as \"ffffffff81000000 T _stext\"",
			files->kallsyms);
	if (files->kaslr != TD_UNKNOWN && files->kaslr && !files->vmlinux) {
		drop_modules(names);
		TD_TRY(td_kallsyms_shift(names, files->kaslr, files->long_size));
	}
	if (td_kaslr_contradicts(names, files->strings))
		td_warn(files->observer,
			"%s: the trace's kernel addresses lie outside this kernel, so names may be wrong; use "
			"a kallsyms from the boot that was traced, or a System.map with --kaslr",
			files->kallsyms);
	return NULL;
}

static struct td_error *find_shift(struct td_kernel *kernel, const struct td_kernel_files *files)
{
	if (kernel->names.symbols.count)
		TD_TRY(td_kaslr_from_symbols(&kernel->names, &kernel->linked, &kernel->shift));
	else if (files->kaslr != TD_UNKNOWN)
		kernel->shift = files->kaslr;
	else if (!td_kaslr_from_strings(&kernel->vmlinux.file, files->strings, &kernel->shift))
		return td_error_new(
			TD_E_NOT_FOUND,
			"the trace does not tell the KASLR shift, or this is not its kernel (give "
			"--kaslr, which is 0 where KASLR was off)");
	uint64_t mask = files->long_size == 4 ? UINT32_MAX : UINT64_MAX;
	if (files->kaslr != TD_UNKNOWN && (kernel->shift ^ files->kaslr) & mask)
		td_warn(files->observer,
			"%s: the kernel's symbols show a KASLR shift of %#llx; --kaslr is ignored",
			files->vmlinux, (unsigned long long)kernel->shift);
	return NULL;
}

static struct td_error *load_vmlinux(struct td_kernel *kernel, const struct td_kernel_files *files)
{
	TD_TRY(td_object_open(files->vmlinux, &kernel->vmlinux));
	if (!td_elf_runs_on(&kernel->vmlinux.file, files->architecture))
		return td_error_new(TD_E_INVALID, "not built for %s", files->architecture);
	TD_TRY(td_elf_symbols(&kernel->vmlinux.file, true, &kernel->linked));
	if (!kernel->linked.symbols.count)
		return td_error_new(TD_E_UNSUPPORTED, "it was stripped of its symbols");
	TD_TRY(find_shift(kernel, files));
	TD_TRY(td_kallsyms_shift(&kernel->linked, kernel->shift, files->long_size));
	if (!kernel->names.symbols.count) {
		td_kallsyms_free(&kernel->names);
		kernel->names = kernel->linked;
		kernel->linked = (struct td_kallsyms){ 0 };
		kernel->replaced = true;
	}
	return NULL;
}

struct td_error *td_kernel_load(struct td_kernel *kernel, const struct td_kernel_files *files)
{
	if (files->kallsyms) {
		TD_TRY(load_kallsyms(&kernel->names, files));
		kernel->replaced = true;
	}
	if (!files->vmlinux)
		return NULL;
	if (access(files->vmlinux, R_OK) < 0)
		return td_error_errno("%s", files->vmlinux);
	struct td_error *error = load_vmlinux(kernel, files);
	if (error)
		td_object_close(&kernel->vmlinux);
	return td_warn_of_file(files->observer, error, files->vmlinux, "it is not used");
}

void td_kernel_free(struct td_kernel *kernel)
{
	td_kallsyms_free(&kernel->names);
	td_kallsyms_free(&kernel->linked);
	td_object_close(&kernel->vmlinux);
}

bool td_kernel_has_source(const struct td_kernel *kernel, const struct td_ksym *function)
{
	if (!kernel->vmlinux.file.elf || function->module)
		return false;
	if (!kernel->linked.symbols.count)
		return true;
	const struct td_ksym *linked = td_kallsyms_find(&kernel->linked, function->addr);
	return linked && linked->addr == function->addr;
}
