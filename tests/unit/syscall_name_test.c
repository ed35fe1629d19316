#include "format/syscall_name.h"
#include "support/check.h"

/* The numbers are from each architecture's table in the kernel's source. */
Test(syscall_name, follows_the_traced_machine)
{
	static const struct {
		const char *machine;
		bool big_endian;
		int64_t openat;
	} machines[] = {
		{ "x86_64", false, 257 }, { "i686", false, 295 },    { "aarch64", false, 56 },
		{ "armv7l", false, 322 }, { "ppc64le", false, 286 }, { "ppc64", true, 286 },
		{ "s390x", true, 288 },	  { "riscv64", false, 56 },  { "loongarch64", false, 56 },
		{ "mips", true, 4288 },
	};
	for (size_t i = 0; i < td_countof(machines); i++) {
		uint32_t architecture = td_syscall_architecture(machines[i].machine, machines[i].big_endian);
		struct td_syscall_name name = td_syscall_name(architecture, machines[i].openat);
		cr_assert_str_eq(name.text, "openat", "%s has \"%s\"", machines[i].machine, name.text);
	}
}

Test(syscall_name, is_never_guessed)
{
	uint32_t x86_64 = td_syscall_architecture("x86_64", false);
	const struct td_syscall_name names[] = {
		td_syscall_name(td_syscall_architecture("vax", false), 1),
		td_syscall_name(td_syscall_architecture(NULL, false), 1),
		td_syscall_name(x86_64, -101),
		td_syscall_name(x86_64, 99999),
		td_syscall_name(x86_64, INT64_C(1) << 32),
	};
	for (size_t i = 0; i < td_countof(names); i++)
		cr_assert_str_empty(names[i].text);
}
