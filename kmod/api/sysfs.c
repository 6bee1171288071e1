// SPDX-License-Identifier: GPL-2.0-only
#include "api/node.h"

static const struct safedma_card *card_of_node(const struct device *dev)
{
	return container_of(dev, struct safedma_card, dev);
}

static ssize_t name_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", card_of_node(dev)->name);
}
static DEVICE_ATTR_RO(name);

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[SAFEDMA_CARD_READY] = "ready",
		[SAFEDMA_CARD_PAUSED] = "paused",
		[SAFEDMA_CARD_OFFLINE] = "offline",
		[SAFEDMA_CARD_QUARANTINED] = "quarantined",
		[SAFEDMA_CARD_GONE] = "gone",
	};

	return sysfs_emit(buf, "%s\n", names[safedma_card_rule(card_of_node(dev))->shown]);
}
static DEVICE_ATTR_RO(state);

static ssize_t quarantined_bytes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%lld\n", atomic64_read(&card_of_node(dev)->quarantined_bytes));
}
static DEVICE_ATTR_RO(quarantined_bytes);

static ssize_t parked_bytes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", safedma_card_parked_bytes(card_of_node(dev)));
}
static DEVICE_ATTR_RO(parked_bytes);

static struct attribute *card_attrs[] = {
	&dev_attr_name.attr,
	&dev_attr_state.attr,
	&dev_attr_quarantined_bytes.attr,
	&dev_attr_parked_bytes.attr,
	NULL,
};

struct counter_attribute {
	struct device_attribute attr;
	unsigned int counter;
};

static ssize_t counter_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const unsigned int counter = container_of(attr, struct counter_attribute, attr)->counter;

	return sysfs_emit(buf, "%lld\n", atomic64_read(&card_of_node(dev)->counters[counter]));
}

#define COUNTER(file, suffix)                                                   \
	(&((struct counter_attribute){ __ATTR(file, 0444, counter_show, NULL),  \
				       SAFEDMA_A_COUNTER_##suffix }).attr.attr)

static struct attribute *counter_attrs[] = {
	COUNTER(transfers, TRANSFERS),
	COUNTER(failures, FAILURES),
	COUNTER(pieces, PIECES),
	COUNTER(bytes_to_card, BYTES_TO_CARD),
	COUNTER(bytes_from_card, BYTES_FROM_CARD),
	COUNTER(bounced_bytes, BOUNCED_BYTES),
	COUNTER(stray_completions, STRAY_COMPLETIONS),
	COUNTER(drains, DRAINS),
	COUNTER(stops, STOPS),
	COUNTER(resets, RESETS),
	COUNTER(function_resets, FUNCTION_RESETS),
	COUNTER(quarantines, QUARANTINES),
	COUNTER(lost, LOST),
	NULL,
};

static_assert(ARRAY_SIZE(counter_attrs) - 1 == SAFEDMA_COUNTER_LAST - SAFEDMA_COUNTER_FIRST + 1);

static const struct attribute_group card_group = { .attrs = card_attrs };
static const struct attribute_group counter_group = { .name = "counters", .attrs = counter_attrs };
const struct attribute_group *safedma_card_groups[] = { &card_group, &counter_group, NULL };

static ssize_t regions_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", safedma_region_total_count());
}
static DEVICE_ATTR_RO(regions);

static ssize_t pinned_bytes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", safedma_region_total_bytes());
}
static DEVICE_ATTR_RO(pinned_bytes);

static ssize_t events_dropped_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", safedma_event_total_dropped());
}
static DEVICE_ATTR_RO(events_dropped);

static struct attribute *control_attrs[] = {
	&dev_attr_regions.attr,
	&dev_attr_pinned_bytes.attr,
	&dev_attr_events_dropped.attr,
	NULL,
};

static const struct attribute_group control_group = { .attrs = control_attrs };
const struct attribute_group *safedma_control_groups[] = { &control_group, NULL };
