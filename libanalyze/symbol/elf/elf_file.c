#include "symbol/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static struct td_error *open_regular_file(const char *path, int *fd)
{
	// Opening a device can act on it, so look first. Look again afterwards, in case it was swapped.
	struct stat status;
	if (stat(path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR ? td_error_new(TD_E_NOT_FOUND, "no such file")
							   : td_error_errno("cannot open");
	if (S_ISREG(status.st_mode) && status.st_size) {
		*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (*fd < 0 || fstat(*fd, &status) < 0)
			return td_error_errno("cannot open");
	}
	if (!S_ISREG(status.st_mode))
		return td_error_new(TD_E_UNSUPPORTED, "not a regular file");
	return status.st_size ? NULL : td_error_new(TD_E_CORRUPT, "the file is empty");
}

static struct td_error *check_extent(const struct td_elf *file, uint64_t offset, uint64_t size)
{
	if (size && (offset > file->size || size > file->size - offset))
		return td_error_new(TD_E_CORRUPT, "the file is truncated");
	return NULL;
}

static struct td_error *read_segments(struct td_elf *file)
{
	const GElf_Ehdr *header = &file->header;
	TD_TRY(check_extent(file, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize));
	TD_TRY(check_extent(file, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize));
	for (int i = 0; i < header->e_phnum; i++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(file->elf, i, &segment))
			return td_error_new(TD_E_CORRUPT, "damaged program headers: %s", elf_errmsg(-1));
		if (segment.p_type == PT_LOAD && segment.p_filesz)
			TD_TRY(td_vec_push(&file->segments, segment));
	}
	return NULL;
}

/** Program headers will not do: a separate debug file may keep those of the file that it came from. */
static struct td_error *check_sections(const struct td_elf *file)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS)
			TD_TRY(check_extent(file, header.sh_offset, header.sh_size));
	if (!file->header.e_shnum)
		td_vec_each(segment, &file->segments)
			TD_TRY(check_extent(file, segment->p_offset, segment->p_filesz));
	return NULL;
}

struct td_error *td_elf_open(const char *path, struct td_elf *file)
{
	td_scoped(fd) int fd = -1;
	TD_TRY(open_regular_file(path, &fd));
	file->path = TD_NEED(strdup(path));
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return td_error_new(TD_E_UNSUPPORTED, "not an ELF file");
	file->image = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if (!file->image || elf_cntl(file->elf, ELF_C_FDDONE) < 0)
		return td_error_new(TD_E_IO, "cannot read: %s", elf_errmsg(-1));
	TD_TRY(read_segments(file));
	return check_sections(file);
}

struct td_error *td_elf_open_program(const char *path, struct td_elf *file)
{
	TD_TRY(td_elf_open(path, file));
	if (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN)
		return td_error_new(TD_E_UNSUPPORTED, "not a program or a shared library");
	return NULL;
}

void td_elf_close(struct td_elf *file)
{
	elf_end(file->elf);
	td_vec_free(&file->segments);
	free(file->path);
	*file = (struct td_elf){ 0 };
}

const uint8_t *td_elf_bytes(const struct td_elf *file, uint64_t addr, size_t size)
{
	td_vec_each(segment, &file->segments) {
		uint64_t into = addr - segment->p_vaddr, offset = segment->p_offset + into;
		if (into < segment->p_filesz && size <= segment->p_filesz - into && offset < file->size &&
		    size <= file->size - offset)
			return file->image + offset;
	}
	return NULL;
}

uint64_t td_elf_section_flags(const struct td_elf *file, uint64_t addr)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    addr - header.sh_addr < header.sh_size)
			return header.sh_flags;
	return 0;
}

Elf_Scn *td_elf_section(const struct td_elf *file, uint32_t type)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

Elf_Scn *td_elf_section_named(const struct td_elf *file, const char *name)
{
	size_t names;
	GElf_Shdr header;
	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name))
			return section;
	return NULL;
}

bool td_elf_runs_on(const struct td_elf *file, const char *architecture)
{
	static const struct {
		const char *prefix;
		uint16_t machine, other_width;
	} families[] = {
		{ "x86_64", EM_X86_64, EM_386 },   { "i686", EM_386, EM_X86_64 },
		{ "aarch64", EM_AARCH64, EM_ARM }, { "arm", EM_ARM, EM_AARCH64 },
		{ "ppc", EM_PPC64, EM_PPC },	   { "s390", EM_S390, EM_S390 },
		{ "riscv", EM_RISCV, EM_RISCV },   { "mips", EM_MIPS, EM_MIPS },
	};
	uint16_t machine = file->header.e_machine;
	for (size_t i = 0; architecture && i < td_countof(families); i++)
		if (td_starts_with(architecture, families[i].prefix))
			return machine == families[i].machine || machine == families[i].other_width;
	return true;
}
