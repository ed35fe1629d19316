#include "store/inputs.h"

#include "base/file.h"

struct td_error *td_inputs_add(struct td_inputs *inputs, const char *path)
{
	struct stat status;
	if (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return NULL;
	if (!S_ISREG(status.st_mode)) // who may read what came through a pipe cannot be known
		status.st_mode &= ~(S_IRWXG | S_IRWXO);
	return td_vec_push(&inputs->files, status);
}

struct td_error *td_inputs_add_list(struct td_inputs *inputs, const char *const *paths)
{
	for (; paths && *paths; paths++)
		TD_TRY(td_inputs_add(inputs, *paths));
	return NULL;
}

struct td_error *td_inputs_add_all(struct td_inputs *inputs, const struct td_inputs *more)
{
	td_vec_each(file, &more->files)
		TD_TRY(td_vec_push(&inputs->files, *file));
	return NULL;
}

void td_inputs_free(struct td_inputs *inputs)
{
	td_vec_free(&inputs->files);
}

bool td_inputs_include(const struct td_inputs *inputs, const struct stat *file)
{
	for (size_t i = 0; inputs && i < inputs->files.count; i++)
		if (td_same_file(&inputs->files.at[i], file))
			return true;
	return false;
}

mode_t td_inputs_limit_mode(const struct td_inputs *inputs, mode_t mode, gid_t group)
{
	for (size_t i = 0; inputs && i < inputs->files.count; i++) {
		const struct stat *file = &inputs->files.at[i];
		bool for_group = file->st_mode & S_IRGRP, for_others = file->st_mode & S_IROTH;
		if (file->st_gid != group) // then either class may hold members of the input's group, or not
			for_group = for_others = for_group && for_others;
		mode &= ~((for_group ? 0 : S_IRWXG) | (for_others ? 0 : S_IRWXO));
	}
	return mode;
}

gid_t td_inputs_group(const struct td_inputs *inputs)
{
	for (size_t i = 0; inputs && i < inputs->files.count; i++)
		if ((inputs->files.at[i].st_mode & (S_IRGRP | S_IROTH)) == S_IRGRP)
			return inputs->files.at[i].st_gid;
	return (gid_t)-1;
}
