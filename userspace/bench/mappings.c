// SPDX-License-Identifier: MIT
/* The row that maps memory behind an IOMMU. */
#include <fcntl.h>
#include <glob.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>

#include "bench/cost.h"
#include "common/error.h"

/* It fits the 28-bit addresses of QEMU's edu card. */
#define MAP_BYTES (64 * MIB)
#define VFIO_ADDRESS GIB

struct mapper {
	struct cost_memory memory;
	struct safedma_card *card;
	int container;
	int group;
};

static int ours_map(const struct mapper *mapper, bool checked)
{
	const struct cost_memory *memory = &mapper->memory;
	struct safedma_mapping *mapping = NULL;
	struct safedma_region *region;
	int ret = safedma_region_new(memory->data, memory->bytes, SAFEDMA_BOTH_WAYS, 0, &region);

	if (ret)
		return ret;
	ret = safedma_mapping_new(mapper->card, region, SAFEDMA_BOTH_WAYS, &mapping);
	if (!ret && checked)
		ret = cost_check_pinned(memory->bytes);
	safedma_mapping_free(mapping);
	safedma_region_free(region);
	return ret;
}

static int ours_work(void *context)
{
	return ours_map(context, false);
}

static int ours_finish(void *context, bool checked)
{
	return checked ? ours_map(context, true) : 0;
}

static int vfio_map(const struct mapper *mapper, bool checked)
{
	struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		.vaddr = (uintptr_t)mapper->memory.data,
		.iova = VFIO_ADDRESS,
		.size = mapper->memory.bytes,
	};
	struct vfio_iommu_type1_dma_unmap unmap = {
		.argsz = sizeof(unmap),
		.iova = map.iova,
		.size = map.size,
	};
	int ret;

	if (ioctl(mapper->container, VFIO_IOMMU_MAP_DMA, &map))
		return error_system(errno, "cannot map");
	ret = checked ? cost_check_pinned(map.size) : 0;
	if (ioctl(mapper->container, VFIO_IOMMU_UNMAP_DMA, &unmap))
		return error_system(errno, "cannot unmap");
	return ret;
}

static int vfio_work(void *context)
{
	return vfio_map(context, false);
}

static int vfio_finish(void *context, bool checked)
{
	return checked ? vfio_map(context, true) : 0;
}

/* Borrows a group that is bound to VFIO already and that nobody uses. No device is opened. */
static int vfio_open(struct mapper *mapper)
{
	glob_t groups = {};

	mapper->container = open("/dev/vfio/vfio", O_RDWR | O_CLOEXEC);
	if (mapper->container >= 0)
		glob("/dev/vfio/[0-9]*", 0, NULL, &groups);
	for (size_t i = 0; mapper->group < 0 && i < groups.gl_pathc; i++) {
		mapper->group = open(groups.gl_pathv[i], O_RDWR | O_CLOEXEC);
		if (mapper->group >= 0 &&
		    (ioctl(mapper->group, VFIO_GROUP_SET_CONTAINER, &mapper->container) ||
		     ioctl(mapper->container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU))) {
			close(mapper->group);
			mapper->group = -1;
		}
	}
	globfree(&groups);
	return mapper->group >= 0 ? 0 :
				    bench_skip("the peer needs a spare device bound to vfio-pci");
}

static int map_run(struct bench *bench)
{
	struct mapper mapper = { .container = -1, .group = -1 };
	const struct bench_side sides[] = {
		{ .context = &mapper, .work = ours_work, .finish = ours_finish },
		{ .name = "VFIO type 1",
		  .context = &mapper,
		  .work = vfio_work,
		  .finish = vfio_finish },
	};
	int ret = cost_card_open(SAFEDMA_CARD_IOMMU, 0, &mapper.card);

	if (!ret)
		ret = vfio_open(&mapper);
	if (!ret)
		ret = cost_memory_new(&mapper.memory, bench_scale(bench, MAP_BYTES), false);
	if (!ret)
		ret = bench_compare(bench, sides, ARRAY_SIZE(sides), 1);
	cost_memory_free(&mapper.memory);
	if (mapper.group >= 0)
		close(mapper.group);
	if (mapper.container >= 0)
		close(mapper.container);
	safedma_card_close(mapper.card);
	return ret;
}

static const struct bench_row map_row = {
	.name = "map-iommu",
	.summary = "pin, map, unmap and release 64 MiB of small pages behind an IOMMU",
	.unit = BENCH_MS,
	.target = 1.0,
	.clock = cost_clock,
	.run = map_run,
};
BENCH_REGISTER(map_row);
