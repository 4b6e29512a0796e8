/* Keeps the library's code mapped while it has work, whenever the host calls dlclose. */
#ifndef FR_OS_LIBRARY_H
#define FR_OS_LIBRARY_H

/* Gives NULL where the library is part of the main program, which needs no pin. */
void *library_pin(void);
void library_unpin(void *pin);

#endif
