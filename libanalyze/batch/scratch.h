/* A folder for temporary databases that goes away however its users end. SQLite needs files with names. */
#pragma once

#include "base/buf.h"

struct td_scratch_folder {
	struct td_buf path; // empty if there is none
	int lock; // forked processes share it, and so keep the folder
};

/** Make one in $TMPDIR, and remove those that earlier runs left there. Close it even after an error. */
struct td_error *td_scratch_folder_open(struct td_scratch_folder *folder);
/** All zeros is fine. */
void td_scratch_folder_close(struct td_scratch_folder *folder);
