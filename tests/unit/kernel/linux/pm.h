/* SPDX-License-Identifier: MIT */
/* Stands in for the kernel header, so that kmod/segment.c compiles as part of a test. */
struct dev_pm_ops;
