#include "read/damage.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void add_note(struct td_damage *damage, const char *note)
{
	char *end = damage->summary + damage->shown_size;
	size_t room = sizeof(damage->summary) - damage->shown_size;
	if (memmem(damage->summary, damage->shown_size, note, strlen(note)))
		return;
	if (++damage->count <= TD_DAMAGE_SHOWN)
		damage->shown_size += snprintf(end, room, "%s%s", damage->count > 1 ? "; " : "", note);
	else
		snprintf(end, room, "; and %zu more", damage->count - TD_DAMAGE_SHOWN);
}

struct td_error *td_damage_note(struct td_damage *damage, const char *format, ...)
{
	char note[TD_DAMAGE_NOTE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	if (damage->strict)
		return td_error_new(TD_E_CORRUPT, "%s; without --strict, what is left is read", note);

	pthread_mutex_lock(&damage->lock);
	add_note(damage, note);
	pthread_mutex_unlock(&damage->lock);
	return NULL;
}

struct td_error *td_damage_absorb(struct td_damage *damage, struct td_error *error)
{
	if (!error || td_error_code(error) != TD_E_CORRUPT || damage->strict)
		return error;
	struct td_error *failure = td_damage_note(damage, "%s", td_error_message(error));
	td_error_free(error);
	return failure;
}
