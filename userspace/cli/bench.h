/* SPDX-License-Identifier: MIT */
#ifndef CLI_BENCH_H
#define CLI_BENCH_H

#define BENCH_SUMMARY "Measure safedma beside the fastest other ways"

#endif
