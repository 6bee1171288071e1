/* SPDX-License-Identifier: MIT */
/* Takes a source's frames through Canny to Y4M, several at a time and in order. */
#ifndef CLI_CANNY_PIPELINE_H
#define CLI_CANNY_PIPELINE_H

#include "cli/canny/options.h"
#include "cli/canny/source.h"

/* Stops after @frame_limit frames. Closes @source, and says on stderr how it went. */
__must_check int pipeline_run(const struct canny_options *options, struct source *source,
			      uint64_t frame_limit);

#endif
