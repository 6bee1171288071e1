/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls of the /dev/xdmaN_* nodes. Their numbers and layouts are those of AMD's driver. */
#ifndef XDMA_IOCTL_H
#define XDMA_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define XDMA_MEASUREMENT_VERSION 1

struct xdma_ioc_measurement {
	__u32 version;
	__u32 bytes;
	__u32 stopped;
	__u32 descriptors;
	/* All cycles, those that moved data, and those that waited. */
	__u64 cycles[3];
};

struct xdma_ioc_aperture {
	__u64 card_address;
	__u32 aperture;
	unsigned long buffer;
	unsigned long bytes;
	int error;
	unsigned long moved;
};

/* On a channel's node. The size in a number is that of a pointer, and not of the struct. */
#define XDMA_IOC_MEASURE_START	_IOW('q', 1, void *)
#define XDMA_IOC_MEASURE_STOP	_IOW('q', 2, void *)
#define XDMA_IOC_MEASURE_GET	_IOR('q', 3, void *)
#define XDMA_IOC_FIXED_SET	_IOW('q', 4, int)
#define XDMA_IOC_FIXED_GET	_IOR('q', 5, int)
#define XDMA_IOC_ALIGNMENT_GET	_IOR('q', 6, int)
#define XDMA_IOC_APERTURE_READ	_IOW('q', 7, void *)
#define XDMA_IOC_APERTURE_WRITE	_IOW('q', 8, void *)

#define XDMA_INFO_MAGIC 0x586c0c6c
/* Release 2025.2 of AMD's driver, whose interface this is. */
#define XDMA_INFO_DRIVER_VERSION 2025200

struct xdma_ioc_info {
	__u32 magic;
	__u32 command;
	__u16 vendor;
	__u16 device;
	__u16 subsystem_vendor;
	__u16 subsystem_device;
	__u32 engine_version;
	__u32 driver_version;
	__u64 features;
	__u16 domain;
	__u8 bus;
	__u8 slot;
	__u8 function;
};

/* On a node for registers. */
#define XDMA_IOC_INFO		_IOWR('x', 1, struct xdma_ioc_info)
#define XDMA_IOC_OFFLINE	_IO('x', 2)
#define XDMA_IOC_ONLINE		_IO('x', 3)

enum xdma_jtag_operation {
	XDMA_JTAG_SCAN = 1,
	/* Shifts as a scan does, but hands back TDI in place of TDO. */
	XDMA_JTAG_ECHO = 2,
};

struct xdma_ioc_jtag {
	__u32 operation;
	__u32 bits;
	unsigned long tms;
	unsigned long tdi;
	unsigned long tdo;
};

/* On the xvc node. */
#define XDMA_IOC_JTAG		0xd6634401

#endif
