#ifndef FR_OS_POSIX_THREAD_MAIN_H
#define FR_OS_POSIX_THREAD_MAIN_H

/* Runs a `struct thread_entry`. */
void *thread_main(void *entry);

#endif
