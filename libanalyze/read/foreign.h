/* Files that people take for traces: what each is, and how to get from it to one that we read. */
#pragma once

#include "base/error.h"

/** An error if the regular file @fd is of such a kind, otherwise NULL. */
struct td_error *td_refuse_foreign(int fd);
/** Always an error. */
struct td_error *td_refuse_folder(int fd);
