/* SPDX-License-Identifier: MIT */
/* The Canny rows' peer: NVIDIA's NPP, loaded at run time and used as its samples use it. */
#ifndef BENCH_NPP_H
#define BENCH_NPP_H

#include <stdbool.h>

#include "common/util.h"

struct npp_canny;

/* Sets *@canny, even when it fails, for npp_canny_free(). May return BENCH_SKIPPED. */
__must_check int npp_canny_new(const char *bus_address, int width, int height,
			       struct npp_canny **canny);
void npp_canny_free(struct npp_canny *canny);

/* The copies block. The detection is only queued, and npp_canny_wait() waits for it. */
__must_check int npp_canny_upload(struct npp_canny *canny, const uint8_t *picture);
__must_check int npp_canny_detect(struct npp_canny *canny, int16_t low, int16_t high);
__must_check int npp_canny_download(struct npp_canny *canny, uint8_t *edges);
__must_check int npp_canny_wait(void);

#endif
