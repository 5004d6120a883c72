// SPDX-License-Identifier: MIT
/*
 * Holds all BPF links until stdin closes, and then closes them from several threads. Linux removes
 * a dead process's kprobes one by one and sleeps for each. This way, one's sleep overlaps the work
 * on another.
 */
#include <err.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_LINKS 512
#define THREADS 4

static int links[MAX_LINKS];
static atomic_int held;

static void hold_links(void)
{
	union bpf_attr next, link;

	memset(&next, 0, sizeof(next));
	memset(&link, 0, sizeof(link));
	while (held < MAX_LINKS && !syscall(SYS_bpf, BPF_LINK_GET_NEXT_ID, &next, sizeof(next))) {
		link.link_id = next.start_id = next.next_id;
		int fd = (int)syscall(SYS_bpf, BPF_LINK_GET_FD_BY_ID, &link, sizeof(link));

		if (fd >= 0)
			links[held++] = fd;
	}
}

static void *close_links(void *unused)
{
	for (int index = --held; index >= 0; index = --held)
		close(links[index]);
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	hold_links();
	printf("%d\n", held);
	fflush(stdout);
	while (getchar() != EOF)
		;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, close_links, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
