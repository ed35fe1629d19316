#include "format/c_type.h"

#include "base/scope.h"

#include <string.h>

enum {
	KERNEL_LONG = 0,
};

/* Each name stands between blanks. */
static const struct {
	unsigned size;
	bool is_signed;
	const char *names;
} integers[] = {
	{ 1, false, " u8 __u8 uint8_t u_char bool _Bool " },
	{ 1, true, " s8 __s8 int8_t " },
	{ 2, false, " u16 __u16 uint16_t __le16 __be16 umode_t old_uid_t old_gid_t " },
	{ 2, true, " s16 __s16 int16_t " },
	{ 4, false, " u32 __u32 uint32_t uint __le32 __be32 uid_t gid_t qid_t dev_t gfp_t enum " },
	{ 4, true, " s32 __s32 int32_t pid_t clockid_t timer_t mqd_t key_t key_serial_t rwf_t " },
	{ 8, false, " u64 __u64 uint64_t __le64 __be64 " },
	{ 8, true, " s64 __s64 int64_t loff_t ktime_t time64_t " },
	{ KERNEL_LONG, false, " size_t ulong uintptr_t " },
	{ KERNEL_LONG, true, " ssize_t off_t " },
};

static const char separators[] = " \t";

/* Whether one of the words before any bracket in @declared is among @names. */
static bool mentions(const char *declared, const char *names)
{
	for (const char *word = declared; *word && *word != '[';) {
		size_t size = strcspn(word, " \t[");
		for (const char *name = names; size && (name = strchr(name, ' ')) && *++name;)
			if (strncmp(name, word, size) == 0 && name[size] == ' ')
				return true;
		word += size;
		word += strspn(word, separators);
	}
	return false;
}

static unsigned built_in_size(const char *declared, unsigned long_size)
{
	if (mentions(declared, " char "))
		return 1;
	if (mentions(declared, " short "))
		return 2;
	if (mentions(declared, " long "))
		return strstr(declared, "long long") ? 8 : long_size;
	return mentions(declared, " int unsigned signed ") ? 4 : 0;
}

struct td_c_type td_c_type_named(const char *declared, unsigned long_size)
{
	if (memchr(declared, '*', strcspn(declared, "[")))
		return (struct td_c_type){ .size = long_size };
	if (mentions(declared, " cpumask_t "))
		return (struct td_c_type){ .size = long_size, .is_cpumask = true };
	if (mentions(declared, " struct union uuid_t guid_t "))
		return (struct td_c_type){ .is_struct = true };
	for (size_t i = 0; i < td_countof(integers); i++)
		if (mentions(declared, integers[i].names))
			return (struct td_c_type){ integers[i].size ?: long_size, integers[i].is_signed };

	unsigned size = built_in_size(declared, long_size);
	return (struct td_c_type){
		.size = size,
		.is_signed = size && !mentions(declared, " unsigned "),
		.is_text = size == 1 && !mentions(declared, " unsigned signed "),
	};
}
