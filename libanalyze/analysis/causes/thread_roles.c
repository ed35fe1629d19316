#include "analysis/causes/thread_roles.h"

#include "model/history.h"

#include <ctype.h>

bool td_name_is_among(const char *name, const char *names)
{
	while (name && *names) {
		size_t size = strcspn(names, " ");
		bool prefix = names[size - 1] == '*';
		// The compiler names a function's clones name.isra.0 and the like.
		if (strncmp(name, names, size - prefix) == 0 && (prefix || !name[size] || name[size] == '.'))
			return true;
		names += size + (names[size] == ' ');
	}
	return false;
}

bool td_is_storage_interrupt(const char *name)
{
	return td_name_is_among(name, "BLOCK nvme* ahci* ata_* mmc* ufshcd* mpt3sas* megasas*") ||
	       (td_name_is_among(name, "virtio*") && strstr(name, "-req"));
}

bool td_is_kernel_thread(const char *comm)
{
	return td_is_bound_kernel_thread(comm) ||
	       td_name_is_among(
		       comm,
		       "kworker/* jbd2/* xfsaild/* xfs-* btrfs-* f2fs_* dmcrypt_write* txg_sync kswapd* "
		       "kcompactd* khugepaged ksmd kthreadd rcu_* oom_reaper scsi_eh_*");
}

bool td_is_bound_kernel_thread(const char *comm)
{
	const char *slash = comm ? strchr(comm, '/') : NULL;
	return slash && isdigit((unsigned char)slash[1]);
}

bool td_sleep_is_idle(const char *state, const char *comm)
{
	if (state[0] == 'S')
		return td_is_bound_kernel_thread(comm);
	return state[0] != 'D';
}

bool td_is_urgent(int64_t priority, const char *comm)
{
	bool housekeeper = priority == TD_FIRST_NORMAL_PRIORITY - 2 && comm &&
			   (td_is_bound_kernel_thread(comm) || strncmp(comm, "rcu_", strlen("rcu_")) == 0);
	return td_is_realtime(priority) && !housekeeper &&
	       !(priority == 0 && td_name_is_among(comm, "migration/*"));
}
