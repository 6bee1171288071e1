// SPDX-License-Identifier: MIT
#include "common/nodes.h"

#include "common/error.h"

bool module_is_loaded(void)
{
	return !access(MODULE_FOLDER, F_OK);
}

int node_no_module(void)
{
	if (module_is_loaded()) {
		error_set(ENODEV, "the safedma module is loaded, but cannot be reached from here");
		error_remedy("give a container the nodes in " NODE_FOLDER
			     "; lists and events need the host's network namespace too");
	} else {
		error_set(ENODEV, "the safedma module is not loaded");
		error_remedy("run 'modprobe safedma' as root, and load the card's driver");
	}
	return error_figures(SAFEDMA_CODE_NO_MODULE, 0, 0);
}

int node_no_card(const char *name)
{
	error_set(ENOENT, "there is no card '%s'", name);
	error_remedy(
		"'safedma card list' shows the cards; one that is missing needs its driver loaded");
	return error_figures(SAFEDMA_CODE_NO_CARD, 0, 0);
}
