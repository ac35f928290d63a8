/* What the package's C files share. */
#ifndef SHEAFR_SESSION_H
#define SHEAFR_SESSION_H

#include <sheaf.h>

#define R_NO_REMAP
#include <Rinternals.h>

/* Raises sheaf's message as an error of R. */
void sheafr_check(sheaf_status status);

/* On the first GPU, or else on the host. It lasts as long as the session. */
sheaf_queue sheafr_queue(void);
int sheafr_device(void);

#endif
