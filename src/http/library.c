// SPDX-License-Identifier: MIT
#include "http/library.h"

#include <dlfcn.h>

#include "util/base.h"

struct mhd_functions mhd;

bool mhd_load(void)
{
	void *library = dlopen(MHD_FILE, RTLD_NOW);

#define AND_FIND(name) &&(mhd.name = dlsym(library, "MHD_" #name))
	if (library MHD_FUNCTIONS(AND_FIND))
		return true;
	log_message("serving HTTP needs libmicrohttpd: %s", dlerror());
	return false;
}
