/* A stretch of a line, read from the front. A function that fails to take something changes nothing. */
#pragma once

#include "base/arena.h"
#include "base/scope.h"

#include <stdint.h>

struct td_chars {
	const char *at, *end;
};

static inline size_t td_chars_size(struct td_chars chars)
{
	return chars.end - chars.at;
}

static inline struct td_chars td_chars_of(const char *text)
{
	return (struct td_chars){ text, text + strlen(text) };
}

static inline struct td_chars td_chars_of_string(const struct td_string *string)
{
	return (struct td_chars){ string->text, string->text + string->size };
}

static inline bool td_chars_equal(struct td_chars a, struct td_chars b)
{
	return td_chars_size(a) == td_chars_size(b) &&
	       (a.at == a.end || (*a.at == *b.at && !memcmp(a.at, b.at, td_chars_size(a))));
}

static inline bool td_chars_are(struct td_chars chars, const char *text)
{
	return td_chars_equal(chars, td_chars_of(text));
}

static inline bool td_chars_start(struct td_chars chars, const char *text)
{
	return td_chars_size(chars) >= strlen(text) && !memcmp(chars.at, text, strlen(text));
}

static inline bool td_chars_take(struct td_chars *chars, const char *text)
{
	bool found = td_chars_start(*chars, text);
	chars->at += found ? strlen(text) : 0;
	return found;
}

static inline bool td_chars_take_last(struct td_chars *chars, const char *text)
{
	size_t size = strlen(text);
	bool found = td_chars_size(*chars) >= size && !memcmp(chars->end - size, text, size);
	chars->end -= found ? size : 0;
	return found;
}

/** Where @text first occurs, or NULL. */
static inline const char *td_chars_find(struct td_chars chars, const char *text)
{
	return memmem(chars.at, td_chars_size(chars), text, strlen(text));
}

static inline bool td_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool td_is_name_char(char c)
{
	return td_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/** For a literal @set, the compiler makes this a few comparisons. */
__attribute__((always_inline)) static inline bool td_is_among(char c, const char *set)
{
	bool found = false;
	size_t count = strlen(set);
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		found = found || set[i] == c;
	return found;
}

/** The signs with which the kernel marks a long delay. */
#define TD_DELAY_MARKS "+!#*@$"

static inline bool td_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/** Gives how many spaces and tabs it took. */
static inline size_t td_chars_skip_blanks(struct td_chars *chars)
{
	const char *start = chars->at, *at = start;
	while (at < chars->end && td_is_blank(*at))
		at++;
	chars->at = at;
	return at - start;
}

/** Take all before the first of the characters in @stops, or else all. */
__attribute__((always_inline)) static inline struct td_chars td_chars_take_until(struct td_chars *chars,
										 const char *stops)
{
	const char *start = chars->at, *at = start;
	while (at < chars->end && !td_is_among(*at, stops))
		at++;
	chars->at = at;
	return (struct td_chars){ start, at };
}

struct td_chars td_chars_trim(struct td_chars chars);
/** Take letters, digits and underscores; there may be none. */
struct td_chars td_chars_take_name(struct td_chars *chars);
/** Take the last word and the blanks before it. */
struct td_chars td_chars_take_last_word(struct td_chars *chars);
/**
 * Take text of a @shape, in which these stand for others: 9 for digits, ~ for any blanks, %d for one digit,
 * %x for hexadecimal digits, %a for letters, and %w for all before a blank.
 */
bool td_chars_take_shape(struct td_chars *chars, const char *shape);
/** These take digits only, and fail on overflow. */
bool td_chars_take_decimal(struct td_chars *chars, uint64_t *number);
bool td_chars_take_hex(struct td_chars *chars, uint64_t *number);
/** Take blanks, then a decimal number below @limit. */
bool td_chars_take_index(struct td_chars *chars, uint32_t limit, uint32_t *number);
