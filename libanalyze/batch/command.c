#include "batch/command.h"

#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

void td_command_add(struct td_command *command, const char *format, ...)
{
	td_scoped(buf) struct td_buf text = { 0 };
	va_list args;
	va_start(args, format);
	td_buf_vprintf(&text, format, args);
	va_end(args);
	char *word = td_arena_copy(&command->arena, td_buf_text(&text), text.size);
	td_scoped(error) struct td_error *error = td_vec_push(&command->words, word);
	command->failed |= text.failed || !word || error;
}

static struct td_error *read_back(int fd, struct td_buf *text)
{
	char block[4096];
	for (size_t offset = 0, got = sizeof(block); got == sizeof(block); offset += got) {
		TD_TRY(td_read_at(fd, block, sizeof(block), offset, &got));
		td_buf_add(text, block, got);
	}
	while (text->size && isspace((unsigned char)text->data[text->size - 1]))
		td_buf_truncate(text, text->size - 1);
	return td_buf_check(text);
}

static struct td_error *spawn(const struct td_command *command, int output, int complaints, pid_t *pid)
{
	char *const *words = command->words.at;
	td_scoped(vec) TD_VEC(char *) variables = { 0 };
	for (char **variable = environ; variable && *variable; variable++)
		if (!command->hidden || !td_starts_with(*variable, command->hidden))
			TD_TRY(td_vec_push(&variables, *variable));
	TD_TRY(td_vec_push(&variables, NULL));
	posix_spawn_file_actions_t actions;
	if (posix_spawn_file_actions_init(&actions))
		return td_error_nomem();
	int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
			      ?: posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO)
			      ?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
			      ?: posix_spawnp(pid, *words, &actions, NULL, words, variables.at);
	posix_spawn_file_actions_destroy(&actions);
	if (failure == ENOENT)
		return td_error_new(TD_E_NOT_FOUND, "%s is not on PATH", *words);
	errno = failure;
	return failure ? td_error_errno("cannot run %s", *words) : NULL;
}

struct td_error *td_command_run(struct td_command *command, struct td_buf *out)
{
	if (command->failed)
		return td_error_nomem();
	TD_TRY(td_vec_reserve(&command->words, command->words.count + 1)); // for the NULL after them
	td_scoped(fd) int output = -1;
	td_scoped(fd) int complaints = -1;
	TD_TRY(td_scratch_open(td_temporary_folder(), &output));
	TD_TRY(td_scratch_open(td_temporary_folder(), &complaints));
	pid_t pid = 0;
	TD_TRY(spawn(command, output, complaints, &pid));
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (!status)
		return read_back(output, out);
	td_scoped(buf) struct td_buf complaint = { 0 };
	TD_TRY(read_back(complaints, &complaint));
	return td_error_new(TD_E_IO, "%s failed: %s", *command->words.at,
			    complaint.size ? complaint.data : "it gave no reason");
}

void td_command_free(struct td_command *command)
{
	td_vec_free(&command->words);
	td_arena_free(&command->arena);
}
