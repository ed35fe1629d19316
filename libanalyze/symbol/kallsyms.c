#include "symbol/kallsyms.h"

#include "base/text.h"
#include "base/value.h"
#include "symbol/hex.h"

enum {
	TYPICAL_LINE = 32,
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static const char *skip_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

/** Cut "[module]" off the end of the text from @name to @end, and give the module. */
static const char *cut_module(char *name, char *end)
{
	char *open = end[-1] == ']' ? memrchr(name, '[', end - name) : NULL;
	if (!open || open == name || !is_blank(open[-1]))
		return NULL;
	end[-1] = '\0';
	for (char *blank = open - 1; is_blank(*blank); blank--)
		*blank = '\0';
	return open + 1;
}

/** "address [size] type name [[module]]". The names are ended in place. */
static bool parse_line(char *line, char *end, struct td_ksym *symbol)
{
	while (end > line && (is_blank(end[-1]) || end[-1] == '\r'))
		end--;
	*end = '\0';
	const char *at = skip_blanks(line);
	if (!td_hex_read(&at, &symbol->addr) || !is_blank(*at))
		return false;
	at = skip_blanks(at);
	uint64_t size = 0;
	if (at[0] && !is_blank(at[1]) && !(td_hex_read(&at, &size) && is_blank(*at)))
		return false;
	at = skip_blanks(at);
	if ((at[0] | 0x20) < 'a' || (at[0] | 0x20) > 'z' || !is_blank(at[1]))
		return false;
	symbol->size = td_min(size, UINT32_MAX);
	symbol->type = at[0];
	symbol->name = skip_blanks(at + 1);
	symbol->module = cut_module(line + (symbol->name - line), end);
	return true;
}

/** Not a constant, an offset into per-CPU data, or a label of the assembler's. */
static bool names_an_address(const struct td_ksym *symbol)
{
	const char *name = symbol->name;
	char type = (char)(symbol->type | 0x20);
	return symbol->addr && type != 'a' && type != 'u' && type != 'n' && name[0] != '$' &&
	       !(name[0] == '.' && name[1] == 'L');
}

/** By address, then in the order of the text. */
TD_DEFINE_ORDER(compare_symbols, struct td_ksym,
		td_compare(a->addr, b->addr) ?: td_compare(a->name, b->name));

/** The kernel proper comes first and in order, so only the modules after it are sorted, and merged in. */
static struct td_error *sort_symbols(struct td_kallsyms *table)
{
	struct td_ksym *symbols = table->symbols.at;
	size_t count = table->symbols.count, head = 1;
	while (head < count && symbols[head - 1].addr <= symbols[head].addr)
		head++;
	if (head >= count)
		return NULL;
	size_t rest = count - head;
	td_scoped(free) struct td_ksym *tail = TD_NEED(malloc(rest * sizeof(*tail)));
	memcpy(tail, symbols + head, rest * sizeof(*tail));
	qsort(tail, rest, sizeof(*tail), compare_symbols);
	while (rest) {
		bool from_head = head && symbols[head - 1].addr > tail[rest - 1].addr;
		symbols[--count] = from_head ? symbols[--head] : tail[--rest];
	}
	return NULL;
}

/** Megabytes of text at every import: look at a word at a time. */
static bool is_ascii(const char *text, size_t size)
{
	uint64_t bits = 0, word;
	for (; size >= sizeof(word); size -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		bits |= word;
	}
	while (size--)
		bits |= (uint8_t)*text++;
	return !(bits & 0x8080808080808080U);
}

static struct td_error *make_stored_text(struct td_buf *text)
{
	if (is_ascii(text->data, text->size) && strchrnul(text->data, '\\') == text->data + text->size)
		return NULL;
	struct td_buf stored = { 0 };
	td_text_store(&stored, text->data, text->size);
	td_buf_free(text);
	*text = stored;
	return td_buf_check(text);
}

struct td_error *td_kallsyms_parse(struct td_kallsyms *table)
{
	TD_TRY(td_buf_check(&table->text));
	if (!table->text.size)
		return NULL;
	TD_TRY(make_stored_text(&table->text));
	TD_TRY(td_vec_reserve(&table->symbols, table->text.size / TYPICAL_LINE));
	char *line = table->text.data, *text_end = line + table->text.size;
	size_t lines = 0, zeros = 0;
	for (char *end; line < text_end; line = end + 1) {
		end = memchr(line, '\n', text_end - line) ?: text_end;
		struct td_ksym symbol = { 0 };
		if (!parse_line(line, end, &symbol))
			continue;
		lines++;
		zeros += !symbol.addr;
		if (names_an_address(&symbol))
			TD_TRY(td_vec_push(&table->symbols, symbol));
	}
	// Some kernels hide all but a few addresses, and those few would then claim their neighbours'.
	table->hidden = zeros > lines / 2;
	if (table->hidden)
		table->symbols.count = 0;
	TD_TRY(sort_symbols(table));
	td_extents_assign(table);
	return NULL;
}

void td_kallsyms_free(struct td_kallsyms *table)
{
	td_buf_free(&table->text);
	td_vec_free(&table->symbols);
	table->hidden = false;
}

const struct td_ksym *td_kallsyms_find(const struct td_kallsyms *table, uint64_t addr)
{
	size_t low = td_vec_bisect(symbol, &table->symbols, symbol->addr <= addr);
	if (!low)
		return NULL;
	const struct td_ksym *symbol = &table->symbols.at[low - 1];
	symbol -= symbol->alias;
	return addr - symbol->addr < symbol->size ? symbol : NULL;
}

const struct td_ksym *td_kallsyms_named(const struct td_kallsyms *table, const char *name)
{
	td_vec_each(symbol, &table->symbols)
		if (symbol->name[0] == name[0] && !strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

struct td_error *td_kallsyms_shift(struct td_kallsyms *table, uint64_t shift, unsigned long_size)
{
	uint64_t mask = long_size == 4 ? UINT32_MAX : UINT64_MAX, previous = 0;
	td_vec_each(symbol, &table->symbols) {
		symbol->addr = (symbol->addr + shift) & mask;
		if (symbol->addr < previous || symbol->size > mask - symbol->addr)
			return td_error_new(TD_E_INVALID, "a KASLR shift of %#llx puts symbols out of range",
					    (unsigned long long)shift);
		previous = symbol->addr;
	}
	return NULL;
}

void td_ksym_row(const struct td_ksym *symbol, struct td_value row[TD_KSYM_COLUMNS])
{
	row[0] = td_integer((int64_t)symbol->addr);
	row[1] = td_integer(symbol->alias);
	row[2] = symbol->size ? td_integer((int64_t)(symbol->addr + symbol->size)) : td_null();
	row[3] = td_text(symbol->name);
	row[4] = td_text(symbol->module);
	row[5] = td_sized_text(&symbol->type, 1);
}
