#include "tdsql/completion.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_LISTED = 120,
	LIST_WIDTH = 80,
};

static bool is_in_name(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

/* A database can have any name, and the editor would print it as it is. */
static bool is_typeable(const char *name)
{
	while (is_in_name(*name) || *name == '-' || *name == '.')
		name++;
	return !*name;
}

static void offer(struct cli_list *choices, const char *prefix, const char *name)
{
	if (strncasecmp(name, prefix, strlen(prefix)) == 0 && is_typeable(name))
		cli_list_add(choices, name);
}

/* Where the word that ends @line starts. The name of a command or a saved query is the whole line. */
static const char *start_of_word(const char *line, bool command)
{
	const char *start = line + strlen(line);
	if (command && !strchr(line, ' '))
		return line + (*line == '@');
	while (start > line && (is_in_name(start[-1]) || (command && start[-1] == '-')))
		start--;
	return start;
}

/* The choices may point into *@names, which the caller frees. */
static void find_choices(struct td_db *db, const struct text *pending, const char *line, const char *word,
			 struct cli_list *choices, struct td_table **names)
{
	bool command = is_command(pending, line);
	if (command && word == line) {
		for (size_t i = 0; command_name(i); i++)
			offer(choices, word, command_name(i));
		return;
	}
	struct text before = { 0 };
	text_add(&before, pending->size ? pending->data : "", pending->size);
	text_add(&before, line, word - line);
	bool saved = command && (*line == '@' || strncmp(line, ".show ", strlen(".show ")) == 0);
	td_error_free(saved ? td_query_list(names) : td_query_complete(db, before.data, word, names));
	text_clear(&before);
	for (size_t i = 0; *names && i < td_table_row_count(*names); i++)
		offer(choices, word, td_table_row(*names, i)->text);
}

static size_t shared_length(const struct cli_list *choices)
{
	size_t length = strlen(choices->items[0]);
	for (size_t i = 1; i < choices->count; i++)
		while (strncasecmp(choices->items[0], choices->items[i], length) != 0)
			length--;
	return length;
}

static void list_choices(const struct cli_list *choices, FILE *screen)
{
	size_t column = LIST_WIDTH;
	for (size_t i = 0; i < choices->count && i < MOST_LISTED; i++) {
		size_t width = strlen(choices->items[i]) + 2;
		bool wraps = column + width > LIST_WIDTH;
		fprintf(screen, "%s%s", wraps ? "\n" : "  ", choices->items[i]);
		column = (wraps ? 0 : column) + width;
	}
	if (choices->count > MOST_LISTED)
		fprintf(screen, "\nand %zu more", choices->count - MOST_LISTED);
	fputc('\n', screen);
}

static unsigned char apply_choices(EditLine *editor, const struct cli_list *choices, size_t typed,
				   FILE *screen)
{
	if (!choices->count)
		return CC_ERROR;
	size_t shared = shared_length(choices);
	if (shared == typed && choices->count > 1) {
		list_choices(choices, screen);
		return CC_REDISPLAY;
	}
	char *word = cli_allocated(strndup(choices->items[0], shared));
	el_deletestr(editor, (int)typed);
	el_insertstr(editor, word);
	free(word);
	return CC_REFRESH;
}

unsigned char complete_word(EditLine *editor, struct td_db *db, const struct text *pending, FILE *screen)
{
	const LineInfo *edited = el_line(editor);
	size_t length = edited->cursor - edited->buffer;
	if (strspn(edited->buffer, " ") >= length) { // pasted SQL is often indented with tabs
		el_insertstr(editor, " ");
		return CC_REFRESH;
	}
	char *line = cli_allocated(strndup(edited->buffer, length));
	const char *word = start_of_word(line, is_command(pending, line));
	struct cli_list choices = { 0 };
	struct td_table *names = NULL;
	find_choices(db, pending, line, word, &choices, &names);
	unsigned char next = apply_choices(editor, &choices, strlen(word), screen);
	td_table_free(names);
	free(choices.items);
	free(line);
	return next;
}
