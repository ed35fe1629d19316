#include "symbol/elf/demangle.h"

#include "base/buf.h"

#include <dlfcn.h>
#include <pthread.h>

enum {
	HASH_DIGITS = 16,
};

/* "17h", the hash and "E", to which LLVM may add a suffix. */
static bool is_ending(const char *at)
{
	if (!td_starts_with(at, "17h") || strspn(at + 3, "0123456789abcdef") != HASH_DIGITS)
		return false;
	at += 3 + HASH_DIGITS;
	return strcmp(at, "E") == 0 || td_starts_with(at, "E.");
}

/* Move past one character or escape, and give what it stands for. */
static char take_character(const char **at)
{
	static const char *const escapes[] = { "@$SP$", "*$BP$", "&$RF$", "<$LT$",
					       ">$GT$", "($LP$", ")$RP$", ",$C$" };
	for (size_t i = 0; i < td_countof(escapes); i++)
		if (td_starts_with(*at, escapes[i] + 1)) {
			*at += strlen(escapes[i] + 1);
			return escapes[i][0];
		}
	char *end;
	unsigned long code = td_starts_with(*at, "$u") ? strtoul(*at + 2, &end, 16) : 0;
	if (code < ' ' || code > '~' || *end != '$')
		return *(*at)++;
	*at = end + 1;
	return (char)code;
}

static void put_part(struct td_buf *name, const char *at, const char *end)
{
	for (at += td_starts_with(at, "_$"); at < end;)
		if (td_starts_with(at, "..")) {
			td_buf_puts(name, "::");
			at += 2;
		} else {
			td_buf_putc(name, take_character(&at));
		}
}

char *td_rust_name(const char *mangled)
{
	if (!td_starts_with(mangled, "_ZN"))
		return NULL;
	td_scoped(buf) struct td_buf name = { 0 };
	for (const char *at = mangled + 3; !is_ending(at);) {
		char *part;
		size_t size = strtoul(at, &part, 10);
		if (!size || strnlen(part, size) < size)
			return NULL;
		td_buf_puts(&name, name.size ? "::" : "");
		at = part + size;
		put_part(&name, part, at);
	}
	return name.size && !name.failed ? strdup(name.data) : NULL;
}

static char *(*cxa_demangle)(const char *mangled, char *buffer, size_t *size, int *status);

/* On first use, so that no tool pays for libstdc++ at start-up. */
static void load_demangler(void)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
	if (library)
		cxa_demangle = dlsym(library, "__cxa_demangle");
}

char *td_demangle(const char *mangled)
{
	if (!td_is_mangled(mangled))
		return NULL;
	char *rust = td_rust_name(mangled);
	if (rust)
		return rust;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_demangler);
	int status;
	return cxa_demangle ? cxa_demangle(mangled, NULL, NULL, &status) : NULL;
}
