/* Just enough of SQL's lexical rules to look through a statement. SQLite does all of the parsing. */
#pragma once

#include "base/error.h"

/** A word, a number, quoted text with its quotes, or one other character. */
struct td_token {
	const char *text;
	size_t size;
};

/** Take the next token off *@rest, skipping spaces and comments. False at the end. */
bool td_token_next(const char **rest, struct td_token *token);
/** @token without the quotes of a name. */
struct td_token td_token_name(struct td_token token);
/** Whether @token is the keyword or the name @word, in any case. */
bool td_token_is(struct td_token token, const char *word);
/** Whether it is one of @words, which are separated by spaces. */
bool td_token_is_any(struct td_token token, const char *words);
bool td_sql_mentions(const char *sql, const char *word);
/** The length of the first statement, or of all of @sql if it has no semicolon. Triggers are cut short. */
size_t td_sql_first_length(const char *sql);
/** The token that starts the first statement; an empty one if @sql has no statement. */
struct td_token td_sql_first_word(const char *sql);
