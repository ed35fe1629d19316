#include "format/syscall_name.h"

#include "base/scope.h"

#include <fnmatch.h>
#include <limits.h>
#include <seccomp.h>

/* The first match counts. The names are libseccomp's, so one that it does not know yet gives 0. */
static const struct architecture {
	const char *machine; // a glob
	const char *little_endian, *big_endian;
	const char *compat; // the machine of its 32-bit programs, if that is another
} architectures[] = {
	{ "x86_64", "x86_64", "x86_64", "i686" },
	{ "amd64", "x86_64", "x86_64", "i686" },
	{ "i[3-6]86", "x86", "x86" },
	{ "aarch64*", "aarch64", "aarch64", "arm" },
	{ "arm64", "aarch64", "aarch64", "arm" },
	{ "arm*", "arm", "arm" },
	{ "ppc64*", "ppc64le", "ppc64", "ppc" },
	{ "ppc*", "ppc", "ppc" },
	{ "s390x", "s390x", "s390x", "s390" },
	{ "s390", "s390", "s390" },
	{ "riscv64", "riscv64", "riscv64" },
	{ "loongarch64", "aarch64", "aarch64" }, // both have the kernel's generic table
	{ "mips64", "mipsel64", "mips64", "mips" },
	{ "mips", "mipsel", "mips" },
	{ "parisc64", "parisc64", "parisc64", "parisc" },
	{ "parisc", "parisc", "parisc" },
};

static const struct architecture *architecture_of(const char *machine)
{
	for (size_t i = 0; machine && i < td_countof(architectures); i++)
		if (!fnmatch(architectures[i].machine, machine, 0))
			return &architectures[i];
	return NULL;
}

uint32_t td_syscall_architecture(const char *machine, bool big_endian)
{
	const struct architecture *known = architecture_of(machine);
	return known ? seccomp_arch_resolve_name(big_endian ? known->big_endian : known->little_endian) : 0;
}

struct td_syscall_name td_syscall_name(uint32_t architecture, int64_t number)
{
	struct td_syscall_name name = { "" };
	// To libseccomp, architecture 0 is this machine, and negative numbers are calls of its own making.
	if (!architecture || number < 0 || number > INT_MAX)
		return name;
	td_scoped(free) char *text = seccomp_syscall_resolve_num_arch(architecture, (int)number);
	if (text)
		snprintf(name.text, sizeof(name.text), "%s", text);
	return name;
}

const char *td_compat_machine(const char *machine)
{
	const struct architecture *known = architecture_of(machine);
	return known && known->compat ? known->compat : machine;
}
