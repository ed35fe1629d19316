#include "base/error.h"

#include "base/scope.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct td_error {
	enum td_error_code code;
	char *message;
	bool lasting; // not told by its address, as libtdrecord has its own copy of this file
};

static struct td_error out_of_memory = { TD_E_NOMEM, (char *)"out of memory", true };

const char *td_version(void)
{
	return TD_VERSION;
}

struct td_error *td_error_nomem(void)
{
	return &out_of_memory;
}

/* The formatted text, followed by ": " and @cause where there is one. */
TD_PRINTF(3, 0)
static struct td_error *compose(enum td_error_code code, const char *cause, const char *format, va_list args)
{
	char *formatted;
	if (vasprintf(&formatted, format, args) < 0)
		return &out_of_memory;
	td_scoped(free) char *text = formatted;
	struct td_error *error = calloc(1, sizeof(*error));
	if (!error || asprintf(&error->message, "%s%s%s", text, cause ? ": " : "", cause ? cause : "") < 0) {
		free(error);
		return &out_of_memory;
	}
	error->code = code;
	return error;
}

struct td_error *td_error_new(enum td_error_code code, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct td_error *error = compose(code, NULL, format, args);
	va_end(args);
	return error;
}

struct td_error *td_error_errno(const char *format, ...)
{
	const char *cause = strerror(errno);
	va_list args;
	va_start(args, format);
	struct td_error *error = compose(TD_E_IO, cause, format, args);
	va_end(args);
	return error;
}

struct td_error *td_error_wrap(struct td_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	va_list args;
	va_start(args, format);
	struct td_error *wrapped = compose(error->code, error->message, format, args);
	va_end(args);
	td_error_free(error);
	return wrapped;
}

enum td_error_code td_error_code(const struct td_error *error)
{
	return error->code;
}

const char *td_error_message(const struct td_error *error)
{
	return error->message;
}

void td_error_free(struct td_error *error)
{
	if (!error || error->lasting)
		return;
	free(error->message);
	free(error);
}

void td_warn(const struct td_observer *observer, const char *format, ...)
{
	if (!observer || !observer->warn)
		return;
	va_list args;
	va_start(args, format);
	struct td_error *warning = compose(TD_E_INVALID, NULL, format, args);
	va_end(args);
	observer->warn(observer->context, warning->message);
	td_error_free(warning);
}

struct td_error *td_progress(const struct td_observer *observer, uint64_t done, uint64_t total)
{
	if (observer && observer->progress && !observer->progress(observer->context, done, total))
		return td_error_new(TD_E_CANCELLED, "interrupted");
	return NULL;
}

struct td_error *td_options_copy(void *ours, size_t our_size, const void *theirs)
{
	memset(ours, 0, our_size);
	if (!theirs)
		return NULL;
	size_t their_size = *(const size_t *)theirs;
	if (their_size < sizeof(size_t))
		return td_error_new(TD_E_INVALID,
				    "an options struct must start with its size: use TD_OPTIONS");
	for (size_t i = our_size; i < their_size; i++)
		if (((const char *)theirs)[i])
			return td_error_new(TD_E_INVALID, "an option is newer than library %s", TD_VERSION);
	memcpy(ours, theirs, td_min(our_size, their_size));
	return NULL;
}

void td_hand_over(void *theirs, const void *ours, size_t our_size)
{
	size_t size = td_min(*(const size_t *)theirs, our_size);
	if (size > sizeof(size))
		memcpy((char *)theirs + sizeof(size), (const char *)ours + sizeof(size), size - sizeof(size));
}
