/* The blk tracer's lines, as the records that blktrace_api.h defines. */
#include "read/text/body.h"

enum {
	SECTOR_SIZE = 512,
	CATEGORY_SHIFT = 16,
	// Categories
	READ = 1 << 0,
	WRITE = 1 << 1,
	FLUSH = 1 << 2,
	SYNC = 1 << 3,
	QUEUE = 1 << 4,
	REQUEUE = 1 << 5,
	ISSUE = 1 << 6,
	COMPLETE = 1 << 7,
	NOTIFY = 1 << 10,
	AHEAD = 1 << 11,
	META = 1 << 12,
	DISCARD = 1 << 13,
	FUA = 1 << 15,
};

static const struct {
	const char *letters, *word; // the second is for options/verbose
	unsigned number, category;
} actions[] = {
	{ "Q", "queue", 1, QUEUE },
	{ "M", "backmerge", 2, QUEUE },
	{ "F", "frontmerge", 3, QUEUE },
	{ "G", "getrq", 4, QUEUE },
	{ "S", "sleeprq", 5, QUEUE },
	{ "R", "requeue", 6, REQUEUE },
	{ "D", "issue", 7, ISSUE },
	{ "C", "complete", 8, COMPLETE },
	{ "P", "plug", 9, QUEUE },
	{ "U", "unplug_io", 10, QUEUE },
	{ "UT", "unplug_timer", 11, QUEUE },
	{ "I", "insert", 12, QUEUE },
	{ "X", "split", 13 },
	{ "B", "bounce", 14 },
	{ "A", "remap", 15, QUEUE },
	{ "m", "message", 2, NOTIFY },
};

/* 0 if @word names none. */
static unsigned action_of(struct td_chars word)
{
	for (size_t i = 0; i < td_countof(actions); i++)
		if (td_chars_are(word, actions[i].letters) || td_chars_are(word, actions[i].word))
			return actions[i].number | actions[i].category << CATEGORY_SHIFT;
	return 0;
}

/* "FWFS": a flush before, the operation, and its qualifiers. */
static unsigned categories_of(struct td_chars rwbs)
{
	static const char letters[] = "DWRFASM";
	static const unsigned bits[] = { DISCARD, WRITE, READ, FUA, AHEAD, SYNC, META, 0 };
	unsigned categories = td_chars_take(&rwbs, "F") ? FLUSH : 0;
	for (; rwbs.at < rwbs.end; rwbs.at++)
		categories |= bits[strchrnul(letters, *rwbs.at) - letters];
	return categories;
}

static struct td_chars take_word(struct td_chars *text)
{
	td_chars_skip_blanks(text);
	return td_chars_take_until(text, " ");
}

/* "8,16   D  WS 90112 + 16 [pump]", or with an error's number in the brackets of a completion. */
bool td_body_parse_blk(struct td_body *body, struct td_chars text)
{
	struct td_chars device = take_word(&text);
	td_chars_take_shape(&text, "~9 ~9.9 ~9 "); // the head of options/blk_classic
	td_chars_take_shape(&text, "~9,9 "); // a cgroup, or else its name
	struct td_chars word = take_word(&text);
	unsigned action =
		action_of(td_chars_start(word, "/") || td_chars_start(word, "<") ? take_word(&text) : word);
	td_body_start(body, "blktrace");
	if (!action || !td_chars_find(device, ",") || !td_body_add(body, td_chars_of("device"), device))
		return false;
	action |= categories_of(take_word(&text)) << CATEGORY_SHIFT;

	uint64_t sector = 0, sectors = 0;
	td_chars_skip_blanks(&text);
	if (td_chars_take_decimal(&text, &sector) && td_chars_take(&text, " + "))
		td_chars_take_decimal(&text, &sectors);
	td_body_add_number(body, "sector", (int64_t)sector);
	td_body_add_number(body, "bytes", (int64_t)(sectors * SECTOR_SIZE));
	td_body_add_number(body, "action", action);
	if (action >> CATEGORY_SHIFT & (COMPLETE | REQUEUE) && td_chars_take_shape(&text, "~["))
		td_body_add(body, td_chars_of("error"), td_chars_take_until(&text, "]"));
	bool is_whole = text.at < text.end &&
			(text.end[-1] == ']' || td_chars_find(text, "] ") || td_chars_find(text, " <- "));
	return is_whole || action >> CATEGORY_SHIFT & NOTIFY;
}
