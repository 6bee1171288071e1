/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Kbuild puts this before every file of every module here, so that all can use the newer names.
 * It gives a kernel those that it lacks. A backport may have brought some names of a group, so
 * macros hide the kernel's own.
 */
#ifndef SAFEDMA_COMPAT_BACKPORTS_H
#define SAFEDMA_COMPAT_BACKPORTS_H

#ifndef SAFEDMA_HAVE_SMALL_HELPERS
#include "old/helpers.h"
#endif

#ifndef SAFEDMA_HAVE_FOLIOS
#include "old/folios.h"
#endif

#ifndef SAFEDMA_HAVE_SINGLE_BUFFER_ITERATORS
#include "old/iterators.h"
#endif

#ifndef SAFEDMA_HAVE_FREEZABLE_STATES
#include "old/freezer.h"
#endif

#ifndef SAFEDMA_HAVE_COHERENCE_FLAG
#include "old/coherence.h"
#endif

#endif
