// SPDX-License-Identifier: MIT
#include "picture/pnm.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/error.h"

#define END_OF_TEXT 0x1a
#define REMEDY "make the picture again, or mend it by the format's rules in pgm(5) and ppm(5)"

struct pnm {
	FILE *file;
	bool text;
	unsigned int channels;
	uint32_t maximum;
	/* The byte after the last number, or EOF. */
	int next;
	/* Bytes read since the last number. */
	uint32_t run;
	bool lines_end_in_cr;
};

bool pnm_kind_is_known(char kind)
{
	return kind == '2' || kind == '3' || kind == '5' || kind == '6';
}

static void pnm_advance(struct pnm *pnm)
{
	int previous = pnm->next;

	pnm->next = ++pnm->run > PICTURE_MAX_HEADER ? EOF : getc_unlocked(pnm->file);
	if (previous == '\r' && pnm->next != '\n')
		pnm->lines_end_in_cr = true;
}

static void pnm_skip_comment(struct pnm *pnm)
{
	if (pnm->next != '#')
		return;
	while (pnm->next != '\n' && pnm->next != '\r' && pnm->next != EOF)
		pnm_advance(pnm);
}

static void pnm_skip_blanks(struct pnm *pnm)
{
	for (pnm_skip_comment(pnm); isspace(pnm->next); pnm_skip_comment(pnm))
		pnm_advance(pnm);
}

static int pnm_refuse_byte(const struct pnm *pnm, const char *what)
{
	if (pnm->run > PICTURE_MAX_HEADER)
		error_set(EBADMSG, "%s does not come within %u bytes", what, PICTURE_MAX_HEADER);
	else if (pnm->next == EOF)
		return picture_short_read(pnm->file, "before %s", what);
	else if (isgraph(pnm->next))
		error_set(EBADMSG, "%s must be a whole number, but has '%c'", what, pnm->next);
	else
		error_set(EBADMSG, "%s must be a whole number, but has the byte 0x%02x", what,
			  pnm->next);
	return error_remedy(REMEDY);
}

static bool pnm_at_separator(const struct pnm *pnm)
{
	return isspace(pnm->next) || pnm->next == '#' || pnm->next == END_OF_TEXT ||
	       (pnm->next == EOF && feof(pnm->file));
}

static __must_check int pnm_read_number(struct pnm *pnm, const char *what, uint32_t *number)
{
	uint64_t value = 0;

	pnm_skip_blanks(pnm);
	if (!isdigit(pnm->next))
		return pnm_refuse_byte(pnm, what);
	for (; isdigit(pnm->next); pnm_advance(pnm)) {
		value = value * 10 + (uint64_t)(pnm->next - '0');
		if (value > UINT32_MAX) {
			error_set(EFBIG, "%s is too large: over %" PRIu32, what, UINT32_MAX);
			return error_remedy(REMEDY);
		}
	}
	if (!pnm_at_separator(pnm))
		return pnm_refuse_byte(pnm, what);
	pnm->run = 0;
	*number = (uint32_t)value;
	return 0;
}

/*
 * One blank ends a binary file's header, so the LF of a CR LF could as well be the first pixel.
 * The header's earlier lines tell which it is.
 */
static void pnm_end_header(struct pnm *pnm)
{
	int next;

	pnm_skip_comment(pnm);
	if (pnm->next != '\r' || pnm->lines_end_in_cr)
		return;
	next = getc(pnm->file);
	if (next != '\n')
		ungetc(next, pnm->file);
}

static __must_check int pnm_read_header(struct pnm *pnm, struct picture *picture)
{
	uint32_t width = 0, height = 0;
	int ret;

	pnm_advance(pnm);
	ret = pnm_read_number(pnm, "the width", &width);
	ret = ret ?: pnm_read_number(pnm, "the height", &height);
	ret = ret ?: picture_init(picture, width, height);
	ret = ret ?: pnm_read_number(pnm, "the maximum value", &pnm->maximum);
	if (ret)
		return ret;
	if (!pnm->maximum || pnm->maximum > UINT16_MAX) {
		error_set(EBADMSG, "the maximum value is %u, but must be from 1 to %u",
			  pnm->maximum, UINT16_MAX);
		error_remedy(REMEDY);
		return -EBADMSG;
	}
	picture->was_deep = pnm->maximum > UINT8_MAX;
	if (!pnm->text)
		pnm_end_header(pnm);
	return 0;
}

static __must_check int pnm_read_binary(const struct pnm *pnm, uint32_t *sample)
{
	int high = pnm->maximum > UINT8_MAX ? getc_unlocked(pnm->file) : 0;
	int low = getc_unlocked(pnm->file);

	if (high == EOF || low == EOF)
		return picture_short_read(pnm->file, "before a sample");
	*sample = (uint32_t)(high << 8 | low);
	return 0;
}

static __must_check int pnm_read_sample(struct pnm *pnm, uint8_t *level)
{
	uint32_t sample = 0;
	int ret = pnm->text ? pnm_read_number(pnm, "a sample", &sample) :
			      pnm_read_binary(pnm, &sample);

	if (ret)
		return ret;
	if (sample > pnm->maximum) {
		error_set(EBADMSG, "the sample %u is over the header's maximum value %u", sample,
			  pnm->maximum);
		return error_remedy(REMEDY);
	}
	if (pnm->maximum == UINT8_MAX)
		*level = (uint8_t)sample;
	else if (pnm->maximum < UINT8_MAX)
		*level = (uint8_t)(sample * UINT8_MAX / pnm->maximum);
	else
		*level = (uint8_t)((sample * UINT16_MAX / pnm->maximum) >> 8);
	return 0;
}

static __must_check int pnm_read_row(struct pnm *pnm, struct picture *picture, uint32_t y)
{
	uint8_t *row = picture_row(picture, y);
	uint8_t levels[3] = { 0 };

	for (uint32_t x = 0; x < picture->width; x++) {
		for (unsigned int channel = 0; channel < pnm->channels; channel++) {
			if (pnm_read_sample(pnm, &levels[channel]))
				return error_context("row %u of %u, column %u", y + 1,
						     picture->height, x + 1);
		}
		row[x] = pnm->channels == 1 ? levels[0] :
					      picture_grey(levels[0], levels[1], levels[2]);
	}
	return 0;
}

/* Data left over means a wrong header, and so a wrong picture. Only a next picture may follow. */
static __must_check int pnm_check_end(struct pnm *pnm, const struct picture *picture)
{
	if (!pnm->text)
		pnm_advance(pnm);
	pnm_skip_blanks(pnm);
	if (pnm->next == EOF || pnm->next == END_OF_TEXT)
		return 0;
	if (pnm->next == 'P' && isdigit(getc(pnm->file)))
		return 0;
	error_set(EBADMSG, "the file holds more data than the %u x %u pixels that its header gives",
		  picture->width, picture->height);
	return error_remedy("check the header, and that a binary file was not copied as text");
}

int pnm_read(FILE *file, char kind, struct picture *picture)
{
	struct pnm pnm = {
		.file = file,
		.text = kind == '2' || kind == '3',
		.channels = kind == '3' || kind == '6' ? 3 : 1,
	};
	int ret = pnm_read_header(&pnm, picture);

	for (uint32_t y = 0; !ret && y < picture->height; y++)
		ret = picture_reserve(picture, y + 1) ?: pnm_read_row(&pnm, picture, y);
	return ret ?: pnm_check_end(&pnm, picture);
}

int pnm_write(FILE *file, const struct picture *picture)
{
	if (fprintf(file, "P5\n%u %u\n255\n", picture->width, picture->height) < 0 ||
	    fwrite(picture->pixels, picture->width, picture->height, file) != picture->height)
		return error_system(errno, "cannot write");
	return 0;
}
