// SPDX-License-Identifier: GPL-2.0
/*
 * An adapter checks a shared receive buffer against its queue's protection domain, and
 * Soft-RoCE against the queue pair's. A kprobe corrects that, so that each connection can
 * have its own domain in a guest too. It serves one device, and only on x86-64.
 */
#include <linux/kprobes.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "shared_keys.h"

static DEFINE_XARRAY(domains);	/* by their local key */

int shared_keys_note(struct ib_pd *pd)
{
	return xa_err(xa_store(&domains, pd->local_dma_lkey, pd, GFP_KERNEL));
}

void shared_keys_forget(struct ib_pd *pd)
{
	xa_erase(&domains, pd->local_dma_lkey);
}

/* The arguments are the domain, the access, the key, and whether a peer sent that key. */
static int use_queues_domain(struct kprobe *probe, struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	struct ib_pd *pd = (u32)regs->cx ? NULL : xa_load(&domains, (u32)regs->dx);

	if (pd)
		regs->di = (unsigned long)pd;
#endif
	return 0;
}

static struct kprobe key_check = {
	.symbol_name = "rdma_rxe:lookup_mr",
	.pre_handler = use_queues_domain,
};

int shared_keys_start(void)
{
	return register_kprobe(&key_check);
}

void shared_keys_stop(void)
{
	unregister_kprobe(&key_check);
}
