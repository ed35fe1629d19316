#include "format/pointed.h"

#include "base/scope.h"

#include <arpa/inet.h>
#include <ctype.h>

/* Linux has these numbers on every architecture. */
enum {
	FAMILY_IPV4 = 2,
	FAMILY_IPV6 = 10,
	MOST_HEX_BYTES = 64,
};

size_t td_pointed_length(const char *letters)
{
	size_t length = 0;
	while (isalnum((unsigned char)letters[length]))
		length++;
	return length && strchr("MmIiUh", *letters) ? length : 0;
}

static bool has_letter(const char *letters, char letter)
{
	return memchr(letters + 1, letter, td_pointed_length(letters) - 1);
}

static void put_hex_bytes(struct td_buf *out, const uint8_t *bytes, size_t count, const char *separator,
			  bool reversed)
{
	for (size_t i = 0; i < count; i++)
		td_buf_printf(out, "%s%02x", i ? separator : "", bytes[reversed ? count - 1 - i : i]);
}

static void put_ipv4(struct td_buf *out, const char *letters, const uint8_t *bytes, bool big_endian)
{
	bool reversed = has_letter(letters, 'l') || (has_letter(letters, 'h') && !big_endian);
	for (size_t i = 0; i < 4; i++)
		td_buf_printf(out, "%s%0*u", i ? "." : "", *letters == 'i' ? 3 : 1,
			      bytes[reversed ? 3 - i : i]);
}

static void put_ipv6(struct td_buf *out, const char *letters, const uint8_t *bytes)
{
	char compressed[INET6_ADDRSTRLEN];
	if (*letters == 'I' && has_letter(letters, 'c')) {
		td_buf_puts(out, inet_ntop(AF_INET6, bytes, compressed, sizeof(compressed)));
		return;
	}
	for (size_t i = 0; i < 16; i += 2)
		td_buf_printf(out, "%s%02x%02x", i && *letters == 'I' ? ":" : "", bytes[i], bytes[i + 1]);
}

/* A sockaddr_in has its address at byte 4, and a sockaddr_in6 at byte 8. Both have the port at byte 2. */
static bool put_socket(struct td_buf *out, const char *letters, struct td_bytes bytes, bool big_endian)
{
	uint64_t family = bytes.size >= 8 ? td_load(bytes.data, 2, big_endian) : 0;
	bool with_port = has_letter(letters, 'p');
	if (family == FAMILY_IPV4) {
		put_ipv4(out, letters, bytes.data + 4, big_endian);
	} else if (family == FAMILY_IPV6 && bytes.size >= 24) {
		td_buf_puts(out, with_port ? "[" : "");
		put_ipv6(out, letters, bytes.data + 8);
		td_buf_puts(out, with_port ? "]" : "");
	} else {
		return false;
	}
	if (with_port)
		td_buf_printf(out, ":%u", (unsigned)td_load(bytes.data + 2, 2, true));
	return true;
}

static void put_uuid(struct td_buf *out, const char *letters, const uint8_t *bytes)
{
	static const uint8_t groups[] = { 4, 2, 2, 2, 6 };
	size_t start = out->size;
	for (size_t i = 0; i < td_countof(groups); bytes += groups[i++]) {
		td_buf_puts(out, i ? "-" : "");
		put_hex_bytes(out, bytes, groups[i], "", i < 3 && tolower(letters[1]) == 'l');
	}
	for (size_t i = start; i < out->size && (letters[1] == 'L' || letters[1] == 'B'); i++)
		out->data[i] = (char)toupper(out->data[i]);
}

bool td_put_pointed(struct td_buf *out, const char *letters, int width, struct td_bytes bytes,
		    bool big_endian)
{
	char kind = (char)tolower(*letters), variant = letters[1];
	size_t count = td_min(width, MOST_HEX_BYTES);
	if (kind == 'h' && bytes.size >= count)
		put_hex_bytes(out, bytes.data, count,
			      variant == 'C'   ? ":"
			      : variant == 'D' ? "-"
			      : variant == 'N' ? ""
					       : " ",
			      false);
	else if (kind == 'm' && bytes.size >= 6)
		put_hex_bytes(out, bytes.data, 6,
			      *letters == 'm'  ? ""
			      : variant == 'F' ? "-"
					       : ":",
			      variant == 'R');
	else if (kind == 'u' && bytes.size >= 16)
		put_uuid(out, letters, bytes.data);
	else if (kind == 'i' && variant == '4' && bytes.size >= 4)
		put_ipv4(out, letters, bytes.data, big_endian);
	else if (kind == 'i' && variant == '6' && bytes.size >= 16)
		put_ipv6(out, letters, bytes.data);
	else
		return kind == 'i' && variant == 'S' && put_socket(out, letters, bytes, big_endian);
	return true;
}
