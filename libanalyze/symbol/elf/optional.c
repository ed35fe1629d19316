#include "symbol/elf/optional.h"

#include "base/scope.h"
#include "symbol/elf/rust_name.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static char *(*cxa_demangle)(const char *mangled, char *buffer, size_t *size, int *status);

static void load_demangler(void)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
	if (library)
		cxa_demangle = dlsym(library, "__cxa_demangle");
}

bool td_is_mangled(const char *name)
{
	return !strncmp(name, "_Z", 2);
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

struct td_error *td_debuginfod_fetch(const void *build_id, size_t size, char **path)
{
	// It stays loaded: the libraries that it brings in do not clean up after themselves.
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!library)
		return td_error_new(TD_E_UNSUPPORTED, "debuginfod needs the package libdebuginfod1");
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const void *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return td_error_new(TD_E_UNSUPPORTED, "libdebuginfod does not start");
	td_scoped(fd) int fd = find(client, build_id, (int)size, path);
	end(client);
	return fd < 0 ? td_error_new(TD_E_NOT_FOUND, "debuginfod: %s", strerror(-fd)) : NULL;
}
