/* SPDX-License-Identifier: MIT */
/* The Canny rows' peer: NVIDIA's NPP, loaded at run time, on a stream of its own. */
#ifndef BENCH_NPP_H
#define BENCH_NPP_H

#include <stdbool.h>

#include "common/util.h"

struct npp_canny;

/* Sets *@canny, even when it fails, for npp_canny_free(). May return BENCH_SKIPPED. */
__must_check int npp_canny_new(const char *bus_address, int width, int height,
			       struct npp_canny **canny);
void npp_canny_free(struct npp_canny *canny);

/* The driver's pinned memory for one frame each way. */
uint8_t *npp_canny_pinned_picture(const struct npp_canny *canny);
uint8_t *npp_canny_pinned_edges(const struct npp_canny *canny);

/* These only queue their work, and npp_canny_wait() waits for it. */
__must_check int npp_canny_upload(struct npp_canny *canny, const uint8_t *picture);
/* With @edges, which is pinned, NPP writes there and needs no download. Otherwise pass NULL. */
__must_check int npp_canny_detect(struct npp_canny *canny, int16_t low, int16_t high,
				  uint8_t *edges);
__must_check int npp_canny_download(struct npp_canny *canny, uint8_t *edges);
__must_check int npp_canny_wait(const struct npp_canny *canny);

#endif
