#include "symbol/kernel/kernel_files.h"

#include "base/decode.h"
#include "base/file.h"
#include "base/value.h"
#include "symbol/elf/build_id.h"

#include <zlib.h>

enum {
	LARGEST_KALLSYMS = 1 << 30,
};

/** Modules are placed apart from the kernel proper, so its shift does not apply to them. */
static struct td_error *shift_without_modules(struct td_kallsyms *names, uint64_t shift, unsigned long_size)
{
	td_vec_keep(symbol, &names->symbols, !symbol->module);
	return td_kallsyms_shift(names, shift, long_size);
}

/** Whether @table has the symbol whose address the trace tells, and how far from there. */
static bool shift_to_anchor(const struct td_kallsyms *table, const struct td_kernel_files *files,
			    uint64_t *shift)
{
	const struct td_ksym *anchor = files->anchor ? td_kallsyms_named(table, files->anchor) : NULL;
	*shift = anchor ? files->anchor_addr - anchor->addr : 0;
	return anchor;
}

/** A kallsyms that was found by its build id may be from another boot. */
static struct td_error *move_to_anchor(struct td_kallsyms *names, const struct td_kernel_files *files)
{
	uint64_t shift;
	if (!shift_to_anchor(names, files, &shift) || !shift)
		return NULL;
	if (files->kallsyms)
		td_warn(files->observer,
			"%s: it is from another boot, so it is moved by %#llx and its modules are left out; its "
			"names are wrong if it is also from another kernel",
			files->kallsyms, (unsigned long long)shift);
	return shift_without_modules(names, shift, files->long_size);
}

static struct td_error *gunzip(const struct td_buf *packed, struct td_buf *plain)
{
	const int gzip_only = 16;
	z_stream stream = { (Bytef *)packed->data, packed->size };
	int status = inflateInit2(&stream, MAX_WBITS + gzip_only);
	for (Bytef block[1 << 16]; status == Z_OK && plain->size <= LARGEST_KALLSYMS && !plain->failed;) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = inflate(&stream, Z_NO_FLUSH);
		td_buf_add(plain, block, stream.next_out - block);
	}
	inflateEnd(&stream);
	TD_TRY(td_buf_check(plain));
	return status == Z_STREAM_END ? NULL : td_error_new(TD_E_CORRUPT, "it is damaged, or too large");
}

static struct td_error *read_kallsyms(const char *path, struct td_buf *text)
{
	td_scoped(buf) struct td_buf bytes = { 0 }, plain = { 0 };
	TD_TRY(td_file_read(path, LARGEST_KALLSYMS, &bytes));
	if (!td_starts_with(td_buf_text(&bytes), "\x1f\x8b"))
		return td_decode(bytes.data, bytes.size, text);
	return td_error_wrap(gunzip(&bytes, &plain), "%s", path) ?: td_decode(plain.data, plain.size, text);
}

static struct td_error *load_kallsyms(struct td_kallsyms *names, const struct td_kernel_files *files)
{
	td_kallsyms_free(names);
	TD_TRY(read_kallsyms(files->kallsyms, &names->text));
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
	if (files->kaslr != TD_UNKNOWN && files->kaslr && !files->vmlinux)
		TD_TRY(shift_without_modules(names, files->kaslr, files->long_size));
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
	else if (!shift_to_anchor(&kernel->linked, files, &kernel->shift) &&
		 !td_kaslr_from_strings(&kernel->vmlinux.file, files->strings, &kernel->shift))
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
	TD_TRY(td_elf_open_program(files->vmlinux, &kernel->vmlinux.file));
	if (!td_elf_runs_on(&kernel->vmlinux.file, files->architecture))
		return td_error_new(TD_E_INVALID, "not built for %s", files->architecture);
	if (files->build_id && !td_build_id_matches(&kernel->vmlinux.file, files->build_id))
		return td_error_new(TD_E_INVALID, "not the kernel that was traced, whose build id is %s",
				    files->build_id);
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
	TD_TRY(move_to_anchor(&kernel->names, files));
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
