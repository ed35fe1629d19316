/* Older recorders do not name the machine, but some events exist on one architecture only. */
#include "format/catalog.h"

/* @name may be NULL, for any event of @system. */
static bool describes(const struct td_catalog *catalog, const char *system, const char *name)
{
	td_vec_each(entry, &catalog->by_id)
		if (*entry && strcmp((*entry)->type.system, system) == 0 &&
		    (!name || strcmp((*entry)->type.name, name) == 0))
			return true;
	return false;
}

const char *td_guess_architecture(const struct td_catalog *catalog)
{
	bool is_wide = catalog->abi.long_size == 8, big_endian = catalog->abi.big_endian;
	if (describes(catalog, "irq_vectors", NULL) || describes(catalog, "x86_fpu", NULL) ||
	    describes(catalog, "mce", "mce_record"))
		return is_wide ? "x86_64" : "i686";
	if (describes(catalog, "s390", NULL))
		return is_wide ? "s390x" : "s390";
	if (describes(catalog, "powerpc", NULL))
		return !is_wide ? "ppc" : big_endian ? "ppc64" : "ppc64le";
	// Only Arm had ipi_raise until Linux 6.4 gave it to everyone, together with ipi_send_cpu.
	if (describes(catalog, "ipi", "ipi_raise") && !describes(catalog, "ipi", "ipi_send_cpu") &&
	    !big_endian)
		return is_wide ? "aarch64" : "armv7l";
	return NULL;
}
