/* A batch's folder: what each file in it is called, and writing them so that a kill loses nothing. */
#pragma once

#include "batch/batch.h"
#include "store/guard.h"

#include <limits.h>

#define TD_BATCH_MARK ".tdbatch" // the folder whose presence makes its parent a batch's
#define TD_BATCH_PLAN TD_BATCH_MARK "/plan"
#define TD_BATCH_FLEET "fleet.db"
#define TD_BATCH_INDEX "index.html"
#define TD_BATCH_SLURM "slurm"

/** What a batch makes of one trace. */
enum td_product {
	TD_PRODUCT_RESULT,
	TD_PRODUCT_REPORT,
	TD_PRODUCT_DATABASE,
	TD_PRODUCT_COUNT,
};

/** 96 bits of hash, the same on every host. */
struct td_digest {
	uint32_t crc;
	uint64_t fnv;
	char text[25];
};

struct td_digest td_digest_of(const void *bytes, size_t size);

static inline struct td_digest td_file_digest(const struct td_batch_file *file)
{
	return td_digest_of(file->path, strlen(file->path));
}

/** A path from the batch's folder. */
struct td_product_name {
	char text[128];
};

/** An absolute path. td_folder_locate() leaves room for every name. */
struct td_batch_path {
	char text[PATH_MAX];
};

struct td_product_name td_product_name(const struct td_batch_file *file, enum td_product product);
struct td_batch_path td_folder_path(const struct td_batch *batch, const char *name);
struct td_batch_path td_product_path(const struct td_batch *batch, const struct td_batch_file *file,
				     enum td_product product);

/** Set the batch's absolute folder from its name. It need not exist. */
struct td_error *td_folder_locate(struct td_batch *batch);
/** Make the folder a batch's, unless that would replace someone's files. */
struct td_error *td_folder_claim(const struct td_batch *batch);
/** Whether a batch's folder has @name for its own use. */
bool td_folder_reserves(const char *name);

/** Make the folders that lead to @path. */
struct td_error *td_folder_prepare(const char *path);
/**
 * Write a file whose name only a batch would use. It is no more readable than @source, which may be NULL. A
 * file that has a checksum, and that can be made again after a power cut, needs no @sync.
 */
struct td_error *td_folder_save(const char *path, const char *source, const struct td_buf *bytes, bool sync);
/** Have this host look at the folder afresh, after others have written to it. */
void td_folder_refresh(const struct td_batch *batch);

/** Remove @file's kept database if its trace can give it again. */
void td_products_remove_database(const struct td_batch *batch, const struct td_batch_file *file);
/** Remove all that was made of @file, finished or not, but for a database that cannot be made again. */
void td_products_remove(const struct td_batch *batch, const struct td_batch_file *file);
/** Take from what was made of @file the rights that it has lost since. */
void td_products_restrict(const struct td_batch *batch, const struct td_batch_file *file);
/** Remove the unfinished products of workers that died, also where another worker finished the trace. */
void td_products_sweep(const struct td_batch *batch);
