/* Files that people take for traces: what each is, and how to get from it to one that we read. */
#pragma once

#include "base/error.h"
#include "format/event.h"

/** An error if the file that starts with @head is of such a kind, otherwise NULL. */
struct td_error *td_refuse_foreign(struct td_bytes head);
/** Always an error. */
struct td_error *td_refuse_folder(int fd);
