#include "format/syscall_name.h"

#include "base/scope.h"

#include <fnmatch.h>
#include <limits.h>
#include <seccomp.h>

/* The first match counts. The names are libseccomp's, so one that it does not know yet gives 0. */
static const struct {
	const char *machine; // a glob
	const char *little_endian, *big_endian;
} architectures[] = {
	{ "x86_64", "x86_64", "x86_64" },
	{ "amd64", "x86_64", "x86_64" },
	{ "i[3-6]86", "x86", "x86" },
	{ "aarch64*", "aarch64", "aarch64" },
	{ "arm64", "aarch64", "aarch64" },
	{ "arm*", "arm", "arm" },
	{ "ppc64*", "ppc64le", "ppc64" },
	{ "ppc*", "ppc", "ppc" },
	{ "s390x", "s390x", "s390x" },
	{ "s390", "s390", "s390" },
	{ "riscv64", "riscv64", "riscv64" },
	{ "loongarch64", "aarch64", "aarch64" }, // both have the kernel's generic table
	{ "mips64", "mipsel64", "mips64" },
	{ "mips", "mipsel", "mips" },
	{ "parisc64", "parisc64", "parisc64" },
	{ "parisc", "parisc", "parisc" },
};

uint32_t td_syscall_architecture(const char *machine, bool big_endian)
{
	for (size_t i = 0; machine && i < td_countof(architectures); i++)
		if (!fnmatch(architectures[i].machine, machine, 0))
			return seccomp_arch_resolve_name(big_endian ? architectures[i].big_endian
								    : architectures[i].little_endian);
	return 0;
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
	static const struct {
		const char *machine, *compat;
	} pairs[] = {
		{ "x86_64", "i686" }, { "amd64", "i686" }, { "aarch64*", "arm" }, { "arm64", "arm" },
		{ "ppc64*", "ppc" },  { "s390x", "s390" }, { "mips64", "mips" },  { "parisc64", "parisc" },
	};
	for (size_t i = 0; machine && i < td_countof(pairs); i++)
		if (!fnmatch(pairs[i].machine, machine, 0))
			return pairs[i].compat;
	return machine;
}
