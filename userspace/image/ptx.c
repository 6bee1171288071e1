// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "image/formats.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* If @text starts with @word, steps over it. */
static bool take(struct bytes *text, const char *word)
{
	if (!bytes_start_with(*text, word))
		return false;
	*text = bytes_from(*text, strlen(word));
	return true;
}

static void take_through(struct bytes *text, const char *end)
{
	const uint8_t *found = memmem(text->data, text->size, end, strlen(end));

	*text = bytes_from(*text, found ? found - text->data + strlen(end) : text->size);
}

static void take_blanks(struct bytes *text)
{
	while (text->size) {
		if (isspace(text->data[0]))
			*text = bytes_from(*text, 1);
		else if (take(text, "//"))
			take_through(text, "\n");
		else if (take(text, "/*"))
			take_through(text, "*/");
		else
			return;
	}
}

/* Takes one to three digits. */
static bool take_number(struct bytes *text, unsigned int *number)
{
	size_t digits = 0;

	for (*number = 0; digits < text->size && isdigit(text->data[digits]); digits++)
		*number = *number * 10 + (text->data[digits] - '0');
	*text = bytes_from(*text, digits);
	return digits && digits <= 3;
}

static bool take_version(struct bytes *text, struct image *image)
{
	unsigned int major, minor;

	take_blanks(text);
	if (!take(text, ".version"))
		return false;
	take_blanks(text);
	if (!take_number(text, &major) || !take(text, ".") || !take_number(text, &minor))
		return false;
	image->ptx_version = major * 10 + minor;
	return major && minor <= 9;
}

/* The architecture may stand anywhere in a list such as "texmode_independent, sm_90a, debug". */
static bool take_target(struct bytes *text, struct image *image)
{
	take_blanks(text);
	if (!take(text, ".target"))
		return false;
	do {
		take_blanks(text);
		if ((take(text, "sm_") || take(text, "compute_")) &&
		    take_number(text, &image->arch) &&
		    (bytes_start_with(*text, "a") || bytes_start_with(*text, "f")))
			image->variant = (char)text->data[0];
		while (text->size && (isalnum(text->data[0]) || text->data[0] == '_'))
			*text = bytes_from(*text, 1);
		take_blanks(text);
	} while (take(text, ","));
	return image->arch >= IMAGE_MIN_ARCH && image->arch <= IMAGE_MAX_ARCH;
}

/* PTX has no length. What shows a cut is a block or a statement that never ends. */
static bool statements_end(struct bytes text)
{
	bool ended = true;
	long depth = 0;

	for (; take_blanks(&text), text.size && depth >= 0;) {
		uint8_t next = text.data[0];

		if (next == '.' && (take(&text, ".address_size") || take(&text, ".file"))) {
			take_through(&text, "\n");
			continue;
		}
		text = bytes_from(text, 1);
		if (next == '"')
			take_through(&text, "\"");
		depth += (next == '{') - (next == '}');
		ended = next == '}' || next == ';';
	}
	return ended && !depth;
}

struct bytes ptx_trim(struct bytes whole)
{
	take(&whole, BYTE_ORDER_MARK);
	while (whole.size && !whole.data[whole.size - 1])
		whole.size--;
	return whole;
}

bool ptx_detect(struct bytes whole)
{
	struct bytes text = ptx_trim(whole);

	take_blanks(&text);
	return bytes_start_with(text, ".version");
}

int ptx_read(struct bytes whole, struct image *image)
{
	struct bytes text = ptx_trim(whole);

	*image = (struct image){ .kind = IMAGE_PTX };
	if (!take_version(&text, image))
		return image_refuse("its PTX has no valid .version");
	if (!take_target(&text, image))
		return image_refuse("its PTX has no valid .target");
	if (memchr(text.data, '\0', text.size))
		return image_refuse("its PTX holds bytes that are not text");
	if (!statements_end(text))
		return image_refuse("its PTX ends within a statement or a block");
	return 0;
}
