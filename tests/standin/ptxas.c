// SPDX-License-Identifier: MIT
/* For cubins that no toolkit here can make: ptxas 61 11060 <kernel.ptx >kernel.cubin */
#include <stdio.h>

#include "standin/assembler.h"

int main(int argc, char **argv)
{
	size_t capacity = 0, size = 0;
	void *cubin = NULL;
	char *ptx = NULL;
	int failed;

	if (argc == 3 && getdelim(&ptx, &capacity, '\0', stdin) > 0)
		cubin = assembler_run(ptx, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10),
				      &size);
	failed = !cubin || fwrite(cubin, size, 1, stdout) != 1 || fflush(stdout);
	if (failed)
		fputs("usage: ptxas ARCHITECTURE TOOLKIT <PTX >CUBIN\n", stderr);
	free(cubin);
	free(ptx);
	return failed;
}
