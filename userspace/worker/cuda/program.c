// SPDX-License-Identifier: MIT
/* Chooses among a program's forms and images: a cubin, else PTX, else source. */
#include <stdio.h>
#include <string.h>

#include "image/image.h"
#include "worker/cuda/backend.h"

/* More than an error's message has room to name. */
#define MAX_EXPLAINED 32

struct choice {
	struct backend_program *program;
	const struct backend_build *build;
	struct image_target target;
	/* One for each form; empty unless that is a CUDA binary. */
	struct image_list *lists;
	/* The last PTX that had mistakes in it, and what the driver said of them. */
	const struct backend_form *jit_form;
	char *jit_log;
};

static void choice_close(struct choice *choice)
{
	for (size_t i = 0; choice->lists && i < choice->build->form_count; i++)
		image_list_free(&choice->lists[i]);
	free(choice->lists);
	free(choice->jit_log);
}

static int choice_open(struct choice *choice, struct backend_program *program,
		       const struct backend_build *build)
{
	const struct backend_device_info *device = &program->device->info;

	*choice = (struct choice){
		.program = program,
		.build = build,
		.target = { device->architecture, device->cuda_version },
		.lists = calloc(build->form_count + 1, sizeof(*choice->lists)),
	};
	if (!choice->lists)
		return error_no_memory();
	for (size_t i = 0; i < build->form_count; i++) {
		const struct backend_form *form = &build->forms[i];

		if (form->kind == BACKEND_FORM_CUDA_BINARY &&
		    image_list_parse(&choice->lists[i], form->data, form->size))
			return error_context("%s", form->name);
	}
	return 0;
}

/* The best image of the first unit that has one. */
static const struct image *form_best(const struct choice *choice, size_t form)
{
	const struct image *best = NULL;

	for (size_t unit = 0; !best && unit < choice->lists[form].units; unit++) {
		struct image_list images = image_list_unit(&choice->lists[form], unit);

		best = image_choose(&images, choice->target, NULL);
	}
	return best;
}

static const struct backend_form *usable_source(const struct choice *choice)
{
	if (!(choice->program->device->info.flags & BACKEND_DEVICE_COMPILER))
		return NULL;
	return backend_form_find(choice->build, BACKEND_FORM_CUDA_SOURCE);
}

/* Speaks of the first unit of every binary at once. */
static int binaries_explain(const struct choice *choice)
{
	struct image images[MAX_EXPLAINED];
	struct image_list all = { .images = images, .units = 1 };

	for (size_t form = 0; form < choice->build->form_count; form++) {
		struct image_list unit = image_list_unit(&choice->lists[form], 0);

		for (size_t i = 0; i < unit.count && all.count < ARRAY_SIZE(images); i++)
			images[all.count++] = unit.images[i];
	}
	return image_explain(&all, choice->target);
}

static int choice_refuse(const struct choice *choice)
{
	const struct backend_build *build = choice->build;
	const struct backend_form *binary = backend_form_find(build, BACKEND_FORM_CUDA_BINARY);
	const struct backend_form *source = backend_form_find(build, BACKEND_FORM_CUDA_SOURCE);
	const struct backend_device_info *device = &choice->program->device->info;
	unsigned int toolkit = device->cuda_version / 1000;

	if (choice->jit_log)
		return backend_program_refuse_source(choice->program, choice->jit_form,
						     choice->jit_log);
	if (binary) {
		binaries_explain(choice);
		error_context("%s cannot run on %s", binary->name, device->name);
		return error_log(choice->program->info.note);
	}
	if (!source) {
		error_set(ENOEXEC, "%s is for OpenCL, but %s is used through CUDA",
			  build->form_count ? build->forms[0].name : "the program", device->name);
		return error_remedy(
			"name an OpenCL device, or give the program as CUDA source, PTX or a cubin");
	}
	error_set(ENOEXEC, "%s is source, but no NVRTC here builds for %s (sm_%u, driver %s)",
		  source->name, device->name, device->architecture, device->driver_version);
	/* Toolkit 13 starts at sm_75. */
	return error_remedy(
		"install the NVRTC of a CUDA %u toolkit, or give a cubin, PTX or OpenCL source",
		MIN(toolkit, device->architecture < 75 ? 12 : 13));
}

static int image_load(struct choice *choice, size_t form, const struct image *image)
{
	struct backend_program *program = choice->program;
	size_t size;
	void *bytes =
		image_extract(&choice->lists[form], image, choice->build->forms[form].data, &size);
	int ret;

	if (!bytes)
		return error_no_memory();
	snprintf(program->info.image, sizeof(program->info.image), "%.63s", image_name(image).text);
	if (image->kind == IMAGE_CUBIN)
		ret = cuda_module_load(program, bytes, size);
	else
		ret = cuda_module_from_ptx(program, choice->build, bytes, size);
	free(bytes);
	if (!ret && image->kind == IMAGE_PTX)
		program->info.origin = BACKEND_ORIGIN_PTX;
	return ret;
}

/* Running out of memory, or losing the device, is not the image's fault. */
static bool image_is_at_fault(const struct choice *choice, int ret)
{
	return ret != -ENOMEM && !choice->program->device->lost;
}

/* Returns 1 if an image of the unit was loaded, 0 if none can be. */
static int unit_load(struct choice *choice, size_t form, size_t unit)
{
	const struct image_list images = image_list_unit(&choice->lists[form], unit);
	const struct image *image = NULL;

	while ((image = image_choose(&images, choice->target, image))) {
		int ret = image_load(choice, form, image);

		if (!ret || !image_is_at_fault(choice, ret))
			return ret ?: 1;
		backend_program_note(choice->program, "passed over %s (%s)", image_name(image).text,
				     safedma_error_message());
		if (safedma_error_code() == SAFEDMA_CODE_COMPILE) {
			free(choice->jit_log);
			choice->jit_log = strdup(safedma_error_log());
			choice->jit_form = &choice->build->forms[form];
		}
	}
	return 0;
}

/* Returns how many units were loaded. */
static int form_load(struct choice *choice, size_t form)
{
	size_t units = choice->lists[form].units;
	int loaded = 0;

	for (size_t unit = 0; unit < units; unit++) {
		int ret = unit_load(choice, form, unit);

		if (ret < 0)
			return ret;
		loaded += ret;
	}
	if (loaded && (size_t)loaded < units)
		backend_program_note(choice->program, "only %d of the %zu fatbins in %s fit",
				     loaded, units, choice->build->forms[form].name);
	choice->program->info.form = form;
	return loaded;
}

static int binaries_load(struct choice *choice, enum image_kind kind)
{
	int loaded = 0;

	for (size_t form = 0; !loaded && form < choice->build->form_count; form++) {
		const struct image *best = form_best(choice, form);

		if (best && best->kind == kind)
			loaded = form_load(choice, form);
	}
	return loaded;
}

/* Images for other cards are no news, unless they are why the source has to be compiled. */
static void misfits_note(const struct choice *choice)
{
	enum backend_origin origin = choice->program->info.origin;

	for (size_t form = 0; origin != BACKEND_ORIGIN_BINARY && form < choice->build->form_count;
	     form++) {
		for (size_t i = 0; i < choice->lists[form].count; i++) {
			const struct image *image = &choice->lists[form].images[i];
			enum image_fit fit = image_fit(image, choice->target);

			if (fit == IMAGE_FITS ||
			    (fit == IMAGE_WRONG_ARCH && origin == BACKEND_ORIGIN_PTX))
				continue;
			backend_program_note(choice->program, "passed over %s (%s)",
					     image_name(image).text,
					     image_misfit(image, choice->target).text);
		}
	}
}

static int choice_build(struct choice *choice)
{
	const struct backend_form *source = usable_source(choice);
	struct backend_program_info *info = &choice->program->info;
	int loaded = binaries_load(choice, IMAGE_CUBIN) ?: binaries_load(choice, IMAGE_PTX);

	if (loaded < 0)
		return loaded;
	if (!loaded && !source)
		return choice_refuse(choice);
	if (!loaded) {
		info->origin = BACKEND_ORIGIN_SOURCE;
		info->form = source - choice->build->forms;
		snprintf(info->image, sizeof(info->image), "CUDA source");
	}
	misfits_note(choice);
	return loaded ? 0 : cuda_module_from_source(choice->program, choice->build, source);
}

static int choice_check(const struct choice *choice)
{
	for (size_t form = 0; form < choice->build->form_count; form++)
		if (form_best(choice, form))
			return 0;
	return usable_source(choice) ? 0 : choice_refuse(choice);
}

int cuda_program_fits(struct backend_program *program, const struct backend_build *build)
{
	struct choice choice;
	int ret = choice_open(&choice, program, build) ?: choice_check(&choice);

	choice_close(&choice);
	return ret;
}

int cuda_program_build(struct backend_program *program, const struct backend_build *build)
{
	struct choice choice;
	int ret = choice_open(&choice, program, build) ?: choice_build(&choice);

	choice_close(&choice);
	return ret;
}
