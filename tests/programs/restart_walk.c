/* Preloaded, it starts the walk of a BPF map again once, as the kernel does after an entry is deleted. */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <stdbool.h>

int bpf_map_get_next_key(int fd, const void *key, void *next_key)
{
	static bool has_restarted;
	__typeof__(bpf_map_get_next_key) *real = dlsym(RTLD_NEXT, __func__);
	int result = real(fd, key, next_key);
	if (result == 0 || has_restarted)
		return result;
	has_restarted = true;
	return real(fd, NULL, next_key);
}
